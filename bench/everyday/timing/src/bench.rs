//! What a case is written with: sizes, random buffers, and the kernel's twin.

use std::cell::RefCell;
use std::path::PathBuf;

use fastrand::Rng;
use ptx_bench::Result;
use ptx_bench::gpu::Gpu;
use ptx_host::cudarc::driver::{CudaSlice, DeviceRepr, ValidAsZeroBits, sys};

use crate::twin::Twin;

pub struct Bench<'a> {
    gpu: &'a Gpu,
    /// The twin without and with fusing.
    functions: [sys::CUfunction; 2],
    rng: RefCell<Rng>,
}

impl<'a> Bench<'a> {
    pub fn new(gpu: &'a Gpu, [strict, fusing]: &[PathBuf; 2], kernel: &str) -> Result<Self> {
        let functions = [gpu.function(strict, kernel)?, gpu.function(fusing, kernel)?];
        Ok(Self { gpu, functions, rng: Rng::with_seed(1).into() })
    }

    pub fn size<T>(&self, on_a_gpu: T, simulated: T) -> T {
        if self.gpu.device.is_simulator() { simulated } else { on_a_gpu }
    }

    pub fn random<T: DeviceRepr>(
        &self,
        count: usize,
        mut element: impl FnMut(&mut Rng) -> T,
    ) -> Result<CudaSlice<T>> {
        let mut rng = self.rng.borrow_mut();
        Ok(self.gpu.stream.clone_htod(&Vec::from_iter((0..count).map(|_| element(&mut rng))))?)
    }

    pub fn floats(&self, count: usize, low: f32, high: f32) -> Result<CudaSlice<f32>> {
        self.random(count, |rng| low + (high - low) * rng.f32())
    }

    /// Floats from 0 to 1.
    pub fn fractions(&self, count: usize) -> Result<CudaSlice<f32>> {
        self.random(count, Rng::f32)
    }

    pub fn doubles(&self, count: usize) -> Result<CudaSlice<f64>> {
        self.random(count, Rng::f64)
    }

    pub fn indices(&self, count: usize, below: usize) -> Result<CudaSlice<u32>> {
        self.random(count, |rng| rng.u32(..below as u32))
    }

    pub fn zeros<T: DeviceRepr + ValidAsZeroBits>(&self, count: usize) -> Result<CudaSlice<T>> {
        Ok(self.gpu.stream.alloc_zeros(count)?)
    }

    /// The twin, with a thread for each of `count` elements.
    pub fn twin(&self, count: usize) -> Twin<'a> {
        Twin::new(self.gpu, self.functions, [count, 1], [256, 1])
    }

    pub fn twin_2d(&self, extent: [usize; 2]) -> Twin<'a> {
        Twin::new(self.gpu, self.functions, extent, [32, 8])
    }
}
