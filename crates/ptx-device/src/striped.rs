//! The striped arrangement of a buffer or a tile among a block: thread `t` of `n` owns `t`, `t + n`, `t + 2n` and so on.

use crate::builtins::{is_constant, on_device};
use crate::thread;

/// One iteration of a block-stride loop, in which each thread gets one position.
#[derive(Clone, Copy)]
pub struct Stripe {
    /// The first thread's position. It is uniform across the block, so loops can be unrolled.
    start: usize,
}

impl Stripe {
    pub(crate) const FIRST: Self = Self { start: 0 };

    #[inline(always)]
    pub(crate) fn next(self) -> Self {
        Self { start: self.start + thread::count_in_block() }
    }

    /// Whether any thread's position is below `count`.
    #[inline(always)]
    pub(crate) fn starts_below(self, count: usize) -> bool {
        self.start < count
    }

    /// This thread's position.
    #[inline(always)]
    pub(crate) fn position(self) -> usize {
        self.start + thread::index_in_block()
    }

    /// `[position % W, position / W]`.
    #[inline(always)]
    pub(crate) fn coordinates<const W: usize>(self) -> [usize; 2] {
        let ([x, y], rows) = self.split_coordinates::<W>();
        [x, y + rows]
    }

    /// [`Self::coordinates`] as a per-thread `[x, y]`, and a block-uniform number of rows to add to `y`.
    #[inline(always)]
    pub(crate) fn split_coordinates<const W: usize>(self) -> ([usize; 2], usize) {
        // LLVM does not see by itself that a thread keeps its column if each stripe is whole rows.
        let (own, threads) = (thread::index_in_block() as u32, thread::count_in_block());
        if is_constant(threads) && threads.is_multiple_of(W) {
            ([(own % W as u32) as usize, (own / W as u32) as usize], self.start / W)
        } else {
            ([self.position() % W, self.position() / W], 0)
        }
    }
}

/// A compile-time constant term of `y`: the block-uniform rows of [`Stripe::split_coordinates`], if `y` comes
/// from there. Otherwise it may be 0.
#[inline(always)]
pub(crate) fn constant_rows<const W: usize>(y: usize) -> usize {
    let rows_in_stripe = on_device!([] thread::count_in_block() / W.max(1), else 1).max(1);
    let rows = y - y % rows_in_stripe;
    if is_constant(rows) { rows } else { 0 }
}

/// `(first..count).step_by(step)`, in the form of a `while` loop, whose bounds the link can follow.
#[inline(always)]
pub(crate) fn share(first: usize, count: usize, step: usize) -> impl Iterator<Item = usize> + Clone {
    let mut next = first;
    core::iter::from_fn(
        #[inline(always)]
        move || {
            // No loop gets so far that the sum wraps, and no buffer is so long.
            let index = Some(next).filter(|&index| index < count)?;
            next = index.wrapping_add(step);
            Some(index)
        },
    )
}
