//! Minima and maxima of negated values, and narrow ones that are then compared, which are rewritten for `ptxas`.

use core::hint::black_box;

#[inline(never)]
fn of_negations([x, y, z]: [i32; 3]) -> [i32; 4] {
    [
        x.wrapping_abs().max(y),
        x.min(y.wrapping_neg()).min(z),
        x.max(y.wrapping_mul(-4)).max(z),
        (x as i16).saturating_neg().max((y as i16).wrapping_abs()).into(),
    ]
}

macro_rules! compared {
    ($($name:ident: $ty:ty = $extremum:ident($limit:expr);)*) => {
        $(#[inline(never)]
        fn $name(x: i32) -> u64 {
            let extremum = (x as $ty).$extremum($limit);
            let arm = match extremum {
                $limit | 2 => black_box(1),
                5 => black_box(2) + 1,
                _ => 0,
            };
            (extremum as u64) << 8 | arm
        })*
    };
}

compared! {
    signed_minimum: i16 = min(9);
    signed_maximum: i16 = max(-3);
    unsigned_minimum: u16 = min(0xfff0);
    unsigned_maximum: u16 = max(1);
    byte_minimum: u8 = min(200);
}

pub fn case(x: u64, put: &mut dyn FnMut(u64)) {
    let values = black_box([0, 2, 5, 9, -3, -1, 0x8000, 0xfff0, i32::MIN, x as i32]);
    for a in values {
        for compare in [signed_minimum, signed_maximum, unsigned_minimum, unsigned_maximum, byte_minimum] {
            put(compare(a));
        }
        for b in values {
            of_negations([a, b, (x >> 7) as i32]).into_iter().for_each(|value| put(value as u64));
        }
    }
}
