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
//! consumes it.

mod blocks;
mod chunks;
mod elements;
mod grid_stride;
mod matrix;
mod tiles;
#[cfg(target_os = "cuda")]
mod walk;
mod warp_tiles;

pub use self::blocks::{BlockElements, BlockRow, BlockRows, BlockTile, BlockTiles};
pub use self::chunks::{ArrayChunks, Chunks, Rows};
pub use self::elements::Elements;
pub use self::grid_stride::Parts;
pub use self::matrix::{Matrix, Window};
pub use self::tiles::{Tile, Tiles, Tiles3};
pub use self::warp_tiles::{WarpTile, WarpTiles};

/// Implements `own` and `IntoIterator` for a view that wraps a [`Raw`] and is a [`grid_stride::Partition`].
macro_rules! view {
    ([$($generics:tt)*] $view:ty => $item:ty) => {
        impl<$($generics)*> $view {
            /// The thread's first part with its index, unless there are more threads than parts.
            ///
            /// If there are fewer, the other parts stay as they are, and a debug build warns of that.
            #[inline(always)]
            #[cfg_attr(debug_assertions, track_caller)]
            pub fn own(self) -> Option<$item> {
                self.0.assume_not_null();
                $crate::views::grid_stride::first_part(self)
            }
        }

        impl<$($generics)*> IntoIterator for $view {
            type Item = $item;
            type IntoIter = $crate::views::Parts<Self>;

            #[inline(always)]
            fn into_iter(self) -> Self::IntoIter {
                self.0.assume_not_null();
                $crate::views::Parts::new(self)
            }
        }
    };
}

use view;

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
    /// Without this, testing an `Option` of a part would test its pointer too.
    #[inline(always)]
    fn assume_not_null(&self) {
        // SAFETY: not even an empty buffer is passed as null.
        unsafe { core::hint::assert_unchecked(!self.start.is_null()) }
    }
}

/// Where `[x, y]` is in a matrix of this width, or would be if the matrix went on.
#[inline(always)]
fn element_at<T>(start: *mut T, width: usize, [x, y]: [usize; 2]) -> *mut T {
    // In bytes, since LLVM would split a sum of elements and scale each term.
    start.wrapping_byte_add(y.wrapping_mul(width).wrapping_add(x).wrapping_mul(size_of::<T>()))
}

/// A [`Raw`] on the host.
#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
#[doc(hidden)]
#[repr(C)]
pub struct Wire<const N: usize>(u64, [usize; N]);

#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
pub(crate) type Buffer<'a, T> = &'a mut dyn ptx_host::cudarc::driver::DevicePtrMut<T>;

/// Binds a buffer whose length must be the product of `extent`.
#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
#[inline]
pub(crate) fn bind_extent<'s, T, const N: usize>(
    buffer: Buffer<'s, T>,
    extent: [usize; N],
    binder: &'s ptx_host::__private::Binder<'_>,
) -> Result<ptx_host::__private::Bound<'s, Wire<N>>, ptx_host::Error> {
    check_extent(buffer.len(), extent, binder)?;
    Ok(binder.write(buffer)?.map(|[address, _]| Wire(address, extent)))
}

#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
#[inline]
fn check_extent<const N: usize>(
    length: usize,
    extent: [usize; N],
    binder: &ptx_host::__private::Binder<'_>,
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
