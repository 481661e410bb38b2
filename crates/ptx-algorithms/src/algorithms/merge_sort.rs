//! A stable merge sort. Each block sorts a tile, and each later launch merges pairs of runs.
//!
//! Both share the work out along the "merge path" of Odeh and others: a binary search finds how many items of either run
//! come before a place in the result.

use core::cmp::Ordering;

use ptx_device::prelude::*;
use ptx_device::{Closure, PlainCell};
use ptx_host::{Error, Shape};

use super::in_place::Both;
use crate::Element;
use crate::device::registers::{Registers, unrolled};
use crate::device::{THREADS, staging, zeroed};
use crate::queue::{Plan, Slot, Steps};

const BYTES_OF_THREAD: usize = 56;

/// How many items a thread has. An odd number keeps the lanes in different banks.
const fn items<T>() -> usize {
    match size_of::<T>() {
        ..=8 => 7,
        9..=16 => 3,
        _ => 1,
    }
}

const fn tile<T>() -> usize {
    items::<T>() * THREADS
}

/// The tile of this block, of a buffer of any length.
#[inline(always)]
fn own_tile<T, E>(buffer: &[E]) -> &[E] {
    buffer.chunks(tile::<T>()).nth(thread::block_index()).unwrap_or_default()
}

#[inline(always)]
fn stage<'a, T: Element>() -> &'a [PlainCell<T>] {
    staging::cells::<T, T, { BYTES_OF_THREAD * THREADS }, THREADS>(tile::<T>()).0
}

/// How many of the first `count` items of the merge of two runs are from the left.
#[inline(always)]
fn split(lengths: [usize; 2], count: usize, is_right_less: impl Fn(usize, usize) -> bool) -> usize {
    let (mut low, mut high) = (count.saturating_sub(lengths[1]), count.min(lengths[0]));
    while low < high {
        let middle = (low + high) / 2;
        if is_right_less(middle, count - 1 - middle) { high = middle } else { low = middle + 1 }
    }
    low
}

/// Merges the two runs that `cells` holds, in place. This thread has the items from `first` on.
#[inline(always)]
fn merge_in_place<T: Element>(
    cells: &[PlainCell<T>],
    middle: usize,
    first: usize,
    less: &impl Fn(&T, &T) -> bool,
) {
    let (left, right) = cells.split_at(middle.min(cells.len()));
    let (first, get) = (first.min(cells.len()), |run: &[PlainCell<T>], at: usize| {
        run.get(at).map_or(zeroed(), PlainCell::get)
    });
    let mut l = split([left.len(), right.len()], first, |l, r| less(&get(right, r), &get(left, l)));
    let mut r = first - l;
    let (mut a, mut b) = (get(left, l), get(right, r));
    let merged = Registers::from_fn(items::<T>(), |_| {
        if r < right.len() && (l >= left.len() || less(&b, &a)) {
            r += 1;
            core::mem::replace(&mut b, get(right, r))
        } else {
            l += 1;
            core::mem::replace(&mut a, get(left, l))
        }
    });
    block::sync();
    unrolled(items::<T>(), |item| _ = cells.get(first + item).inspect(|cell| cell.set(merged[item])));
    block::sync();
}

/// The result goes to `output`, or else back.
#[kernel(block = THREADS, dimensions = 1)]
fn sort_tiles<T: Element>(
    input: &[PlainCell<T>],
    output: Option<&[PlainCell<T>]>,
    compare: impl Fn(&T, &T) -> Ordering,
) {
    let (less, thread) = (|a: &T, b: &T| compare(a, b).is_lt(), thread::index_in_block());
    let (input, output) = (own_tile::<T, _>(input), own_tile::<T, _>(output.unwrap_or(input)));
    let cells = &stage::<T>()[..input.len()];
    block::share(cells.len()).for_each(|at| cells[at].set(input[at].get()));
    block::sync();

    // An odd-even transposition sort of each thread's items, which is stable.
    let own = cells.chunks(items::<T>()).nth(thread).unwrap_or_default();
    let mut sorted = Registers::from_fn(items::<T>(), |item| own.get(item).map_or(zeroed(), PlainCell::get));
    unrolled(items::<T>(), |round| {
        unrolled(items::<T>() - 1, |item| {
            if item % 2 == round % 2 && item + 1 < own.len() && less(&sorted[item + 1], &sorted[item]) {
                sorted.swap(item, item + 1);
            }
        });
    });
    unrolled(items::<T>(), |item| _ = own.get(item).inspect(|cell| cell.set(sorted[item])));
    block::sync();

    for level in 1..=THREADS.ilog2() {
        hint::unroll::<1>();
        let width = items::<T>() << level;
        let pair = cells.get((thread >> level) * width..).unwrap_or_default();
        merge_in_place(
            &pair[..width.min(pair.len())],
            width / 2,
            thread % (1 << level) * items::<T>(),
            &less,
        );
    }
    block::share(cells.len()).for_each(|at| output[at].set(cells[at].get()));
}

