//! Sums and products of 64-bit limbs, at the values where each carry is made or just missed.

use core::hint::black_box;

/// `z + x * y + carry`, and the limb above it.
#[inline(always)]
fn row<const N: usize>(mut z: [u64; N], x: u64, y: [u64; N], mut carry: u64) -> ([u64; N], u64) {
    for k in 0..N {
        (z[k], carry) = x.carrying_mul_add(y[k], z[k], carry);
    }
    (z, carry)
}

/// Rows that follow each other, and rows that are cut by an early use of a limb.
#[inline(never)]
fn rows<const N: usize>([a, b]: [[u64; N]; 2], [x, carry]: [u64; 2]) -> u64 {
    let (first, top) = row([0; N], x, a, 0);
    let (second, above) = row(first, b[0], b, top);
    let (third, last) = row(b, x, a, carry);
    let (fixed, extra) = row(a, carry, [0xffff_ffff_0000_0001; N], 0);
    let (mut cut, mut rest) = (a, carry);
    for k in 0..N {
        (cut[k], rest) = x.carrying_mul_add(b[k], cut[k.saturating_sub(k % 3 / 2)], rest);
    }
    let limbs = [second, third, fixed, cut].into_iter().flatten().chain([above, last, extra, rest]);
    limbs.fold(0, |digest, limb| digest.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(7) ^ limb)
}

pub fn case(x: u64, put: &mut dyn FnMut(u64)) {
    let edges = [u64::MAX, x, 0xffff_ffff, u64::MAX, !x, 0xffff_ffff << 32, 0, 1];
    // The first round has every bit set.
    for seed in (0..100u64).map(|round| round.wrapping_mul(0x9e37_79b9_7f4a_7c15)) {
        let pick = |k: usize| black_box(edges[(seed >> (3 * k)) as usize % 8]);
        fn both<const N: usize>(pick: impl Fn(usize) -> u64) -> [[u64; N]; 2] {
            [0, N].map(|first| core::array::from_fn(|k| pick(first + k)))
        }
        let words = [pick(19), pick(20)];
        put(rows::<1>(both(pick), words));
        put(rows::<2>(both(pick), words));
        put(rows::<4>(both(pick), words));
        put(rows::<9>(both(pick), words));
    }

    let limbs = black_box([0, 1, 0xffff_ffff, 0xffff_ffff << 32, u64::MAX, x, !x]).map(u128::from);
    for (a, b) in limbs.into_iter().flat_map(|a| limbs.map(|b| (a, b))) {
        let mut digest = 0u128;
        for (c, d) in limbs.into_iter().flat_map(|c| limbs.map(|d| (c, d))) {
            let [a, b, c, d] = black_box([a, b, c, d].map(|limb| limb as u64)).map(u128::from);
            let step = a * b + c + d;
            let next = (step >> 64) * c + (step & u128::from(u64::MAX));
            let many = (a * d).wrapping_add(b * c).wrapping_add(a + d).wrapping_add(digest).wrapping_add(5);
            let (low, carry) = (a as u64).carrying_add(b as u64, c & 1 == 1);
            let (high, carry) = (c as u64).carrying_add(d as u64, carry);
            digest ^= (u128::from(high) << 64 | u128::from(low)).rotate_left(carry.into());
            digest = digest.rotate_left(1)
                ^ many.rotate_left(9)
                ^ step
                ^ next.rotate_left(3)
                ^ (b * 0xffff_ffff_0000_0001 + d);
        }
        put(digest as u64);
        put((digest >> 64) as u64);
    }
}
