//! Products on the tensor cores. The elements are small integers, so every sum is exact.

use ptx_device::half::{f16, f16x2};
use ptx_device::vector::Vector;
use ptx_host::cudarc::driver::CudaSlice;
use ptx_host::{Error, Shape};
use ptx_tests::{assert_mentions, download, in_own_process, stream, with_race_checks};

use crate::kernels::matrices::*;
use crate::{each, output_of, panic_of, upload};

/// From `least` on, in no pattern that a mixed-up layout would keep.
fn matrix(count: usize, seed: usize, least: i32) -> Vec<i32> {
    each(count, |i| least + ((i + seed) * (i + 7) % 1009 % 97) as i32)
}

/// `a * b`, where `b` is transposed, and both have rows of `k`.
fn multiply(a: &[i32], b: &[i32], k: usize) -> Vec<i32> {
    let dot = |a: &[i32], b: &[i32]| a.iter().zip(b).map(|(a, b)| a * b).sum();
    a.chunks(k).flat_map(|row| b.chunks(k).map(move |column| dot(row, column))).collect()
}

fn pack<T, W, const N: usize>(values: &[i32], element: fn(i32) -> T, word: fn([T; N]) -> W) -> Vec<W> {
    values.as_chunks().0.iter().map(|chunk| word(chunk.map(element))).collect()
}

fn half(value: i32) -> f16 {
    f16::from_f32(value as f32)
}

#[test]
fn each_type_multiplies() {
    macro_rules! check {
        ($ty:ty, $least:literal, $element:expr, $word:expr) => {
            // One batch of steps, and two more.
            let (words, k) = (48, 48 * 4 / size_of::<$ty>());
            let (a, b) = (matrix(32 * k, 1, $least), matrix(24 * k, 2, $least));
            let [left, right] = [&a, &b].map(|values| upload(&pack(values, $element, $word)));
            let run = |c: &mut CudaSlice<_>| {
                product::<$ty>((&left, [words, 32]), (&right, [words, 24]), (c, [24, 32]))
                    .run(stream(), Shape::blocks(1, 64))
            };
            assert_eq!(
                Vec::from_iter(output_of(24 * 32, run).into_iter().map(f64::from)),
                Vec::from_iter(multiply(&a, &b, k).into_iter().map(f64::from))
            );
        };
    }
    check!(f16, -40, half, f16x2::new);
    check!(i8, -40, |x| x as i8, Vector::new);
    check!(u8, 100, |x| x as u8, Vector::new);
    #[cfg(not(debug_assertions))]
    {
        use ptx_device::half::{bf16, bf16x2};
        use ptx_device::matrix::tf32;
        check!(bf16, -40, |x| bf16::from_f32(x as f32), bf16x2::new);
        check!(tf32, -40, |x| tf32::from_f32(x as f32), |[word]| word);
    }
}

#[test]
fn factors_load_from_shared_memory() {
    macro_rules! check {
        ($ty:ty, $element:expr) => {
            let k = 64 / size_of::<$ty>();
            let (a, b) = (matrix(32 * k, 3, -40), matrix(16 * k, 4, -40));
            let [left, right] = [&a, &b].map(|values| upload(&pack(values, $element, Vector::new)));
            let run = |c: &mut CudaSlice<_>| {
                staged_product::<$ty>((&left, [4, 32]), (&right, [4, 16]), (c, [16, 32])).run(stream(), 1)
            };
            assert_eq!(
                Vec::from_iter(output_of(16 * 32, run).into_iter().map(f64::from)),
                Vec::from_iter(multiply(&a, &b, k).into_iter().map(f64::from))
            );
        };
    }
    with_race_checks(|| {
        check!(f16, half);
        check!(i8, |x| x as i8);
        #[cfg(not(debug_assertions))]
        {
            use ptx_device::matrix::tf32;
            check!(tf32, |x| tf32::from_f32(x as f32));
        }
    });
}

