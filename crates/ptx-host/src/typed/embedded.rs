//! The module that `embed!` has compiled.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, PoisonError};

use cudarc::driver::sys::{CUdevice_attribute, CUfunction_attribute};
use cudarc::driver::{CudaContext, result};
use ptx_abi::Manifest;

use super::runtime::Runtime;
use super::specialized::SpecializedEntry;
use crate::driver::RelaxedCapture;
use crate::shape::Limits;
use crate::{Device, Error, Kernel, Module, limits};

/// For a module that has no cubin to tell the sizes of its frames.
const UNKNOWN_STACK_BYTES: usize = 8 << 10;

/// A module inside the program, which `ptx_device::embed!` declares as `PTX_MODULE`.
///
/// The first launch in a context loads it. It then stays loaded, and keeps that context alive, until
/// the process ends.
#[derive(Debug)]
pub struct Embedded {
    image: &'static [u8],
    manifest: &'static str,
    only_kernel: Option<&'static str>,
    /// Why it may lack an instance.
    pub(super) note: &'static str,
    contexts: Mutex<Vec<Arc<InContext>>>,
}

/// The module's state in one context. Its lock is held during loading, and blocks only this context's users.
#[derive(Debug)]
struct InContext {
    context: Arc<CudaContext>,
    prepared: Mutex<Option<Arc<Prepared>>>,
}

/// A module with its kernels loaded and their stack reserved, so that no launch synchronizes the device.
#[derive(Debug)]
pub(super) struct Prepared {
    pub(super) module: Module,
    pub(super) kernels: Vec<PreparedKernel>,
}

#[derive(Debug)]
pub(super) struct PreparedKernel {
    pub(super) kernel: Kernel,
    pub(super) limits: Limits,
    pub(super) stack_bytes: usize,
    pub(super) specialized: Option<SpecializedEntry>,
    /// Set before its first launch.
    pub(super) is_used: AtomicBool,
}

impl Embedded {
    /// Only for `embed!`: the typed launchers trust that the image is of their own source.
    #[doc(hidden)]
    pub const fn new(image: &'static [u8], manifest: &'static str) -> Self {
        Self { image, manifest, only_kernel: None, note: "", contexts: Mutex::new(Vec::new()) }
    }

    #[doc(hidden)]
    pub const fn with_note(mut self, note: &'static str) -> Self {
        self.note = note;
        self
    }

    /// For the process of a device test, which should not reserve stack for the other tests.
    #[doc(hidden)]
    pub fn only_kernel(self, name: &'static str) -> Self {
        Self { only_kernel: Some(name), ..self }
    }

    /// The fatbin, or the PTX.
    pub fn image(&self) -> &'static [u8] {
        self.image
    }

    /// What the compiler recorded about the kernels.
    pub fn manifest(&self) -> Result<Manifest, Error> {
        Manifest::from_json(self.manifest).map_err(Error::EmbeddedManifest)
    }

    /// The module that the launchers use in `context`, which is loaded now if it is not yet.
    ///
    /// Loading may wait for all work on the device. It includes the code of every `#[kernel]` and the
    /// stack that they need, so that their launches do not wait.
    pub fn load(&self, context: &Arc<CudaContext>) -> Result<Module, Error> {
        Ok(self.prepared(context)?.module.clone())
    }

    pub(super) fn prepared(&self, context: &Arc<CudaContext>) -> Result<Arc<Prepared>, Error> {
        let here = self.in_context(context);
        let mut prepared = here.prepared.lock().unwrap_or_else(PoisonError::into_inner);
        match &*prepared {
            Some(prepared) => Ok(Arc::clone(prepared)),
            None => Ok(Arc::clone(prepared.insert(Arc::new(self.prepare(context)?)))),
        }
    }

    fn in_context(&self, context: &Arc<CudaContext>) -> Arc<InContext> {
        let mut contexts = self.contexts.lock().unwrap_or_else(PoisonError::into_inner);
        contexts.iter().find(|here| here.context == *context).cloned().unwrap_or_else(|| {
            let here = Arc::new(InContext { context: Arc::clone(context), prepared: Mutex::default() });
            contexts.push(Arc::clone(&here));
            here
        })
    }

    fn prepare(&self, context: &Arc<CudaContext>) -> Result<Prepared, Error> {
        let module = Device::of(Arc::clone(context))?.load(self.image, self.manifest()?)?;
        let _relaxed = RelaxedCapture::enter();
        let is_wanted = |kernel: &&ptx_abi::Kernel| {
            kernel.typed.as_ref().is_some_and(|typed| self.only_kernel.is_none_or(|only| only == typed.name))
        };
        let wanted = module.manifest().kernels.iter().filter(is_wanted);
        let kernels: Vec<_> =
            wanted.map(|kernel| PreparedKernel::new(&module, &kernel.name)).collect::<Result<_, _>>()?;

        // A kernel whose stack is larger gets it at its first launch, and the others do not pay for it.
        let (runtime, affordable) = (Runtime::of(context), limits::affordable_stack(context)?);
        let stacks = kernels.iter().map(|kernel| kernel.stack_bytes);
        runtime.reserve_stack(stacks.filter(|&bytes| bytes <= affordable).max().unwrap_or(0))?;
        runtime.make_first_slots()?;
        Ok(Prepared { module, kernels })
    }
}

impl PreparedKernel {
    fn new(module: &Module, symbol: &str) -> Result<Self, Error> {
        let kernel = module.load_kernel(symbol)?;
        let recursion =
            module.manifest().stack_to_reserve(symbol).map_or(UNKNOWN_STACK_BYTES, |bytes| bytes as usize);
        let (limits, mut stack_bytes) = (widest_limits(&kernel)?, recursion.max(kernel.stack_bytes()?));
        let facts = kernel.signature.typed.as_ref().and_then(|typed| typed.specialized.clone());
        let mut specialized = None;
        if let Some((facts, signature)) = facts.zip(kernel.signature.specialized_entry()) {
            let kernel = module.load_entry(signature)?;
            let resident = limits::resident_threads(module.device().context())? as u32;
            stack_bytes = stack_bytes.max(kernel.stack_bytes()?);
            specialized = Some(SpecializedEntry { limits: widest_limits(&kernel)?, kernel, facts, resident });
        }
        Ok(Self { kernel, limits, stack_bytes, specialized, is_used: AtomicBool::new(false) })
    }
}

/// More than 48 KiB of shared memory needs an opt-in. It only raises a limit, and reserves nothing.
fn widest_limits(kernel: &Kernel) -> Result<Limits, Error> {
    use CUfunction_attribute::*;
    let shared = (kernel.device().context())
        .attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
    let dynamic_shared = shared - kernel.attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)? as i32;
    // SAFETY: the function's module is loaded.
    unsafe {
        result::function::set_function_attribute(
            kernel.function,
            CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
            dynamic_shared,
        )
    }?;
    Ok(Limits::of(kernel)?)
}
