//! A context's heap and stack, and a kernel's occupancy.

use std::sync::{Mutex, PoisonError, RwLock, RwLockReadGuard};

use cudarc::driver::sys::CUlimit::{CU_LIMIT_MALLOC_HEAP_SIZE, CU_LIMIT_STACK_SIZE};
use cudarc::driver::sys::{self, CUdevice_attribute, CUresult};
use cudarc::driver::{CudaContext, DriverError, LaunchConfig};

use crate::driver::RelaxedCapture;
use crate::shape::Limits;
use crate::{Device, Error, Kernel, Shape};

const MAX_STACK_BYTES: usize = ptx_abi::MAX_STACK_BYTES as usize;

/// Keeps one thread from undoing another's change of the stack. A launch of a loaded kernel never takes it.
static CHANGING_STACK: Mutex<()> = Mutex::new(());

/// Keeps the stack from shrinking while a launch that has read its size is queued.
static SHRINKING_STACK: RwLock<()> = RwLock::new(());

/// A [`Kernel`], or what a `#[kernel]` function returns on the host.
pub trait AnyKernel: sealed::Sealed {}

impl<K: sealed::Sealed> AnyKernel for K {}

pub(crate) mod sealed {
    pub trait Sealed {
        fn kernel_on(&self, device: &crate::Device) -> Result<&crate::Kernel, crate::Error>;
    }
}

impl sealed::Sealed for Kernel {
    fn kernel_on(&self, device: &Device) -> Result<&Kernel, Error> {
        let is_here = self.device().context() == device.context();
        if is_here { Ok(self) } else { Err(Error::ForeignStream { kernel: self.signature.name.clone() }) }
    }
}

impl Device {
    /// Sets the size of the heap that kernels allocate from, which is 8 MiB at first.
    ///
    /// All threads that run at once share it. Set it before a module with a kernel that allocates is loaded:
    /// the driver refuses once that kernel has been launched, and may from the load on.
    pub fn set_heap_size(&self, bytes: usize) -> Result<(), Error> {
        let (context, _relaxed) = (self.context(), RelaxedCapture::enter());
        let refuse = |why: String| Error::Limit { limit: "heap", bytes, why };
        let room = context.mem_get_info()?.0 + context.get_limit(CU_LIMIT_MALLOC_HEAP_SIZE)?;
        let too_large = || refuse(format!("the device has room for {room}"));
        // The driver may find that out only at a launch.
        if bytes > room {
            return Err(too_large());
        }
        context.set_limit(CU_LIMIT_MALLOC_HEAP_SIZE, bytes).map_err(|error| match error.0 {
            CUresult::CUDA_ERROR_INVALID_VALUE => refuse(
                "a kernel that allocates has been launched or loaded; set the heap before the first launch"
                    .to_owned(),
            ),
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => too_large(),
            _ => error.into(),
        })
    }

    /// Sets the size of each thread's stack, for kernels that recurse deeply. It may wait for the device.
    ///
    /// The driver takes this much memory for every thread that the device can hold. The stack never
    /// becomes smaller than what has been reserved for the `#[kernel]`s of this context.
    pub fn set_stack_size(&self, bytes: usize) -> Result<(), Error> {
        let (context, _relaxed) = (self.context(), RelaxedCapture::enter());
        let refuse = |why: String| Error::Limit { limit: "stack", bytes, why };
        let threads = resident_threads(context)?;
        let _alone = CHANGING_STACK.lock().unwrap_or_else(PoisonError::into_inner);
        let size = bytes.max(crate::typed::reserved_stack(context));
        let shrinks = size < context.get_limit(CU_LIMIT_STACK_SIZE)?;
        let _no_launch = shrinks.then(|| SHRINKING_STACK.write().unwrap_or_else(PoisonError::into_inner));
        context.set_limit(CU_LIMIT_STACK_SIZE, size).map_err(|error| match error.0 {
            CUresult::CUDA_ERROR_INVALID_VALUE => {
                refuse(format!("a thread has {MAX_STACK_BYTES} at most, and the driver keeps some of them"))
            }
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => {
                refuse(format!("the device has no room for that in each of its {threads} resident threads"))
            }
            _ => error.into(),
        })
    }

    /// How many blocks of a kernel the whole device runs at once, which is the most for a cooperative launch.
    ///
    /// The blocks have the threads and the shared memory that `shape` would give them. Its grid must be one that could be
    /// launched, and counts only if it is empty, which gives 0.
    pub fn resident_blocks(&self, kernel: &impl AnyKernel, shape: impl Into<Shape>) -> Result<usize, Error> {
        let kernel = kernel.kernel_on(self)?;
        self.context().bind_to_thread()?;
        match shape.into().resolve(&Limits::of(kernel)?) {
            Ok(Some(config)) => Ok(resident_blocks(kernel, &config)?),
            Ok(None) => Ok(0),
            Err(why) => Err(Error::Shape { kernel: kernel.signature.name.clone(), why }),
        }
    }
}

fn count(context: &CudaContext, attribute: CUdevice_attribute) -> Result<usize, DriverError> {
    Ok(context.attribute(attribute)?.unsigned_abs() as usize)
}

fn multiprocessors(context: &CudaContext) -> Result<usize, DriverError> {
    count(context, CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)
}

pub(crate) fn resident_threads(context: &CudaContext) -> Result<usize, DriverError> {
    let each = count(context, CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?;
    Ok(each * multiprocessors(context)?)
}

/// The kernel's context must be current.
pub(crate) fn resident_blocks(kernel: &Kernel, config: &LaunchConfig) -> Result<usize, DriverError> {
    let (mut each, (x, y, z), shared) = (0, config.block_dim, config.shared_mem_bytes as usize);
    // SAFETY: the function's module is loaded, and the pointer is to a live variable.
    unsafe {
        sys::cuOccupancyMaxActiveBlocksPerMultiprocessor(
            &mut each,
            kernel.function,
            (x * y * z) as i32,
            shared,
        )
    }
    .result()?;
    Ok(each.unsigned_abs() as usize * multiprocessors(kernel.device().context())?)
}

/// Makes the stack at least this large. If it must grow, this may wait for a lock or for the device.
pub(crate) fn raise_stack(context: &CudaContext, bytes: usize) -> Result<(), DriverError> {
    let is_enough = || context.get_limit(CU_LIMIT_STACK_SIZE).map(|limit| limit >= bytes);
    if is_enough()? {
        return Ok(());
    }
    let (_alone, _relaxed) =
        (CHANGING_STACK.lock().unwrap_or_else(PoisonError::into_inner), RelaxedCapture::enter());
    if is_enough()? { Ok(()) } else { context.set_limit(CU_LIMIT_STACK_SIZE, bytes) }
}

/// The bytes of stack beyond `reserve`, and at least 1. `set_stack_size` does not lower them while the guard lives.
pub(crate) fn stack_budget(
    context: &CudaContext,
    reserve: usize,
) -> Result<(u32, RwLockReadGuard<'static, ()>), DriverError> {
    let guard = SHRINKING_STACK.read().unwrap_or_else(PoisonError::into_inner);
    Ok((
        context.get_limit(CU_LIMIT_STACK_SIZE)?.saturating_sub(reserve).clamp(1, MAX_STACK_BYTES) as u32,
        guard,
    ))
}

/// The largest stack to reserve for a kernel that may never be launched: one that leaves three quarters of
/// the free memory.
pub(crate) fn affordable_stack(context: &CudaContext) -> Result<usize, DriverError> {
    Ok((context.mem_get_info()?.0 / 4 / resident_threads(context)?.max(1)).min(MAX_STACK_BYTES / 2))
}
