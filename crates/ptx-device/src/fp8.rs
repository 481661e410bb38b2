//! Eight-bit floats, for storage and for the tensor cores.
//!
//! A conversion rounds to the nearest value, and saturates: what is too large becomes the largest finite one. It is
//! one instruction from sm_89 on.
//!
//! ```
//! use ptx_device::fp8::{e4m3, e5m2};
//!
//! assert_eq!(e4m3::from_f32(0.3).to_f32(), 0.3125);
//! assert_eq!((e4m3::from_f32(1e9).to_f32(), e5m2::from_f32(1e9).to_f32()), (448.0, 57344.0));
//! ```

#![allow(non_camel_case_types)]

use core::fmt;

use crate::builtins::on_device;
use crate::half::f16;
use crate::{DeviceCopy, Plain};

const SIGN: u8 = 0x80;
const NAN: u8 = 0x7f;

/// Four significant bits, and values up to 448. It has no infinity.
#[doc(alias = "__nv_fp8_e4m3", alias = "float8_e4m3fn")]
#[derive(Clone, Copy, Default, DeviceCopy, Plain)]
#[repr(transparent)]
pub struct e4m3(u8);

/// Three significant bits, and values up to 57344: the upper half of an `f16`.
#[doc(alias = "__nv_fp8_e5m2", alias = "float8_e5m2")]
#[derive(Clone, Copy, Default, DeviceCopy, Plain)]
#[repr(transparent)]
pub struct e5m2(u8);

/// Rounds to a format with this many bits of fraction.
#[inline]
fn narrow(value: f32, fraction: u32, largest: f32) -> u8 {
    if value.is_nan() {
        return NAN;
    }
    let (magnitude, bias) = (value.abs().min(largest), (1 << (6 - fraction)) - 1);
    let exponent = (magnitude.to_bits() >> 23).max(128 - bias);
    // One ulp of the sum is one of the format's, so the addition rounds, and its low bits count those ulps.
    let shifter = f32::from_bits((exponent + 23 - fraction) << 23);
    let units = (magnitude + shifter).to_bits() - shifter.to_bits();
    (value.to_bits() >> 24) as u8 & SIGN | (((exponent + bias - 128) << fraction) + units) as u8
}

impl e4m3 {
    /// The exact value as an `f32`.
    #[inline(always)]
    pub fn to_f32(self) -> f32 {
        // The same fields in an `f16`, whose bias is greater by 8.
        let scaled = f16::from_bits(u16::from(self.0 & SIGN) << 8 | u16::from(self.0 & !SIGN) << 7);
        if self.0 & !SIGN == NAN { f32::NAN } else { scaled.to_f32() * 256.0 }
    }
}

impl e5m2 {
    /// The exact value as an `f32`.
    #[inline(always)]
    pub fn to_f32(self) -> f32 {
        f16::from_bits(u16::from(self.0) << 8).to_f32()
    }
}

macro_rules! formats {
    ($($name:ident: $fraction:literal, $largest:literal;)*) => {$(
        impl $name {
            /// The nearest finite value, or NaN for a NaN.
            #[inline(always)]
            pub fn from_f32(value: f32) -> Self {
                let in_software = || narrow(value, $fraction, $largest);
                Self(on_device!([] if crate::builtins::__ptx_has_sm(89) {
                    let pair: u16 = crate::builtins::pure!(
                        concat!("cvt.rn.satfinite.", stringify!($name), "x2.f32 {0}, {1}, {1};"), reg16, reg32 value
                    );
                    pair as u8
                } else {
                    in_software()
                }, else in_software()))
            }

            /// The value with these bits.
            #[inline(always)]
            pub const fn from_bits(bits: u8) -> Self {
                Self(bits)
            }

            /// Its bits.
            #[inline(always)]
            pub const fn to_bits(self) -> u8 {
                self.0
            }
        }

        impl From<$name> for f32 {
            #[inline(always)]
            fn from(value: $name) -> Self {
                value.to_f32()
            }
        }

        impl PartialEq for $name {
            #[inline(always)]
            fn eq(&self, other: &Self) -> bool {
                self.to_f32() == other.to_f32()
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.to_f32().fmt(formatter)
            }
        }
    )*};
}

formats! {
    e4m3: 3, 448.0;
    e5m2: 2, 57344.0;
}
