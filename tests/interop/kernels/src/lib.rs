//! The kernels that `programs/launches.cu` and `programs/launches.py` run.

#![no_std]
#![cfg_attr(target_os = "cuda", feature(abi_ptx, asm_experimental_arch))]

#[cfg(target_os = "cuda")]
mod plain;

use core::sync::atomic::{AtomicU32, Ordering};

use ptx_device::prelude::*;

ptx_device::embed!();

#[derive(Clone, Copy, DeviceCopy)]
#[repr(u8)]
pub enum Shape {
    Point,
    Square(u16),
    Rectangle { width: f64, height: f32 },
}

#[derive(Clone, Copy, Debug, DeviceCopy)]
#[repr(C)]
pub struct TooLarge {
    pub index: usize,
    pub by: i16,
}

#[kernel]
pub fn areas(first: Shape, rest: &[Shape], out: Elements<f64>) {
    for (i, area) in out {
        *area = match if i == 0 { first } else { rest[i - 1] } {
            Shape::Point => 0.0,
            Shape::Square(side) => f64::from(side) * f64::from(side),
            Shape::Rectangle { width, height } => width * f64::from(height),
        };
    }
}

#[kernel]
pub fn coordinates(out: Elements<u32, 2>) {
    for ([x, y], element) in out {
        *element = (10 * y + x) as u32;
    }
}

#[kernel(block = 64, dimensions = 1)]
pub fn count(threads: &AtomicU32) {
    threads.fetch_add(1, Ordering::Relaxed);
}

#[kernel]
pub fn limit(most: i16, values: Elements<i16>) -> Result<(), TooLarge> {
    for (index, value) in values {
        if *value > most {
            return Err(TooLarge { index, by: *value - most });
        }
    }
    Ok(())
}

/// The static might be a lock, so its panic traps.
#[kernel]
pub fn take_turn(turns: &AtomicU32) {
    assert!(
        turns.fetch_add(1, Ordering::Relaxed).max(TURNS.fetch_add(1, Ordering::Relaxed)) < 64,
        "no turns left"
    );
    static TURNS: AtomicU32 = AtomicU32::new(0);
}

#[kernel]
pub fn census(grid: Grid, threads: &AtomicU32, seen: Elements<u32>) {
    threads.fetch_add(1, Ordering::Relaxed);
    grid.sync();
    for (_, count) in seen {
        *count = threads.load(Ordering::Relaxed);
    }
}

#[kernel]
pub fn add_rows(width: u32, x: &[u32], y: Elements<u32>) {
    for (i, y) in y {
        *y += x[i] + i as u32 / width;
    }
}
