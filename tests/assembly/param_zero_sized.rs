//@ assembly-output: ptx-linker
//@ compile-flags: -O
// A kernel's zero-sized argument takes no `.param`, and shifts no other.
//
// The lines marked `nvcc:` are the C twins. tests/compiler/c_twins.rs runs the same checks on them.
#![no_std]
#![feature(abi_ptx)]
#![allow(improper_ctypes_definitions, improper_gpu_kernel_arg, dead_code)]

#[path = "../compiletest/panic_handler.rs"]
mod panic_handler;

pub struct Unit;

#[repr(align(64))]
pub struct AlignedUnit;

// nvcc: extern "C" __global__ void no_arguments() {}
// CHECK-DAG: .entry no_arguments()
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn no_arguments() {}

// nvcc: extern "C" __global__ void only_unit() {}
// CHECK-DAG: .entry only_unit()
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn only_unit(_: ()) {}

// nvcc: extern "C" __global__ void unit_first(uint16_t, float) {}
// CHECK-DAG: .param .u16 unit_first_param_0,
// CHECK-DAG: .param .f32 unit_first_param_1{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn unit_first(_: (), _: u16, _: f32) {}

// nvcc: extern "C" __global__ void unit_struct_between(uint16_t, float) {}
// CHECK-DAG: .param .u16 unit_struct_between_param_0,
// CHECK-DAG: .param .f32 unit_struct_between_param_1{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn unit_struct_between(_: u16, _: Unit, _: f32) {}

// nvcc: extern "C" __global__ void empty_array_between(uint16_t, float) {}
// CHECK-DAG: .param .u16 empty_array_between_param_0,
// CHECK-DAG: .param .f32 empty_array_between_param_1{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn empty_array_between(_: u16, _: [u64; 0], _: f32) {}

// nvcc: extern "C" __global__ void aligned_unit_between(uint16_t, float) {}
// CHECK-DAG: .param .u16 aligned_unit_between_param_0,
// CHECK-DAG: .param .f32 aligned_unit_between_param_1{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn aligned_unit_between(_: u16, _: AlignedUnit, _: f32) {}

// nvcc: extern "C" __global__ void marker_last(uint16_t, float) {}
// CHECK-DAG: .param .u16 marker_last_param_0,
// CHECK-DAG: .param .f32 marker_last_param_1{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn marker_last(_: u16, _: f32, _: core::marker::PhantomData<u8>) {}
