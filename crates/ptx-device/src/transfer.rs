//! Buffers of the types that cudarc does not know, and typed ranges of a buffer of bytes.

use core::mem::transmute;
use core::ops::Range;
use std::format;
use std::sync::Arc;
use std::vec::Vec;

use ptx_host::Error;
use ptx_host::cudarc::driver::{
    CudaSlice, CudaStream, CudaView, CudaViewMut, DevicePtr, DevicePtrMut, result,
};

use crate::{DeviceCopy, Plain};

/// Copies any [`DeviceCopy`](trait@DeviceCopy) type on a stream. cudarc's own methods need its trait `DeviceRepr`, which no other
/// crate can give to a tuple or to [a foreign type](crate::foreign).
///
/// ```no_run
/// use ptx_device::Transfer;
///
/// # fn main() -> Result<(), ptx_host::Error> {
/// let stream = ptx_host::Device::open(0)?.stream();
/// let pairs = stream.upload(&[(1u8, 2.5f32), (3, 4.5)])?;
/// assert_eq!(stream.download(&pairs.slice(1..))?, [(3, 4.5)]);
/// # Ok(())
/// # }
/// ```
pub trait Transfer {
    /// A new buffer with these values.
    fn upload<T: DeviceCopy>(&self, values: &[T]) -> Result<CudaSlice<T>, Error>;

    /// Overwrites a buffer of the same length.
    fn upload_to<T: DeviceCopy>(&self, values: &[T], buffer: &mut dyn DevicePtrMut<T>) -> Result<(), Error>;

    /// Waits for the stream, and returns the values of a buffer.
    fn download<T: DeviceCopy>(&self, buffer: &dyn DevicePtr<T>) -> Result<Vec<T>, Error>;

    /// A new buffer whose bytes are zero.
    fn zeros<T: DeviceCopy + Plain>(&self, length: usize) -> Result<CudaSlice<T>, Error>;
}

/// # Safety
///
/// Nothing reads the buffer before it is written.
unsafe fn allocate<T>(stream: &Arc<CudaStream>, length: usize) -> Result<CudaSlice<T>, Error> {
    let bytes = length.checked_mul(size_of::<T>()).ok_or(Error::OutOfMemory)?;
    // SAFETY: the allocation has that size, and no other owner. The driver refuses one of no bytes.
    Ok(unsafe { stream.upgrade_device_ptr(stream.alloc::<u8>(bytes.max(1))?.leak(), length) })
}

impl Transfer for Arc<CudaStream> {
    fn upload<T: DeviceCopy>(&self, values: &[T]) -> Result<CudaSlice<T>, Error> {
        // SAFETY: it is written next.
        let mut buffer = unsafe { allocate(self, values.len()) }?;
        self.upload_to(values, &mut buffer).map(|()| buffer)
    }

    fn upload_to<T: DeviceCopy>(&self, values: &[T], buffer: &mut dyn DevicePtrMut<T>) -> Result<(), Error> {
        if values.len() != buffer.len() {
            let why =
                format!("there are {} values, but the buffer has {} elements", values.len(), buffer.len());
            return Err(Error::Buffer { action: "upload", why });
        }
        self.context().bind_to_thread()?;
        let (address, _in_use) = buffer.device_ptr_mut(self);
        // SAFETY: the lengths agree. The driver has read pageable memory when it returns, as cudarc too assumes.
        Ok(unsafe { result::memcpy_htod_async(address, values, self.cu_stream()) }?)
    }

    fn download<T: DeviceCopy>(&self, buffer: &dyn DevicePtr<T>) -> Result<Vec<T>, Error> {
        let (length, mut values) = (buffer.len(), Vec::with_capacity(buffer.len()));
        self.context().bind_to_thread()?;
        // The copy has ended before the borrow does, so no event is recorded that would hide another stream's read.
        let (address, in_use) = buffer.device_ptr(self);
        core::mem::forget(in_use);
        // SAFETY: the lengths agree, the copy has ended before they are set, and a buffer holds valid values.
        unsafe {
            result::memcpy_dtoh_async(&mut values.spare_capacity_mut()[..length], address, self.cu_stream())?;
            self.synchronize()?;
            values.set_len(length);
        }
        Ok(values)
    }

    fn zeros<T: DeviceCopy + Plain>(&self, length: usize) -> Result<CudaSlice<T>, Error> {
        // SAFETY: all of it is written next, and any bytes are a `Plain` value.
        unsafe {
            let mut buffer = allocate::<T>(self, length)?;
            let (address, in_use) = buffer.device_ptr_mut(self);
            result::memset_d8_async(address, 0, length * size_of::<T>(), self.cu_stream())?;
            drop(in_use);
            Ok(buffer)
        }
    }
}

/// Views some bytes of a buffer as elements, as for the tensors in one file of weights.
///
/// The range must be within the buffer, aligned for `T`, and a whole number of them.
///
/// ```no_run
/// use ptx_device::{Cast, Transfer};
///
/// # fn main() -> Result<(), ptx_host::Error> {
/// let stream = ptx_host::Device::open(0)?.stream();
/// let blob = stream.upload(&[9u8, 9, 1, 0, 0, 1])?;
/// assert_eq!(stream.download(&blob.cast::<u16>(2..6)?)?, [1, 256]);
/// assert!(blob.cast::<u16>(1..5).is_err());
/// # Ok(())
/// # }
/// ```
pub trait Cast {
    /// To read.
    fn cast<T: DeviceCopy + Plain>(&self, bytes: Range<usize>) -> Result<CudaView<'_, T>, Error>;

    /// To write.
    fn cast_mut<T: DeviceCopy + Plain>(&mut self, bytes: Range<usize>) -> Result<CudaViewMut<'_, T>, Error>;
}

/// How many elements the range holds. An allocation is aligned to 256 bytes, and a launch checks that again.
fn count<T>(bytes: &Range<usize>, length: usize) -> Result<usize, Error> {
    let (name, size, align) = (core::any::type_name::<T>(), size_of::<T>(), align_of::<T>());
    let why = if bytes.start > bytes.end || bytes.end > length {
        format!("{bytes:?} is not within its {length} bytes")
    } else if !bytes.start.is_multiple_of(align) {
        format!("{bytes:?} does not start at a multiple of {align}, as a `{name}` must")
    } else if size == 0 || !bytes.len().is_multiple_of(size) {
        format!("{bytes:?} is not a whole number of `{name}`, which has {size} bytes")
    } else {
        return Ok(bytes.len() / size);
    };
    Err(Error::Buffer { action: "cast a buffer", why })
}

impl Cast for CudaSlice<u8> {
    fn cast<T: DeviceCopy + Plain>(&self, bytes: Range<usize>) -> Result<CudaView<'_, T>, Error> {
        let count = count::<T>(&bytes, self.len())?;
        // SAFETY: any bytes are a `Plain` value.
        Ok(unsafe { self.slice(bytes).transmute(count) }.expect("they fit"))
    }

    fn cast_mut<T: DeviceCopy + Plain>(&mut self, bytes: Range<usize>) -> Result<CudaViewMut<'_, T>, Error> {
        let count = count::<T>(&bytes, self.len())?;
        // SAFETY: any bytes are a `Plain` value, and its padding is only arbitrary bytes in device memory. cudarc
        // ties the result to the view in between, but it refers only to the buffer.
        Ok(unsafe {
            transmute::<CudaViewMut<'_, T>, CudaViewMut<'_, T>>(
                self.slice_mut(bytes).transmute_mut(count).expect("they fit"),
            )
        })
    }
}
