//! Lets the types of other crates cross to the device.
//!
//! | Feature | Makes [`DeviceCopy`](trait@DeviceCopy) and [`Plain`](trait@crate::Plain) |
//! | --- | --- |
//! | `half` | `half::f16` and `half::bf16`, which convert to and from [ours](crate::half) with `into` |
//! | `num-complex` | `Complex<T>` |
//! | `glam` | Its vectors of numbers, matrices, quaternions and affine transforms |
//! | `bytemuck` | `Pod<T>` for any `T: bytemuck::Pod`. It also makes our 16-bit floats `bytemuck::Pod` |
//!
//! [`Unchecked`] is for the rest. cudarc does not copy most of these, but [`Transfer`](crate::Transfer) does.

use core::ops::{Deref, DerefMut};

use crate::DeviceCopy;
use crate::layout::Fingerprint;

/// Implements `DeviceCopy` for a wrapper of which only the size and the alignment can be compared.
macro_rules! wrapper {
    ($name:ident: $($bounds:tt)*) => {
        // SAFETY: the wrapper's bounds or its constructor answer for it.
        unsafe impl<T: $($bounds)* + Send + Sync + 'static> DeviceCopy for $name<T> {
            const FINGERPRINT: u64 = Fingerprint::of::<T>(stringify!($name)).0;
        }

        crate::__value_param!([<T: $($bounds)* + Send + Sync + 'static>] $name<T>);

        // SAFETY: as for `DeviceCopy`.
        #[cfg(any(not(target_os = "cuda"), ptx_with_host))]
        unsafe impl<T: $($bounds)*> ptx_host::cudarc::driver::DeviceRepr for $name<T> {}

        impl<T> Deref for $name<T> {
            type Target = T;

            #[inline(always)]
            fn deref(&self) -> &T {
                &self.0
            }
        }
    };
}

/// A value that its maker vouches for, of a type that cannot derive `DeviceCopy`. It dereferences to the value.
///
/// ```
/// use core::time::Duration;
/// use ptx_device::foreign::Unchecked;
///
/// // SAFETY: it is two numbers, and one version of Rust builds both sides of this program.
/// let pause = unsafe { Unchecked::new(Duration::from_secs(1)) };
/// assert_eq!(pause.as_millis(), 1000);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(transparent)]
pub struct Unchecked<T>(T);

impl<T> Unchecked<T> {
    /// # Safety
    ///
    /// No value of `T` holds an address, and the host's and the device's compilers lay it out alike, as `repr(C)`
    /// promises. If it holds an enum with fields, that has a `repr`.
    #[inline(always)]
    pub const unsafe fn new(value: T) -> Self {
        Self(value)
    }
}

impl<T> DerefMut for Unchecked<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

wrapper!(Unchecked: Copy);

/// Lets any `bytemuck::Pod` type cross. It dereferences to the value.
#[cfg(feature = "bytemuck")]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(transparent)]
pub struct Pod<T>(pub T);

#[cfg(feature = "bytemuck")]
const _: () = {
    use crate::half::{bf16, bf16x2, f16, f16x2};

    wrapper!(Pod: bytemuck::Pod);

    // SAFETY: any bytes are a `Pod` value, and it has no interior mutability.
    unsafe impl<T: bytemuck::Pod> crate::Plain for Pod<T> {}

    macro_rules! pods {
        ($($ty:ty)*) => {$(
            // SAFETY: it wraps an integer.
            unsafe impl bytemuck::Zeroable for $ty {}
            // SAFETY: it wraps an integer.
            unsafe impl bytemuck::Pod for $ty {}
        )*};
    }

    pods!(f16 bf16 f16x2 bf16x2);
};

/// For types of numbers alone, in an order that their crate promises.
#[cfg(any(feature = "half", feature = "glam"))]
macro_rules! numbers {
    ($library:ident: $($name:ident)*) => {$(
        // SAFETY: it holds no address.
        unsafe impl DeviceCopy for $library::$name {
            const FINGERPRINT: u64 = Fingerprint::of::<Self>(stringify!($name)).0;
        }
        // SAFETY: any bytes are valid numbers.
        unsafe impl crate::Plain for $library::$name {}
        crate::__value_param!([] $library::$name);
    )*};
}

#[cfg(feature = "half")]
const _: () = {
    numbers!(half: f16 bf16);

    macro_rules! conversions {
        ($($from:ty => $to:ty),*) => {$(
            impl From<$from> for $to {
                #[inline(always)]
                fn from(value: $from) -> Self {
                    Self::from_bits(value.to_bits())
                }
            }
        )*};
    }

    conversions!(half::f16 => crate::half::f16, crate::half::f16 => half::f16);
    conversions!(half::bf16 => crate::half::bf16, crate::half::bf16 => half::bf16);
};

#[cfg(feature = "glam")]
numbers! {
    glam: Vec2 Vec3 Vec3A Vec4 DVec2 DVec3 DVec4 IVec2 IVec3 IVec4 UVec2 UVec3 UVec4
    Mat2 Mat3 Mat3A Mat4 DMat2 DMat3 DMat4 Quat DQuat Affine2 Affine3A DAffine2 DAffine3
}

#[cfg(feature = "num-complex")]
const _: () = {
    use num_complex::Complex;

    // SAFETY: it is `repr(C)`, and holds only its two parts.
    unsafe impl<T: DeviceCopy> DeviceCopy for Complex<T> {
        const FINGERPRINT: u64 = Fingerprint::of::<Self>("Complex").number(T::FINGERPRINT).0;
    }
    // SAFETY: it holds only its two parts.
    unsafe impl<T: crate::Plain> crate::Plain for Complex<T> {}
    crate::__value_param!([<T: DeviceCopy>] Complex<T>);
};
