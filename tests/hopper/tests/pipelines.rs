//! Products of each element type, with each swizzle and order, on small integers whose sums are exact.

use std::sync::Arc;

use ptx_device::fp8::{e4m3, e5m2};
use ptx_device::half::{bf16, f16};
use ptx_device::matrix::{A, Element, tf32};
use ptx_device::pipeline::{Held, Pipeline, Sums, Swizzled, TensorMap};
use ptx_device::prelude::*;
use ptx_device::{PlainCell, Transfer};
use ptx_host::Shape;
use ptx_host::cudarc::driver::CudaStream;

use crate::{assert_fails, on_each_gpu};

const STEPS: usize = 5;

/// Multiplies the second matrix of each tensor. The block has `M / 64` consumers.
#[kernel(block = 2 * M + 128, min_blocks = 1)]
fn multiply<
    T: Element + DeviceCopy,
    S: DeviceCopy + Plain + Default,
    const M: usize,
    const N: usize,
    const K: usize,
    const TA: bool,
    const TB: bool,
>(
    pipeline: Pipeline<(Swizzled<T, K, M, TA>, Swizzled<T, N, K, TB>), 3>,
    (a, b): (TensorMap<Swizzled<T, K, M, TA>>, TensorMap<Swizzled<T, N, K, TB>>),
    output: &[PlainCell<S>],
) where
    T: Element<Sum = S>,
{
    // SAFETY: all threads make the same calls.
    unsafe {
        pipeline.run(
            |producer| {
                (0..STEPS).for_each(|step| producer.fill((a.at([step * K, 0, 1]), b.at([0, step * K, 1]))))
            },
            |consumer| {
                let mut sums = Sums::default();
                consumer.add_products(&mut sums, STEPS as u32, |(a, b)| (a, b));
                sums.update(|column, group| {
                    for ([x, y], sum) in group.elements() {
                        output[(consumer.first_row() + y) * N + column + x].set(sum);
                    }
                    group
                });
            },
        );
    }
}

fn value(outer: usize, inner: usize) -> u8 {
    ((outer * outer + 3 * inner) * (inner + 7) % 1009 % 4) as u8
}

/// The factors are three rows or columns short of their tiles, and five short of the inner dimension.
fn check<T, S, const M: usize, const N: usize, const K: usize, const TA: bool, const TB: bool>(
    stream: &Arc<CudaStream>,
    convert: fn(f32) -> T,
) where
    T: Element<Sum = S> + DeviceCopy,
    S: DeviceCopy + Plain + Default + Into<f64>,
{
    let (m, n, k) = (M - 3, N - 3, STEPS * K - 5);
    let tensor = |outer: usize, first: usize, is_along: bool| {
        let [width, height] = if is_along { [k, outer] } else { [outer, k] };
        let pitch = width.next_multiple_of(16) + 16;
        let element = |at: usize| match (at % pitch, (at / pitch).checked_sub(height)) {
            (x @ 16.., Some(y)) if x - 16 < width => {
                if is_along {
                    value(first + y, x - 16)
                } else {
                    value(first + x - 16, y)
                }
            }
            _ => 7,
        };
        let elements = Vec::from_iter((0..2 * pitch * height).map(|at| convert(element(at).into())));
        (stream.upload(&elements).unwrap(), [pitch, height, 2], 16..16 + width)
    };
    let (a, b, mut output) = (tensor(m, 0, !TA), tensor(n, 300, TB), stream.zeros::<S>(M * N).unwrap());
    multiply::<T, S, M, N, K, TA, TB>((), ((&a.0, a.1, a.2), (&b.0, b.1, b.2)), &mut output)
        .run(stream, Shape::grid(1))
        .unwrap();
    for (at, found) in stream.download(&output).unwrap().into_iter().enumerate() {
        let (x, y) = (at % N, at / N);
        let sum =
            (0..k).filter(|_| x < n && y < m).map(|inner| f64::from(value(y, inner) * value(300 + x, inner)));
        assert_eq!(
            found.into(),
            sum.sum::<f64>(),
            "{}: {x}, {y}",
            std::any::type_name::<Swizzled<T, N, K, TB>>()
        );
    }
}

#[test]
fn sixteen_bit_factors_lie_either_way() {
    on_each_gpu(|stream| {
        check::<f16, f32, 64, 8, 16, false, true>(stream, f16::from_f32);
        check::<f16, f32, 128, 16, 32, true, false>(stream, f16::from_f32);
        check::<bf16, f32, 192, 32, 128, false, false>(stream, bf16::from_f32);
        check::<bf16, f32, 64, 40, 128, true, true>(stream, bf16::from_f32);
    });
}

