//! A happens-before data race detector for the [PTX memory consistency model].
//!
//! Two accesses race if they overlap, one writes, neither happens before the other, and they are not morally
//! strong: both strong, each with a scope that includes the other's thread. Barriers and `bar.warp.sync`
//! order accesses, and so does a release pattern that an acquire pattern observes, whether it is one
//! instruction or a fence with a relaxed access. Shuffles and votes order nothing. A strong write also
//! precedes whatever follows a morally strong read of its value, or of a later value in a chain of atomics.
//! That observation order covers the write alone, not the earlier ones of its thread.
//!
//! The design is ThreadSanitizer's. Each word of shadow memory has a few cells that record recent accesses
//! with their thread and time, and a new access is tested against them with its thread's vector clock.
//! Barriers, the common case, need no vector clock: one time for the block and one for each pair of lanes
//! stand for them.
//!
//! It has no false positives, but has false negatives:
//!
//! - It sees only the paths of this run, and not the host or other launches.
//! - A word with more unordered accesses than cells forgets one.
//! - A release stays visible after later weak stores to its location.
//! - A barrier also orders the accesses of threads that exited before it.
//!
//! [PTX memory consistency model]: https://docs.nvidia.com/cuda/parallel-thread-execution/#memory-consistency-model

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::clock::{BlockClock, Time, VectorClock};
use super::shadow::{Shadow, words};
use crate::ir::{Order, Scope, Site};
use crate::lanes::{Mask, lanes};

const CELLS_PER_WORD: usize = 6;

/// A memory access: its thread, its instruction and its kind.
#[derive(Clone, Copy)]
pub(crate) struct Event {
    pub block: u64,
    pub site: Site,
    pub thread: u16,
    pub writes: bool,
    /// The scope of a strong access.
    pub scope: Option<Scope>,
}

/// An earlier access to some bytes of a word.
#[derive(Clone, Copy)]
struct ShadowCell {
    event: Event,
    time: Time,
    bytes: u8,
    /// A strong write's sequence number in its [`AccessHistory`], otherwise 0.
    serial: u64,
}

/// The strong writes that a word's value comes from: a store or an atomic, and the atomics that followed it,
/// each morally strong with the one before.
struct ObservationChain {
    last: Event,
    bytes: u8,
    /// The serial numbers of the first write and the last.
    serials: [u64; 2],
    /// For each block and thread that has read from the chain: the serial number of the write that it read,
    /// and the time of its first such read. An atomic clears the map, since whatever conflicts with an
    /// earlier write also conflicts with the atomic.
    readers: FxHashMap<(u64, u16), (u64, Time)>,
}

/// One vector clock for `.cta` scope, and one for `.gpu` scope.
#[derive(Clone, Default)]
struct ScopedClocks {
    block: VectorClock,
    device: VectorClock,
}

/// The clocks that releases have stored at one location, by scope.
#[derive(Default)]
struct ReleaseClocks {
    to_device: VectorClock,
    to_block: FxHashMap<u64, VectorClock>,
}

/// The shadow state of global memory, or of one block's shared memory.
#[derive(Default)]
pub(crate) struct AccessHistory {
    accesses: Shadow<Vec<ShadowCell>>,
    released: FxHashMap<u64, ReleaseClocks>,
    chains: FxHashMap<u64, ObservationChain>,
    strong_writes: u64,
}

#[derive(Clone, Default)]
struct ThreadClocks {
    /// For each lane of its warp, the time of the last `bar.warp.sync` that orders that lane before this
    /// thread.
    lanes: [Time; 32],
    /// What it has acquired since the last barrier of the whole block.
    acquired: VectorClock,
    /// Its clocks at its last release fences, which a later relaxed write releases.
    fenced: ScopedClocks,
    /// The clocks that its relaxed reads have observed, which a later acquire fence acquires.
    observed: ScopedClocks,
}

/// The happens-before relation, as the threads of one block see it.
pub(crate) struct HappensBefore {
    block: u64,
    now: Time,
    /// The time of the last barrier of the whole block.
    last_barrier: Time,
    /// The join of what all threads had acquired at that time.
    common: VectorClock,
    threads: Vec<ThreadClocks>,
    /// For each barrier with a thread count, the join of the clocks of the threads that have arrived.
    barriers: [VectorClock; 16],
}

impl Event {
    fn is_morally_strong_with(&self, other: &Self) -> bool {
        let widest_needed = if self.block == other.block { Scope::Block } else { Scope::Device };
        self.scope.min(other.scope) >= Some(widest_needed)
    }

    pub(crate) fn conflicts_with(&self, other: &Self) -> bool {
        (self.writes || other.writes) && !self.is_morally_strong_with(other)
    }

