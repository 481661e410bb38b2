//! The state of one host thread that runs blocks.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::check::counters::Counters;
use crate::check::line_counters::SiteCounters;
use crate::check::livelock::CycleDetector;
use crate::check::race::{AccessHistory, Event};
use crate::check::shadow::Shadow;
use crate::ir::Site;
use crate::memory::{Allocation, layout};

const CACHE_ENTRIES: usize = 256;

/// What a host thread keeps from block to block.
#[derive(Default)]
pub(crate) struct Worker {
    pub allocations: AllocationCache,
    /// A cache of each load's mask of used bytes.
    pub used_bytes: FxHashMap<Site, u32>,
    /// Holds the value of a load whose unused bytes are out of bounds.
    pub padded_value: [u128; 2],
    pub counters: Counters,
    /// Empty unless lines are counted.
    pub site_counters: SiteCounters,
    pub shadow: GlobalShadow,
    pub random: Option<Random>,
    pub cycle_detector: CycleDetector,
    /// The bytes of registers and stacks in its blocks.
    pub thread_bytes: usize,
}

/// A direct-mapped cache of allocations by address, like a TLB. An entry keeps its host memory alive.
pub(crate) struct AllocationCache([Option<Arc<Allocation>>; CACHE_ENTRIES]);

impl Default for AllocationCache {
    fn default() -> Self {
        Self([const { None }; CACHE_ENTRIES])
    }
}

impl AllocationCache {
    #[inline(always)]
    pub(crate) fn entry(&mut self, address: u64) -> &mut Option<Arc<Allocation>> {
        &mut self.0[(address >> layout::GAP_BITS) as usize % CACHE_ENTRIES]
    }
}

/// The shadow state of global memory. The `race` and `nc` checks run on one worker, so it needs no lock.
#[derive(Default)]
pub(crate) struct GlobalShadow {
    pub history: AccessHistory,
    /// For each word, the bytes read by `ld.global.nc` and the bytes written, each with a recent access.
    pub coherence: Shadow<[Option<(u8, Event)>; 2]>,
}

/// SplitMix64, written out so that a seed means the same schedule in every version.
pub(crate) struct Random(pub u64);

impl Random {
    pub(crate) fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % bound as u64) as usize
    }
}
