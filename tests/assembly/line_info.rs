//@ assembly-output: ptx-linker
//@ compile-flags: -O -Cdebuginfo=1
// Lines, without the `debug` flag that would stop ptxas from optimizing.
#![no_std]
#![feature(abi_ptx)]

#[path = "../compiletest/panic_handler.rs"]
mod panic_handler;

// CHECK: .target sm_75{{$}}
// CHECK-LABEL: .entry kernel
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn kernel(out: *mut u32) {
    // CHECK: .loc [[FILE:[0-9]+]] [[@LINE+2]]
    // CHECK: st.global
    unsafe { *out = 7 }
}
// CHECK: .file [[FILE]] "{{.*}}line_info.rs"
