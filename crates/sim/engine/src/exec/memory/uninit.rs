//! Finds uses of uninitialized memory by taint tracking, as MemorySanitizer does.
//!
//! Global and shared memory have a shadow bit for each byte that has been written. Loading other bytes is no
//! finding, since `realloc` and copies of padded structures do it. The loaded bits are tainted instead, and
//! the taint follows them through registers, shuffles, calls and the stack, and back to memory. Bitwise operations
//! propagate it bit by bit, integer sums and products upwards, and any other taints its whole result.
//!
//! It is a finding when tainted bits decide a branch or an address, reach an atomic, another warp operation or a
//! system call, or are stored as a result: in memory that the host can read, unless they are the padding of
//! an access that also has initialized bytes.
//!
//! Registers and local variables that were never assigned are not tainted, so their uses are missed.

use super::translate::{AccessKind, Location, addresses};
use crate::check::dataflow::affected_bits;
use crate::check::taint::{Stage, Taint, TaintOrigin};
use crate::exec::executor::Executor;
use crate::fault::{FaultKind, Result};
use crate::ir::{Access, Collective, Function, Instruction, Op, Operand, OperandList};
use crate::lanes::{Mask, Registers, lanes};
use crate::memory::MemoryKind;
use crate::memory::layout::{self, RESERVED_SHARED, STACK_START};
use crate::syntax::Space;

