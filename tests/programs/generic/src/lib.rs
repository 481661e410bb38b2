//! Generic kernels, and generic host code that launches them.

use ptx_device::prelude::*;
use ptx_device::{Closure, closure, for_each};
use ptx_host::Error;
use ptx_host::cudarc::driver::CudaSlice;

#[kernel]
pub fn fill<T: DeviceCopy>(value: T, out: Elements<T>) {
    for (_, out) in out {
        *out = value;
    }
}

#[kernel]
pub fn map<T: DeviceCopy, U: DeviceCopy, F>(input: &[T], out: Elements<U>, f: F)
where
    F: Fn(T) -> U,
{
    for (i, out) in out {
        *out = f(input[i]);
    }
}

pub fn fill_with<T: DeviceCopy>(value: T, out: &mut CudaSlice<T>) -> Result<(), Error> {
    let (stream, length) = (out.stream().clone(), out.len());
    fill(value, out).run(&stream, length)
}

/// Its instance is chosen here, and still lands in the program's module.
pub fn clear(out: &mut CudaSlice<i8>) -> Result<(), Error> {
    fill_with(0, out)
}

pub fn apply_twice<T: DeviceCopy>(
    values: &mut CudaSlice<T>,
    f: impl Closure<Function: Fn(T) -> T>,
) -> Result<(), Error> {
    let (stream, length) = (values.stream().clone(), values.len());
    for_each(values, closure!([f] | _, value | *value = f(f(*value)))).run(&stream, length)
}
