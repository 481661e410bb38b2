//! The exported functions, by the chapters of NVIDIA's reference.
//!
//! A name that ends in `_ptsz` or `_ptds` is for the per-thread default stream.

mod copy;
mod device;
mod execution;
mod memory;
mod properties;
mod registration;
mod stream;
