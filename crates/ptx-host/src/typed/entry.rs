//! One kernel of an embedded module, and all that is checked once for each context.

use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use cudarc::driver::{CudaContext, DriverError, LaunchConfig, sys};
use ptx_abi::Typed;
use ptx_abi::specialized::Derived;

use super::launch::Needs;
use super::runtime::Runtime;
use super::specialized::{SpecializedEntry, Target};
use super::{Embedded, ErrorValue, Instance, instances};
use crate::shape::Limits;
use crate::{Error, Kernel, Shape};

/// What the host's build knows of a kernel.
#[derive(Debug)]
pub struct Entry {
    /// `None` for an instance that no module has.
    module: Option<&'static Embedded>,
    /// Tells an instance from others of its name.
    symbol: Option<String>,
    pub(super) name: &'static str,
    /// The name and the layout's fingerprint of each parameter.
    pub(super) params: &'static [(&'static str, u64)],
    result_layout: u64,
    /// A hash of the function and of where it is.
    source: u64,
    /// Reads the kernel's `E` from the bytes that it left in a record.
    pub(super) read_error: unsafe fn(&[u8]) -> Box<dyn ErrorValue>,
    pub(super) has_warned: AtomicBool,
    /// An append-only linked list with a node for each context, so that a lookup takes no lock.
    loaded: OnceLock<Box<Loaded>>,
}

/// A kernel in one context.
#[derive(Debug)]
pub(super) struct Loaded {
    pub(super) entry: &'static Entry,
    pub(super) kernel: Kernel,
    pub(super) runtime: &'static Runtime,
    /// The kernel's index in [`Runtime`]'s list, which goes into each launch's tag.
    pub(super) number: u64,
    pub(super) limits: Limits,
    specialized: Option<SpecializedEntry>,
    pub(super) needs: Needs,
    next: OnceLock<Box<Loaded>>,
}

