//! A rectangle or a box for each thread.

use core::marker::PhantomData;
use core::ops::{Index, IndexMut};

use super::grid_stride::Partition;
#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
use super::{Buffer, bind_extent, cover};
use super::{Raw, layout, parts, planar, view};
use crate::misuse::check_position;
use crate::{__bind, DeviceCopy, Param};

/// A matrix of which each thread gets tiles `W` wide and `H` high. Those at its edges are cut to fit.
///
/// A tile comes with the `[x, y]` of its first element. A launch needs a thread for each tile, not each element.
///
/// ```
/// use ptx_device::views::Tiles;
///
/// fn checkerboard(image: Tiles<u8, 8, 8>) {
///     for ([left, top], mut tile) in image {
///         let [width, height] = tile.size();
///         for y in 0..height {
///             for x in 0..width {
///                 tile[[x, y]] = if (left + top) % 16 == 0 { 255 } else { 0 };
///             }
///         }
///     }
/// }
/// ```
#[repr(transparent)]
pub struct Tiles<'a, T, const W: usize, const H: usize>(Raw<'a, T, 2>);

/// [`Tiles`] of a volume, each `D` deep.
#[repr(transparent)]
pub struct Tiles3<'a, T, const W: usize, const H: usize, const D: usize>(Raw<'a, T, 3>);

/// One of [`Tiles`] or [`Tiles3`]. It is indexed by `[x, y]` or `[x, y, z]`, from its own first element.
pub struct Tile<'a, T, const AXES: usize> {
    start: *mut T,
    size: [usize; AXES],
    /// The size of the whole buffer, gaps included.
    extent: [usize; AXES],
    borrow: PhantomData<&'a mut T>,
}

#[inline(always)]
fn offset<const AXES: usize>(at: [usize; AXES], extent: [usize; AXES]) -> usize {
    (0..AXES).rfold(0, |offset, axis| offset * extent[axis] + at[axis])
}

impl<'a, T, const AXES: usize> Tile<'a, T, AXES> {
    /// # Safety
    ///
    /// Tile number `at` starts within the output, and nothing else refers to its elements.
    #[inline(always)]
    unsafe fn cut(
        output: &Raw<'a, T, AXES>,
        full: [usize; AXES],
        at: [usize; 3],
        extent: [usize; AXES],
    ) -> ([usize; AXES], Self) {
        let origin = core::array::from_fn(|axis| at[axis] * full[axis]);
        let size = core::array::from_fn(|axis| full[axis].min(output.sizes[axis] - origin[axis]));
        // SAFETY: the caller answers for it.
        let start = unsafe { output.start.add(offset(origin, extent)) };
        (origin, Self { start, size, extent, borrow: PhantomData })
    }

    /// The size along each axis, which is less than the stated one at the output's edges.
    #[inline(always)]
    pub fn size(&self) -> [usize; AXES] {
        self.size
    }

    #[inline(always)]
    fn pointer(&self, at: [usize; AXES]) -> Option<*mut T> {
        let is_inside = (0..AXES).all(|axis| at[axis] < self.size[axis]);
        // SAFETY: the element is in the tile, and so in the buffer.
        is_inside.then(|| unsafe { self.start.add(offset(at, self.extent)) })
    }

    #[inline(always)]
    #[track_caller]
    fn checked(&self, at: [usize; AXES]) -> *mut T {
        check_position!("tile", at, self.size);
        // SAFETY: the element is in the tile, and so in the buffer.
        unsafe { self.start.add(offset(at, self.extent)) }
    }

    /// The element at a position, unless that is outside the tile.
    #[inline(always)]
    pub fn get(&self, at: [usize; AXES]) -> Option<&T> {
        // SAFETY: the tile's elements are its own.
        self.pointer(at).map(|element| unsafe { &*element })
    }

    /// The element at a position, unless that is outside the tile.
    #[inline(always)]
    pub fn get_mut(&mut self, at: [usize; AXES]) -> Option<&mut T> {
        // SAFETY: the tile's elements are its own, and it is borrowed.
        self.pointer(at).map(|element| unsafe { &mut *element })
    }
}

impl<T, const AXES: usize> Index<[usize; AXES]> for Tile<'_, T, AXES> {
    type Output = T;

    #[inline(always)]
    #[track_caller]
    fn index(&self, at: [usize; AXES]) -> &T {
        // SAFETY: as in `get`, whose `Option` would cost a test for null.
        unsafe { &*self.checked(at) }
    }
}

impl<T, const AXES: usize> IndexMut<[usize; AXES]> for Tile<'_, T, AXES> {
    #[inline(always)]
    #[track_caller]
    fn index_mut(&mut self, at: [usize; AXES]) -> &mut T {
        // SAFETY: as in `get_mut`.
        unsafe { &mut *self.checked(at) }
    }
}

macro_rules! tiles {
    ($($view:ident<$($size:ident),*>: $axes:literal, $padded:expr;)*) => {$(
        impl<T, $(const $size: usize),*> $view<'_, T, $($size),*> {
            /// The size of the whole output along each axis, in elements.
            #[inline(always)]
            pub fn extent(&self) -> [usize; $axes] {
                self.0.sizes
            }
        }

        // SAFETY: the tiles lie side by side.
        unsafe impl<'a, T, $(const $size: usize),*> Partition for $view<'a, T, $($size),*> {
            const AXES: usize = $axes;
            const PART: [usize; 3] = $padded;
            parts!([usize; $axes], Tile<'a, T, $axes>, <'s> $view<'s, T, $($size),*>);

            #[inline(always)]
            fn sizes(&self) -> [usize; 3] {
                core::array::from_fn(|axis| self.0.sizes.get(axis).copied().unwrap_or(1))
            }

            #[inline(always)]
            unsafe fn part(&self, at: [usize; 3]) -> (Self::Index, Self::Part) {
                // SAFETY: the caller asks once, for a tile that is there.
                unsafe { Tile::cut(&self.0, [$($size),*], at, self.0.sizes) }
            }
        }

        view!(['a, T, $(const $size: usize),*] $view<'a, T, $($size),*> => ([usize; $axes], Tile<'a, T, $axes>));

        // SAFETY: as for `Elements`.
        unsafe impl<T: DeviceCopy, $(const $size: usize),*> Param for $view<'_, T, $($size),*> {
            const LAYOUT: u64 = {
                assert!($($size > 0)&&*, "a tile needs at least one element");
                layout::<T>(stringify!($view), $padded)
            };
            type Scoped<'a> = $view<'a, T, $($size),*>;
            __bind!(<'a> |(buffer, extent): (Buffer<'a, T>, [usize; $axes]), binder| -> Self { cover(Self(bind_extent(buffer, extent, binder)?), binder) });
        }
    )*};
}

tiles! {
    Tiles<W, H>: 2, [W, H, 1];
    Tiles3<W, H, D>: 3, [W, H, D];
}

planar!(['a, T, const W: usize, const H: usize] Tiles<'a, T, W, H>, |tiles, at, pitch| {
    Tile::cut(&tiles.0, [W, H], at, [pitch, tiles.0.sizes[1]])
});
