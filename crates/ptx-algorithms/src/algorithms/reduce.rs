//! Reductions. One launch leaves a result for each block, and a second combines those.

use core::cmp::Ordering;
use core::convert::identity as same;
use core::iter::Sum;
use core::ops::{Add, Range};

use ptx_device::prelude::*;
use ptx_device::views::WarpElements;
use ptx_device::{Closure, closure};
use ptx_host::Shape;
use ptx_host::cudarc::driver::DevicePtr;

use crate::device::registers::unrolled;
use crate::device::tile::{Layout, for_each_item};
use crate::device::{MAX_BLOCKS, THREADS, WARPS, zeroed};
use crate::items::elements;
use crate::queue::Plan;
use crate::source::{Answer, Ask, Read};
use crate::{Element, Items, Key, Scalar, Sequence, Source};

/// The neighbouring items that a lane combines before its warp does.
const RUN: usize = 8;

/// Each block takes every so many tiles, and each thread keeps one running total. That needs a commutative `op`.
///
/// # Safety
///
/// `source` has `length` items.
#[kernel(block = THREADS, dimensions = 1)]
unsafe fn reduce_unordered<T: Element>(
    length: usize,
    identity: T,
    totals: BlockElements<T>,
    source: impl Fn(Ask) -> Answer<T>,
    op: impl Fn(T, T) -> T,
) {
    let mut sum = identity;
    // SAFETY: the caller answers for it.
    unsafe { for_each_item(length, &source, |item| sum = op(sum, item)) };
    let sum = block::reduce(sum, &op);
    if let Some((_, Some(total))) = totals.own() {
        *total = sum;
    }
}

/// Each block takes a range of the items, in order.
///
/// # Safety
///
/// `source` has `length` items.
#[kernel(block = THREADS, dimensions = 1)]
unsafe fn reduce<T: Element>(
    length: usize,
    identity: T,
    totals: BlockElements<T>,
    source: impl Fn(Ask) -> Answer<T>,
    op: impl Fn(T, T) -> T,
) {
    let range = share(0..length, thread::block_index(), thread::block_count());
    // SAFETY: the caller answers for it.
    let sum = unsafe { by_block(range, identity, &source, &op) };
    if let Some((_, Some(total))) = totals.own() {
        *total = sum;
    }
}

/// # Safety
///
/// `source` has `length` items.
#[kernel(block = THREADS, dimensions = 1)]
unsafe fn reduce_long_segments<T: Element, O: Offset>(
    (length, offsets): (usize, &[O]),
    identity: T,
    totals: BlockElements<T>,
    source: impl Fn(Ask) -> Answer<T>,
    op: impl Fn(T, T) -> T,
) {
    for (number, total) in totals {
        // SAFETY: `segment` is within the length.
        let sum = unsafe { by_block(segment(offsets, number, length), identity, &source, &op) };
        total.into_iter().for_each(|total| *total = sum);
    }
}

/// # Safety
///
/// `source` has `length` items.
#[kernel(block = THREADS, dimensions = 1)]
unsafe fn reduce_segments<T: Element, O: Offset>(
    (length, offsets): (usize, &[O]),
    identity: T,
    totals: WarpElements<T>,
    source: impl Fn(Ask) -> Answer<T>,
    op: impl Fn(T, T) -> T,
) {
    for (number, total) in totals {
        // SAFETY: `segment` is within the length.
        let sum = unsafe { by_warp(segment(offsets, number, length), identity, &source, &op) };
        total.into_iter().for_each(|total| *total = sum);
    }
}

/// An integer in a buffer of offsets.
pub trait Offset: Element + TryInto<usize> {}

impl<O: Element + TryInto<usize>> Offset for O {}

#[inline(always)]
fn segment<O: Offset>(offsets: &[O], number: usize, length: usize) -> Range<usize> {
    let [start, end] = [number, number + 1].map(|at| offsets[at].try_into().ok());
    let (Some(start), Some(end)) = (start, end) else {
        panic!("`offsets` has a negative bound for segment {}", { number })
    };
    assert!(
        start <= end && end <= length,
        "`offsets` has {}..{}, which is not within {} items",
        { start },
        { end },
        { length }
    );
    start..end
}

