//! A kernel for each kind of parameter, for `programs/arrays.py`.

use core::sync::atomic::Ordering::Relaxed;

use ptx_device::half::f16;
use ptx_device::matrix::Accumulator;
use ptx_device::prelude::*;
use ptx_device::views::{Pitched, Single, WarpElements, WarpRows, Zip};
use ptx_device::{Append, Param, PlainCell};

ptx_device::embed!();

/// Adds `a * x` to `y`.
///
/// """ and \ and é stay text.
#[kernel]
pub fn saxpy(a: f32, x: &[f32], y: Elements<f32>) {
    for (i, y) in y {
        *y += a * x[i];
    }
}

#[kernel]
pub fn transpose(from: Pitched<Matrix<i16>>, to: Pitched<Elements<i16, 2>>) {
    for ([x, y], to) in to {
        *to = from[[y, x]];
    }
}

/// Adds to each element the number of its part. `own` shows whether the launch has an owner for every part.
macro_rules! number_parts {
    ($($name:ident: $view:ty, |$index:pat_param, $part:pat_param| $body:expr;)*) => {$(
        #[kernel]
        pub fn $name(view: $view) {
            if let Some(($index, $part)) = view.own() {
                $body
            }
        }
    )*};
}

number_parts! {
    elements3: Elements<usize, 3>, |[x, y, z], it| *it += x + 100 * y + 10_000 * z;
    array_chunks: ArrayChunks<usize, 3>, |i, it| it.fill(i);
    chunks: Chunks<usize>, |i, it| it.fill(i);
    rows: Rows<usize>, |y, it| it.fill(y);
    tiles: Tiles<usize, 2, 3>, |[x, y], mut it| it[[0, 0]] = x + 100 * y;
    tiles3: Tiles3<usize, 2, 3, 4>, |[x, y, z], mut it| it[[0, 0, 0]] = x + 100 * y + 10_000 * z;
    block_elements: BlockElements<usize>, |i, it| it.into_iter().for_each(|it| *it = i);
    block_rows: BlockRows<usize>, |y, mut it| it.own().for_each(|(_, it)| *it = y);
    block_tiles: BlockTiles<usize, 2, 3>, |[x, y], mut it| it.fill(|_| x + 100 * y);
    warp_elements: WarpElements<usize, 8>, |i, it| it.into_iter().for_each(|it| *it = i);
    warp_rows: WarpRows<usize>, |y, mut it| it.own().for_each(|(_, it)| *it = y);
    warp_tiles: WarpTiles<usize, 8, 16>, |[x, y], mut it| it.update([0, 0], Accumulator::<f32>::default(), |it, _| *it = x + 100 * y);
}

#[derive(Clone, Copy, DeviceCopy)]
#[repr(u8)]
pub enum Step {
    Stay,
    Scale { by: f16 },
}

#[derive(Param)]
pub struct Field<'a> {
    step: Step,
    offsets: Option<&'a [f64]>,
    weights: Matrix<'a, f64>,
}

#[kernel]
pub fn advance(field: Field, (lambda, stream): (u8, bool), pairs: Zip<(Elements<[f64; 2]>, Elements<i32>)>) {
    let scale = if let Step::Scale { by } = field.step { f64::from(by.to_f32()) } else { 1.0 };
    for (i, (point, count)) in pairs {
        *point =
            [0, 1].map(|x| scale * field.weights[[x, i]] + field.offsets.map_or(0.0, |offsets| offsets[i]));
        *count += i32::from(lambda) + i32::from(stream);
    }
}

#[derive(Clone, Copy, DeviceCopy, Plain)]
#[repr(C)]
pub struct Particle {
    kind: u8,
    position: [f32; 2],
}

#[kernel]
pub fn census(particles: &[Particle], kinds: &[Atomic<u32>], heights: &[PlainCell<f32>], first: Append<u64>) {
    let Some(&Particle { kind, position }) = particles.get(thread::index()) else { return };
    kinds[usize::from(kind)].fetch_add(1, Relaxed);
    heights[thread::index()].set(position[1]);
    if kind == 0 {
        first.push(thread::index() as u64);
    }
}

#[derive(Clone, Copy, Debug, DeviceCopy)]
#[repr(C)]
pub struct TooLarge {
    by: i64,
}

/// Python has all three names.
#[kernel]
pub fn wait(stream: i64, lambda: &i64, result: Single<i64>) -> Result<(), TooLarge> {
    result.set(stream);
    if stream > *lambda { Err(TooLarge { by: stream - lambda }) } else { Ok(()) }
}

#[kernel]
pub fn count_threads(expected: usize) {
    assert_eq!(thread::count(), expected);
}

#[derive(Clone, Copy, DeviceCopy)]
pub struct Unordered(u8, u32);

#[kernel]
pub fn left_out(_values: &[Unordered]) {}

type Tile = ptx_device::pipeline::Swizzled<f16, 64, 64>;

#[kernel]
pub fn with_pipeline(_ring: ptx_device::pipeline::Pipeline<Tile, 2>) {}

#[kernel]
pub fn with_maps(_maps: [Option<ptx_device::pipeline::TensorMap<Tile>>; 2]) {}
