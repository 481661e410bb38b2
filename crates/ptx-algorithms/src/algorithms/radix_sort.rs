//! The radix sort "Onesweep" of Adinets and Merrill.
//!
//! One launch counts all digits. Then each place takes one pass over memory, from the least significant: a tile ranks
//! its keys by that digit, and looks back for how many of each digit the earlier tiles have.

use core::sync::atomic::Ordering::Relaxed;

use ptx_device::atomic::Block;
use ptx_device::prelude::*;
use ptx_device::{Closure, Param, PlainCell};
use ptx_host::cudarc::driver::DeviceSlice;
use ptx_host::{Error, Shape};

use super::in_place::Both;
use super::map;
use crate::device::chain::take_tile;
use crate::device::registers::{Registers, unrolled};
use crate::device::tile::{Layout, for_each_item};
use crate::device::{self, of_lane, staging, tally, zeroed};
use crate::items::elements;
use crate::key::{RADIX, digit, digits};
use crate::queue::{Plan, Slot, Steps};
use crate::source::{self, Answer, Ask};
use crate::{Element, Key};

pub(crate) type NoValue = [u8; 0];

/// A tile is large, so that its keys of one digit fill whole sectors.
const WARPS: usize = 12;
const THREADS: usize = WARPS * warp::SIZE;
const BYTES_OF_THREAD: usize = 80;

/// A link is a count of 30 bits, and its state.
const OWN_COUNT: u32 = 1 << 30;
const RUNNING_COUNT: u32 = 1 << 31;
/// A launch takes a portion of the keys, so that those counts fit.
const TILES_OF_PORTION: usize = 1 << 15;

const fn layout<T, V>() -> Layout {
    let size = if size_of::<T>() > size_of::<V>() { size_of::<T>() } else { size_of::<V>() };
    let rounds = match size {
        ..=4 => BYTES_OF_THREAD / 4,
        5..=BYTES_OF_THREAD => BYTES_OF_THREAD / size,
        _ => 1,
    };
    Layout { warps: WARPS, rounds, chunk: 1 }
}

/// # Safety
///
/// `source` has `length` items.
#[kernel(block = device::THREADS, dimensions = 1)]
unsafe fn count_digits<T: Copy, K: Key>(
    length: usize,
    totals: &[Atomic<u64>],
    source: impl Fn(Ask) -> Answer<T>,
    key: impl Fn(T) -> K,
) {
    // SAFETY: the caller answers for it.
    tally::in_block(totals, |bins| unsafe {
        for_each_item(length, &source, |item| {
            let key = key(item);
            unrolled(digits::<K>(), |place| {
                _ = bins[place * RADIX + digit(key, place as u32)].fetch_add(1, Relaxed)
            });
        });
    });
}

/// Turns the counts of each place's digits into where their keys start.
///
/// If a key has panicked, some were not counted. There are then none to move, and the buffers stay as they are.
#[kernel(block = RADIX)]
fn find_starts<const DIGITS: usize>(length: u64, counts: Elements<u64>, moved: &[PlainCell<u64>]) {
    let Some((index, count)) = counts.own() else { return };
    let start = block::exclusive_scan(*count, 0, u64::wrapping_add);
    if let ([moved], true) = (moved, index == RADIX - 1) {
        moved.set(if start.wrapping_add(*count) == length { length } else { 0 });
    }
    *count = start;
}

/// One portion of one pass.
#[derive(Param)]
struct Sweep<'a> {
    place: u32,
    first_tile: usize,
    moved: &'a u64,
    /// Where the portion's keys of each digit go, and those of the next portion.
    starts: &'a [u64],
    next_starts: &'a [PlainCell<u64>],
    /// One for each digit of each tile, and then the counter of tiles. All are zero.
    links: &'a [Atomic<u32>],
}

