//! `CUmodule` and `CUfunction`. A `CUlibrary` is a module that belongs to no context.

use std::collections::HashMap;
use std::ffi::{CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Mutex};

use ptx_sim_engine::{self as engine, Arch, Kernel, LoadError, Resources, image};

use crate::driver::{Handle, driver, lock, new_id};
use crate::ffi::Pointer;
use crate::status::{Error, Result};

pub(crate) struct Module {
    id: u64,
    owner: u64,
    pub program: Arc<engine::Module>,
    functions: Mutex<HashMap<usize, Handle<Function>>>,
}

pub(crate) struct Function {
    pub program: Arc<engine::Module>,
    index: usize,
    pub name: CString,
    pub module: Handle<Module>,
    pub owner: u64,
    pub max_dynamic_shared_bytes: AtomicU32,
    pub carveout: AtomicU32,
    /// Attributes 11 to 15: the size of its clusters, whether they may be larger than is portable, and their policy.
    pub cluster_attributes: [AtomicU32; 5],
    pub has_heap_warning: AtomicBool,
}

/// `CU_JIT_ERROR_LOG_BUFFER`: the buffer, its capacity, and where to write the length used.
#[derive(Clone, Copy, Default)]
pub(crate) struct ErrorLog(Option<(Pointer<u8>, usize, Pointer<u64>)>);

// SAFETY: the API has the caller keep a link's log valid until the link is destroyed, on whatever thread.
unsafe impl Send for ErrorLog {}
// SAFETY: as above; it is only written by one call at a time.
unsafe impl Sync for ErrorLog {}

/// A list of `CUjit_option`s and their values.
pub(crate) type JitOptions = (u32, Pointer<u32>, Pointer<u64>);

impl ErrorLog {
    /// Finds the log among the options, and empties it. The other options only tune ptxas.
    pub(crate) fn from_options((count, keys, values): JitOptions) -> Result<Self> {
        const INFO_LOG: u32 = 3;
        const ERROR_LOG: u32 = 5;
        let keys: Vec<_> = (0..count as usize).map(|index| keys.at(index).get()).collect::<Result<_>>()?;
        let value = |wanted: u32| keys.iter().position(|&key| key == wanted).map(|index| values.at(index));
        // Each buffer's size is the option after it.
        let log = |key: u32| -> Result<Self> {
            let Some((buffer, size)) = value(key).zip(value(key + 1)) else { return Ok(Self(None)) };
            let log = Self(Some((buffer.cast().get()?, size.get()? as u32 as usize, size)));
            log.write("");
            Ok(log)
        };
        log(INFO_LOG).and(log(ERROR_LOG))
    }

    fn write(self, text: &str) {
        if let Some((buffer, capacity, size)) = self.0 {
            size.set_unless_null(buffer.set_text(text, capacity).unwrap_or(0) as u64);
        }
    }

    /// Puts the reason in the log, or on standard error if there is none.
    pub(crate) fn refuse(self, error: &LoadError) -> Error {
        self.write(&error.to_string());
        let code = Error::from(error.kind);
        if self.0.is_some() { code } else { code.because(format!("cannot load the module: {error}")) }
    }
}

/// The bytes of an image that comes with no length.
pub(crate) fn image_at(pointer: &mut Pointer<u8>, log: ErrorLog) -> Result<&[u8]> {
    // No magic has a zero in it, so a text that is shorter than one is never read past its end.
    let magic = |pointer: Pointer<u8>| -> Vec<u8> {
        (0..4).map_while(|index| pointer.at(index).get().ok().filter(|&byte| byte != 0)).collect()
    };
    if magic(*pointer) == image::WRAPPER_MAGIC {
        *pointer = pointer.at(8).cast().get()?;
    }
    if !image::is_container(&magic(*pointer)) {
        return pointer.text();
    }
    let length =
        image::container_length(pointer.bytes(image::HEADER_BYTES)?).map_err(|error| log.refuse(&error))?;
    pointer.bytes(length)
}

