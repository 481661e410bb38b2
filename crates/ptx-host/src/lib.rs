//! Loads and launches the kernels that `rustc_codegen_ptx` compiles.
//!
//! The CUDA driver is found at run time, so a program builds without CUDA and can report that it
//! is missing. With the simulator's folder on `LD_LIBRARY_PATH`, the same program runs without a
//! GPU. Buffers and streams are those of [`cudarc`].
//!
//! A function with `ptx_device`'s `#[kernel]` returns a [`KernelCall`] on the host, which is safe to
//! launch. Any other kernel is loaded from its file, and launched by an unsafe [`Call`]:
//!
//! ```no_run
//! use ptx_host::{Device, LaunchConfig};
//!
//! # fn main() -> Result<(), ptx_host::Error> {
//! let device = Device::open(0)?;
//! let stream = device.context().default_stream();
//! // extern "ptx-kernel" fn saxpy(a: f32, x: &[f32], y: *mut f32)
//! let saxpy = device.load_file("kernels.fatbin")?.kernel("saxpy")?;
//!
//! let x = stream.clone_htod(&[1.0f32, 2.0, 3.0])?;
//! let mut y = stream.alloc_zeros::<f32>(3)?;
//! let call = saxpy.call(&stream).value(2.0f32).slice(&x).pointer_mut(&mut y);
//! // SAFETY: the arguments have the kernel's types, and `y` is as long as `x`.
//! unsafe { call.launch(LaunchConfig::for_num_elems(3)) }?;
//! assert_eq!(stream.clone_dtoh(&y)?, [2.0, 4.0, 6.0]);
//! # Ok(())
//! # }
//! ```

// The workspace is built with unstable features switched on, but this crate is for stable Rust.
#![forbid(unstable_features)]
#![warn(missing_docs)]
#![cfg_attr(all(target_os = "cuda", not(ptx_with_host)), no_std)]
#![cfg(any(not(target_os = "cuda"), ptx_with_host))]

mod call;
mod device;
mod driver;
mod error;
mod foreign;
mod image;
mod kernel;
mod limits;
mod module;
mod reads;
mod shape;
#[cfg(all(target_os = "linux", target_pointer_width = "64", target_endian = "little"))]
mod stub;
mod typed;

pub use cudarc;
pub use cudarc::driver::LaunchConfig;
pub use ptx_abi::{Manifest, Panic};

pub use crate::call::Call;
pub use crate::device::Device;
pub use crate::error::Error;
pub use crate::kernel::Kernel;
pub use crate::limits::AnyKernel;
pub use crate::module::Module;
pub use crate::shape::{Extent, Shape};
pub use crate::typed::{
    Arguments, Buffers, Capture, Embedded, Graph, KernelCall, Launch, Replay, Returned, Untracked, Waiting,
    synchronize,
};

/// For the code that `ptx-device` generates. It changes from release to release.
#[doc(hidden)]
pub mod __private {
    pub use crate::shape::Parts;
    pub use crate::typed::{
        Access, Binder, Entry, ErrorValue, Instance, Submit, TensorLayout, Visitor, call, has_failure,
        pointer_to, register, set_constant,
    };
}
