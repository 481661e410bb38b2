//! The A and B fragments of an `mma`, and the ways to load them.
//!
//! Counted in words of four bytes, their layout is the same for every type. A lane's `group` is its number
//! divided by 4, and `member` is the remainder: `groupID` and `threadID_in_group` in the [PTX manual]. It holds
//! the words `member` and `member + 4` of row `group`, and for `A` also of row `group + 8`.
//!
//! [PTX manual]: https://docs.nvidia.com/cuda/parallel-thread-execution/#warp-level-matrix-fragment-mma-16816-float

use core::marker::PhantomData;
use core::mem::transmute_copy;

use super::{Accumulator, Element, assert_converged, group_and_thread_id};
use crate::builtins::on_device;
use crate::shared::Tile;
use crate::vector::Vector;
use crate::warp;

/// The left factor: 16 rows of 32 bytes, spread over a warp.
///
/// ```
/// use ptx_device::half::{f16, f16x2};
/// use ptx_device::matrix::A;
///
/// fn identity() -> A<f16> {
///     let element = |x, y| if x == y { f16::ONE } else { f16::ZERO };
///     A::from_fn(|[word, y]| f16x2::new([element(2 * word, y), element(2 * word + 1, y)]))
/// }
/// ```
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct A<T>(pub(super) [u32; 4], PhantomData<T>);

/// The right factor: 8 columns of 32 bytes, spread over a warp. It is loaded as its transpose, so a
/// "row" of the source is a column of the factor.
///
/// ```
/// use ptx_device::matrix::{B, tf32};
///
/// fn from_row_major(matrix: &[[f32; 8]; 8]) -> B<tf32> {
///     B::from_fn(|[k, column]| tf32::from_f32(matrix[k][column]))
/// }
/// ```
#[derive(Clone, Copy)]
pub struct B<T>(pub(super) [u32; 2], PhantomData<T>);

macro_rules! factor {
    ($name:ident, $rows:literal, $registers:literal) => {
        impl<T: Element> $name<T> {
            /// Calls `word` with the `[x, y]` of each word that this lane holds. `x` counts words.
            #[inline(always)]
            pub fn from_fn(mut word: impl FnMut([usize; 2]) -> T::Word) -> Self {
                let (group, member) = group_and_thread_id();
                Self::from_offsets(|[x, y]| word([member + x, group + y]))
            }

            #[inline(always)]
            pub(crate) fn of_registers(words: [u32; $registers]) -> Self {
                Self(words, PhantomData)
            }

            /// [`Self::from_fn`] with offsets from this lane's first word, which is at `[member, group]`.
            #[inline(always)]
            pub(super) fn from_offsets(mut word: impl FnMut([usize; 2]) -> T::Word) -> Self {
                const { assert!(size_of::<T::Word>() == 4) };
                let register = |index: usize| {
                    let word = word([index * 8 / $rows * 4, index * 8 % $rows]);
                    // SAFETY: a word is four bytes without padding.
                    unsafe { transmute_copy(&word) }
                };
                Self(core::array::from_fn(register), PhantomData)
            }

            #[doc = concat!("Loads ", $rows, " rows of two chunks from a shared tile, with the first chunk at `[x, y]`.")]
            ///
            /// A chunk is a [`Vector`] of 16 bytes. With an odd number of them in a row, padding
            /// included, the load has no bank conflict.
            ///
            /// ```
            /// use ptx_device::half::f16;
            /// use ptx_device::shared::Tile;
            /// use ptx_device::vector::Vector;
            #[doc = concat!("use ptx_device::matrix::", stringify!($name), ";")]
            ///
            #[doc = concat!("fn right_half(tile: &Tile<Vector<[f16; 8]>, 4, 16, 1>) -> ", stringify!($name), "<f16> {")]
            #[doc = concat!("    ", stringify!($name), "::from_shared(tile, [2, 0])")]
            /// }
            /// ```
            ///
            /// # Panics
            ///
            /// If a chunk is outside the tile, or a lane of the warp does not make this same call.
            #[doc(alias = "ldmatrix")]
            #[inline(always)]
            #[track_caller]
            pub fn from_shared<const W: usize, const H: usize, const PAD: usize>(
                tile: &Tile<Vector<T::Chunk>, W, H, PAD>,
                [x, y]: [usize; 2],
            ) -> Self {
                let lane = warp::lane();
                let chunk = chunk_of(tile, [x, y], [2, $rows], [lane / $rows % 2, lane % $rows]);
                Self(load::<$registers, false, _>(chunk), PhantomData)
            }
        }
    };
}

