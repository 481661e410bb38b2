//! Shared memory in which a block puts a tile's items into another order.

use core::mem::{ManuallyDrop, MaybeUninit};

use ptx_device::{PlainCell, shared};

use crate::Element;

/// Has room for `BYTES`, and for an `A` or a `B` of each of `THREADS` threads.
#[repr(C)]
union Room<A, B, const BYTES: usize, const THREADS: usize> {
    bytes: [u8; BYTES],
    first: ManuallyDrop<[MaybeUninit<A>; THREADS]>,
    second: ManuallyDrop<[MaybeUninit<B>; THREADS]>,
}

/// One piece of the block's shared memory as `length` cells of either type, to be used in turn.
#[inline(always)]
pub(crate) fn cells<'a, A: Element, B: Element, const BYTES: usize, const THREADS: usize>(
    length: usize,
) -> (&'a [PlainCell<A>], &'a [PlainCell<B>]) {
    let room = shared::raw::uninit!(Room<A, B, BYTES, THREADS>);
    assert!(length * size_of::<A>().max(size_of::<B>()) <= size_of::<Room<A, B, BYTES, THREADS>>());
    // SAFETY: they fit, any bytes are a cell, and cells are not `Sync`, so they stay within the block.
    unsafe {
        (core::slice::from_raw_parts(room.cast(), length), core::slice::from_raw_parts(room.cast(), length))
    }
}
