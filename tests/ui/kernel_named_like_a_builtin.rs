//@ error-pattern: has the name of a function that the program calls
#![no_std]
#![feature(abi_ptx)]

#[path = "../compiletest/panic_handler.rs"]
mod panic_handler;

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn fmod(a: f64, b: f64, out: *mut f64) {
    unsafe { *out = a % b }
}