/// The two runs whose merge has this tile, and the tile's first place in that merge. A run has `1 << level` tiles.
#[inline(always)]
fn runs_of<T>(input: &[T], tile_number: usize, level: u32) -> (&[T], &[T], usize) {
    let (width, first_tile) = (tile::<T>() << level, tile_number >> (level + 1) << (level + 1));
    let pair = &input[first_tile * tile::<T>()..];
    let (left, right) = pair[..pair.len().min(2 * width)].split_at(pair.len().min(width));
    (left, right, (tile_number - first_tile) * tile::<T>())
}

/// For each tile, how many items of the left run come before it.
#[kernel]
fn split_runs<T: Element>(
    input: &[T],
    level: u32,
    splits: Elements<usize>,
    compare: impl Fn(&T, &T) -> Ordering,
) {
    for (number, at) in splits {
        let (left, right, first) = runs_of(input, number, level);
        *at = split([left.len(), right.len()], first, |l, r| compare(&right[r], &left[l]).is_lt());
    }
}

#[kernel(block = THREADS, dimensions = 1)]
fn merge_runs<T: Element>(
    (input, level, splits): (&[T], u32, &[usize]),
    output: &[PlainCell<T>],
    compare: impl Fn(&T, &T) -> Ordering,
) {
    let (number, output) = (thread::block_index(), own_tile::<T, _>(output));
    let (left, right, first) = runs_of(input, number, level);
    let (start, last) = (splits[number], first + output.len());
    let end = if last == left.len() + right.len() { left.len() } else { splits[number + 1] };
    assert!(start <= end && end - start <= output.len(), "the comparison is not a total order");
    let (left, right) = (&left[start..end], &right[first - start..last - end]);
    let cells = &stage::<T>()[..output.len()];
    block::share(cells.len())
        .for_each(|at| cells[at].set(*left.get(at).unwrap_or_else(|| &right[at - left.len()])));
    block::sync();
    merge_in_place(cells, left.len(), thread::index_in_block() * items::<T>(), &|a, b| compare(a, b).is_lt());
    block::share(cells.len()).for_each(|at| output[at].set(cells[at].get()));
}

/// The scratch memory of a sort.
pub(crate) struct MergeSort<T> {
    other: Slot<T>,
    splits: Slot<usize>,
}

impl<T: Element> MergeSort<T> {
    pub(crate) fn plan(plan: &mut Plan, length: usize) -> Self {
        Self { other: plan.add(length), splits: plan.add(length.div_ceil(tile::<T>())) }
    }

    /// The buffer has the planned length.
    pub(crate) fn queue(
        self,
        steps: &mut Steps,
        buffer: &mut dyn Both<T>,
        compare: impl Closure<Function: Fn(&T, &T) -> Ordering>,
    ) -> Result<(), Error> {
        let (mut other, mut splits) = (steps.open(self.other), steps.open(self.splits));
        let tiles = buffer.len().div_ceil(tile::<T>());
        let (levels, grid) = (tiles.next_power_of_two().ilog2(), Shape::grid(tiles));
        // The last merge must end in the buffer.
        let (mut from, mut to): (&mut dyn Both<T>, &mut dyn Both<T>) = (buffer, &mut other);
        if levels % 2 == 1 {
            steps.launch(sort_tiles(from, Some(to), compare), grid)?;
            (from, to) = (to, from);
        } else {
            steps.launch(sort_tiles(from, None, compare), grid)?;
        }
        for level in 0..levels {
            steps.launch(split_runs(from, level, &mut splits, compare), ..)?;
            steps.launch(merge_runs((from, level, &splits), to, compare), grid)?;
            (from, to) = (to, from);
        }
        Ok(())
    }
}
