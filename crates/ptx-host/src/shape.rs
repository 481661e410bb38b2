//! How many threads a launch has, and whether the kernel and the device allow that.

use cudarc::driver::sys::CUfunction_attribute::*;
use cudarc::driver::{DriverError, LaunchConfig};

use crate::Kernel;

/// A size in one to three dimensions: `n`, `[width, height]` or `[width, height, depth]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent([usize; 3]);

impl From<usize> for Extent {
    fn from(count: usize) -> Self {
        Self([count, 1, 1])
    }
}

impl From<[usize; 2]> for Extent {
    fn from([width, height]: [usize; 2]) -> Self {
        Self([width, height, 1])
    }
}

impl From<[usize; 3]> for Extent {
    fn from(sizes: [usize; 3]) -> Self {
        Self(sizes)
    }
}

/// The threads of a launch.
///
/// A count, `[width, height]` or `[width, height, depth]` converts to a shape with at least that many threads, in whole blocks. The blocks have
/// the size that the kernel states, or else 256 threads. A shape without threads launches nothing.
///
/// `..` converts to a shape with a thread, a warp or a block for each part of a `#[kernel]`'s views.
///
/// ```
/// use ptx_host::Shape;
///
/// let one_for_each_element = Shape::from(1_000_000);
/// let one_for_each_pixel = Shape::from([1920, 1080]);
/// let explicit = Shape::blocks([8, 8], [16, 16]).shared_bytes(4096);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Shape {
    size: Size,
    shared_bytes: usize,
    pub(crate) cooperative: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Size {
    Views,
    Count(usize),
    Threads([usize; 3]),
    Blocks { grid: [usize; 3], block: Option<[usize; 3]> },
}

impl Shape {
    fn of(size: Size) -> Self {
        Self { size, shared_bytes: 0, cooperative: false }
    }

    /// A `grid` of blocks that have `block` threads each.
    pub fn blocks(grid: impl Into<Extent>, block: impl Into<Extent>) -> Self {
        Self::of(Size::Blocks { grid: grid.into().0, block: Some(block.into().0) })
    }

    /// A `grid` of blocks of the size that the kernel states, or else of 256 threads in a row.
    pub fn grid(grid: impl Into<Extent>) -> Self {
        Self::of(Size::Blocks { grid: grid.into().0, block: None })
    }

    /// Gives each block this much dynamic shared memory.
    pub fn shared_bytes(self, bytes: usize) -> Self {
        Self { shared_bytes: bytes, ..self }
    }

    /// Runs all blocks at once, so that they can wait for each other. The launch fails if they do not fit.
    pub fn cooperative(self) -> Self {
        Self { cooperative: true, ..self }
    }

    #[inline]
    pub(crate) fn is_of_views(&self) -> bool {
        self.size == Size::Views
    }

    pub(crate) fn covering(self, Cover { grid, block }: Cover, limits: &Limits) -> Self {
        Self { size: Size::Blocks { grid: limits.in_whole_clusters(grid), block: Some(block) }, ..self }
    }

    #[inline]
    pub(crate) fn with_shared_within(self, [least, most]: [usize; 2], limits: &Limits) -> Self {
        self.shared_bytes(self.shared_bytes.max(least).max(most.min(limits.dynamic_shared_bytes)))
    }

    /// `None` if there are no threads. An error says what is wrong, and what would be right.
    #[inline]
    pub(crate) fn resolve(&self, limits: &Limits) -> Result<Option<LaunchConfig>, String> {
        let stated = limits.stated_block;
        let (grid, block) = match self.size {
            Size::Views => {
                return Err(
                    "`..` takes the shape from the views of a launch, and there is none; give a count"
                        .to_owned(),
                );
            }
            Size::Blocks { grid, block } => (grid, block.or(stated).unwrap_or([256, 1, 1])),
            Size::Count(count) => {
                let block = stated.unwrap_or([256, 1, 1]);
                (limits.in_whole_clusters([count.div_ceil(block.iter().product()), 1, 1]), block)
            }
            Size::Threads(threads) => {
                let block = stated.unwrap_or(default_block(threads));
                (limits.in_whole_clusters([0, 1, 2].map(|axis| threads[axis].div_ceil(block[axis]))), block)
            }
        };
        if grid.contains(&0) || block.contains(&0) {
            return Ok(None);
        }
        let shared_bytes = self.shared_bytes.max(limits.own_shared_bytes);
        limits.check(grid, block, shared_bytes)?;
        let triple = |[x, y, z]: [usize; 3]| (x as u32, y as u32, z as u32);
        let shared_mem_bytes = shared_bytes as u32;
        Ok(Some(LaunchConfig { grid_dim: triple(grid), block_dim: triple(block), shared_mem_bytes }))
    }
}

fn default_block(threads: [usize; 3]) -> [usize; 3] {
    match threads {
        [_, 1, 1] => [256, 1, 1],
        [_, _, 1] => [32, 8, 1],
        _ => [32, 4, 2],
    }
}

/// How a view is cut.
pub struct Parts {
    /// How many there are along each axis.
    pub counts: [usize; 3],
    /// The axes that the view has.
    pub axes: usize,
    /// How many threads share one, or `None` for a whole block.
    pub lanes: Option<usize>,
}

/// The least launch with an owner for each part of some views.
#[derive(Clone, Copy)]
pub(crate) struct Cover {
    grid: [usize; 3],
    block: [usize; 3],
}

