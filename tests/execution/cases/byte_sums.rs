//! Sums of products of bytes, of which some fit `dp4a` and some just do not.

use core::hint::black_box;

#[derive(Clone, Copy)]
#[repr(align(8))]
struct Bytes([u8; 8]);

fn unsigned(byte: u8) -> i32 {
    byte.into()
}

fn signed(byte: u8) -> i32 {
    byte.cast_signed().into()
}

#[inline(never)]
fn sums(a: &Bytes, b: &Bytes, word: u64, extra: i32) -> [i32; 14] {
    #[inline(always)]
    fn dot(a: [u8; 8], b: [u8; 8], first: fn(u8) -> i32, second: fn(u8) -> i32) -> i32 {
        a.into_iter().zip(b).map(|(a, b)| first(a) * second(b)).sum()
    }
    #[inline(always)]
    fn weigh(bytes: [u8; 8], widen: fn(u8) -> i32, weights: [i32; 8]) -> i32 {
        bytes.into_iter().zip(weights).map(|(byte, weight)| widen(byte) * weight).sum()
    }
    // Each sum reads its own bytes, so that they share no product.
    let (a, b, word) = (|| black_box(a).0, || black_box(b).0, || black_box(word).to_le_bytes());
    let (same, [p, q, r, s, ..]) = (a(), b());
    [
        dot(a(), b(), unsigned, unsigned),
        dot(a(), b(), signed, signed).wrapping_add(extra),
        dot(a(), b(), unsigned, signed),
        dot(word(), b(), signed, unsigned),
        dot(word(), word(), signed, signed),
        dot(same, same, signed, unsigned),
        dot(a(), [q, p, r, s, p, q, r, 0], signed, signed),
        weigh(a(), unsigned, [77, 150, 29, 0, 255, 1, 2, 128]),
        weigh(a(), signed, [-128, 127, 3, 1, 200, -1, 5, 6]),
        weigh(word(), unsigned, [256, 3, 5, 7, -129, 9, 11, 13]),
        weigh(word(), signed, [3, 5, 7, 9, -3, 4, 0, 1]),
        weigh(word(), unsigned, [1; 8]).wrapping_add(extra),
        weigh(a(), signed, [1, 1, 1, 0, 0, 1, 1, 0]),
        3 * unsigned(p) + 5 * signed(q) + 7 * unsigned(r) + 9 * unsigned(s) + 11 * signed(p),
    ]
}

pub fn case(x: u64, put: &mut dyn FnMut(u64)) {
    let words = [x, !x, 0x8080_8080_8080_8080, 0x7f80_ff01_fe81_007f];
    for (a, b) in words.into_iter().flat_map(|a| words.map(|b| (a, b))) {
        let [first, second] = [a, b].map(|word| Bytes(word.to_le_bytes()));
        sums(&first, &second, a ^ b << 8, x as i32).into_iter().for_each(|sum| put(sum as u64));
    }
}
