//! `cp.async`. A copy reads at once but writes only when it is waited for, so that a missing wait shows.

use crate::exec::executor::Executor;
use crate::exec::memory::translate::Intent;
use crate::exec::state::warp::PendingCopy;
use crate::fault::{FaultKind, Result};
use crate::ir::{Access, Operand};
use crate::lanes::{Mask, Registers, lanes};
use crate::syntax::Space;

/// Past this many in a warp the copies complete by themselves, as they may at any time.
const MAX_PENDING: usize = 1 << 16;

impl Executor<'_> {
    pub(crate) fn start_copies(
        &mut self,
        size: u8,
        registers: &Registers,
        [_, to, from, read]: [Operand; 4],
        mask: Mask,
    ) -> Result<()> {
        let whole = Access::plain(Space::Global, 1, size);
        for lane in lanes(mask) {
            let (to, from, read) =
                (registers.get(to, lane), registers.get(from, lane), registers.get(read, lane) as u32);
            if read > size.into() {
                return Err(self.fault(
                    FaultKind::IllegalInstruction,
                    lane,
                    &format!("reads {read} bytes for a copy of {size}"),
                ));
            }
            if read > 0 && !from.is_multiple_of(size.into()) {
                return Err(self.access_fault(FaultKind::MisalignedAddress, whole, lane, from, Intent::Read));
            }
            self.locate(Access { space: Space::Shared, ..whole }, lane, to, Intent::Write)?;
            let (piece, mut bytes) =
                (if read == size.into() { whole } else { Access { count: 1, ..whole } }, [0; 16]);
            let mut unwritten = 0;
            for (chunk, address) in bytes[..read as usize].chunks_mut(piece.count.into()).zip(from..) {
                let place = self.reach(piece, lane, address, Intent::Read)?;
                unwritten |= self.unwritten_bytes(piece, lane, place) << (address - from);
                chunk.iter_mut().enumerate().for_each(|(index, byte)| *byte = place.read(piece, index) as u8);
            }
            self.warp.copies.push(PendingCopy { lane, commits: 0, to, size, bytes, unwritten });
        }
        self.end_request(whole, Intent::Read);
        if self.warp.copies.len() > MAX_PENDING { self.complete_copies(|_| true) } else { Ok(()) }
    }

    pub(crate) fn commit_copies(&mut self, mask: Mask) {
        for copy in self.warp.copies.iter_mut().filter(|copy| mask >> copy.lane & 1 != 0) {
            copy.commits = copy.commits.saturating_add(1);
        }
    }

    pub(crate) fn finish_copies(&mut self, newest: Option<u32>, mask: Mask) -> Result<()> {
        self.complete_copies(|copy| mask >> copy.lane & 1 != 0 && Some(copy.commits) > newest)
    }

    pub(crate) fn copy_in_bulk(
        &mut self,
        spaces: [Space; 2],
        registers: &Registers,
        [_, to, from, size]: [Operand; 4],
        mask: Mask,
    ) -> Result<()> {
        let [write, read] = spaces.map(|space| Access::plain(space, 8, 2));
        for lane in lanes(mask) {
            let size = u64::from(registers.get(size, lane) as u32);
            if !size.is_multiple_of(16) {
                return Err(self.fault(
                    FaultKind::IllegalInstruction,
                    lane,
                    &format!("copies {size} bytes, which is not a multiple of 16"),
                ));
            }
            for offset in (0..size).step_by(16) {
                let place =
                    self.reach(read, lane, registers.get(from, lane).wrapping_add(offset), Intent::Read)?;
                let unwritten = self.unwritten_bytes(read, lane, place);
                let halves = [0, 1].map(|index| place.read(read, index));
                let place =
                    self.reach(write, lane, registers.get(to, lane).wrapping_add(offset), Intent::Write)?;
                self.note_written(write, place, unwritten);
                (0..2).for_each(|index| place.write(write, index, halves[index]));
            }
        }
        // A copy engine does this, so it is not a request of the warp.
        self.touches.clear();
        Ok(())
    }

    fn complete_copies(&mut self, is_due: impl Fn(&mut PendingCopy) -> bool) -> Result<()> {
        let due: Vec<_> = self.warp.copies.extract_if(.., is_due).collect();
        for request in due.chunk_by(|a, b| a.lane < b.lane && a.size == b.size) {
            let access = Access::plain(Space::Shared, 1, request[0].size);
            for copy in request {
                let place = self.reach(access, copy.lane, copy.to, Intent::Write)?;
                self.note_written(access, place, copy.unwritten);
                (0..copy.size.into()).for_each(|index| place.write(access, index, copy.bytes[index].into()));
            }
            self.end_request(access, Intent::Write);
        }
        Ok(())
    }
}
