//! Shows each access to the optional checks and to the counters.

use smallvec::SmallVec;

use super::translate::{Intent, Place};
use crate::check::race::Event;
use crate::check::shadow::words;
use crate::exec::executor::{Executor, Pause, Touch};
use crate::exec::state::block::BlockObservers;
use crate::fault::{FaultKind, Report, Result};
use crate::ir::{Access, Order, Scope};
use crate::lanes::{Mask, first_lane, lanes};
use crate::syntax::Space;

impl Executor<'_> {
    /// `bytes` has a bit for each byte of the access that counts as touched.
    #[inline(never)]
    pub(crate) fn observe(
        &mut self,
        access: Access,
        lane: usize,
        place: Place,
        intent: Intent,
        bytes: u32,
    ) -> Result<()> {
        let options = self.grid.launch.options;
        if options.count {
            self.touches.push(Touch { lane, space: place.space, address: place.address });
        }
        if options.uninitialized {
            self.check_written(access, lane, place, intent)?;
        }
        if !matches!(place.space, Space::Global | Space::Shared) {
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
        if !options.race && !options.non_coherent {
            return Ok(());
        }
        let access = Access { space: place.space, ..access };
        // The first guess of a compare-and-swap loop is checked by the swap, so no value depends on it.
        let is_guess = access.partial_word && intent == Intent::Read;
        let bytes = if is_guess { 0 } else { bytes & self.used_bytes(access) };
        let event = Event {
            block: self.block.id,
            site: self.site(),
            thread: self.warp.thread(lane) as u16,
            writes: intent != Intent::Read,
            scope: access.order.is_strong().then_some(access.scope),
        };
        let race = self.check_race(access, event, place.address, intent, bytes);
        let stale = self.check_coherence(access, event, place.address, bytes);
        for (kind, other) in [(FaultKind::Race, race), (FaultKind::NonCoherentRead, stale)] {
            if let Some(other) = other {
                self.finding(kind, other.site, || {
                    self.conflict(
                        kind,
                        lane,
                        self.describe_access(access, lane, place.address, intent),
                        other,
                    )
                })?;
            }
        }
        Ok(())
    }

    /// Gives the access that this one races with.
    fn check_race(
        &mut self,
        access: Access,
        event: Event,
        address: u64,
        intent: Intent,
        bytes: u32,
    ) -> Option<Event> {
        let BlockObservers { knowledge: Some(knowledge), history, .. } = &mut self.block.observers else {
            return None;
        };
        let history =
            if access.space == Space::Shared { history } else { &mut self.worker.observers.history };
        let Access { order, scope, .. } = access;
        if order.is_strong() && intent != Intent::Write {
            knowledge.observe(history, event.thread, address, order, scope);
        }
        let race = knowledge.access(history, event, address, bytes);
        knowledge.extend_observation_order(
            history,
            event,
            (address, access.bytes()),
            bytes,
            intent != Intent::Write,
        );
        if order.is_strong() && event.writes {
            knowledge.publish(history, event.thread, address, order, scope);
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
            let (sides, ours) = (self.worker.observers.coherence.word(word), usize::from(event.writes));
            if let Some((_, other)) = sides[1 - ours].filter(|(theirs, _)| theirs & bytes != 0) {
                return Some(other);
            }
            sides[ours] = Some((sides[ours].map_or(0, |(earlier, _)| earlier) | bytes, event));
        }
        None
    }

    fn conflict(&self, kind: FaultKind, lane: usize, message: String, other: Event) -> Box<Report> {
        let mut report = self.fault(kind, lane, &message);
        let verb = match (other.writes, other.scope) {
            (false, None) => "read it",
            (true, None) => "wrote it",
            (false, Some(Scope::Device)) => "read it atomically",
            (true, Some(Scope::Device)) => "wrote it atomically",
            (false, Some(Scope::Block)) => "read it atomically, at the scope of its block",
            (true, Some(Scope::Block)) => "wrote it atomically, at the scope of its block",
        };
        let why =
            if kind == FaultKind::Race { "with nothing to order the two" } else { "earlier in this launch" };
        report.details +=
            &format!("{} {verb}, {why}\n", self.grid.name_thread(other.block, other.thread.into()));
        report.details += &self.grid.describe_site(other.site);
        report
    }

    pub(crate) fn observe_fence(&mut self, order: Order, scope: Scope, mask: Mask) {
        if let Some(knowledge) = &mut self.block.observers.knowledge {
            lanes(mask).for_each(|lane| knowledge.fence(self.warp.thread(lane) as u16, order, scope));
        }
    }

    pub(crate) fn sync_whole_warp(&mut self) {
        if let Some(knowledge) = &mut self.block.observers.knowledge {
            knowledge.sync_warp(self.warp.index, Mask::MAX);
        }
    }

    /// Counts the accesses that have been observed as one request of the warp.
    #[inline(always)]
    pub(crate) fn end_request(&mut self, access: Access, intent: Intent) {
        if !self.touches.is_empty() {
            self.count_request(access.size(), intent);
        }
    }

    fn count_request(&mut self, size: u64, intent: Intent) {
        let counters = &mut self.worker.counters;
        for space in [Space::Global, Space::Shared, Space::Local] {
            let touches = self.touches.iter().filter(|touch| touch.space == space);
            let touches: SmallVec<[_; 32]> = touches.map(|touch| (touch.lane, touch.address)).collect();
            match space {
                _ if touches.is_empty() => {}
                Space::Global => counters.global_request(&touches, size),
                Space::Shared => counters.shared_request(&touches, size),
                _ if intent == Intent::Read => counters.local_bytes_read += size * touches.len() as u64,
                _ => counters.local_bytes_written += size * touches.len() as u64,
            }
        }
        self.touches.clear();
    }
}
