//! Estimates how much heap a launch needs on a GPU, where far more threads run at once than here.
//!
//! Between two barriers of a block, all its threads may be at their own peak together, and so may all the
//! blocks that are resident together. Threads that take turns by a lock need less than that.

use rustc_hash::FxHashMap;

/// A change in the heap's use: where it stands, and the highest that it has been.
#[derive(Clone, Copy, Debug, Default)]
struct Level {
    now: i64,
    peak: i64,
}

/// What the threads of one block have allocated and freed.
#[derive(Default)]
pub(crate) struct HeapLedger {
    /// Since the last barrier.
    threads: FxHashMap<usize, Level>,
    /// The thread that made each live allocation, which is credited whichever thread frees it.
    owners: FxHashMap<u64, usize>,
    /// Up to the last barrier.
    block: Level,
}

impl HeapLedger {
    pub(crate) fn allocate(&mut self, thread: usize, address: u64, bytes: u64) {
        let level = self.threads.entry(thread).or_default();
        level.now += bytes as i64;
        level.peak = level.peak.max(level.now);
        self.owners.insert(address, thread);
    }

    pub(crate) fn free(&mut self, thread: usize, address: u64, bytes: u64) {
        let owner = self.owners.remove(&address).unwrap_or(thread);
        self.threads.entry(owner).or_default().now -= bytes as i64;
    }

    pub(crate) fn sync_block(&mut self) {
        let mut highest = self.block.now;
        for (_, level) in self.threads.drain() {
            (highest, self.block.now) = (highest + level.peak, self.block.now + level.now);
        }
        self.block.peak = self.block.peak.max(highest);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.threads.is_empty() && (self.block.now, self.block.peak) == (0, 0)
    }
}

/// What the blocks of a launch took from the heap.
#[derive(Debug, Default)]
pub struct HeapDemand {
    used_before: u64,
    blocks_per_multiprocessor: u32,
    blocks: Vec<(u64, Level)>,
}

impl HeapDemand {
    pub(crate) fn new(used_before: u64, blocks_per_multiprocessor: u32) -> Self {
        Self { used_before, blocks_per_multiprocessor, blocks: Vec::new() }
    }

    pub(crate) fn add(&mut self, block: u64, mut ledger: HeapLedger) {
        ledger.sync_block();
        self.blocks.push((block, ledger.block));
    }

    /// The most bytes in use at once, if blocks start in order on this many multiprocessors.
    pub fn peak_bytes(&mut self, multiprocessors: u32) -> u64 {
        self.blocks.sort_unstable_by_key(|(id, _)| *id);
        let resident = u64::from(multiprocessors * self.blocks_per_multiprocessor);
        let (mut oldest, mut used, mut peak) = (0, self.used_before as i64, 0);
        for (id, level) in &self.blocks {
            while let Some((_, ended)) = self.blocks.get(oldest).filter(|(other, _)| other + resident <= *id)
            {
                (oldest, used) = (oldest + 1, used - ended.peak + ended.now);
            }
            used += level.peak;
            peak = peak.max(used);
        }
        peak as u64
    }
}
