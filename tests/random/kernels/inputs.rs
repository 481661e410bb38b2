//! The arguments of a program's launches.
//!
//! With *calm* arguments, which are small numbers and slices of the usual length, a program mostly stays in
//! bounds. Each launch departs from those in a few ways: slices are cut short, and some threads get numbers at
//! which arithmetic wraps. The counts that bound loops are always small.

use std::ops::RangeInclusive;

use fastrand::Rng;

use super::generator::Signature;

pub const MAX_COUNT: u64 = 9;
pub const CALM: RangeInclusive<u64> = 1..=12;
/// The usual length of a slice, which every `u8` can index.
pub const LENGTH: usize = 300;
pub const GROUPS: usize = 40;
pub const BINS: usize = 32;
/// The most parts that an output has, and the most threads.
pub const MAX_PARTS: usize = 80;
/// A part's row of inputs starts with this many counts.
pub const COUNTS: usize = 2;
pub const ROW: usize = 6;
/// The words in a part's log.
pub const LOG: usize = 12;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Read,
    /// Written in ways that a panic cannot undo: by atomics, or once only.
    Exact,
    /// A chunk of this many bytes for each part. A thread that panics may have skipped writes to it.
    Scratch(usize),
}

#[derive(Clone)]
pub struct Buffer {
    pub name: &'static str,
    pub bytes: Vec<u8>,
    /// The buffer's address has this alignment, and no more unless the launch is a usual one.
    pub align: usize,
    /// The words that follow its address in the parameter.
    pub sizes: Vec<u64>,
    pub role: Role,
}

pub struct Launch {
    /// The number of blocks, their threads, and their bytes of dynamic shared memory.
    pub shape: [usize; 3],
    /// The first parameter: a count, and two other numbers.
    pub uniform: [u64; 3],
    /// The second.
    pub rows: Vec<[u64; ROW]>,
    pub others: Vec<Buffer>,
    /// Whether each part has a thread and each buffer starts an allocation, as a specialized entry may ask.
    pub is_usual: bool,
}

impl Launch {
    pub fn new(rng: &mut Rng, signature: &Signature, is_calm: bool) -> Self {
        let block = signature.block.unwrap_or_else(|| rng.choice([1, 7, 32, 33, 40, 64, 80]).unwrap());
        let blocks = (MAX_PARTS / block).min(rng.usize(1..=2).max(24 / block));
        let (threads, is_usual) = (blocks * block, rng.bool());
        let parts = match (signature.waits, is_usual) {
            (true, _) => threads,
            (_, true) => rng.usize(threads.div_ceil(2)..=threads),
            _ => rng.usize(40..=MAX_PARTS),
        };

        let [is_short, is_uniform_wild] = [2, 4].map(|odds| !is_calm && rng.u8(..odds) == 0);
        // One of the five lengths, or all.
        let cut = is_short.then(|| rng.usize(..=5));
        let length = |rng: &mut Rng, which: usize, usual: usize| match cut == Some(which) || cut == Some(5) {
            true => rng.usize(..=usual) >> rng.u32(..6),
            false => usual,
        };
        let wild_share = if is_calm { 0.0 } else { rng.choice([0.1, 0.5, 1.0]).unwrap() };
        let rows = Vec::from_iter((0..parts).map(|_| {
            let is_wild = rng.f64() < wild_share;
            row(rng, COUNTS, is_wild)
        }));

        let mut others = Vec::new();
        for (which, (name, size)) in ["x0", "x1"].into_iter().zip(signature.slices).enumerate() {
            let length = length(rng, which, LENGTH);
            others.push(buffer(rng, name, size, length, &[length], Role::Read));
        }
        others.push(buffer(rng, "table", signature.table, 256, &[], Role::Read));
        let (size, align) = signature.group;
        let groups = length(rng, 2, GROUPS);
        others.push(buffer(rng, "groups", align, groups * size / align, &[groups], Role::Read));
        others.push(buffer(rng, "bins", 4, BINS, &[BINS], Role::Exact));
        let (size, usual) = signature.out;
        let chunk = length(rng, 3, usual).max(1);
        others.push(buffer(
            rng,
            "outs",
            size,
            parts * chunk,
            &[parts * chunk, chunk, parts],
            Role::Scratch(size * chunk),
        ));
        others.push(buffer(rng, "logs", 8, parts * LOG, &[parts], Role::Exact));

        let shared_bytes = signature.dynamic_shared.map_or(0, |size| size * length(rng, 4, LENGTH));
        Self {
            shape: [blocks, block, shared_bytes],
            uniform: row(rng, 1, is_uniform_wild),
            rows,
            others,
            is_usual,
        }
    }

