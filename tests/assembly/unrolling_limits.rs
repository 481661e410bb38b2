//@ assembly-output: ptx-linker
//@ compile-flags: -O
// Loops over a local array that would be far too large unrolled keep the array on the stack.
#![no_std]
#![feature(abi_ptx)]
#![allow(improper_ctypes_definitions, improper_gpu_kernel_arg)]

#[path = "../compiletest/panic_handler.rs"]
mod panic_handler;

// The counter passes 20 at once, and meets it after 2,428 rounds.
// CHECK-LABEL: .entry a_wrapping_counter
// CHECK: .local
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn a_wrapping_counter(x: u32, out: &mut u32) {
    let (mut a, mut i, mut s) = ([x; 8], 0u16, x);
    while i != 20 {
        s = s.rotate_left(5) ^ a[(i & 7) as usize];
        a[(i & 7) as usize] = s.wrapping_mul(x);
        i = i.wrapping_add(27);
    }
    *out = s;
}

// CHECK-LABEL: .entry b_wide_remainders
// CHECK: .local
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn b_wide_remainders(w: u64, m: core::num::NonZeroU64, out: &mut [u64; 32]) {
    let mut a = *out;
    for i in 0..256 {
        a[i & 31] = (a[(i + 1) & 31] as u128 * w as u128 % m.get() as u128) as u64;
    }
    *out = a;
}
