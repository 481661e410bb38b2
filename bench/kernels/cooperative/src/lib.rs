//! Kernels that use the device library. Each is the twin of the one with its name in `cooperative.cu`.

#![no_std]
#![forbid(unsafe_code)]

use core::sync::atomic::Ordering::Relaxed;

use ptx_device::half::{f16, f16x2};
use ptx_device::math::{erfc, rsqrt};
use ptx_device::matrix::Accumulator;
use ptx_device::prelude::*;
use ptx_device::shared::{Tile, Transposed};

ptx_device::embed!();

pub type Float4 = Vector<[f32; 4]>;

#[kernel(block = 256, dimensions = 1)]
pub fn dot(x: &[f32], y: &[f32], total: &Atomic<f32>) {
    let (mut i, mut sum) = (thread::index(), 0.0);
    while i < x.len().min(y.len()) {
        sum += x[i] * y[i];
        i += thread::count();
    }
    let sum = block::reduce(sum, |a, b| a + b);
    if thread::index_in_block() == 0 {
        total.fetch_add(sum, Relaxed);
    }
}

/// One block for each row of 1,024 values.
#[kernel(block = 256, dimensions = 1)]
pub fn softmax(input: &[Float4], output: Elements<Float4>) {
    let row = &input.as_chunks::<256>().0[thread::block_index()];
    let [a, b, c, d] = *row[thread::index_in_block()];
    let top = block::reduce(a.max(b).max(c.max(d)), f32::max);
    let powers = [a, b, c, d].map(|value| (value - top).exp());
    let scale = 1.0 / block::reduce(powers.iter().sum::<f32>(), |a, b| a + b);
    if let Some((_, output)) = output.own() {
        *output = Vector::new(powers.map(|power| power * scale));
    }
}

/// The inclusive prefix sum within each block.
#[kernel(block = 256, dimensions = 1)]
pub fn scan(input: &[u32], output: Elements<u32>) {
    let sum = block::scan(input.get(thread::index()).copied().unwrap_or(0), u32::wrapping_add);
    if let Some((_, output)) = output.own() {
        *output = sum;
    }
}

/// One block for each tile of the output.
#[kernel(block = [32, 8], dimensions = 2)]
pub fn transpose(input: Matrix<f32>, output: BlockTiles<f32, 32, 32>) {
    let Some(([top, left], mut output)) = output.own() else { return };
    shared!(let mut tile: Tile<f32, 32, 32, 1>);
    tile.own().fill(|[x, y]| input.get([left + x, top + y]).copied().unwrap_or(0.0));
    let tile = tile.sync();
    output.fill(|[x, y]| tile[x][y]);
}

/// `c = a * b` for square matrices whose size is a multiple of 64: 64 by 64 for a block, 4 by 4 for a thread.
#[kernel(block = [16, 16], dimensions = 2)]
pub fn sgemm(a: Matrix<f32>, b: Matrix<f32>, c: Tiles<f32, 4, 4>) {
    let (block, own) = (thread::block(), thread::in_block());
    let [top, left, x, y] = [64 * block.y, 64 * block.x, 4 * own.x, 4 * own.y].map(|at| at as usize);
    shared!(let mut tiles: (Transposed<Tile<f32, 64, 16, 4>>, Tile<f32, 64, 16>));
    let mut sums = [[0.0; 4]; 4];
    for start in (0..a.extent()[0] / 16).map(|step| 16 * step) {
        let a = a.window::<16, 64>([start, top]).expect("the size is a multiple of 64");
        let b = b.window::<64, 16>([left, start]).expect("the size is a multiple of 64");
        let (a_part, b_part) = tiles.own();
        a_part.fill(|at| a[at]);
        b_part.fill(|at| b[at]);
        let loaded = tiles.sync();
        let (a_tile, b_tile) = &*loaded;
        for k in 0..16 {
            hint::unroll::<2>();
            for (row, a) in sums.iter_mut().zip(&a_tile[k][y..]) {
                row.iter_mut().zip(&b_tile[k][x..]).for_each(|(sum, b)| *sum += a * b);
            }
        }
        tiles = loaded.sync();
    }
    let (_, mut c) = c.own().expect("the size is a multiple of 64");
    assert!(c.size()[0] == 4 && c.size()[1] == 4, "the size is a multiple of 64");
    for (y, row) in sums.iter().enumerate() {
        for (x, &sum) in row.iter().enumerate() {
            c[[x, y]] = sum;
        }
    }
}

/// The number of bodies is a multiple of 256. The last element of each is its mass.
#[kernel(block = 256, dimensions = 1)]
pub fn nbody(bodies: &[Float4], softening: f32, accelerations: Elements<Float4>) {
    let (pieces, _) = bodies.as_chunks::<256>();
    let (own, mut sum) = (pieces[thread::block_index()][thread::index_in_block()], [0.0; 4]);
    shared!(let mut tile: [Float4; 256]);
    for piece in pieces {
        tile.own().fill(|k| piece[k]);
        let others = tile.sync();
        for other in others.iter() {
            let [dx, dy, dz] = [0, 1, 2].map(|axis| other[axis] - own[axis]);
            let inverse = rsqrt(dx * dx + dy * dy + dz * dz + softening);
            let pull = other[3] * inverse * inverse * inverse;
            sum = [sum[0] + dx * pull, sum[1] + dy * pull, sum[2] + dz * pull, 0.0];
        }
        tile = others.sync();
    }
    if let Some((_, acceleration)) = accelerations.own() {
        *acceleration = Vector::new(sum);
    }
}

#[kernel(block = 256, dimensions = 1)]
pub fn black_scholes(
    spot: &[f32],
    strike: &[f32],
    years: &[f32],
    rate: f32,
    volatility: f32,
    call: Elements<f32>,
) {
    let Some((i, call)) = call.own() else { return };
    let (spot, strike, years) = (spot[i], strike[i], years[i]);
    let spread = volatility * years.sqrt();
    let d1 = ((spot / strike).ln() + (rate + 0.5 * volatility * volatility) * years) / spread;
    let normal = |d: f32| 0.5 * erfc(-core::f32::consts::FRAC_1_SQRT_2 * d);
    *call = spot * normal(d1) - strike * (-rate * years).exp() * normal(d1 - spread);
}

/// `c = a * b`, whose inner size is a multiple of 16: a tile of 16 rows and 8 columns for each warp.
#[kernel(block = 256, dimensions = 2)]
pub fn hgemm(a: Matrix<f16x2>, b_transposed: Matrix<f16x2>, c: WarpTiles<f32, 8, 16>) {
    let Some((origin, mut c)) = c.own() else { return };
    let mut sums = Accumulator::default();
    sums.add_product::<f16>(a, b_transposed, origin);
    c.store([0, 0], sums);
}
