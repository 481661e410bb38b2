//@ assembly-output: ptx-linker
//@ compile-flags: -O
// A kernel's scalar, or a transparent wrapper of one, is a scalar `.param`.
//
// The lines marked `nvcc:` are the C twins. tests/compiler/c_twins.rs runs the same checks on them.
#![no_std]
#![feature(abi_ptx)]
#![allow(improper_ctypes_definitions, improper_gpu_kernel_arg, dead_code)]

#[path = "../compiletest/panic_handler.rs"]
mod panic_handler;

#[repr(transparent)]
pub struct Transparent<T>(T, core::marker::PhantomData<u64>);

// nvcc: enum class Small : uint8_t { A, B };
#[repr(u8)]
pub enum Small {
    A,
    B,
}

// nvcc: enum Plain { A, B };
#[repr(C)]
pub enum Plain {
    A,
    B,
}

// nvcc: extern "C" __global__ void take_u8(uint8_t) {}
// CHECK-DAG: .param .u8 take_u8_param_0{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn take_u8(_: u8) {}

// nvcc: extern "C" __global__ void take_u16(uint16_t) {}
// CHECK-DAG: .param .u16 take_u16_param_0{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn take_u16(_: u16) {}

// nvcc: extern "C" __global__ void take_u32(uint32_t) {}
// CHECK-DAG: .param .u32 take_u32_param_0{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn take_u32(_: u32) {}

// nvcc: extern "C" __global__ void take_u64(uint64_t) {}
// CHECK-DAG: .param .u64 take_u64_param_0{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn take_u64(_: u64) {}

// nvcc: extern "C" __global__ void take_i8(int8_t) {}
// CHECK-DAG: .param .u8 take_i8_param_0{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn take_i8(_: i8) {}

// nvcc: extern "C" __global__ void take_i16(int16_t) {}
// CHECK-DAG: .param .u16 take_i16_param_0{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn take_i16(_: i16) {}

// nvcc: extern "C" __global__ void take_i32(int32_t) {}
// CHECK-DAG: .param .u32 take_i32_param_0{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn take_i32(_: i32) {}

// nvcc: extern "C" __global__ void take_i64(int64_t) {}
// CHECK-DAG: .param .u64 take_i64_param_0{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn take_i64(_: i64) {}

// nvcc: extern "C" __global__ void take_u128(unsigned __int128) {}
// CHECK-DAG: .param .align 16 .b8 take_u128_param_0[16]{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn take_u128(_: u128) {}

// nvcc: extern "C" __global__ void take_i128(__int128) {}
// CHECK-DAG: .param .align 16 .b8 take_i128_param_0[16]{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn take_i128(_: i128) {}

// nvcc: extern "C" __global__ void take_usize(size_t) {}
// CHECK-DAG: .param .u64 take_usize_param_0{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn take_usize(_: usize) {}

// nvcc: extern "C" __global__ void take_bool(bool) {}
// CHECK-DAG: .param .u8 take_bool_param_0{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn take_bool(_: bool) {}

// nvcc: extern "C" __global__ void take_char(char32_t) {}
// CHECK-DAG: .param .u32 take_char_param_0{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn take_char(_: char) {}

// nvcc: extern "C" __global__ void take_f32(float) {}
// CHECK-DAG: .param .f32 take_f32_param_0{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn take_f32(_: f32) {}

// nvcc: extern "C" __global__ void take_f64(double) {}
// CHECK-DAG: .param .f64 take_f64_param_0{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn take_f64(_: f64) {}

// nvcc: extern "C" __global__ void take_pointer(float*) {}
// CHECK-DAG: .param .u64{{( \.ptr.*)?}} take_pointer_param_0{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn take_pointer(_: *mut f32) {}

// nvcc: extern "C" __global__ void take_reference(const uint64_t*) {}
// CHECK-DAG: .param .u64{{( \.ptr.*)?}} take_reference_param_0{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn take_reference(_: &u64) {}

// nvcc: extern "C" __global__ void take_nullable(const uint8_t*) {}
// CHECK-DAG: .param .u64{{( \.ptr.*)?}} take_nullable_param_0{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn take_nullable(_: Option<&u8>) {}

// nvcc: extern "C" __global__ void take_non_zero(uint16_t) {}
// CHECK-DAG: .param .u16 take_non_zero_param_0{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn take_non_zero(_: core::num::NonZeroU16) {}

// nvcc: extern "C" __global__ void take_small_enum(Small) {}
// CHECK-DAG: .param .u8 take_small_enum_param_0{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn take_small_enum(_: Small) {}

// nvcc: extern "C" __global__ void take_c_enum(Plain) {}
// CHECK-DAG: .param .u32 take_c_enum_param_0{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn take_c_enum(_: Plain) {}

// nvcc: extern "C" __global__ void take_transparent(double) {}
// CHECK-DAG: .param .f64 take_transparent_param_0{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn take_transparent(_: Transparent<f64>) {}

// nvcc: extern "C" __global__ void take_nested_transparent(uint8_t) {}
// CHECK-DAG: .param .u8 take_nested_transparent_param_0{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn take_nested_transparent(_: Transparent<Transparent<u8>>) {}

// nvcc: extern "C" __global__ void take_several(const uint8_t*, int16_t, double, bool) {}
// CHECK-DAG: .param .u64{{( \.ptr.*)?}} take_several_param_0,
// CHECK-DAG: .param .u16 take_several_param_1,
// CHECK-DAG: .param .f64 take_several_param_2,
// CHECK-DAG: .param .u8 take_several_param_3{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn take_several(_: *const u8, _: i16, _: f64, _: bool) {}
