//! Kernels beside ordinary host code, in a crate that is no library and has no build script.
#![deny(unsafe_code)]

mod closures;
mod foreign;
mod generics;
mod standard_library;

use std::sync::{Arc, LazyLock};

use ptx_host::Device;
use ptx_host::cudarc::driver::{CudaSlice, CudaStream, DeviceRepr};

ptx_device::embed!();

/// A stream for one test, since a wait reports the failures of any launch on it.
fn own_stream() -> Arc<CudaStream> {
    // With its first stream cudarc waits for the work that it has not tracked. No test may get ahead of that.
    static FIRST: LazyLock<Arc<CudaStream>> =
        LazyLock::new(|| Device::open(0).unwrap().context().new_stream().unwrap());
    FIRST.context().new_stream().unwrap()
}

fn download<T: DeviceRepr>(buffer: &CudaSlice<T>) -> Vec<T> {
    let values = buffer.stream().clone_dtoh(buffer).unwrap();
    buffer.stream().synchronize().unwrap();
    values
}

#[ptx_device::test(block = 32)]
fn a_device_test_can_be_in_any_crate() {
    assert!(ptx_device::thread::index() < 32);
}
