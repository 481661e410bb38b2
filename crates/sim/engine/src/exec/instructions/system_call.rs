//! The [system calls] that the driver provides to kernels: `vprintf`, `malloc`, `free` and `__assertfail`.
//!
//! [system calls]: https://docs.nvidia.com/cuda/ptx-writers-guide-to-interoperability/index.html#system-calls

use crate::exec::executor::Executor;
use crate::fault::{FaultKind, Result};
use crate::ir::OperandList;
use crate::lanes::{Mask, Registers, lanes};
use crate::memory::heap_cost;
use crate::program::SystemCall;

impl Executor<'_> {
    pub(super) fn system_call(
        &mut self,
        system_call: SystemCall,
        registers: &Registers,
        list: &OperandList,
        mask: Mask,
    ) -> Result<()> {
        let (launch, memory) = (self.grid.launch, &self.module.memory);
        self.worker.cycle_detector.note_progress();
        self.check_operand_list(list, u32::MAX.into(), mask)?;
        for lane in lanes(mask) {
            let argument = |index: usize| registers.get(list.inputs[index], lane);
            let result = match system_call {
                SystemCall::Printf => self.printf(lane, argument(0), argument(1))? as u64,
                SystemCall::Malloc => {
                    let allocation =
                        memory.allocate_on_heap(argument(0), launch.owner, launch.limits.heap_bytes);
                    allocation.map_or(0, |allocation| {
                        self.block.heap.allocate(
                            self.warp.thread(lane),
                            allocation.start(),
                            heap_cost(allocation.size()),
                        );
                        allocation.start()
                    })
                }
                SystemCall::Free => match argument(0) {
                    0 => 0,
                    address if let Some(size) = memory.free_on_heap(address) => {
                        self.block.heap.free(self.warp.thread(lane), address, heap_cost(size));
                        0
                    }
                    address => {
                        let message = format!("frees {address:#x}, which is {}", memory.describe(address));
                        return Err(self.fault(FaultKind::InvalidFree, lane, &message));
                    }
                },
                SystemCall::AssertFail => {
                    let mut text = |index| {
                        let bytes = self.read_string(lane, argument(index), usize::MAX);
                        bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
                    };
                    let (condition, file, line, function) =
                        (text(0)?, text(1)?, argument(2) as u32, text(3)?);
                    let message =
                        format!("fails at {file}:{line}: {function}: Assertion `{condition}` failed.");
                    return Err(self.fault(FaultKind::Assertion, lane, &message));
                }
            };
            list.outputs.iter().for_each(|&register| registers.set(register, lane, result));
        }
        self.request.clear();
        Ok(())
    }
}
