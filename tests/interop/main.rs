//! Rust kernels in CUDA C++ and Python programs, and the other way round.

#![feature(custom_test_frameworks)]
#![test_runner(ptx_tests::harness::run)]

mod foreign;
mod header;
mod linking;
mod packages;
mod python;
mod runtime;
mod signatures;
mod specialized;
mod streams;
mod support;
