//! A stand-in for `libcuda`: the [CUDA driver API](https://docs.nvidia.com/cuda/cuda-driver-api/) on top of
//! `ptx-sim-engine`.
//!
//! `api` holds the exported functions. The other modules are the objects behind their handles.

#[macro_use]
mod ffi;

mod api;
mod capture;
mod cluster;
mod config;
mod context;
mod counters;
mod driver;
mod graph;
mod launch;
mod limits;
mod module;
mod queue;
mod status;
mod stream;
