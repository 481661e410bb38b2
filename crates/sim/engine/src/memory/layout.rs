//! The simulated address space.
//!
//! Each state space has a window of [generic
//! addresses](https://docs.nvidia.com/cuda/parallel-thread-execution/#generic-addressing). All lie above the
//! addresses that a host process uses, so that memory shared with the host can keep its host address, and the
//! host faults if it dereferences a device pointer.

use std::ops::Range;

const BASE: u64 = 1 << 47;

pub(crate) const SHARED: Range<u64> = BASE..BASE + (1 << 32);
pub(crate) const PARAMETERS: Range<u64> = BASE + (1 << 33)..BASE + (1 << 33) + (1 << 32);
pub(crate) const CODE: Range<u64> = BASE + (1 << 40)..BASE + (1 << 42);
/// Each thread of a block has its own 4 GiB of this window, so that a pointer to another thread's stack is
/// caught.
pub(crate) const LOCAL: Range<u64> = BASE + (1 << 43)..BASE + (1 << 43) + (1024 << 32);
pub(crate) const CONSTANTS: Range<u64> = BASE + (1 << 44)..BASE + (1 << 45);
pub(crate) const DEVICE: Range<u64> = BASE + (1 << 45)..1 << 62;

/// Allocations have a guard gap of at least `1 << GAP_BITS` bytes, and addresses are never reused.
pub(crate) const GAP_BITS: u32 = 20;
/// Each shared variable has `1 << SHARED_WINDOW_BITS` addresses to itself.
pub(crate) const SHARED_WINDOW_BITS: u32 = 18;
/// The distance between the addresses of two functions.
pub(crate) const FUNCTION_STRIDE: u64 = 16;
/// The local address of the bottom of a stack. A null local address is below it.
pub(crate) const STACK_START: u64 = 1 << 12;

/// The result of an undefined `cvta`, as an offset within the window that it converts to. It is not null,
/// fits in 32 bits, and is far from all memory, so it is still recognized after an index has been added to
/// it.
pub(crate) const POISON: u64 = 0xf800_0000;
pub(crate) const NEAR_POISON: Range<u64> = POISON - (1 << 26)..POISON + (1 << 26);

/// The shared memory that the system reserves from sm_80 on, which is shared variable 0.
pub(crate) struct ReservedShared {
    /// `%reserved_smem_offset_0` and `_1`. Cooperative groups expect 288 bytes at the second.
    pub offsets: [u64; 2],
    pub end: u64,
    pub capacity: u64,
}

pub(crate) const RESERVED_SHARED: ReservedShared =
    ReservedShared { offsets: [64, 256], end: 256 + 288, capacity: 1024 };

pub(crate) fn local_window(thread: usize) -> u64 {
    LOCAL.start + ((thread as u64) << 32)
}

/// The shared addresses of a cluster's other blocks: `1 << REMOTE_BITS` for each rank.
pub(crate) const REMOTE_SHARED: Range<u64> = 1 << 31..(1 << 31) + (16 << REMOTE_BITS);
const REMOTE_BITS: u32 = 26;

pub(crate) fn remote_shared(local: u64, rank: u32) -> Option<u64> {
    (local >> REMOTE_BITS == 0).then(|| REMOTE_SHARED.start + (u64::from(rank) << REMOTE_BITS) + local)
}

/// The rank of the block that has a shared address, if it is another one, and the address there.
#[inline(always)]
pub(crate) fn split_shared(address: u64) -> (Option<usize>, u64) {
    if !REMOTE_SHARED.contains(&address) {
        return (None, address);
    }
    (Some(((address - REMOTE_SHARED.start) >> REMOTE_BITS) as usize), address % (1 << REMOTE_BITS))
}

/// Where a static shared variable of `size` bytes starts in its window, after those with the `earlier` skews.
///
/// A matrix descriptor keeps an address's place in its window, but not the window. So dynamic memory starts at the
/// bottom of its own, and the variables that can hold a matrix take turns at the top of theirs.
pub(crate) fn next_skew(earlier: impl DoubleEndedIterator<Item = u32>, size: u64) -> u32 {
    const TOP: u32 = 1 << SHARED_WINDOW_BITS;
    const ROOM: u32 = 96 << 10;
    if !(256..=ROOM.into()).contains(&size) {
        return 0;
    }
    let (size, last) = ((size as u32).next_multiple_of(1024), earlier.rev().find(|&skew| skew != 0));
    last.filter(|last| last - size >= TOP - ROOM).unwrap_or(TOP) - size
}