pub(crate) fn read_file(path: Pointer<u8>) -> Result<Vec<u8>> {
    std::fs::read(OsStr::from_bytes(path.text()?)).map_err(|_| Error::FILE_NOT_FOUND)
}

pub(crate) fn load_program(image: &[u8], owner: u64, log: ErrorLog) -> Result<engine::Module> {
    let driver = driver()?;
    let (arch, chosen) = (driver.config.arch(), driver.config.arch);
    let load = || {
        let mut program = engine::Module::load(&image::texts(image, arch)?, chosen, &driver.memory, owner)?;
        // Without `PTX_SIM_ARCH` the device stands for any GPU, so a cubin for any architecture will do.
        if let Some(cubin) = image::cubin(image, arch, chosen.is_none())? {
            program.adopt_resources(&cubin);
        }
        Ok(program)
    };
    load().map_err(|error| log.refuse(&error))
}

impl Module {
    pub(crate) fn load(image: &[u8], owner: u64, log: ErrorLog) -> Result<Handle<Self>> {
        let (id, program) = (new_id(), Arc::new(load_program(image, owner, log)?));
        Ok(driver()?.register(id, Arc::new(Self { id, owner, program, functions: Mutex::default() }), owner))
    }

    pub(crate) fn function(&self, index: usize) -> Result<Handle<Function>> {
        let (driver, kernel) = (driver()?, &self.program.kernels()[index]);
        Ok(*lock(&self.functions).entry(index).or_insert_with(|| {
            let unclaimed =
                u64::from(Arch::STATIC_SHARED_BYTES).saturating_sub(self.program.static_shared_bytes(kernel));
            let function = Function {
                program: self.program.clone(),
                index,
                name: CString::new(&*kernel.name).unwrap_or_default(),
                module: Handle::from_id(self.id),
                owner: self.owner,
                max_dynamic_shared_bytes: (unclaimed as u32).into(),
                carveout: u32::MAX.into(),
                cluster_attributes: Default::default(),
                has_heap_warning: false.into(),
            };
            driver.add(function, self.owner)
        }))
    }

    pub(crate) fn function_named(&self, name: Pointer<u8>) -> Result<Handle<Function>> {
        self.function(
            self.program.find_kernel(&String::from_utf8_lossy(name.text()?)).ok_or(Error::NOT_FOUND)?,
        )
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        lock(&self.functions).values().for_each(|function| _ = function.remove());
    }
}

impl Function {
    pub(crate) fn kernel(&self) -> &Kernel {
        &self.program.kernels()[self.index]
    }

    pub(crate) fn static_shared_bytes(&self) -> u64 {
        self.program.static_shared_bytes(self.kernel())
    }

    pub(crate) fn resources(&self) -> Resources {
        self.program.resources(self.kernel())
    }

    /// The largest block that the kernel's directives and its registers allow.
    pub(crate) fn max_threads(&self) -> u32 {
        self.declared_max_threads().min(32 * self.resources().warps_per_multiprocessor())
    }

    pub(crate) fn declared_max_threads(&self) -> u32 {
        let required =
            self.kernel().required_block.and_then(|block| block.into_iter().reduce(u32::saturating_mul));
        required.or(self.kernel().max_threads).unwrap_or(u32::MAX).min(1024)
    }

    /// How many blocks of this shape one multiprocessor holds.
    pub(crate) fn occupancy(&self, threads: u32, dynamic_shared_bytes: u64) -> Result<u32> {
        let allowed = self.max_dynamic_shared_bytes.load(std::sync::atomic::Ordering::Relaxed);
        if threads > self.max_threads() || dynamic_shared_bytes > allowed.into() {
            return Ok(0);
        }
        Ok(driver()?.config.arch().occupancy(
            threads,
            self.static_shared_bytes() + dynamic_shared_bytes,
            self.resources(),
        ))
    }
}
