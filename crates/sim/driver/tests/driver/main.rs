//! Loads the built library as `libcuda`, through real clients. nvcc and python3 must be on `PATH`.

#![expect(
    clippy::undocumented_unsafe_blocks,
    reason = "each is a call of the driver API, as its reference says to"
)]

mod clients;
mod hopper;
mod launches;
mod limits;
mod memory;
mod modules;
mod settings;
mod streams;
mod support;
