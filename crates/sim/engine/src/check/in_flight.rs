//! What the asynchronous proxy, that is bulk copies and `wgmma`, is doing to a block's memory.
//!
//! Such an operation moves its data at once, but stays in flight for as long as the PTX ISA allows: until a thread
//! has waited for it. Any access that conflicts with it meanwhile is a fault, so a kernel that lacks a wait never
//! gets the right answer by luck. Memory is tracked in chunks of 16 bytes.

use rustc_hash::FxHashMap;

use super::race::Event;
use crate::syntax::Space;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Chunk {
    is_shared: bool,
    index: u64,
}

impl Chunk {
    pub(crate) fn at(space: Space, address: u64) -> Self {
        Self { is_shared: space == Space::Shared, index: address / 16 }
    }
}

/// A copy into this block's shared memory, which ends when a thread needs the phase of its mbarrier.
pub(crate) struct Load {
    pub barrier: u64,
    pub chunks: Vec<Chunk>,
    pub event: Event,
}

/// A copy to global memory, which ends when its thread waits for its bulk group.
pub(crate) struct Store {
    /// How many `cp.async.bulk.commit_group`s its thread has executed since.
    pub commits: u32,
    pub sources: Vec<Chunk>,
    pub targets: Vec<Chunk>,
    pub event: Event,
}

/// One warp's `wgmma` operations. Its groups are numbered from 0.
#[derive(Clone, Default)]
pub(crate) struct Products {
    pub committed: u32,
    /// The groups that this warp has waited for.
    pub completed: u32,
    /// Each operation's group, and its factors.
    pub reads: Vec<(u32, Vec<Chunk>)>,
    /// There has been a `wgmma.fence` since the last wait.
    pub is_fenced: bool,
}

#[derive(Default)]
pub(crate) struct InFlight {
    /// How many operations use each chunk, and the last of them.
    busy: FxHashMap<Chunk, (u32, Event)>,
    /// Ordinary writes to shared memory that no proxy fence has followed, each with its `epoch`.
    unfenced: FxHashMap<Chunk, (Event, u64)>,
    /// Advances whenever warps of the block synchronize.
    pub epoch: u64,
    pub loads: Vec<Load>,
    pub stores: Vec<Store>,
    /// By warp.
    pub products: Vec<Products>,
}

impl InFlight {
    pub(crate) fn new(warps: usize) -> Self {
        Self { products: vec![Products::default(); warps], ..Self::default() }
    }

    pub(crate) fn begin(&mut self, chunks: &[Chunk], event: Event) {
        for &chunk in chunks {
            let entry = self.busy.entry(chunk).or_insert((0, event));
            *entry = (entry.0 + 1, event);
        }
    }

    pub(crate) fn end(&mut self, chunks: &[Chunk]) {
        for chunk in chunks {
            if let Some((count @ 2.., _)) = self.busy.get_mut(chunk) {
                *count -= 1;
            } else {
                self.busy.remove(chunk);
            }
        }
    }

    /// The operation in flight that an access conflicts with.
    pub(crate) fn conflict(&self, chunk: Chunk, access: Event) -> Option<Event> {
        self.busy.get(&chunk).map(|entry| entry.1).filter(|other| access.conflicts_with(other))
    }

    pub(crate) fn note_write(&mut self, chunk: Chunk, event: Event, needs_fence: bool) {
        if needs_fence {
            self.unfenced.insert(chunk, (event, self.epoch));
        } else {
            self.unfenced.remove(&chunk);
        }
    }

    pub(crate) fn unfenced_write(&self, chunk: Chunk) -> Option<Event> {
        self.unfenced.get(&chunk).map(|entry| entry.0)
    }

    /// A proxy fence covers the writes that happen before it. Those of its own warp and all that precede some
    /// synchronization include them, so a right kernel is never reported.
    pub(crate) fn fence(&mut self, warp: usize) {
        self.unfenced
            .retain(|_, (event, epoch)| usize::from(event.thread) / 32 != warp && *epoch == self.epoch);
    }

    /// A copy that still uses the block's shared memory.
    pub(crate) fn unfinished_copy(&self) -> Option<Event> {
        let stores = self.stores.iter().filter(|store| !store.sources.is_empty());
        stores.map(|store| store.event).chain(self.loads.iter().map(|load| load.event)).next()
    }
}
