//! The matrix product and attention, against the same sums in `f64`.

use std::sync::Arc;

use fastrand::Rng;
use ptx_algorithms::{Attention, attention, matmul};
use ptx_device::half::bf16;
use ptx_device::{Transfer, closure};
use ptx_host::Graph;
use ptx_host::cudarc::driver::{CudaSlice, CudaStream};

use crate::{assert_fails, on_each_gpu};

/// From `-most` to `most`.
fn numbers(stream: &Arc<CudaStream>, count: usize, most: f32, seed: u64) -> (Vec<f64>, CudaSlice<bf16>) {
    let mut rng = Rng::with_seed(seed);
    let numbers = Vec::from_iter((0..count).map(|_| bf16::from_f32(most * (2.0 * rng.f32() - 1.0))));
    (numbers.iter().map(|number| number.to_f32().into()).collect(), stream.upload(&numbers).unwrap())
}

#[track_caller]
fn assert_near(
    found: impl IntoIterator<Item = f32>,
    expected: impl Fn(usize) -> f64,
    tolerance: f64,
    what: &str,
) {
    for (at, found) in found.into_iter().enumerate() {
        let expected = expected(at);
        assert!(
            (f64::from(found) - expected).abs() <= tolerance * (1.0 + expected.abs()),
            "{what}, {at}: {found}, {expected}"
        );
    }
}

/// Less than a tile, a whole one, rows that need padding, more steps than stages, and nothing along each axis.
const SIZES: [[usize; 3]; 8] = [
    [1, 1, 1],
    [128, 256, 64],
    [257, 264, 72],
    [37, 261, 75],
    [40, 24, 392],
    [0, 8, 8],
    [8, 0, 8],
    [3, 5, 0],
];

#[test]
fn a_product_has_any_size() {
    on_each_gpu(|stream| {
        for [m, n, k] in SIZES {
            let ((left, a), (right, b)) = (numbers(stream, m * k, 1.0, 1), numbers(stream, k * n, 1.0, 2));
            let c = matmul(&a, &b, [m, n, k]).map(closure!(|_, sum| sum)).run(stream).unwrap();
            let expected =
                |at: usize| (0..k).map(|inner| left[at / n * k + inner] * right[inner * n + at % n]).sum();
            assert_eq!(c.len(), m * n);
            assert_near(stream.download(&c).unwrap(), expected, 1e-5, &format!("{:?}", [m, n, k]));
        }
    });
}

#[test]
fn a_layer_has_transposed_weights_and_an_epilogue() {
    on_each_gpu(|stream| {
        // The last has more tiles than the simulator has blocks, and more than one band of them.
        for [m, n, k] in [[130, 131, 75], [16, 128, 200], [2310, 72, 8]] {
            let ((left, a), (right, b)) =
                (numbers(stream, m * k + 1, 1.0, 3), numbers(stream, k * n, 1.0, 4));
            let ((offsets, bias), a) = (numbers(stream, n, 1.0, 5), a.slice(1..));
            let finish = closure!(|[x, y]: [usize; 2], sum: f32| bf16::from_f32(
                (sum + bias[x].to_f32()).max(y as f32 / -64.0)
            ));
            let c =
                matmul(&a, &b, [m, n, k]).transposed().with_tiles::<64, 3>().map(finish).run(stream).unwrap();
            let expected = |at: usize| {
                let sum: f64 =
                    (0..k).map(|inner| left[1 + at / n * k + inner] * right[at % n * k + inner]).sum();
                (sum + offsets[at % n]).max((at / n) as f64 / -64.0)
            };
            let found = stream.download(&c).unwrap().into_iter().map(f32::from);
            assert_near(found, expected, 1.0 / 256.0, &format!("{:?}", [m, n, k]));
        }
    });
}

