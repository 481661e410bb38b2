// The error is at the call, with a note for each caller, whatever was inlined.
//@ compile-flags: -O
#![no_std]
#![feature(abi_ptx)]

#[path = "../compiletest/panic_handler.rs"]
mod panic_handler;

unsafe extern "C" {
    fn getpid() -> i32;
}

fn process_id() -> i32 {
    unsafe { getpid() } //~ ERROR undefined symbol `getpid`
}

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn kernel(out: *mut i32) {
    unsafe { *out = Some(1).map_or(0, |one| one + process_id()) }
}
