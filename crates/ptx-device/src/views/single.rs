//! An output of one value.

#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
use super::Buffer;
use super::{Raw, layout};
use crate::{__bind, DeviceCopy, Param, thread};

/// An output of one element, which belongs to the launch's first thread. The host passes `&mut buffer`.
///
/// ```
/// use ptx_device::views::Single;
/// use ptx_device::{block, thread};
///
/// /// For a launch of one block.
/// fn total(values: &[f32], result: Single<f32>) {
///     let own = values.iter().skip(thread::index()).step_by(thread::count()).sum();
///     result.set(block::reduce(own, |a, b| a + b));
/// }
/// ```
#[repr(transparent)]
pub struct Single<'a, T>(Raw<'a, T, 0>);

impl<'a, T> Single<'a, T> {
    /// The element, in the thread whose [index](thread::index) is 0.
    #[inline(always)]
    pub fn own(self) -> Option<&'a mut T> {
        // SAFETY: the element is there, one thread has this index, and the view is consumed.
        (thread::index() == 0).then(|| unsafe { &mut *self.0.start })
    }

    /// Stores the `value` of that thread.
    #[inline(always)]
    pub fn set(self, value: T) {
        if let Some(element) = self.own() {
            *element = value;
        }
    }
}

// SAFETY: the buffer is borrowed for writing, and only one thread gets its element.
unsafe impl<T: DeviceCopy> Param for Single<'_, T> {
    const LAYOUT: u64 = layout::<T>("Single", [0; 3]);
    type Scoped<'a> = Single<'a, T>;
    __bind!(<'a> |buffer: Buffer<'a, T>, binder| -> u64 { crate::param::single(binder.write(buffer)?, binder) });
}
