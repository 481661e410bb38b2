#![no_std]
use ptx_device::prelude::*;

ptx_device::embed!();

#[kernel(block = 32)]
pub fn strided(x: &[u32], out: Elements<u32>) {
    for (i, out) in out {
        let près = x.iter().copied().nth(i % 32 * 2).unwrap_or(0);
        let far = x[i % 32 * 32];
        *out = près ^ far;
    }
}

#[kernel(block = 32)]
pub fn banked(out: Elements<u32>) {
    shared!(let mut words: [u32; 1024]);
    words.own().fill(|i| i as u32);
    let words = words.sync();
    for (i, out) in out {
        let column = words[i % 32 * 32 + i / 32 % 32];
        let row = words[i % 1024];
        *out = column ^ row;
    }
}

#[kernel(block = 32)]
pub fn forked(x: &[u32], out: Elements<u32>) {
    for (i, out) in out {
        // Otherwise the test would share a branch with the loop's.
        if core::hint::black_box(i % 2 == 0) {
            *out = x[i];
        }
    }
}
