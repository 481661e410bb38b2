//! What a kernel can take, and what the host passes for it.

mod compound;

use core::sync::atomic::*;

#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
use ptx_host::cudarc::driver::{DevicePtr, DevicePtrMut};
#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
use ptx_host::{
    __private::{Access, Binder},
    Error,
};

use crate::DeviceCopy;
use crate::layout::Fingerprint;

/// The type of a parameter of a [`kernel`](crate::kernel).
///
/// A buffer is a `CudaSlice<T>` or a view of one, where `T` is [`DeviceCopy`](trait@DeviceCopy).
///
/// | The kernel takes | The host passes |
/// | --- | --- |
/// | A `DeviceCopy` value | That value |
/// | `&[T]`, `*const T` | `&buffer` |
/// | `&T` | `&buffer`, of one element |
/// | A [view](crate::views), to write | `&mut buffer`, with its sizes if it has several dimensions |
/// | `&[AtomicU32]`, `&AtomicU32` and the like | `&mut buffer`, of `u32` |
/// | `&[PlainCell<T>]` | `&mut buffer`, of `T` |
/// | `*mut T`, `*mut [T]` | `&mut buffer` |
/// | A tuple, an array or an `Option` of parameters | The same of their arguments |
/// | A struct `Name` with [the derive](macro@crate::Param) | A `NameArgs`, with an argument for each field |
///
/// A launch is refused if a buffer that safe code may write overlaps another, unless both are atomics.
///
/// # Safety
///
/// Only this crate and its derive implement this. Every thread gets a copy of the value that the host
/// binds, so it must be sound for all of them to hold one.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take `{Self}`",
    label = "not a kernel parameter",
    note = "to read a buffer take `&[T]`; to write one take a view, such as `Elements<T>`, or `&[AtomicU32]`",
    note = "a value of your own type needs `#[derive(Clone, Copy, DeviceCopy)]`, and a struct of buffers `#[derive(Param)]`"
)]
pub unsafe trait Param: Sized {
    #[doc(hidden)]
    const LAYOUT: u64;

    /// The same type, borrowing for `'a`. A kernel must accept any, so it cannot keep a buffer.
    #[doc(hidden)]
    type Scoped<'a>;

    /// Stands for an argument in the macro's check that a kernel accepts any lifetime. It is never run.
    #[doc(hidden)]
    fn lent_for(_launch: &()) -> Self::Scoped<'_> {
        unreachable!("only the host makes a kernel's arguments")
    }

    /// The entry's parameter, whose layout the host can know.
    #[doc(hidden)]
    type Received;

    /// Whether that is `Self`, or laid out as it is.
    #[doc(hidden)]
    const IS_RECEIVED_AS_IS: bool;

    #[doc(hidden)]
    fn open(received: Self::Received) -> Self;

    /// What the launcher takes.
    #[cfg(any(not(target_os = "cuda"), ptx_with_host))]
    type Argument<'a>;

    /// A type with the layout that `Received` has on the device.
    #[cfg(any(not(target_os = "cuda"), ptx_with_host))]
    #[doc(hidden)]
    type Wire;

    #[cfg(any(not(target_os = "cuda"), ptx_with_host))]
    #[doc(hidden)]
    fn bind(argument: Self::Argument<'_>, binder: &Binder<'_>) -> Result<Self::Wire, Error>;
}

/// Lets generic code know that the launcher takes a `DeviceCopy` value as it is.
#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
pub trait ByValue: for<'a> Param<Argument<'a> = Self, Scoped<'a> = Self> {}

#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
impl<T: for<'a> Param<Argument<'a> = T, Scoped<'a> = T>> ByValue for T {}

#[cfg(all(target_os = "cuda", not(ptx_with_host)))]
pub trait ByValue: for<'a> Param<Scoped<'a> = Self> {}

#[cfg(all(target_os = "cuda", not(ptx_with_host)))]
impl<T: for<'a> Param<Scoped<'a> = T>> ByValue for T {}

/// The rest of an implementation of [`Param`]. In the argument's type, `'a` is its borrow. With `@host`, it is only
/// the host's half.
#[doc(hidden)]
#[macro_export]
macro_rules! __bind {
    (@host <$a:lifetime> |$argument:tt: $ty:ty, $binder:tt| -> $wire:ty $body:block) => {
        $crate::__with_host! {{
            type Argument<$a> = $ty;
            type Wire = $wire;

            #[inline]
            fn bind(
                $argument: Self::Argument<'_>,
                $binder: &$crate::__private::Binder<'_>,
            ) -> ::core::result::Result<Self::Wire, $crate::__private::host::Error> $body
        } else {}}
    };
    ($($host:tt)*) => {
        type Received = Self;
        const IS_RECEIVED_AS_IS: bool = true;

        #[inline(always)]
        fn open(received: Self) -> Self {
            received
        }

        $crate::__bind!(@host $($host)*);
    };
}