    /// Whether any access that conflicts with `other` conflicts with this one too.
    fn subsumes(&self, other: &Self) -> bool {
        self.writes >= other.writes && self.scope <= other.scope
    }

    /// Ranks `other` for eviction: the more it resembles this access, the fewer races are missed without it.
    fn similarity(&self, other: &Self) -> (bool, bool, bool) {
        let same_block = self.block == other.block;
        (self.subsumes(other), same_block, same_block && self.thread / 32 == other.thread / 32)
    }
}

impl HappensBefore {
    pub(crate) fn new(block: u64, threads: usize) -> Self {
        let threads = vec![ThreadClocks::default(); threads];
        Self {
            block,
            now: 1,
            last_barrier: 0,
            common: VectorClock::default(),
            threads,
            barriers: Default::default(),
        }
    }

    /// Advances the block's time, and returns the old one.
    fn tick(&mut self) -> Time {
        let now = self.now;
        self.now = now.saturating_add(1);
        now
    }

    /// Whether the accesses of thread `other` of `block`, up to `time`, happen before this point of `thread`.
    fn is_ordered_after(&self, thread: u16, (block, other): (u64, u16), time: Time) -> bool {
        let ours = &self.threads[usize::from(thread)];
        let in_warp = || other / 32 == thread / 32 && time <= ours.lanes[usize::from(other % 32)];
        (block == self.block && (other == thread || time <= self.last_barrier || in_warp()))
            || self.common.covers(block, other, time)
            || ours.acquired.covers(block, other, time)
    }

    /// Whether a read that happens before this point of `thread` has observed the write with this serial number.
    fn has_observed(&self, thread: u16, chain: &ObservationChain, serial: u64) -> bool {
        let counts = |(&reader, &(seen, time)): (&(u64, u16), &(u64, Time))| {
            serial <= seen && self.is_ordered_after(thread, reader, time)
        };
        // Trying the thread's own read first usually saves the search.
        let mut readers =
            chain.readers.get_key_value(&(self.block, thread)).into_iter().chain(&chain.readers);
        serial >= chain.serials[0] && readers.any(counts)
    }

    /// The full vector clock of a thread.
    fn snapshot(&mut self, thread: u16) -> VectorClock {
        let now = self.tick();
        let ours = &self.threads[usize::from(thread)];
        let in_warp = (thread / 32 * 32..).zip(ours.lanes).filter(|&(_, time)| time > self.last_barrier);
        let own =
            BlockClock { all_threads: self.last_barrier, threads: in_warp.chain([(thread, now)]).collect() };
        let mut clock = ours.acquired.clone();
        clock.join(&self.common);
        clock.join_block(self.block, &Rc::new(own));
        clock
    }

    pub(crate) fn sync_block(&mut self) {
        self.last_barrier = self.tick();
        for thread in &mut self.threads {
            self.common.join(&std::mem::take(&mut thread.acquired));
        }
    }

    pub(crate) fn sync_warp(&mut self, warp: usize, members: Mask) {
        let (now, mut times, mut acquired) = (self.tick(), [0; 32], VectorClock::default());
        for thread in lanes(members).map(|lane| &self.threads[warp * 32 + lane]) {
            times = std::array::from_fn(|lane| thread.lanes[lane].max(times[lane]));
            acquired.join(&thread.acquired);
        }
        lanes(members).for_each(|lane| times[lane] = now);
        for lane in lanes(members) {
            let thread = &mut self.threads[warp * 32 + lane];
            (thread.lanes, thread.acquired) = (times, acquired.clone());
        }
    }

    /// Records a warp's arrival at a barrier with a thread count.
    pub(crate) fn arrive(&mut self, barrier: usize, warp: usize, members: Mask) {
        for lane in lanes(members) {
            let clock = self.snapshot((warp * 32 + lane) as u16);
            self.barriers[barrier].join(&clock);
        }
    }

    /// Completes a barrier with a thread count: the warps in `waiting` acquire from all that arrived.
    pub(crate) fn depart(&mut self, barrier: usize, waiting: Mask) {
        let clock = std::mem::take(&mut self.barriers[barrier]);
        for (_, threads) in
            self.threads.chunks_mut(32).enumerate().filter(|(warp, _)| waiting >> warp & 1 != 0)
        {
            threads.iter_mut().for_each(|thread| thread.acquired.join(&clock));
        }
    }

    pub(crate) fn fence(&mut self, thread: u16, order: Order, scope: Scope) {
        if order.acquires() {
            let ours = &mut self.threads[usize::from(thread)];
            ours.acquired.join(&std::mem::take(&mut ours.observed.block));
            if scope == Scope::Device {
                ours.acquired.join(&std::mem::take(&mut ours.observed.device));
            }
        }
        if order.releases() {
            let clock = self.snapshot(thread);
            let fenced = &mut self.threads[usize::from(thread)].fenced;
            if scope == Scope::Device {
                fenced.device = clock.clone();
            }
            fenced.block = clock;
        }
    }

