//! Vector clocks over the threads of a grid, kept small by the fact that a barrier speaks for a whole block.

use std::collections::BTreeMap;
use std::rc::Rc;

/// A block's own count of its synchronizing events.
pub(super) type Time = u32;

/// Up to what time the accesses of one block's threads are known.
#[derive(Clone, Default)]
pub(super) struct BlockView {
    pub all_threads: Time,
    pub threads: BTreeMap<u16, Time>,
}

impl BlockView {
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

/// A set of accesses that happened before some point. Copies share their storage until one changes.
#[derive(Clone, Default)]
pub(super) struct Clock(Option<Rc<BTreeMap<u64, Rc<BlockView>>>>);

impl Clock {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub(super) fn covers(&self, block: u64, thread: u16, time: Time) -> bool {
        self.0.as_ref().and_then(|blocks| blocks.get(&block)).is_some_and(|view| view.time(thread) >= time)
    }

    pub(super) fn learn(&mut self, block: u64, view: &Rc<BlockView>) {
        let blocks = self.0.get_or_insert_default();
        if blocks.get(&block).is_some_and(|known| Rc::ptr_eq(known, view) || known.includes(view)) {
            return;
        }
        let known = Rc::make_mut(blocks).entry(block).or_default();
        if view.includes(known) {
            *known = view.clone();
        } else {
            Rc::make_mut(known).join(view);
        }
    }

    pub(super) fn join(&mut self, other: &Self) {
        match (&self.0, &other.0) {
            (None, _) => *self = other.clone(),
            (Some(ours), Some(theirs)) if !Rc::ptr_eq(ours, theirs) => {
                theirs.iter().for_each(|(&block, view)| self.learn(block, view));
            }
            _ => {}
        }
    }
}
