#![no_std]
#![feature(abi_ptx)]
#![allow(improper_ctypes_definitions, improper_gpu_kernel_arg)]

#[path = "../compiletest/panic_handler.rs"]
mod panic_handler;

#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn blur(_scale: f32, _weights: [f64; 4095], _count: u8) {} //~ ERROR too large
