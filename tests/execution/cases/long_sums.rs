//! Chains of `carrying_add` and `borrowing_sub`, whole and cut in each way, where carries run far.

use core::hint::black_box;

macro_rules! chains {
    ($name:ident, $limb:ty, $step:ident) => {
        #[inline(never)]
        fn $name(a: [$limb; 4], b: [$limb; 4], flag: bool) -> u64 {
            #[inline(always)]
            fn whole(a: [$limb; 4], b: [$limb; 4], mut carry: bool) -> ([$limb; 4], bool) {
                let mut sum = [0; 4];
                for k in 0..4 {
                    (sum[k], carry) = a[k].$step(b[k], carry);
                }
                (sum, carry)
            }
            let mut digest = 0u64;
            let mut note = |(limbs, carry): ([$limb; 4], bool)| {
                for limb in black_box(limbs).into_iter().chain([carry.into()]) {
                    digest = digest.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(7) ^ u64::from(limb);
                }
            };
            note(whole(black_box(a), b, false));
            note(whole(black_box(a), b, flag));
            note((whole(black_box(a), b, false).0, false));
            note(([0; 4], whole(black_box(a), b, flag).1));
            note(whole(black_box(a), [0x7fff_fffe, !5, 1, !0], false));
            note(whole([3, 0, !0, 77], black_box(b), false));
            note(whole([!5, 0, !0, 77], black_box(b).map(|limb| limb.wrapping_mul(3)), false));

            // Each limb needs the result of the one before, and each carry has a second use.
            let (mut last, mut carry, mut carries) = (black_box(a)[0], false, 0);
            for limb in b {
                (last, carry) = last.$step(limb, carry);
                carries = carries << 1 | <$limb>::from(carry);
            }
            note(([last, carries, 0, 0], carry));

            // Each result is put out before the next operand is read.
            let (mut limbs, mut carry) = (black_box(a), flag);
            for k in 0..4 {
                (limbs[k], carry) = black_box(&mut limbs)[k].$step(b[k], carry);
            }
            note((limbs, carry));

            // A carry becomes a borrow, and then the carry of another width.
            let [a, b] = black_box([a, b]);
            let (first, carry) = a[0].$step(b[0], flag);
            let (second, carry) = a[1].borrowing_sub(b[1], carry);
            let (third, carry) = a[2].carrying_add(b[2], carry);
            let (fourth, carry) = (a[3] as u32).$step(b[3] as u32, carry);
            note(([first, second, third, fourth.into()], carry));
            digest
        }
    };
}

chains!(add_64, u64, carrying_add);
chains!(subtract_64, u64, borrowing_sub);
chains!(add_32, u32, carrying_add);
chains!(subtract_32, u32, borrowing_sub);

/// The second limb has nothing but itself in its block.
#[inline(never)]
fn sometimes_wide(a: u64, b: u64, c: u64, d: u64, is_wide: bool) -> u64 {
    let (low, carry) = a.overflowing_add(b);
    let low = black_box(low ^ u64::from(carry));
    if !is_wide {
        return low;
    }
    let (high, carry) = c.carrying_add(d, carry);
    low ^ black_box(high) ^ u64::from(carry) << 9
}

pub fn case(x: u64, put: &mut dyn FnMut(u64)) {
    let limbs = [0, 1, u64::MAX, u64::MAX - 1, x, !x];
    for pick in (0..6usize.pow(8)).step_by(10_007) {
        let [a, b] = [0, 4].map(|first| [0, 1, 2, 3].map(|k| limbs[pick / 6usize.pow(first + k) % 6]));
        let (flag, [short_a, short_b]) = (pick % 7 < 3, [a, b].map(|limbs| limbs.map(|limb| limb as u32)));
        put(sometimes_wide(a[0], b[0], a[1], b[1], flag));
        put(add_64(a, b, flag));
        put(subtract_64(a, b, flag));
        put(add_32(short_a, short_b, flag));
        put(subtract_32(short_a, short_b, flag));
    }
}
