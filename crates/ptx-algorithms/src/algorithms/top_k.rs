//! The greatest items. A radix selection finds the last key that is wanted, a digit at a time, and only the items up to
//! it are sorted.

use core::cmp::Reverse;
use core::sync::atomic::Ordering::Relaxed;

use ptx_device::prelude::*;
use ptx_device::{Closure, PlainCell, closure};
use ptx_host::Shape;

use super::in_place::itself;
use super::map;
use super::radix_sort::{NoValue, RadixSort};
use crate::device::chain::{Chain, ChainArgs, Links};
use crate::device::registers::{Registers, unrolled};
use crate::device::tile::{Layout, for_each_item};
use crate::device::{THREADS, tally, zeroed};
use crate::job::refuse;
use crate::key::{RADIX, digit, digits};
use crate::queue::Plan;
use crate::source::{Answer, Ask};
use crate::{Element, Items, Key, Sequence, Source};

/// What is known of the last key that is wanted.
#[derive(Clone, Copy, Default, DeviceCopy, Plain)]
#[repr(C)]
struct Cut {
    /// Its digits so far, in their places.
    rank: u128,
    /// How many keys are less than any with those digits.
    below: u64,
}

/// Counts one digit of the keys whose higher digits are those of the cut.
///
/// # Safety
///
/// `source` has `length` items.
#[kernel(block = THREADS, dimensions = 1)]
unsafe fn count_candidates<T: Copy, K: Key>(
    (length, place, cut): (usize, u32, &Cut),
    totals: &[Atomic<u64>],
    source: impl Fn(Ask) -> Answer<T>,
    key: impl Fn(T) -> K,
) {
    let higher =
        u128::MAX.unbounded_shl((place + 1) * u8::BITS) & const { u128::MAX.unbounded_shr(128 - K::BITS) };
    // SAFETY: the caller answers for it.
    tally::in_block(totals, |bins| unsafe {
        for_each_item(length, &source, |item| {
            let key = key(item);
            if (key.rank() ^ cut.rank) & higher == 0 {
                bins[digit(key, place)].fetch_add(1, Relaxed);
            }
        });
    });
}

/// Adds the digit whose keys hold the `wanted`-th to the cut.
#[kernel(block = RADIX)]
fn narrow_cut<const DIGITS: usize>(place: u32, wanted: u64, counts: &[u64], cut: &[PlainCell<Cut>]) {
    let (digit, Cut { rank, below }) = (thread::index_in_block(), cut[0].get());
    let count = counts[digit];
    let below = block::exclusive_scan(count, below, u64::wrapping_add);
    if below < wanted && wanted - below <= count {
        cut[0].set(Cut { rank: rank | (digit as u128) << (place * u8::BITS), below });
    }
}

/// Gathers the items below the cut, and then as many as fit of those on it.
///
/// # Safety
///
/// `source` has `length` items. The chain is for two `usize`s, and has a tile for each block.
#[kernel(block = THREADS, dimensions = 1)]
unsafe fn gather<T: Element, K: Key>(
    (length, cut): (usize, &Cut),
    chain: Chain,
    output: &[PlainCell<T>],
    source: impl Fn(Ask) -> Answer<T>,
    key: impl Fn(T) -> K,
) {
    let (layout, number) = (const { Layout::of::<T>() }, chain.take_tile());
    // SAFETY: the caller answers for it.
    let items = unsafe {
        layout.tile(number, length).load(&source, (zeroed(), [false; 2]), |_, item| {
            let rank = key(item).rank();
            (item, [rank < cut.rank, rank == cut.rank])
        })
    };
    let add = |a: [usize; 2], b: [usize; 2]| [a[0].wrapping_add(b[0]), a[1].wrapping_add(b[1])];
    let counts = |item: usize| items[item].1.map(usize::from);
    let chunks = Registers::from_fn(layout.rounds, |round| {
        (0..layout.chunk).map(|item| counts(round * layout.chunk + item)).fold([0; 2], add)
    });
    // SAFETY: the caller answers for it.
    let mut before = unsafe { chain.prefixes(number, &chunks, [0; 2], &add) };
    unrolled(layout.items(), |item| {
        let (before, (value, [is_below, is_on])) = (&mut before[item / layout.chunk], items[item]);
        let index = if is_below { before[0] } else { before[1].wrapping_add(cut.below as usize) };
        output.get(index).filter(|_| is_below || is_on).inspect(|cell| cell.set(value));
        *before = add(*before, counts(item));
    });
}

impl<T: Element, S: Source<T>> Items<T, S> {
    /// The `k` greatest items, from the greatest down. The job is an error if there are fewer.
    pub fn top_k<'a>(self, k: usize) -> Sequence<'a, T>
    where
        S: 'a,
        T: Key,
    {
        self.top_k_by_key(k, itself())
    }

    /// As [`top_k`](Self::top_k), by a key. Of equal items, the earlier come first.
    pub fn top_k_by_key<'a, K: Key + 'a>(
        self,
        k: usize,
        key: impl Closure<Function: Fn(T) -> K> + 'a,
    ) -> Sequence<'a, T>
    where
        S: 'a,
    {
        let key = reversed(key);
        Sequence::new("top_k", self.length, Some(k), move |on, length, output| {
            if k > length {
                return Err(refuse("top_k", "k", format!("it is {k}, and there are {length} items")));
            }
            let (mut plan, tiles) = (Plan::default(), Layout::of::<T>().tiles(length));
            let (cut, counts, best) = (plan.add::<Cut>(1), plan.add::<u64>(RADIX), plan.add::<T>(k));
            let links = Links::plan::<[usize; 2]>(&mut plan, tiles);
            let sort = RadixSort::<T, NoValue>::plan::<K>(&mut plan, k);
            on.with(plan, |mut steps| {
                let (mut cut, mut counts, mut best) = (steps.open(cut), steps.open(counts), steps.open(best));
                steps.clear(&mut cut)?;
                for place in (0..digits::<K>() as u32).rev() {
                    steps.clear(&mut counts)?;
                    // SAFETY: the source has that length.
                    let count =
                        unsafe { count_candidates((length, place, &cut), &mut counts, self.source, key) };
                    steps.launch(count, tally::shape::<T>(length))?;
                    steps.launch(narrow_cut::<RADIX>(place, k as u64, &counts, &mut cut), Shape::grid(1))?;
                }
                let chain = ChainArgs { links: &mut links.open(&mut steps)? };
                // SAFETY: the source has that length, and the links are planned for its tiles.
                let launch = unsafe { gather((length, &cut), chain, &mut best, self.source, key) };
                steps.launch(launch, Shape::grid(tiles))?;
                sort.queue(&mut steps, &mut best, None, key)?;
                map::copy(&mut steps, &best, output)
            })
        })
    }
}

fn reversed<T, K>(key: impl Closure<Function: Fn(T) -> K>) -> impl Closure<Function: Fn(T) -> Reverse<K>> {
    closure!([key] |item: T| Reverse(key(item)))
}
