//! Loads and stores.
//!
//! Blocks on other host threads may touch the same bytes, so each element moves by a relaxed atomic access.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, fence};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::translate::{AccessKind, Location, addresses};
use crate::exec::executor::Executor;
use crate::fault::Result;
use crate::ir::{Access, Function, Instruction};
use crate::lanes::{Mask, Registers, first_lane, lanes};
use crate::syntax::Space;

impl Location {
    /// Reads element `index` of the translated access.
    #[inline(always)]
    pub(crate) fn read(self, access: Access, index: usize) -> u64 {
        assert!(index < access.count.into());
        // SAFETY: `translate` checked that all elements are in live memory, and aligned.
        unsafe {
            match access.element {
                8 => AtomicU64::from_ptr(self.host.cast::<u64>().add(index)).load(Relaxed),
                4 => AtomicU32::from_ptr(self.host.cast::<u32>().add(index)).load(Relaxed).into(),
                2 => AtomicU16::from_ptr(self.host.cast::<u16>().add(index)).load(Relaxed).into(),
                _ => AtomicU8::from_ptr(self.host.add(index)).load(Relaxed).into(),
            }
        }
    }

    /// Writes element `index` of an access that was translated for writing.
    #[inline(always)]
    pub(crate) fn write(self, access: Access, index: usize, value: u64) {
        assert!(index < access.count.into());
        // SAFETY: as in `read`.
        unsafe {
            match access.element {
                8 => AtomicU64::from_ptr(self.host.cast::<u64>().add(index)).store(value, Relaxed),
                4 => AtomicU32::from_ptr(self.host.cast::<u32>().add(index)).store(value as u32, Relaxed),
                2 => AtomicU16::from_ptr(self.host.cast::<u16>().add(index)).store(value as u16, Relaxed),
                _ => AtomicU8::from_ptr(self.host.add(index)).store(value as u8, Relaxed),
            }
        }
    }
}

/// Makes the strong accesses of 128 bits atomic with respect to each other.
#[inline(always)]
pub(crate) fn wide_access_lock(access: Access) -> Option<MutexGuard<'static, ()>> {
    static LOCK: Mutex<()> = Mutex::new(());
    (access.order.is_strong() && access.size() == 16)
        .then(|| LOCK.lock().unwrap_or_else(PoisonError::into_inner))
}

#[inline(always)]
fn extend(access: Access, value: u64) -> u64 {
    let unused = 64 - 8 * u32::from(access.element);
    if access.signed { ((value << unused) as i64 >> unused) as u64 } else { value }
}

/// Specializes `$body` on the element size of `$access`, which hoists that test out of the lane loop.
macro_rules! by_element {
    ($access:ident => $body:expr) => {
        match $access.element {
            8 => by_element!($access, 8, $body),
            4 => by_element!($access, 4, $body),
            _ => $body,
        }
    };
    ($access:ident, $size:literal, $body:expr) => {{
        let $access = Access { element: $size, ..$access };
        $body
    }};
}

impl Executor<'_> {
    /// Translates one lane's load or store, and passes it to the optional checks.
    #[inline(always)]
    pub(crate) fn translate_instrumented(
        &mut self,
        access: Access,
        lane: usize,
        address: u64,
        kind: AccessKind,
    ) -> Result<Location> {
        let location = self.translate(access, lane, address, kind)?;
        if self.is_instrumented {
            self.instrument(access, lane, location, kind, u32::MAX)?;
        }
        Ok(location)
    }

    /// Reads a scalar at a generic address, with all the checks of a load.
    pub(crate) fn read_generic(&mut self, lane: usize, address: u64, size: u8) -> Result<u64> {
        let access = Access::plain(Space::Generic, size, 1);
        Ok(self.translate_instrumented(access, lane, address, AccessKind::Read)?.read(access, 0))
    }

    /// Reads a C string, or its first `limit` bytes.
    pub(crate) fn read_string(&mut self, lane: usize, address: u64, limit: usize) -> Result<Vec<u8>> {
        if address == 0 {
            return Ok(b"(null)".into());
        }
        let mut bytes = Vec::new();
        while bytes.len() < limit {
            match self.read_generic(lane, address.wrapping_add(bytes.len() as u64), 1)? {
                0 => break,
                byte => bytes.push(byte as u8),
            }
        }
        Ok(bytes)
    }

    #[inline(always)]
    pub(crate) fn load(
        &mut self,
        access: Access,
        registers: &Registers,
        instruction: &Instruction,
        function: &Function,
        mask: Mask,
    ) -> Result<()> {
        let (operands, values) = (&instruction.operands, function.loaded_registers(instruction, access));
        let (address, lock) = (addresses(access, registers, operands), wide_access_lock(access));
        if operands[1].is_constant() && matches!(access.space, Space::Param | Space::Const) {
            let location = self.translate(access, first_lane(mask), address(0), AccessKind::Read)?;
            for (index, &register) in values.iter().enumerate() {
                let value = extend(access, location.read(access, index));
                registers.fill(register, mask, |_| value);
            }
            return Ok(());
        }
        by_element!(access => for lane in lanes(mask) {
            let location = self.translate_instrumented(access, lane, address(lane), AccessKind::Read)?;
            for (index, &value) in values.iter().enumerate() {
                registers.set(value, lane, extend(access, location.read(access, index)));
            }
        });
        drop(lock);
        if access.order.is_strong() {
            fence(SeqCst);
            self.poll();
        }
        self.end_request(access, AccessKind::Read);
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn store(
        &mut self,
        access: Access,
        registers: &Registers,
        instruction: &Instruction,
        function: &Function,
        mask: Mask,
    ) -> Result<()> {
        if access.order.is_strong() {
            fence(SeqCst);
        }
        let (operands, values) = (&instruction.operands, function.stored_operands(instruction, access));
        let (address, _lock) = (addresses(access, registers, operands), wide_access_lock(access));
        let mut is_private = true;
        by_element!(access => for lane in lanes(mask) {
            let location = self.translate_instrumented(access, lane, address(lane), AccessKind::Write)?;
            is_private &= location.space == Space::Local;
            for (index, &value) in values.iter().enumerate() {
                location.write(access, index, registers.get(value, lane));
            }
        });
        if !is_private {
            self.warp.last_store = Some((self.site(), mask));
        }
        self.end_request(access, AccessKind::Write);
        Ok(())
    }
}
