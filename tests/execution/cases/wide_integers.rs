//! 128-bit operations, which LLVM leaves to a library on a CPU, and distances of more than 32 bits.

use core::hint::black_box;

#[inline(never)]
fn guarded_shifts(x: u64, by: u64) -> [u64; 4] {
    [
        if by < 64 { x << by } else { 0 },
        if by >= 64 { 0 } else { x >> by },
        if by < 32 { (x as u32) << by } else { 0 }.into(),
        if by < 16 { x as u16 >> by } else { 0 }.into(),
    ]
}

pub fn case(x: u64, put: &mut dyn FnMut(u64)) {
    for by in [x, 3, 64, 1 << 32, (1 << 32) + 4] {
        guarded_shifts(black_box(0xabcd), black_box(by)).into_iter().for_each(&mut *put);
    }
    let mut wide = |value: u128| [value as u64, (value >> 64) as u64].into_iter().for_each(&mut *put);
    let a = (u128::from(x) << 64 | u128::from(!x)).rotate_left(x as u32);
    for b in black_box([1, 10, u128::from(x) + 2, a >> 17 | 1, u128::MAX - 1]) {
        let (signed_a, signed_b) = (a as i128, b as i128);
        [a / b, a % b, a.checked_mul(b).unwrap_or(3), a.wrapping_shr(b as u32), (a ^ b).isqrt()]
            .into_iter()
            .for_each(&mut wide);
        [signed_a / signed_b, signed_a % signed_b, signed_a.saturating_mul(signed_b)]
            .into_iter()
            .for_each(|value| wide(value as u128));
        wide((b as f32).to_bits().into());
        wide((signed_b as f64).to_bits().into());
        wide((b as f16).to_bits().into());
    }
    // Ties and their neighbours, for each float's last place.
    for tie in [11, 24, 53].map(|digits| (1u128 << digits | 1 | u128::from(x & 2)) << (x % 73)) {
        for n in
            black_box([tie - 1, tie, tie + 1, tie.wrapping_neg(), u128::from(x), 65_519, 65_520, 1 << 127])
        {
            let signed = n as i128;
            wide(u128::from((n as f64).to_bits()) << 64 | u128::from((signed as f64).to_bits()));
            wide(u128::from((n as f32).to_bits()) << 64 | u128::from((signed as f32).to_bits()));
            wide(u128::from((n as f16).to_bits()) << 64 | u128::from((signed as f16).to_bits()));
        }
    }
    let limit = (1u128 << 127) as f64;
    let edges =
        [0.5, -0.5, -1.0, 1e-310, 65_504.0, 1e19, limit, limit.next_down(), -limit, 2.0 * limit, 4e38];
    let others = [x as f64 * 3e18, -(x as f64), f64::NAN, f64::INFINITY, f64::NEG_INFINITY];
    for float in black_box(edges).into_iter().chain(black_box(others)) {
        [float as u128, float as f32 as u128, float as f16 as u128].into_iter().for_each(&mut wide);
        [float as i128, float as f32 as i128, float as f16 as i128].into_iter().for_each(|n| wide(n as u128));
    }
}
