//! Kernels that panic or return an error. `fail` is also a plain function, to run on the host.

use alloc::vec::Vec;
use core::fmt;
use core::sync::atomic::{AtomicU32, Ordering};

use ptx_device::prelude::*;

#[kernel]
pub fn gather(values: &[u32], indices: &[usize], output: Elements<u32>) {
    for (i, element) in output {
        *element = values[indices[i]];
    }
}

struct Nested;

impl fmt::Display for Nested {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("so far")?;
        panic!("again")
    }
}

#[inline(never)]
fn deep(values: &[u32], index: usize) -> u32 {
    values[index]
}

extern "C" fn foreign(values: &[u32; 3], index: usize) -> u32 {
    values[index]
}

/// `values` has 3 elements, and `n` is 7.
pub fn fail(case: u32, values: &[u32], n: usize) -> u32 {
    match case {
        0 => values[n],
        1 => values[n..][0],
        2 => values[..n][0],
        3 => 1 / (values.len() as u32 - 3),
        4 => *values.get(n).unwrap(),
        5 => *values.get(n).expect("no such \u{1}välue"),
        6 => panic!("a {{literal}}"),
        7 => panic!("{n} and {}, and {n} again", -(n as i8)),
        8 => deep(values, n),
        9 => core::hint::black_box(&deep as &dyn Fn(&[u32], usize) -> u32)(values, n),
        10 => core::hint::black_box(foreign as extern "C" fn(_, _) -> _)(values.try_into().unwrap(), n),
        11 => {
            assert!(n < 2);
            0
        }
        12 => {
            [0; 2].copy_from_slice(values);
            0
        }
        13 => Vec::from(values).remove(n),
        14 => panic!("{:.1} of {values:?}", n as f32),
        15 => {
            assert_eq!(n, 2);
            0
        }
        16 => u8::try_from(n << 8).unwrap().into(),
        17 => panic!("{:é>3000}", n),
        18 => panic!("{Nested}"),
        _ => panic!("{n}.{:03} s", n - 2),
    }
}

#[kernel]
pub fn fail_on_device(case: u32, values: &[u32], n: usize, output: Elements<u32>) {
    for (_, element) in output {
        *element = fail(case, values, n);
    }
}

/// Every thread panics with its own numbers, so a record that mixed two threads would show.
#[kernel]
pub fn all_panic(values: &[u32]) {
    let i = thread::index();
    core::hint::black_box(&values[i + 2..i + 1]);
}

#[kernel]
pub fn histogram(values: &[usize], bins: &[AtomicU32]) {
    bins[values[thread::index()]].fetch_add(1, Ordering::Relaxed);
}

#[kernel]
pub fn take_tickets(next: &AtomicU32, prizes: &[u32], output: Elements<u32>) {
    for (_, element) in output {
        *element = prizes[next.fetch_add(1, Ordering::Relaxed) as usize];
    }
}

#[kernel]
pub fn meet_after_reading(values: &[u32]) {
    core::hint::black_box(values[thread::index()]);
    #[cfg(target_os = "cuda")]
    // SAFETY: every thread of the block gets here, or panics.
    unsafe {
        core::arch::nvptx::_syncthreads()
    }
}

/// Loops until a sum over the block or the warp is right, which it never is without one thread's share.
#[kernel(block = 128)]
pub fn converge(way: u32, shares: &[u32], output: Elements<u32>) {
    let share = shares[thread::index()];
    let mut sum = 0;
    while sum != 128 {
        sum = match way {
            0 => block::reduce(share, u32::wrapping_add),
            1 => 4 * warp::reduce(share, u32::wrapping_add),
            2 => block::count(share == 1) as u32,
            _ => sum_in_shared_memory(share),
        };
    }
    for (_, element) in output {
        *element = sum;
    }
}

#[inline(never)]
fn sum_in_shared_memory(share: u32) -> u32 {
    shared!(let mut shares: [u32; 128]);
    shares.own().fill(|_| share);
    shares.sync().iter().fold(0, |sum, &share| sum.wrapping_add(share))
}

/// Each block waits for the one before, through its first thread.
#[kernel(block = 64)]
pub fn relay(steps: &[u32], baton: &AtomicU32) {
    let block = thread::block_index();
    while !block::any(thread::index_in_block() == 0 && baton.load(Ordering::Acquire) == block as u32) {}
    if thread::index_in_block() == 0 {
        baton.fetch_add(steps[block], Ordering::Release);
    }
}

#[kernel(block = 64)]
pub fn meet_in_grid(grid: Grid, values: &[u32], output: Elements<u32>) {
    let value = values[thread::index()];
    grid.sync();
    output.own().into_iter().for_each(|(_, element)| *element = value);
}

#[kernel]
pub fn read_under_lock(values: &[u32]) {
    static LOCK: AtomicU32 = AtomicU32::new(0);
    while LOCK.swap(1, Ordering::Acquire) == 1 {}
    core::hint::black_box(values[thread::index()]);
    LOCK.store(0, Ordering::Release);
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
#[repr(u8)]
pub enum Invalid {
    Negative { index: usize, value: f64 },
    NotANumber,
}

#[kernel]
pub fn halve(input: &[f64], output: Elements<f64>) -> Result<(), Invalid> {
    for (index, element) in output {
        *element = match input[index] {
            value if value.is_nan() => return Err(Invalid::NotANumber),
            value if value < 0.0 => return Err(Invalid::Negative { index, value }),
            value => value / 2.0,
        };
    }
    Ok(())
}

/// One element of a matrix product, on the host too.
pub fn dot_row_and_column(a: &[f32], b: &[f32], [i, j, k, n]: [usize; 4]) -> f32 {
    let mut sum = 0.0;
    for p in 0..k {
        sum += a[i * k + p] * b[p * n + j];
    }
    sum
}

#[kernel]
pub fn matrix_product(a: &[f32], b: &[f32], k: usize, n: usize, c: Elements<f32>) {
    for (at, element) in c {
        *element = dot_row_and_column(a, b, [at / n, at % n, k, n]);
    }
}

#[kernel]
pub fn read_past_vector(length: u32, output: Elements<u32>) {
    for (i, element) in output {
        *element = (0..length).collect::<Vec<u32>>()[i + 5];
    }
}
