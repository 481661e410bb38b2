//! Launches of `#[kernel]`s. Two packages run this: one with a release build, one with a debug build.

#![feature(custom_test_frameworks)]
#![test_runner(ptx_tests::harness::run)]

#[cfg(debug_assertions)]
extern crate debug_kernels as kernels;

mod arguments;
mod cells;
mod compound;
mod failures;
mod graphs;
mod limits;
#[path = "../../host/mock.rs"]
mod mock;
mod refusals;
mod safety;
mod specialized;
mod streams;
mod views;
mod waiting;

use std::sync::{Arc, LazyLock};

use kernels::PTX_MODULE;
use ptx_host::cudarc::driver::CudaStream;

/// A stream for one test, since a wait reports the failures of any launch on it.
fn own_stream() -> Arc<CudaStream> {
    // With its first stream cudarc waits for the work that it has not tracked. No test may get ahead of that.
    static FIRST: LazyLock<Arc<CudaStream>> =
        LazyLock::new(|| ptx_tests::device().context().new_stream().unwrap());
    FIRST.context().new_stream().unwrap()
}
