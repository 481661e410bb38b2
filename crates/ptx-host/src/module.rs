//! A module that the driver has loaded.

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_void};
use std::ptr;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUjit_option, CUresult};
use cudarc::driver::{DriverError, result};
use ptx_abi::Manifest;

use crate::driver::RelaxedCapture;
use crate::image::{Format, Image};
use crate::{Device, Error, Kernel, limits};

/// Compiled kernels on a device. It stays loaded as long as a clone of it, or one of its kernels, lives.
#[derive(Clone, Debug)]
pub struct Module(Arc<Loaded>);

#[derive(Debug)]
struct Loaded {
    device: Device,
    handle: sys::CUmodule,
    manifest: Manifest,
    /// By kernel name. It lacks kernels that are only in compressed parts of a fatbin.
    parameter_counts: HashMap<String, usize>,
}

// SAFETY: the driver API may be called from any thread, and we bind the context before each call.
unsafe impl Send for Loaded {}
// SAFETY: as for `Send`; nothing in it changes after loading.
unsafe impl Sync for Loaded {}

impl Module {
    pub(crate) fn load(device: &Device, image: &[u8], manifest: Manifest) -> Result<Self, Error> {
        let image = Image::new(image)?;
        if image.format == Format::Cubin && device.is_simulator() {
            return Err(Error::CubinOnSimulator);
        }
        device.context().bind_to_thread()?;
        let _relaxed = RelaxedCapture::enter();
        let (handle, parameter_counts) =
            (load_compatible(device, &image, &manifest)?, image.parameter_counts());
        Ok(Self(Arc::new(Loaded { device: device.clone(), handle, manifest, parameter_counts })))
    }

    /// Fills in the kernels of a module that was just loaded without any.
    pub(crate) fn with_kernels(
        mut self,
        describe: impl FnOnce(&Self) -> Result<Vec<ptx_abi::Kernel>, Error>,
    ) -> Result<Self, Error> {
        let kernels = describe(&self)?;
        Arc::get_mut(&mut self.0).expect("it has no clone yet").manifest.kernels = kernels;
        Ok(self)
    }

    /// The kernel with this name.
    ///
    /// This loads its code and reserves the stack that the driver knows it to need. Either may wait for
    /// the device, which its launches then do not.
    pub fn kernel(&self, name: &str) -> Result<Kernel, Error> {
        let _relaxed = RelaxedCapture::enter();
        let kernel = self.load_kernel(name)?;
        // If there is no room now, the launch tries again, and reports it.
        _ = limits::raise_stack(self.device().context(), kernel.stack_bytes()?);
        Ok(kernel)
    }

    pub(crate) fn load_kernel(&self, name: &str) -> Result<Kernel, Error> {
        let manifest = self.manifest();
        let Some(signature) = manifest.kernel(name).filter(|_| !name.contains('\0')) else {
            let known = manifest.kernels.iter().map(|kernel| kernel.name.clone()).collect();
            return Err(Error::NoSuchKernel { name: name.to_owned(), known });
        };
        self.load_entry(signature.clone())
    }

    pub(crate) fn load_entry(&self, signature: ptx_abi::Kernel) -> Result<Kernel, Error> {
        let Loaded { device, handle, .. } = &*self.0;
        let stale = || Error::StaleManifest { kernel: signature.name.clone() };
        let symbol = CString::new(&*signature.name).map_err(|_| stale())?;
        device.context().bind_to_thread()?;
        // SAFETY: the module is loaded as long as `self` lives.
        match unsafe { result::module::get_function(*handle, symbol) } {
            Err(DriverError(CUresult::CUDA_ERROR_NOT_FOUND)) => Err(stale()),
            function => Kernel::new(self.clone(), function?, signature),
        }
    }

    /// What the compiler recorded about the kernels.
    pub fn manifest(&self) -> &Manifest {
        &self.0.manifest
    }

