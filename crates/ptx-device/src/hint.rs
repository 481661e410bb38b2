//! Hints to the optimizer, which do not change what a correct program computes.

use crate::builtins::on_device;

/// Asks for `COPIES` copies of the body of the innermost loop around this call. One copy keeps the loop
/// as it is.
///
/// The loop must be in the calling function: a closure that is passed to `for_each` has none.
///
/// ```
/// fn sum(values: &[f32]) -> f32 {
///     let mut sum = 0.0;
///     for value in values {
///         ptx_device::hint::unroll::<4>();
///         sum += value;
///     }
///     sum
/// }
/// assert_eq!(sum(&[1.0; 7]), 7.0);
/// ```
#[doc(alias = "pragma")]
#[inline(always)]
pub fn unroll<const COPIES: u32>() {
    const { assert!(0 < COPIES && COPIES <= 1024, "a loop's body can have from 1 to 1024 copies") };
    on_device!([] crate::builtins::__ptx_unroll(COPIES), else ())
}

/// Asks for the innermost loop around this call to be unrolled completely, if it has a constant trip
/// count. Arrays that it indexes can then stay in registers.
///
/// ```
/// fn horner(coefficients: &[f32; 40], x: f32) -> f32 {
///     let mut sum = 0.0;
///     for coefficient in coefficients {
///         ptx_device::hint::unroll_fully();
///         sum = sum * x + coefficient;
///     }
///     sum
/// }
/// assert_eq!(horner(&[1.0; 40], 1.0), 40.0);
/// ```
#[inline(always)]
pub fn unroll_fully() {
    on_device!([] crate::builtins::__ptx_unroll(0), else ())
}

/// Lets the optimizer rely on `condition`, as to drop a bounds check. A debug build checks it.
///
/// ```
/// /// # Safety
/// /// `index` is within `table`.
/// unsafe fn look_up(table: &[f32], index: usize) -> f32 {
///     // SAFETY: the caller answers for it.
///     unsafe { ptx_device::hint::assume(index < table.len()) };
///     table[index]
/// }
/// // SAFETY: the table has two elements.
/// assert_eq!(unsafe { look_up(&[1.0, 2.0], 1) }, 2.0);
/// ```
///
/// # Safety
///
/// `condition` is true.
#[doc(alias = "__builtin_assume")]
#[inline(always)]
#[track_caller]
pub unsafe fn assume(condition: bool) {
    debug_assert!(condition, "an assumption does not hold");
    // SAFETY: the caller answers for it.
    unsafe { core::hint::assert_unchecked(condition) }
}
