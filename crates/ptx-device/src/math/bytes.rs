//! Sums of products of bytes.

use crate::builtins::on_device;

/// `i8` or `u8`.
pub trait Byte: sealed::Byte {}

mod sealed {
    pub trait Byte: Copy + Into<i32> {
        const IS_SIGNED: bool;
    }
}

impl Byte for i8 {}
impl Byte for u8 {}

impl sealed::Byte for i8 {
    const IS_SIGNED: bool = true;
}

impl sealed::Byte for u8 {
    const IS_SIGNED: bool = false;
}

/// `sum` plus the dot product of `a` and `b`, in one instruction. It wraps.
///
/// ```
/// assert_eq!(ptx_device::math::dp4a([1i8, -2, 3, -4], [200u8, 1, 0, 10], 7), 165);
/// ```
#[doc(alias = "__dp4a")]
#[inline(always)]
pub fn dp4a<A: Byte, B: Byte>(a: [A; 4], b: [B; 4], sum: i32) -> i32 {
    on_device!([] {
        use crate::builtins::pure;
        // SAFETY: each array has four bytes.
        let (a, b): (u32, u32) = unsafe { (core::mem::transmute_copy(&a), core::mem::transmute_copy(&b)) };
        match const { (A::IS_SIGNED, B::IS_SIGNED) } {
            (true, true) => pure!("dp4a.s32.s32 {}, {}, {}, {};", reg32, reg32 a, reg32 b, reg32 sum),
            (true, false) => pure!("dp4a.s32.u32 {}, {}, {}, {};", reg32, reg32 a, reg32 b, reg32 sum),
            (false, true) => pure!("dp4a.u32.s32 {}, {}, {}, {};", reg32, reg32 a, reg32 b, reg32 sum),
            (false, false) => pure!("dp4a.u32.u32 {}, {}, {}, {};", reg32, reg32 a, reg32 b, reg32 sum),
        }
    }, else (0..4).fold(sum, |sum, i| sum.wrapping_add(a[i].into() * b[i].into())))
}
