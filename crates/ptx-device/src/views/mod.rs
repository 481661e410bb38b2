//! Outputs that give each thread its own part of a buffer.
//!
//! All threads get the same arguments, so a kernel cannot take `&mut [T]`. It takes a view instead.
//!
//! | View | A thread's part | The host passes |
//! | --- | --- | --- |
//! | [`Elements<T>`](Elements) | `&mut T` | `&mut buffer` |
//! | `Elements<T, 2>`, `Elements<T, 3>` | `&mut T` | `(&mut buffer, [width, height])`, with a depth for 3 |
//! | [`ArrayChunks<T, N>`](ArrayChunks) | `&mut [T; N]` | `&mut buffer` |
//! | [`Chunks<T>`](Chunks) | `&mut [T]` | `(&mut buffer, chunk_length)` |
//! | [`Rows<T>`](Rows) | `&mut [T]` | `(&mut buffer, [width, height])` |
//! | [`Tiles<T, W, H>`](Tiles), [`Tiles3`] | A [`Tile`] | `(&mut buffer, [width, height])`, with a depth for 3 |
//! | [`BlockElements<T>`](BlockElements) | For a block's first thread, `&mut T` | `&mut buffer` |
//! | [`BlockRows<T>`](BlockRows) | A share of its block's row | `(&mut buffer, [width, height])` |
//! | [`BlockTiles<T, W, H>`](BlockTiles), [`WarpTiles`] | A share of its block's or warp's tile | `(&mut buffer, [width, height])` |
//! | [`WarpElements<T>`](WarpElements), [`WarpRows<T>`](WarpRows) | As for a block, for a warp or a group of its lanes | The same |
//! | [`Single<T>`](Single) | For the launch's first thread, `&mut T` | `&mut buffer`, of one element |
//! | [`Zip<(A, B)>`](Zip) | A part of each view, with one index | A tuple of their arguments |
//! | [`Pitched<V>`](Pitched) | That of `V`, in some columns of a matrix | `(&mut buffer, [width, height], columns)` |
//!
//! [`Matrix`] is their counterpart for input.
//!
//! A `for` loop over a view gives the thread each of its parts, with the part's index. All threads
//! together get every part once, however few they are. `own` gives the first alone, which is a little
//! faster if the launch has a thread for each part.
//!
//! # Why this is sound
//!
//! The parts are numbered along the view's axes, and so are the threads: a launch with more axes than the
//! view has its further ones folded into the last. A thread gets the parts whose numbers equal its own
//! modulo the launch's extent, so no two threads get the same, in any shape. How the buffer is cut is
//! fixed by the view's type and by the host, so all threads agree on it. A view is not `Copy`, and using it
//! consumes or borrows it.

mod blocks;
mod chunks;
mod elements;
mod grid_stride;
mod matrix;
mod pitched;
mod single;
mod tiles;
#[cfg(target_os = "cuda")]
mod walk;
mod warp_tiles;
mod warps;
mod zip;

#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
use ptx_host::__private::Binder;

pub use self::blocks::{BlockElements, BlockRow, BlockRows, BlockTile, BlockTiles};
pub use self::chunks::{ArrayChunks, Chunks, Rows};
pub use self::elements::Elements;
pub use self::grid_stride::Parts;
pub use self::matrix::{Matrix, Window};
pub use self::pitched::Pitched;
#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
pub(crate) use self::pitched::locate;
pub use self::single::Single;
pub use self::tiles::{Tile, Tiles, Tiles3};
pub use self::warp_tiles::{WarpTile, WarpTiles};
pub use self::warps::{WarpElements, WarpRow, WarpRows};
pub use self::zip::Zip;

/// Implements `own` and iteration for a [`grid_stride::Partition`].
macro_rules! view {
    ([$($generics:tt)*] $view:ty => $item:ty) => {
        impl<$($generics)*> $view {
            /// The thread's first part with its index, unless there are more threads than parts.
            ///
            /// If there are fewer, the other parts stay as they are, and a debug build warns of that.
            #[inline(always)]
            #[cfg_attr(debug_assertions, track_caller)]
            pub fn own(self) -> Option<$item> {
                $crate::views::grid_stride::first_part(self)
            }

            /// The same view for a while, after which this one can be used again. `for .. in &mut view` does this.
            #[inline(always)]
            pub fn reborrow(&mut self) -> <Self as Partition>::Reborrowed<'_> {
                // SAFETY: only the lifetime differs. This view is borrowed meanwhile, and a thread's parts stay its own.
                unsafe { core::mem::transmute_copy(self) }
            }
        }

        impl<$($generics)*> IntoIterator for $view {
            type Item = $item;
            type IntoIter = $crate::views::Parts<Self>;

            #[inline(always)]
            fn into_iter(self) -> Self::IntoIter {
                $crate::views::Parts::new(self)
            }
        }

        impl<'s, $($generics)*> IntoIterator for &'s mut $view {
            type Item = <Self::IntoIter as Iterator>::Item;
            type IntoIter = $crate::views::Parts<<$view as Partition>::Reborrowed<'s>>;

            #[inline(always)]
            fn into_iter(self) -> Self::IntoIter {
                $crate::views::Parts::new(self.reborrow())
            }
        }

        $crate::misuse::refuse_indexing!([$($generics)*] $view: IndexesView);
    };
}

use view;

