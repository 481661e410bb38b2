//! Runs PTX on the engine. ptxas must accept whatever is run, and nvcc, ptxas and cuobjdump must be on
//! `PATH`.

mod acceptance;
mod calls;
mod counters;
mod cuda;
mod faults;
mod forms;
mod hopper;
mod limits;
mod loading;
mod matrix;
mod mutation;
mod races;
mod support;
mod uninit;
mod warp;
