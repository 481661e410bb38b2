//! A kernel, and where its arguments go.
//!
//! Offsets cannot be worked out from the signature: `ptxas` aligns a parameter within the constant
//! bank, so after one byte an `align(32)` struct is at 32 on sm_75 and at 16 on sm_90. They come
//! from the driver. One older than CUDA 12.4 cannot tell them, and is handed a pointer to each
//! argument instead, to place it by itself.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr;

use cudarc::driver::sys::{self, CUfunction_attribute, CUresult};
use cudarc::driver::{CudaStream, DriverError, LaunchConfig, result};

use crate::driver::{self, ParamInfo};
use crate::{Call, Device, Error, Module};

/// No architecture takes more bytes of parameters.
const PARAMETER_LIMIT: u64 = 32_764;

/// A kernel that is ready to launch.
#[derive(Clone, Debug)]
pub struct Kernel {
    module: Module,
    pub(crate) function: sys::CUfunction,
    pub(crate) signature: ptx_abi::Kernel,
    /// The bytes of each parameter in the argument buffer.
    pub(crate) slots: Vec<Range<usize>>,
}

// SAFETY: the driver API may be called from any thread, and `module` keeps the handle valid.
unsafe impl Send for Kernel {}
// SAFETY: as for `Send`; nothing in it changes after it is made.
unsafe impl Sync for Kernel {}

impl Kernel {
    pub(crate) fn new(
        module: Module,
        function: sys::CUfunction,
        signature: ptx_abi::Kernel,
    ) -> Result<Self, Error> {
        let sizes = || signature.params.iter().map(|param| param.size);
        let stale = || Error::StaleManifest { kernel: signature.name.clone() };
        let count = signature.params.len();
        if sizes().fold(0, u64::saturating_add) > PARAMETER_LIMIT
            || module.parameter_count(&signature.name).is_some_and(|own| own != count)
        {
            return Err(stale());
        }
        let slots = match module.device().driver.param_info {
            Some(param_info) => {
                load_function(function)?;
                query_parameter_ranges(param_info, function, Some(count))?
            }
            None => packed_ranges(sizes()),
        };
        if !slots.iter().map(|slot| slot.len() as u64).eq(sizes()) {
            return Err(stale());
        }
        Ok(Self { module, function, signature, slots })
    }

    /// Starts a launch on `stream`. Add the arguments in order, then [launch](Call::launch) it.
    pub fn call<'a>(&'a self, stream: &'a CudaStream) -> Call<'a> {
        Call::new(self, stream)
    }

    pub(crate) fn attribute(&self, which: CUfunction_attribute) -> Result<usize, DriverError> {
        // SAFETY: the function's module is loaded.
        let value = unsafe { result::function::get_function_attribute(self.function, which) }?;
        Ok(value.unsigned_abs() as usize)
    }

    /// The kernel's local memory. A launch raises the context's stack limit to it, which synchronizes the device.
    pub(crate) fn stack_bytes(&self) -> Result<usize, DriverError> {
        self.attribute(CUfunction_attribute::CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)
    }

    pub(crate) fn device(&self) -> &Device {
        self.module.device()
    }

    /// Where the last parameter ends. The driver refuses a size that includes tail padding.
    pub(crate) fn buffer_size(&self) -> usize {
        self.slots.last().map_or(0, |slot| slot.end)
    }

    /// # Safety
    ///
    /// `buffer` holds `buffer_size` bytes with an argument in every slot, and the kernel is sound with them.
    pub(crate) unsafe fn launch(
        &self,
        stream: &CudaStream,
        config: LaunchConfig,
        buffer: &mut [MaybeUninit<u8>],
    ) -> Result<(), Error> {
        // The keys of `cuLaunchKernel`'s list of extras, which cuda.h defines as macros.
        const END: *mut c_void = ptr::null_mut();
        const BUFFER_POINTER: *mut c_void = ptr::without_provenance_mut(1);
        const BUFFER_SIZE: *mut c_void = ptr::without_provenance_mut(2);

        let (device, kernel) = (self.module.device(), || self.signature.name.clone());
        if stream.context() != device.context() {
            return Err(Error::ForeignStream { kernel: kernel() });
        }
        device.context().bind_to_thread()?;

        let (mut size, start) = (buffer.len(), buffer.as_mut_ptr().cast::<c_void>());
        let mut packed = [BUFFER_POINTER, start, BUFFER_SIZE, (&raw mut size).cast(), END];
        let mut each: Vec<*mut c_void>;
        let (pointers, extras) = if buffer.is_empty() {
            (ptr::null_mut(), ptr::null_mut())
        } else if device.driver.param_info.is_some() {
            (ptr::null_mut(), packed.as_mut_ptr())
        } else {
            each = self.slots.iter().map(|slot| start.wrapping_byte_add(slot.start)).collect();
            (each.as_mut_ptr(), ptr::null_mut())
        };
        let LaunchConfig { grid_dim: grid, block_dim: block, shared_mem_bytes: shared } = config;
        let (function, stream) = (self.function, stream.cu_stream());
        // SAFETY: the handles are live, and the driver copies the arguments before it returns. The
        // caller answers for the kernel.
        let status = unsafe {
            sys::cuLaunchKernel(
                function, grid.0, grid.1, grid.2, block.0, block.1, block.2, shared, stream, pointers, extras,
            )
        };
        status.result().map_err(|error| Error::Launch { kernel: kernel(), error })
    }
}

/// Loads the function now, which lazy loading would leave to its first launch. It needs a driver for CUDA 12.4.
pub(crate) fn load_function(function: sys::CUfunction) -> Result<(), Error> {
    type Load = unsafe extern "C" fn(sys::CUfunction) -> CUresult;
    // SAFETY: the type is that of cuda.h, and the function's module is loaded.
    Ok(unsafe { driver::function::<Load>("cuFuncLoad")?(function) }.result()?)
}

/// Each parameter's bytes in the argument buffer, by `cuFuncGetParamInfo`.
///
/// Without a `count` it asks until the driver fails, which compute-sanitizer reports as an error.
pub(crate) fn query_parameter_ranges(
    param_info: ParamInfo,
    function: sys::CUfunction,
    count: Option<usize>,
) -> Result<Vec<Range<usize>>, DriverError> {
    let mut slots = Vec::new();
    while Some(slots.len()) != count {
        let (mut offset, mut size) = (0, 0);
        // SAFETY: the function's module is loaded, and the pointers are to live variables.
        match unsafe { param_info(function, slots.len(), &mut offset, &mut size) } {
            CUresult::CUDA_SUCCESS => slots.push(offset..offset + size),
            // This is how the driver says that there are no more.
            CUresult::CUDA_ERROR_INVALID_VALUE => break,
            error => return Err(DriverError(error)),
        }
    }
    Ok(slots)
}

fn packed_ranges(sizes: impl Iterator<Item = u64>) -> Vec<Range<usize>> {
    let mut end = 0;
    let slot = |size| {
        let start = end;
        end += size as usize;
        start..end
    };
    sizes.map(slot).collect()
}
