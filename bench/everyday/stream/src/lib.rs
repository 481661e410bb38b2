//! Kernels that only move memory. Each has a twin of the same name in `twins.cu`.
#![no_std]
#![forbid(unsafe_code)]

use ptx_device::prelude::*;

ptx_device::embed!();

/// The README's.
#[kernel]
pub fn saxpy(a: f32, x: &[f32], y: Elements<f32>) {
    for (i, y) in y {
        *y += a * x[i];
    }
}

/// BabelStream.
#[kernel]
pub fn copy(a: &[f64], c: Elements<f64>) {
    for (i, c) in c {
        *c = a[i];
    }
}

/// BabelStream.
#[kernel]
pub fn mul(c: &[f64], scalar: f64, b: Elements<f64>) {
    for (i, b) in b {
        *b = scalar * c[i];
    }
}

/// BabelStream.
#[kernel]
pub fn add(a: &[f64], b: &[f64], c: Elements<f64>) {
    for (i, c) in c {
        *c = a[i] + b[i];
    }
}