/// One of `parts` ranges that follow each other and make up `whole`.
#[inline(always)]
fn share(whole: Range<usize>, part: usize, parts: usize) -> Range<usize> {
    let each = whole.len().div_ceil(parts.max(1)).next_multiple_of(warp::SIZE);
    let at = |part: usize| whole.start + (part * each).min(whole.len());
    at(part)..at(part + 1)
}

/// # Safety
///
/// `source` has the items of the range.
#[inline(always)]
unsafe fn by_block<T: Element>(
    range: Range<usize>,
    identity: T,
    source: &impl Read<T>,
    op: &impl Fn(T, T) -> T,
) -> T {
    // SAFETY: the caller answers for it.
    let sum = unsafe { by_warp(share(range, warp::index(), WARPS), identity, source, op) };
    block::reduce(if warp::lane() == 0 { sum } else { identity }, op)
}

/// # Safety
///
/// `source` has the items of the range.
#[inline(always)]
unsafe fn by_warp<T: Element>(
    mut range: Range<usize>,
    identity: T,
    source: &impl Read<T>,
    op: &impl Fn(T, T) -> T,
) -> T {
    let mut sum = identity;
    while !range.is_empty() {
        // The last items are spread over all lanes.
        let run = range.len().div_ceil(warp::SIZE).min(RUN);
        let (first, mut own) = (range.start + warp::lane() * run, identity);
        let count = range.end.saturating_sub(first).min(run) as u32;
        unrolled(RUN, |item| {
            if (item as u32) < count {
                // SAFETY: the caller answers for it.
                own = op(own, unsafe { source.item(first + item) });
            }
        });
        sum = op(sum, warp::reduce(own, op));
        range.start += warp::SIZE * run;
    }
    sum
}

