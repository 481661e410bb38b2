//! The kernels of both examples.

use core::sync::atomic::Ordering::Relaxed;

use ptx_device::prelude::*;

ptx_device::embed!();

/// Adds a bias to each column, and keeps what is positive.
#[kernel]
pub fn activate(bias: &[f32], matrix: Elements<f32, 2>) {
    for ([x, _], value) in matrix {
        *value = (*value + bias[x]).max(0.0);
    }
}

/// How many steps take a number to 1, by halving it or else tripling it and adding 1.
pub fn collatz_steps(start: u64) -> usize {
    core::iter::successors(Some(start), |&n| (n > 1).then(|| if n % 2 == 0 { n / 2 } else { 3 * n + 1 }))
        .count()
        - 1
}

/// Counts how often each number of steps occurs among `count` numbers from `first` on.
#[kernel]
pub fn count_steps(first: u64, count: usize, bins: &[Atomic<u64>]) {
    if thread::index() < count {
        bins[collatz_steps(first + thread::index() as u64)].fetch_add(1, Relaxed);
    }
}
