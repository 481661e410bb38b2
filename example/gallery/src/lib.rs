//! Programs that use the device library. Each module has kernels, and a `run` that checks them on the host.

#![cfg_attr(target_os = "cuda", no_std)]
#![forbid(unsafe_code)]

#[cfg(not(target_os = "cuda"))]
pub mod check;
pub mod conjugate_gradients;
pub mod fft;
pub mod matmul;
pub mod monte_carlo;
pub mod path_tracer;
pub mod radix_sort;
pub mod softmax;
pub mod tensor_matmul;
pub mod transformer;

ptx_device::embed!();
