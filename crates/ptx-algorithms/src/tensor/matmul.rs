//! The product of two `bf16` matrices.
//!
//! A block stays on its multiprocessor, and takes one tile of the result after another. So its producer loads the next
//! tile's factors while its consumers store the last one. The two blocks of a cluster have tiles one above the other,
//! and share the right factor.

use ptx_device::half::bf16;
use ptx_device::pipeline::{Pipeline, Sums, Swizzled, TensorMap};
use ptx_device::prelude::*;
use ptx_device::{Closure, PlainCell};
use ptx_host::Shape;
use ptx_host::cudarc::driver::DevicePtr;
use ptx_host::cudarc::driver::sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT;

use super::padding::Padded;
use super::store::store;
use super::{expect, product};
use crate::job::{Length, refuse};
use crate::queue::Plan;
use crate::{Element, Sequence};

/// The rows of a tile: 64 for each of two consumers.
const HEIGHT: usize = 128;
/// The inner dimension of a step: 128 bytes, the widest swizzle.
const DEPTH: usize = 64;
const CLUSTER: usize = 2;
/// The clusters go across the result in bands of this many rows of them, so that their factors stay in the L2 cache.
const BAND: u32 = 8;

type Left = Swizzled<bf16, DEPTH, HEIGHT>;
type Right<const WIDTH: usize, const TRANSPOSED: bool> = Swizzled<bf16, WIDTH, DEPTH, TRANSPOSED>;

/// The first column and row of each of this block's tiles, where the clusters have a grid of `across` by `down`.
#[inline(always)]
fn tiles<const WIDTH: usize>([across, down]: [u32; 2]) -> impl Iterator<Item = [usize; 2]> {
    let (first, clusters) = (thread::block_index() / CLUSTER, (thread::block_count() / CLUSTER).max(1));
    (first as u32..across * down).step_by(clusters).map(move |tile| {
        let in_band = (BAND * across).max(1);
        let (top, within) = (tile / in_band * BAND, tile % in_band);
        let rows = (down - top).clamp(1, BAND);
        let (x, y) = ((within / rows) as usize, (top + within % rows) as usize);
        [x * WIDTH, (y * CLUSTER + thread::block_index() % CLUSTER) * HEIGHT]
    })
}

/// # Safety
///
/// `output` is a matrix of this `extent`.
#[kernel(block = 384, cluster = CLUSTER, dimensions = 1, min_blocks = 1)]
unsafe fn multiply<T: Element, const WIDTH: usize, const STAGES: usize, const TRANSPOSED: bool>(
    pipeline: Pipeline<(Left, Right<WIDTH, TRANSPOSED>), STAGES>,
    a: TensorMap<Left>,
    b: TensorMap<Right<WIDTH, TRANSPOSED>>,
    (output, extent): (&[PlainCell<T>], [usize; 2]),
    (grid, steps): ([u32; 2], u32),
    finish: impl Fn([usize; 2], f32) -> T,
) {
    // SAFETY: the tiles and the steps depend on the cluster alone, and so does the place of the right factor.
    unsafe {
        pipeline.run(
            |producer| {
                for [x, y] in tiles::<WIDTH>(grid) {
                    for k in (0..steps as usize).map(|step| step * DEPTH) {
                        producer.fill((a.at([k, y, 0]), b.at([x, k, 0]).for_cluster()));
                    }
                }
            },
            |consumer| {
                for [x, y] in tiles::<WIDTH>(grid) {
                    let mut sums = Sums::default();
                    consumer.add_products(&mut sums, steps, |(a, b)| (a, b));
                    store(sums, (output, extent), [x, y + consumer.first_row()], &finish);
                }
            },
        );
    }
}

/// The product of `a`, with `m` rows of `k`, and `b`, with `k` rows of `n`. It needs sm_80, and is fastest on sm_90a.
///
/// A factor whose rows do not all start at a multiple of 16 bytes is first copied to scratch memory.
#[doc(alias = "gemm")]
pub fn matmul<'a>(
    a: &'a dyn DevicePtr<bf16>,
    b: &'a dyn DevicePtr<bf16>,
    [m, n, k]: [usize; 3],
) -> Matmul<'a> {
    Matmul { a, b, sizes: [m, n, k] }
}

