//! Passes a running total from tile to tile within one launch: the decoupled look-back of Merrill and Garland.
//!
//! A tile publishes its own total as soon as it knows it, and later the total up to its end. It finds the nearest of the
//! second kind before it, and adds those of the first kind from left to right. So the grouping is always that of one
//! tile after another, and a sum of floats does not depend on the schedule.
//!
//! A value travels in words of 32 bits, each beside its state in one atomic. It is whole when their states agree, so no
//! fence is needed.

use core::mem::MaybeUninit;
use core::sync::atomic::Ordering::Relaxed;

use ptx_device::Param;
use ptx_device::prelude::*;
use ptx_device::warp::Group;
use ptx_host::Error;

use super::registers::{Registers, unrolled};
use super::{WARPS, of_lane, zeroed};
use crate::Element;
use crate::queue::{Plan, Region, Slot, Steps};

const OWN_TOTAL: u32 = 1;
const RUNNING_TOTAL: u32 = 2;

const fn words<T>() -> usize {
    size_of::<T>().div_ceil(4) + (size_of::<T>() == 0) as usize
}

/// The scratch memory of a [`Chain`].
pub(crate) struct Links(Slot<u64>);

impl Links {
    /// The counter has a sector to itself.
    const FIRST: usize = 4;

    pub(crate) fn plan<T>(plan: &mut Plan, tiles: usize) -> Self {
        Self(plan.add(tiles.saturating_mul(words::<T>()).saturating_add(Self::FIRST)))
    }

    pub(crate) fn open<'a>(self, steps: &mut Steps<'a, '_>) -> Result<Region<'a, u64>, Error> {
        let mut links = steps.open(self.0);
        steps.clear(&mut links).map(|()| links)
    }
}

/// A counter of the tiles that have been taken, and then the words of each.
#[derive(Clone, Copy, Param)]
pub(crate) struct Chain<'a> {
    pub(crate) links: &'a [Atomic<u64>],
}

/// What a warp learns of the items of the other warps.
#[derive(Clone, Copy)]
pub(crate) struct Totals<T> {
    pub(crate) earlier_tiles: T,
    /// Within the tile.
    pub(crate) earlier_warps: T,
    pub(crate) tile: T,
}

/// The number of the block's tile, from a counter that starts at zero. All earlier tiles are then with blocks that
/// have started, so it is safe to wait for them.
#[inline(always)]
pub(crate) fn take_tile(next: impl FnOnce() -> usize) -> usize {
    shared!(let mut tile: [u32; 1]);
    if let Some((_, tile)) = tile.own().next() {
        *tile = next() as u32;
    }
    tile.sync()[0] as usize
}

