//! Loads whose addresses are near each other, or only look so until an index wraps.

use core::hint::black_box;

const MIDDLE: usize = 512;

/// A pointer that may be far outside the table, by as much as its indices make up for.
#[derive(Clone, Copy)]
struct Reader(*const u32);

impl Reader {
    #[inline(always)]
    fn at(self, index: isize) -> u64 {
        // SAFETY: each caller's indices lead into the table.
        unsafe { self.0.wrapping_offset(index).read().into() }
    }
}

#[inline(never)]
fn rows(reader: Reader, [x, y, pitch]: [isize; 3], mask: u64) -> u64 {
    let mut digest = 0;
    for row in 0..4 {
        if mask >> row & 1 == 1 {
            let at = y.wrapping_add(row).wrapping_mul(pitch).wrapping_add(x);
            digest = digest * 1031 + (reader.at(at) ^ reader.at(at.wrapping_sub(1)) << 10);
        }
    }
    digest + reader.at(x.wrapping_sub(pitch).wrapping_add(y.wrapping_mul(pitch)))
}

/// Only under its test is each `|` a sum.
#[inline(never)]
fn disjoint_if_tested(reader: Reader, x: isize, y: isize, pitch: isize) -> u64 {
    let mut digest = 0;
    if x & 8 == 0 {
        digest = black_box(reader.at((x | 8) * pitch));
    }
    if x & y == 0 {
        digest ^= black_box(reader.at((x | y) * pitch) << 10);
    }
    digest ^ reader.at((x + 8) * pitch) << 20 ^ reader.at((x + y) * pitch) << 30
}

/// Only under its test does the narrow sum not wrap.
#[inline(never)]
fn narrow_if_tested(reader: Reader, x: u8) -> u64 {
    let first = if x < 200 { black_box(reader.at(isize::from(x + 50))) } else { 0 };
    let wrapped = reader.at(isize::from(x.wrapping_add(50))) << 10;
    let signed =
        reader.at(isize::from((x as i8).wrapping_sub(3))) << 20 ^ reader.at(isize::from(x as i8)) << 30;
    first ^ wrapped ^ signed ^ reader.at(isize::from(x) + 50) << 40
}

#[inline(never)]
fn unsigned(first: Reader, second: Reader, x: u32) -> u64 {
    first.at(x as isize) ^ second.at(x.wrapping_add(1) as isize) << 10 ^ first.at(x as isize + 1) << 20
}

#[inline(never)]
fn signed(first: Reader, second: Reader, x: i32) -> u64 {
    first.at(x as isize) ^ second.at(x.wrapping_add(1) as isize) << 10 ^ first.at(x as isize - 1) << 20
}

pub fn case(x: u64, put: &mut dyn FnMut(u64)) {
    let table: [u32; 2 * MIDDLE] = core::array::from_fn(|k| k as u32);
    // A reader that finds the table's middle at this index.
    let around = |origin: isize| {
        black_box(Reader(table.as_ptr().wrapping_add(MIDDLE).wrapping_offset(origin.wrapping_neg())))
    };
    for (mask, pitch) in (0..16).zip([-9, 1, 40].into_iter().cycle()) {
        let [x, y] = [x as isize, x.rotate_left(20) as isize];
        put(rows(around(y.wrapping_mul(pitch).wrapping_add(x)), black_box([x, y, pitch]), black_box(mask)));
        let [x, y, pitch] = black_box([mask as isize, x & 7, pitch % 7]);
        put(disjoint_if_tested(around(0), x, y, pitch));
    }
    for byte in [0, 125, 130, 199, 206, 255, x as u8] {
        put(narrow_if_tested(around(0), black_box(byte)));
    }
    let (low, next) = black_box((x as u32, (x as u32).wrapping_add(1)));
    put(unsigned(around(low as isize), around(next as isize), low));
    put(signed(around(low as i32 as isize), around(next as i32 as isize), low as i32));
}
