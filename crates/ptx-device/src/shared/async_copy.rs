//! Copies into shared memory that run while the thread does something else.
//!
//! The other work is a closure, so that no handle to a copy exists that could be forgotten while its
//! source is freed or its destination read. The instruction is
//! [`cp.async`](https://docs.nvidia.com/cuda/parallel-thread-execution/#data-movement-and-conversion-instructions-cp-async).

use super::{Array, Part, raw};
use crate::Plain;
use crate::builtins::is_global;

impl<A: Array<Element: Plain + Copy> + ?Sized> Part<'_, A> {
    /// Starts to copy each of the elements from `source(index)`, runs `meanwhile`, and waits for the
    /// copies. An element whose source is `None` becomes zero.
    ///
    /// It needs sm_80. The elements' size and alignment must be one of 4, 8 and 16 bytes, as those of a
    /// [`Vector`](crate::vector::Vector) are. A source outside global memory is copied at once.
    ///
    /// ```
    /// use ptx_device::shared;
    ///
    /// /// Loads the next piece while it adds up the current one.
    /// fn sum(data: &[f32]) -> f32 {
    ///     shared!(let mut first: [f32; 256]);
    ///     shared!(let mut next: [f32; 256]);
    ///     first.own().copy_async(|i| data.get(i), || ());
    ///     let (mut current, mut sum) = (first.sync(), 0.0);
    ///     for start in (0..data.len()).step_by(256) {
    ///         sum += next.own().copy_async(|i| data.get(start + 256 + i), || current.iter().sum::<f32>());
    ///         (current, next) = (next.sync(), current.sync());
    ///     }
    ///     sum
    /// }
    /// ```
    #[doc(alias = "cp.async", alias = "memcpy_async")]
    #[inline(always)]
    pub fn copy_async<'a, R>(
        self,
        mut source: impl FnMut(A::Index) -> Option<&'a A::Element>,
        meanwhile: impl FnOnce() -> R,
    ) -> R {
        self.visit(|index, element| {
            // SAFETY: the element is this thread's and in shared memory, any bytes are valid for it,
            // and both it and the source stay borrowed until the wait below.
            unsafe {
                match source(index) {
                    Some(source) if is_global(source) => raw::copy_async(source, element),
                    Some(source) => element.write(*source),
                    None => element.write(core::mem::zeroed()),
                }
            }
        });
        raw::commit();
        let result = meanwhile();
        raw::wait::<0>();
        result
    }
}