impl Chain<'_> {
    #[inline(always)]
    pub(crate) fn take_tile(self) -> usize {
        take_tile(|| self.links.first().map_or(0, |counter| counter.fetch_add(1, Relaxed) as usize))
    }

    /// All threads call this once, each with the total of its warp.
    ///
    /// # Safety
    ///
    /// The links were planned for `T`, and for more than `tile` tiles.
    #[inline(always)]
    pub(crate) unsafe fn totals<T: Element>(
        self,
        tile: usize,
        own: T,
        identity: T,
        op: &impl Fn(T, T) -> T,
    ) -> Totals<T> {
        let slots = shared::raw::uninit!([T; WARPS + 2]).cast::<T>();
        let (warp, lane) = (warp::index() % WARPS, warp::lane());
        // SAFETY: the caller answers for the tile. The slots exist, and a barrier lies between any two lanes' uses of one.
        unsafe {
            if lane == 0 {
                *slots.add(warp) = own;
            }
            block::sync();
            if warp == 0 {
                let running = Group::<WARPS>::scan(*slots.add(lane % WARPS), op);
                let (before, total) =
                    (warp::shuffle_up(running, 1).unwrap_or(identity), of_lane(running, WARPS - 1));
                let earlier = self.look_back(tile, total, identity, op);
                warp::sync();
                if lane < WARPS + 2 {
                    *slots.add(lane) = if lane < WARPS {
                        before
                    } else if lane == WARPS {
                        earlier
                    } else {
                        total
                    };
                }
            }
            block::sync();
            Totals {
                earlier_warps: *slots.add(warp),
                earlier_tiles: *slots.add(WARPS),
                tile: *slots.add(WARPS + 1),
            }
        }
    }

    /// Given the total of each of this thread's chunks, the total of all items before each.
    ///
    /// # Safety
    ///
    /// As for [`Self::totals`].
    #[inline(always)]
    pub(crate) unsafe fn prefixes<T: Element>(
        self,
        tile: usize,
        chunks: &[T],
        identity: T,
        op: &impl Fn(T, T) -> T,
    ) -> Registers<T> {
        let mut rounds = identity;
        let in_warp = Registers::from_fn(chunks.len(), |round| {
            // Unlike those of `warp::scan`, these tests of the lane serve all rounds.
            let mut running = chunks[round];
            unrolled(warp::SIZE.ilog2() as usize, |level| {
                running = warp::shuffle_up(running, 1 << level).map_or(running, |below| op(below, running));
            });
            let before = op(rounds, warp::shuffle_up(running, 1).unwrap_or(identity));
            rounds = op(rounds, of_lane(running, warp::SIZE - 1));
            before
        });
        // SAFETY: the caller answers for it.
        let totals = unsafe { self.totals(tile, rounds, identity, op) };
        let before = op(totals.earlier_tiles, totals.earlier_warps);
        Registers::from_fn(chunks.len(), |round| op(before, in_warp[round]))
    }

    /// The total of the earlier tiles. Each lane of one warp watches a tile of the 32 before `end`.
    #[inline(always)]
    unsafe fn look_back<T: Element>(self, tile: usize, total: T, identity: T, op: &impl Fn(T, T) -> T) -> T {
        // SAFETY: the caller answers for this tile, and so for those before it.
        unsafe {
            self.publish(tile, OWN_TOTAL, total);
            let (mut end, mut sum, mut has_start) = (tile, identity, false);
            loop {
                let watched = (end + warp::lane()).checked_sub(warp::SIZE);
                let (state, value) = watched.map_or((RUNNING_TOTAL, identity), |tile| self.wait_for(tile));
                let first = match warp::ballot(state == RUNNING_TOTAL).checked_ilog2() {
                    Some(nearest) => {
                        (sum, has_start) = (of_lane(value, nearest as usize), true);
                        nearest as usize + 1
                    }
                    None if has_start => 0,
                    None => {
                        end -= warp::SIZE;
                        continue;
                    }
                };
                sum = (first..warp::SIZE).fold(sum, |sum, lane| op(sum, of_lane(value, lane)));
                if end == tile {
                    self.publish(tile, RUNNING_TOTAL, op(sum, total));
                    return sum;
                }
                end += warp::SIZE;
            }
        }
    }

    #[inline(always)]
    unsafe fn word<T>(&self, tile: usize, word: usize) -> &Atomic<u64> {
        // SAFETY: the caller answers for the tile.
        unsafe { self.links.get_unchecked(Links::FIRST + tile * words::<T>() + word) }
    }

    #[inline(always)]
    unsafe fn publish<T: Element>(self, tile: usize, state: u32, value: T) {
        if warp::lane() == 0 {
            let mut value = Words::new(value);
            unrolled(words::<T>(), |word| {
                let both = u64::from(state) << 32 | u64::from(freeze(*value.word(word)));
                // SAFETY: the caller answers for the tile.
                unsafe { self.word::<T>(tile, word) }.store(both, Relaxed);
            });
        }
    }

    #[inline(always)]
    unsafe fn wait_for<T: Element>(self, tile: usize) -> (u32, T) {
        let mut value = Words::new(zeroed::<T>());
        loop {
            // The states are single bits, so only those that agree leave one.
            let mut state = OWN_TOTAL | RUNNING_TOTAL;
            unrolled(words::<T>(), |word| {
                // SAFETY: the caller answers for the tile.
                let both = unsafe { self.word::<T>(tile, word) }.load(Relaxed);
                value.word(word).write(both as u32);
                state &= (both >> 32) as u32;
            });
            if state != 0 {
                // SAFETY: any bytes are a `Plain` value.
                return (state, unsafe { value.value });
            }
        }
    }
}

/// A value that fills whole words.
#[repr(C)]
union Words<T: Copy> {
    value: T,
    first: u32,
}

impl<T: Copy> Words<T> {
    #[inline(always)]
    fn new(value: T) -> Self {
        Self { value }
    }

    #[inline(always)]
    fn word(&mut self, index: usize) -> &mut MaybeUninit<u32> {
        assert!(index < words::<T>());
        // SAFETY: the union has that many, since it is aligned as a word is.
        unsafe { &mut *(&raw mut *self).cast::<MaybeUninit<u32>>().add(index) }
    }
}

/// The word, with any bits for its padding.
#[inline(always)]
fn freeze(word: MaybeUninit<u32>) -> u32 {
    #[cfg(target_os = "cuda")]
    // SAFETY: it only copies a register.
    unsafe {
        let frozen;
        core::arch::asm!("mov.b32 {}, {};", lateout(reg32) frozen, in(reg32) word, options(pure, nomem, nostack));
        frozen
    }
    #[cfg(not(target_os = "cuda"))]
    unreachable!("only a kernel has {word:?}")
}
