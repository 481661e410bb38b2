//! Matrix products on the tensor cores.
//!
//! A warp multiplies an [`A`] of 16 rows by a [`B`] of 8 columns, and adds the product to an
//! [`Accumulator`]. Each lane holds a few elements of each.
//!
//! | Element | Inner dimension | Word | Sum | Needs |
//! | --- | --- | --- | --- | --- |
//! | [`f16`](struct@crate::half::f16) | 16 | `f16x2` | `f32` | |
//! | [`bf16`] | 16 | `bf16x2` | `f32` | sm_80 |
//! | [`tf32`] | 8 | `tf32` | `f32` | sm_80 |
//! | [`e4m3`](crate::fp8::e4m3), [`e5m2`](crate::fp8::e5m2) | 32 | A `Vector` of four | `f32` | sm_89 |
//! | `i8`, `u8` | 32 | `Vector<[i8; 4]>`, `Vector<[u8; 4]>` | `i32`, which wraps | |
//!
//! ```
//! use ptx_device::half::{f16, f16x2};
//! use ptx_device::matrix::Accumulator;
//! use ptx_device::views::{Matrix, WarpTiles};
//!
//! fn product(a: Matrix<f16x2>, b_transposed: Matrix<f16x2>, c: WarpTiles<f32, 8, 16>) {
//!     for (origin, mut tile) in c {
//!         let mut sums = Accumulator::default();
//!         sums.add_product::<f16>(a, b_transposed, origin);
//!         tile.store([0, 0], sums);
//!     }
//! }
//! ```
//!
//! # Why this is sound
//!
//! `mma` and `ldmatrix` are undefined unless all 32 lanes run the same instruction. So each safe call
//! first waits for the warp, and panics unless all its lanes are then at that place. This takes a vote
//! and a branch, which [`multiply_add_tiles`] and [`Accumulator::add_product`] share among many products.

mod element;
mod factors;
mod product;

use core::mem::transmute_copy;

pub use self::element::{Element, tf32};
pub(crate) use self::factors::load_matrices;
pub use self::factors::{A, B};
use crate::builtins::on_device;
use crate::half::{bf16, f16};
use crate::{Plain, hint, warp};

/// 16 rows of 8 sums, spread over a warp. The default is all zeros.
///
/// ```
/// use ptx_device::matrix::Accumulator;
///
/// fn bias_then_relu(bias: &[f32; 8], sums: Accumulator<f32>) -> Accumulator<f32> {
///     sums.map(|[x, _], sum| (sum + bias[x]).max(0.0))
/// }
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[repr(transparent)]
pub struct Accumulator<S>([S; 4]);

impl<S: Copy> Accumulator<S> {
    /// The `[x, y]` of each sum that this lane holds, with the sum.
    ///
    /// ```
    /// use ptx_device::matrix::Accumulator;
    ///
    /// fn trace(sums: Accumulator<i32>) -> i32 {
    ///     let own = sums.elements().into_iter().filter(|([x, y], _)| x == y).map(|(_, sum)| sum).sum();
    ///     ptx_device::warp::reduce(own, |a, b| a + b)
    /// }
    /// ```
    #[inline(always)]
    pub fn elements(self) -> [([usize; 2], S); 4] {
        let [x, y] = first_element();
        self.steps().map(|(step, sum)| ([x + step[0], y + step[1]], sum))
    }

    /// [`Self::elements`] with offsets from [`first_element`].
    #[inline(always)]
    pub(crate) fn steps(self) -> [([usize; 2], S); 4] {
        core::array::from_fn(|index| ([index % 2, index / 2 * 8], self.0[index]))
    }

    /// Replaces each sum that this lane holds by what `change` makes of its `[x, y]` and of it.
    #[inline(always)]
    #[must_use]
    pub fn map<R>(self, mut change: impl FnMut([usize; 2], S) -> R) -> Accumulator<R> {
        Accumulator(self.elements().map(|(at, sum)| change(at, sum)))
    }

    /// Pairs each sum with the one at its place in `other`.
    #[inline(always)]
    pub fn zip<R: Copy>(self, other: Accumulator<R>) -> Accumulator<(S, R)> {
        Accumulator(core::array::from_fn(|index| (self.0[index], other.0[index])))
    }

    /// Replaces each sum by what `combine` makes of the 8 in its row, as [`warp::reduce`] would.
    ///
    /// ```
    /// use ptx_device::matrix::Accumulator;
    ///
    /// fn softmax_of_rows(scores: Accumulator<f32>) -> Accumulator<f32> {
    ///     let powers = scores.zip(scores.reduce_rows(f32::max)).map(|_, (score, top)| (score - top).exp());
    ///     powers.zip(powers.reduce_rows(|a, b| a + b)).map(|_, (power, sum)| power / sum)
    /// }
    /// ```
    #[inline(always)]
    #[must_use]
    pub fn reduce_rows(self, combine: impl Fn(S, S) -> S) -> Self
    where
        S: Plain,
    {
        let [a, b, c, d] = self.0;
        let both = |low: [S; 2], high: [S; 2]| [combine(low[0], high[0]), combine(low[1], high[1])];
        let [upper, lower] = warp::Group::<4>::reduce([combine(a, b), combine(c, d)], both);
        Self([upper, upper, lower, lower])
    }

