// A closure can neither keep a buffer beyond its launch, nor read the one that the kernel writes.
//@ compile-flags: --cfg=host
//@ normalize-stderr-test "mod.rs:[0-9]+" -> "mod.rs:LL"
use std::sync::OnceLock;

use ptx_device::{closure, for_each};
use ptx_host::cudarc::driver::CudaSlice;

static KEPT: OnceLock<&'static [u8]> = OnceLock::new();

pub fn keeps(x: &CudaSlice<u8>, y: &mut CudaSlice<u8>) {
    let _ = for_each(y, closure!(|_, _| _ = KEPT.set(x))); //~ ERROR
}

pub fn aliases(y: &mut CudaSlice<u8>) {
    let _ = for_each(y, closure!(|i, out| *out = y[i + 1])); //~ ERROR cannot borrow
}
