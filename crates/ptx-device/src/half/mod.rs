//! Sixteen-bit floats, alone and in pairs that one instruction works on.
//!
//! Every operation rounds once, to the nearest value, so the host and the device agree on all but the
//! bits of a NaN. sm_75 has no instructions for `bf16`, and is slower with it.
//!
//! ```
//! use ptx_device::half::{f16, f16x2};
//!
//! let a = f16x2::new([1.5, -2.0].map(f16::from_f32));
//! let result = a.mul_add(a, f16x2::splat(f16::ONE));
//! assert_eq!(result.to_array().map(f32::from), [3.25, 5.0]);
//! ```

#![allow(non_camel_case_types)]

mod format;

use core::cmp::Ordering;
use core::fmt;
use core::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use self::format::{Format, SIGN};
use crate::builtins::on_device;
use crate::{DeviceCopy, Plain};

/// IEEE's half precision: 11 significant bits, and values up to 65504.
///
/// ```
/// use ptx_device::half::f16;
///
/// assert_eq!(f16::from_f32(0.1).to_bits(), 0x2e66);
/// assert_eq!(f16::from_f32(2048.0) + f16::ONE, f16::from_f32(2048.0));
/// assert_eq!((f16::ONE / f16::ZERO).max(f16::NAN), f16::INFINITY);
/// ```
#[doc(alias = "__half")]
#[derive(Clone, Copy, Default, DeviceCopy, Plain)]
#[repr(transparent)]
pub struct f16(u16);

/// The upper half of an `f32`: its range, with 8 significant bits.
///
/// ```
/// use ptx_device::half::bf16;
///
/// const THIRD: bf16 = bf16::from_f64(1.0 / 3.0);
/// assert_eq!((THIRD.to_bits(), THIRD.to_f32()), (0x3eab, 0.333_984_38));
/// assert_eq!((-THIRD).abs().min(bf16::ONE), THIRD);
/// ```
#[doc(alias = "__nv_bfloat16")]
#[derive(Clone, Copy, Default, DeviceCopy, Plain)]
#[repr(transparent)]
pub struct bf16(u16);

/// Two [`f16`](struct@f16)s in one register. Operations work on each.
///
/// ```
/// use ptx_device::half::{f16, f16x2};
///
/// let ones = f16x2::splat(f16::ONE);
/// assert_eq!((ones + ones).to_array(), [f16::from_f32(2.0); 2]);
/// ```
#[doc(alias = "__half2")]
#[derive(Clone, Copy, Default, DeviceCopy, Plain)]
#[repr(transparent)]
pub struct f16x2(u32);

/// Two [`bf16`]s in one register. Operations work on each.
///
/// ```
/// use ptx_device::half::{bf16, bf16x2};
///
/// let pair = bf16x2::new([bf16::ONE, bf16::ZERO]);
/// assert_eq!((-pair).max(pair * pair), pair);
/// ```
#[doc(alias = "__nv_bfloat162")]
#[derive(Clone, Copy, Default, DeviceCopy, Plain)]
#[repr(transparent)]
pub struct bf16x2(u32);

/// An instruction from `sm_{since}` on. Before that, and on the host, it is `$otherwise`.
macro_rules! native {
    ($since:literal, [$($text:tt)*], $($operands:tt)*) => { native!(@ $since, concat!($($text)*), $($operands)*) };
    (@ $since:literal, $text:expr, $out:ident $(, $class:ident $operand:expr)*; else $otherwise:expr) => {
        on_device!(
            [] if crate::builtins::__ptx_has_sm($since) {
                crate::builtins::pure!($text, $out $(, $class $operand)*)
            } else {
                $otherwise
            },
            else $otherwise,
        )
    };
}

impl f16 {
    /// The nearest value.
    #[inline(always)]
    pub fn from_f32(value: f32) -> Self {
        Self(
            native!(75, ["cvt.rn.f16.f32 {0}, {1};"], reg16, reg32 value; else Format::HALF.narrow(value.into())),
        )
    }

    /// The exact value as an `f32`.
    #[inline(always)]
    pub fn to_f32(self) -> f32 {
        native!(75, ["cvt.f32.f16 {0}, {1};"], reg32, reg16 self.0; else Format::HALF.widen(self.0) as f32)
    }
}

impl bf16 {
    /// The nearest value.
    #[inline(always)]
    pub fn from_f32(value: f32) -> Self {
        let bits = value.to_bits();
        let rounded =
            || if value.is_nan() { Self::NAN.0 } else { ((bits + 0x7fff + (bits >> 16 & 1)) >> 16) as u16 };
        Self(native!(80, ["cvt.rn.bf16.f32 {0}, {1};"], reg16, reg32 value; else rounded()))
    }

    /// The exact value as an `f32`.
    #[inline(always)]
    pub fn to_f32(self) -> f32 {
        f32::from_bits(u32::from(self.0) << 16)
    }
}

