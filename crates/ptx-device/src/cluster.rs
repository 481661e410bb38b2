//! Clusters: blocks that run at once, wait for each other, and reach each other's shared memory.
//!
//! A kernel states their size with `#[kernel(cluster = 2)]`. Before sm_90 each block is a cluster of its own.
//!
//! ```
//! use ptx_device::{cluster, shared, thread};
//!
//! /// The value of this thread's twin in the next block of the cluster.
//! ///
//! /// # Safety
//! ///
//! /// All threads of the cluster make this call, and a block has at most 256.
//! unsafe fn of_next_block(value: f32) -> f32 {
//!     let own = shared::raw::uninit!([f32; 256]).cast::<f32>().wrapping_add(thread::index_in_block());
//!     // SAFETY: the first barrier orders the write before the read, and the second keeps the block alive for it.
//!     unsafe {
//!         own.write(value);
//!         cluster::sync();
//!         let next = cluster::in_block(own, (cluster::rank() + 1) % cluster::size()).read();
//!         cluster::sync();
//!         next
//!     }
//! }
//! ```

use crate::block;
use crate::builtins::{has_sm, needs_sm, on_device};

/// This block's number in its cluster, along x first.
#[doc(alias = "block_rank", alias = "cluster_ctarank")]
#[inline(always)]
pub fn rank() -> usize {
    let rank: u32 = if has_sm!(90) {
        on_device!([] crate::builtins::pure!("mov.u32 {0}, %cluster_ctarank;", reg32))
    } else {
        0
    };
    rank as usize
}

/// The number of blocks in the cluster.
#[doc(alias = "num_blocks", alias = "cluster_nctarank")]
#[inline(always)]
pub fn size() -> usize {
    let size: u32 = if has_sm!(90) {
        on_device!([] crate::builtins::pure!("mov.u32 {0}, %cluster_nctarank;", reg32))
    } else {
        1
    };
    size as usize
}

/// Waits until every thread of the cluster has made this call or has exited, and orders all memory accesses before it
/// with those after it. A panic in a kernel that calls it traps.
#[doc(alias = "barrier.cluster")]
#[inline(always)]
#[track_caller]
pub fn sync() {
    if has_sm!(90) {
        // SAFETY: it only waits, and without `.aligned` the threads may come from anywhere.
        on_device!([] unsafe { core::arch::asm!("barrier.cluster.arrive; barrier.cluster.wait;", options(nostack)) })
    } else {
        block::sync();
    }
}

/// The same place in the shared memory of the block of `rank`. It needs sm_90.
///
/// The result is valid only while that block runs: after a [`sync`], and before a later one.
///
/// # Panics
///
/// If the cluster has no such block.
///
/// # Safety
///
/// `pointer` is into this block's shared memory.
#[doc(alias = "map_shared_rank", alias = "mapa")]
#[inline(always)]
#[track_caller]
pub unsafe fn in_block<T>(pointer: *mut T, rank: usize) -> *mut T {
    needs_sm!(90, "another block's shared memory");
    assert!(rank < size(), "a cluster of {} blocks has no block {}", size(), { rank });
    let address = pointer.expose_provenance();
    core::ptr::with_exposed_provenance_mut(
        on_device!([address] crate::builtins::pure!("mapa.u64 {0}, {1}, {2};", reg64, reg64 address, reg32 rank as u32)),
    )
}
