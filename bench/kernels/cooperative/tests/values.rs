//! Each twin against a plain loop on the host, on the simulator with its race detector.

use cooperative::*;
use ptx_device::half::{f16, f16x2};
use ptx_device::math::erfc;
use ptx_device::random::{Philox, Random};
use ptx_host::Shape;
use ptx_tests::{download, stream, upload, with_race_checks};

/// From 0 to 1.
fn numbers(count: usize, sequence: u64) -> Vec<f32> {
    let mut rng = Philox::new(7, sequence);
    (0..count).map(|_| f32::draw(&mut rng)).collect()
}

fn vectors(numbers: &[f32]) -> Vec<Float4> {
    numbers.as_chunks().0.iter().copied().map(Float4::new).collect()
}

#[track_caller]
fn assert_close(
    found: impl IntoIterator<Item = f32>,
    expected: impl IntoIterator<Item = f64>,
    tolerance: f64,
) {
    let (found, expected) = (Vec::from_iter(found), Vec::from_iter(expected));
    assert_eq!(found.len(), expected.len());
    for (i, (found, expected)) in found.into_iter().zip(expected).enumerate() {
        assert!((f64::from(found) - expected).abs() <= tolerance, "element {i} is {found}, not {expected}");
    }
}

#[test]
fn dot_adds_all_products() {
    with_race_checks(|| {
        let (x, y, mut total) = (numbers(3001, 0), numbers(3001, 1), upload(&[0.0]));
        dot(&upload(&x), &upload(&y), &mut total).run(stream(), Shape::grid(5)).unwrap();
        assert_close(download(&total), [x.iter().zip(&y).map(|(x, y)| f64::from(x * y)).sum()], 1e-3);
    });
}

#[test]
fn softmax_normalizes_each_row() {
    with_race_checks(|| {
        let input: Vec<f32> = numbers(3 * 1024, 0).iter().map(|x| 200.0 + 5.0 * x).collect();
        let mut output = stream().alloc_zeros(3 * 256).unwrap();
        softmax(&upload(&vectors(&input)), &mut output).run(stream(), 3 * 256).unwrap();
        let expected = input.chunks(1024).flat_map(|row| {
            let sum: f64 = row.iter().map(|&x| f64::from(x).exp()).sum();
            row.iter().map(move |&x| f64::from(x).exp() / sum)
        });
        assert_close(download(&output).into_iter().flat_map(|vector| *vector), expected, 1e-8);
    });
}

#[test]
fn scan_sums_within_each_block() {
    with_race_checks(|| {
        let input: Vec<u32> = numbers(700, 0).iter().map(|x| x.to_bits()).collect();
        let mut output = upload(&[0; 700]);
        scan(&upload(&input), &mut output).run(stream(), 700).unwrap();
        let expected = |i: usize| input[i - i % 256..=i].iter().copied().fold(0, u32::wrapping_add);
        assert_eq!(download(&output), Vec::from_iter((0..700).map(expected)));
    });
}

#[test]
fn transpose_handles_partial_tiles() {
    with_race_checks(|| {
        let (rows, columns) = (45, 70);
        let (input, mut output) = (numbers(rows * columns, 0), upload(&vec![-1.0; rows * columns]));
        transpose((&upload(&input), [columns, rows]), (&mut output, [rows, columns]))
            .run(stream(), Shape::grid([2, 3]))
            .unwrap();
        assert_eq!(
            download(&output),
            Vec::from_iter((0..rows * columns).map(|i| input[i % rows * columns + i / rows]))
        );
    });
}

#[test]
fn sgemm_multiplies() {
    with_race_checks(|| {
        let n = 128;
        let (a, b, mut c) = (numbers(n * n, 0), numbers(n * n, 1), upload(&vec![0.0; n * n]));
        sgemm((&upload(&a), [n, n]), (&upload(&b), [n, n]), (&mut c, [n, n]))
            .run(stream(), [n / 4, n / 4])
            .unwrap();
        let expected = |i: usize| (0..n).fold(0.0, |sum, k| sum + a[i / n * n + k] * b[k * n + i % n]);
        assert_eq!(download(&c), Vec::from_iter((0..n * n).map(expected)));
    });
}

