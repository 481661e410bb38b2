//! The types whose bytes mean the same on the host and on the device.

use core::marker::PhantomData;
use core::mem::offset_of;

use crate::layout::Fingerprint;
use crate::param::ByValue;

/// A type that can be copied to the device and back: as an argument, in a buffer, or as an error.
///
/// Numbers, `bool`, `char`, and arrays and tuples of such types have it. Derive it for your own. The
/// derive rejects pointers and references, which would point into the other side's memory, and an
/// enum needs a `repr`. On the host it also implements cudarc's `DeviceRepr`, and `ValidAsZeroBits` for
/// a struct whose fields have that. Buffers of the other types, such as tuples, come from [`Transfer`](crate::Transfer).
///
/// Two compilers build the two sides, and `cfg` may hide a field from one. So a kernel's first launch
/// compares the layouts of its types, and fails if they differ. `#[repr(C)]` makes them agree.
///
/// ```
/// use ptx_device::DeviceCopy;
///
/// #[derive(Clone, Copy, DeviceCopy)]
/// #[repr(C)]
/// struct Particle {
///     position: [f32; 3],
///     kind: Kind,
/// }
///
/// #[derive(Clone, Copy, DeviceCopy)]
/// #[repr(u8)]
/// enum Kind {
///     Fixed,
///     Moving { mass: f32 },
/// }
/// ```
///
/// # Safety
///
/// Only this crate and its derive implement this. [`foreign`](crate::foreign) is for the types of other crates.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be copied between the host and the device",
    label = "not `DeviceCopy`",
    note = "a pointer, a reference, a `Box` or a `Vec` would point into the other side's memory: pass a buffer as an argument of its own",
    note = "for a type of your own, add `#[derive(Clone, Copy, DeviceCopy)]`; for one of another crate, see `ptx_device::foreign`"
)]
pub unsafe trait DeviceCopy: Copy + Send + Sync + ByValue + 'static {
    #[doc(hidden)]
    const FINGERPRINT: u64;
}

macro_rules! primitives {
    ($($ty:ty)*) => {$(
        // SAFETY: the type holds no address.
        unsafe impl DeviceCopy for $ty {
            const FINGERPRINT: u64 = Fingerprint::of::<Self>(stringify!($ty)).0;
        }
        crate::__value_param!([] $ty);
    )*};
}

primitives!(() bool char u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64);

// SAFETY: it has no bytes.
unsafe impl<T: ?Sized + Send + Sync + 'static> DeviceCopy for PhantomData<T> {
    const FINGERPRINT: u64 = Fingerprint::of::<Self>("marker").0;
}

crate::__value_param!([<T: ?Sized + Send + Sync + 'static>] PhantomData<T>);

// SAFETY: it holds only its elements.
unsafe impl<T: DeviceCopy, const N: usize> DeviceCopy for [T; N] {
    const FINGERPRINT: u64 = Fingerprint::of::<Self>("array").number(T::FINGERPRINT).number(N as u64).0;
}

macro_rules! tuples {
    ($(($($ty:ident $index:tt),*))*) => {$(
        // SAFETY: it holds only its fields, and the fingerprint has their order.
        unsafe impl<$($ty: DeviceCopy),*> DeviceCopy for ($($ty,)*) {
            const FINGERPRINT: u64 = Fingerprint::of::<Self>("tuple")$(.field::<$ty>("", offset_of!(Self, $index)))*.0;
        }
    )*};
}

tuples!((A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));
