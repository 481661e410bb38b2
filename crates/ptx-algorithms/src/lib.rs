//! Maps, reductions, scans, filters and sorts of whole buffers, for any plain type and any closure. There are also a
//! [matrix product](matmul) and [`attention`](fn@attention) for the tensor cores.
//!
#![doc = include_str!("overview.md")]
#![warn(missing_docs)]
#![cfg_attr(not(target_os = "cuda"), forbid(unstable_features))]
#![cfg_attr(target_os = "cuda", feature(asm_experimental_arch))]
#![cfg_attr(all(target_os = "cuda", not(ptx_with_host)), no_std)]
#![cfg(any(not(target_os = "cuda"), ptx_with_host))]

mod algorithms;
mod device;
mod items;
mod job;
mod key;
mod queue;
mod source;
mod tensor;

use ptx_device::{DeviceCopy, Plain};

pub use crate::algorithms::{ItemsMut, ParallelBufferMut, ZipMut};
pub use crate::items::{IntoItems, Items, ParallelBuffer, range};
pub use crate::job::{InPlace, Partition, Scalar, Selection, Sequence};
pub use crate::key::Key;
pub use crate::queue::{Queue, Scratch};
pub use crate::source::Source;
pub use crate::tensor::{Attention, Matmul, attention, matmul};

/// The methods of buffers, and `closure!`: `use ptx_algorithms::prelude::*`.
pub mod prelude {
    pub use ptx_device::closure;

    pub use crate::{ParallelBuffer, ParallelBufferMut};
}

/// What the algorithms can store and pass between threads: numbers, arrays and tuples of them, and structs that derive
/// `DeviceCopy` and `Plain`.
pub trait Element: DeviceCopy + Plain {}

impl<T: DeviceCopy + Plain> Element for T {}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/algorithms.md")]
#[doc = include_str!("../../../docs/hopper.md")]
struct Manual;
