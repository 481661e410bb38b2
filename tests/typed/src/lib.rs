//! The kernels that `tests/` launches.

#![no_std]
#![cfg_attr(target_os = "cuda", feature(stdarch_nvptx))]

extern crate alloc;

pub mod arguments;
pub mod cells;
pub mod compound;
pub mod failures;
pub mod forms;
pub mod limits;
pub mod safety;
pub mod specialized;
pub mod views;

ptx_device::embed!();
