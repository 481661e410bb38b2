//@ assembly-output: ptx-linker
//@ compile-flags: -O
// State spaces, read-only loads and orderings. Functions come out in the order of their names.
#![no_std]
#![feature(abi_ptx)]
#![allow(improper_ctypes_definitions, improper_gpu_kernel_arg)]

use core::cell::Cell;
use core::sync::atomic::Ordering::*;
use core::sync::atomic::{AtomicU32, compiler_fence, fence};

#[path = "../compiletest/panic_handler.rs"]
mod panic_handler;

pub struct Views<'a> {
    frozen: &'a [u16],
    changing: &'a Cell<u32>,
    out: *mut u64,
}

// CHECK-LABEL: .entry a_pointers_in_a_struct
// CHECK-DAG: ld.global.nc.b16
// CHECK-DAG: ld.global.b32
// CHECK: st.global.b64
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn a_pointers_in_a_struct(views: Views<'_>) {
    unsafe { *views.out = u64::from(views.frozen[1]) + u64::from(views.changing.get()) }
}

// CHECK-LABEL: .entry b_borrowed_inside
// CHECK-NOT: ld.global.nc
// CHECK: ret;
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn b_borrowed_inside(data: &mut [u32; 4], raw: *const u32) {
    let total = |shared: &[u32; 4], other: &u32| shared[1] + other;
    data[0] = total(data, unsafe { &*raw });
}

// CHECK-LABEL: .entry c_orderings
// CHECK: atom.relaxed.sys.global.add.u32
// CHECK: atom.acquire.sys.global.or.b32
// CHECK: atom.release.sys.global.max.u32
// CHECK: atom.acq_rel.sys.global.cas.b32
// CHECK: fence.sc.sys
// CHECK: atom.acq_rel.sys.global.exch.b32
// CHECK-NOT: fence
// CHECK: st.release.sys.global
// CHECK: ld.acquire.sys.global
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn c_orderings(cells: &[AtomicU32; 2]) {
    let [cell, other] = cells;
    cell.fetch_add(1, Relaxed);
    cell.fetch_or(2, Acquire);
    cell.fetch_max(3, Release);
    _ = cell.compare_exchange(4, 5, Release, Acquire);
    let old = cell.swap(6, SeqCst);
    compiler_fence(SeqCst);
    other.store(old, Release);
    other.store(cell.load(Acquire), Relaxed);
    fence(Acquire);
}

// CHECK-LABEL: .entry d_parameter_in_place
// CHECK-NOT: .local
// CHECK: ld.param.b32
// CHECK: ret;
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn d_parameter_in_place(table: [u32; 64], index: usize, out: *mut u32) {
    unsafe { *out = table[index % 64] }
}

// CHECK-LABEL: .entry d_volatile_through_a_reference
// CHECK-NOT: ld.global.nc
// CHECK: ld.volatile.global.b32
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn d_volatile_through_a_reference(flag: &u32, out: *mut u32) {
    unsafe { *out = core::ptr::read_volatile(flag) }
}

// With no fence to make it an acquire, an update whose result is unused need not wait.
// CHECK-LABEL: .entry e_reductions
// CHECK: red.relaxed.sys.global.add.u32
// CHECK: red.release.sys.global.max.u32
// CHECK: atom.acquire.sys.global.or.b32
// CHECK: atom.relaxed.sys.global.xor.b32
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn e_reductions(cell: &AtomicU32, out: &mut u32) {
    cell.fetch_add(1, Relaxed);
    cell.fetch_max(2, Release);
    cell.fetch_or(4, Acquire);
    *out = cell.fetch_xor(6, Relaxed);
}

// The vectorizer would load `value` together with `key`, before the flag that publishes it.
// CHECK-LABEL: .entry f_load_after_an_acquire
// CHECK: ld.global.b32
// CHECK: ld.acquire.sys.global.b32
// CHECK: ld.global.b32
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn f_load_after_an_acquire(slot: &Slot, out: &mut u32) {
    *out = slot.key.get() ^ slot.ready.load(Acquire) ^ slot.value.get();
}

#[repr(C, align(16))]
pub struct Slot {
    key: Cell<u32>,
    value: Cell<u32>,
    ready: AtomicU32,
}