/// The arithmetic of a scalar type or of its packed pair.
macro_rules! arithmetic {
    ($ty:ident $class:ident $since:literal, one = $one:expr, sign = $sign:expr) => {
        impl $ty {
            /// `self * a + b`, rounded once.
            #[inline(always)]
            #[must_use]
            pub fn mul_add(self, a: Self, b: Self) -> Self {
                Self(native!(
                    $since, ["fma.rn.", stringify!($ty), " {0}, {1}, {2}, {3};"],
                    $class, $class self.0, $class a.0, $class b.0; else self.soft_mul_add(a, b).0
                ))
            }

            /// The lesser number. It ignores a NaN.
            #[inline(always)]
            #[must_use]
            pub fn min(self, other: Self) -> Self {
                Self(native!(
                    80, ["min.", stringify!($ty), " {0}, {1}, {2};"],
                    $class, $class self.0, $class other.0; else self.via_f32(other, f32::min).0
                ))
            }

            /// The greater number. It ignores a NaN.
            #[inline(always)]
            #[must_use]
            pub fn max(self, other: Self) -> Self {
                Self(native!(
                    80, ["max.", stringify!($ty), " {0}, {1}, {2};"],
                    $class, $class self.0, $class other.0; else self.via_f32(other, f32::max).0
                ))
            }

            /// The number without its sign.
            #[inline(always)]
            #[must_use]
            pub const fn abs(self) -> Self {
                Self(self.0 & !$sign)
            }
        }

        impl Neg for $ty {
            type Output = Self;

            #[inline(always)]
            fn neg(self) -> Self {
                Self(self.0 ^ $sign)
            }
        }

        // `f32` has over twice the digits, so double rounding through it is harmless.
        // `bf16` has only `fma` before sm_90, and the other three cost no less than it.
        arithmetic!($ty Add add AddAssign add_assign $since |a, b| a.mul_add($one, b));
        arithmetic!($ty Sub sub SubAssign sub_assign $since |a, b| b.mul_add(-$one, a));
        arithmetic!($ty Mul mul MulAssign mul_assign $since |a, b| a.mul_add(b, Self($sign)));
        arithmetic!($ty Div div DivAssign div_assign $since |a, b| a.via_f32(b, f32::div));
    };
    ($ty:ident $trait:ident $method:ident $assign:ident $assign_method:ident $since:literal |$a:ident, $b:ident| $native:expr) => {
        impl $trait for $ty {
            type Output = Self;

            #[inline(always)]
            fn $method(self, $b: Self) -> Self {
                let $a = self;
                let is_native = on_device!([] crate::builtins::__ptx_has_sm($since), else false);
                if is_native { $native } else { $a.via_f32($b, f32::$method) }
            }
        }

        impl $assign for $ty {
            #[inline(always)]
            fn $assign_method(&mut self, other: Self) {
                *self = self.$method(other);
            }
        }
    };
}

macro_rules! halves {
    ($($one:ident $pair:ident $format:ident $since:literal;)*) => {$(
        impl $one {
            /// Zero.
            pub const ZERO: Self = Self(0);
            /// One.
            pub const ONE: Self = Self::from_f64(1.0);
            /// Infinity.
            pub const INFINITY: Self = Self(Format::$format.infinity());
            /// A NaN.
            pub const NAN: Self = Self(!SIGN);

            /// The nearest value. It is for constants, and slower than `from_f32` on the device.
            #[inline]
            pub const fn from_f64(value: f64) -> Self {
                Self(Format::$format.narrow(value))
            }

            /// The number with these bits.
            #[inline(always)]
            pub const fn from_bits(bits: u16) -> Self {
                Self(bits)
            }

            /// The number's bits.
            #[inline(always)]
            pub const fn to_bits(self) -> u16 {
                self.0
            }

            /// Whether it is a NaN.
            #[inline(always)]
            pub const fn is_nan(self) -> bool {
                self.abs().0 > Self::INFINITY.0
            }

            #[inline(always)]
            fn via_f32(self, other: Self, operation: impl Fn(f32, f32) -> f32) -> Self {
                Self::from_f32(operation(self.to_f32(), other.to_f32()))
            }

            #[inline(always)]
            fn soft_mul_add(self, a: Self, b: Self) -> Self {
                Self(Format::$format.mul_add(self.0, a.0, b.0))
            }
        }

        impl $pair {
            /// The pair whose first number is at the lower address.
            #[inline(always)]
            pub const fn new([low, high]: [$one; 2]) -> Self {
                Self(low.0 as u32 | (high.0 as u32) << 16)
            }

            /// The pair with `value` twice.
            #[inline(always)]
            pub const fn splat(value: $one) -> Self {
                Self::new([value; 2])
            }

            /// The two numbers.
            #[inline(always)]
            pub const fn to_array(self) -> [$one; 2] {
                [$one(self.0 as u16), $one((self.0 >> 16) as u16)]
            }

            #[inline(always)]
            fn via_f32(self, other: Self, operation: impl Fn(f32, f32) -> f32) -> Self {
                Self::new([0, 1].map(|i| self.to_array()[i].via_f32(other.to_array()[i], &operation)))
            }

            #[inline(always)]
            fn soft_mul_add(self, a: Self, b: Self) -> Self {
                Self::new([0, 1].map(|i| self.to_array()[i].soft_mul_add(a.to_array()[i], b.to_array()[i])))
            }
        }

        arithmetic!($one reg16 $since, one = Self::ONE, sign = SIGN);
        arithmetic!($pair reg32 $since, one = Self::splat($one::ONE), sign = Self::splat($one(SIGN)).0);

        impl From<$one> for f32 {
            #[inline(always)]
            fn from(value: $one) -> Self {
                value.to_f32()
            }
        }

        impl PartialEq for $one {
            #[inline(always)]
            fn eq(&self, other: &Self) -> bool {
                self.to_f32() == other.to_f32()
            }
        }

        impl PartialOrd for $one {
            #[inline(always)]
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                self.to_f32().partial_cmp(&other.to_f32())
            }
        }

        impl PartialEq for $pair {
            #[inline(always)]
            fn eq(&self, other: &Self) -> bool {
                self.to_array() == other.to_array()
            }
        }

        impl fmt::Debug for $one {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Debug::fmt(&self.to_f32(), f)
            }
        }

        impl fmt::Display for $one {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(&self.to_f32(), f)
            }
        }

        impl fmt::Debug for $pair {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.to_array().fmt(f)
            }
        }
    )*};
}

halves! {
    f16 f16x2 HALF 75;
    bf16 bf16x2 BFLOAT 80;
}
