//! Support for tests of `dist/`, which `./y.sh test` builds first.
//!
//! ```
//! use ptx_tests::{compile, download, stream, threads, upload};
//!
//! let source = r#"
//!     #[unsafe(no_mangle)]
//!     pub unsafe extern "ptx-kernel" fn double(data: *mut u32) {
//!         unsafe { *data.add(thread()) *= 2 }
//!     }
//! "#;
//! let kernel = compile(source, &["-O"]).kernel("double");
//! let mut data = upload(&[1u32, 2, 3]);
//! unsafe { kernel.call(stream()).pointer_mut(&mut data).launch(threads(3)) }.unwrap();
//! assert_eq!(download(&data), [2, 4, 6]);
//! ```
//!
//! | Folder | Tests |
//! | --- | --- |
//! | `ui` | Messages. A file must fail, unless it says `//@ must-compile-successfully` |
//! | `assembly` | PTX, by FileCheck. `//@ assembly-output: ptx-linker` checks the linked module |
//! | `compiler` | Ways to start the compiler, its outputs, and bad input |
//! | `cargo` | `ptx-build` and `cargo ptx` |
//! | `execution` | What kernels compute |
//! | `host` | `ptx-host` |
//! | `typed` | `#[kernel]` and its launchers, in a release and a debug build |
//! | `interop` | Rust kernels in CUDA C++ and Python programs, and the other way round |
//! | `probes` | What we assume of a GPU and no manual promises |
//! | `gpu-check` | The archive of `./y.sh pack`, which takes tests to a machine with a GPU |

#![feature(internal_output_capture, test)]
#![allow(internal_features, reason = "the harness captures output as libtest does")]

extern crate test;

mod commands;
mod compile;
pub mod compiletest;
mod device_library;
mod differential;
pub mod harness;
mod isolation;
mod launch;
mod recording;
mod skipping;

pub use crate::commands::{
    Scratch, assert_mentions, attempt, attempt_with_stderr, dist, fail, root, succeed,
};
pub use crate::compile::{Compiled, PRELUDE, architecture, assert_passes_fire, compile};
pub use crate::device_library::{Side, build_device_library, device_library_flags};
pub use crate::differential::assert_same_on_device;
pub use crate::isolation::{in_own_process, in_own_process_with, with_race_checks};
pub use crate::launch::{device, download, reserve_stack, stream, threads, upload};
pub use crate::recording::recorded;
pub use crate::skipping::{needs_architecture, needs_full_run, needs_gpu, needs_simulator, skip};

/// The manual's host program must compile. Its kernel and its commands are run by `compiler/invocation.rs`.
#[cfg(doctest)]
#[doc = include_str!("../../docs/usage.md")]
struct Manual;

/// So must the one that loads nvcc's kernels.
#[cfg(doctest)]
#[doc = include_str!("../../docs/interop.md")]
struct Interop;
