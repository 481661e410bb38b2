//@ assembly-output: ptx-linker
//@ compile-flags: -O -Ctarget-cpu=sm_90
// A kernel states its cluster, reaches another block's memory, and has dynamic shared memory aligned as it asks.
#![no_std]

use ptx_device::prelude::*;
use ptx_device::{PlainCell, cluster};

#[derive(Clone, Copy, Plain)]
#[repr(C, align(256))]
struct Line([u32; 64]);

// CHECK: .extern .shared .align 256
// CHECK-LABEL: .entry pair(
// CHECK: .reqnctapercluster 2, 1, 1
// CHECK: barrier.cluster.arrive
// CHECK: mapa.u64
#[kernel(cluster = 2)]
unsafe fn pair(output: &[PlainCell<u32>]) {
    shared!(let lines: [Line]);
    let lines = lines.sync();
    cluster::sync();
    output[0].set(unsafe { (*cluster::in_block(lines.as_ptr().cast_mut(), 1)).0[0] });
}

ptx_device::embed!();
