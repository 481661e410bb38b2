//! The kernel of docs/hopper.md.

use ptx_device::half::f16;
use ptx_device::pipeline::{Pipeline, Sums, Swizzled, TensorMap};
use ptx_device::prelude::*;
use ptx_device::{PlainCell, Transfer};
use ptx_host::Shape;

type Left = Swizzled<f16, 32, 64>;
type Right = Swizzled<f16, 16, 32>;

#[kernel(block = 256, dimensions = 1)]
pub fn narrow(
    ring: Pipeline<(Left, Right), 4>,
    a: TensorMap<Left>,
    b: TensorMap<Right>,
    steps: u32,
    c: &[PlainCell<f32>],
) {
    let top = 64 * thread::block_index();
    // SAFETY: all threads make the same calls, and both sides take as many steps.
    unsafe {
        ring.run(
            |producer| {
                for k in (0..steps as usize).map(|step| 32 * step) {
                    producer.fill((a.at([k, top, 0]), b.at([0, k, 0])));
                }
            },
            |consumer| {
                let mut sums = Sums::<f32, 16>::default();
                consumer.add_products(&mut sums, steps, |(a, b)| (a, b));
                sums.update(|column, group| {
                    for ([x, y], sum) in group.elements() {
                        c[(top + consumer.first_row() + y) * 16 + column + x].set(sum);
                    }
                    group
                });
            },
        );
    }
}

#[test]
fn its_kernel_multiplies() {
    let kernel = |text: &str| {
        let text = &text[text.find("type Left").unwrap()..];
        text[..text.find("\n}").unwrap()].replace([' ', '\r', '\n', ','], "")
    };
    assert_eq!(kernel(include_str!("../../../docs/hopper.md")), kernel(include_str!("manual.rs")));
    crate::on_each_gpu(|stream| {
        let value = |at: usize| (at * at % 101 % 7) as f32;
        let matrix = |length: usize| {
            stream.upload(&Vec::from_iter((0..length).map(|at| f16::from_f32(value(at))))).unwrap()
        };
        let (a, b, mut c) = (matrix(80 * 128), matrix(16 * 80), stream.zeros::<f32>(16 * 128).unwrap());
        narrow((), (&a, [80, 128, 1], 0..80), (&b, [16, 80, 1], 0..16), 3, &mut c)
            .run(stream, Shape::grid(2))
            .unwrap();
        let expected =
            |at: usize| (0..80).map(|k| value(at / 16 * 80 + k) * value(k * 16 + at % 16)).sum::<f32>();
        assert_eq!(stream.download(&c).unwrap(), Vec::from_iter((0..16 * 128).map(expected)));
    });
}
