//! Math on `f32` and `f64`.
//!
//! `core` lacks `sqrt`, `sin` and the like. The trait [`Float`] supplies them under `std`'s names, so one
//! source serves the host and the device.
//!
//! ```
//! use ptx_device::prelude::*;
//!
//! fn gelu(x: f32) -> f32 {
//!     0.5 * x * ptx_device::math::erfc(-x / 2.0f32.sqrt())
//! }
//! assert!((gelu(1.0) - 0.841_345).abs() < 1e-6);
//! ```
//!
//! Rounding, `sqrt`, `mul_add`, `powi` and the Euclidean operations give the host's bits. The others come
//! from NVIDIA's libdevice, as in CUDA C++, and may differ from the host's in the last bits. [`fast`] has
//! the hardware's approximations.

mod bytes;
pub mod fast;

pub use self::bytes::{Byte, dp4a};

mod sealed {
    /// What the functions of this module call. `std` has plans for methods of these names.
    pub trait Special: Copy {
        fn special_erf(self) -> Self;
        fn special_erfc(self) -> Self;
        fn special_gamma(self) -> Self;
        fn special_ln_gamma(self) -> Self;
        fn special_rsqrt(self) -> Self;
    }
}

/// Calls a function of libdevice on the device, and of the C library on the host.
macro_rules! library {
    ($float:ident $suffix:literal $name:literal ($($argument:ident),*)) => {{
        unsafe extern "C" {
            #[cfg_attr(target_os = "cuda", link_name = concat!("__nv_", $name, $suffix))]
            #[cfg_attr(not(target_os = "cuda"), link_name = concat!($name, $suffix))]
            safe fn function($($argument: $float),*) -> $float;
        }
        function($($argument),*)
    }};
}
#[cfg(target_os = "cuda")]
use library;

macro_rules! float_trait {
    (
        exact { $($exact:ident($($exact_argument:ident: $exact_ty:ty),*);)* }
        library { $($name:ident($($argument:ident),*) = $c_name:literal;)* }
    ) => {
        /// The methods that `std` adds to `f32` and `f64`. Each means what it does there.
        ///
        /// ```
        /// fn length<T: ptx_device::math::Float>(x: T, y: T) -> T {
        ///     x.hypot(y)
        /// }
        /// assert_eq!(length(3.0f32, 4.0), 5.0);
        /// ```
        pub trait Float: sealed::Special {
            $(
                #[doc = concat!("See `f32::", stringify!($exact), "` in `std`.")]
                #[must_use]
                fn $exact(self, $($exact_argument: $exact_ty),*) -> Self;
            )*
            $(
                #[doc = concat!("See `f32::", stringify!($name), "` in `std`.")]
                #[must_use]
                fn $name(self, $($argument: Self),*) -> Self;
            )*
            /// See `f32::log` in `std`.
            #[must_use]
            fn log(self, base: Self) -> Self;
            /// See `f32::sin_cos` in `std`.
            #[must_use]
            fn sin_cos(self) -> (Self, Self);
        }

        float_trait!(f32 "f" [$($exact($($exact_argument: $exact_ty),*))*] [$($name($($argument),*) $c_name)*]);
        float_trait!(f64 "" [$($exact($($exact_argument: $exact_ty),*))*] [$($name($($argument),*) $c_name)*]);
    };
    (
        $float:ident $suffix:literal
        [$($exact:ident($($exact_argument:ident: $exact_ty:ty),*))*]
        [$($name:ident($($argument:ident),*) $c_name:literal)*]
    ) => {
        impl Float for $float {
            $(
                #[inline(always)]
                fn $exact(self, $($exact_argument: $exact_ty),*) -> Self {
                    crate::builtins::on_device!(
                        [] core::$float::math::$exact(self, $($exact_argument),*),
                        else $float::$exact(self, $($exact_argument),*),
                    )
                }
            )*
            $(
                #[inline(always)]
                fn $name(self, $($argument: Self),*) -> Self {
                    let x = self;
                    crate::builtins::on_device!(
                        [] library!($float $suffix $c_name (x $(, $argument)*)),
                        else $float::$name(x, $($argument),*),
                    )
                }
            )*

            #[inline(always)]
            fn log(self, base: Self) -> Self {
                Float::ln(self) / Float::ln(base)
            }

            #[inline(always)]
            fn sin_cos(self) -> (Self, Self) {
                crate::builtins::on_device!([] {
                    unsafe extern "C" {
                        #[link_name = concat!("__nv_sincos", $suffix)]
                        safe fn both(x: $float, sin: &mut $float, cos: &mut $float);
                    }
                    let (mut sin, mut cos) = (0.0, 0.0);
                    both(self, &mut sin, &mut cos);
                    (sin, cos)
                }, else $float::sin_cos(self))
            }
        }

        impl sealed::Special for $float {
            float_trait!(special $float $suffix special_erf "erf" special_erfc "erfc" special_gamma "tgamma");

            #[inline(always)]
            fn special_ln_gamma(self) -> Self {
                let x = self;
                // The C library's `lgamma` writes its sign to a global variable.
                crate::builtins::on_device!([] library!($float $suffix "lgamma" (x)), else {
                    unsafe extern "C" {
                        #[link_name = concat!("lgamma", $suffix, "_r")]
                        safe fn with_sign(x: $float, sign: &mut i32) -> $float;
                    }
                    with_sign(x, &mut 0)
                })
            }

            #[inline(always)]
            fn special_rsqrt(self) -> Self {
                let x = self;
                crate::builtins::on_device!([] library!($float $suffix "rsqrt" (x)), else 1.0 / x.sqrt())
            }
        }
    };
    (special $float:ident $suffix:literal $($name:ident $c_name:literal)*) => {$(
        #[inline(always)]
        fn $name(self) -> Self {
            let x = self;
            library!($float $suffix $c_name (x))
        }
    )*};
}