#[test]
fn a_row_major_factor_is_transposed_as_it_is_loaded() {
    let (a, b, mut c) = (matrix(256, 5, -40), matrix(256, 6, -40), upload(&[0.5; 128]));
    let (left, right) = (upload(&pack(&a, half, |pair| pair)), upload(&pack(&b, half, Vector::new)));
    row_major_product((&left, [8, 16]), (&right, [2, 16]), (&mut c, [8, 16])).run(stream(), 1).unwrap();
    let product = multiply(&a, &each(128, |i| b[i % 16 * 16 + 8 + i / 16]), 16);
    assert_eq!(download(&c), each(128, |i| 0.5 + f64::from(product[i]) + (i % 8) as f64));
}

#[track_caller]
fn assert_panics(phrase: &str, run: impl FnOnce() -> Result<(), Error>) {
    in_own_process(|| assert_mentions(&panic_of(run()).message, &[phrase]));
}

fn misused(case: u32, threads: usize) -> Result<(), Error> {
    misuse(case, (&mut upload(&[0.0; 256]), [16, 16])).run(stream(), Shape::blocks(1, threads))
}

#[test]
fn a_lane_that_has_left_is_a_panic() {
    assert_panics("all 32 lanes", || misused(0, 32));
}

#[test]
fn a_warp_that_is_not_full_is_a_panic() {
    assert_panics("all 32 lanes", || misused(3, 31));
}

#[test]
fn lanes_at_different_calls_are_a_panic() {
    assert_panics("all 32 lanes", || misused(1, 32));
}

#[test]
fn a_store_to_the_elements_of_other_lanes_is_a_panic() {
    assert_panics("multiple of [8, 16]", || misused(2, 32));
}

#[test]
fn rows_outside_a_factor_are_a_panic() {
    assert_panics("not within the factors", || {
        let words = upload(&[f16x2::default(); 8 * 15]);
        product::<f16>((&words, [8, 15]), (&words, [8, 15]), (&mut upload(&[0.0; 128]), [8, 16]))
            .run(stream(), 1)
    });
}

#[test]
fn a_product_takes_any_number_of_steps() {
    for words in (0..=72).step_by(8) {
        let (a, b) = (matrix(16 * 2 * words, 7, -40), matrix(16 * 2 * words, 8, -40));
        let [left, right] = [&a, &b].map(|values| upload(&pack(values, half, f16x2::new)));
        let run = |c: &mut CudaSlice<_>| {
            product::<f16>((&left, [words, 16]), (&right, [words, 16]), (c, [16, 16]))
                .run(stream(), Shape::blocks(1, 32))
        };
        let sums = if words == 0 { vec![0; 256] } else { multiply(&a, &b, 2 * words) };
        assert_eq!(output_of(256, run), each(256, |i| sums[i] as f32), "{words}");
    }
}

fn uneven(usual: [usize; 4], odd: [usize; 4]) -> Result<(), Error> {
    uneven_product(&upload(&[f16x2::default(); 256]), usual, odd).run(stream(), 32)
}

#[test]
fn lanes_may_read_different_rows() {
    uneven([8, 8, 0, 0], [8, 8, 8, 0]).unwrap();
}

#[test]
fn lanes_with_different_widths_are_a_panic() {
    assert_panics("different widths", || uneven([8, 8, 0, 0], [16, 16, 0, 0]));
}

#[test]
fn factors_of_two_widths_are_a_panic() {
    assert_panics("one width", || uneven([8, 16, 0, 0], [8, 16, 0, 0]));
}

#[test]
fn a_width_of_one_word_is_a_panic() {
    assert_panics("a multiple of 8 words", || uneven([1, 1, 0, 0], [1, 1, 0, 0]));
}

#[test]
fn rows_outside_in_one_lane_are_a_panic() {
    assert_panics("not within the factors", || uneven([8, 8, 0, 0], [8, 8, 9, 0]));
}

#[test]
fn rows_that_wrap_around_are_a_panic() {
    assert_panics("not within the factors", || {
        uneven([8, 8, 0, usize::MAX - 15], [8, 8, 0, usize::MAX - 15])
    });
}