#[test]
fn the_other_elements_multiply() {
    on_each_gpu(|stream| {
        check::<tf32, f32, 64, 24, 16, false, true>(stream, tf32::from_f32);
        check::<e4m3, f32, 64, 16, 128, false, true>(stream, e4m3::from_f32);
        check::<e5m2, f32, 64, 8, 32, false, true>(stream, e5m2::from_f32);
        check::<i8, i32, 128, 48, 64, false, true>(stream, |value| value as i8);
        check::<u8, i32, 64, 24, 256, false, true>(stream, |value| value as u8);
    });
}

type Weights = Swizzled<i8, 8, 32, true>;

/// Sums the columns of the tile from row `first`, with a negative factor in registers.
#[kernel(block = 256)]
fn sum_columns(
    pipeline: Pipeline<Weights, 2>,
    weights: TensorMap<Weights>,
    first: usize,
    output: &[PlainCell<i32>],
) {
    // SAFETY: all threads make the same calls.
    unsafe {
        pipeline.run(
            |producer| producer.fill(weights.at([0, first, 0])),
            |consumer| {
                let (mut sums, factor) = (Sums::default(), Held::from_fn(|_| A::from_fn(|_| [-1; 4].into())));
                consumer.read(|tile| sums.add_product(&factor, tile));
                let first_row = consumer.first_row();
                _ = sums[0].map(|[x, y], sum| (first_row + y == 63).then(|| output[x].set(sum)));
            },
        );
    }
}

#[kernel]
fn take_two(_first: Pipeline<Weights, 2>, _second: Pipeline<Weights, 2>) {}

/// Its stages fit an sm_90, but not beside the buffer.
#[kernel(block = 256)]
fn crowded(pipeline: Pipeline<Swizzled<i8, 128, 128>, 14>, output: &[PlainCell<i32>]) {
    let buffer = ptx_device::shared::raw::uninit!([i32; 1000]).cast::<i32>();
    // SAFETY: each thread has an element, and all make the same calls.
    unsafe {
        let own = buffer.add(thread::index_in_block());
        own.write_volatile(7);
        output[thread::index_in_block()].set(own.read_volatile());
        pipeline.run(|_| {}, |_| {});
    }
}

#[test]
fn only_an_sm_90_needs_room_for_all_stages() {
    on_each_gpu(|stream| {
        let mut output = stream.zeros::<i32>(256).unwrap();
        let result = crowded((), &mut output).run(stream, Shape::grid(1));
        if stream.context().compute_capability().unwrap().0 == 9 {
            assert!(matches!(result, Err(ptx_host::Error::Shape { .. })), "{result:?}");
            assert_fails(result, &["shared memory"]);
        } else {
            result.unwrap();
            assert_eq!(stream.download(&output).unwrap(), [7; 256]);
        }
    });
}

#[test]
fn a_launch_names_the_limit_that_a_tensor_is_past() {
    on_each_gpu(|stream| {
        let (ones, mut output) =
            (stream.upload(&[1i8; 48 * 4 + 1]).unwrap(), stream.zeros::<i32>(8).unwrap());
        let mut run = |start: usize, whole: [usize; 3], columns, first: usize| {
            let buffer = ones.slice(start..start + whole.iter().product::<usize>());
            sum_columns((), (&buffer, whole, columns), first, &mut output).run(stream, Shape::grid(1))?;
            stream.download(&output)
        };
        assert_eq!(run(0, [48, 4, 1], 0..41, 16).unwrap(), [-25, -25, -25, -25, 0, 0, 0, 0]);
        assert_eq!(run(0, [48, 4, 1], 0..41, 1 << 32).unwrap(), [0; 8]);
        assert_fails(run(1, [48, 4, 1], 0..48, 0), &["`weights`", "aligned to 16 bytes"]);
        assert_fails(run(0, [48, 4, 1], 8..48, 0), &["`weights`", "aligned to 16 bytes"]);
        assert_fails(run(0, [24, 4, 2], 0..24, 0), &["`weights`", "multiple of 16 bytes apart, and are 24"]);
        assert_fails(run(0, [48, 0, 1], 0..48, 0), &["`weights`", "from 1 to"]);
        assert_fails(run(0, [48, 4, 1], 0..49, 0), &["`weights`", "not within a row"]);
        assert_fails(take_two((), ()).run(stream, 1), &["`_second`", "dynamic shared memory"]);
        assert_fails(
            run(0, [48, 4, 1], 0..48, 8),
            &["multiple of 16 bytes, and not at element 8", "pipelines.rs"],
        );
    });
}
