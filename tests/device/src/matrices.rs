#[cfg(not(debug_assertions))]
use ptx_device::half::bf16;
use ptx_device::half::{f16, f16x2};
#[cfg(not(debug_assertions))]
use ptx_device::matrix::tf32;
use ptx_device::matrix::{A, Accumulator, B, Element, multiply_add_tiles};
use ptx_device::prelude::*;
use ptx_device::shared::Tile;

#[cfg_attr(debug_assertions, kernel(instances(<f16>, <i8>, <u8>)))]
#[cfg_attr(not(debug_assertions), kernel(instances(<f16>, <i8>, <u8>, <bf16>, <tf32>)))]
pub fn product<T: Element<Word: DeviceCopy, Sum: DeviceCopy>>(
    a: Matrix<<T as Element>::Word>,
    b_transposed: Matrix<<T as Element>::Word>,
    c: WarpTiles<<T as Element>::Sum, 8, 16>,
) {
    for (origin, mut tile) in c {
        let mut sums = Accumulator::default();
        sums.add_product::<T>(a, b_transposed, origin);
        tile.store([0, 0], sums);
    }
}

/// 32 rows by 16 columns, through shared memory. The rows of both inputs are four chunks long.
#[cfg_attr(debug_assertions, kernel(block = 32, instances(<f16>, <i8>)))]
#[cfg_attr(not(debug_assertions), kernel(block = 32, instances(<f16>, <i8>, <tf32>)))]
pub fn staged_product<T: Element<Sum: DeviceCopy>>(
    a: Matrix<Vector<<T as Element>::Chunk>>,
    b_transposed: Matrix<Vector<<T as Element>::Chunk>>,
    c: WarpTiles<<T as Element>::Sum, 16, 32>,
) {
    shared!(let mut tiles: (Tile<Vector<<T as Element>::Chunk>, 4, 32, 1>, Tile<Vector<<T as Element>::Chunk>, 4, 16>));
    let (a_part, b_part) = tiles.own();
    a_part.fill(|at| a[at]);
    b_part.fill(|at| b_transposed[at]);
    let ((a, b), mut sums) = (&*tiles.sync(), <[[Accumulator<<T as Element>::Sum>; 2]; 2]>::default());
    for x in [0, 2] {
        let rows = [0, 16].map(|y| A::<T>::from_shared(a, [x, y]));
        multiply_add_tiles(&mut sums, rows, [0, 8].map(|y| B::from_shared(b, [x, y])));
    }
    let (_, mut c) = c.own().unwrap();
    for (row, column) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
        c.store([8 * column, 16 * row], sums[row][column]);
    }
}

/// `c += a * b + x`, where `b` is the right half of 16 columns, and is not transposed.
#[kernel(block = 32)]
pub fn row_major_product(a: Matrix<[f16; 2]>, b: Matrix<Vector<[f16; 8]>>, c: WarpTiles<f64, 8, 16>) {
    shared!(let mut tile: Tile<Vector<[f16; 8]>, 2, 16>);
    tile.own().fill(|at| b[at]);
    let mut sums = Accumulator::<()>::default().map(|[x, _], ()| x as f32);
    let a = A::<f16>::from_fn(|at| f16x2::new(a[at]));
    sums.multiply_add(a, B::from_shared_row_major(&tile.sync(), [1, 0]));
    c.own().unwrap().1.update([0, 0], sums, |element, sum| *element += f64::from(sum));
}

/// 0: a lane has left. 1: the lanes are at two places. 2: an accumulator is stored askew.
#[kernel]
pub fn misuse(case: u32, c: WarpTiles<f32, 16, 16>) {
    let (a, b) = (A::<f16>::from_fn(|_| Default::default()), B::from_fn(|_| Default::default()));
    let mut sums = Accumulator::default();
    match (case, warp::lane()) {
        (0, 5) => return,
        (1, 0..16) => {
            sums.multiply_add(a, b);
            sums = sums.map(|_, sum| sum + 1.0);
            sums.multiply_add(a, b);
        }
        _ => sums.multiply_add(core::hint::black_box(a), b),
    }
    c.own().unwrap().1.store([if case == 2 { 2 } else { 0 }, 0], sums);
}

/// The widths of the two factors and the `[left, top]` are `usual`, but in lane 9 they are `odd`.
#[kernel(block = 32)]
pub fn uneven_product(words: &[f16x2], usual: [usize; 4], odd: [usize; 4]) {
    let [a, b, left, top] = if warp::lane() == 9 { odd } else { usual };
    let [a, b] = [a, b].map(|width| Matrix::new(&words[..width * 16], [width, 16]));
    Accumulator::default().add_product::<f16>(a, b, [left, top]);
}
