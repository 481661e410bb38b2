// An intrinsic that LLVM cannot select is traced to its call.
//@ revisions: later generic
//@ compile-flags: -O
#![no_std]
#![feature(abi_ptx, link_llvm_intrinsics)]
#![allow(internal_features, dead_code)]

#[path = "../compiletest/panic_handler.rs"]
mod panic_handler;

unsafe extern "C" {
    #[link_name = "llvm.nvvm.tcgen05.wait.ld"]
    fn wait_for_tensor_loads();
    #[link_name = "llvm.sin.f64"]
    fn sine(x: f64) -> f64;
}

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn kernel(data: *mut f64) {
    unsafe {
        *data += 1.0;
        #[cfg(later)]
        wait_for_tensor_loads(); //[later]~ ERROR LLVM has no instruction
        #[cfg(generic)]
        data.write(sine(*data)); //[generic]~ ERROR LLVM has no instruction
    }
}