factor!(A, 16, 4);
factor!(B, 8, 2);

impl<T: Element> A<T> {
    /// The factor whose 16 columns are those of two accumulators. No element moves between lanes.
    ///
    /// ```
    /// use ptx_device::half::f16;
    /// use ptx_device::matrix::{A, Accumulator};
    ///
    /// fn narrow(weights: [Accumulator<f32>; 2]) -> A<f16> {
    ///     A::from_accumulators(weights.map(Accumulator::to_f16))
    /// }
    /// ```
    #[inline(always)]
    pub fn from_accumulators(halves: [Accumulator<T>; 2]) -> Self {
        const { assert!(size_of::<T>() == 2, "only an accumulator of 16-bit elements is laid out as a factor is") };
        // SAFETY: these are eight numbers of two bytes.
        Self(unsafe { transmute_copy(&halves.map(|half| half.0)) }, PhantomData)
    }
}

impl<T: Element> B<T> {
    /// Loads a factor of 16-bit elements that is not transposed: 16 rows of one chunk, from `[x, y]` down.
    ///
    /// ```
    /// use ptx_device::half::bf16;
    /// use ptx_device::matrix::B;
    /// use ptx_device::shared::Tile;
    /// use ptx_device::vector::Vector;
    ///
    /// fn columns_8_to_15(tile: &Tile<Vector<[bf16; 8]>, 2, 16, 1>) -> B<bf16> {
    ///     B::from_shared_row_major(tile, [1, 0])
    /// }
    /// ```
    ///
    /// # Panics
    ///
    /// As [`from_shared`](Self::from_shared) does.
    #[doc(alias = "ldmatrix.trans")]
    #[inline(always)]
    #[track_caller]
    pub fn from_shared_row_major<const W: usize, const H: usize, const PAD: usize>(
        tile: &Tile<Vector<T::Chunk>, W, H, PAD>,
        [x, y]: [usize; 2],
    ) -> Self {
        const { assert!(size_of::<T>() == 2, "only 16-bit elements can be transposed as they are loaded") };
        Self(load::<2, true, _>(chunk_of(tile, [x, y], [1, 16], [0, warp::lane() % 16])), PhantomData)
    }
}

/// The chunk at `offset` in a rectangle of the tile. The check is the same in all lanes.
#[inline(always)]
#[track_caller]
fn chunk_of<C, const W: usize, const H: usize, const PAD: usize>(
    tile: &Tile<C, W, H, PAD>,
    [x, y]: [usize; 2],
    [width, height]: [usize; 2],
    offset: [usize; 2],
) -> &C {
    let fits = |start: usize, size: usize, room: usize| size <= room && start <= room - size;
    assert!(fits(x, width, W) && fits(y, height, H), "the factor is not within the tile");
    &tile[y + offset[1]][x + offset[0]]
}

/// `ldmatrix`: each eight lanes give the rows of one matrix of 8 by 4 words. `row` is in a [`Tile`].
#[inline(always)]
#[track_caller]
fn load<const N: usize, const TRANSPOSE: bool, C>(row: &C) -> [u32; N] {
    assert_converged();
    // SAFETY: the whole warp is here, and the chunk is borrowed.
    unsafe { load_matrices::<N, TRANSPOSE>(on_device!([row] crate::shared::raw::address(row))) }
}

/// # Safety
///
/// All 32 lanes make this same call. Each names 16 aligned bytes of shared memory that nobody writes meanwhile.
#[inline(always)]
pub(crate) unsafe fn load_matrices<const N: usize, const TRANSPOSE: bool>(address: u32) -> [u32; N] {
    on_device!([address] {
        let mut words = [0; 4];
        macro_rules! load {
            ($form:literal, $($index:literal),*) => {
                crate::builtins::own_asm!(
                    concat!("ldmatrix.sync.aligned.m8n8.", $form, ", [{address}];"),
                    $(lateout(reg32) words[$index],)* address = in(reg32) address, options(nostack),
                )
            };
        }
        // SAFETY: the caller answers for it.
        unsafe {
            match (N, TRANSPOSE) {
                (4, false) => load!("x4.shared.b16 {{{}, {}, {}, {}}}", 0, 1, 2, 3),
                (4, true) => load!("x4.trans.shared.b16 {{{}, {}, {}, {}}}", 0, 1, 2, 3),
                (_, false) => load!("x2.shared.b16 {{{}, {}}}", 0, 1),
                (_, true) => load!("x2.trans.shared.b16 {{{}, {}}}", 0, 1),
            }
        }
        core::array::from_fn(|index| words[index])
    })
}