    /// Adds the product of `a` and `b`.
    ///
    /// # Panics
    ///
    /// Unless all 32 lanes of the warp make this same call.
    #[doc(alias = "mma", alias = "mma_sync")]
    #[inline(always)]
    #[track_caller]
    pub fn multiply_add<T: Element<Sum = S>>(&mut self, a: A<T>, b: B<T>) {
        assert_converged();
        // SAFETY: the whole warp is here.
        unsafe { self.multiply_add_converged(a, b) }
    }

    /// [`multiply_add`](Self::multiply_add) without its check.
    ///
    /// ```
    /// use ptx_device::matrix::{A, Accumulator, B};
    ///
    /// /// # Safety
    /// /// All 32 lanes make this same call.
    /// unsafe fn product(a: A<i8>, b: B<i8>) -> Accumulator<i32> {
    ///     let mut sums = Accumulator::default();
    ///     // SAFETY: the caller answers for it.
    ///     unsafe { sums.multiply_add_unchecked(a, b) };
    ///     sums
    /// }
    /// ```
    ///
    /// # Safety
    ///
    /// All 32 lanes of the warp make this same call.
    #[inline(always)]
    pub unsafe fn multiply_add_unchecked<T: Element<Sum = S>>(&mut self, a: A<T>, b: B<T>) {
        // SAFETY: there is no instruction. It makes panics trap, since nothing here would stop the other lanes.
        on_device!([] unsafe { core::arch::asm!("// unchecked", options(nomem, nostack)) }, else ());
        // SAFETY: the caller answers for it.
        unsafe { self.multiply_add_converged(a, b) }
    }

    /// # Safety
    ///
    /// All 32 lanes have passed one [`assert_converged`], and every branch since has gone the same way in each.
    #[inline(always)]
    pub(crate) unsafe fn multiply_add_converged<T: Element<Sum = S>>(&mut self, a: A<T>, b: B<T>) {
        const { assert!(size_of::<S>() == 4) };
        // SAFETY: a sum is an `f32` or an `i32`, and the caller answers for the lanes.
        self.0 = unsafe { transmute_copy(&T::multiply_add(a.0, b.0, transmute_copy(&self.0))) };
    }
}

macro_rules! narrowing {
    ($($method:ident: $ty:ident;)*) => {$(
        impl Accumulator<f32> {
            #[doc = concat!("The nearest `", stringify!($ty), "` of each sum. From sm_80 one instruction converts two.")]
            #[inline(always)]
            pub fn $method(self) -> Accumulator<$ty> {
                let one_by_one = |low: f32, high: f32| [low, high].map($ty::from_f32);
                let pair = |low: f32, high: f32| on_device!([] if crate::builtins::__ptx_has_sm(80) {
                    let bits: u32 = crate::builtins::pure!(
                        concat!("cvt.rn.", stringify!($ty), "x2.f32 {0}, {1}, {2};"), reg32, reg32 high, reg32 low
                    );
                    [bits as u16, (bits >> 16) as u16].map($ty::from_bits)
                } else {
                    one_by_one(low, high)
                }, else one_by_one(low, high));
                let ([a, b], [c, d]) = (pair(self.0[0], self.0[1]), pair(self.0[2], self.0[3]));
                Accumulator([a, b, c, d])
            }
        }
    )*};
}

narrowing! {
    to_f16: f16;
    to_bf16: bf16;
}

/// Adds the product of `a[row]` and `b[column]` to each `sums[row][column]`.
///
/// ```
/// use ptx_device::half::f16;
/// use ptx_device::matrix::{A, Accumulator, B, multiply_add_tiles};
///
/// fn product_32_by_32(a: [A<f16>; 2], b: [B<f16>; 4]) -> [[Accumulator<f32>; 4]; 2] {
///     let mut sums = Default::default();
///     multiply_add_tiles(&mut sums, a, b);
///     sums
/// }
/// ```
///
/// # Panics
///
/// Unless all 32 lanes of the warp make this same call.
#[inline(always)]
#[track_caller]
pub fn multiply_add_tiles<T: Element, const ROWS: usize, const COLUMNS: usize>(
    sums: &mut [[Accumulator<T::Sum>; COLUMNS]; ROWS],
    a: [A<T>; ROWS],
    b: [B<T>; COLUMNS],
) {
    assert_converged();
    for index in 0..ROWS * COLUMNS {
        hint::unroll_fully();
        let (row, column) = (index / COLUMNS, index % COLUMNS);
        // SAFETY: the whole warp is here, and no branch since has depended on the lane.
        unsafe { sums[row][column].multiply_add_converged(a[row], b[column]) };
    }
}

#[inline(always)]
fn group_and_thread_id() -> (usize, usize) {
    ((warp::lane_id() / 4) as usize, (warp::lane_id() % 4) as usize)
}

/// The `[x, y]` of the first sum that this lane holds of an [`Accumulator`].
#[inline(always)]
pub(crate) fn first_element() -> [usize; 2] {
    let (group, member) = group_and_thread_id();
    [2 * member, group]
}

/// Panics unless the whole warp is converged here, as `.aligned` instructions require:
/// <https://docs.nvidia.com/cuda/parallel-thread-execution/#warp-level-matrix-instructions-mma>
#[inline(always)]
#[track_caller]
fn assert_converged() {
    let here: u32 = on_device!([] {
        let lanes;
        // SAFETY: the barrier names every lane, and the rest only reads a register.
        unsafe { crate::builtins::own_asm!("bar.warp.sync -1; activemask.b32 {};", lateout(reg32) lanes, options(nostack)) };
        lanes
    });
    assert!(here == u32::MAX, "a matrix operation needs all 32 lanes of the warp to make the same call");
}
