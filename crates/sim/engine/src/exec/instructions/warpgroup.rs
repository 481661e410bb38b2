//! The instructions of four warps together: [`wgmma`] and `setmaxnreg`.
//!
//! Each warp computes its 16 rows of a product when it comes to it, and `check::in_flight` guards the factors until
//! a wait. The sums are guarded by a tag in the unused upper half of their registers, which names their group and
//! goes wherever they are copied. A wait is for the whole warpgroup's operations, as CUTLASS needs: one thread
//! there frees a stage for all four warps.
//!
//! [`wgmma`]: https://docs.nvidia.com/cuda/parallel-thread-execution/#asynchronous-warpgroup-level-matrix-instructions

use super::mma::{Fragment, element_value, factor, multiply_factors};
use crate::check::in_flight::Chunk;
use crate::exec::executor::Executor;
use crate::exec::memory::translate::AccessKind;
use crate::fault::{FaultKind, Result};
use crate::ir::{
    Access, Function, Instruction, Op, Operand, OperandList, Order, Product, Scope, WarpgroupOp,
};
use crate::lanes::{Mask, Registers, first_lane};
use crate::memory::layout::SHARED_WINDOW_BITS;
use crate::syntax::{Space, Type};
use crate::tensor_map::swizzled;

/// The tag of the sums of group 0.
const FIRST_TAG: u32 = 0xa5c0_0000;

/// A matrix descriptor.
struct Descriptor {
    start: u64,
    leading: u64,
    stride: u64,
    /// The bytes in a row of the swizzle pattern, or 16 if there is none.
    span: u64,
    /// Where the pattern starts within 1,024 bytes.
    base: u64,
}

impl Descriptor {
    fn new(bits: u64) -> Self {
        let [start, leading, stride] = [0, 16, 32].map(|shift| (bits >> shift & 0x3fff) << 4);
        Self {
            start,
            leading,
            stride,
            span: [16, 128, 64, 32][(bits >> 62) as usize],
            base: (bits >> 49 & 7) << 7,
        }
    }

    /// The address of byte `byte` of a line. The lines of a transposed matrix run along M or N, and others along K.
    fn address(&self, line: u64, byte: u64, is_transposed: bool) -> u64 {
        let Self { start, leading, stride, span, base } = *self;
        let (across, along) = if is_transposed && span == 16 { (leading, stride) } else { (stride, leading) };
        let plain = start + line / 8 * across + line % 8 * span + byte / span * along + byte % span;
        swizzled(plain.wrapping_sub(base), span).wrapping_add(base)
    }
}

