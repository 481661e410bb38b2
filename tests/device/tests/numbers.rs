//! Math against the host's C library, and 16-bit floats against the host and against their definition.

use ptx_device::half::{bf16, f16};
use ptx_device::random::{Philox, Random};
use ptx_tests::stream;

use crate::kernels::numbers::*;
use crate::{each, output_of, upload};

/// Any number, one between 0 and 1, and one above 1.
fn samples() -> Vec<[f64; 3]> {
    let mut rng = Philox::new(1, 0);
    each(200, |i| {
        let [a, b, c]: [f64; 3] = Random::draw(&mut rng);
        [if i < 20 { i as f64 / 2.0 - 4.5 } else { 200.0 * a - 100.0 }, 0.01 + 0.9 * b, 1.1 + 7.0 * c]
    })
}

#[test]
fn functions_agree_with_the_host() {
    macro_rules! check {
        ($($float:ident)*) => {$(
            let operands = Vec::from_iter(samples().into_iter().map(|three| three.map(|x| x as $float)));
            let found = output_of(200, |output| evaluate::<$float>(&upload(&operands), output).run(stream(), 200));
            for ([any, fraction, large], (exactly, roughly)) in operands.into_iter().zip(found) {
                assert_eq!(exactly.map($float::to_bits), exact(any, large).map($float::to_bits), "{any}, {large}");
                for (i, (found, expected)) in roughly.into_iter().zip(approximate(fraction, large)).enumerate() {
                    // CUDA's largest stated error among these is 10 units, and the host has its own.
                    assert!((found / expected - 1.0).abs() < 12.0 * $float::EPSILON, "function {i}: {found}, not {expected}");
                }
            }
        )*};
    }
    check!(f32 f64);
}

#[test]
fn fast_functions_are_near() {
    let operands = Vec::from_iter(samples().into_iter().map(|three| three.map(|x| x as f32)));
    let found = output_of(200, |output| evaluate_fast(&upload(&operands), output).run(stream(), 200));
    for ([_, x, y], found) in operands.into_iter().zip(found) {
        for (i, (found, expected)) in found.into_iter().zip(hardware(x, y)).enumerate() {
            assert!((found / expected - 1.0).abs() < 1e-3, "function {i}: {found}, not {expected}");
        }
    }
}

macro_rules! halves {
    ($($module:ident: $one:ident $operations:ident $kernel:ident $fraction:literal;)*) => {$(
        mod $module {
            use super::*;

            /// By the formula of IEEE 754, which also gives the bits of infinity a finite value.
            fn value(bits: u16) -> f64 {
                let (exponent, fraction) = (i32::from(bits >> $fraction), f64::from(bits % (1 << $fraction)) / f64::from(1 << $fraction));
                let bias = (1 << (14 - $fraction)) - 1;
                if exponent == 0 { fraction * 2f64.powi(1 - bias) } else { (1.0 + fraction) * 2f64.powi(exponent - bias) }
            }

            #[test]
            fn every_number_and_every_tie_converts_by_the_definition() {
                for bits in 0..$one::INFINITY.to_bits() {
                    let tie = ((value(bits) + value(bits + 1)) / 2.0) as f32;
                    assert_eq!(f64::from($one::from_bits(bits).to_f32()), value(bits));
                    let cases = [(value(bits) as f32, bits), (tie.next_down(), bits), (tie, bits + bits % 2), (tie.next_up(), bits + 1)];
                    for (wide, expected) in cases {
                        assert_eq!($one::from_f32(wide).to_bits(), expected, "{wide:e}");
                        assert_eq!($one::from_f64(-f64::from(wide)).to_bits(), expected | 0x8000, "{wide:e}");
                    }
                }
                assert!($one::from_f32(f32::from_bits(0x7f80_0001)).is_nan() && $one::NAN.to_f32().is_nan());
                assert_eq!($one::from_f64(1e300).to_f32(), f32::INFINITY);
            }

            #[test]
            fn the_device_computes_what_the_host_does() {
                let mut rng = Philox::new(2, 0);
                let one = $one::ONE.to_bits();
                // The product of the last two is a tie, which the smallest addend decides.
                let edges = [0, 1, 0x8001, one, $one::INFINITY.to_bits(), 0x7fff, one + 1, one + (1 << ($fraction - 1))];
                let operands = each(3000, |i| {
                    let bits = match i {
                        0..512 => [i % 8, i / 8 % 8, i / 64].map(|edge| edges[edge]),
                        512..2000 => <[u16; 3]>::draw(&mut rng).map(|bits| (bits & 0x8000) | (one + bits % (4 << $fraction))),
                        _ => Random::draw(&mut rng),
                    };
                    (bits.map($one::from_bits), f32::from_bits(u32::draw(&mut rng) << (i % 2 * 12)))
                });
                let found = output_of(3000, |output| $kernel(&upload(&operands), output).run(stream(), 3000));
                // The text tells zeros apart, and no two NaNs.
                for ((halves, wide), found) in operands.into_iter().zip(found) {
                    let expected = ($operations(halves, wide), halves[0].to_f32());
                    assert_eq!(format!("{found:?}"), format!("{expected:?}"), "{halves:?}, {wide}");
                }
            }
        }
    )*};
}

halves! {
    half: f16 f16_operations evaluate_f16 10;
    brain: bf16 bf16_operations evaluate_bf16 7;
}

#[test]
fn dp4a_gives_what_the_host_does() {
    use kernels::numbers::{byte_sums, byte_sums_of};
    let inputs = each(300, |i| {
        (
            (i as u32).wrapping_mul(0x9e37_79b9).to_le_bytes(),
            [255, 128, i as u8, 127],
            i32::MAX - 40 * i as i32,
        )
    });
    let found = output_of(300, |output| byte_sums_of(&upload(&inputs), output).run(stream(), ..));
    assert_eq!(found, each(300, |i| byte_sums(inputs[i].0, inputs[i].1, inputs[i].2)));
}
