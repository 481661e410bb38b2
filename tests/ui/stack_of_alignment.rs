// `ptxas` would crash on this.
//@ compile-flags: -O
#![no_std]
#![feature(abi_ptx)]

#[path = "../compiletest/panic_handler.rs"]
mod panic_handler;

#[repr(align(536870912))]
struct Aligned;

#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn kernel() {
    core::hint::black_box(&mut Aligned); //~ ERROR bytes of stack
}