#[test]
fn nbody_sums_the_pull_of_all_bodies() {
    with_race_checks(|| {
        let (bodies, mut output) = (vectors(&numbers(4 * 512, 0)), stream().alloc_zeros(512).unwrap());
        nbody(&upload(&bodies), 0.01, &mut output).run(stream(), 512).unwrap();
        let pull = |own: &Float4, other: &Float4, axis: usize| {
            let offset = [0, 1, 2].map(|axis| f64::from(other[axis] - own[axis]));
            let square = offset.iter().map(|d| d * d).sum::<f64>() + 0.01;
            offset.get(axis).map_or(0.0, |d| d * f64::from(other[3]) * square.powf(-1.5))
        };
        let expected = |own| [0, 1, 2, 3].map(|axis| bodies.iter().map(|other| pull(own, other, axis)).sum());
        assert_close(
            download(&output).into_iter().flat_map(|vector| *vector),
            bodies.iter().flat_map(expected),
            5e-3,
        );
    });
}

#[test]
fn black_scholes_prices_calls() {
    with_race_checks(|| {
        let from =
            |sequence, low, span| Vec::from_iter(numbers(300, sequence).iter().map(|x| low + span * x));
        let [mut spot, mut strike, mut years] =
            [from(0, 50.0, 50.0), from(1, 50.0, 50.0), from(2, 0.25, 2.0)];
        (spot[0], strike[0], years[0]) = (100.0, 100.0, 1.0);
        let mut call = upload(&[0.0; 300]);
        black_scholes(&upload(&spot), &upload(&strike), &upload(&years), 0.05, 0.2, &mut call)
            .run(stream(), 300)
            .unwrap();
        let expected = |i: usize| {
            let [spot, strike, years] = [spot[i], strike[i], years[i]].map(f64::from);
            let normal =
                |drift: f64| 0.5 * erfc(-((spot / strike).ln() + drift * years) / (0.08 * years).sqrt());
            spot * normal(0.07) - strike * (-0.05 * years).exp() * normal(0.03)
        };
        assert_close(download(&call), (0..300).map(expected), 1e-4);
        // The textbook case.
        assert_close([download(&call)[0]], [10.4506], 1e-4);
    });
}

#[test]
fn hgemm_multiplies() {
    with_race_checks(|| {
        let (m, n, k) = (32, 128, 112);
        let halves =
            |count, sequence| Vec::from_iter(numbers(count, sequence).into_iter().map(f16::from_f32));
        let pairs =
            |halves: &[f16]| upload(&Vec::from_iter(halves.as_chunks().0.iter().copied().map(f16x2::new)));
        let (a, bt, mut c) = (halves(m * k, 0), halves(n * k, 1), upload(&vec![0.0; m * n]));
        hgemm((&pairs(&a), [k / 2, m]), (&pairs(&bt), [k / 2, n]), (&mut c, [n, m]))
            .run(stream(), Shape::grid([n / 64, m / 16]))
            .unwrap();
        let expected = |i: usize| {
            (0..k).map(|j| f64::from(a[i / n * k + j].to_f32() * bt[i % n * k + j].to_f32())).sum()
        };
        assert_close(download(&c), (0..m * n).map(expected), 1e-4);
    });
}

#[test]
fn no_twin_has_a_stack() {
    for kernel in &PTX_MODULE.manifest().unwrap().cubins[0].kernels {
        assert_eq!(kernel.stack, Some(0), "{}", kernel.name);
    }
}

/// With the code that reports a panic, too.
#[test]
fn no_twin_has_a_generic_access() {
    let folder = ptx_tests::Scratch::new();
    folder.write("twins.fatbin", PTX_MODULE.image());
    let sass = ptx_tests::succeed(folder.command("cuobjdump").args(["-sass", "twins.fatbin"]));
    let opcodes = Vec::from_iter(sass.split_whitespace().filter_map(|word| word.split('.').next()));
    assert!(opcodes.contains(&"LDG") && opcodes.contains(&"ATOMG"));
    assert_eq!(opcodes.iter().filter(|opcode| ["LD", "ST", "ATOM"].contains(opcode)).count(), 0);
}
