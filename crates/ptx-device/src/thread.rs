//! Where the calling thread is in its launch.
//!
//! A launch is a grid of blocks of threads, each in up to three dimensions. Where threads are counted in
//! one row, `x` changes fastest.
//!
//! ```
//! use ptx_device::thread;
//!
//! /// Sums every `thread::count()`-th value, so that all threads together see each once.
//! fn own_share(values: &[u32]) -> u32 {
//!     values.iter().skip(thread::index()).step_by(thread::count()).sum()
//! }
//! ```

use ptx_abi::builtins::Coordinate;

use crate::builtins::on_device;

/// A position or a size along three axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Dim3 {
    pub x: u32,
    pub y: u32,
    pub z: u32,
}

impl From<Dim3> for [u32; 3] {
    #[inline(always)]
    fn from(Dim3 { x, y, z }: Dim3) -> Self {
        [x, y, z]
    }
}

macro_rules! registers {
    ($($(#[$attribute:meta])* $visibility:vis $name:ident: $x:ident $y:ident $z:ident;)*) => {$(
        $(#[$attribute])*
        #[inline(always)]
        $visibility fn $name() -> Dim3 {
            #[cfg(target_os = "cuda")]
            // SAFETY: reading these registers has no condition.
            unsafe {
                use core::arch::nvptx::*;
                Dim3 { x: $x(), y: $y(), z: $z() }
            }
            #[cfg(not(target_os = "cuda"))]
            crate::device_only()
        }
    )*};
}

registers! {
    /// The thread's position in its block.
    #[doc(alias = "threadIdx")]
    pub in_block: _thread_idx_x _thread_idx_y _thread_idx_z;
    /// How many threads a block has along each axis.
    #[doc(alias = "blockDim")]
    pub block_size: _block_dim_x _block_dim_y _block_dim_z;
    /// [`block`], for code that suits a grid of any dimensions.
    pub(crate) block_registers: _block_idx_x _block_idx_y _block_idx_z;
    /// How many blocks the grid has along each axis.
    #[doc(alias = "gridDim")]
    pub grid_size: _grid_dim_x _grid_dim_y _grid_dim_z;
}

/// Tells the link what a value stands for, and so how many dimensions the kernel expects of its launch.
macro_rules! coordinate {
    ($coordinate:ident, $axis:literal, $value:expr) => {{
        let (coordinate, value) = (Coordinate::$coordinate as u32, $value);
        on_device!([coordinate] crate::builtins::__ptx_coordinate(coordinate, $axis, value), else value)
    }};
}

/// The position of the thread's block in the grid.
#[doc(alias = "blockIdx")]
#[inline(always)]
pub fn block() -> Dim3 {
    let Dim3 { x, y, z } = block_registers();
    Dim3 { x, y: coordinate!(Block, 1, y as usize) as u32, z: coordinate!(Block, 2, z as usize) as u32 }
}

/// `major * size + minor`. It cannot wrap, since a launch has fewer than 2^63 threads. A debug build need not check.
#[inline(always)]
fn linearize(major: usize, size: u32, minor: u32) -> usize {
    major.wrapping_mul(size as usize).wrapping_add(minor as usize)
}

/// The thread's number in its block, below [`count_in_block`].
#[inline(always)]
pub fn index_in_block() -> usize {
    let (at, size) = (in_block(), block_size());
    at.z.wrapping_mul(size.y).wrapping_add(at.y).wrapping_mul(size.x).wrapping_add(at.x) as usize
}

/// How many threads a block has, at most 1024.
#[inline(always)]
pub fn count_in_block() -> usize {
    let size = block_size();
    // The mask changes nothing, but keeps the product from being widened to 64 bits.
    (size.x.wrapping_mul(size.y).wrapping_mul(size.z) & 0x7ff) as usize
}

/// The number of the thread's block in the grid, below [`block_count`].
#[inline(always)]
pub fn block_index() -> usize {
    let (at, size) = (block_registers(), grid_size());
    linearize(at.z.wrapping_mul(size.y).wrapping_add(at.y) as usize, size.x, at.x)
}

/// How many blocks the launch has.
#[inline(always)]
pub fn block_count() -> usize {
    let size = grid_size();
    linearize(size.z.wrapping_mul(size.y) as usize, size.x, 0)
}

/// A number that no other thread of the launch has, below [`count`].
#[inline(always)]
pub fn index() -> usize {
    coordinate!(Index, 0, linearize(block_index(), count_in_block() as u32, index_in_block() as u32))
}

/// How many threads the launch has.
#[inline(always)]
pub fn count() -> usize {
    coordinate!(Count, 0, block_count().wrapping_mul(count_in_block()))
}

/// The thread's `[x, y, z]` among all threads of the launch, within [`extent`].
#[inline(always)]
pub fn position() -> [usize; 3] {
    let (block, size, at) = (block_registers(), block_size(), in_block());
    [
        coordinate!(Position, 0, linearize(block.x as usize, size.x, at.x)),
        coordinate!(Position, 1, linearize(block.y as usize, size.y, at.y)),
        coordinate!(Position, 2, linearize(block.z as usize, size.z, at.z)),
    ]
}

/// How many threads the launch has along each axis.
#[inline(always)]
pub fn extent() -> [usize; 3] {
    let (grid, size) = (grid_size(), block_size());
    [
        coordinate!(Extent, 0, linearize(grid.x as usize, size.x, 0)),
        coordinate!(Extent, 1, linearize(grid.y as usize, size.y, 0)),
        coordinate!(Extent, 2, linearize(grid.z as usize, size.z, 0)),
    ]
}

/// The `z` of [`position`] and of [`extent`], for code that suits a launch of two dimensions as well.
#[inline(always)]
pub(crate) fn depth() -> (usize, usize) {
    let size = block_size().z;
    (linearize(block_registers().z as usize, size, in_block().z), linearize(grid_size().z as usize, size, 0))
}
