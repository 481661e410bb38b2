//! Deals out the elements of a buffer or a tile to the threads of a block, in turn.

use crate::builtins::{is_constant, on_device};
use crate::thread;

/// A round of the deal, in which each thread gets one position.
#[derive(Clone, Copy)]
pub struct Round {
    /// The first thread's position. It is the same in all threads, so loops can be unrolled.
    start: usize,
}

impl Round {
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
    pub(crate) fn in_rows_of<const W: usize>(self) -> [usize; 2] {
        let ([x, y], rows) = self.in_rows_apart::<W>();
        [x, y + rows]
    }

    /// The same, with a part of `y` apart that is the same in all threads.
    #[inline(always)]
    pub(crate) fn in_rows_apart<const W: usize>(self) -> ([usize; 2], usize) {
        // LLVM does not see by itself that a thread keeps its column if each round is whole rows.
        let (own, threads) = (thread::index_in_block() as u32, thread::count_in_block());
        if is_constant(threads) && threads.is_multiple_of(W) {
            ([(own % W as u32) as usize, (own / W as u32) as usize], self.start / W)
        } else {
            ([self.position() % W, self.position() / W], 0)
        }
    }
}

/// A part of `y` that is a constant. If `y` was dealt out in rows of `W`, it is what
/// [`Round::in_rows_apart`] has apart. Otherwise it may well be 0.
#[inline(always)]
pub(crate) fn constant_rows<const W: usize>(y: usize) -> usize {
    let rows_in_round = on_device!([] thread::count_in_block() / W.max(1), else 1).max(1);
    let rows = y - y % rows_in_round;
    if is_constant(rows) { rows } else { 0 }
}
