//! Counts how often each index occurs.

use core::sync::atomic::Ordering::Relaxed;

use ptx_device::prelude::*;

use super::map;
use crate::device::THREADS;
use crate::device::tally::{self, BINS};
use crate::device::tile::for_each_item;
use crate::queue::Plan;
use crate::source::{Answer, Ask};
use crate::{Items, Sequence, Source};

/// # Safety
///
/// `source` has `length` items.
#[kernel(block = THREADS, dimensions = 1)]
unsafe fn histogram<T: Copy + TryInto<usize>>(
    length: usize,
    totals: &[Atomic<u64>],
    source: impl Fn(Ask) -> Answer<T>,
) {
    let bin = |item: T| {
        let bin =
            item.try_into().unwrap_or_else(|_| panic!("an item is negative, or too large for an index"));
        assert!(bin < totals.len(), "an item is {}, and there are {} bins", { bin }, totals.len());
        bin
    };
    // SAFETY: the caller answers for it.
    unsafe {
        if totals.len() > BINS {
            return for_each_item(length, &source, |item| _ = totals[bin(item)].fetch_add(1, Relaxed));
        }
        tally::in_block(totals, |bins| {
            for_each_item(length, &source, |item| _ = bins[bin(item) % BINS].fetch_add(1, Relaxed));
        });
    }
}

impl<T: Copy + TryInto<usize>, S: Source<T>> Items<T, S> {
    /// How many items equal each number below `bins`. Any other item is a panic on the device, so `map` values to their
    /// bins first.
    #[doc(alias = "bincount")]
    pub fn histogram<'a>(self, bins: usize) -> Sequence<'a, u64>
    where
        Self: 'a,
    {
        Sequence::new("histogram", self.length, Some(bins), move |on, length, output| {
            on.with(Plan::default(), |mut steps| {
                map::fill(&mut steps, output, 0)?;
                // SAFETY: the source has that length.
                steps.launch(unsafe { histogram(length, output, self.source) }, tally::shape::<T>(length))
            })
        })
    }
}
