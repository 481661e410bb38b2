//! Casts from floats to integers, at and beside the end of each range.

use core::hint::black_box;

macro_rules! casts {
    ($value:expr) => {{
        let value = black_box($value);
        let signed = [value as i8 as u64, value as i16 as u64, value as i32 as u64, value as i64 as u64];
        let unsigned = [value as u8 as u64, value as u16 as u64, value as u32 as u64, value as u64];
        signed.into_iter().chain(unsigned).fold(0u64, |digest, cast| digest.wrapping_mul(1_000_003) ^ cast)
    }};
}

pub fn case(x: u64, put: &mut dyn FnMut(u64)) {
    let ends = [0, 7, 8, 15, 16, 31, 32, 63, 64].map(|bits| (1u128 << bits) as f64);
    for end in ends.into_iter().chain([0.0, f64::NAN, f64::INFINITY, f64::from_bits(x)]) {
        for wide in [end, -end, end - 0.5, -end - 1.0] {
            let narrow = wide as f32;
            [wide.next_down(), wide, wide.next_up()].into_iter().for_each(|value| put(casts!(value)));
            [narrow.next_down(), narrow, narrow.next_up()].into_iter().for_each(|value| put(casts!(value)));
        }
    }
}
