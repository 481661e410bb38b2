//! It knows nothing of the kernels that take its types.
#![no_std]

use ptx_device::DeviceCopy;

#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
#[repr(C)]
pub struct Point {
    pub x: f32,
    pub weight: u64,
}
