//! Arrays that are aligned to their size, so that one instruction loads or stores a whole one.

use core::fmt;
use core::ops::{Deref, DerefMut};

use crate::fp8::{e4m3, e5m2};
use crate::half::{bf16, f16};
use crate::layout::Fingerprint;
use crate::matrix::tf32;
use crate::{DeviceCopy, Plain};

/// An array of numbers that has 4, 8 or 16 bytes, and so fits a [`Vector`].
pub trait Packed: sealed::Packed + Plain + DeviceCopy {}

mod sealed {
    pub trait Packed {
        type Element;
        /// A type whose alignment is the array's size.
        type Unit: Copy + Send + Sync;
    }

    #[derive(Clone, Copy)]
    #[repr(align(16))]
    pub struct Sixteen;
}

macro_rules! packed {
    ($($($element:ty),* => $lengths:tt;)*) => {$($(packed!($element $lengths);)*)*};
    ($element:ty [$($length:literal $unit:ty),*]) => {$(
        impl sealed::Packed for [$element; $length] {
            type Element = $element;
            type Unit = $unit;
        }

        impl Packed for [$element; $length] {}
    )*};
}

packed! {
    u8, i8, e4m3, e5m2 => [4 u32, 8 u64, 16 sealed::Sixteen];
    u16, i16, f16, bf16 => [2 u32, 4 u64, 8 sealed::Sixteen];
    u32, i32, f32, tf32 => [2 u64, 4 sealed::Sixteen];
    u64, i64, f64 => [2 sealed::Sixteen];
}

/// An array that is aligned to its size: `Vector<[f32; 4]>` is CUDA's `float4`. It dereferences to the array.
///
/// ```
/// use ptx_device::vector::Vector;
///
/// fn double(values: &mut Vector<[f32; 4]>) {
///     *values = Vector::new(values.map(|value| 2.0 * value));
/// }
///
/// let mut values = Vector::new([1.0, 2.0, 3.0, 4.0]);
/// double(&mut values);
/// assert_eq!((values[3], align_of_val(&values)), (8.0, 16));
/// ```
#[doc(alias = "float2", alias = "float4", alias = "int4", alias = "double2")]
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Vector<A: Packed>(A, [A::Unit; 0]);

impl<A: Packed> Vector<A> {
    /// The vector of these elements.
    #[inline(always)]
    pub const fn new(elements: A) -> Self {
        Self(elements, [])
    }

    /// Cuts a slice into the elements before the first aligned address, whole vectors, and the rest.
    ///
    /// A buffer from the host starts at such an address.
    ///
    /// ```
    /// use ptx_device::vector::Vector;
    ///
    /// let values = [1.0f32; 11];
    /// let (before, vectors, after) = Vector::<[f32; 4]>::split(&values);
    /// assert_eq!(before.len() + 4 * vectors.len() + after.len(), 11);
    /// assert!(before.len() < 4 && after.len() < 4);
    /// ```
    #[inline(always)]
    pub fn split(elements: &[A::Element]) -> (&[A::Element], &[Self], &[A::Element]) {
        // SAFETY: a vector is just its elements.
        unsafe { elements.align_to() }
    }
}

impl<A: Packed> Deref for Vector<A> {
    type Target = A;

    #[inline(always)]
    fn deref(&self) -> &A {
        &self.0
    }
}

impl<A: Packed> DerefMut for Vector<A> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut A {
        &mut self.0
    }
}

impl<A: Packed> From<A> for Vector<A> {
    #[inline(always)]
    fn from(elements: A) -> Self {
        Self::new(elements)
    }
}

impl<A: Packed + Default> Default for Vector<A> {
    #[inline(always)]
    fn default() -> Self {
        Self::new(A::default())
    }
}

impl<A: Packed + PartialEq> PartialEq for Vector<A> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<A: Packed + fmt::Debug> fmt::Debug for Vector<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

// SAFETY: it is just its elements.
unsafe impl<A: Packed> Plain for Vector<A> {}

// SAFETY: it is just its elements, which are numbers.
unsafe impl<A: Packed> DeviceCopy for Vector<A> {
    const FINGERPRINT: u64 = Fingerprint::of::<Self>("vector").number(A::FINGERPRINT).0;
}

crate::__value_param!([<A: Packed>] Vector<A>);

// SAFETY: it is just its elements, which are numbers.
#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
unsafe impl<A: Packed> ptx_host::cudarc::driver::DeviceRepr for Vector<A> {}
// SAFETY: any bytes are valid numbers.
#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
unsafe impl<A: Packed> ptx_host::cudarc::driver::ValidAsZeroBits for Vector<A> {}
