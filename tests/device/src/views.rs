//! Each kernel adds to every element a number that says where the view took it to be.

use ptx_device::matrix::Accumulator;
use ptx_device::prelude::*;
use ptx_device::shared::{Tile, Transposed};

pub fn mark([x, y]: [usize; 2]) -> u32 {
    (1 + x + 1000 * y) as u32
}

#[kernel]
pub fn block_elements(output: BlockElements<u32>) {
    for (i, element) in output {
        let everyone = block::count(true) == thread::count_in_block();
        if let Some(element) = element.filter(|_| everyone) {
            *element += mark([i, 0]);
        }
    }
}

#[kernel]
pub fn block_rows(output: BlockRows<u32>) {
    for (y, mut row) in output {
        row.own().for_each(|(x, element)| *element += mark([x, y]));
    }
}

#[kernel]
pub fn block_tiles(output: BlockTiles<u32, 7, 3>) {
    for ([left, top], mut tile) in output {
        tile.for_each(|[x, y], element| *element += mark([left + x, top + y]));
    }
}

#[kernel]
pub fn warp_tiles(output: WarpTiles<u32, 16, 16>) {
    for ([left, top], mut tile) in output {
        for start in [0, 8] {
            let marks = Accumulator::<()>::default().map(|[x, y], ()| mark([left + start + x, top + y]));
            tile.update([start, 0], marks, |element, mark| *element += mark);
        }
    }
}

/// The same through a shared tile and its transpose, in a block whose size the compiler knows.
#[kernel(block = [X, Y, Z], instances(<8, 4, 1>, <16, 2, 1>, <4, 3, 2>, <3, 1, 1>, <20, 1, 1>, <64, 2, 1>))]
pub fn staged_tiles<const X: usize, const Y: usize, const Z: usize>(output: BlockTiles<u32, 8, 10>) {
    shared!(let mut staged: (Tile<u32, 8, 10, 1>, Transposed<Tile<u32, 10, 8>>));
    for ([left, top], mut tile) in output {
        let (marks, transposed) = staged.own();
        marks.fill(|[x, y]| mark([left + x, top + y]));
        transposed.fill(|[x, y]| mark([left + x, top + y]));
        let all = staged.sync();
        tile.for_each(|[x, y], element| *element += 2 * all.0[y][x] - all.1[x][y]);
        staged = all.sync();
    }
}

#[kernel]
pub fn own_block_tile(output: BlockTiles<u32, 7, 3>) {
    if let Some(([left, top], mut tile)) = output.own() {
        tile.for_each(|[x, y], element| *element += mark([left + x, top + y]));
    }
}

#[kernel]
pub fn own_warp_tile(output: WarpTiles<u32, 8, 16>) {
    if let Some(([left, top], mut tile)) = output.own() {
        let marks = Accumulator::<()>::default().map(|[x, y], ()| mark([left + x, top + y]));
        tile.update([0, 0], marks, |element, mark| *element += mark);
    }
}

/// With a width of 2^62, the start of every fourth tile is 0 modulo 2^64.
#[kernel(instances(<5>, <0x4000_0000_0000_0000>))]
pub fn own_tile<const W: usize>(output: Tiles<u32, W, 3>) {
    if let Some(([left, top], mut tile)) = output.own() {
        let [width, height] = tile.size();
        for (x, y) in (0..width).flat_map(|x| (0..height).map(move |y| (x, y))) {
            tile[[x, y]] += mark([left + x, top + y]);
        }
    }
}

/// The first and the last element of a window at each origin, or zeros.
#[kernel]
pub fn window_corners(matrix: Matrix<u32>, origins: &[[usize; 2]], output: Elements<[u32; 2]>) {
    for (i, corners) in output {
        if let Some(window) = matrix.window::<3, 2>(origins[i]) {
            *corners = [window[[0, 0]], window[[2, 1]]];
        }
    }
}

/// Copies the window at `[1, 2]` through shared memory.
#[kernel(block = THREADS, instances(<4>, <8>, <24>, <32>, <100>))]
pub fn copy_window<const THREADS: usize>(matrix: Matrix<u32>, output: BlockTiles<u32, 8, 10>) {
    let window = matrix.window::<8, 10>([1, 2]).unwrap();
    shared!(let mut staged: Tile<u32, 8, 10>);
    staged.own().fill(|at| window[at]);
    let all = staged.sync();
    output.own().unwrap().1.fill(|[x, y]| all[y][x]);
}
