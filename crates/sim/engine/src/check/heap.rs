//! Estimates how much heap a launch needs on a GPU, where far more threads run at once than here.
//!
//! It assumes the worst interleaving: between two barriers all threads of a block are at their peak together,
//! and so are all resident blocks. It overestimates for threads that a lock serializes.

use rustc_hash::FxHashMap;

/// Bytes allocated since some point: the current number, and its high-water mark.
#[derive(Clone, Copy, Debug, Default)]
struct Usage {
    now: i64,
    peak: i64,
}

/// What the threads of one block have allocated and freed.
#[derive(Default)]
pub(crate) struct BlockHeapUsage {
    /// Each thread's usage since the last barrier.
    threads: FxHashMap<usize, Usage>,
    /// The thread that made each live allocation, which is credited whichever thread frees it.
    owners: FxHashMap<u64, usize>,
    /// The block's usage up to the last barrier.
    block: Usage,
}

impl BlockHeapUsage {
    pub(crate) fn allocate(&mut self, thread: usize, address: u64, bytes: u64) {
        let usage = self.threads.entry(thread).or_default();
        usage.now += bytes as i64;
        usage.peak = usage.peak.max(usage.now);
        self.owners.insert(address, thread);
    }

    pub(crate) fn free(&mut self, thread: usize, address: u64, bytes: u64) {
        let owner = self.owners.remove(&address).unwrap_or(thread);
        self.threads.entry(owner).or_default().now -= bytes as i64;
    }

    pub(crate) fn sync_block(&mut self) {
        let mut highest = self.block.now;
        for (_, usage) in self.threads.drain() {
            (highest, self.block.now) = (highest + usage.peak, self.block.now + usage.now);
        }
        self.block.peak = self.block.peak.max(highest);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.threads.is_empty() && (self.block.now, self.block.peak) == (0, 0)
    }
}

/// The heap usage of each block of a launch.
#[derive(Debug, Default)]
pub struct HeapDemand {
    used_before: u64,
    blocks_per_multiprocessor: u32,
    blocks: Vec<(u64, Usage)>,
}

impl HeapDemand {
    pub(crate) fn new(used_before: u64, blocks_per_multiprocessor: u32) -> Self {
        Self { used_before, blocks_per_multiprocessor, blocks: Vec::new() }
    }

    pub(crate) fn add(&mut self, block: u64, mut usage: BlockHeapUsage) {
        usage.sync_block();
        self.blocks.push((block, usage.block));
    }

    /// The most bytes in use at once, if blocks start in order on this many multiprocessors.
    pub fn peak_bytes(&mut self, multiprocessors: u32) -> u64 {
        self.blocks.sort_unstable_by_key(|(id, _)| *id);
        let resident = u64::from(multiprocessors * self.blocks_per_multiprocessor);
        let (mut oldest, mut used, mut peak) = (0, self.used_before as i64, 0);
        for (id, usage) in &self.blocks {
            while let Some((_, ended)) = self.blocks.get(oldest).filter(|(other, _)| other + resident <= *id)
            {
                (oldest, used) = (oldest + 1, used - ended.peak + ended.now);
            }
            used += usage.peak;
            peak = peak.max(used);
        }
        peak as u64
    }
}
