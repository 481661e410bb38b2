//! [`cp.async`], which reads at once but writes only when it is waited for, so a missing wait leaves stale data.
//!
//! [`cp.async`]: https://docs.nvidia.com/cuda/parallel-thread-execution/#data-movement-and-conversion-instructions-cp-async

use crate::exec::executor::Executor;
use crate::exec::memory::translate::AccessKind;
use crate::exec::state::warp::PendingCopy;
use crate::fault::{FaultKind, Result};
use crate::ir::{Access, Operand};
use crate::lanes::{Mask, Registers, lanes};
use crate::syntax::Space;

/// With more pending copies than this in a warp, all complete early, which the PTX ISA allows.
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
                return Err(self.access_fault(
                    FaultKind::MisalignedAddress,
                    whole,
                    lane,
                    from,
                    AccessKind::Read,
                ));
            }
            self.translate(Access { space: Space::Shared, ..whole }, lane, to, AccessKind::Write)?;
            let (piece, mut bytes) =
                (if read == size.into() { whole } else { Access { count: 1, ..whole } }, [0; 16]);
            let mut unwritten = 0;
            for (chunk, address) in bytes[..read as usize].chunks_mut(piece.count.into()).zip(from..) {
                let location = self.translate_instrumented(piece, lane, address, AccessKind::Read)?;
                unwritten |= self.unwritten_bytes(piece, lane, location) << (address - from);
                chunk
                    .iter_mut()
                    .enumerate()
                    .for_each(|(index, byte)| *byte = location.read(piece, index) as u8);
            }
            self.warp.copies.push(PendingCopy { lane, commits: 0, to, size, bytes, unwritten });
        }
        self.end_request(whole, AccessKind::Read);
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

    fn complete_copies(&mut self, is_due: impl Fn(&mut PendingCopy) -> bool) -> Result<()> {
        let due: Vec<_> = self.warp.copies.extract_if(.., is_due).collect();
        for request in due.chunk_by(|a, b| a.lane < b.lane && a.size == b.size) {
            let access = Access::plain(Space::Shared, 1, request[0].size);
            for copy in request {
                let location = self.translate_instrumented(access, copy.lane, copy.to, AccessKind::Write)?;
                self.note_written(access, location, copy.unwritten);
                (0..copy.size.into())
                    .for_each(|index| location.write(access, index, copy.bytes[index].into()));
            }
            self.end_request(access, AccessKind::Write);
        }
        Ok(())
    }
}
