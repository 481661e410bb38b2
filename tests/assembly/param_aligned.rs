//@ assembly-output: ptx-linker
//@ compile-flags: -O
// A kernel's parameter keeps an alignment above that of its fields.
//
// The lines marked `nvcc:` are the C twins. tests/compiler/c_twins.rs runs the same checks on them.
#![no_std]
#![feature(abi_ptx)]
#![allow(improper_ctypes_definitions, improper_gpu_kernel_arg, dead_code)]

#[path = "../compiletest/panic_handler.rs"]
mod panic_handler;

// nvcc: template <class A, class B> struct Two { A a; B b; };
#[repr(C)]
pub struct Two<A, B>(A, B);

// nvcc: template <class T, int N> struct Array { T a[N]; };
// An array is passed like a struct that holds it.

// nvcc: struct alignas(2) Align2 { uint8_t a; };
#[repr(C, align(2))]
pub struct Align2(u8);

// nvcc: struct alignas(16) Align16 { uint8_t a; };
#[repr(C, align(16))]
pub struct Align16(u8);

// nvcc: struct alignas(32) Align32 { uint8_t a; };
#[repr(C, align(32))]
pub struct Align32(u8);

// nvcc: struct alignas(64) Align64 { uint8_t a; };
#[repr(C, align(64))]
pub struct Align64(u8);

// nvcc: struct alignas(128) Align128 { uint8_t a; };
#[repr(C, align(128))]
pub struct Align128(u8);

// nvcc: extern "C" __global__ void align_2(Align2) {}
// CHECK-DAG: .param .align 2 .b8 align_2_param_0[2]{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn align_2(_: Align2) {}

// nvcc: extern "C" __global__ void align_16(Align16) {}
// CHECK-DAG: .param .align 16 .b8 align_16_param_0[16]{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn align_16(_: Align16) {}

// nvcc: extern "C" __global__ void align_32(Align32) {}
// CHECK-DAG: .param .align 32 .b8 align_32_param_0[32]{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn align_32(_: Align32) {}

// nvcc: extern "C" __global__ void align_64(Align64) {}
// CHECK-DAG: .param .align 64 .b8 align_64_param_0[64]{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn align_64(_: Align64) {}

// nvcc: extern "C" __global__ void align_128(Align128) {}
// CHECK-DAG: .param .align 128 .b8 align_128_param_0[128]{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn align_128(_: Align128) {}

// nvcc: extern "C" __global__ void aligned_field(Two<uint8_t, Align32>) {}
// CHECK-DAG: .param .align 32 .b8 aligned_field_param_0[64]{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn aligned_field(_: Two<u8, Align32>) {}

// nvcc: extern "C" __global__ void aligned_elements(Array<Align32, 2>) {}
// CHECK-DAG: .param .align 32 .b8 aligned_elements_param_0[64]{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn aligned_elements(_: [Align32; 2]) {}

// nvcc: extern "C" __global__ void aligned_between_bytes(uint8_t, Align64, uint8_t) {}
// CHECK-DAG: .param .u8 aligned_between_bytes_param_0,
// CHECK-DAG: .param .align 64 .b8 aligned_between_bytes_param_1[64],
// CHECK-DAG: .param .u8 aligned_between_bytes_param_2{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn aligned_between_bytes(_: u8, _: Align64, _: u8) {}
