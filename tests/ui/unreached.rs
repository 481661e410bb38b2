// What no kernel reaches is no error. An export of this crate that cannot be compiled is left out.
//@ must-compile-successfully
//@ aux-build: driver_library.rs
#![no_std]
#![feature(abi_ptx, f128)]

extern crate driver_library;

#[path = "../compiletest/panic_handler.rs"]
mod panic_handler;

pub fn unused(x: f128) -> f128 {
    x * x
}

#[unsafe(no_mangle)]
pub extern "C" fn host_only() -> u32 {
    driver_library::exported_for_c()
}

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn kernel(data: *mut u32) {
    unsafe { *data = driver_library::harmless(*data) }
}