fn check_attention<const HEAD: usize>(stream: &Arc<CudaStream>) {
    let cases = [
        (1, 1, 1, true, 6.0),
        (2, 130, 130, true, 6.0),
        (2, 70, 515, false, 6.0),
        (1, 200, 75, true, 6.0),
        (1, 3, 300, true, 6.0),
        (0, 5, 5, false, 6.0),
        (1, 20, 300, false, 1e7),
        (1, 20, 300, true, 1e12),
    ];
    for (heads, queries, keys, causal, most) in cases {
        let (q, q_buffer) = numbers(stream, heads * queries * HEAD, most, 6);
        let [(k, k_buffer), (v, v_buffer)] =
            [7, 8].map(|seed| numbers(stream, heads * keys * HEAD, 1.5, seed));
        let sizes = Attention { heads, queries, keys, causal };
        let result = attention::<HEAD>(&q_buffer, &k_buffer, &v_buffer, sizes).run(stream).unwrap();
        let row = |row: usize| {
            let (first, seen) = (
                row / queries * keys,
                if causal { (row % queries + 1 + keys).saturating_sub(queries) } else { keys },
            );
            let score = |key: usize| (0..HEAD).map(|x| q[row * HEAD + x] * k[key * HEAD + x]).sum::<f64>();
            let top = (first..first + seen).map(score).fold(f64::MIN, f64::max);
            let weight = |key| ((score(key) - top) / (HEAD as f64).sqrt()).exp();
            let weights = Vec::from_iter((first..first + seen).map(weight));
            let total: f64 = weights.iter().sum();
            Vec::from_iter((0..HEAD).map(|x| {
                (first..).zip(&weights).map(|(key, weight)| weight / total * v[key * HEAD + x]).sum()
            }))
        };
        let expected: Vec<f64> = (0..heads * queries).flat_map(row).collect();
        assert_eq!(result.len(), expected.len());
        // The weights are rounded to `bf16`, and so is the result.
        let found = stream.download(&result).unwrap().into_iter().map(f32::from);
        assert_near(found, |at| expected[at], 1.0 / 200.0, &format!("{sizes:?}"));
    }
}

#[test]
fn attention_has_heads_of_64() {
    on_each_gpu(check_attention::<64>);
}

#[test]
fn attention_has_heads_of_128() {
    on_each_gpu(check_attention::<128>);
}

#[test]
fn a_graph_replays_a_product_that_needs_scratch_memory() {
    on_each_gpu(|stream| {
        let ones = stream.upload(&[bf16::ONE; 3 * 3]).unwrap();
        let stream = stream.context().new_stream().unwrap();
        let mut graph = Graph::capture(&stream, (ones, stream.zeros::<f32>(9).unwrap()), |graph, (a, c)| {
            matmul(a, a, [3; 3]).with_tiles::<64, 2>().map(closure!(|_, sum| sum)).launch(graph, c)
        })
        .unwrap();
        graph.run().unwrap();
        assert_eq!(stream.download(&graph.buffers().1).unwrap(), [3.0; 9]);
    });
}

#[test]
fn bad_arguments_are_named_and_a_panic_arrives() {
    on_each_gpu(|stream| {
        let ((_, a), (_, bias)) = (numbers(stream, 64 * 8 + 1, 1.0, 9), numbers(stream, 3, 1.0, 9));
        let (whole, shifted) = (a.slice(..512), a.slice(1..));
        let sizes = Attention { heads: 2, queries: 4, keys: 4, causal: false };
        assert_fails(attention::<64>(&whole, &a, &whole, sizes).run(stream), &["`k`", "513", "[2, 4, 64]"]);
        assert_fails(attention::<64>(&whole, &whole, &shifted, sizes).run(stream), &["`v`", "16 bytes"]);
        let none = a.slice(..0);
        assert_fails(
            attention::<64>(&whole, &none, &none, Attention { keys: 0, ..sizes }).run(stream),
            &["one key"],
        );
        let layer = |sizes| {
            matmul(&whole, &whole, sizes)
                .with_tiles::<64, 2>()
                .map(closure!(|[x, _]: [usize; 2], _| bias[x]))
                .run(stream)
        };
        assert_fails(layer([8, 9, 64]), &["`b`", "512", "[64, 9]"]);
        assert_fails(layer([8, 8, 64]), &["index out of bounds", "kernels.rs"]);
    });
}