    pub(crate) fn parameter_count(&self, kernel: &str) -> Option<usize> {
        self.0.parameter_counts.get(kernel).copied()
    }

    pub(crate) fn handle(&self) -> sys::CUmodule {
        self.0.handle
    }

    pub(crate) fn device(&self) -> &Device {
        &self.0.device
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        let context = self.device.context();
        context.record_err(context.bind_to_thread());
        // SAFETY: every kernel holds its module, so none is left to use the handle.
        context.record_err(unsafe { result::module::unload(self.handle) });
    }
}

fn dotted((major, minor): (u32, u32)) -> String {
    format!("{major}.{minor}")
}

fn load_image(device: &Device, image: &Image, manifest: &Manifest) -> Result<sys::CUmodule, Error> {
    use CUjit_option::*;
    let (mut handle, mut log) = (ptr::null_mut(), [0u8; 4096]);
    let mut options =
        [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, CU_JIT_OPTIMIZATION_LEVEL];
    let mut values: [*mut c_void; 3] =
        [log.as_mut_ptr().cast(), ptr::without_provenance_mut(log.len() - 1), ptr::without_provenance_mut(0)];
    // The JIT's default optimization level is the highest, at which the PTX of a debug build takes many seconds.
    let count = if manifest.debug { 3 } else { 2 };
    // SAFETY: the image is whole and ends in NUL, and the first two options describe `log`.
    let status = unsafe {
        sys::cuModuleLoadDataEx(&mut handle, image.as_ptr(), count, options.as_mut_ptr(), values.as_mut_ptr())
    };
    status.result().map(|()| handle).map_err(|error| {
        let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
        explain(error, log.trim(), device, manifest)
    })
}

/// A driver cannot load the cubins of a later major release, but it can compile the PTX beside them.
fn load_compatible(device: &Device, image: &Image, manifest: &Manifest) -> Result<sys::CUmodule, Error> {
    let driver = device.driver.cuda;
    let Some(toolkit) = image.toolkit().filter(|toolkit| toolkit.0 > driver.0) else {
        return load_image(device, image, manifest);
    };
    let number = |arch: &str| arch.trim_start_matches("sm_").parse::<u32>().ok();
    let is_old_enough =
        |arch: &str| number(arch).is_some_and(|own| Some(own) <= number(device.architecture()));
    let too_old = Error::DriverTooOld { toolkit: dotted(toolkit), driver: dotted(driver) };
    match image.without_cubins().map(|ptx| load_image(device, &ptx, manifest)) {
        None | Some(Err(Error::BadModule(_))) => Err(too_old),
        // This is also how a driver says that it cannot read the PTX that is there.
        Some(Err(Error::WrongArchitecture { .. }))
            if manifest.cubins.iter().any(|cubin| is_old_enough(&cubin.arch)) =>
        {
            Err(too_old)
        }
        Some(loaded) => loaded,
    }
}

fn explain(error: DriverError, log: &str, device: &Device, manifest: &Manifest) -> Error {
    match error.0 {
        CUresult::CUDA_ERROR_UNSUPPORTED_PTX_VERSION => Error::PtxTooNew {
            module: manifest.ptx_version.clone(),
            supported: dotted(device.driver.newest_ptx()),
            cuda: dotted(device.driver.cuda),
        },
        CUresult::CUDA_ERROR_NO_BINARY_FOR_GPU => Error::WrongArchitecture {
            module: manifest.cubins.iter().map(|cubin| cubin.arch.as_str()).collect::<Vec<_>>().join(", "),
            device: device.architecture().to_owned(),
        },
        CUresult::CUDA_ERROR_INVALID_PTX
        | CUresult::CUDA_ERROR_INVALID_IMAGE
        | CUresult::CUDA_ERROR_INVALID_SOURCE => {
            Error::BadModule(if log.is_empty() { error.to_string() } else { log.to_owned() })
        }
        _ => error.into(),
    }
}
