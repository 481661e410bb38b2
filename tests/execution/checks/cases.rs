//! Loops and runs of checks in the forms that the optimizer moves. The host compiles this file too.

use super::fail;

/// What a thread leaves behind.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct Trace {
    /// Of all indices that passed, in their order.
    pub digest: u64,
    /// The line and the operands of the check that failed.
    pub failure: [u64; 3],
}

impl Trace {
    #[inline(always)]
    fn note(&mut self, value: u64) {
        // SAFETY: it is a reference. The write must happen, as one to a buffer would.
        unsafe { (&raw mut self.digest).write_volatile(self.digest.rotate_left(5) ^ value) }
    }
}

macro_rules! check {
    ($trace:ident, $index:expr, $order:tt, $length:expr) => {{
        let (index, length) = ($index, $length);
        let passes = index $order length;
        if !passes {
            fail($trace, [line!().into(), index as u64, length as u64]);
        }
        index as u64
    }};
}

macro_rules! visit {
    ($trace:ident, $($check:tt)*) => {{
        let index = check!($trace, $($check)*);
        $trace.note(index);
    }};
}

pub const COUNT: u64 = 22;
static TABLE: [u16; 9] = [3, 1, 4, 1, 5, 9, 2, 6, 5];

/// `n` is small. The others are anything.
pub fn run([case, start, step, n, length]: [u64; 5], t: &mut Trace) {
    let at = |k: u64| start.wrapping_add(step.wrapping_mul(k));
    let (start32, step32, length32) = (start as u32, step as u32, length as u32);
    match case {
        0 => (0..n).for_each(|k| visit!(t, at(k), <, length)),
        1 => {
            for k in 0..n {
                visit!(t, start.wrapping_add(k), <, length);
                visit!(t, at(k), <=, length);
            }
        }
        2 => (0..n).rev().for_each(|k| visit!(t, at(k), <, length)),
        3 => (1..n + 1).for_each(|k| visit!(t, start.wrapping_sub(k), <, length)),
        4 => (0..n as u32)
            .for_each(|k| visit!(t, u64::from(start32.wrapping_add(step32.wrapping_mul(k))), <, length)),
        5 => (0..n as i32).for_each(|k| visit!(t, (start as i32).wrapping_add(k << 2) as u64, <, length)),
        6 => (0..n as u32).for_each(|k| visit!(t, start32.wrapping_sub(k * 3), <, length32)),
        7 => (0..n).for_each(|k| visit!(t, u64::from(at(k) as u8), <, length)),
        8 => (0..n).for_each(|k| visit!(t, at(k), <=, length.wrapping_sub(k))),
        9 => (0..n).for_each(|k| visit!(t, start.wrapping_add(k), !=, length)),
        10 => (0..n).for_each(|k| visit!(t, start32.wrapping_sub(k as u32), !=, length32)),
        11 => {
            let (mut index, mut k) = (start, 0);
            while k <= 3 * n {
                visit!(t, index, <, length);
                (index, k) = (index.wrapping_add(step), k + 3);
            }
        }
        12 => {
            for (k, &entry) in (0..).zip(&TABLE[..n as usize]) {
                t.note(entry.into());
                visit!(t, at(k), <, length);
            }
        }
        13 => {
            for k in 0..n {
                if t.digest % 4 == 3 {
                    break;
                }
                visit!(t, step, <, length);
                visit!(t, at(k), >, start >> 1);
            }
        }
        14 => (0..n).for_each(|k| (0..n - k).for_each(|j| visit!(t, at(k).wrapping_add(j), <, length))),
        15 => {
            let sum = [1, 0, 2, 4].map(|k| check!(t, start.wrapping_add(k), <, length));
            t.note(sum.into_iter().fold(0, u64::wrapping_add));
        }
        16 => {
            let around =
                [start.wrapping_sub(1), at(1), start, start.wrapping_sub(step), at(1).wrapping_add(1)];
            let sum = around.map(|index| check!(t, index, <, length));
            t.note(sum.into_iter().fold(0, u64::wrapping_add));
        }
        17 => {
            let first = check!(t, start32, <, length32);
            let second = check!(t, start32.wrapping_sub(1), <, length32);
            let third = check!(t, start32.wrapping_add(1), <, step32);
            t.note(first ^ second ^ third);
        }
        // The second check needs a load that only the first makes safe.
        18 => {
            let first = check!(t, start, <, TABLE.len() as u64);
            visit!(t, u64::from(TABLE[first as usize]), <, length);
        }
        // An address that is a product.
        19 => {
            let (table, width, column) =
                (core::hint::black_box(&TABLE[..]), step as usize % 5, start as usize % 3);
            for k in 0..n as usize {
                let at = check!(t, k * width + column, <, table.len());
                t.note(table[at as usize].into());
            }
        }
        20 => {
            let around = [start32, start32.wrapping_add(step32), start32.wrapping_sub(1), step32];
            let sum = around.map(|index| check!(t, u64::from(index), <, length));
            t.note(sum.into_iter().fold(0, u64::wrapping_add));
        }
        // The subtraction cannot wrap only once the first check has passed.
        _ => {
            check!(t, step, <=, start);
            let gap = check!(t, start - step, <, length);
            visit!(t, gap + 1, <, n);
        }
    }
}

/// The length of a kernel's slice is known to be small, and so is `start`.
#[inline(always)]
pub fn run_within(data: &[u32], start: u32, step: u64, t: &mut Trace) {
    let (start, length) = (u64::from(start), data.len() as u64);
    let row = |k: u64| [0, 1, 2].map(|column| start.wrapping_add(step.wrapping_mul(k)).wrapping_add(column));
    let mut sum = 0;
    for index in [row(1), row(0), row(2)].into_iter().flatten() {
        sum = sum * 3 + u64::from(data[check!(t, index, <, length) as usize]);
    }
    t.note(sum);
}