    /// A strong read acquires what was released at `address`, or if it is relaxed, leaves that to a later
    /// fence.
    pub(crate) fn acquire(
        &mut self,
        history: &AccessHistory,
        thread: u16,
        address: u64,
        order: Order,
        scope: Scope,
    ) {
        let Some(released) = history.released.get(&(address / 4)) else { return };
        let ThreadClocks { acquired, observed, .. } = &mut self.threads[usize::from(thread)];
        if let Some(clock) = released.to_block.get(&self.block) {
            if order.acquires() { &mut *acquired } else { &mut observed.block }.join(clock);
        }
        if scope == Scope::Device {
            if order.acquires() { acquired } else { &mut observed.device }.join(&released.to_device);
        }
    }

    /// A strong write releases at `address`, by its own ordering or by an earlier fence.
    pub(crate) fn release(
        &mut self,
        history: &mut AccessHistory,
        thread: u16,
        address: u64,
        order: Order,
        scope: Scope,
    ) {
        let clocks = if order.releases() {
            let clock = self.snapshot(thread);
            ScopedClocks { block: clock.clone(), device: clock }
        } else {
            self.threads[usize::from(thread)].fenced.clone()
        };
        if clocks.block.is_empty() {
            return;
        }
        let released = history.released.entry(address / 4).or_default();
        released.to_block.entry(self.block).or_default().join(&clocks.block);
        if scope == Scope::Device {
            released.to_device.join(&clocks.device);
        }
    }

    /// Records an access to the byte mask `bytes` at `address`, and returns an earlier access that it races
    /// with.
    pub(crate) fn access(
        &self,
        history: &mut AccessHistory,
        event: Event,
        address: u64,
        bytes: u32,
    ) -> Option<Event> {
        let is_strong_write = event.writes && event.scope.is_some();
        history.strong_writes += u64::from(is_strong_write);
        let (serial, mut race) = (if is_strong_write { history.strong_writes } else { 0 }, None);
        for (word, bytes) in words(address, bytes) {
            let cells = history.accesses.word(word);
            for cell in cells.iter_mut().filter(|cell| cell.bytes & bytes != 0) {
                let (conflicts, subsumes) = (event.conflicts_with(&cell.event), event.subsumes(&cell.event));
                if !conflicts && !subsumes {
                    continue;
                }
                let is_observed = |chain| self.has_observed(event.thread, chain, cell.serial);
                let is_ordered =
                    self.is_ordered_after(event.thread, (cell.event.block, cell.event.thread), cell.time)
                        || (cell.serial != 0 && history.chains.get(&word).is_some_and(is_observed));
                if !is_ordered && conflicts {
                    race = race.or(Some(cell.event));
                } else if is_ordered && subsumes {
                    cell.bytes &= !bytes;
                }
            }
            cells.retain(|cell| cell.bytes != 0);
            if cells.len() == CELLS_PER_WORD {
                let similarity =
                    |&index: &usize| (event.similarity(&cells[index].event), cells[index].bytes == bytes);
                cells.remove((0..cells.len()).max_by_key(similarity).unwrap_or(0));
            }
            cells.reserve_exact(1);
            cells.push(ShadowCell { event, time: self.now, bytes, serial });
        }
        race
    }

    /// Updates the observation chains after [`Self::access`]. `extent` is the instruction's address and byte
    /// mask, and `touched` the bytes that it really accessed.
    pub(crate) fn extend_observation_order(
        &self,
        history: &mut AccessHistory,
        event: Event,
        extent: (u64, u32),
        touched: u32,
        reads: bool,
    ) {
        if event.scope.is_none() {
            return;
        }
        // A compare-and-swap that fails touches nothing, and only reads.
        let (writes, serial) = (event.writes && touched != 0, history.strong_writes);
        for (word, bytes) in words(extent.0, extent.1) {
            let is_observed = |chain: &ObservationChain| {
                reads && chain.bytes == bytes && event.is_morally_strong_with(&chain.last)
            };
            match history.chains.get_mut(&word) {
                Some(chain) if is_observed(chain) => {
                    let read = (chain.serials[1], self.now);
                    if writes {
                        chain.readers.clear();
                        (chain.last, chain.serials[1]) = (event, serial);
                    }
                    let earlier = chain.readers.entry((self.block, event.thread)).or_insert(read);
                    if earlier.0 != read.0 {
                        *earlier = read;
                    }
                }
                _ if writes => {
                    let chain = ObservationChain {
                        last: event,
                        bytes,
                        serials: [serial; 2],
                        readers: FxHashMap::default(),
                    };
                    history.chains.insert(word, chain);
                }
                _ => {}
            }
        }
    }
}
