//! Eight-bit floats: the host's software against the formats' definitions, and the device against the host.

use ptx_device::fp8::{e4m3, e5m2};
use ptx_device::{Transfer, closure, for_each};

use crate::on_each_gpu;

#[test]
fn each_value_rounds_to_the_nearest_and_a_tie_to_the_even_one() {
    type Format = (fn(f32) -> u8, fn(u8) -> f32, i32, u8);
    let formats: [Format; 2] = [
        (|value| e4m3::from_f32(value).to_bits(), |bits| e4m3::from_bits(bits).to_f32(), 3, 0x7e),
        (|value| e5m2::from_f32(value).to_bits(), |bits| e5m2::from_bits(bits).to_f32(), 2, 0x7b),
    ];
    for (narrow, widen, fraction, largest) in formats {
        for bits in 0..=largest {
            let (exponent, units) = (i32::from(bits) >> fraction, f32::from(bits % (1 << fraction)));
            let units = if exponent == 0 { units } else { units + 2f32.powi(fraction) };
            let value = units * 2f32.powi(exponent.max(1) - ((1 << (6 - fraction)) - 1) - fraction);
            assert_eq!(
                (widen(bits), widen(bits | 0x80), narrow(value), narrow(-value)),
                (value, -value, bits, bits | 0x80)
            );
            if bits < largest {
                let tie = value.midpoint(widen(bits + 1));
                assert_eq!(
                    [tie.next_down(), tie, tie.next_up()].map(narrow),
                    [bits, bits + bits % 2, bits + 1]
                );
            }
        }
        assert_eq!([1e6, f32::INFINITY, -1e6].map(narrow), [largest, largest, largest | 0x80]);
        assert!(widen(narrow(f32::NAN)).is_nan());
    }
}

fn round_trips(value: f32) -> [f32; 2] {
    [e4m3::from_f32(value).to_f32(), e5m2::from_f32(value).to_f32()]
}

#[test]
fn the_device_converts_as_the_host_does() {
    on_each_gpu(|stream| {
        let value = |at: usize| f32::from_bits((at as u32) << 18);
        let mut results = stream.zeros::<[f32; 2]>(1 << 14).unwrap();
        let convert =
            closure!(|at, result: &mut [f32; 2]| *result = round_trips(f32::from_bits((at as u32) << 18)));
        for_each(&mut results, convert).run(stream, ..).unwrap();
        for (at, found) in stream.download(&results).unwrap().into_iter().enumerate() {
            assert_eq!(format!("{found:?}"), format!("{:?}", round_trips(value(at))), "{}", value(at));
        }
    });
}
