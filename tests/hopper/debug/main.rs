//! Unoptimized code moves tensor maps and sums through the stack.

use ptx_device::half::bf16;
use ptx_device::{Transfer, closure};

ptx_device::embed!();

#[test]
fn a_product_is_right() {
    let stream = ptx_host::Device::open(0).unwrap().stream();
    let value = |at: usize| (at * at % 101 % 5) as f32 - 2.0;
    let matrix = stream.upload(&Vec::from_iter((0..72 * 72).map(|at| bf16::from_f32(value(at))))).unwrap();
    let product = ptx_algorithms::matmul(&matrix, &matrix, [72; 3]).with_tiles::<64, 2>();
    let square = product.map(closure!(|_, sum| sum)).run(&stream).unwrap();
    let expected =
        |at: usize| (0..72).map(|k| value(at / 72 * 72 + k) * value(k * 72 + at % 72)).sum::<f32>();
    assert_eq!(stream.download(&square).unwrap(), Vec::from_iter((0..72 * 72).map(expected)));
}
