//! The boundary with C.
//!
//! The pointer types here have no safe constructors: their values come from the callers of the exported
//! functions, who promise what the CUDA driver API asks of them. So their methods are safe.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::status::{Error, Result};

/// An exported function's name and address.
pub(crate) type Entry = (&'static str, *const c_void);

/// Exports functions whose bodies return a [`Result`], and lists them in `ENTRIES` for `cuGetProcAddress`.
/// A function may have several names.
macro_rules! api {
    ($($(#[doc = $doc:literal])* fn $($name:ident)|+ ($($parameters:tt)*) $body:block)*) => {
        $(api!(@each [$($name)+] ($($parameters)*) $body);)*

        pub(super) const ENTRIES: &[$crate::ffi::Entry] = &[$($((stringify!($name), $name as *const _),)+)*];
    };
    (@each [$($name:ident)+] $parameters:tt $body:block) => {
        $(api!(@export $name $parameters $body);)+
    };
    (@export $name:ident ($($parameter:tt: $ty:ty),* $(,)?) $body:block) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameter: $ty),*) -> u32 {
            $crate::ffi::enter(stringify!($name), move || $body)
        }
    };
}

thread_local! {
    static IS_IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
    static IS_PER_THREAD: Cell<bool> = const { Cell::new(false) };
}

/// The suffixes of the entry points for which the null stream is the calling thread's.
pub(crate) const PER_THREAD_SUFFIXES: [&str; 2] = ["_ptsz", "_ptds"];

/// Runs the body of the exported function `name`, and returns its `CUresult`.
pub(crate) fn enter(name: &str, body: impl FnOnce() -> Result) -> u32 {
    if IS_IN_CALLBACK.get() {
        return Error::NOT_PERMITTED
            .because(format!("{name} is called in a stream callback or a host function"))
            .0;
    }
    IS_PER_THREAD.set(PER_THREAD_SUFFIXES.iter().any(|suffix| name.ends_with(suffix)));
    guard(body)
}

/// Whether the call under way came through an entry point for the per-thread default stream.
pub(crate) fn is_per_thread_call() -> bool {
    IS_PER_THREAD.get()
}

/// Runs a stream callback or a host function, which may not call the API.
pub(crate) fn call_back(function: impl FnOnce()) {
    IS_IN_CALLBACK.set(true);
    function();
    IS_IN_CALLBACK.set(false);
}

/// Keeps a panic from unwinding into the caller.
pub(crate) fn guard(body: impl FnOnce() -> Result) -> u32 {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or(Err(Error::UNKNOWN)).map_or_else(|error| error.0, |()| 0)
}

/// A pointer to the caller's value or array, or null.
#[repr(transparent)]
pub(crate) struct Pointer<T>(*mut T);

impl<T> Clone for Pointer<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Pointer<T> {}

impl<T> Pointer<T> {
    /// # Safety
    ///
    /// While it is used, `pointer` must meet what the driver API requires of such an argument.
    pub(crate) unsafe fn new(pointer: *const T) -> Self {
        Self(pointer.cast_mut())
    }

    pub(crate) fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub(crate) fn address(self) -> u64 {
        self.0 as u64
    }

    /// Fails if it is null. Call it before making something that would otherwise leak.
    pub(crate) fn checked(self) -> Result<Self> {
        if self.is_null() { Err(Error::INVALID_VALUE) } else { Ok(self) }
    }

    /// The pointer to element `index`, which the API's contract must provide.
    pub(crate) fn at(self, index: usize) -> Self {
        if self.is_null() { self } else { Self(self.0.wrapping_add(index)) }
    }

    /// The same pointer, where the API gives it another type.
    pub(crate) fn cast<U>(self) -> Pointer<U> {
        Pointer(self.0.cast())
    }

    pub(crate) fn get(self) -> Result<T> {
        // SAFETY: the caller of the API passed null or a pointer to a `T`, all of which are plain data.
        Ok(unsafe { self.checked()?.0.read_unaligned() })
    }

    pub(crate) fn set(self, value: T) -> Result {
        // SAFETY: the caller of the API passed null or a pointer to room for a `T`.
        unsafe { self.checked()?.0.write_unaligned(value) };
        Ok(())
    }

    pub(crate) fn set_unless_null(self, value: T) {
        _ = self.set(value);
    }
}

impl Pointer<u8> {
    /// The bytes, whose length the API's contract must give. They last only for the call.
    pub(crate) fn bytes(&self, length: usize) -> Result<&[u8]> {
        // SAFETY: the caller of the API passed null or a pointer to this many bytes.
        Ok(unsafe { std::slice::from_raw_parts(self.checked()?.0, length) })
    }

    /// The bytes of a C string.
    pub(crate) fn text(&self) -> Result<&[u8]> {
        // SAFETY: the caller of the API passed null or a C string.
        Ok(unsafe { CStr::from_ptr(self.checked()?.0.cast::<c_char>()) }.to_bytes())
    }

    /// Writes as much of `text` as fits in `capacity` bytes with its terminating zero. Returns the length
    /// written.
    pub(crate) fn set_text(self, text: &str, capacity: usize) -> Result<usize> {
        let length = text.floor_char_boundary(capacity.checked_sub(1).ok_or(Error::INVALID_VALUE)?);
        text.bytes()
            .take(length)
            .chain([0])
            .enumerate()
            .try_for_each(|(index, byte)| self.at(index).set(byte))?;
        Ok(length)
    }
}