impl Executor<'_> {
    /// Propagates taint through the instruction that is about to run in the lanes of `mask`.
    #[inline(always)]
    pub(crate) fn propagate_taint(
        &mut self,
        instruction: &Instruction,
        function: &Function,
        registers: &Registers,
        mask: Mask,
    ) -> Result<()> {
        let concerns_memory = matches!(instruction.op, Op::Load(_) | Op::Store(_) | Op::Return);
        if concerns_memory || !self.warp.taints.registers.is_empty() {
            self.propagate_taint_slow(instruction, function, registers, mask)?;
        }
        Ok(())
    }

    #[inline(never)]
    fn propagate_taint_slow(
        &mut self,
        instruction: &Instruction,
        function: &Function,
        registers: &Registers,
        mask: Mask,
    ) -> Result<()> {
        let (list, operands) = (&function.lists[instruction.list as usize], &instruction.operands);
        let dataflow = function.origins[self.group.pc as usize].dataflow;
        self.check_initialized(&[instruction.guard], 1, self.group.mask, "branches on")?;
        if let Op::Load(access) | Op::Store(access) | Op::Atomic(access, ..) = instruction.op {
            self.check_initialized(&operands[1..2], access.address_mask(), mask, "takes an address from")?;
        }
        match instruction.op {
            op @ (Op::Lanewise(_) | Op::Scalar(..) | Op::Packed(..)) => {
                let ([d, sources @ ..], frame, taints) = (*operands, self.group.frame, &mut self.warp.taints);
                for lane in lanes(mask) {
                    let found = sources.map(|source| taints.get(frame, source, lane, dataflow.source_mask()));
                    let taint = found.iter().flatten().next().map(|&Taint { source, .. }| {
                        if !dataflow.is_bitwise {
                            let all = found.iter().flatten().fold(0, |all, taint| all | taint.bits);
                            return Taint {
                                bits: if dataflow.only_carries { all | all.wrapping_neg() } else { u64::MAX },
                                source: TaintOrigin { stage: Stage::Computed, ..source },
                            };
                        }
                        let values = sources.map(|source| registers.get(source, lane));
                        let tainted = found.map(|taint| taint.map_or(0, |taint| taint.bits));
                        Taint { bits: affected_bits(op, values, tainted), source }
                    });
                    taints.set(frame, d, lane, taint);
                }
            }
            Op::Load(access) | Op::Store(access) => {
                let address = addresses(access, registers, operands);
                for lane in lanes(mask) {
                    if matches!(instruction.op, Op::Load(_)) {
                        let values = function.loaded_registers(instruction, access);
                        self.taint_load(access, lane, address(lane), values)?;
                    } else {
                        let values = function.stored_operands(instruction, access);
                        self.taint_store(access, lane, address(lane), values)?;
                    }
                }
            }
            Op::Call(_) => self.check_initialized(&operands[1..2], u64::MAX, mask, "calls")?,
            // The value's taint moves once all lanes have arrived.
            Op::Collective(Collective::Shuffle(_)) => {
                self.check_initialized(&[operands[1], operands[3]], dataflow.source_mask(), mask, "uses")?;
                self.check_operand_list(list, dataflow.source_mask(), mask)?;
            }
            Op::Return => self.taint_return(function, registers, mask),
            _ => {
                self.check_initialized(&operands[1..], dataflow.source_mask(), mask, "uses")?;
                self.check_operand_list(list, dataflow.source_mask(), mask)?;
                lanes(mask).for_each(|lane| self.warp.taints.set(self.group.frame, operands[0], lane, None));
            }
        }
        Ok(())
    }

    /// Checks that these bits of an operation's inputs are initialized, and clears the taint of its outputs.
    pub(crate) fn check_operand_list(&mut self, list: &OperandList, bits: u64, mask: Mask) -> Result<()> {
        self.check_initialized(&list.inputs, bits, mask, "uses")?;
        for &output in &list.outputs {
            lanes(mask).for_each(|lane| self.warp.taints.set(self.group.frame, output, lane, None));
        }
        Ok(())
    }

    fn check_initialized(&self, operands: &[Operand], bits: u64, mask: Mask, verb: &str) -> Result<()> {
        if self.warp.taints.registers.is_empty() {
            return Ok(());
        }
        for &operand in operands.iter().filter(|operand| !operand.is_constant()) {
            let tainted = |lane| Some((lane, self.warp.taints.get(self.group.frame, operand, lane, bits)?));
            if let Some((lane, taint)) = lanes(mask).find_map(tainted) {
                self.report_use(lane, verb, taint.source)?;
            }
        }
        Ok(())
    }

    fn report_use(
        &self,
        lane: usize,
        verb: &str,
        TaintOrigin { access, address, site, .. }: TaintOrigin,
    ) -> Result<()> {
        self.finding(FaultKind::UninitializedRead, site, || {
            let message = format!("{verb} a value that nothing has written");
            let mut report = self.fault(FaultKind::UninitializedRead, lane, &message);
            let load = self.describe_access(access, lane, address, AccessKind::Read);
            report.details +=
                &format!("it has the value from where it {load}\n{}", self.grid.describe_site(site));
            report
        })
    }

    fn taint_return(&mut self, function: &Function, registers: &Registers, mask: Mask) {
        let (frame, taints) = (self.group.frame, &self.warp.taints);
        if taints.registers.is_empty() && taints.stack.is_empty() {
            return;
        }
        let (caller, call_pc) =
            (self.warp.frames[frame as usize].caller, self.warp.frames[frame as usize].call_pc);
        let calling = self.function(caller);
        let results = &calling.lists[calling.code[call_pc as usize].list as usize].outputs;
        let pairs =
            (function.argument_registers..).zip(results).map(|(from, &to)| [Operand::register(from), to]);
        let taints = &mut self.warp.taints;
        taints.transfer([frame, caller], pairs, mask);
        taints.registers.retain(|&(owner, _, lane), _| owner != frame || mask >> lane & 1 == 0);
        let stack_top = |lane| STACK_START + registers.get(Operand::register(function.register_count), lane);
        taints.stack.retain(|&(lane, address), _| mask >> lane & 1 == 0 || address < stack_top(lane));
    }

    fn taint_load(&mut self, access: Access, lane: usize, address: u64, values: &[Operand]) -> Result<()> {
        let location = self.translate(access, lane, address, AccessKind::Read)?;
        // The initial load of a compare-and-swap loop is validated by the swap, so no value depends on it.
        let unwritten = if access.partial_word { 0 } else { self.unwritten_bytes(access, lane, location) };
        let source = (unwritten != 0).then(|| {
            let first = location.address + u64::from(unwritten.trailing_zeros());
            let on_stack =
                self.warp.taints.stack.get(&(lane, first)).filter(|_| location.space == Space::Local);
            on_stack.copied().unwrap_or(TaintOrigin {
                access: Access { space: location.space, ..access },
                address: location.address,
                site: self.site(),
                stage: if unwritten == access.bytes() { Stage::Copied } else { Stage::Padding },
            })
        });
        for (first, &value) in (0..).step_by(access.element.into()).zip(values) {
            let bits = lanes(unwritten >> first & !(!0 << access.element))
                .fold(0, |bits, byte| bits | 0xff << (8 * byte));
            self.warp.taints.set(self.group.frame, value, lane, source.map(|source| Taint { bits, source }));
        }
        Ok(())
    }

    fn taint_store(&mut self, access: Access, lane: usize, address: u64, values: &[Operand]) -> Result<()> {
        let location = self.translate(access, lane, address, AccessKind::Write)?;
        let (mut unwritten, mut source) = (0, None::<TaintOrigin>);
        for (first, &value) in (0..).step_by(access.element.into()).zip(values) {
            if let Some(taint) = self.warp.taints.get(self.group.frame, value, lane, access.element_mask()) {
                // A partly initialized byte holds a bit field, and counts as initialized.
                let bytes = (first..).zip(taint.bits.to_le_bytes()).filter(|&(_, bits)| bits == 0xff);
                unwritten = bytes.fold(unwritten, |all, (byte, _): (u32, _)| all | 1 << byte);
                source = source.filter(|source| source.stage == Stage::Computed).or(Some(taint.source));
            }
        }
        if location.space == Space::Local {
            let stack = &mut self.warp.taints.stack;
            if source.is_some() || !stack.is_empty() {
                for byte in 0..access.size() {
                    match source.filter(|_| unwritten >> byte & 1 != 0) {
                        Some(source) => stack.insert((lane, location.address + byte), source),
                        None => stack.remove(&(lane, location.address + byte)),
                    };
                }
            }
            return Ok(());
        }
        let allocation = self.worker.allocations.entry(location.address).as_deref();
        if location.space == Space::Global && allocation.is_some_and(|found| found.kind() != MemoryKind::Heap)
        {
            let is_whole = std::mem::take(&mut unwritten) == access.bytes();
            let is_result = |source: &TaintOrigin| {
                source.stage == Stage::Computed || (is_whole && source.stage == Stage::Copied)
            };
            source
                .filter(is_result)
                .map_or(Ok(()), |source| self.report_use(lane, "stores as a result", source))?;
        }
        self.note_written(access, location, unwritten);
        Ok(())
    }

    /// The mask of the uninitialized bytes of a translated access. It is zero if the check is off.
    pub(crate) fn unwritten_bytes(&mut self, access: Access, lane: usize, location: Location) -> u32 {
        let those = |test: &dyn Fn(u64) -> bool| {
            (0..access.size()).fold(0, |bytes, byte| bytes | u32::from(test(location.address + byte)) << byte)
        };
        match location.space {
            _ if !self.grid.launch.options.uninitialized => 0,
            Space::Local if !self.warp.taints.stack.is_empty() => {
                those(&|address| self.warp.taints.stack.contains_key(&(lane, address)))
            }
            // Cooperative groups clear their bits of a reserved word by `red.and`, whatever it holds.
            Space::Shared if location.address < RESERVED_SHARED.capacity => 0,
            Space::Shared => self.shared_window(location.address).map_or(0, |(offset, start, _)| {
                let written = &self.block_of(layout::split_shared(location.address).0).shadow.written
                    [start + offset as usize..];
                those(&|address| !written[(address - location.address) as usize])
            }),
            Space::Global => {
                let allocation = self.worker.allocations.entry(location.address).as_deref();
                allocation.map_or(0, |allocation| allocation.unwritten_bytes(location.address, access.size()))
            }
            _ => 0,
        }
    }

    /// Updates the shadow of global or shared memory for a write, in which the bytes of `unwritten` are
    /// uninitialized.
    pub(crate) fn note_written(&mut self, access: Access, location: Location, unwritten: u32) {
        match location.space {
            _ if !self.grid.launch.options.uninitialized => {}
            Space::Shared if let Some((offset, start, _)) = self.shared_window(location.address) => {
                let written = &mut self.block_of(layout::split_shared(location.address).0).shadow.written
                    [start + offset as usize..][..access.size() as usize];
                written.iter_mut().enumerate().for_each(|(byte, flag)| *flag = unwritten >> byte & 1 == 0);
            }
            Space::Global if let Some(allocation) = self.worker.allocations.entry(location.address) => {
                allocation.mark_written(location.address, access.size());
                lanes(unwritten).for_each(|byte| allocation.mark_unwritten(location.address + byte as u64));
            }
            _ => {}
        }
    }

    /// Checks an access by an instruction that does not propagate taint, such as an atomic.
    pub(crate) fn check_direct_access(
        &mut self,
        access: Access,
        lane: usize,
        location: Location,
        kind: AccessKind,
    ) -> Result<()> {
        let op = self.warp.instruction(self.module, &self.group).op;
        let copies = matches!(op, Op::CopyAsync(_) | Op::WaitCopies(_) | Op::CopyBulk(_));
        if copies || matches!(op, Op::Load(_) | Op::Store(_)) {
            return Ok(());
        }
        if kind != AccessKind::Write && self.unwritten_bytes(access, lane, location) == access.bytes() {
            let (fault, access) = (FaultKind::UninitializedRead, Access { space: location.space, ..access });
            self.finding(fault, self.site(), || {
                self.access_fault(fault, access, lane, location.address, kind)
            })?;
        }
        if kind != AccessKind::Read {
            self.note_written(access, location, 0);
        }
        Ok(())
    }
}
