//@ compile-flags: -O
//@ normalize-stderr-test "least 6[0-9]{5}" -> "least 6xxxxx"
#![no_std]
#![feature(abi_ptx)]

use core::hint::black_box;

#[path = "../compiletest/panic_handler.rs"]
mod panic_handler;

#[inline(never)]
fn inner() {
    black_box(&mut [0u8; 400_000]); //~ ERROR bytes of stack, and a thread can have 524288
}

#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn kernel() {
    let mut outer = [0u8; 200_000];
    black_box(&mut outer);
    inner();
    black_box(&mut outer);
}
