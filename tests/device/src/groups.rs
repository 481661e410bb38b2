//! Operations among a few lanes, on the rows of accumulators too.

use ptx_device::half::{f16, f16x2};
use ptx_device::matrix::{A, Accumulator, B};
use ptx_device::prelude::*;
use ptx_device::warp::Group;

/// Associative and not commutative: it composes the maps `x * a + b`.
pub fn compose((a, b): (u32, u32), (c, d): (u32, u32)) -> (u32, u32) {
    (a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d))
}

pub fn map_of(thread: usize) -> (u32, u32) {
    (2 * thread as u32 + 3, thread as u32)
}

/// The lanes with a bit in `absent` exit, and each group repeats its work another number of times.
#[kernel(instances(<1>, <2>, <4>, <16>))]
pub fn in_groups<const LANES: usize>(absent: u32, output: Elements<[u32; 8]>) {
    let Some((i, output)) = output.own().filter(|_| absent >> warp::lane() & 1 == 0) else { return };
    for _ in 0..=i / LANES % 3 {
        let own = i as u32;
        *output = [
            Group::<LANES>::reduce(map_of(i), compose).1,
            Group::<LANES>::scan(map_of(i), compose).1,
            Group::<LANES>::exclusive_scan(map_of(i), (5, 7), compose).1,
            Group::<LANES>::ballot(i % 3 == 0),
            Group::<LANES>::shuffle(own, 1).unwrap_or(u32::MAX),
            Group::<LANES>::shuffle_up(own, 1).unwrap_or(u32::MAX),
            Group::<LANES>::shuffle_down(own, 3).unwrap_or(u32::MAX),
            Group::<LANES>::shuffle_xor(own, 2).unwrap_or(u32::MAX),
        ];
    }
}

/// `c = w * b`, where `w` is `scores` less the greatest of each row.
#[kernel(block = 32)]
pub fn shifted_product(scores: Matrix<f32>, b_transposed: Matrix<f16x2>, c: WarpTiles<f32, 8, 16>) {
    let halves = [0, 8].map(|left| Accumulator::<()>::default().map(|[x, y], ()| scores[[left + x, y]]));
    let top = halves[0].zip(halves[1]).map(|_, (left, right)| left.max(right)).reduce_rows(f32::max);
    let weights = halves.map(|half| half.zip(top).map(|_, (score, top)| f16::from_f32(score - top)));
    let mut sums = Accumulator::default();
    sums.multiply_add(A::from_accumulators(weights), B::from_fn(|at| b_transposed[at]));
    c.own().unwrap().1.store([0, 0], sums);
}
