//! The CUDA 13 runtime API, on top of the simulator's driver API.
//!
//! NVIDIA's `libcudart` needs private tables of NVIDIA's driver, so it cannot run on the simulator.
//! This library takes its place. Streams, events and graphs are the driver's own handles, and most
//! error codes are the driver's too, so much of it only forwards.

#[macro_use]
mod ffi;

mod api;
mod context;
mod registry;
mod status;
