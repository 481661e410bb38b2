//! The types that tensor cores multiply, and the instruction for each.

use ptx_abi::builtins::Factor;

#[cfg(target_os = "cuda")]
use crate::builtins::needs_sm;
use crate::builtins::on_device;
use crate::fp8::{e4m3, e5m2};
use crate::half::{bf16, bf16x2, f16, f16x2};
use crate::vector::{Packed, Vector};
use crate::{DeviceCopy, Plain};

/// An `f32` with 11 significant bits, which tensor cores multiply from sm_80 on.
///
/// ```
/// use ptx_device::matrix::tf32;
///
/// assert_eq!(tf32::from_f32(2049.0).to_f32(), 2050.0);
/// ```
#[allow(non_camel_case_types)]
#[derive(Clone, Copy, Debug, Default, DeviceCopy, Plain)]
#[repr(transparent)]
pub struct tf32(f32);

impl tf32 {
    const UNUSED_BITS: u32 = 0x1fff;

    /// The nearest value. A tie goes away from zero.
    #[doc(alias = "cvt.rna.tf32.f32")]
    #[inline(always)]
    pub const fn from_f32(value: f32) -> Self {
        let rounded = value.to_bits().wrapping_add(Self::UNUSED_BITS.div_ceil(2)) & !Self::UNUSED_BITS;
        Self(if value.is_nan() { f32::NAN } else { f32::from_bits(rounded) })
    }

    /// The exact value as an `f32`.
    #[inline(always)]
    pub const fn to_f32(self) -> f32 {
        f32::from_bits(self.0.to_bits() & !Self::UNUSED_BITS)
    }
}

/// A type that tensor cores multiply. [The module](super) lists them.
pub trait Element: sealed::Multiply + Plain + Copy {
    /// Four bytes of neighbours along the inner dimension.
    type Word: Plain + Copy;
    /// Sixteen bytes of neighbours along the inner dimension.
    type Chunk: Packed;
    /// The type of the products' sums.
    type Sum: Plain + Copy + Default;
}

pub(super) mod sealed {
    pub trait Multiply {
        const FACTOR: super::Factor;
        const IS_INTEGER: bool = matches!(Self::FACTOR, super::Factor::I8 | super::Factor::U8);

        /// Sums are passed by their bits.
        ///
        /// # Safety
        ///
        /// All 32 lanes of the warp make this same call.
        unsafe fn multiply_add(a: [u32; 4], b: [u32; 2], sums: [u32; 4]) -> [u32; 4];
    }
}

/// One `mma`, on the registers that each list names.
#[cfg(target_os = "cuda")]
macro_rules! mma {
    ($form:expr, $operands:literal, [$($sum:expr),*], [$($factor:expr),*]) => {
        crate::builtins::own_asm!(
            concat!("mma.sync.aligned.", $form, " ", $operands, ";"),
            $(inlateout(reg32) $sum,)* $(in(reg32) $factor,)* options(nostack),
        )
    };
    ($form:expr, $a:ident, $b:ident, $sums:ident) => {
        mma!(
            $form,
            "{{{0}, {1}, {2}, {3}}}, {{{4}, {5}, {6}, {7}}}, {{{8}, {9}}}, {{{0}, {1}, {2}, {3}}}",
            [$sums[0], $sums[1], $sums[2], $sums[3]],
            [$a[0], $a[1], $a[2], $a[3], $b[0], $b[1]]
        )
    };
}

macro_rules! elements {
    ($($ty:ident = $factor:ident: $word:ty, $chunk:literal, $sum:ty, |$a:ident, $b:ident, $sums:ident| $body:block)*) => {$(
        impl Element for $ty {
            type Word = $word;
            type Chunk = [$ty; $chunk];
            type Sum = $sum;
        }

        impl sealed::Multiply for $ty {
            const FACTOR: Factor = Factor::$factor;

            #[inline(always)]
            unsafe fn multiply_add($a: [u32; 4], $b: [u32; 2], $sums: [u32; 4]) -> [u32; 4] {
                on_device!([$a, $b, $sums] {
                    let mut $sums = $sums;
                    // SAFETY: the caller answers for the lanes, and the instruction only computes.
                    unsafe { $body };
                    $sums
                })
            }
        }
    )*};
}

/// The 8-bit `mma.m16n8k32`. sm_75 lacks that shape, and runs four `m8n8k16` instead.
#[cfg(target_os = "cuda")]
macro_rules! bytes {
    ($types:literal, $a:ident, $b:ident, $sums:ident) => {
        if crate::builtins::__ptx_has_sm(80) {
            mma!(concat!("m16n8k32.row.col.", $types), $a, $b, $sums);
        } else {
            for (quarter, a) in $a.into_iter().enumerate() {
                crate::hint::unroll_fully();
                let first = quarter % 2 * 2;
                mma!(
                    concat!("m8n8k16.row.col.", $types),
                    "{{{0}, {1}}}, {{{2}}}, {{{3}}}, {{{0}, {1}}}",
                    [$sums[first], $sums[first + 1]],
                    [a, $b[quarter / 2]]
                );
            }
        }
    };
}

elements! {
    f16 = F16: f16x2, 8, f32, |a, b, sums| {
        if crate::builtins::__ptx_has_sm(80) {
            mma!("m16n8k16.row.col.f32.f16.f16.f32", a, b, sums);
        } else {
            for half in 0..2 {
                crate::hint::unroll_fully();
                mma!(
                    "m16n8k8.row.col.f32.f16.f16.f32",
                    "{{{0}, {1}, {2}, {3}}}, {{{4}, {5}}}, {{{6}}}, {{{0}, {1}, {2}, {3}}}",
                    [sums[0], sums[1], sums[2], sums[3]],
                    [a[2 * half], a[2 * half + 1], b[half]]
                );
            }
        }
    }
    bf16 = BF16: bf16x2, 8, f32, |a, b, sums| {
        needs_sm!(80, "a matrix product of `bf16`");
        mma!("m16n8k16.row.col.f32.bf16.bf16.f32", a, b, sums);
    }
    tf32 = TF32: tf32, 4, f32, |a, b, sums| {
        needs_sm!(80, "a matrix product of `tf32`");
        mma!("m16n8k8.row.col.f32.tf32.tf32.f32", a, b, sums);
    }
    e4m3 = E4M3: Vector<[e4m3; 4]>, 16, f32, |a, b, sums| {
        needs_sm!(89, "a matrix product of `e4m3`");
        mma!("m16n8k32.row.col.f32.e4m3.e4m3.f32", a, b, sums);
    }
    e5m2 = E5M2: Vector<[e5m2; 4]>, 16, f32, |a, b, sums| {
        needs_sm!(89, "a matrix product of `e5m2`");
        mma!("m16n8k32.row.col.f32.e5m2.e5m2.f32", a, b, sums);
    }
    i8 = I8: Vector<[i8; 4]>, 16, i32, |a, b, sums| { bytes!("s32.s8.s8.s32", a, b, sums) }
    u8 = U8: Vector<[u8; 4]>, 16, i32, |a, b, sums| { bytes!("s32.u8.u8.s32", a, b, sums) }
}