impl Entry {
    /// # Safety
    ///
    /// The module's kernel of this name is the one whose parameters and result these describe.
    pub const unsafe fn new(
        module: &'static Embedded,
        name: &'static str,
        params: &'static [(&'static str, u64)],
        result_layout: u64,
        read_error: unsafe fn(&[u8]) -> Box<dyn ErrorValue>,
    ) -> Self {
        let module = Some(module);
        Self {
            module,
            symbol: None,
            name,
            params,
            result_layout,
            source: 0,
            read_error,
            has_warned: AtomicBool::new(false),
            loaded: OnceLock::new(),
        }
    }

    /// `found` is the module that has the instance, and its name and symbol there.
    pub(super) fn of_instance(
        instance: &Instance,
        found: Option<(&'static Embedded, String, String)>,
    ) -> Self {
        let [params @ .., source, result_layout] = instance.layouts else { panic!("`#[kernel]` lists both") };
        let (module, name, symbol) = match found {
            Some((module, name, symbol)) => (Some(module), name, Some(symbol)),
            None => (None, instance.name(), None),
        };
        Self {
            module,
            symbol,
            name: name.leak(),
            params: Vec::from_iter(instance.params.iter().copied().zip(params.iter().copied())).leak(),
            result_layout: *result_layout,
            source: *source,
            read_error: instance.read_error,
            has_warned: AtomicBool::new(false),
            loaded: OnceLock::new(),
        }
    }

    /// Names the code that the module's kernel must have been compiled from.
    pub const fn of_source(mut self, source: u64) -> Self {
        self.source = source;
        self
    }

    #[inline]
    pub(super) fn loaded_in(&'static self, context: &Arc<CudaContext>) -> Result<&'static Loaded, Error> {
        let mut link = &self.loaded;
        loop {
            match link.get() {
                Some(loaded) if loaded.runtime.context == *context => return Ok(loaded),
                Some(loaded) => link = &loaded.next,
                // If another thread was faster, the next iteration looks at what that one loaded.
                None => drop(link.set(self.load(context)?)),
            }
        }
    }

    #[cold]
    fn load(&'static self, context: &Arc<CudaContext>) -> Result<Box<Loaded>, Error> {
        let missing = || Error::NoSuchInstance { kernel: self.name.to_owned(), note: instances::note() };
        let prepared = self.module.ok_or_else(missing)?.prepared(context).map_err(|error| match error {
            Error::Driver(error) => Runtime::of(context).explain(error),
            other => other,
        })?;
        let manifest = prepared.module.manifest();
        let mut typed =
            prepared.kernels.iter().filter_map(|own| Some((own, own.kernel.signature.typed.as_ref()?)));
        let has_symbol = |kernel: &Kernel| self.symbol.as_ref().is_none_or(|it| *it == kernel.signature.name);
        let Some((own, typed)) =
            typed.find(|(own, typed)| typed.name == self.name && has_symbol(&own.kernel))
        else {
            let known = manifest.kernels.iter().map(|kernel| kernel.name.clone()).collect();
            return Err(Error::NoSuchKernel { name: self.name.to_owned(), known });
        };
        self.compare_layouts(typed)?;
        let (kernel, limits, runtime) = (own.kernel.clone(), own.limits, Runtime::of(context));
        runtime.reserve_stack(own.stack_bytes).map_err(|error| match error.0 {
            sys::CUresult::CUDA_ERROR_INVALID_VALUE => {
                let why = format!("kernel `{}` needs that much, and a thread cannot have it", self.name);
                Error::Limit { limit: "stack", bytes: own.stack_bytes, why }
            }
            _ => runtime.explain(error),
        })?;
        own.is_used.store(true, Ordering::SeqCst);
        let (number, reads_constants) = (runtime.register(self), !manifest.interface.statics.is_empty());
        let stack_reserve = manifest
            .stack_reserve(&kernel.signature.name)
            .map_or(own.stack_bytes / 4, |bytes| bytes as usize);
        Ok(Box::new(Loaded {
            entry: self,
            kernel,
            runtime,
            number,
            limits,
            specialized: own.specialized.clone(),
            needs: Needs { reads_constants, stack_reserve },
            next: OnceLock::new(),
        }))
    }

    fn compare_layouts(&self, typed: &Typed) -> Result<(), Error> {
        let (kernel, differs) =
            (self.name.to_owned(), |ours: u64, theirs: &str| format!("{ours:016x}") != theirs);
        let (params, result) = match &typed.layouts[..] {
            [params @ .., source, result]
                if params.len() == self.params.len() && !differs(self.source, source) =>
            {
                (params, result)
            }
            _ => return Err(Error::OtherKernel { kernel }),
        };
        let what = match self.params.iter().zip(params).find(|((_, ours), theirs)| differs(*ours, theirs)) {
            Some(((name, _), _)) => format!("argument `{name}`"),
            None if differs(self.result_layout, result) => "the result".to_owned(),
            None => return Ok(()),
        };
        Err(Error::LayoutMismatch { kernel, what })
    }
}

impl Loaded {
    #[inline]
    pub(super) fn resolve(&self, shape: &Shape) -> Result<Option<LaunchConfig>, Error> {
        shape.resolve(&self.limits).map_err(|why| Error::Shape { kernel: self.entry.name.to_owned(), why })
    }

    /// The specialized entry if its facts hold, and else the general one.
    ///
    /// # Safety
    ///
    /// `arguments` point to a value for each parameter but the last.
    #[inline]
    pub(super) unsafe fn target(
        &self,
        config: &LaunchConfig,
        cooperative: bool,
        arguments: &[*mut c_void],
        derived: &mut Derived,
    ) -> Target {
        // It is for the general entry that the user has counted the blocks that are resident at once.
        let specialized = self.specialized.as_ref().filter(|_| !cooperative);
        // SAFETY: the caller answers for it.
        let target = specialized.and_then(|entry| unsafe { entry.target(config, arguments, derived) });
        target.unwrap_or(Target { function: self.kernel.function, config: *config })
    }

    /// # Safety
    ///
    /// The context is current, `stream` is of it, and `arguments` point to one for each parameter.
    #[inline]
    pub(super) unsafe fn enqueue(
        &self,
        stream: sys::CUstream,
        &Target { function, ref config }: &Target,
        cooperative: bool,
        arguments: &mut [*mut c_void],
    ) -> Result<(), Error> {
        let &LaunchConfig { grid_dim: (gx, gy, gz), block_dim: (bx, by, bz), shared_mem_bytes: shared } =
            config;
        let arguments = arguments.as_mut_ptr();
        // SAFETY: the caller answers for it. The driver copies the arguments before it returns.
        let status = unsafe {
            if cooperative {
                sys::cuLaunchCooperativeKernel(function, gx, gy, gz, bx, by, bz, shared, stream, arguments)
            } else {
                sys::cuLaunchKernel(
                    function,
                    gx,
                    gy,
                    gz,
                    bx,
                    by,
                    bz,
                    shared,
                    stream,
                    arguments,
                    ptr::null_mut(),
                )
            }
        };
        status.result().map_err(|error| self.launch_error(error, config))
    }

    #[cold]
    pub(super) fn launch_error(&self, error: DriverError, config: &LaunchConfig) -> Error {
        let kernel = self.entry.name.to_owned();
        match error.0 {
            sys::CUresult::CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE => {
                let why = format!("the device cannot run {:?} blocks at once; use fewer", config.grid_dim);
                Error::Shape { kernel, why }
            }
            sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY => Error::OutOfMemory,
            _ => self.runtime.trap().unwrap_or(Error::Launch { kernel, error }),
        }
    }
}
