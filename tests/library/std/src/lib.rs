//! Stands in for `std` and `test` when Rust's tests of `core` and `alloc` are compiled as kernels.
//!
//! Nearly all of it is those two crates under other paths. The rest is right only for a launch of
//! one thread.

#![no_std]
#![feature(bstr, core_float_math, core_intrinsics, core_io, f16, rustc_attrs, wtf8_internals)]
#![cfg_attr(target_arch = "nvptx64", feature(asm_experimental_arch))]
#![allow(internal_features)]

extern crate alloc as heap;

mod float;
pub mod harness;
mod maps;
mod report;
pub mod sync;
mod system;
pub mod thread;

pub use core::hint::black_box;
pub use core::*;
pub use heap::{borrow, boxed, bstr, fmt, format, rc, slice, str, string, vec, wtf8};

pub use crate::lacking::Type as Bencher;
pub use crate::system::{env, fs, path, time};

/// Names that a file imports, but that only benchmarks and tests that are left out use.
mod lacking {
    pub struct Type;

    pub fn function() -> ! {
        panic!("a kernel has no such function")
    }
}

pub mod prelude {
    pub mod rust_2024 {
        pub use core::prelude::rust_2024::*;

        pub use heap::borrow::ToOwned;
        pub use heap::boxed::Box;
        pub use heap::format;
        pub use heap::string::{String, ToString};
        pub use heap::vec::Vec;
        pub use ptx_library_macros::test;

        pub use self::macro_alone::vec;
        pub use crate::{dbg, print, print as eprint, println, println as eprintln, thread_local};

        /// `vec` is a module too, which a private one hides here.
        #[allow(hidden_glob_reexports, ambiguous_glob_reexports)]
        mod macro_alone {
            pub use heap::*;
            mod vec {}
        }
    }
}

pub mod alloc {
    pub use heap::alloc::{Global as System, *};

    pub use crate::lacking::function as set_alloc_error_hook;
}

pub mod collections {
    pub use heap::collections::*;

    pub use crate::maps::{HashMap, HashSet};
}

pub mod ffi {
    pub use core::ffi::*;
    pub use heap::ffi::{CString, FromVecWithNulError, IntoStringError, NulError};

    pub use crate::lacking::Type as OsStr;
}

pub mod hash {
    pub use core::hash::*;

    pub use crate::maps::{DefaultHasher, RandomState};
}

pub mod os {
    pub use core::ffi as raw;
}

pub mod process {
    pub fn abort() -> ! {
        core::intrinsics::abort()
    }
}

pub mod task {
    pub use core::task::*;

    pub use heap::task::*;
}

pub mod panic {
    pub use core::panic::*;
    use heap::boxed::Box;

    pub use crate::lacking::{function as set_hook, function as take_hook};

    /// Nothing unwinds, so a panic in `body` fails the test.
    pub fn catch_unwind<R>(body: impl FnOnce() -> R + UnwindSafe) -> crate::thread::Result<R> {
        Ok(body())
    }

    pub fn resume_unwind(_: Box<dyn core::any::Any + Send>) -> ! {
        panic!("resume_unwind")
    }
}
