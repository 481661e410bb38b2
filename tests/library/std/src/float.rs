//! The methods that `std` adds to floats: `core`'s functions, the intrinsics, and libdevice for libm.

use core::intrinsics;

macro_rules! methods {
    ($type:ident { $([$($prefix:tt)*] $name:ident($x:ident $(, $other:ident: $other_type:ty)*) -> $result:ty = $body:expr;)* }) => {
        impl $type {$(
            #[rustc_allow_incoherent_impl]
            #[inline]
            pub $($prefix)* fn $name(self $(, $other: $other_type)*) -> $result {
                let $x = self;
                $body
            }
        )*}
    };
}

/// `f16` has these in `core`.
macro_rules! from_core {
    ($type:ident) => {
        methods!($type {
            [const] floor(x) -> Self = core::$type::math::floor(x);
            [const] ceil(x) -> Self = core::$type::math::ceil(x);
            [const] round(x) -> Self = core::$type::math::round(x);
            [const] round_ties_even(x) -> Self = core::$type::math::round_ties_even(x);
            [const] trunc(x) -> Self = core::$type::math::trunc(x);
            [const] fract(x) -> Self = core::$type::math::fract(x);
            [const] mul_add(x, a: Self, b: Self) -> Self = core::$type::math::mul_add(x, a, b);
            [] div_euclid(x, y: Self) -> Self = core::$type::math::div_euclid(x, y);
            [] rem_euclid(x, y: Self) -> Self = core::$type::math::rem_euclid(x, y);
            [] powi(x, n: i32) -> Self = core::$type::math::powi(x, n);
            [] sqrt(x) -> Self = core::$type::math::sqrt(x);
            [] cbrt(x) -> Self = core::$type::math::cbrt(x);
        });
    };
}

/// Calls `__nv_NAME` of libdevice, in the type `$wide`.
macro_rules! libdevice {
    ($name:literal, $suffix:literal, $wide:ty, $x:expr $(, $other:expr => $other_type:ty)?) => {{
        unsafe extern "C" {
            #[link_name = concat!("__nv_", $name, $suffix)]
            safe fn function(x: $wide $(, other: $other_type)?) -> $wide;
        }
        function($x $(, $other)?)
    }};
}

macro_rules! transcendental {
    ($type:ident, $wide:ty, $suffix:literal, $pow:ident) => {
        methods!($type {
            [] powf(x, y: Self) -> Self = intrinsics::$pow(x, y);
            [] exp(x) -> Self = intrinsics::exp(x);
            [] exp2(x) -> Self = intrinsics::exp2(x);
            [] ln(x) -> Self = intrinsics::log(x);
            [] log(x, base: Self) -> Self = intrinsics::log(x) / intrinsics::log(base);
            [] log2(x) -> Self = intrinsics::log2(x);
            [] log10(x) -> Self = intrinsics::log10(x);
            [] exp_m1(x) -> Self = libdevice!("expm1", $suffix, $wide, x as $wide) as Self;
            [] ln_1p(x) -> Self = libdevice!("log1p", $suffix, $wide, x as $wide) as Self;
            [] sinh(x) -> Self = libdevice!("sinh", $suffix, $wide, x as $wide) as Self;
            [] cosh(x) -> Self = libdevice!("cosh", $suffix, $wide, x as $wide) as Self;
            [] tanh(x) -> Self = libdevice!("tanh", $suffix, $wide, x as $wide) as Self;
            [] asinh(x) -> Self = libdevice!("asinh", $suffix, $wide, x as $wide) as Self;
            [] acosh(x) -> Self = libdevice!("acosh", $suffix, $wide, x as $wide) as Self;
            [] atanh(x) -> Self = libdevice!("atanh", $suffix, $wide, x as $wide) as Self;
            [] gamma(x) -> Self = libdevice!("tgamma", $suffix, $wide, x as $wide) as Self;
            [] ln_gamma(x) -> (Self, i32) =
                (libdevice!("lgamma", $suffix, $wide, x as $wide) as Self, sign_of_gamma(x as f64));
        });
    };
}

from_core!(f32);
from_core!(f64);
transcendental!(f16, f32, "f", powf16);
transcendental!(f32, f32, "f", powf32);
transcendental!(f64, f64, "", powf64);

/// libdevice has no `lgamma_r`. Gamma is negative at -0, and between -1 and 0, -3 and -2, and so on.
fn sign_of_gamma(x: f64) -> i32 {
    let is_negative = x.is_sign_negative() && (x == 0.0 || core::f64::math::floor(x) % 2.0 == -1.0);
    if is_negative { -1 } else { 1 }
}

/// The tests declare this function of C's themselves.
#[cfg(target_arch = "nvptx64")]
#[unsafe(no_mangle)]
extern "C" fn ldexp(x: f64, exponent: i32) -> f64 {
    libdevice!("ldexp", "", f64, x, exponent => i32)
}
