//@ assembly-output: ptx-linker
//@ compile-flags: -O
// A kernel's aggregate, even of one scalar, is one array of bytes with the type's alignment.
//
// The lines marked `nvcc:` are the C twins. tests/compiler/c_twins.rs runs the same checks on them.
#![no_std]
#![feature(abi_ptx)]
#![allow(improper_ctypes_definitions, improper_gpu_kernel_arg, dead_code)]

#[path = "../compiletest/panic_handler.rs"]
mod panic_handler;

// nvcc: template <class T> struct One { T a; };
#[repr(C)]
pub struct One<T>(T);

// nvcc: template <class A, class B> struct Two { A a; B b; };
#[repr(C)]
pub struct Two<A, B>(A, B);

// nvcc: template <class A, class B, class C> struct Three { A a; B b; C c; };
#[repr(C)]
pub struct Three<A, B, C>(A, B, C);

// nvcc: template <class T, int N> struct Array { T a[N]; };
// An array is passed like a struct that holds it.

#[repr(transparent)]
pub struct Transparent<T>(T, core::marker::PhantomData<u64>);

// nvcc: struct __attribute__((packed)) Packed { uint8_t a; uint64_t b; };
#[repr(C, packed)]
pub struct Packed(u8, u64);

// nvcc: union Either { uint16_t a; uint8_t b[5]; };
#[repr(C)]
pub union Either {
    a: u16,
    b: [u8; 5],
}

// nvcc: union Word { uint32_t a; float b; };
#[repr(C)]
pub union Word {
    a: u32,
    b: f32,
}

// nvcc: struct Tagged { int tag; union { uint8_t a; double b; }; };
#[repr(C)]
pub enum Tagged {
    A(u8),
    B(f64),
}

// Rust sorts these fields by alignment.
pub struct Reordered(u8, u32, u8);

// nvcc: extern "C" __global__ void one_u8(One<uint8_t>) {}
// CHECK-DAG: .param .align 1 .b8 one_u8_param_0[1]{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn one_u8(_: One<u8>) {}

// nvcc: extern "C" __global__ void one_f32(One<float>) {}
// CHECK-DAG: .param .align 4 .b8 one_f32_param_0[4]{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn one_f32(_: One<f32>) {}

// nvcc: extern "C" __global__ void one_u64(One<uint64_t>) {}
// CHECK-DAG: .param .align 8 .b8 one_u64_param_0[8]{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn one_u64(_: One<u64>) {}

// nvcc: extern "C" __global__ void one_pointer(One<uint8_t*>) {}
// CHECK-DAG: .param .align 8 .b8 one_pointer_param_0[8]{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn one_pointer(_: One<*mut u8>) {}

// nvcc: extern "C" __global__ void one_u128(One<unsigned __int128>) {}
// CHECK-DAG: .param .align 16 .b8 one_u128_param_0[16]{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn one_u128(_: One<u128>) {}

// nvcc: extern "C" __global__ void two_bytes(Two<uint8_t, uint8_t>) {}
// CHECK-DAG: .param .align 1 .b8 two_bytes_param_0[2]{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn two_bytes(_: Two<u8, u8>) {}

// nvcc: extern "C" __global__ void inner_padding(Two<uint8_t, uint32_t>) {}
// CHECK-DAG: .param .align 4 .b8 inner_padding_param_0[8]{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn inner_padding(_: Two<u8, u32>) {}

// nvcc: extern "C" __global__ void tail_padding(Two<uint64_t, uint16_t>) {}
// CHECK-DAG: .param .align 8 .b8 tail_padding_param_0[16]{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn tail_padding(_: Two<u64, u16>) {}

// nvcc: extern "C" __global__ void two_floats(Two<float, double>) {}
// CHECK-DAG: .param .align 8 .b8 two_floats_param_0[16]{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn two_floats(_: Two<f32, f64>) {}

// nvcc: extern "C" __global__ void three_bytes(Three<uint8_t, uint8_t, uint8_t>) {}
// CHECK-DAG: .param .align 1 .b8 three_bytes_param_0[3]{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn three_bytes(_: Three<u8, u8, u8>) {}

// nvcc: extern "C" __global__ void nested(One<Two<uint8_t, One<uint16_t>>>) {}
// CHECK-DAG: .param .align 2 .b8 nested_param_0[4]{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn nested(_: One<Two<u8, One<u16>>>) {}

