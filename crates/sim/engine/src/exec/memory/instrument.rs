//! Passes each access to the optional checks and the counters, and reports races.
//!
//! The `race` check is in `check::race`. The `nc` check is here: it keeps, for each word of global memory,
//! the bytes that `ld.global.nc` has read and the bytes that the launch has written, and reports any overlap.

use smallvec::SmallVec;

use super::translate::{AccessKind, Location};
use crate::check::counters::Counters;
use crate::check::race::{AccessHistory, Event, HappensBefore};
use crate::check::shadow::words;
use crate::exec::executor::{Executor, LaneAccess, Pause};
use crate::exec::state::block::BlockShadow;
use crate::fault::{FaultKind, Report, Result};
use crate::ir::{Access, Order, Scope};
use crate::lanes::{Mask, first_lane, lanes};
use crate::memory::layout;
use crate::syntax::Space;

impl Executor<'_> {
    /// Checks and counts one lane's access. `bytes` masks the bytes that count as accessed.
    #[inline(never)]
    pub(crate) fn instrument(
        &mut self,
        access: Access,
        lane: usize,
        location: Location,
        kind: AccessKind,
        bytes: u32,
    ) -> Result<()> {
        let options = self.grid.launch.options;
        if options.count {
            self.request.push(LaneAccess { lane, space: location.space, address: location.address });
        }
        if options.uninitialized {
            self.check_direct_access(access, lane, location, kind)?;
        }
        if !matches!(location.space, Space::Global | Space::Shared) {
            return Ok(());
        }
        if self
            .worker
            .random
            .as_mut()
            .is_some_and(|random| lane == first_lane(self.group.mask) && random.below(2) == 0)
        {
            self.pause.get_or_insert(Pause::Preempted);
        }
        let access = Access { space: location.space, scope: self.grid.scope(access.scope), ..access };
        let event =
            self.event(lane, kind != AccessKind::Read, access.order.is_strong().then_some(access.scope));
        if self.grid.uses_async_proxy {
            self.check_proxies(access, event, location, kind)?;
        }
        if !options.race && !options.non_coherent {
            return Ok(());
        }
        // The initial load of a compare-and-swap loop is validated by the swap, so no value depends on it.
        let is_initial_load = access.partial_word && kind == AccessKind::Read;
        let bytes = if is_initial_load { 0 } else { bytes & self.used_bytes(access) };
        let race = self.check_race(access, event, location.address, kind, bytes);
        let stale = self.check_coherence(access, event, location.address, bytes);
        for (fault, other) in [(FaultKind::Race, race), (FaultKind::NonCoherentRead, stale)] {
            if let Some(other) = other {
                self.finding(fault, other.site, || {
                    self.conflict(
                        fault,
                        lane,
                        self.describe_access(access, lane, location.address, kind),
                        other,
                    )
                })?;
            }
        }
        Ok(())
    }

    /// An access of the running instruction.
    pub(crate) fn event(&self, lane: usize, writes: bool, scope: Option<Scope>) -> Event {
        Event {
            block: self.block.id,
            site: self.site(),
            thread: self.warp.thread(lane) as u16,
            writes,
            scope,
        }
    }

    /// This block's view of the order of accesses, and the history of the shared memory of the block of `rank`.
    pub(crate) fn shared_shadow(
        &mut self,
        rank: Option<usize>,
    ) -> (Option<&mut HappensBefore>, &mut AccessHistory) {
        let BlockShadow { happens_before, history, .. } = &mut self.block.shadow;
        let peer = rank.and_then(|rank| self.peers.get(rank));
        (happens_before.as_mut(), peer.map_or(history, |peer| &mut peer.state.shadow.history))
    }

    /// Returns the access that this one races with.
    fn check_race(
        &mut self,
        access: Access,
        event: Event,
        address: u64,
        kind: AccessKind,
        bytes: u32,
    ) -> Option<Event> {
        let ((happens_before, history), address) = if access.space == Space::Shared {
            let (rank, local) = layout::split_shared(address);
            (self.shared_shadow(rank), local)
        } else {
            ((self.block.shadow.happens_before.as_mut(), &mut self.worker.shadow.history), address)
        };
        let happens_before = happens_before?;
        let Access { order, scope, .. } = access;
        if order.is_strong() && kind != AccessKind::Write {
            happens_before.acquire(history, event.thread, address, order, scope);
        }
        let race = happens_before.access(history, event, address, bytes);
        happens_before.extend_observation_order(
            history,
            event,
            (address, access.bytes()),
            bytes,
            kind != AccessKind::Write,
        );
        if order.is_strong() && event.writes {
            happens_before.release(history, event.thread, address, order, scope);
        }
        race
    }

    /// `ld.global.nc` may be served from a stale cache or moved anywhere, so no ordering makes a write safe.
    fn check_coherence(&mut self, access: Access, event: Event, address: u64, bytes: u32) -> Option<Event> {
        let matters = event.writes || access.order == Order::NonCoherent;
        if !(self.grid.launch.options.non_coherent && access.space == Space::Global && matters) {
            return None;
        }
        for (word, bytes) in words(address, bytes) {
            let (sides, ours) = (self.worker.shadow.coherence.word(word), usize::from(event.writes));
            if let Some((_, other)) = sides[1 - ours].filter(|(theirs, _)| theirs & bytes != 0) {
                return Some(other);
            }
            sides[ours] = Some((sides[ours].map_or(0, |(earlier, _)| earlier) | bytes, event));
        }
        None
    }

    fn conflict(&self, fault: FaultKind, lane: usize, message: String, other: Event) -> Box<Report> {
        let mut report = self.fault(fault, lane, &message);
        let verb = match (other.writes, other.scope) {
            (false, None) => "read it",
            (true, None) => "wrote it",
            (false, Some(Scope::Device)) => "read it atomically",
            (true, Some(Scope::Device)) => "wrote it atomically",
            (false, Some(_)) => "read it atomically, at the scope of its block",
            (true, Some(_)) => "wrote it atomically, at the scope of its block",
        };
        let why =
            if fault == FaultKind::Race { "with nothing to order the two" } else { "earlier in this launch" };
        report.details += &self.grid.describe_event(other, &format!("{verb}, {why}"));
        report
    }

    pub(crate) fn instrument_fence(&mut self, order: Order, scope: Scope, mask: Mask) {
        if let Some(happens_before) = &mut self.block.shadow.happens_before {
            lanes(mask).for_each(|lane| {
                happens_before.fence(self.warp.thread(lane) as u16, order, self.grid.scope(scope))
            });
        }
    }

    /// Tells the race detector that all 32 lanes have synchronized.
    pub(crate) fn sync_whole_warp(&mut self) {
        if let Some(happens_before) = &mut self.block.shadow.happens_before {
            happens_before.sync_warp(self.warp.index, Mask::MAX);
        }
    }

    /// Counts the lanes' accesses since the last call as one memory request of the warp.
    #[inline(always)]
    pub(crate) fn end_request(&mut self, access: Access, kind: AccessKind) {
        if !self.request.is_empty() {
            self.count_request(access.size(), kind);
        }
    }

    fn count_request(&mut self, size: u64, kind: AccessKind) {
        let mut counters = Counters::default();
        for space in [Space::Global, Space::Shared, Space::Local] {
            let accesses = self.request.iter().filter(|access| access.space == space);
            let accesses: SmallVec<[_; 32]> = accesses.map(|access| (access.lane, access.address)).collect();
            match space {
                _ if accesses.is_empty() => {}
                Space::Global => counters.global_request(&accesses, size),
                Space::Shared => counters.shared_request(&accesses, size),
                _ if kind == AccessKind::Read => counters.local_bytes_read += size * accesses.len() as u64,
                _ => counters.local_bytes_written += size * accesses.len() as u64,
            }
        }
        self.request.clear();
        self.worker.counters.add(&counters);
        self.count_at_site(&counters);
    }
}
