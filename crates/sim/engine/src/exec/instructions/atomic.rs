//! `atom` and `red`, and the arrivals of `mbarrier`, as atomic operations of the host.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU16, AtomicU32, AtomicU64};

use crate::exec::executor::Executor;
use crate::exec::memory::access::wide_access_lock;
use crate::exec::memory::translate::{AccessKind, Location, addresses};
use crate::fault::{FaultKind, Result};
use crate::ir::{Access, AtomicOp, Operand, OperandList};
use crate::lanes::{Mask, Registers, lanes};
use crate::numeric::{Mode, float, mbarrier};
use crate::syntax::{Space, Type};

/// The new value, from the old one and the operands. It may have stray bits above its type.
pub(super) fn combine(op: AtomicOp, ty: Type, old: u64, b: u64, c: u64) -> u64 {
    let (x, y) = (ty.integer(old), ty.integer(b));
    match op {
        AtomicOp::And => old & b,
        AtomicOp::Or => old | b,
        AtomicOp::Xor => old ^ b,
        AtomicOp::Exchange => b,
        AtomicOp::CompareAndSwap => {
            if x == y {
                c
            } else {
                old
            }
        }
        AtomicOp::Add | AtomicOp::AddSubnormals => old.wrapping_add(b),
        AtomicOp::Increment => {
            if x >= y {
                0
            } else {
                old + 1
            }
        }
        AtomicOp::Decrement => {
            if x == 0 || x > y {
                b
            } else {
                old - 1
            }
        }
        AtomicOp::Min => x.min(y) as u64,
        AtomicOp::Max => x.max(y) as u64,
        AtomicOp::Arrive | AtomicOp::ArriveAndDrop => {
            mbarrier::advance(old, b, op == AtomicOp::ArriveAndDrop, c)
        }
    }
}

fn combine_floats(op: AtomicOp, ty: Type, space: Space, old: u64, b: u64) -> u64 {
    // The PTX ISA: `atom.add.f32` flushes subnormals in global memory, and keeps them in shared memory.
    let mode = Mode { ftz: op == AtomicOp::Add && ty == Type::F32 && space == Space::Global, ..Mode::of(ty) };
    let element = |old, b| match op {
        AtomicOp::Add | AtomicOp::AddSubnormals => float::add(mode, old, b, 0),
        AtomicOp::Max => float::extremum(mode.with_code(float::MAXIMUM), old, b, 0),
        _ => float::extremum(mode, old, b, 0),
    };
    if ty.is_packed() { element(old >> 16, b >> 16) << 16 | element(old, b) } else { element(old, b) }
}

/// The new value, for an operation with one operand.
pub(super) fn reduce(op: AtomicOp, ty: Type, space: Space, old: u64, b: u64) -> u64 {
    if ty.is_float() { combine_floats(op, ty, space, old, b) } else { combine(op, ty, old, b, 0) }
}

impl Location {
    /// Atomically replaces element `index` by `f` of it, and returns the old and the new value.
    pub(super) fn update(self, access: Access, index: usize, f: impl Fn(u64) -> u64) -> (u64, u64) {
        assert!(index < access.count.into());
        macro_rules! update {
            ($atomic:ty, $integer:ty) => {{
                // SAFETY: `translate` checked that all elements are in live, writable memory, and aligned.
                let cell = unsafe { <$atomic>::from_ptr(self.host.cast::<$integer>().add(index)) };
                let changed = |old: $integer| Some(f(old.into()) as $integer).filter(|&new| new != old);
                let (Ok(old) | Err(old)) = cell.try_update(SeqCst, SeqCst, changed);
                (old.into(), changed(old).unwrap_or(old).into())
            }};
        }
        match access.element {
            8 => update!(AtomicU64, u64),
            4 => update!(AtomicU32, u32),
            _ => update!(AtomicU16, u16),
        }
    }
}

impl Executor<'_> {
    #[inline(never)]
    pub(crate) fn atomic(
        &mut self,
        (access, op, ty): (Access, AtomicOp, Type),
        registers: &Registers,
        operands: &[Operand; 4],
        list: &OperandList,
        mask: Mask,
    ) -> Result<()> {
        let (address, count) = (addresses(access, registers, operands), usize::from(access.count));
        let (_lock, mut has_changed) = (wide_access_lock(access), false);
        for lane in lanes(mask) {
            let location = self.translate(access, lane, address(lane), AccessKind::ReadModifyWrite)?;
            let input =
                |index: usize| list.inputs.get(index).map_or(0, |&operand| registers.get(operand, lane));
            let is_wide_match =
                ty == Type::B128 && (0..2).all(|index| location.read(access, index) == input(index));
            let (mut old_values, mut difference) = ([0; 8], 0);
            for (index, old_value) in old_values.iter_mut().enumerate().take(count) {
                let (b, c) = (input(index), input(count + index));
                let (old, new) = location.update(access, index, |old| match (ty, op) {
                    (Type::B128, AtomicOp::CompareAndSwap) => {
                        if is_wide_match {
                            c
                        } else {
                            old
                        }
                    }
                    _ if ty.is_float() => combine_floats(op, ty, location.space, old, b),
                    _ => combine(op, ty, old, b, c),
                });
                (*old_value, difference) = (old, difference | (old ^ new));
            }
            list.outputs
                .iter()
                .zip(old_values)
                .for_each(|(&register, old)| registers.set(register, lane, old));
            let changed_bytes =
                (0..4).fold(0, |bits, byte| bits | u8::from((difference >> (8 * byte)) as u8 != 0) << byte);
            if changed_bytes & location.outside != 0 {
                let access = Access { space: location.space, ..access };
                return Err(self.access_fault(
                    FaultKind::IllegalAddress,
                    access,
                    lane,
                    location.address,
                    AccessKind::ReadModifyWrite,
                ));
            }
            if self.is_instrumented {
                let bytes = if access.partial_word { changed_bytes.into() } else { u32::MAX };
                self.instrument(access, lane, location, AccessKind::ReadModifyWrite, bytes)?;
            }
            has_changed |= difference != 0;
            if difference != 0 && location.space == Space::Global {
                self.worker.cycle_detector.note_progress();
            }
        }
        self.end_request(access, AccessKind::ReadModifyWrite);
        if !has_changed && !list.outputs.is_empty() {
            self.poll();
        }
        Ok(())
    }
}
