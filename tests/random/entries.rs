//! Launches a `#[kernel]` from the bytes of its arguments, by the entry that a typed launcher would take.

use std::fs;
use std::path::Path;

use ptx_abi::launch::{Control, Hidden, Record};
use ptx_abi::specialized::{Derived, Place, Specialized};
use ptx_host::cudarc::driver::{DevicePtr, result, sys};
use ptx_host::{Error, Kernel, LaunchConfig, Manifest, Module, Panic};
use ptx_tests::{device, stream, upload};

/// Far fewer threads than a device holds, so that small launches are coarsened too.
const RESIDENT: u32 = 5;

pub struct Entries {
    general: Kernel,
    specialized: Option<(Kernel, Specialized)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Route {
    General,
    Specialized,
    Coarsened,
}

/// Loads an image so that its specialized entries can be asked for too. PTX has no manifest beside it.
pub fn load(image: &Path) -> Option<Module> {
    let mut manifest = Manifest::from_json(&fs::read_to_string(image.with_extension("json")).ok()?).unwrap();
    let entries = Vec::from_iter(manifest.kernels.iter().filter_map(|kernel| kernel.specialized_entry()));
    manifest.kernels.extend(entries);
    Some(device().load(&fs::read(image).unwrap(), manifest).unwrap())
}

pub fn bytes_of(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

impl Entries {
    pub fn of(module: &Module, name: &str) -> Self {
        let facts = module
            .manifest()
            .kernel(name)
            .unwrap()
            .typed
            .as_ref()
            .and_then(|typed| typed.specialized.clone());
        let specialized = facts.map(|facts| (module.kernel(&facts.name).unwrap(), facts));
        Self { general: module.kernel(name).unwrap(), specialized }
    }

    /// The grid and the further words of a launch of the specialized entry, if its facts hold.
    pub fn test(&self, config: LaunchConfig, arguments: &[Vec<u8>]) -> Option<([u32; 3], Derived)> {
        let read = |Place(index, offset): Place, count: u8| {
            let bytes = &arguments[usize::from(index)][offset.into()..][..count.into()];
            Some(bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)))
        };
        let (shape, mut derived) = ((config.grid_dim.into(), config.block_dim.into()), Derived::default());
        Some((self.specialized.as_ref()?.1.test(shape, RESIDENT, read, &mut derived)?, derived))
    }
}

/// The record of a panic, in mapped memory so that it outlives a trap. It is never freed.
pub struct Mailbox {
    record: *mut Record,
    on_device: u64,
}

pub struct Ended {
    pub result: Result<(), Error>,
    pub panic: Option<Panic>,
    pub route: Route,
}

impl Mailbox {
    pub fn allocate() -> Self {
        let mut on_device = 0;
        stream().context().bind_to_thread().unwrap();
        // SAFETY: the second call is given the memory that the first returned.
        unsafe {
            let record = result::malloc_host(size_of::<Record>(), sys::CU_MEMHOSTALLOC_DEVICEMAP).unwrap();
            sys::cuMemHostGetDevicePointer_v2(&mut on_device, record, 0).result().unwrap();
            Self { record: record.cast(), on_device }
        }
    }

    /// The kernel must be safe code, and these its arguments as docs/abi.md lays them out.
    pub fn run(&self, entries: &Entries, mut config: LaunchConfig, arguments: &[Vec<u8>]) -> Ended {
        // SAFETY: no kernel is running, and any bytes are a valid record.
        unsafe { self.record.write_bytes(0, 1) };
        let mut control = [0; size_of::<Control>() / 8];
        control[std::mem::offset_of!(Control, record) / 8] = self.on_device;
        let control = upload(&control);
        let mut trailer = vec![0; size_of::<Hidden>()];
        trailer[std::mem::offset_of!(Hidden, control)..][..8]
            .copy_from_slice(&bytes_of(&[control.device_ptr(stream()).0]));

        let (mut kernel, mut route) = (&entries.general, Route::General);
        if let Some(((grid, derived), (specialized, _))) =
            entries.test(config, arguments).zip(entries.specialized.as_ref())
        {
            (kernel, config.grid_dim) = (specialized, grid.into());
            route = if derived.groups > 0 { Route::Coarsened } else { Route::Specialized };
            trailer
                .extend([derived.groups].iter().chain(&derived.passed).flat_map(|word| word.to_le_bytes()));
        }
        let call =
            arguments.iter().chain([&trailer]).fold(kernel.call(stream()), |call, bytes| call.bytes(bytes));
        // SAFETY: the caller answers for the arguments, and the facts hold if it is the specialized entry.
        let result = unsafe { call.launch(config) }.and_then(|()| Ok(stream().synchronize()?));
        // SAFETY: as at the start.
        let record = unsafe { &(*self.record).panic };
        Ended { result, panic: (record.origin.done != 0).then(|| record.read("")), route }
    }
}
