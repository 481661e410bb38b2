//! The fast Fourier transform of each row of a matrix, in place.

use core::f32::consts::PI;

use num_complex::Complex;
use ptx_device::PlainCell;
use ptx_device::prelude::*;

const LEVELS: u32 = 9;
pub const POINTS: usize = 1 << LEVELS;

/// Radix 2, by decimation in time. A block works on one row of `POINTS` at a time.
#[kernel(block = POINTS / 2)]
pub fn fft(rows: BlockRows<Complex<f32>>) {
    shared!(let points: [PlainCell<Complex<f32>>; POINTS]);
    let points = points.sync();
    for (_, mut row) in rows {
        for (x, &mut point) in row.own() {
            points[x.reverse_bits() >> (usize::BITS - LEVELS)].set(point);
        }
        for distance in (0..LEVELS).map(|level| 1 << level) {
            block::sync(); // between levels
            block::for_each_pair(&*points, distance, |index, [even, odd]| {
                let (sine, cosine) = (-PI * (index % distance) as f32 / distance as f32).sin_cos();
                let (a, b) = (even.get(), odd.get() * Complex::new(cosine, sine));
                even.set(a + b);
                odd.set(a - b);
            });
        }
        block::sync();
        row.own().for_each(|(x, point)| *point = points[x].get());
        block::sync();
    }
}

#[cfg(not(target_os = "cuda"))]
pub fn run(device: &ptx_host::Device) -> crate::check::Outcome {
    use ptx_device::Transfer;

    use crate::check::{compare, inputs};

    let (stream, height) = (device.stream(), 5);
    let signal =
        Vec::from_iter(inputs(2 * POINTS * height, 0).chunks(2).map(|it: &[f32]| Complex::new(it[0], it[1])));
    let mut rows = stream.upload(&signal)?;
    fft((&mut rows, [POINTS, height])).run(&stream, ptx_host::Shape::grid(2))?;

    // The transform by its definition.
    let term = |k: usize, (n, point): (usize, &Complex<f32>)| {
        let (sine, cosine) = (-core::f64::consts::TAU * (k * n) as f64 / POINTS as f64).sin_cos();
        Complex::new(f64::from(point.re), f64::from(point.im)) * Complex::new(cosine, sine)
    };
    let sums = signal
        .chunks(POINTS)
        .flat_map(|row| (0..POINTS).map(move |k| row.iter().enumerate().map(|it| term(k, it)).sum()));
    let expected = Vec::from_iter(sums.flat_map(|sum: Complex<f64>| [sum.re as f32, sum.im as f32]));
    compare(&Vec::from_iter(stream.download(&rows)?.iter().flat_map(|it| [it.re, it.im])), &expected, 1e-4)?;
    Ok(format!("{height} rows of {POINTS} points are within 1e-4 of the CPU's"))
}
