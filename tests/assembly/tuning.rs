//@ assembly-output: ptx-linker
//@ compile-flags: -O
// What the optimization passes are for. Functions come out in the order of their names.
#![no_std]
#![feature(abi_ptx, stdarch_nvptx)]
#![allow(improper_ctypes_definitions, improper_gpu_kernel_arg)]

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe { core::arch::nvptx::trap() }
}

#[derive(Clone, Copy)]
#[repr(align(16))]
pub struct Aligned<T>(T);

// CHECK-LABEL: .entry a_neighbours
// CHECK: setp
// CHECK-NOT: setp
// CHECK-COUNT-3: ld.global.nc.b32
// CHECK: trap;
// CHECK-NOT: trap;
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn a_neighbours(x: &[f32], i: usize, out: *mut f32) {
    unsafe { *out = x[i] + x[i - 1] + x[i + 1] }
}

// CHECK-LABEL: .entry b_arrays_in_registers
// CHECK-NOT: .local
// CHECK: ret;
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn b_arrays_in_registers(start: &[u32; 16], out: *mut u32) {
    let mut words = [1u32; 64];
    for (word, first) in words.iter_mut().zip(*start) {
        *word += first;
    }
    for t in 16..64 {
        words[t] = (words[t - 3] ^ words[t - 8] ^ words[t - 16]).rotate_left(1) * words[t - 1];
    }
    unsafe { *out = words[63] }
}

// CHECK-LABEL: .entry c_large_copy
// CHECK-NOT: .b8 %
// CHECK: ld.global.nc.v2.b64
// CHECK: st.global.v2.b64
// CHECK-NOT: .b8 %
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn c_large_copy(from: &Aligned<[u32; 500]>, to: *mut Aligned<[u32; 500]>) {
    unsafe { *to = *from }
}

// CHECK-LABEL: .entry d_fields_of_an_aligned_element
// CHECK: ld.global.nc.v4.b32
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn d_fields_of_an_aligned_element(x: &[Aligned<[f32; 4]>], i: usize, out: *mut f32) {
    unsafe { *out = x[i].0.iter().sum() }
}

// CHECK-LABEL: .entry e_limb_product
// CHECK-NOT: mul.hi.u64
// CHECK: madc.hi.cc.u32
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn e_limb_product(a: u64, b: u64, c: u64, d: u64, out: *mut (u64, u64)) {
    unsafe { *out = a.carrying_mul_add(b, c, d) }
}

// Threads in two copies of this loop would wait at different barriers.
// CHECK-LABEL: .entry f_loop_with_a_barrier
// CHECK: bar.sync
// CHECK-NOT: bar.sync
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn f_loop_with_a_barrier(x: &[u32], n: usize, step: usize, out: *mut u32) {
    for k in 0..n {
        unsafe { *out += x[k * step] };
        unsafe { core::arch::nvptx::_syncthreads() };
    }
}

// Merging the tests for null freezes the pointers.
// CHECK-LABEL: .entry g_pointers_that_are_tested
// CHECK-NOT: ld.b32
// CHECK: st.global.b32
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn g_pointers_that_are_tested(x: &[u32], i: usize, [from, to]: [*mut u32; 2]) {
    let value = x[i];
    assert!(!from.is_null());
    assert!(!to.is_null());
    unsafe { *to = *from + value }
}

// CHECK-LABEL: .entry h_long_sum
// CHECK-NOT: setp
// CHECK: add.cc.u64
// CHECK-NEXT: addc.cc.u64
// CHECK-NEXT: addc.u64
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn h_long_sum(a: [u64; 3], b: [u64; 3], out: *mut [u64; 3]) {
    let (mut sum, mut carry) = ([0; 3], false);
    for k in 0..3 {
        (sum[k], carry) = a[k].carrying_add(b[k], carry);
    }
    unsafe { *out = sum }
}

// CHECK-LABEL: .entry i_rows_share_a_product
// CHECK: {{mul|mad}}.lo.s64
// CHECK-NOT: {{mul|mad}}.lo.s64
// CHECK: ret;
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn i_rows_share_a_product(y: usize, [pitch, rows]: [usize; 2], out: *mut u32) {
    for row in [y, y + 8, y + 16] {
        if row < rows {
            unsafe { *out.add(row * pitch) = 1 }
        }
    }
}

// CHECK-LABEL: .entry j_loop_over_a_slice
// CHECK: .pragma "nounroll"
// CHECK-COUNT-4: ld.global.nc.v4.b32
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn j_loop_over_a_slice(x: &[Aligned<[f32; 4]>], out: *mut f32) {
    let mut sum = 0.0;
    for Aligned([a, b, c, d]) in x {
        sum += a * b + c * d;
    }
    unsafe { *out = sum }
}

// CHECK-LABEL: .entry k_grid_stride
// CHECK-NOT: {{div|rem}}.u
// CHECK: ret;
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn k_grid_stride(x: &[u32], [first, threads]: [usize; 2], out: *mut u32) {
    for i in (first..x.len()).step_by(threads) {
        unsafe { *out.add(i) = x[i] }
    }
}

// CHECK-LABEL: .entry l_products_of_bytes
// CHECK-NOT: mul
// CHECK-COUNT-2: dp4a.{{u32.s32|s32.u32}}
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn l_products_of_bytes(a: &Aligned<[u8; 8]>, b: &Aligned<[i8; 8]>, out: *mut i32) {
    unsafe { *out = a.0.iter().zip(b.0).map(|(&a, b)| i32::from(a) * i32::from(b)).sum() }
}

// CHECK-LABEL: .entry m_saturating_cast
// CHECK-NOT: setp
// CHECK: cvt.rzi.s32.f32
// CHECK-NOT: setp
// CHECK: ret;
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn m_saturating_cast(x: f32, out: *mut i32) {
    unsafe { *out = x as i32 }
}
