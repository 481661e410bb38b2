//! Finds data races by the PTX memory consistency model.
//!
//! Two accesses race if they overlap, one writes, neither happens before the other, and they are not
//! morally strong: both strong, each with a scope that includes the other's thread. Barriers and
//! `bar.warp.sync` order accesses, and so does a release pattern that an acquire pattern observes, be it
//! made of one instruction or of a fence and a relaxed access. Shuffles and votes order nothing.
//!
//! A strong write also comes before whatever follows a morally strong read of its value, or of a later value
//! in a chain of atomics: that is the manual's observation order. It orders that write alone, not the ones
//! before it in its thread.
//!
//! It reports no race that the model does not have, but can miss some. It sees only this run. Each word
//! remembers a few unordered accesses, not all. A release stays visible after later plain stores to its
//! location, and a barrier also orders the accesses of threads that exited before it. The host and other
//! launches are not watched.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::clock::{BlockView, Clock, Time};
use super::shadow::{Shadow, words};
use crate::ir::{Order, Scope, Site};
use crate::lanes::{Mask, lanes};

const REMEMBERED_ACCESSES: usize = 6;

/// Who made an access, where in the code, and of what kind.
#[derive(Clone, Copy)]
pub(crate) struct Event {
    pub block: u64,
    pub site: Site,
    pub thread: u16,
    pub writes: bool,
    /// The scope of a strong access.
    pub scope: Option<Scope>,
}

#[derive(Clone, Copy)]
struct Record {
    event: Event,
    time: Time,
    bytes: u8,
    /// For a strong write, its number among those of the history; otherwise 0.
    serial: u64,
}

/// The strong writes that a word's value comes from: a store or an atomic, and the atomics that followed it,
/// each morally strong with the one before.
struct Chain {
    last: Event,
    bytes: u8,
    /// The serial numbers of the first write and the last.
    serials: [u64; 2],
    /// For each block and thread that has read a value of the chain: which write's, and when it first did.
    /// An atomic replaces them, since what conflicts with an earlier write conflicts with it too.
    readers: FxHashMap<(u64, u16), (u64, Time)>,
}

/// A clock for those in the same block, and one for those anywhere.
#[derive(Clone, Default)]
struct Scoped {
    block: Clock,
    device: Clock,
}

/// What has been released at one location.
#[derive(Default)]
struct Released {
    to_device: Clock,
    to_block: FxHashMap<u64, Clock>,
}

/// The history of global memory, or of one block's shared memory.
#[derive(Default)]
pub(crate) struct History {
    accesses: Shadow<Vec<Record>>,
    released: FxHashMap<u64, Released>,
    chains: FxHashMap<u64, Chain>,
    strong_writes: u64,
}

#[derive(Clone, Default)]
struct Thread {
    /// Up to what time it knows the accesses of each lane of its warp.
    lanes: [Time; 32],
    acquired: Clock,
    /// What its last fences would release through a relaxed write.
    fenced: Scoped,
    /// What its relaxed reads have seen, for a later fence to acquire.
    observed: Scoped,
}

/// What the threads of one block know to have happened.
pub(crate) struct Knowledge {
    block: u64,
    now: Time,
    /// The time of the last barrier of the whole block.
    floor: Time,
    /// What any thread had acquired by then.
    common: Clock,
    threads: Vec<Thread>,
    /// What the threads that have arrived at each partial barrier knew.
    barriers: [Clock; 16],
}

impl Event {
    fn is_morally_strong_with(&self, other: &Self) -> bool {
        let widest_needed = if self.block == other.block { Scope::Block } else { Scope::Device };
        self.scope.min(other.scope) >= Some(widest_needed)
    }

    fn conflicts_with(&self, other: &Self) -> bool {
        (self.writes || other.writes) && !self.is_morally_strong_with(other)
    }

    /// Whether any access that conflicts with `other` conflicts with this one too.
    fn subsumes(&self, other: &Self) -> bool {
        self.writes >= other.writes && self.scope <= other.scope
    }

    /// How little is lost by remembering only one of the two.
    fn likeness(&self, other: &Self) -> (bool, bool, bool) {
        let same_block = self.block == other.block;
        (self.subsumes(other), same_block, same_block && self.thread / 32 == other.thread / 32)
    }
}

impl Knowledge {
    pub(crate) fn new(block: u64, threads: usize) -> Self {
        let threads = vec![Thread::default(); threads];
        Self { block, now: 1, floor: 0, common: Clock::default(), threads, barriers: Default::default() }
    }

    /// Ends the present moment, and gives its time.
    fn tick(&mut self) -> Time {
        let now = self.now;
        self.now = now.saturating_add(1);
        now
    }

    /// Whether what `other`, a block and a thread, did up to `time` happens before this point of `thread`.
    fn knows(&self, thread: u16, (block, other): (u64, u16), time: Time) -> bool {
        let ours = &self.threads[usize::from(thread)];
        let in_warp = || other / 32 == thread / 32 && time <= ours.lanes[usize::from(other % 32)];
        (block == self.block && (other == thread || time <= self.floor || in_warp()))
            || self.common.covers(block, other, time)
            || ours.acquired.covers(block, other, time)
    }

