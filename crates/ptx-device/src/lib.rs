//! Write NVIDIA GPU kernels in safe Rust, and launch them as functions.
//!
//! A crate with [`embed!`] is compiled twice. For the device, a [`kernel`] is an entry point. For the host,
//! on stable Rust, it is a launcher with the same name and parameters. `docs/guide.md` starts from there.
//!
//! ```no_run
//! use ptx_device::prelude::*;
//! # static PTX_MODULE: ptx_host::Embedded = ptx_host::Embedded::new(b"", "");
//!
//! #[kernel]
//! pub fn saxpy(a: f32, x: &[f32], y: Elements<f32>) {
//!     for (i, y) in y {
//!         *y += a * x[i];
//!     }
//! }
//!
//! fn main() -> Result<(), ptx_host::Error> {
//!     let stream = ptx_host::Device::open(0)?.stream();
//!     let (x, mut y) = (stream.clone_htod(&[1.0; 1000])?, stream.alloc_zeros(1000)?);
//!     saxpy(2.0, &x, &mut y).run(&stream, 1000)
//! }
//! ```
//!
//! Everything here compiles for the host too, so kernels are checked by `cargo check` and editors.
//! What needs a GPU panics if it is called there.

#![no_std]
#![warn(missing_docs)]
#![cfg_attr(not(target_os = "cuda"), forbid(unstable_features))]
#![cfg_attr(
    target_os = "cuda",
    feature(asm_experimental_arch, core_float_math, link_llvm_intrinsics),
    feature(allow_internal_unstable, core_intrinsics, min_specialization, rustc_attrs, stdarch_nvptx),
    allow(internal_features)
)]

#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
extern crate std;

// The macros name this crate, also in its own code.
extern crate self as ptx_device;

pub mod atomic;
mod barrier;
pub mod block;
mod builtins;
pub mod cell;
#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
mod closure;
pub mod cluster;
mod constant;
mod copy;
mod embed;
#[cfg(target_os = "cuda")]
mod entry;
pub mod foreign;
pub mod fp8;
mod grid;
pub mod half;
pub mod hint;
mod kernel_result;
mod layout;
pub mod load;
pub mod math;
pub mod matrix;
mod misuse;
#[cfg(all(target_os = "cuda", feature = "panic-handler"))]
mod panic;
mod param;
pub mod pipeline;
mod plain;
#[cfg(all(target_os = "cuda", not(ptx_with_host)))]
mod print;
#[cfg(all(target_os = "cuda", not(ptx_with_host)))]
mod printf;
pub mod random;
#[cfg(target_os = "cuda")]
mod record;
pub mod shared;
mod striped;
mod testing;
pub mod thread;
#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
mod transfer;
pub mod vector;
pub mod views;
pub mod warp;

#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
pub use std::{dbg, print, println};