// nvcc: extern "C" __global__ void reordered(Three<uint32_t, uint8_t, uint8_t>) {}
// CHECK-DAG: .param .align 4 .b8 reordered_param_0[8]{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn reordered(_: Reordered) {}

// nvcc: extern "C" __global__ void packed(Packed) {}
// CHECK-DAG: .param .align 1 .b8 packed_param_0[9]{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn packed(_: Packed) {}

// nvcc: extern "C" __global__ void transparent_struct(One<uint32_t>) {}
// CHECK-DAG: .param .align 4 .b8 transparent_struct_param_0[4]{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn transparent_struct(_: Transparent<One<u32>>) {}

// nvcc: extern "C" __global__ void slice(Two<const uint32_t*, size_t>) {}
// CHECK-DAG: .param .align 8 .b8 slice_param_0[16]{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn slice(_: &[u32]) {}

// nvcc: extern "C" __global__ void string(Two<const char*, size_t>) {}
// CHECK-DAG: .param .align 8 .b8 string_param_0[16]{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn string(_: &str) {}

// nvcc: extern "C" __global__ void raw_slice(Two<float*, size_t>) {}
// CHECK-DAG: .param .align 8 .b8 raw_slice_param_0[16]{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn raw_slice(_: *mut [f32]) {}

// nvcc: extern "C" __global__ void tuple_of_one(One<uint32_t>) {}
// CHECK-DAG: .param .align 4 .b8 tuple_of_one_param_0[4]{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn tuple_of_one(_: (u32,)) {}

// nvcc: extern "C" __global__ void pair(Two<uint32_t, float>) {}
// CHECK-DAG: .param .align 4 .b8 pair_param_0[8]{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn pair(_: (u32, f32)) {}

// nvcc: extern "C" __global__ void triple(Three<uint32_t, uint8_t, uint8_t>) {}
// CHECK-DAG: .param .align 4 .b8 triple_param_0[8]{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn triple(_: (u8, u8, u32)) {}

// nvcc: extern "C" __global__ void array_of_one(Array<uint16_t, 1>) {}
// CHECK-DAG: .param .align 2 .b8 array_of_one_param_0[2]{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn array_of_one(_: [u16; 1]) {}

// nvcc: extern "C" __global__ void byte_array(Array<uint8_t, 5>) {}
// CHECK-DAG: .param .align 1 .b8 byte_array_param_0[5]{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn byte_array(_: [u8; 5]) {}

// nvcc: extern "C" __global__ void float_array(Array<float, 5>) {}
// CHECK-DAG: .param .align 4 .b8 float_array_param_0[20]{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn float_array(_: [f32; 5]) {}

// nvcc: extern "C" __global__ void wide_array(Array<unsigned __int128, 5>) {}
// CHECK-DAG: .param .align 16 .b8 wide_array_param_0[80]{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn wide_array(_: [u128; 5]) {}

// nvcc: extern "C" __global__ void past_4096_bytes(Array<uint64_t, 2000>) {}
// CHECK-DAG: .param .align 8 .b8 past_4096_bytes_param_0[16000]{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn past_4096_bytes(_: [u64; 2000]) {}

// nvcc: extern "C" __global__ void uneven_union(Either) {}
// CHECK-DAG: .param .align 2 .b8 uneven_union_param_0[6]{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn uneven_union(_: Either) {}

// nvcc: extern "C" __global__ void union_of_scalars(Word) {}
// CHECK-DAG: .param .align 4 .b8 union_of_scalars_param_0[4]{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn union_of_scalars(_: Word) {}

// nvcc: extern "C" __global__ void tagged_enum(Tagged) {}
// CHECK-DAG: .param .align 8 .b8 tagged_enum_param_0[16]{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn tagged_enum(_: Tagged) {}

// nvcc: extern "C" __global__ void option(Two<uint32_t, uint32_t>) {}
// CHECK-DAG: .param .align 4 .b8 option_param_0[8]{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn option(_: Option<u32>) {}

// nvcc: extern "C" __global__ void slice_between_scalars(uint8_t, Two<const uint8_t*, size_t>, uint8_t) {}
// CHECK-DAG: .param .u8 slice_between_scalars_param_0,
// CHECK-DAG: .param .align 8 .b8 slice_between_scalars_param_1[16],
// CHECK-DAG: .param .u8 slice_between_scalars_param_2{{$}}
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn slice_between_scalars(_: u8, _: &[u8], _: u8) {}