/// A [`matmul`] that [`map`](Self::map) makes a job.
#[must_use = "nothing runs until `map` makes it a job"]
pub struct Matmul<'a, const TRANSPOSED: bool = false, const WIDTH: usize = 256, const STAGES: usize = 4> {
    a: &'a dyn DevicePtr<bf16>,
    b: &'a dyn DevicePtr<bf16>,
    sizes: [usize; 3],
}

impl<'a, const TRANSPOSED: bool, const WIDTH: usize, const STAGES: usize>
    Matmul<'a, TRANSPOSED, WIDTH, STAGES>
{
    /// Takes `b` as its transpose, with `n` rows of `k`, as a linear layer stores its weights.
    pub fn transposed(self) -> Matmul<'a, true, WIDTH, STAGES> {
        Matmul { a: self.a, b: self.b, sizes: self.sizes }
    }

    /// Chooses the columns of a tile, which are 64, 128, 192 or 256, and the stages of its pipeline. Narrow tiles give a
    /// small product more blocks.
    // Once it is inlined, rustc no longer says who called it with bad numbers.
    #[inline(never)]
    pub fn with_tiles<const COLUMNS: usize, const RING: usize>(
        self,
    ) -> Matmul<'a, TRANSPOSED, COLUMNS, RING> {
        const {
            assert!(matches!(COLUMNS, 64 | 128 | 192 | 256), "a tile has 64, 128, 192 or 256 columns");
            let bytes = RING * (HEIGHT + COLUMNS) * DEPTH * size_of::<bf16>();
            assert!(
                RING >= 2 && bytes <= 226 << 10,
                "there must be 2 stages or more, of at most 226 KiB in all"
            );
        }
        Matmul { a: self.a, b: self.b, sizes: self.sizes }
    }

    /// `m` rows of `n` elements: what `finish` makes of each one's `[column, row]` and its sum. It must not wait for
    /// other threads.
    #[doc(alias = "epilogue")]
    pub fn map<T: Element>(
        self,
        finish: impl Closure<Function: Fn([usize; 2], f32) -> T> + 'a,
    ) -> Sequence<'a, T> {
        let Self { a, b, sizes: [m, n, k] } = self;
        Sequence::new("matmul", Length::of(product(&[m, n])), None, move |on, _, output| {
            let b_extent = if TRANSPOSED { [k, n] } else { [n, k] };
            expect("matmul", "a", a.len(), &[m, k])?;
            expect("matmul", "b", b.len(), &[b_extent[1], b_extent[0]])?;
            let grid = [n.div_ceil(WIDTH), m.div_ceil(CLUSTER * HEIGHT)];
            if product(&grid) == 0 {
                return Ok(());
            } else if product(&grid) > 1 << 28 {
                return Err(refuse("matmul", "output", "it has more than 2^28 tiles".to_owned()));
            }
            let multiprocessors = a.stream().context().attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
            let blocks = CLUSTER * product(&grid).min(multiprocessors as usize / CLUSTER).max(1);
            let work = (grid.map(|size| size as u32), k.div_ceil(DEPTH) as u32);
            let mut plan = Plan::default();
            let (a, b) = (Padded::plan(&mut plan, a, [k, m]), Padded::plan(&mut plan, b, b_extent));
            on.with(plan, |mut steps| {
                let (mut a_copy, mut b_copy) = (None, None);
                let (a, b) = (a.open(&mut steps, &mut a_copy)?, b.open(&mut steps, &mut b_copy)?);
                // SAFETY: the job has compared the output's length.
                let call = unsafe {
                    multiply::<T, WIDTH, STAGES, TRANSPOSED>((), a, b, (output, [n, m]), work, finish)
                };
                steps.launch(call, Shape::grid(blocks))
            })
        })
    }
}