float_trait! {
    exact {
        floor(); ceil(); round(); round_ties_even(); trunc(); fract(); sqrt();
        mul_add(a: Self, b: Self); div_euclid(rhs: Self); rem_euclid(rhs: Self); powi(n: i32);
    }
    library {
        powf(n) = "pow"; cbrt() = "cbrt"; hypot(other) = "hypot";
        exp() = "exp"; exp2() = "exp2"; exp_m1() = "expm1";
        ln() = "log"; log2() = "log2"; log10() = "log10"; ln_1p() = "log1p";
        sin() = "sin"; cos() = "cos"; tan() = "tan";
        asin() = "asin"; acos() = "acos"; atan() = "atan"; atan2(other) = "atan2";
        sinh() = "sinh"; cosh() = "cosh"; tanh() = "tanh";
        asinh() = "asinh"; acosh() = "acosh"; atanh() = "atanh";
    }
}

/// The error function.
///
/// ```
/// assert!((ptx_device::math::erf(1.0f64) - 0.842_700_792_949_715).abs() < 1e-15);
/// ```
#[inline(always)]
pub fn erf<T: Float>(x: T) -> T {
    x.special_erf()
}

/// `1 - erf(x)`, without the loss of precision for a large `x`.
///
/// ```
/// assert!((ptx_device::math::erfc(10.0f64) / 2.088_487_583_762_545e-45 - 1.0).abs() < 1e-14);
/// ```
#[inline(always)]
pub fn erfc<T: Float>(x: T) -> T {
    x.special_erfc()
}

/// The gamma function.
///
/// ```
/// assert!((ptx_device::math::gamma(5.0f32) - 24.0).abs() < 1e-4);
/// ```
#[doc(alias = "tgamma")]
#[inline(always)]
pub fn gamma<T: Float>(x: T) -> T {
    x.special_gamma()
}

/// The logarithm of the magnitude of the gamma function.
///
/// ```
/// assert!((ptx_device::math::ln_gamma(5.0f32) - 24f32.ln()).abs() < 1e-6);
/// ```
#[doc(alias = "lgamma")]
#[inline(always)]
pub fn ln_gamma<T: Float>(x: T) -> T {
    x.special_ln_gamma()
}

/// `1 / sqrt(x)` to within two units in the last place, which is much faster than writing that.
///
/// ```
/// assert_eq!(ptx_device::math::rsqrt(4.0f32), 0.5);
/// ```
#[inline(always)]
pub fn rsqrt<T: Float>(x: T) -> T {
    x.special_rsqrt()
}
