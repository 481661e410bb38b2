//! Reports the accesses that `check::in_flight` forbids.

use super::translate::{AccessKind, Location};
use crate::check::in_flight::Chunk;
use crate::check::race::Event;
use crate::exec::executor::Executor;
use crate::fault::{FaultKind, Result};
use crate::ir::{Access, Op};
use crate::memory::layout;
use crate::syntax::Space;

impl Executor<'_> {
    pub(super) fn check_proxies(
        &mut self,
        access: Access,
        event: Event,
        location: Location,
        kind: AccessKind,
    ) -> Result<()> {
        let Location { space, address, .. } = location;
        let op = self.warp.instruction(self.module, &self.group).op;
        let is_asynchronous = matches!(op, Op::CopyBulk(_) | Op::Warpgroup(_));
        let (rank, local) =
            if space == Space::Shared { layout::split_shared(address) } else { (None, address) };
        let (chunk, in_flight) = (Chunk::at(space, local), &mut self.block_of(rank).in_flight);
        let problem = match (in_flight.conflict(chunk, event), in_flight.unfenced_write(chunk)) {
            (Some(other), _) if other.writes => {
                Some((other, "started a copy to it, which nothing has waited for"))
            }
            (Some(other), _) => {
                Some((other, "started to read it asynchronously, and has not waited for that"))
            }
            (_, Some(other)) if is_asynchronous && !event.writes => {
                Some((other, "wrote it, and no `fence.proxy.async` has followed"))
            }
            _ => None,
        };
        if space == Space::Shared && event.writes {
            // CUTLASS has had `wgmma` read what `cp.async` wrote, with no fence.
            let needs_fence = !is_asynchronous && rank.is_none() && !matches!(op, Op::WaitCopies(_));
            in_flight.note_write(chunk, event, needs_fence);
        }
        let Some((other, what)) = problem else { return Ok(()) };
        let lane = usize::from(event.thread) % 32;
        let message = self.describe_access(access, lane, address, kind);
        let mut report = self.fault(FaultKind::Unawaited, lane, &message);
        report.details += &self.grid.describe_event(other, what);
        Err(report)
    }
}