impl<T: Element, S: Source<T>> Items<T, S> {
    /// Combines the items in their order. `op` must be associative, and leave any value as it is beside `identity`.
    pub fn reduce<'a>(self, identity: T, op: impl Closure<Function: Fn(T, T) -> T> + 'a) -> Scalar<'a, T>
    where
        S: 'a,
    {
        Scalar { sequence: self.reduction::<true>("reduce", identity, op), value: same }
    }

    /// As [`reduce`](Self::reduce), but faster, for an `op` that is commutative too.
    pub fn reduce_commutative<'a>(
        self,
        identity: T,
        op: impl Closure<Function: Fn(T, T) -> T> + 'a,
    ) -> Scalar<'a, T>
    where
        S: 'a,
    {
        Scalar { sequence: self.reduction::<false>("reduce_commutative", identity, op), value: same }
    }

    /// The sum of the items. Its grouping depends only on their number.
    pub fn sum<'a>(self) -> Scalar<'a, T>
    where
        S: 'a,
        T: Add<Output = T> + Sum,
    {
        Scalar { sequence: self.reduction::<false>("sum", core::iter::empty().sum(), add()), value: same }
    }

    /// The index of the first of the least items, and that item. On the device, no items give the index `usize::MAX`.
    #[doc(alias = "min", alias = "min_element")]
    pub fn arg_min<'a>(self) -> Scalar<'a, (usize, T), Option<(usize, T)>>
    where
        S: 'a,
        T: Key,
    {
        self.arg_min_by(by_rank())
    }

    /// As [`arg_min`](Self::arg_min), for the last of the greatest, as `Iterator::max` has it.
    #[doc(alias = "max", alias = "max_element")]
    pub fn arg_max<'a>(self) -> Scalar<'a, (usize, T), Option<(usize, T)>>
    where
        S: 'a,
        T: Key,
    {
        self.arg_max_by(by_rank())
    }

    /// As [`arg_min`](Self::arg_min), in any total order.
    pub fn arg_min_by<'a>(
        self,
        compare: impl Closure<Function: Fn(&T, &T) -> Ordering> + 'a,
    ) -> Scalar<'a, (usize, T), Option<(usize, T)>>
    where
        S: 'a,
    {
        self.extreme("arg_min", prefer::<T, _, false>(compare))
    }

    /// As [`arg_max`](Self::arg_max), in any total order.
    pub fn arg_max_by<'a>(
        self,
        compare: impl Closure<Function: Fn(&T, &T) -> Ordering> + 'a,
    ) -> Scalar<'a, (usize, T), Option<(usize, T)>>
    where
        S: 'a,
    {
        self.extreme("arg_max", prefer::<T, _, true>(compare))
    }

    /// [Reduces](Self::reduce) the items between each two neighbouring `offsets`, as for the rows of a sparse matrix.
    ///
    /// A warp takes each segment, or a block if they are long on average. Offsets that fall, or pass the last item, are
    /// a panic on the device.
    #[doc(alias = "segmented_reduce")]
    pub fn reduce_segments<'a, O: Offset>(
        self,
        offsets: &'a dyn DevicePtr<O>,
        identity: T,
        op: impl Closure<Function: Fn(T, T) -> T> + 'a,
    ) -> Sequence<'a, T>
    where
        S: 'a,
    {
        let segments = offsets.len().saturating_sub(1);
        Sequence::new("reduce_segments", self.length, Some(segments), move |on, length, output| {
            // SAFETY: the source has that length.
            on.with(Plan::default(), |mut steps| unsafe {
                if length / segments.max(1) >= THREADS * RUN {
                    steps.launch(
                        reduce_long_segments((length, offsets), identity, output, self.source, op),
                        ..,
                    )
                } else {
                    steps.launch(reduce_segments((length, offsets), identity, output, self.source, op), ..)
                }
            })
        })
    }

    fn extreme<'a>(
        self,
        algorithm: &'static str,
        prefer: impl Closure<Function: Fn((usize, T), (usize, T)) -> (usize, T)> + 'a,
    ) -> Scalar<'a, (usize, T), Option<(usize, T)>>
    where
        S: 'a,
    {
        let sequence = self.enumerate().reduction::<false>(algorithm, (usize::MAX, zeroed()), prefer);
        Scalar { sequence, value: |found| (found.0 != usize::MAX).then_some(found) }
    }

    fn reduction<'a, const IS_ORDERED: bool>(
        self,
        algorithm: &'static str,
        identity: T,
        op: impl Closure<Function: Fn(T, T) -> T> + 'a,
    ) -> Sequence<'a, T>
    where
        S: 'a,
    {
        Sequence::new(algorithm, self.length, Some(1), move |on, length, output| {
            let (mut plan, blocks) = (Plan::default(), Layout::of::<T>().tiles(length).min(MAX_BLOCKS));
            let totals = plan.add::<T>(blocks);
            // SAFETY: each source has the length that goes with it.
            on.with(plan, |mut steps| unsafe {
                let (mut totals, grid) = (steps.open(totals), Shape::grid(blocks));
                if IS_ORDERED {
                    steps.launch(reduce(length, identity, &mut totals, self.source, op), grid)?;
                    steps.launch(reduce(blocks, identity, output, elements(&totals).source, op), ..)
                } else {
                    steps.launch(reduce_unordered(length, identity, &mut totals, self.source, op), grid)?;
                    steps.launch(reduce_unordered(blocks, identity, output, elements(&totals).source, op), ..)
                }
            })
        })
    }
}

fn add<T: Add<Output = T>>() -> impl Closure<Function: Fn(T, T) -> T> {
    closure!(|a: T, b: T| a + b)
}

fn by_rank<T: Key>() -> impl Closure<Function: Fn(&T, &T) -> Ordering> {
    closure!(|a: &T, b: &T| a.rank().cmp(&b.rank()))
}

/// The index breaks ties, which makes this commutative.
fn prefer<T, C: Closure<Function: Fn(&T, &T) -> Ordering>, const GREATEST: bool>(
    compare: C,
) -> impl Closure<Function: Fn((usize, T), (usize, T)) -> (usize, T)> {
    closure!([compare] |a: (usize, T), b: (usize, T)| {
        let is_better = || compare(&b.1, &a.1).then(b.0.cmp(&a.0)).is_gt() == GREATEST;
        if b.0 != usize::MAX && (a.0 == usize::MAX || is_better()) { b } else { a }
    })
}
