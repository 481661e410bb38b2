//! The benchmark's kernels, for `rustc-ptx`.

#![no_std]
#![feature(abi_ptx, stdarch_nvptx)]

#[path = "src/work.rs"]
mod work;

use core::arch::nvptx::{_block_dim_x, _block_idx_x, _thread_idx_x, trap};

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: it only ends the launch.
    unsafe { trap() }
}

fn thread_index() -> usize {
    // SAFETY: these only read special registers.
    unsafe { _block_idx_x() as usize * _block_dim_x() as usize + _thread_idx_x() as usize }
}

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn chacha8(out: *mut work::Words, count: usize, input: *const work::Words) {
    let i = thread_index();
    if i < count {
        // SAFETY: both buffers have `count` elements, and each thread writes its own.
        unsafe { *out.add(i) = work::chacha8(*input.add(i)) }
    }
}

/// The picture repeats after `width` rows, so that the work is in proportion to `count`.
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn mandelbrot(out: *mut u32, count: usize, width: u32, limit: u32) {
    let i = thread_index();
    if i < count {
        // SAFETY: the buffer has `count` elements, and each thread writes its own.
        unsafe { *out.add(i) = work::mandelbrot(i as u32 % (width * width), width, limit) }
    }
}
