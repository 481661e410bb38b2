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
    ($($(#[$attribute:meta])* $name:ident: $x:ident $y:ident $z:ident;)*) => {$(
        $(#[$attribute])*
        #[inline(always)]
        pub fn $name() -> Dim3 {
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
    in_block: _thread_idx_x _thread_idx_y _thread_idx_z;
    /// How many threads a block has along each axis.
    #[doc(alias = "blockDim")]
    block_size: _block_dim_x _block_dim_y _block_dim_z;
    /// The position of the thread's block in the grid.
    #[doc(alias = "blockIdx")]
    block: _block_idx_x _block_idx_y _block_idx_z;
    /// How many blocks the grid has along each axis.
    #[doc(alias = "gridDim")]
    grid_size: _grid_dim_x _grid_dim_y _grid_dim_z;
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
    let (at, size) = (block(), grid_size());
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
    linearize(block_index(), count_in_block() as u32, index_in_block() as u32)
}

/// How many threads the launch has.
#[inline(always)]
pub fn count() -> usize {
    block_count().wrapping_mul(count_in_block())
}

/// The thread's `[x, y, z]` among all threads of the launch, within [`extent`].
#[inline(always)]
pub fn position() -> [usize; 3] {
    let (block, size, at) = (block(), block_size(), in_block());
    [
        linearize(block.x as usize, size.x, at.x),
        linearize(block.y as usize, size.y, at.y),
        linearize(block.z as usize, size.z, at.z),
    ]
}

/// How many threads the launch has along each axis.
#[inline(always)]
pub fn extent() -> [usize; 3] {
    let (grid, size) = (grid_size(), block_size());
    [
        linearize(grid.x as usize, size.x, 0),
        linearize(grid.y as usize, size.y, 0),
        linearize(grid.z as usize, size.z, 0),
    ]
}