    /// Whether a read that happens before this point of `thread` has observed the write with this serial number.
    fn has_observed(&self, thread: u16, chain: &Chain, serial: u64) -> bool {
        let counts = |(&reader, &(seen, time)): (&(u64, u16), &(u64, Time))| {
            serial <= seen && self.knows(thread, reader, time)
        };
        // The thread's own read settles it without a search.
        let mut readers =
            chain.readers.get_key_value(&(self.block, thread)).into_iter().chain(&chain.readers);
        serial >= chain.serials[0] && readers.any(counts)
    }

    /// Everything that happens before this point of a thread.
    fn snapshot(&mut self, thread: u16) -> Clock {
        let now = self.tick();
        let ours = &self.threads[usize::from(thread)];
        let in_warp = (thread / 32 * 32..).zip(ours.lanes).filter(|&(_, time)| time > self.floor);
        let view = BlockView { all_threads: self.floor, threads: in_warp.chain([(thread, now)]).collect() };
        let mut clock = ours.acquired.clone();
        clock.join(&self.common);
        clock.learn(self.block, &Rc::new(view));
        clock
    }

    pub(crate) fn sync_block(&mut self) {
        self.floor = self.tick();
        for thread in &mut self.threads {
            self.common.join(&std::mem::take(&mut thread.acquired));
        }
    }

    pub(crate) fn sync_warp(&mut self, warp: usize, members: Mask) {
        let (now, mut times, mut acquired) = (self.tick(), [0; 32], Clock::default());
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

    /// A warp arrives at a barrier that counts its threads.
    pub(crate) fn arrive(&mut self, barrier: usize, warp: usize, members: Mask) {
        for lane in lanes(members) {
            let clock = self.snapshot((warp * 32 + lane) as u16);
            self.barriers[barrier].join(&clock);
        }
    }

    /// That barrier completes, and lets the warps in `waiting` go on.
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

    /// A strong read sees what has been released at `address`.
    pub(crate) fn observe(
        &mut self,
        history: &History,
        thread: u16,
        address: u64,
        order: Order,
        scope: Scope,
    ) {
        let Some(released) = history.released.get(&(address / 4)) else { return };
        let Thread { acquired, observed, .. } = &mut self.threads[usize::from(thread)];
        if let Some(clock) = released.to_block.get(&self.block) {
            if order.acquires() { &mut *acquired } else { &mut observed.block }.join(clock);
        }
        if scope == Scope::Device {
            if order.acquires() { acquired } else { &mut observed.device }.join(&released.to_device);
        }
    }

    /// A strong write releases at `address`, by its own ordering or by an earlier fence.
    pub(crate) fn publish(
        &mut self,
        history: &mut History,
        thread: u16,
        address: u64,
        order: Order,
        scope: Scope,
    ) {
        let clocks = if order.releases() {
            let clock = self.snapshot(thread);
            Scoped { block: clock.clone(), device: clock }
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

    /// Records an access to the bytes at `address` that are set in `bytes`. Gives one that it races with.
    pub(crate) fn access(
        &self,
        history: &mut History,
        event: Event,
        address: u64,
        bytes: u32,
    ) -> Option<Event> {
        let is_strong_write = event.writes && event.scope.is_some();
        history.strong_writes += u64::from(is_strong_write);
        let (serial, mut race) = (if is_strong_write { history.strong_writes } else { 0 }, None);
        for (word, bytes) in words(address, bytes) {
            let records = history.accesses.word(word);
            for record in records.iter_mut().filter(|record| record.bytes & bytes != 0) {
                let (conflicts, subsumes) =
                    (event.conflicts_with(&record.event), event.subsumes(&record.event));
                if !conflicts && !subsumes {
                    continue;
                }
                let is_observed = |chain| self.has_observed(event.thread, chain, record.serial);
                let is_ordered =
                    self.knows(event.thread, (record.event.block, record.event.thread), record.time)
                        || (record.serial != 0 && history.chains.get(&word).is_some_and(is_observed));
                if !is_ordered && conflicts {
                    race = race.or(Some(record.event));
                } else if is_ordered && subsumes {
                    record.bytes &= !bytes;
                }
            }
            records.retain(|record| record.bytes != 0);
            if records.len() == REMEMBERED_ACCESSES {
                let likeness =
                    |&index: &usize| (event.likeness(&records[index].event), records[index].bytes == bytes);
                records.remove((0..records.len()).max_by_key(likeness).unwrap_or(0));
            }
            records.reserve_exact(1);
            records.push(Record { event, time: self.now, bytes, serial });
        }
        race
    }

    /// Follows [`Self::access`] of the `touched` bytes among those of `extent`, an address and a bit for each byte.
    pub(crate) fn extend_observation_order(
        &self,
        history: &mut History,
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
            let is_observed =
                |chain: &Chain| reads && chain.bytes == bytes && event.is_morally_strong_with(&chain.last);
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
                    let chain =
                        Chain { last: event, bytes, serials: [serial; 2], readers: FxHashMap::default() };
                    history.chains.insert(word, chain);
                }
                _ => {}
            }
        }
    }
}