/// The items of a [`grid_stride::Partition`] that wraps a [`Raw`]. `'s` is the lifetime of `$reborrowed`.
macro_rules! parts {
    ($index:ty, $part:ty, <$s:lifetime> $reborrowed:ty) => {
        type Index = $index;
        type Part = $part;
        type Reborrowed<$s>
            = $reborrowed
        where
            Self: $s;

        #[inline(always)]
        fn assume_not_null(&self) {
            // SAFETY: not even an empty buffer is passed as null.
            unsafe { core::hint::assert_unchecked(!self.0.start.is_null()) }
        }
    };
}

use parts;

/// Implements [`grid_stride::Planar`] for a view that wraps a [`Raw`] of `T`.
macro_rules! planar {
    ([$($generics:tt)*] $view:ty, |$this:ident, $at:pat_param, $pitch:ident| $part:expr) => {
        // SAFETY: with a larger pitch, the parts only lie further apart.
        unsafe impl<$($generics)*> $crate::views::grid_stride::Planar for $view {
            type Element = T;
            type Shorter<'s> = Self::Reborrowed<'s> where Self: 's;

            fn at_address(start: u64, extent: [usize; 2]) -> Self {
                Self(Raw::at(start, extent))
            }

            #[inline(always)]
            fn width_and_height(&self) -> [usize; 2] {
                self.0.sizes
            }

            #[inline(always)]
            unsafe fn pitched_part(&self, $at: [usize; 3], $pitch: usize) -> (Self::Index, Self::Part) {
                let $this = self;
                // SAFETY: the part is there, and the caller asks once.
                unsafe { $part }
            }
        }
    };
}

use planar;

/// [`grid_stride::Partition::part`] of a planar view.
macro_rules! dense_part {
    () => {
        #[inline(always)]
        unsafe fn part(&self, at: [usize; 3]) -> (Self::Index, Self::Part) {
            // SAFETY: the caller answers for it, and the rows have no gaps.
            unsafe { $crate::views::grid_stride::Planar::pitched_part(self, at, self.0.sizes[0]) }
        }
    };
}

use dense_part;

/// A buffer as a kernel receives it: its start, and numbers that say how it is cut.
///
/// The backend knows it by its diagnostic item, and that no other argument reaches the buffer.
#[cfg_attr(target_os = "cuda", rustc_diagnostic_item = "ptx_view")]
#[repr(C)]
pub(crate) struct Raw<'a, T, const N: usize> {
    pub(crate) start: *mut T,
    pub(crate) sizes: [usize; N],
    borrow: core::marker::PhantomData<&'a mut [T]>,
}

impl<T, const N: usize> Raw<'_, T, N> {
    /// For the host, which never follows the pointer.
    #[inline]
    fn at(start: u64, sizes: [usize; N]) -> Self {
        Self {
            start: core::ptr::without_provenance_mut(start as usize),
            sizes,
            borrow: core::marker::PhantomData,
        }
    }
}

/// Where `[x, y]` is in a matrix of this width, or would be if the matrix went on.
#[inline(always)]
fn element_at<T>(start: *mut T, width: usize, [x, y]: [usize; 2]) -> *mut T {
    // In bytes, since LLVM would split a sum of elements and scale each term.
    start.wrapping_byte_add(y.wrapping_mul(width).wrapping_add(x).wrapping_mul(size_of::<T>()))
}

#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
pub(crate) type Buffer<'a, T> = &'a mut dyn ptx_host::cudarc::driver::DevicePtrMut<T>;

/// Binds a buffer whose length must be the product of `extent`.
#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
#[inline]
fn bind_extent<'v, T, const N: usize>(
    buffer: Buffer<'_, T>,
    extent: [usize; N],
    binder: &Binder<'_>,
) -> Result<Raw<'v, T, N>, ptx_host::Error> {
    check_extent(buffer.len(), extent, binder)?;
    Ok(Raw::at(binder.write(buffer)?[0], extent))
}

/// Binds all of a buffer.
#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
#[inline]
fn bind_length<'v, T>(buffer: Buffer<'_, T>, binder: &Binder<'_>) -> Result<Raw<'v, T, 1>, ptx_host::Error> {
    binder.write(buffer).map(|[start, length]| Raw::at(start, [length as usize]))
}

/// Tells the launch how a view is cut, in case it takes its shape from that.
#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
#[inline]
fn cover<V: grid_stride::Partition>(view: V, binder: &Binder<'_>) -> Result<V, ptx_host::Error> {
    binder.cover(|| ptx_host::__private::Parts {
        counts: grid_stride::counts(&view),
        axes: V::AXES,
        lanes: V::LANES,
    });
    Ok(view)
}

#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
#[inline]
fn check_extent<const N: usize>(
    length: usize,
    extent: [usize; N],
    binder: &Binder<'_>,
) -> Result<(), ptx_host::Error> {
    let is_too_long = extent.iter().any(|&size| size > isize::MAX as usize);
    if is_too_long
        || extent.iter().try_fold(1, |product: usize, &size| product.checked_mul(size)) != Some(length)
    {
        return Err(binder.refuse(std::format!(
            "the buffer has {length} elements, which is not the product of {extent:?}"
        )));
    }
    Ok(())
}

/// The fingerprint of a view of `T`s that is cut by these constants.
pub(crate) const fn layout<T: crate::DeviceCopy>(kind: &str, [a, b, c]: [usize; 3]) -> u64 {
    let fingerprint = crate::layout::Fingerprint::of::<usize>(kind).number(T::FINGERPRINT);
    fingerprint.number(a as u64).number(b as u64).number(c as u64).0
}
