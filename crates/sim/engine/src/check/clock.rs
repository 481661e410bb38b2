//! Vector clocks over all threads of a grid.
//!
//! A dense clock would have millions of entries. These are sparse and have two levels: for each block, one
//! time that holds for all its threads, as a barrier establishes, and entries for the threads that are later
//! than that.

use std::collections::BTreeMap;
use std::rc::Rc;

/// A block's logical time, which advances at each of its synchronizing operations.
pub(super) type Time = u32;

/// One block's part of a vector clock.
#[derive(Clone, Default)]
pub(super) struct BlockClock {
    pub all_threads: Time,
    pub threads: BTreeMap<u16, Time>,
}

impl BlockClock {
    fn time(&self, thread: u16) -> Time {
        self.threads.get(&thread).map_or(self.all_threads, |&time| time.max(self.all_threads))
    }

    fn includes(&self, other: &Self) -> bool {
        self.all_threads >= other.all_threads
            && other.threads.iter().all(|(&thread, &time)| self.time(thread) >= time)
    }

    fn join(&mut self, other: &Self) {
        for (&thread, &time) in &other.threads {
            self.threads.entry(thread).and_modify(|known| *known = time.max(*known)).or_insert(time);
        }
        if other.all_threads > self.all_threads {
            self.all_threads = other.all_threads;
            self.threads.retain(|_, time| *time > other.all_threads);
        }
    }
}

/// The accesses that happen before some point, by block. Clones are copy-on-write.
#[derive(Clone, Default)]
pub(super) struct VectorClock(Option<Rc<BTreeMap<u64, Rc<BlockClock>>>>);

impl VectorClock {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub(super) fn covers(&self, block: u64, thread: u16, time: Time) -> bool {
        self.0.as_ref().and_then(|blocks| blocks.get(&block)).is_some_and(|clock| clock.time(thread) >= time)
    }

    pub(super) fn join_block(&mut self, block: u64, clock: &Rc<BlockClock>) {
        let blocks = self.0.get_or_insert_default();
        if blocks.get(&block).is_some_and(|known| Rc::ptr_eq(known, clock) || known.includes(clock)) {
            return;
        }
        let known = Rc::make_mut(blocks).entry(block).or_default();
        if clock.includes(known) {
            *known = clock.clone();
        } else {
            Rc::make_mut(known).join(clock);
        }
    }

    pub(super) fn join(&mut self, other: &Self) {
        match (&self.0, &other.0) {
            (None, _) => *self = other.clone(),
            (Some(ours), Some(theirs)) if !Rc::ptr_eq(ours, theirs) => {
                theirs.iter().for_each(|(&block, clock)| self.join_block(block, clock));
            }
            _ => {}
        }
    }
}