/// Lets a `ptx_host::Graph` hold a struct of buffers. A field with `#[buffers(skip)]` may have any type.
///
/// ```
/// use ptx_host::cudarc::driver::CudaSlice;
///
/// #[derive(ptx_device::Buffers)]
/// struct Layer {
///     weights: std::sync::Arc<CudaSlice<f32>>,
///     outputs: Vec<CudaSlice<f32>>,
///     #[buffers(skip)]
///     width: usize,
/// }
/// ```
pub use ptx_macros::Buffers;
/// Lets a struct, an enum or a union cross between host and device: see [the trait](trait@DeviceCopy).
pub use ptx_macros::DeviceCopy;
/// Lets a kernel take a struct of buffers, views and values.
///
/// For a struct `Name`, the host passes a `NameArgs`, which has the argument for each field under the field's name.
///
/// ```no_run
/// use ptx_device::{Param, prelude::*};
/// # static PTX_MODULE: ptx_host::Embedded = ptx_host::Embedded::new(b"", "");
///
/// #[derive(Clone, Copy, Param)]
/// pub struct Line<'a> {
///     pub slope: f32,
///     pub offsets: &'a [f32],
/// }
///
/// #[kernel]
/// pub fn draw(line: Line, y: Elements<f32>) {
///     for (i, y) in y {
///         *y = line.slope * i as f32 + line.offsets[i];
///     }
/// }
///
/// fn main() -> Result<(), ptx_host::Error> {
///     let stream = ptx_host::Device::open(0)?.stream();
///     let (offsets, mut y) = (stream.clone_htod(&[1.0; 100])?, stream.alloc_zeros(100)?);
///     draw(LineArgs { slope: 0.5, offsets: &offsets }, &mut y).run(&stream, ..)
/// }
/// ```
pub use ptx_macros::Param;
/// Lets a struct pass between threads: see [the trait](trait@Plain).
pub use ptx_macros::Plain;
/// Makes a closure a kernel, and calls its launcher with the arguments that follow.
///
/// It captures as [`closure!`] does. Each parameter needs its type, which cannot name a generic parameter.
///
/// ```no_run
/// use ptx_device::{as_kernel, prelude::*};
///
/// # fn main() -> Result<(), ptx_host::Error> {
/// let stream = ptx_host::Device::open(0)?.stream();
/// let (step, mut rows) = (3, stream.alloc_zeros::<usize>(4 * 100)?);
/// let ramps = as_kernel!(
///     |rows: ArrayChunks<usize, 4>| {
///         for (i, row) in rows {
///             *row = core::array::from_fn(|column| i + column * step);
///         }
///     },
///     &mut rows
/// );
/// ramps.run(&stream, 100)
/// # }
/// ```
pub use ptx_macros::as_kernel;
#[doc = include_str!("closure/closure.md")]
pub use ptx_macros::closure;
#[doc = include_str!("kernel.md")]
pub use ptx_macros::kernel;
#[doc = include_str!("testing/test.md")]
pub use ptx_macros::test;

pub use crate::cell::{Append, PlainCell};
#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
pub use crate::closure::{Closure, for_each};
pub use crate::constant::Constant;
pub use crate::copy::DeviceCopy;
pub use crate::grid::Grid;
pub use crate::kernel_result::KernelResult;
pub use crate::param::Param;
pub use crate::plain::Plain;
#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
pub use crate::transfer::{Cast, Transfer};

/// What most kernels need: `use ptx_device::prelude::*`.
pub mod prelude {
    pub use crate::atomic::Atomic;
    pub use crate::math::Float;
    pub use crate::vector::Vector;
    pub use crate::views::{ArrayChunks, Chunks, Elements, Matrix, Rows, Tiles, Tiles3};
    pub use crate::views::{BlockElements, BlockRows, BlockTiles, WarpTiles};
    pub use crate::{DeviceCopy, dbg, kernel, print, println, thread};
    pub use crate::{Grid, Plain, block, constant, hint, shared, warp};
}

/// For the code that this crate's macros generate. It changes from release to release.
#[doc(hidden)]
pub mod __private {
    #[cfg(any(not(target_os = "cuda"), ptx_with_host))]
    pub use ptx_host::{self as host, __private::*};
    pub use ptx_macros::embed;

    #[cfg(target_os = "cuda")]
    pub use crate::entry::*;
    pub use crate::layout::{Block, Fingerprint, Signature, Sizes};
    #[cfg(all(target_os = "cuda", not(ptx_with_host)))]
    pub use crate::printf::print;
    pub use crate::testing::*;
    #[cfg(any(not(target_os = "cuda"), ptx_with_host))]
    pub use crate::{closure::*, embed::host::*};
}

/// The first block where there are launchers: on the host, and on the device if the host's code is compiled there
/// too. That is how the device's compiler learns the instances of generic kernels.
#[doc(hidden)]
#[macro_export]
#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
macro_rules! __with_host {
    ({ $($with:tt)* } else { $($without:tt)* }) => { $($with)* };
}

#[doc(hidden)]
#[macro_export]
#[cfg(all(target_os = "cuda", not(ptx_with_host)))]
macro_rules! __with_host {
    ({ $($with:tt)* } else { $($without:tt)* }) => { $($without)* };
}

/// The host's body of a function that needs a GPU.
#[cfg(not(target_os = "cuda"))]
#[track_caller]
pub(crate) fn device_only() -> ! {
    panic!("this function of ptx-device works only in a kernel")
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/device-library.md")]
#[doc = include_str!("../../../docs/buffers.md")]
#[doc = include_str!("../../../docs/streams.md")]
struct Manual;
