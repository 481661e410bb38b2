//! The device, and the kernels of modules that have no manifest.

use std::cell::Cell;
use std::ffi::CString;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use ptx_host::cudarc::driver::{CudaStream, DriverError, result, sys};

use crate::Result;

pub struct Gpu {
    pub device: ptx_host::Device,
    pub stream: Arc<CudaStream>,
    /// Whether some PTX has been loaded in place of its cubin.
    pub uses_ptx: Cell<bool>,
}

impl Gpu {
    pub fn open() -> Result<Self> {
        let device = ptx_host::Device::open(0)?;
        Ok(Self { stream: device.context().default_stream(), device, uses_ptx: Cell::new(false) })
    }

    /// Loads a cubin, or the PTX beside it if the device cannot run that.
    fn load(&self, cubin: &Path) -> Result<sys::CUmodule> {
        let load = |path: &Path| -> Result<_> {
            let mut image = fs::read(path).map_err(|error| format!("{}: {error}", path.display()))?;
            image.push(0);
            // SAFETY: the image is a whole module that ends in a zero.
            Ok(unsafe { result::module::load_data(image.as_ptr().cast()) })
        };
        if !self.device.is_simulator() {
            match load(cubin)? {
                Err(DriverError(sys::CUresult::CUDA_ERROR_NO_BINARY_FOR_GPU)) => {}
                module => return Ok(module?),
            }
        }
        self.uses_ptx.set(true);
        Ok(load(&cubin.with_extension("ptx"))??)
    }

    /// The module stays loaded until the program ends.
    pub fn function(&self, cubin: &Path, kernel: &str) -> Result<sys::CUfunction> {
        // SAFETY: the module is never unloaded.
        Ok(unsafe { result::module::get_function(self.load(cubin)?, CString::new(kernel)?) }?)
    }
}
