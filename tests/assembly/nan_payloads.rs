//@ revisions: debug release
//@ assembly-output: ptx-linker
//@[release] compile-flags: -O
// PTX's `neg` and `abs` may change the payload of a NaN.
#![no_std]
#![feature(abi_ptx)]
#![allow(unnecessary_transmutes)]

use core::mem::transmute;

#[path = "../compiletest/panic_handler.rs"]
mod panic_handler;

// CHECK-NOT: {{(neg|abs)\.f}}
// CHECK: .entry kernel
// CHECK-NOT: {{(neg|abs)\.f}}
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn kernel(x: f32, y: f64, out: *mut (f32, f32, f64, f64)) {
    unsafe { *out = (-x, transmute(transmute::<f32, u32>(x) & 0x7fff_ffff), y.abs(), y.copysign(-1.0)) }
}
