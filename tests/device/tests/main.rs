//! The device library at work. Two packages run this: a release build for sm_80, and a debug one for sm_75.

#[cfg(debug_assertions)]
extern crate debug_device_kernels as kernels;
#[cfg(not(debug_assertions))]
extern crate device_kernels as kernels;

mod atomics;
mod barriers;
mod collectives;
mod constants;
mod groups;
mod matrices;
mod memory;
mod numbers;
mod pointers;
mod random;
mod shared;
mod views;

use std::fmt::Debug;

use ptx_device::{DeviceCopy, Transfer};
use ptx_host::cudarc::driver::CudaSlice;
use ptx_host::{Error, Panic};
use ptx_tests::stream;

fn upload<T: DeviceCopy>(values: &[T]) -> CudaSlice<T> {
    stream().upload(values).unwrap()
}

/// Launches a kernel with an output of `count` elements that start as zero bytes, and returns those.
#[track_caller]
fn output_of<T: DeviceCopy>(
    count: usize,
    run: impl FnOnce(&mut CudaSlice<T>) -> Result<(), Error>,
) -> Vec<T> {
    // SAFETY: zeros are valid for all the outputs of these tests.
    let mut output = upload(&each(count, |_| unsafe { std::mem::zeroed() }));
    if let Err(error) = run(&mut output) {
        panic!("{error}");
    }
    stream().download(&output).unwrap()
}

#[track_caller]
fn panic_of<R: Debug>(result: Result<R, Error>) -> Panic {
    match result {
        Err(Error::Panic(panic)) => *panic,
        other => panic!("expected a panic, got {other:?}"),
    }
}

fn each<T>(count: usize, value: impl FnMut(usize) -> T) -> Vec<T> {
    (0..count).map(value).collect()
}
