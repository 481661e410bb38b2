//! Products of whole rows, straight from global memory.

use super::{A, Accumulator, B, Element, assert_converged, group_and_thread_id};
use crate::builtins::on_device;
use crate::views::Matrix;
use crate::{hint, warp};

/// The words in a factor's row.
const WORDS: usize = 8;
/// The unroll factor, so that this many steps' loads are in flight at once.
const BATCH: usize = 4;

impl<S: Copy> Accumulator<S> {
    /// Adds the 8 columns and 16 rows of `a * b` that start at `[left, top]`. The matrices hold words, and
    /// `b` is given as its transpose. [The module](super) has an example.
    ///
    /// # Panics
    ///
    /// Unless all 32 lanes of the warp make this same call, all the matrices have one width that is a
    /// multiple of 8 words, and the rows are within them.
    #[inline(always)]
    #[track_caller]
    pub fn add_product<T: Element<Sum = S>>(
        &mut self,
        a: Matrix<T::Word>,
        b_transposed: Matrix<T::Word>,
        [left, top]: [usize; 2],
    ) {
        let ([width, _], [b_width, _]) = (a.extent(), b_transposed.extent());
        let widths_fit = (width == b_width) & width.is_multiple_of(WORDS);
        let rows_fit = a.has([0, top], [0, 16]) & b_transposed.has([0, left], [0, 8]);
        assert_converged();
        // One match serves all three checks: `!member` is no width that fits, and differs among the lanes.
        // The branch must depend on the match alone, or `ptxas` takes the loops below to be divergent.
        let (group, member) = group_and_thread_id();
        if !warp::match_all(if widths_fit & rows_fit { width } else { !member }) {
            assert!(warp::match_all(width), "the lanes have matrices of different widths");
            assert!(widths_fit, "the factors need one width, a multiple of 8 words");
            panic!("the rows are not within the factors");
        }
        // This lane's next word in its two rows of `a`, and in its row of `b`.
        let upper = a.pointer([member, top + group]);
        let mut rows = [upper, upper.wrapping_add(8 * width), b_transposed.pointer([member, left + group])];
        let mut step = |rows: [*const T::Word; 3], start: usize| {
            // SAFETY: the words were seen to be within the matrices. The whole warp is here, and its
            // lanes agree on every branch, which depends only on the width.
            unsafe {
                let a = A::<T>::from_offsets(|[x, y]| *rows[y / 8].add(start + x));
                self.multiply_add_converged(a, B::from_offsets(|[x, _]| *rows[2].add(start + x)));
            }
        };
        let [mut one, mut batch] =
            [1, BATCH].map(|steps| OpaqueStride { bytes: steps * WORDS * size_of::<T::Word>() });
        for _ in 0..width / WORDS % BATCH {
            hint::unroll::<1>();
            step(rows, 0);
            rows = one.advance(rows);
        }
        for _ in 0..width / (BATCH * WORDS) {
            hint::unroll::<1>();
            for index in 0..BATCH {
                hint::unroll_fully();
                step(rows, index * WORDS);
            }
            rows = batch.advance(rows);
        }
    }
}

/// A stride that is hidden from LLVM, but that `ptxas` sees to be constant. LLVM's loop strength reduction would
/// recompute the pointers before each loop, or add a counter to each in every iteration: ten more registers.
struct OpaqueStride {
    bytes: usize,
}

impl OpaqueStride {
    #[inline(always)]
    fn advance<T>(&mut self, rows: [*const T; 3]) -> [*const T; 3] {
        // SAFETY: there is no instruction.
        on_device!([] unsafe { crate::builtins::own_asm!("// {}", inout(reg64) self.bytes, options(nomem, nostack)) }, else ());
        rows.map(|row| row.wrapping_byte_add(self.bytes))
    }
}
