//! Calls, returns and the stack.

use crate::arch::Arch;
use crate::exec::executor::Executor;
use crate::exec::state::warp::{Frame, Group, State};
use crate::fault::{FaultKind, Report, Result};
use crate::ir::{Function, Operand, OperandList};
use crate::lanes::{Mask, Registers, first_lane, lanes};
use crate::memory::layout::{self, STACK_START};
use crate::syntax::SignatureHash;

/// What a call takes from the stack besides its variables. A GPU takes more, to save registers.
const CALL_BYTES: u64 = 16;
/// The most host memory that a worker spends on registers and stacks.
const MAX_THREAD_BYTES: usize = 4 << 30;

/// Whether a group stayed converged through a call or a return.
pub(crate) enum Transfer {
    /// All of the group went to one place, which is now `self.group`.
    Uniform,
    /// The lanes are back with the warp's scheduler.
    Divergent,
}

impl Executor<'_> {
    pub(crate) fn start_kernel(&mut self) -> Result<()> {
        let mask = self.warp.live;
        let frame = self.new_frame(self.grid.launch.kernel.routine, mask, 0)?;
        self.warp.add(Group { mask, frame, pc: 0, state: State::Ready });
        self.warp.has_started = true;
        Ok(())
    }

    /// Grows a buffer of registers or stack, unless that would exhaust the host.
    #[cold]
    fn grow<T: Clone + Default>(buffer: &mut Vec<T>, length: usize, used: &mut usize) -> bool {
        let more = length - buffer.len();
        *used += more * size_of::<T>();
        let fits = *used <= MAX_THREAD_BYTES && buffer.try_reserve(more).is_ok();
        if fits {
            buffer.resize(length, T::default());
        }
        fits
    }

    fn out_of_host_memory(&self) -> Box<Report> {
        let details = format!(
            "the running threads need more than {} GiB for registers and stacks",
            MAX_THREAD_BYTES >> 30
        );
        self.grid.report(FaultKind::SimulatorLimit, details)
    }

    #[inline]
    fn new_frame(&mut self, routine: u32, lanes: Mask, depth: u32) -> Result<u32> {
        let warp = &mut *self.warp;
        let index = warp.free_frames.pop().unwrap_or_else(|| {
            warp.frames.push(Frame::default());
            warp.frames.len() as u32 - 1
        });
        let frame = &mut warp.frames[index as usize];
        let length =
            (self.module.routines[routine as usize].function.register_count as usize + 1) * warp.width;
        if frame.slots.len() < length && !Self::grow(&mut frame.slots, length, &mut self.worker.thread_bytes)
        {
            return Err(self.out_of_host_memory());
        }
        (frame.routine, frame.lanes, frame.depth) = (routine, lanes, depth);
        (frame.caller, frame.call_pc) = (self.group.frame, self.group.pc);
        Ok(index)
    }

    /// Allocates `size` bytes on a lane's stack, and returns their local address.
    #[inline]
    fn push(&mut self, lane: usize, size: u64, align: u64) -> Result<u64> {
        let stack = &mut self.warp.stacks[lane];
        let address = (STACK_START + stack.height + align - 1) & !(align - 1);
        let height = (address - STACK_START).saturating_add(size);
        if height > self.grid.stack_bytes {
            self.check_stack(lane, height)?;
        }
        let stack = &mut self.warp.stacks[lane];
        stack.height = height;
        let length = height.div_ceil(16) as usize;
        if stack.bytes.len() < length && !Self::grow(&mut stack.bytes, length, &mut self.worker.thread_bytes)
        {
            return Err(self.out_of_host_memory());
        }
        Ok(address)
    }

    /// Reports a stack overflow. The kernel's own frame has a static size, so it does not count against the
    /// limit.
    #[cold]
    fn check_stack(&self, lane: usize, height: u64) -> Result<()> {
        let (limit, most) = (self.grid.stack_bytes, u64::from(Arch::STACK_BYTES));
        let message = if height > most {
            format!("needs {height} bytes of stack, and a thread can have {most}")
        } else if self.is_in_kernel_prologue() || height <= limit + self.warp.kernel_frame_bytes {
            return Ok(());
        } else {
            format!(
                "needs more than the {limit} bytes of stack that the context allows; \
                 raise CU_LIMIT_STACK_SIZE with cuCtxSetLimit"
            )
        };
        Err(self.fault(FaultKind::StackOverflow, lane, &message))
    }

    fn is_in_kernel_prologue(&self) -> bool {
        let is_kernel = self.warp.frames[self.group.frame as usize].depth == 0;
        is_kernel && self.function(self.group.frame).code[self.group.pc as usize].weight == 0
    }

    pub(crate) fn alloca(
        &mut self,
        registers: &Registers,
        [d, size, align, _]: [Operand; 4],
        mask: Mask,
    ) -> Result<()> {
        for lane in lanes(mask) {
            let address = self.push(lane, registers.get(size, lane), registers.get(align, lane))?;
            registers.set(d, lane, address);
        }
        if self.is_in_kernel_prologue() {
            self.warp.kernel_frame_bytes = self.warp.stacks[first_lane(mask)].height;
        }
        Ok(())
    }

    pub(crate) fn save_stack(&self, registers: &Registers, d: Operand, mask: Mask) {
        registers.fill(d, mask, |lane| STACK_START + self.warp.stacks[lane].height);
    }

    pub(crate) fn restore_stack(&mut self, registers: &Registers, saved: Operand, mask: Mask) -> Result<()> {
        for lane in lanes(mask) {
            let height = u64::from(registers.get(saved, lane) as u32).wrapping_sub(STACK_START);
            if height > self.warp.stacks[lane].height {
                let message =
                    "restores a stack pointer that `stacksave` did not give, or that is no longer valid";
                return Err(self.fault(FaultKind::IllegalInstruction, lane, message));
            }
            self.warp.stacks[lane].height = height;
        }
        Ok(())
    }

    fn callee(&self, address: u64, signature_hash: SignatureHash, lane: usize) -> Result<u32> {
        let found =
            self.module.routine_at(address).map(|index| (index, &self.module.routines[index as usize]));
        let what = match found {
            Some((index, routine)) if routine.signature_hash == signature_hash && !routine.is_kernel => {
                return Ok(index);
            }
            Some((_, routine)) if routine.is_kernel => format!("the kernel `{}`", routine.name),
            Some((_, routine)) => format!(
                "`{:#}`, whose parameters or result differ from the call's",
                rustc_demangle::demangle(&routine.name)
            ),
            None if layout::CODE.contains(&address) => {
                "not a function of this module; its own may have been unloaded".into()
            }
            None => format!("not a function: it is {}", self.module.memory.describe(address)),
        };
        Err(self.fault(FaultKind::InvalidTarget, lane, &format!("calls {address:#x}, which is {what}")))
    }

    #[inline(never)]
    pub(crate) fn call(
        &mut self,
        signature_hash: SignatureHash,
        registers: &Registers,
        target: Operand,
        list: &OperandList,
        mask: Mask,
    ) -> Result<Transfer> {
        let (targets, mut remaining) = (registers.row(target), mask);
        while remaining != 0 {
            let address = targets.get(first_lane(remaining));
            let mut mask = remaining;
            if !target.is_constant() {
                lanes(remaining)
                    .filter(|&lane| targets.get(lane) != address)
                    .for_each(|lane| mask &= !(1 << lane));
            }
            remaining &= !mask;
            let index = self.callee(address, signature_hash, first_lane(mask))?;
            let group = match self.module.routines[index as usize].system_call {
                Some(system_call) => {
                    self.system_call(system_call, registers, list, mask)?;
                    Group { mask, pc: self.group.pc + 1, ..self.group }
                }
                None => Group {
                    mask,
                    frame: self.enter(index, registers, &list.inputs, mask)?,
                    pc: 0,
                    ..self.group
                },
            };
            if mask == self.group.mask && group.pc == 0 {
                self.group = group;
                return Ok(Transfer::Uniform);
            }
            self.warp.add(group);
        }
        Ok(Transfer::Divergent)
    }

    #[inline]
    fn enter(&mut self, routine: u32, caller: &Registers, arguments: &[Operand], mask: Mask) -> Result<u32> {
        let function = &self.module.routines[routine as usize].function;
        assert_eq!(arguments.len(), function.argument_registers as usize);
        let frame = self.new_frame(routine, mask, self.warp.frames[self.group.frame as usize].depth + 1)?;
        let callee = self.warp.registers(self.module, frame);
        for (index, &argument) in (0..).zip(arguments) {
            let row = caller.row(argument);
            callee.fill(Operand::register(index), mask, |lane| row.get(lane));
        }
        let pairs = (0..).zip(arguments).map(|(index, &argument)| [argument, Operand::register(index)]);
        self.warp.taints.transfer([self.group.frame, frame], pairs, mask);
        for lane in lanes(mask) {
            callee.set(Operand::register(function.register_count), lane, self.warp.stacks[lane].height);
            self.push(lane, CALL_BYTES, 1)?;
        }
        Ok(frame)
    }

    #[inline(never)]
    pub(crate) fn return_from(
        &mut self,
        function: &Function,
        registers: &Registers,
        mask: Mask,
    ) -> Result<Transfer> {
        if function.never_returns {
            return Err(self.fault(
                FaultKind::InvalidTarget,
                first_lane(mask),
                "returns from a `.noreturn` function",
            ));
        }
        let Frame { caller, call_pc, .. } = self.warp.frames[self.group.frame as usize];
        let (calling, destination) = (self.function(caller), self.warp.registers(self.module, caller));
        let results = &calling.lists[calling.code[call_pc as usize].list as usize].outputs;
        assert!(function.argument_registers as usize + results.len() <= function.register_count as usize);
        for (index, &result) in (function.argument_registers..).zip(results) {
            let row = registers.row(Operand::register(index));
            destination.fill(result, mask, |lane| row.get(lane));
        }
        for lane in lanes(mask) {
            self.warp.stacks[lane].height = registers.get(Operand::register(function.register_count), lane);
        }
        let frame = &mut self.warp.frames[self.group.frame as usize];
        frame.lanes &= !mask;
        if frame.lanes == 0 {
            self.warp.free_frames.push(self.group.frame);
        }
        let group = Group { mask, frame: caller, pc: call_pc + 1, ..self.group };
        if mask == self.group.mask && self.warp.groups.is_empty() {
            self.group = group;
            return Ok(Transfer::Uniform);
        }
        self.warp.add(group);
        Ok(Transfer::Divergent)
    }
}
