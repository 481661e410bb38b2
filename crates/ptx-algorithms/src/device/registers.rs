//! Short arrays whose length depends on a type, which stable Rust cannot write as `[T; N]`.

use core::mem::MaybeUninit;
use core::ops::{Deref, DerefMut};

use ptx_device::hint;

const CAPACITY: usize = 20;

/// A thread's values. Their number is a constant once this is inlined, and each then has its own registers.
pub(crate) struct Registers<T> {
    values: [MaybeUninit<T>; CAPACITY],
    length: usize,
}

impl<T: Copy> Registers<T> {
    #[inline(always)]
    pub(crate) fn from_fn(length: usize, mut value: impl FnMut(usize) -> T) -> Self {
        let mut values = [const { MaybeUninit::uninit() }; CAPACITY];
        #[expect(clippy::needless_range_loop, reason = "only constant indices keep the values in registers")]
        for index in 0..length {
            hint::unroll_fully();
            values[index].write(value(index));
        }
        Self { values, length }
    }
}

impl<T> Deref for Registers<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: `from_fn` has written that many.
        unsafe { core::slice::from_raw_parts(self.values.as_ptr().cast(), self.length) }
    }
}

impl<T> DerefMut for Registers<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for `deref`.
        unsafe { core::slice::from_raw_parts_mut(self.values.as_mut_ptr().cast(), self.length) }
    }
}

/// Calls `body` with each index below a constant, in straight-line code.
#[inline(always)]
pub(crate) fn unrolled(count: usize, mut body: impl FnMut(usize)) {
    for index in 0..count {
        hint::unroll_fully();
        body(index);
    }
}
