//! The two boundaries with C: the functions that we export, and the driver's that we call.

use std::cell::Cell;
use std::ffi::{CString, c_void};
use std::mem::MaybeUninit;
use std::sync::LazyLock;

use crate::status::{Error, Result, report};

/// A pointer or a handle that only the driver looks at.
pub(crate) type Opaque = usize;

/// Where the caller wants a result, or null.
pub(crate) type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

pub(crate) fn set<T>(out: Out<'_, T>, value: T) -> Result {
    out.ok_or(Error::InvalidValue)?.write(value);
    Ok(())
}

/// Exports functions whose bodies return a [`Result`], each under one or more names.
macro_rules! api {
    ($($(#[doc = $doc:literal])* fn $($name:ident)|+ ($($parameters:tt)*) $body:block)*) => {
        $(api!(@each [$($name)+] ($($parameters)*) $body);)*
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

/// Exports functions that are the driver's under other names, in the calling thread's context.
macro_rules! forward {
    ($($($name:ident)|+ => $target:ident ($($parameter:ident: $ty:ty),*);)*) => {
        $(forward!(@one [$($name)|+] $target ($($parameter: $ty),*));)*
    };
    (@one [$($names:tt)+] $target:ident ($($parameter:ident: $ty:ty),*)) => {
        api! {
            fn $($names)+ ($($parameter: $ty),*) {
                $crate::context::current()?;
                driver!($target($($parameter),*))
            }
        }
    };
}

/// Calls a function of the driver. The arguments must have the types in `cuda.h`.
macro_rules! driver {
    ($name:ident ($($argument:expr),* $(,)?)) => {
        $crate::ffi::driver_function(stringify!($name)).and_then(|address| {
            #[allow(clippy::macro_metavars_in_unsafe, reason = "no argument does anything unsafe")]
            // SAFETY: each use follows the signature in `cuda.h`. Pointers are to live variables, or
            // come from our caller, who promises of them what the driver asks.
            let code = unsafe {
                let function: unsafe extern "C" fn($(driver!(@inferred $argument)),*) -> u32 =
                    std::mem::transmute(address);
                function($($argument),*)
            };
            $crate::status::Error::check(code)
        })
    };
    (@inferred $argument:expr) => { _ };
}

/// The suffixes of the entry points for which the null stream is the calling thread's.
const PER_THREAD_SUFFIXES: [&str; 2] = ["_ptsz", "_ptds"];

thread_local!(static IS_PER_THREAD: Cell<bool> = const { Cell::new(false) });

/// Runs the body of the exported function `name`, and returns its `cudaError_t`.
pub(crate) fn enter(name: &str, body: impl FnOnce() -> Result) -> u32 {
    IS_PER_THREAD.set(PER_THREAD_SUFFIXES.iter().any(|suffix| name.ends_with(suffix)));
    report(body)
}

/// Looks up a function of the driver. Within a `_ptsz` or `_ptds` entry point it prefers the driver's variant
/// with that suffix.
pub(crate) fn driver_function(name: &str) -> Result<*mut c_void> {
    static LIBRARY: LazyLock<usize> = LazyLock::new(|| {
        // SAFETY: the name is a C string, and the driver is made to be loaded at run time.
        unsafe { libc::dlopen(c"libcuda.so.1".as_ptr(), libc::RTLD_NOW) }.expose_provenance()
    });
    if *LIBRARY == 0 {
        return Err(Error::InsufficientDriver);
    }
    let find = |suffix: &&str| {
        let name = CString::new([name, suffix].concat()).ok()?;
        // SAFETY: the library is never closed, and the name is a C string.
        let address = unsafe { libc::dlsym(std::ptr::with_exposed_provenance_mut(*LIBRARY), name.as_ptr()) };
        (!address.is_null()).then_some(address)
    };
    let per_thread = PER_THREAD_SUFFIXES.iter().filter(|_| IS_PER_THREAD.get());
    per_thread.chain(&[""]).find_map(find).ok_or(Error::InsufficientDriver)
}

/// The value that a call of the driver writes through a pointer.
pub(crate) fn get<T: Default>(call: impl FnOnce(*mut T) -> Result) -> Result<T> {
    let mut value = T::default();
    call(&raw mut value).map(|()| value)
}
