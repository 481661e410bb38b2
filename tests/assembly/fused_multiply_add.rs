//@ revisions: strict fused
//@ assembly-output: ptx-linker
//@ compile-flags: -O
//@[fused] compile-flags: -Cllvm-args=--fmad
// ptxas fuses a `mul` and an `add` unless they name their rounding.
#![no_std]
#![feature(abi_ptx)]

#[path = "../compiletest/panic_handler.rs"]
mod panic_handler;

// CHECK-LABEL: .entry kernel
// strict: mul.rn.f32
// strict: add.rn.f32
// fused: fma.rn.f32
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn kernel(a: f32, b: f32, sum: *mut f32) {
    unsafe { *sum += a * b }
}
