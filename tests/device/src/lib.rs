//! The kernels that `tests/` launches. The debug build is for sm_75, and leaves out what needs more.

#![no_std]

pub mod atomics;
pub mod barriers;
pub mod collectives;
pub mod groups;
pub mod matrices;
pub mod memory;
pub mod numbers;
pub mod pointers;
pub mod random;
pub mod shared;
pub mod views;

ptx_device::embed!();

fn put<T>(output: ptx_device::views::Elements<T>, value: T) {
    if let Some((_, element)) = output.own() {
        *element = value;
    }
}
