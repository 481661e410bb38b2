//! What the compiler, the device and the host agree on.

#![cfg_attr(target_os = "cuda", no_std)]

#[doc(hidden)]
pub mod builtins;
#[cfg(not(target_os = "cuda"))]
mod interface;
pub mod launch;
#[cfg(not(target_os = "cuda"))]
mod manifest;
#[cfg(not(target_os = "cuda"))]
#[doc(hidden)]
pub mod nv_info;
#[cfg(not(target_os = "cuda"))]
mod report;
#[cfg(not(target_os = "cuda"))]
#[doc(hidden)]
pub mod specialized;

#[cfg(not(target_os = "cuda"))]
pub use crate::{interface::*, manifest::*, report::Panic};

/// The most local memory, and so the most stack, that a thread can have on any architecture.
#[doc(hidden)]
pub const MAX_STACK_BYTES: u64 = 512 << 10;