impl Executor<'_> {
    /// Returns false if the warp must wait for others, and try again.
    pub(crate) fn warpgroup(
        &mut self,
        op: WarpgroupOp,
        registers: &Registers,
        operands: [Operand; 4],
        list: &OperandList,
        mask: Mask,
    ) -> Result<bool> {
        let (index, first) = (self.warp.index, self.warp.index / 4 * 4);
        if mask != Mask::MAX || (first + 4) * 32 > self.grid.threads_per_block {
            let message = "executes an instruction for a warpgroup, and not with all of its 128 threads";
            return Err(self.fault(FaultKind::WarpMask, first_lane(mask), message));
        }
        // Where the race detector keeps what the warpgroup has committed: an address that no memory has.
        let address = u64::MAX - first as u64;
        let (shadow, in_flight) = (&mut self.block.shadow, &mut self.block.in_flight);
        match op {
            WarpgroupOp::Multiply(product) => {
                self.multiply_in_warpgroup(product, registers, operands, list)?
            }
            WarpgroupOp::Fence => in_flight.products[index].is_fenced = true,
            WarpgroupOp::Commit => {
                in_flight.products[index].committed += 1;
                if let Some(happens_before) = &mut shadow.happens_before {
                    let thread = self.warp.thread(0) as u16;
                    happens_before.release(
                        &mut shadow.history,
                        thread,
                        address,
                        Order::Release,
                        Scope::Block,
                    );
                }
            }
            WarpgroupOp::Wait(newest) => {
                let due = in_flight.products[index].committed.saturating_sub(newest);
                let warps = &mut in_flight.products[first..first + 4];
                if warps.iter().any(|warp| warp.committed < due) {
                    return Ok(false);
                }
                let ended = warps.iter_mut().flat_map(|warp| warp.reads.extract_if(.., |read| read.0 < due));
                ended.collect::<Vec<_>>().iter().for_each(|(_, chunks)| in_flight.end(chunks));
                let own = &mut in_flight.products[index];
                (own.completed, own.is_fenced) = (own.completed.max(due), false);
                if let Some(happens_before) = &mut shadow.happens_before {
                    for thread in (0..32).map(|lane| self.warp.thread(lane) as u16) {
                        happens_before.acquire(
                            &shadow.history,
                            thread,
                            address,
                            Order::Acquire,
                            Scope::Block,
                        );
                    }
                }
            }
            WarpgroupOp::SetRegisters { count, raises } => return self.set_registers(count.into(), raises),
        }
        Ok(true)
    }

    /// `setmaxnreg`. Only a cubin tells how many registers the block started with.
    fn set_registers(&mut self, count: u32, raises: bool) -> Result<bool> {
        let at_start = self.grid.launch.kernel.compiled.map(|it| it.registers.next_multiple_of(8));
        let Some(owned) = self.warp.register_limit.or(at_start) else { return Ok(true) };
        if count != owned && raises != (count > owned) {
            let verb = if raises { "raises" } else { "lowers" };
            let message = format!("{verb} its {owned} registers to {count}");
            return Err(self.fault(FaultKind::IllegalInstruction, 0, &message));
        }
        let Some(spare) = (self.block.spare_registers + owned).checked_sub(count) else { return Ok(false) };
        (self.block.spare_registers, self.warp.register_limit) = (spare, Some(count));
        Ok(true)
    }

    /// The shared address of which a descriptor has kept the low 18 bits.
    fn described_address(&self, low: u64) -> Result<u64> {
        let mut windows =
            self.grid.described_windows.iter().map(|&index| (u64::from(index) << SHARED_WINDOW_BITS) + low);
        let is_inside =
            |&address: &u64| self.shared_window(address).is_some_and(|(offset, _, size)| offset < size);
        match (windows.find(is_inside), windows.find(is_inside)) {
            (Some(address), None) => Ok(address),
            (None, _) => {
                let message =
                    format!("describes a matrix that reaches {low:#x}, which is in no shared variable");
                Err(self.fault(FaultKind::IllegalAddress, 0, &message))
            }
            _ => Err(self.fault(
                FaultKind::SimulatorLimit,
                0,
                "describes a matrix that may be in two variables",
            )),
        }
    }

    /// Reads some rows of A, or of B transposed, from shared memory. Each has 32 bytes.
    fn read_factor(
        &mut self,
        descriptor: u64,
        (ty, is_transposed): (Type, bool),
        rows: std::ops::Range<u64>,
        chunks: &mut Vec<Chunk>,
    ) -> Result<Vec<f64>> {
        let (descriptor, access) = (Descriptor::new(descriptor), Access::plain(Space::Shared, 8, 2));
        let (bits, count) = (ty.bits() as usize, (rows.end - rows.start) as usize);
        let (k, per_chunk) = (256 / bits, 128 / bits);
        let mut matrix = vec![0.0; count * k];
        let window = self.described_address(descriptor.start)? - descriptor.start;
        for chunk in 0..2 * count {
            // Its first element, and the distance to the next.
            let (row, column, step) = if is_transposed {
                (chunk / k * 8, chunk % k, k)
            } else {
                (chunk / 2, chunk % 2 * per_chunk, 1)
            };
            let (line, byte) = match (rows.start + row as u64, column as u64) {
                (row, column) if is_transposed => (column, 2 * row),
                (row, column) => (row, column * bits as u64 / 8),
            };
            let address = window + descriptor.address(line, byte, is_transposed);
            let location = self.translate_instrumented(access, 0, address, AccessKind::Read)?;
            chunks.push(Chunk::at(Space::Shared, address));
            let all = u128::from(location.read(access, 1)) << 64 | u128::from(location.read(access, 0));
            for index in 0..per_chunk {
                matrix[row * k + column + index * step] = element_value(ty, (all >> (index * bits)) as u64);
            }
        }
        self.request.clear();
        Ok(matrix)
    }

    fn multiply_in_warpgroup(
        &mut self,
        Product { mma, negates, transposes }: Product,
        registers: &Registers,
        operands: [Operand; 4],
        list: &OperandList,
    ) -> Result<()> {
        let [_, a, b, accumulates] = operands;
        for (operand, bits) in [(a, u64::MAX), (b, u64::MAX), (accumulates, 1)] {
            let differs =
                |&lane: &usize| (registers.get(operand, lane) ^ registers.get(operand, 0)) & bits != 0;
            if let Some(lane) = (1..32).find(differs) {
                return Err(self.fault(
                    FaultKind::IllegalInstruction,
                    lane,
                    "gives `wgmma` other operands than lane 0",
                ));
            }
        }
        let gather =
            |&operand: &Operand| -> Fragment { std::array::from_fn(|lane| registers.get(operand, lane)) };
        let (sums, held) = list.inputs.split_at(list.outputs.len());
        let mut sums: Vec<_> = sums.iter().map(gather).collect();
        let own = &self.block.in_flight.products[self.warp.index];
        let (group, is_sum) = (own.committed, |sum: &Fragment| tagged_group(sum[0]) <= own.committed);
        if !own.is_fenced && !(held.is_empty() && sums.iter().all(is_sum)) {
            let message = "gives `wgmma` registers that it has set, with no `wgmma.fence` since";
            return Err(self.fault(FaultKind::Unawaited, 0, message));
        }
        let (first_row, mut chunks) = (self.warp.index as u64 % 4 * 16, Vec::new());
        let columns = sums.len() as u64 * if mma.d == Type::F16 { 4 } else { 2 };
        let mut left = match held {
            [] => self.read_factor(
                registers.get(a, 0),
                (mma.a, transposes[0]),
                first_row..first_row + 16,
                &mut chunks,
            )?,
            _ => factor(&held.iter().map(gather).collect::<Vec<_>>(), mma.a, 16, mma.k.into()),
        };
        let right = self.read_factor(registers.get(b, 0), (mma.b, transposes[1]), 0..columns, &mut chunks)?;
        left.iter_mut().filter(|_| negates).for_each(|value| *value = -*value);
        if registers.get(accumulates, 0) & 1 == 0 {
            sums.fill([0; 32]);
        }
        let mut results = vec![[0; 32]; sums.len()];
        multiply_factors(self.module.arch, mma, [&left, &right], &sums, &mut results);
        let tag = u64::from(FIRST_TAG.wrapping_add(group)) << 32;
        for (&register, result) in list.outputs.iter().zip(results) {
            registers.fill(register, Mask::MAX, |lane| tag | u64::from(result[lane] as u32));
        }
        let event = self.event(0, false, None);
        self.block.in_flight.begin(&chunks, event);
        self.block.in_flight.products[self.warp.index].reads.push((group, chunks));
        Ok(())
    }

    /// Checks that the instruction which is about to run takes no sum of an unfinished `wgmma`. Compilers copy
    /// and spill those freely, and ptxas removes the copies.
    pub(crate) fn check_sums_are_ready(
        &self,
        instruction: &Instruction,
        function: &Function,
        registers: &Registers,
        mask: Mask,
    ) -> Result<()> {
        let Some(own) = self.block.in_flight.products.get(self.warp.index) else { return Ok(()) };
        let is_copy = match instruction.op {
            Op::Lanewise(_) => function.origins[self.group.pc as usize].dataflow.is_bitwise,
            Op::Store(access) => matches!(access.space, Space::Local | Space::Generic),
            op => matches!(op, Op::Warpgroup(_) | Op::Call(_)),
        };
        if mask == 0 || is_copy {
            return Ok(());
        }
        let (lane, list) = (first_lane(mask), &function.lists[instruction.list as usize]);
        let is_pending = |&source: &Operand| {
            (own.completed..=own.committed).contains(&tagged_group(registers.get(source, lane)))
        };
        if instruction.operands[1..].iter().chain(&list.inputs).any(is_pending) {
            let message = "uses a sum of a `wgmma` that it has not waited for";
            return Err(self.fault(FaultKind::Unawaited, lane, message));
        }
        Ok(())
    }
}

/// The group that made a sum. It is far out of range for any other value.
fn tagged_group(value: u64) -> u32 {
    ((value >> 32) as u32).wrapping_sub(FIRST_TAG)
}