/// # Safety
///
/// The sweep's buffers have their sizes, with a tile for each block. Both sources have an item for each of `keys`.
#[kernel(block = THREADS, dimensions = 1, min_blocks = 2)]
unsafe fn sort_by_digit<T: Element, V: Element, K: Key>(
    sweep: Sweep,
    (keys, values): (&[PlainCell<T>], &[PlainCell<V>]),
    key_source: impl Fn(Ask) -> Answer<T>,
    value_source: impl Fn(Ask) -> Answer<V>,
    key: impl Fn(T) -> K,
) {
    let (layout, thread) = (const { layout::<T, V>() }, thread::index_in_block());
    shared!(let tables: ([[Atomic<u32, Block>; RADIX]; WARPS], [PlainCell<u64>; RADIX]));
    let tables = tables.sync();
    let (counts, offsets) = &*tables;
    let of_warp = &counts[warp::index() % WARPS];
    unrolled(RADIX / warp::SIZE, |at| of_warp[at * warp::SIZE + warp::lane()].store(0, Relaxed));
    let number = take_tile(|| sweep.links.last().map_or(0, |counter| counter.fetch_add(1, Relaxed) as usize));
    let tile = layout.tile(sweep.first_tile + number, keys.len().min(*sweep.moved as usize));

    // The padding has the last digit and the last places, so it ranks behind every key.
    // SAFETY: the caller answers for it.
    let own = unsafe {
        tile.load(&key_source, (zeroed(), RADIX as u32 - 1), |_, item| {
            (item, digit(key(item), sweep.place) as u32)
        })
    };
    let ranks = Registers::from_fn(layout.rounds, |item| {
        rank_in_warp(own[item].1, of_warp) * RADIX as u32 + own[item].1
    });
    block::sync();

    // A thread for each digit turns the warps' counts into their starts in the tile.
    let column = || counts.iter().map(|counts| &counts[thread % RADIX]);
    // SAFETY: the caller answers for this tile, and so for those before it.
    let link = |tile: usize| unsafe { sweep.links.get_unchecked(tile * RADIX + thread) };
    let mut count = 0;
    if thread < RADIX {
        count = column().map(|count| count.load(Relaxed)).fold(0, u32::wrapping_add);
        link(number).store(OWN_COUNT | count, Relaxed);
    }
    let start = block::exclusive_scan(count, 0, u32::wrapping_add);
    if thread < RADIX {
        column().fold(start, |start, count| {
            let next = start.wrapping_add(count.load(Relaxed));
            count.store(start, Relaxed);
            next
        });
    }
    block::sync();

    let (key_stage, value_stage) =
        staging::cells::<T, V, { BYTES_OF_THREAD * THREADS }, THREADS>(layout.size());
    let places = Registers::from_fn(layout.rounds, |item| {
        let place =
            (of_warp[ranks[item] as usize % RADIX].load(Relaxed) + ranks[item] / RADIX as u32) as usize;
        // A key that waits at barriers of its own can upset the counts.
        let place = (place as u32).min(layout.size() as u32 - 1);
        key_stage[place as usize].set(own[item].0);
        place
    });
    if thread < RADIX {
        let earlier = look_back(number, link);
        link(number).store(RUNNING_COUNT | (earlier + count), Relaxed);
        // SAFETY: the caller answers for it.
        let (first, next) =
            unsafe { (sweep.starts.get_unchecked(thread), sweep.next_starts.get_unchecked(thread)) };
        let first = first.wrapping_add(earlier.into());
        offsets[thread].set(first.wrapping_sub(start.into()));
        if number + 1 == thread::block_count() {
            next.set(first.wrapping_add(count.into()));
        }
    }
    block::sync();

    // `key` may give other digits than it did before, so the indices are checked.
    let staged = |item: usize| Some(item * THREADS + thread).filter(|&place| (place as u32) < tile.length);
    let index = |digit: usize, place: usize| offsets[digit].get().wrapping_add(place as u64) as usize;
    let digits = Registers::from_fn(layout.rounds, |item| {
        let Some(place) = staged(item) else { return 0 };
        let item = key_stage[place % layout.size()].get();
        let digit = digit(key(item), sweep.place);
        keys.get(index(digit, place)).inspect(|cell| cell.set(item));
        digit as u8
    });
    if const { size_of::<V>() != 0 } {
        // SAFETY: the caller answers for it.
        let own = unsafe { tile.load(&value_source, zeroed(), |_, value| value) };
        block::sync();
        unrolled(layout.rounds, |item| {
            // SAFETY: the places are below the stage's length.
            unsafe { value_stage.get_unchecked(places[item] as usize) }.set(own[item])
        });
        block::sync();
        unrolled(layout.rounds, |item| {
            let Some(place) = staged(item) else { return };
            values
                .get(index(digits[item].into(), place))
                .inspect(|cell| cell.set(value_stage[place % layout.size()].get()));
        });
    }
}

/// How many of the warp's keys with this digit come before this lane's. Eight votes are faster than `match.any`.
#[inline(always)]
fn rank_in_warp(digit: u32, counts: &[Atomic<u32, Block>; RADIX]) -> u32 {
    let mut peers = u32::MAX;
    unrolled(RADIX.ilog2() as usize, |bit| {
        let is_set = digit & 1 << bit != 0;
        let set = warp::ballot(is_set);
        peers &= if is_set { set } else { !set };
    });
    let (lane, leader) = (warp::lane(), (peers | 1).ilog2() as usize);
    let below = (peers & ((1 << lane) - 1)).count_ones();
    let earlier =
        if lane == leader { counts[digit as usize % RADIX].fetch_add(below + 1, Relaxed) } else { 0 };
    of_lane(earlier, leader) + below
}

