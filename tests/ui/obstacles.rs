// Each thing that a GPU lacks has a message of its own.
#![no_std]
#![feature(abi_ptx, f128, thread_local, link_llvm_intrinsics, explicit_tail_calls, asm_experimental_arch)]
#![allow(internal_features, incomplete_features)]

#[path = "../compiletest/panic_handler.rs"]
mod panic_handler;

#[thread_local]
static mut COUNT: u32 = 0;

struct Ring(&'static Ring, u32);
static RING: Ring = Ring(&RING, 1);

unsafe extern "C" {
    #[link_name = "llvm.x86.sse2.pause"]
    fn pause();
    #[link_name = "llvm.nvvm.read.ptx.sreg.laneid"]
    fn lane(wrong: u8) -> f32;
}

fn count_down(n: u32) -> u32 {
    if n == 0 {
        return 0;
    }
    become count_down(n - 1) //~ ERROR a guaranteed tail call
}

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn kernel(data: *mut u32) {
    unsafe {
        COUNT = *data; //~ ERROR no thread-local statics
        *data = core::hint::black_box(&RING).0.1; //~ ERROR points back to it
        *data = (*data as f128 / 3.0) as u32; //~ ERROR no `f128`
        pause(); //~ ERROR is not an intrinsic of NVIDIA GPUs
        *data = lane(1) as u32; //~ ERROR with this signature
        *data = count_down(*data);
    }
}