/// Lets a `DeviceCopy` type be passed by value. A blanket implementation would conflict with that for `&T`.
#[doc(hidden)]
#[macro_export]
macro_rules! __value_param {
    ([$($generics:tt)*] $ty:ty $(where $($bounds:tt)*)?) => {
        // SAFETY: the bytes are a valid value on the device, and `Copy`.
        #[diagnostic::do_not_recommend]
        unsafe impl $($generics)* $crate::Param for $ty $(where $($bounds)*)? {
            const LAYOUT: u64 = <Self as $crate::DeviceCopy>::FINGERPRINT;
            type Scoped<'__a> = Self;
            $crate::__bind!(<'__a> |value: Self, _| -> Self {
                ::core::result::Result::Ok(value)
            });
        }
    };
}

pub(crate) const fn pointer_layout<T: DeviceCopy>(kind: &str) -> u64 {
    Fingerprint::of::<usize>(kind).number(T::FINGERPRINT).0
}

/// The address of a buffer that must have one element.
#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
pub(crate) fn single([address, length]: [u64; 2], binder: &Binder<'_>) -> Result<u64, Error> {
    if length != 1 {
        return Err(binder.refuse(std::format!("the buffer must have 1 element, but has {length}")));
    }
    Ok(address)
}

// SAFETY: the buffer is borrowed, so no argument of the launch writes it.
#[diagnostic::do_not_recommend]
unsafe impl<T: DeviceCopy> Param for &[T] {
    const LAYOUT: u64 = pointer_layout::<T>("&[]");
    type Scoped<'a> = &'a [T];
    __bind!(<'a> |buffer: &'a dyn DevicePtr<T>, binder| -> [u64; 2] { binder.read(buffer) });
}

// SAFETY: as for a slice.
#[diagnostic::do_not_recommend]
unsafe impl<T: DeviceCopy> Param for &T {
    const LAYOUT: u64 = pointer_layout::<T>("&");
    type Scoped<'a> = &'a T;
    __bind!(<'a> |buffer: &'a dyn DevicePtr<T>, binder| -> u64 { single(binder.read(buffer)?, binder) });
}

// SAFETY: using a raw pointer is unsafe.
unsafe impl<T: DeviceCopy> Param for *const T {
    const LAYOUT: u64 = pointer_layout::<T>("*const");
    type Scoped<'a> = Self;
    __bind!(<'a> |buffer: &'a dyn DevicePtr<T>, binder| -> u64 { Ok(binder.read_as(Access::Raw, buffer)?[0]) });
}

// SAFETY: using a raw pointer is unsafe.
unsafe impl<T: DeviceCopy> Param for *mut T {
    const LAYOUT: u64 = pointer_layout::<T>("*mut");
    type Scoped<'a> = Self;
    __bind!(<'a> |buffer: &'a mut dyn DevicePtrMut<T>, binder| -> u64 {
        Ok(binder.write_as(Access::Raw, buffer)?[0])
    });
}

// SAFETY: using a raw pointer is unsafe.
unsafe impl<T: DeviceCopy> Param for *mut [T] {
    const LAYOUT: u64 = pointer_layout::<T>("*mut []");
    type Scoped<'a> = Self;
    __bind!(<'a> |buffer: &'a mut dyn DevicePtrMut<T>, binder| -> [u64; 2] { binder.write_as(Access::Raw, buffer) });
}

/// Lets a kernel take `&$atomic` and `&[$atomic]` for a buffer of `$plain`, which has the same layout.
macro_rules! atomic_params {
    ($($atomic:ty: $plain:ty),* $(,)?) => {$(
        // SAFETY: the buffer is borrowed for writing, and threads may share atomics.
        #[diagnostic::do_not_recommend]
        unsafe impl $crate::Param for &[$atomic] {
            const LAYOUT: u64 = pointer_layout::<$plain>("&[atomic]");
            type Scoped<'a> = &'a [$atomic];
            __bind!(<'a> |buffer: &'a mut dyn DevicePtrMut<$plain>, binder| -> [u64; 2] { binder.write_as(Access::Atomic, buffer) });
        }

        // SAFETY: as for a slice.
        #[diagnostic::do_not_recommend]
        unsafe impl $crate::Param for &$atomic {
            const LAYOUT: u64 = pointer_layout::<$plain>("&atomic");
            type Scoped<'a> = &'a $atomic;
            __bind!(<'a> |buffer: &'a mut dyn DevicePtrMut<$plain>, binder| -> u64 {
                single(binder.write_as(Access::Atomic, buffer)?, binder)
            });
        }
    )*};
}

atomic_params! {
    AtomicBool: bool,
    AtomicU8: u8,
    AtomicU16: u16,
    AtomicU32: u32,
    AtomicU64: u64,
    AtomicUsize: usize,
    AtomicI8: i8,
    AtomicI16: i16,
    AtomicI32: i32,
    AtomicI64: i64,
    AtomicIsize: isize,
}