/// How many keys of this thread's digit the tiles before `tile` have.
#[inline(always)]
fn look_back<'a>(tile: usize, link: impl Fn(usize) -> &'a Atomic<u32>) -> u32 {
    let mut sum = 0;
    for earlier in (0..tile).rev() {
        let link = loop {
            if let link @ 1.. = link(earlier).load(Relaxed) {
                break link;
            }
        };
        sum += link % OWN_COUNT;
        if link & RUNNING_COUNT != 0 {
            break;
        }
    }
    sum
}

/// The scratch memory of a sort.
pub(crate) struct RadixSort<T, V> {
    keys: Slot<T>,
    values: Slot<V>,
    /// The starts of each place's first portion, and then of two later portions.
    starts: Slot<u64>,
    moved: Slot<u64>,
    links: Slot<u32>,
}

impl<T: Element, V: Element> RadixSort<T, V> {
    pub(crate) fn plan<K: Key>(plan: &mut Plan, length: usize) -> Self {
        let tiles = layout::<T, V>().tiles(length).min(TILES_OF_PORTION);
        let (starts, links) = (plan.add((digits::<K>() + 2) * RADIX), plan.add(tiles * RADIX + 1));
        Self { keys: plan.add(length), values: plan.add(length), starts, moved: plan.add(1), links }
    }

    /// The buffers have the planned length.
    pub(crate) fn queue<K: Key>(
        self,
        steps: &mut Steps,
        keys: &mut dyn Both<T>,
        values: Option<&mut dyn Both<V>>,
        key: impl Closure<Function: Fn(T) -> K>,
    ) -> Result<(), Error> {
        let (mut other_keys, mut other_values) = (steps.open(self.keys), steps.open(self.values));
        let (starts, links, length) = (steps.open(self.starts), steps.open(self.links), keys.len());
        assert!(other_keys.len() == length && values.as_ref().is_none_or(|values| values.len() == length));
        if length < 2 {
            return Ok(());
        }
        let mut counts = starts.part(0..digits::<K>() * RADIX);
        steps.clear(&mut counts)?;
        // SAFETY: the source has that length.
        let count = unsafe { count_digits(length, &mut counts, elements(keys).source, key) };
        steps.launch(count, tally::shape::<T>(length))?;
        let mut moved = steps.open(self.moved);
        steps.launch(find_starts::<RADIX>(length as u64, &mut counts, &mut moved), ..)?;

        // Without values, these are of size zero.
        let mut no_values = other_values.part(0..length);
        let mut from: (&mut dyn Both<T>, &mut dyn Both<V>) =
            (keys, values.map_or(&mut no_values, |values| values));
        let mut to: (&mut dyn Both<T>, &mut dyn Both<V>) = (&mut other_keys, &mut other_values);
        // The last pass must end in the buffers.
        if digits::<K>() % 2 == 1 {
            map::copy(steps, from.0, to.0)?;
            if const { size_of::<V>() != 0 } {
                map::copy(steps, from.1, to.1)?;
            }
            (from, to) = (to, from);
        }
        let (tiles, row) =
            (layout::<T, V>().tiles(length), |row: usize| starts.part(row * RADIX..(row + 1) * RADIX));
        for place in 0..digits::<K>() {
            let mut starts = row(place);
            for (portion, first_tile) in (0..tiles).step_by(TILES_OF_PORTION).enumerate() {
                let tiles = (tiles - first_tile).min(TILES_OF_PORTION);
                let (mut links, mut next_starts) =
                    (links.part(0..tiles * RADIX + 1), row(digits::<K>() + portion % 2));
                steps.clear(&mut links)?;
                let sweep = SweepArgs {
                    place: place as u32,
                    first_tile,
                    moved: &moved,
                    starts: &starts,
                    next_starts: &mut next_starts,
                    links: &mut links,
                };
                let (key_source, value_source) = (source::elements(from.0), source::elements(from.1));
                // SAFETY: all four buffers have one length, and the sweep's were cut to size above.
                let call = unsafe { sort_by_digit(sweep, (to.0, to.1), key_source, value_source, key) };
                steps.launch(call, Shape::grid(tiles))?;
                starts = next_starts;
            }
            (from, to) = (to, from);
        }
        Ok(())
    }
}
