//! x

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::check::counters::Counters;
use crate::check::livelock::Watch;
use crate::check::race::{Event, History};
use crate::check::shadow::Shadow;
use crate::ir::Site;
use crate::memory::{Allocation, layout};

const CACHE_ENTRIES: usize = 256;

/// What one host thread keeps from block to block.
#[derive(Default)]
pub(crate) struct Worker {
    pub allocations: AllocationCache,
    /// For the loads that have needed it, a bit for each byte that is used.
    pub used_bytes: FxHashMap<Site, u32>,
    /// Holds the value of a load whose unused bytes are out of bounds.
    pub padded_value: [u128; 2],
    pub counters: Counters,
    pub observers: GlobalObservers,
    pub random: Option<Random>,
    pub watch: Watch,
    /// The bytes of registers and stacks in its blocks.
    pub thread_bytes: usize,
}

/// The allocations that a worker has used lately. Holding one keeps its host memory alive.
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

/// The checks that watch global memory run on one worker, which holds their state.
#[derive(Default)]
pub(crate) struct GlobalObservers {
    pub history: History,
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
