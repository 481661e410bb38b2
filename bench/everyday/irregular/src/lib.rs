//! Kernels that work by warps, or write where their data says. Each is the twin of one in `twins.cu`.

#![no_std]
#![forbid(unsafe_code)]

use ptx_device::prelude::*;
use ptx_device::views::WarpElements;
use ptx_device::{Append, PlainCell};

ptx_device::embed!();

#[kernel]
pub fn matvec(a: Matrix<f32>, x: &[f32], y: WarpElements<f32>) {
    for (row, y) in y {
        let row = a.row(row);
        let sum = warp::reduce(warp::share(row.len()).map(|k| row[k] * x[k]).sum(), |a, b| a + b);
        if let Some(y) = y {
            *y = sum;
        }
    }
}

/// Relaxes the inner points of one colour of a chessboard, with a thread for each.
#[kernel]
pub fn redblack(colour: usize, [w, h]: [usize; 2], source: &[f32], u: &[PlainCell<f32>]) {
    let [column, y, _] = thread::position();
    let x = 2 * column + ((y + colour) & 1);
    if 0 < x && x + 1 < w && 0 < y && y + 1 < h {
        let i = y * w + x;
        u[i].set(0.25 * (u[i - 1].get() + u[i + 1].get() + u[i - w].get() + u[i + w].get() - source[i]));
    }
}

#[kernel]
pub fn compact(values: &[f32], least: f32, kept: Append<f32>) {
    if let Some(&value) = values.get(thread::index())
        && value > least
    {
        kept.push(value);
    }
}

const RUN: usize = 512;

/// Sorts each row of `RUN` keys.
#[kernel(block = RUN / 2)]
pub fn bitonic(rows: BlockTiles<u32, RUN, 1>) {
    let Some((_, mut row)) = rows.own() else { return };
    shared!(let keys: [PlainCell<u32>; RUN]);
    let keys = keys.sync();
    row.for_each(|[x, _], key| keys[x].set(*key));
    for stage in 1..=RUN.ilog2() {
        for level in (0..stage).rev() {
            block::sync();
            block::for_each_pair(&*keys, 1 << level, |i, [low, high]| {
                let (a, b) = (low.get(), high.get());
                if (a > b) == (i & 1 << stage == 0) {
                    low.set(b);
                    high.set(a);
                }
            });
        }
    }
    block::sync();
    row.fill(|[x, _]| keys[x].get());
}