impl Cover {
    /// The first view chooses the block.
    pub(crate) fn grow(earlier: Option<Self>, Parts { counts, axes, lanes }: Parts, limits: &Limits) -> Self {
        let axes = axes.min(limits.dimensions);
        // What the launch has no axis for is left to the view's loop.
        let counts = [0, 1, 2].map(|axis| if axis < axes { counts[axis] } else { counts[axis].min(1) });
        let own = || {
            default_block(if lanes == Some(1) {
                [0, 1, 2].map(|axis| usize::from(axis >= axes))
            } else {
                [1; 3]
            })
        };
        let block = earlier.map(|earlier| earlier.block).or(limits.stated_block).unwrap_or_else(own);
        let threads: usize = block.iter().product();
        let in_block = match (lanes, axes) {
            (None, _) => [1; 3],
            (Some(1), 2) => [block[0], block[1] * block[2], 1],
            (Some(1), 3) => block,
            (Some(lanes), _) => [(threads / lanes).max(1), 1, 1],
        };
        let grid = if counts.contains(&0) {
            [0; 3]
        } else {
            [0, 1, 2].map(|axis| counts[axis].div_ceil(in_block[axis]))
        };
        Self {
            grid: [0, 1, 2].map(|axis| grid[axis].max(earlier.map_or(0, |earlier| earlier.grid[axis]))),
            block,
        }
    }
}

impl From<std::ops::RangeFull> for Shape {
    fn from(_: std::ops::RangeFull) -> Self {
        Self::of(Size::Views)
    }
}

macro_rules! shape_from_extent {
    ($($extent:ty),*) => {$(
        impl From<$extent> for Shape {
            fn from(threads: $extent) -> Self {
                Self::of(Size::Threads(Extent::from(threads).0))
            }
        }
    )*};
}

shape_from_extent!([usize; 2], [usize; 3]);

impl From<usize> for Shape {
    fn from(count: usize) -> Self {
        Self::of(Size::Count(count))
    }
}

impl From<LaunchConfig> for Shape {
    fn from(config: LaunchConfig) -> Self {
        let sizes = |(x, y, z): (u32, u32, u32)| [x, y, z].map(|size| size as usize);
        Self::blocks(sizes(config.grid_dim), sizes(config.block_dim))
            .shared_bytes(config.shared_mem_bytes as usize)
    }
}

/// What one kernel can be launched with on one device.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub(crate) stated_block: Option<[usize; 3]>,
    cluster: Option<[u32; 3]>,
    pub(crate) dimensions: usize,
    /// Fewer than the device's own limit if the kernel needs many registers.
    pub(crate) block_threads: usize,
    pub(crate) dynamic_shared_bytes: usize,
    /// What the kernel's large buffers take of those. It then has no other use for them.
    own_shared_bytes: usize,
}

impl Limits {
    /// These are the same on every device from sm_75 on.
    const BLOCK: [usize; 3] = [1024, 1024, 64];
    const GRID: [usize; 3] = [i32::MAX as usize, 65_535, 65_535];

    pub(crate) fn of(kernel: &Kernel) -> Result<Self, DriverError> {
        let typed = kernel.signature.typed.as_ref();
        Ok(Self {
            stated_block: typed
                .and_then(|typed| typed.block)
                .map(|block| block.map(|size| size.max(1) as usize)),
            cluster: typed.and_then(|typed| typed.cluster),
            dimensions: typed.map_or(3, |typed| typed.dimensions as usize),
            own_shared_bytes: typed.map_or(0, |typed| typed.shared_bytes as usize),
            block_threads: kernel.attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            dynamic_shared_bytes: kernel.attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)?,
        })
    }

    #[inline]
    fn in_whole_clusters(&self, grid: [usize; 3]) -> [usize; 3] {
        let rounded = |size: usize, unit: u32| size.checked_next_multiple_of(unit as usize).unwrap_or(size);
        self.cluster.map_or(grid, |cluster| [0, 1, 2].map(|axis| rounded(grid[axis], cluster[axis])))
    }

    #[inline]
    fn check(&self, grid: [usize; 3], block: [usize; 3], shared_bytes: usize) -> Result<(), String> {
        let Self { dimensions, block_threads, dynamic_shared_bytes, .. } = *self;
        let exceeds = |sizes: [usize; 3], most: [usize; 3]| (0..3).any(|axis| sizes[axis] > most[axis]);
        let count = |sizes: [usize; 3]| sizes.into_iter().fold(1, usize::saturating_mul);
        Err(if let Some(stated) = self.stated_block.filter(|&stated| stated != block) {
            format!("it states blocks of {stated:?} threads, not {block:?}; use `Shape::grid`")
        } else if count(block) > block_threads || exceeds(block, Self::BLOCK) {
            format!(
                "a block of {block:?} threads is too large; use at most {block_threads} in all, and {:?} along the axes",
                Self::BLOCK
            )
        } else if exceeds(grid, Self::GRID) || count(grid).saturating_mul(count(block)) > isize::MAX as usize
        {
            format!(
                "a grid of {grid:?} blocks is too large; use at most {:?}, and a loop in the kernel",
                Self::GRID
            )
        } else if (dimensions..3).any(|axis| grid[axis] > 1 || block[axis] > 1) {
            format!("it states `dimensions = {dimensions}`, but the grid is {grid:?} and a block {block:?}")
        } else if let Some(cluster) = self.cluster.filter(|_| self.in_whole_clusters(grid) != grid) {
            format!("it states clusters of {cluster:?} blocks, and the grid {grid:?} is no multiple of that")
        } else if self.own_shared_bytes > dynamic_shared_bytes {
            format!(
                "its large shared buffers take {} bytes, and this device has room for {dynamic_shared_bytes}",
                self.own_shared_bytes
            )
        } else if shared_bytes > dynamic_shared_bytes {
            format!(
                "{shared_bytes} bytes of dynamic shared memory are too many; use at most {dynamic_shared_bytes}"
            )
        } else {
            return Ok(());
        })
    }
}
