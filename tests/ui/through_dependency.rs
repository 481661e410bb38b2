// The error stays in the user's crate, and a note shows the dependency's line.
//@ aux-build: driver_library.rs
#![no_std]
#![feature(abi_ptx)]

extern crate driver_library;

#[path = "../compiletest/panic_handler.rs"]
mod panic_handler;

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn kernel(data: *mut u32) {
    unsafe { *data = driver_library::Port::open(&*data) } //~ ERROR undefined symbol `open_port`
}
