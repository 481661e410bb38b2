//! What the compiler, the device and the host agree on.

#![cfg_attr(all(target_os = "cuda", not(ptx_with_host)), no_std)]

#[doc(hidden)]
pub mod builtins;
#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
mod interface;
pub mod launch;
#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
mod manifest;
#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
#[doc(hidden)]
pub mod nv_info;
#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
mod report;
#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
#[doc(hidden)]
pub mod specialized;

#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
pub use crate::{interface::*, manifest::*, report::Panic};

/// The most local memory, and so the most stack, that a thread can have on any architecture.
#[doc(hidden)]
pub const MAX_STACK_BYTES: u64 = 512 << 10;
