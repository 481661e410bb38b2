// What ptxas refuses is traced to its `asm!`.
//@ compile-flags: -O
#![no_std]
#![feature(abi_ptx, asm_experimental_arch)]

#[path = "../compiletest/panic_handler.rs"]
mod panic_handler;

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn kernel(data: *mut u32) {
    unsafe {
        *data = 1;
        core::arch::asm!("membar.nowhere;"); //~ ERROR refused the module
    }
}
