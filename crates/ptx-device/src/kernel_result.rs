//! What a kernel can return.

use core::fmt::Debug;
#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
use std::{any::Any, boxed::Box};

use ptx_abi::launch::{ErrorRecord, Hidden};
#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
use ptx_host::__private::ErrorValue;

use crate::DeviceCopy;
use crate::layout::Fingerprint;

/// The result of a [`kernel`](crate::kernel): `()`, or `Result<(), E>`.
///
/// `E` is [`DeviceCopy`](trait@DeviceCopy) and `Debug`, and at most 256 bytes. An `Err` ends only its
/// thread. The host gets the first one.
///
/// # Safety
///
/// Only this crate implements this.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot return `{Self}`",
    label = "neither `()` nor `Result<(), E>`",
    note = "every thread would return one: write results to a view, such as `Elements<T>`"
)]
pub unsafe trait KernelResult: Sized {
    #[doc(hidden)]
    const LAYOUT: u64;

    #[doc(hidden)]
    fn deliver(self, launch: &Hidden);

    /// # Safety
    ///
    /// `deliver` wrote the bytes.
    #[cfg(any(not(target_os = "cuda"), ptx_with_host))]
    #[doc(hidden)]
    unsafe fn read_error(bytes: &[u8]) -> Box<dyn ErrorValue>;

    #[cfg(any(not(target_os = "cuda"), ptx_with_host))]
    #[doc(hidden)]
    fn from_error(error: Option<Box<dyn Any>>) -> Self;
}

// SAFETY: nothing is written or read.
unsafe impl KernelResult for () {
    const LAYOUT: u64 = 0;

    #[inline(always)]
    fn deliver(self, _: &Hidden) {}

    #[cfg(any(not(target_os = "cuda"), ptx_with_host))]
    unsafe fn read_error(_: &[u8]) -> Box<dyn ErrorValue> {
        Box::new(())
    }

    #[cfg(any(not(target_os = "cuda"), ptx_with_host))]
    fn from_error(_: Option<Box<dyn Any>>) {}
}

// SAFETY: the record holds the bytes of an `E`, which are valid on the host.
unsafe impl<E: DeviceCopy + Debug> KernelResult for Result<(), E> {
    const LAYOUT: u64 = {
        assert!(size_of::<E>() <= ErrorRecord::CAPACITY, "a kernel's error type may have at most 256 bytes");
        Fingerprint::of::<E>("error").number(E::FINGERPRINT).0
    };

    #[inline(always)]
    fn deliver(self, _launch: &Hidden) {
        #[cfg(target_os = "cuda")]
        if let Err(error) = self {
            crate::record::report_error(_launch, error);
        }
    }

    #[cfg(any(not(target_os = "cuda"), ptx_with_host))]
    unsafe fn read_error(bytes: &[u8]) -> Box<dyn ErrorValue> {
        // SAFETY: the caller answers for the bytes, and slicing checks that there are enough.
        Box::new(unsafe { bytes[..size_of::<E>()].as_ptr().cast::<E>().read_unaligned() })
    }

    #[cfg(any(not(target_os = "cuda"), ptx_with_host))]
    fn from_error(error: Option<Box<dyn Any>>) -> Self {
        error.map_or(Ok(()), |error| Err(*error.downcast().expect("`read_error` made it")))
    }
}
