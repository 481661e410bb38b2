use core::sync::atomic::Ordering::Relaxed;

use ptx_device::prelude::*;

use crate::put;

/// The function `x * scale + shift`. Composing these is associative and not commutative. It has padding.
#[derive(Clone, Copy, Debug, Default, PartialEq, DeviceCopy, Plain)]
#[repr(C)]
pub struct Affine {
    pub scale: u8,
    pub shift: u64,
}

impl Affine {
    pub const INITIAL: Self = Self { scale: 7, shift: 11 };

    pub fn of_thread(index: usize) -> Self {
        Self { scale: (2 * index + 3) as u8, shift: ((index * index + 1) as u64) << 30 | index as u64 }
    }

    /// The shift's low byte is modulo 256, and its high part a plain sum.
    pub fn then(self, next: Self) -> Self {
        let low = (self.shift as u8).wrapping_mul(next.scale).wrapping_add(next.shift as u8);
        let high = (self.shift >> 8).wrapping_add(next.shift >> 8);
        Self { scale: self.scale.wrapping_mul(next.scale), shift: high << 8 | u64::from(low) }
    }
}

/// The reduction, the scan and the exclusive scan, of the warp and then of the block.
fn combine_all() -> [Affine; 6] {
    let own = Affine::of_thread(thread::index_in_block());
    [
        warp::reduce(own, Affine::then),
        warp::scan(own, Affine::then),
        warp::exclusive_scan(own, Affine::INITIAL, Affine::then),
        block::reduce(own, Affine::then),
        block::scan(own, Affine::then),
        block::exclusive_scan(own, Affine::INITIAL, Affine::then),
    ]
}

#[kernel]
pub fn combine_among(alive: &[bool], output: Elements<[Affine; 6]>) {
    if alive[thread::index_in_block()] {
        put(output, combine_all());
    }
}

/// Here the compiler can prove that every thread takes part.
#[kernel(block = THREADS, instances(<96>, <40>))]
pub fn combine_everyone<const THREADS: usize>(output: Elements<[Affine; 6]>) {
    put(output, combine_all());
}

/// Each thread takes part in as many sums as `rounds` says, and keeps the total of them.
#[kernel(block = 96)]
pub fn dwindle(rounds: &[u32], output: Elements<u32>) {
    let (mut total, mut left) = (0, rounds[thread::index_in_block()]);
    loop {
        total += block::reduce(1, |a: u32, b| a + b) + 1000 * warp::reduce(1, |a: u32, b| a + b);
        left -= 1;
        if left == 0 {
            return put(output, total);
        }
    }
}

/// By index, up, down and xor. `None` is zeros.
#[kernel]
pub fn shuffle_among(alive: &[bool], operand: usize, output: Elements<[(Affine, [u8; 3]); 4]>) {
    let index = thread::index_in_block();
    if alive[index] {
        let own = (Affine::of_thread(index), [index as u8, 1, 2]);
        let shuffled = [
            warp::shuffle(own, operand),
            warp::shuffle_up(own, operand),
            warp::shuffle_down(own, operand),
            warp::shuffle_xor(own, operand),
        ];
        put(output, shuffled.map(Option::unwrap_or_default));
    }
}

/// The vote of a thread is whether its key is odd.
#[kernel]
pub fn vote_among(alive: &[bool], keys: &[u64], output: Elements<([u32; 4], [bool; 5])>) {
    let index = thread::index_in_block();
    if alive[index] {
        let (key, vote) = (keys[index], keys[index] % 2 == 1);
        let numbers =
            [warp::ballot(vote), warp::match_any(key), warp::match_any(key as i8), block::count(vote) as u32];
        warp::sync();
        put(
            output,
            (
                numbers,
                [warp::any(vote), warp::all(vote), warp::match_all(key), block::any(vote), block::all(vote)],
            ),
        );
    }
}

/// Passes each value on to a thread of the next block, `rounds` times. The first `idle` threads of each
/// block leave at once.
///
/// # Safety
///
/// `values` has an element for each thread.
#[kernel]
pub unsafe fn rotate_blocks(grid: Grid, rounds: u32, idle: usize, values: *mut u32, steps: &Atomic<u32>) {
    if thread::index_in_block() < idle {
        return;
    }
    let (own, next) = (thread::index(), (thread::index() + thread::count_in_block()) % thread::count());
    for _ in 0..rounds {
        // SAFETY: the buffer has an element for each thread, and barriers part the reads from the writes.
        unsafe {
            let value = *values.add(own);
            grid.sync();
            *values.add(next) = value + 1;
            grid.sync();
        }
        steps.fetch_add(1, Relaxed);
    }
}

/// Every lane shuffles twice, the two halves of the warp in different rounds.
#[kernel(block = 32)]
pub fn staggered_shuffles(output: Elements<u32>) {
    let (is_low, mut value) = (warp::lane() < 16, warp::lane() as u32);
    for round in 0..3 {
        if round == 1 || (round == 0) == is_low {
            value = warp::shuffle_xor(value, 16).unwrap_or(0) + 100;
        }
    }
    output.into_iter().for_each(|(_, element)| *element = value);
}

/// All threads scan, and those that are `alive` scan the results. Both scans use one barrier.
#[kernel(block = 1024)]
pub fn scan_twice(alive: &[bool], output: Elements<u32>) {
    let first = block::scan(thread::index_in_block() as u32, |a, b| a + b);
    block::scan([0u32; 0], |a, _| a);
    if alive[thread::index_in_block()] {
        put(output, block::scan(first, |a, b| a + b));
    }
}