    pub fn threads(&self) -> usize {
        self.shape[0] * self.shape[1]
    }

    /// All parameters after the first.
    pub fn buffers(&self) -> Vec<Buffer> {
        let bytes = self.rows.iter().flatten().flat_map(|word| word.to_le_bytes()).collect();
        let rows =
            Buffer { name: "rows", bytes, align: 8, sizes: vec![self.rows.len() as u64], role: Role::Read };
        [rows].into_iter().chain(self.others.iter().cloned()).collect()
    }

    /// Gives a thread's parts calm rows.
    pub fn calm(&mut self, rng: &mut Rng, thread: usize) {
        let threads = self.threads();
        self.rows.iter_mut().skip(thread).step_by(threads).for_each(|wild| *wild = row(rng, COUNTS, false));
    }
}

fn row<const N: usize>(rng: &mut Rng, counts: usize, is_wild: bool) -> [u64; N] {
    let mut row = std::array::from_fn(|at| if at < counts { rng.u64(..=MAX_COUNT) } else { rng.u64(CALM) });
    if is_wild {
        let (first, second, value) = (rng.usize(counts..N), rng.usize(counts..N), wild(rng));
        match rng.u8(..8) {
            0 => row[counts..].fill_with(|| wild(rng)),
            1 => row[second] = wild(rng),
            // Their sum or their difference is small.
            2 => row[second] = rng.u64(..24).wrapping_sub(value),
            3 => row[second] = value.wrapping_add(rng.u64(..24)),
            _ => {}
        }
        row[first] = value;
    }
    row
}

fn wild(rng: &mut Rng) -> u64 {
    let base = match rng.u8(..12) {
        0..=2 => 0,
        3 | 4 => return rng.u64(..LENGTH as u64 + 20),
        // A small multiple of these wraps to a small number.
        5 => (u64::MAX >> rng.choice([0, 32]).unwrap()) / rng.u64(2..=8) + 1,
        6 => rng.u64(..),
        7 => u64::MAX << rng.choice([7, 15, 31, 32, 62]).unwrap(),
        _ => 1 << rng.choice([6, 7, 8, 8, 15, 16, 31, 32, 32, 61, 62, 63, 63]).unwrap(),
    };
    let reach = rng.choice([0, 2, 12]).unwrap();
    base.wrapping_add_signed(rng.i64(-reach..=reach))
}

/// Most elements differ, so that a wrong address shows. The others make carries run far.
fn buffer(
    rng: &mut Rng,
    name: &'static str,
    size: usize,
    length: usize,
    sizes: &[usize],
    role: Role,
) -> Buffer {
    let mut bytes = vec![0; size * length];
    rng.fill(&mut bytes);
    for element in bytes.chunks_mut(size).filter(|_| role == Role::Read) {
        match rng.u8(..16) {
            0 => element.fill(0),
            1 | 2 => element.fill(0xff),
            3 => {
                element.fill(0);
                element[size - 1] = 0x80;
            }
            _ => {}
        }
    }
    Buffer { name, bytes, align: size, sizes: sizes.iter().map(|&size| size as u64).collect(), role }
}
