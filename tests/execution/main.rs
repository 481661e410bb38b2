//! Launches kernels, and checks what they compute.

#![feature(custom_test_frameworks)]
#![test_runner(ptx_tests::harness::run)]
#![feature(core_float_math, f16, portable_simd)]
#![allow(
    improper_ctypes_definitions,
    reason = "the cases pass Rust's types through `extern \"C\"` on purpose"
)]

extern crate alloc;

mod checks;
mod device;
mod language;
mod large;
mod opt_levels;
mod signatures;
