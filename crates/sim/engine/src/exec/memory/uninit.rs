//! The check for uninitialized memory.
//!
//! Global and shared memory have a bit for each byte that has been written. Loading other bytes is no finding,
//! since `realloc` and copies of padded structures do it. The bits are marked instead, and the mark follows
//! them through registers, calls and the stack, and back to memory. It is a finding when they decide a branch
//! or an address, reach an atomic, a warp operation or a driver function, or are stored as a result: in memory
//! that the host can read, unless they are the padding of an access that also has written bytes.
//!
//! Registers and local variables that were never assigned are not marked.

use super::translate::{Intent, Place, addresses};
use crate::check::dataflow::affected_bits;
use crate::check::taint::{Mark, Source, Stage};
use crate::exec::executor::Executor;
use crate::fault::{FaultKind, Result};
use crate::ir::{Access, Function, Instruction, Op, Operand, OperandList};
use crate::lanes::{Mask, Registers, lanes};
use crate::memory::MemoryKind;
use crate::memory::layout::{RESERVED_SHARED, STACK_START};
use crate::syntax::Space;

impl Executor<'_> {
    /// Follows the marks through the instruction that is about to run in the lanes of `mask`.
    #[inline(always)]
    pub(crate) fn follow_marks(
        &mut self,
        instruction: &Instruction,
        function: &Function,
        registers: &Registers,
        mask: Mask,
    ) -> Result<()> {
        let concerns_memory = matches!(instruction.op, Op::Load(_) | Op::Store(_) | Op::Return);
        if concerns_memory || !self.warp.marks.registers.is_empty() {
            self.follow_marks_slowly(instruction, function, registers, mask)?;
        }
        Ok(())
    }

    #[inline(never)]
    fn follow_marks_slowly(
        &mut self,
        instruction: &Instruction,
        function: &Function,
        registers: &Registers,
        mask: Mask,
    ) -> Result<()> {
        let (list, operands) = (&function.lists[instruction.list as usize], &instruction.operands);
        let dataflow = function.origins[self.group.pc as usize].dataflow;
        self.use_registers(&[instruction.guard], 1, self.group.mask, "branches on")?;
        if let Op::Load(access) | Op::Store(access) | Op::Atomic(access, ..) = instruction.op {
            self.use_registers(&operands[1..2], access.address_mask(), mask, "takes an address from")?;
        }
        match instruction.op {
            op @ (Op::Lanewise(_) | Op::Scalar(..) | Op::Packed(..)) => {
                let ([d, sources @ ..], frame, marks) = (*operands, self.group.frame, &mut self.warp.marks);
                for lane in lanes(mask) {
                    let found = sources.map(|source| marks.get(frame, source, lane, dataflow.source_mask()));
                    let mark = found.iter().flatten().next().map(|&Mark { source, .. }| {
                        if !dataflow.is_bitwise {
                            return Mark {
                                bits: u64::MAX,
                                source: Source { stage: Stage::Computed, ..source },
                            };
                        }
                        let values = sources.map(|source| registers.get(source, lane));
                        let marked = found.map(|mark| mark.map_or(0, |mark| mark.bits));
                        Mark { bits: affected_bits(op, values, marked), source }
                    });
                    marks.set(frame, d, lane, mark);
                }
            }
            Op::Load(access) | Op::Store(access) => {
                let address = addresses(access, registers, operands);
                for lane in lanes(mask) {
                    if matches!(instruction.op, Op::Load(_)) {
                        let values = function.loaded_registers(instruction, access);
                        self.mark_loaded(access, lane, address(lane), values)?;
                    } else {
                        let values = function.stored_operands(instruction, access);
                        self.mark_stored(access, lane, address(lane), values)?;
                    }
                }
            }
            Op::Call(_) => self.use_registers(&operands[1..2], u64::MAX, mask, "calls")?,
            Op::Return => self.return_marks(function, registers, mask),
            _ => {
                self.use_registers(&operands[1..], dataflow.source_mask(), mask, "uses")?;
                self.consume(list, dataflow.source_mask(), mask)?;
                lanes(mask).for_each(|lane| self.warp.marks.set(self.group.frame, operands[0], lane, None));
            }
        }
        Ok(())
    }

    /// For an operation that needs these bits of its inputs, and whose outputs are then initialized.
    pub(crate) fn consume(&mut self, list: &OperandList, bits: u64, mask: Mask) -> Result<()> {
        self.use_registers(&list.inputs, bits, mask, "uses")?;
        for &output in &list.outputs {
            lanes(mask).for_each(|lane| self.warp.marks.set(self.group.frame, output, lane, None));
        }
        Ok(())
    }

    fn use_registers(&self, operands: &[Operand], bits: u64, mask: Mask, verb: &str) -> Result<()> {
        if self.warp.marks.registers.is_empty() {
            return Ok(());
        }
        for &operand in operands.iter().filter(|operand| !operand.is_constant()) {
            let marked = |lane| Some((lane, self.warp.marks.get(self.group.frame, operand, lane, bits)?));
            if let Some((lane, mark)) = lanes(mask).find_map(marked) {
                self.report_use(lane, verb, mark.source)?;
            }
        }
        Ok(())
    }

    fn report_use(
        &self,
        lane: usize,
        verb: &str,
        Source { access, address, site, .. }: Source,
    ) -> Result<()> {
        self.finding(FaultKind::UninitializedRead, site, || {
            let message = format!("{verb} a value that nothing has written");
            let mut report = self.fault(FaultKind::UninitializedRead, lane, &message);
            let load = self.describe_access(access, lane, address, Intent::Read);
            report.details +=
                &format!("it has the value from where it {load}\n{}", self.grid.describe_site(site));
            report
        })
    }

    fn return_marks(&mut self, function: &Function, registers: &Registers, mask: Mask) {
        let (frame, marks) = (self.group.frame, &self.warp.marks);
        if marks.registers.is_empty() && marks.stack.is_empty() {
            return;
        }
        let (caller, call_pc) =
            (self.warp.frames[frame as usize].caller, self.warp.frames[frame as usize].call_pc);
        let calling = self.function(caller);
        let results = &calling.lists[calling.code[call_pc as usize].list as usize].outputs;
        let pairs =
            (function.argument_registers..).zip(results).map(|(from, &to)| [Operand::register(from), to]);
        let marks = &mut self.warp.marks;
        marks.pass([frame, caller], pairs, mask);
        marks.registers.retain(|&(owner, _, lane), _| owner != frame || mask >> lane & 1 == 0);
        let stack_top = |lane| STACK_START + registers.get(Operand::register(function.register_count), lane);
        marks.stack.retain(|&(lane, address), _| mask >> lane & 1 == 0 || address < stack_top(lane));
    }

    fn mark_loaded(&mut self, access: Access, lane: usize, address: u64, values: &[Operand]) -> Result<()> {
        let place = self.locate(access, lane, address, Intent::Read)?;
        // The first guess of a compare-and-swap loop is checked by the swap, so no value depends on it.
        let unwritten = if access.partial_word { 0 } else { self.unwritten_bytes(access, lane, place) };
        let source = (unwritten != 0).then(|| {
            let first = place.address + u64::from(unwritten.trailing_zeros());
            let on_stack = self.warp.marks.stack.get(&(lane, first)).filter(|_| place.space == Space::Local);
            on_stack.copied().unwrap_or(Source {
                access: Access { space: place.space, ..access },
                address: place.address,
                site: self.site(),
                stage: if unwritten == access.bytes() { Stage::Copied } else { Stage::Padding },
            })
        });
        for (first, &value) in (0..).step_by(access.element.into()).zip(values) {
            let bits = lanes(unwritten >> first & !(!0 << access.element))
                .fold(0, |bits, byte| bits | 0xff << (8 * byte));
            self.warp.marks.set(self.group.frame, value, lane, source.map(|source| Mark { bits, source }));
        }
        Ok(())
    }

    fn mark_stored(&mut self, access: Access, lane: usize, address: u64, values: &[Operand]) -> Result<()> {
        let place = self.locate(access, lane, address, Intent::Write)?;
        let (mut unwritten, mut source) = (0, None::<Source>);
        for (first, &value) in (0..).step_by(access.element.into()).zip(values) {
            if let Some(mark) = self.warp.marks.get(self.group.frame, value, lane, access.element_mask()) {
                // A byte that is partly written holds a bit field.
                let bytes = (first..).zip(mark.bits.to_le_bytes()).filter(|&(_, bits)| bits == 0xff);
                unwritten = bytes.fold(unwritten, |all, (byte, _): (u32, _)| all | 1 << byte);
                source = source.filter(|source| source.stage == Stage::Computed).or(Some(mark.source));
            }
        }
        if place.space == Space::Local {
            let stack = &mut self.warp.marks.stack;
            if source.is_some() || !stack.is_empty() {
                for byte in 0..access.size() {
                    match source.filter(|_| unwritten >> byte & 1 != 0) {
                        Some(source) => stack.insert((lane, place.address + byte), source),
                        None => stack.remove(&(lane, place.address + byte)),
                    };
                }
            }
            return Ok(());
        }
        let allocation = self.worker.allocations.entry(place.address).as_deref();
        if place.space == Space::Global && allocation.is_some_and(|found| found.kind() != MemoryKind::Heap) {
            let is_whole = std::mem::take(&mut unwritten) == access.bytes();
            let is_result = |source: &Source| {
                source.stage == Stage::Computed || (is_whole && source.stage == Stage::Copied)
            };
            source
                .filter(is_result)
                .map_or(Ok(()), |source| self.report_use(lane, "stores as a result", source))?;
        }
        self.note_written(access, place, unwritten);
        Ok(())
    }

    /// A bit for each byte of a located access that nothing has written. It is zero if the check is off.
    pub(crate) fn unwritten_bytes(&mut self, access: Access, lane: usize, place: Place) -> u32 {
        let those = |test: &dyn Fn(u64) -> bool| {
            (0..access.size()).fold(0, |bytes, byte| bytes | u32::from(test(place.address + byte)) << byte)
        };
        match place.space {
            _ if !self.grid.launch.options.uninitialized => 0,
            Space::Local if !self.warp.marks.stack.is_empty() => {
                those(&|address| self.warp.marks.stack.contains_key(&(lane, address)))
            }
            // Cooperative groups clear their bits of a reserved word by `red.and`, whatever it holds.
            Space::Shared if place.address < RESERVED_SHARED.capacity => 0,
            Space::Shared => self.shared_window(place.address).map_or(0, |(offset, start, _)| {
                let written = &self.block.observers.written[start + offset as usize..];
                those(&|address| !written[(address - place.address) as usize])
            }),
            Space::Global => {
                let allocation = self.worker.allocations.entry(place.address).as_deref();
                allocation.map_or(0, |allocation| allocation.unwritten_bytes(place.address, access.size()))
            }
            _ => 0,
        }
    }

    /// Notes a write to global or shared memory, which leaves the bytes in `unwritten` uninitialized.
    pub(crate) fn note_written(&mut self, access: Access, place: Place, unwritten: u32) {
        match place.space {
            _ if !self.grid.launch.options.uninitialized => {}
            Space::Shared if let Some((offset, start, _)) = self.shared_window(place.address) => {
                let written =
                    &mut self.block.observers.written[start + offset as usize..][..access.size() as usize];
                written.iter_mut().enumerate().for_each(|(byte, flag)| *flag = unwritten >> byte & 1 == 0);
            }
            Space::Global if let Some(allocation) = self.worker.allocations.entry(place.address) => {
                allocation.mark_written(place.address, access.size());
                lanes(unwritten).for_each(|byte| allocation.mark_unwritten(place.address + byte as u64));
            }
            _ => {}
        }
    }

    /// Checks an access by an instruction that does not carry marks, such as an atomic.
    pub(crate) fn check_written(
        &mut self,
        access: Access,
        lane: usize,
        place: Place,
        intent: Intent,
    ) -> Result<()> {
        let op = self.warp.instruction(self.module, &self.group).op;
        let copies = matches!(op, Op::CopyAsync(_) | Op::WaitCopies(_) | Op::CopyBulk { .. });
        if copies || matches!(op, Op::Load(_) | Op::Store(_)) {
            return Ok(());
        }
        if intent != Intent::Write && self.unwritten_bytes(access, lane, place) == access.bytes() {
            let (kind, access) = (FaultKind::UninitializedRead, Access { space: place.space, ..access });
            self.finding(kind, self.site(), || self.access_fault(kind, access, lane, place.address, intent))?;
        }
        if intent != Intent::Read {
            self.note_written(access, place, 0);
        }
        Ok(())
    }
}
