//! Copies a matrix that no tensor map can describe into scratch memory where one can.

use core::ops::Range;

use ptx_device::half::bf16;
use ptx_device::prelude::*;
use ptx_host::Error;
use ptx_host::cudarc::driver::DevicePtr;

use crate::queue::{Plan, Region, Slot, Steps};

#[kernel]
fn pad_rows<T: DeviceCopy + Default>(from: &[T], width: usize, to: Elements<T>, pitch: usize) {
    for (index, element) in to {
        let (x, y) = (index % pitch, index / pitch);
        *element = from.get(y * width + x).filter(|_| x < width).copied().unwrap_or_default();
    }
}

/// The argument for a `TensorMap`.
type Tensor<'a> = (&'a dyn DevicePtr<bf16>, [usize; 3], Range<usize>);

/// A matrix, and its copy if it needs one: it is empty, or a row does not start at a multiple of 16 bytes.
pub(super) struct Padded<'a> {
    given: &'a dyn DevicePtr<bf16>,
    extent: [usize; 2],
    slot: Option<Slot<bf16>>,
}

pub(super) fn is_aligned(buffer: &dyn DevicePtr<bf16>) -> bool {
    buffer.device_ptr(buffer.stream()).0.is_multiple_of(16)
}

impl<'a> Padded<'a> {
    pub(super) fn plan(plan: &mut Plan, given: &'a dyn DevicePtr<bf16>, extent: [usize; 2]) -> Self {
        let fits = !given.is_empty() && extent[0].is_multiple_of(8) && is_aligned(given);
        let [pitch, height] = padded(extent);
        Self { given, extent, slot: (!fits).then(|| plan.add(pitch.saturating_mul(height))) }
    }

    /// Queues the copy, which `copy` then holds.
    pub(super) fn open<'s: 'c, 'c>(
        self,
        steps: &mut Steps<'s, '_>,
        copy: &'c mut Option<Region<'s, bf16>>,
    ) -> Result<Tensor<'c>, Error>
    where
        'a: 'c,
    {
        let [pitch, height] = padded(self.extent);
        let Some(slot) = self.slot else { return Ok((self.given, [pitch, height, 1], 0..pitch)) };
        let copy = copy.insert(steps.open(slot));
        steps.launch(pad_rows::<bf16>(self.given, self.extent[0], copy, pitch), ..)?;
        Ok((copy, [pitch, height, 1], 0..pitch))
    }
}

fn padded([width, height]: [usize; 2]) -> [usize; 2] {
    [width.max(1).div_ceil(8).saturating_mul(8), height.max(1)]
}
