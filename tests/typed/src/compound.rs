//! Parameters that hold other parameters, and views of views.

use core::ops::Mul;

use ptx_device::Param;
use ptx_device::prelude::*;
use ptx_device::views::{Pitched, Single, WarpElements, WarpRows, Zip};

#[derive(Param)]
pub struct Layer<'a, T, const N: usize> {
    pub tiny: u8,
    pub weights: [&'a [T]; N],
    pub bias: Option<&'a [T]>,
    pub scale: (Option<T>, bool),
}

#[derive(Param)]
pub struct Job<'a> {
    pub layer: Layer<'a, u32, 2>,
    pub output: Elements<'a, u32>,
    pub copy: Option<Elements<'a, u32>>,
}

#[kernel]
pub fn run_job(job: Job) {
    let Layer { tiny, weights: [a, b], bias, scale: (scale, is_doubled) } = job.layer;
    let value = |i: usize| {
        ((u32::from(tiny) + a[i] * b[i] + bias.map_or(0, |bias| bias[i])) * scale.unwrap_or(1))
            << u32::from(is_doubled)
    };
    for (i, element) in job.output.into_iter().chain(job.copy.into_iter().flatten()) {
        *element = value(i);
    }
}

/// Its type is inferred through an array and a tuple.
#[kernel(instances(<f32>, <u8>))]
pub fn products<T: DeviceCopy + Mul<Output = T>>([a, b]: [T; 2], (c, _): (T, u8), result: Single<T>) {
    result.set(a * b * c);
}

#[kernel]
pub fn add_bias(bias: Option<&[f32]>, values: Elements<f32>) {
    for (i, value) in values {
        *value += bias.map_or(1.0, |bias| bias[i]);
    }
}

#[kernel]
pub fn split(views: Zip<(Elements<u32>, ArrayChunks<u8, 2>, Rows<u16>)>) {
    for (i, (whole, bytes, row)) in views {
        (*whole, *bytes) = (i as u32, [i as u8, (i >> 8) as u8]);
        row.fill(i as u16);
    }
}

#[kernel]
pub fn walk_twice(mut planes: Zip<(Elements<u32, 2>, Pitched<Elements<u32, 2>>)>) {
    for ([x, y], (first, _)) in &mut planes {
        *first = mark([x, y]);
    }
    for (_, (first, second)) in planes.reborrow() {
        *second += *first;
    }
}

pub fn mark([x, y]: [usize; 2]) -> u32 {
    (1 + x + 1000 * y) as u32
}

type Pitch<V> = Pitched<V>;

/// Each view adds the input, by `own` alone.
#[kernel]
pub fn add_columns(
    input: Pitch<Matrix<u32>>,
    (rows, tiles): (Pitch<Rows<u32>>, Pitch<Tiles<u32, 2, 3>>),
    (block_rows, block_tiles): (Pitch<BlockRows<u32>>, Pitch<BlockTiles<u32, 4, 2>>),
    warp_rows: Pitch<WarpRows<u32, 4>>,
) {
    if let Some((y, row)) = rows.own() {
        row.iter_mut().zip(input.row(y)).for_each(|(element, value)| *element += value);
    }
    if let Some(([left, top], mut tile)) = tiles.own() {
        let [width, height] = tile.size();
        (0..width * height)
            .map(|i| [i % width, i / width])
            .for_each(|[x, y]| tile[[x, y]] += input[[left + x, top + y]]);
    }
    if let Some((y, mut row)) = block_rows.own() {
        row.own().for_each(|(x, element)| *element += input.get([x, y]).unwrap());
    }
    if let Some(([left, top], mut tile)) = block_tiles.own() {
        tile.for_each(|[x, y], element| *element += input[[left + x, top + y]]);
    }
    if let Some((y, mut row)) = warp_rows.own() {
        row.own().for_each(|(x, element)| *element += input[[x, y]]);
    }
}

#[kernel]
pub fn count_lanes(warps: WarpElements<u32>, groups: WarpElements<u32, 2>) {
    for (i, element) in warps {
        let lanes = warp::ballot(true).count_ones();
        element.into_iter().for_each(|element| *element += i as u32 + lanes);
    }
    for (i, element) in groups {
        let lanes = warp::Group::<2>::ballot(true).count_ones();
        element.into_iter().for_each(|element| *element += i as u32 + lanes);
    }
}

#[kernel]
pub fn look_up(matrix: Matrix<u8>, at: [usize; 2], result: Single<u8>) {
    result.set(matrix[at]);
}
