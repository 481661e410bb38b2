//! Lets a kernel take atomics for a buffer of numbers.

use super::{Atomic, Number, Scope};
use crate::param::pointer_layout;
use crate::{__bind, DeviceCopy, Param};
#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
use crate::{__private::Access, param::single, views::Buffer};

// SAFETY: the buffer is borrowed for writing, and `Sync` means that the scope holds the whole launch.
unsafe impl<T: Number + DeviceCopy, S: Scope> Param for &[Atomic<T, S>]
where
    Atomic<T, S>: Sync,
{
    const LAYOUT: u64 = pointer_layout::<T>("&[atomic]");
    type Scoped<'a> = &'a [Atomic<T, S>];
    __bind!(<'a> |buffer: Buffer<'a, T>, binder| -> [u64; 2] { binder.write_as(Access::Atomic, buffer) });
}

// SAFETY: the buffer is borrowed for writing, and `Sync` means that the scope holds the whole launch.
unsafe impl<T: Number + DeviceCopy, S: Scope> Param for &Atomic<T, S>
where
    Atomic<T, S>: Sync,
{
    const LAYOUT: u64 = pointer_layout::<T>("&atomic");
    type Scoped<'a> = &'a Atomic<T, S>;
    __bind!(<'a> |buffer: Buffer<'a, T>, binder| -> u64 {
        single(binder.write_as(Access::Atomic, buffer)?, binder)
    });
}
