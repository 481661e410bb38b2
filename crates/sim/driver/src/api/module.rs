//! Modules and libraries.

use ptx_sim_engine::MemoryKind;

use crate::context::current;
use crate::driver::{Handle, NO_OWNER, driver};
use crate::ffi::Pointer;
use crate::module::{ErrorLog, Function, JitOptions, Module, image_at, read_file};
use crate::status::{Error, Result};

fn load(module: Pointer<Handle<Module>>, mut image: Pointer<u8>, owner: u64, log: ErrorLog) -> Result {
    module.checked()?.set(Module::load(image_at(&mut image, log)?, owner, log)?)
}

fn library_log(options: JitOptions) -> Result<ErrorLog> {
    driver().and_then(|_| ErrorLog::from_options(options))
}

fn variable(
    address: Pointer<u64>,
    size: Pointer<u64>,
    module: Handle<Module>,
    name: Pointer<u8>,
    kind: Option<MemoryKind>,
) -> Result {
    let module = module.get()?;
    let variable = module.program.variable(&String::from_utf8_lossy(name.text()?));
    let variable = variable
        .filter(|variable| kind.is_none_or(|kind| variable.kind() == kind))
        .ok_or(Error::NOT_FOUND)?;
    address.set_unless_null(variable.start());
    size.set_unless_null(variable.size());
    Ok(())
}

api! {
    fn cuModuleLoad(module: Pointer<Handle<Module>>, path: Pointer<u8>) {
        let owner = current()?.id;
        module.checked()?.set(Module::load(&read_file(path)?, owner, ErrorLog::default())?)
    }

    fn cuModuleLoadData | cuModuleLoadFatBinary(module: Pointer<Handle<Module>>, image: Pointer<u8>) {
        load(module, image, current()?.id, ErrorLog::default())
    }

    fn cuModuleLoadDataEx(
        module: Pointer<Handle<Module>>,
        image: Pointer<u8>,
        count: u32,
        keys: Pointer<u32>,
        values: Pointer<u64>,
    ) {
        load(module, image, current()?.id, ErrorLog::from_options((count, keys, values))?)
    }

    fn cuLibraryLoadData(
        library: Pointer<Handle<Module>>,
        image: Pointer<u8>,
        keys: Pointer<u32>,
        values: Pointer<u64>,
        count: u32,
    ) {
        load(library, image, NO_OWNER, library_log((count, keys, values))?)
    }

    fn cuLibraryLoadFromFile(
        library: Pointer<Handle<Module>>,
        path: Pointer<u8>,
        keys: Pointer<u32>,
        values: Pointer<u64>,
        count: u32,
    ) {
        let log = library_log((count, keys, values))?;
        library.checked()?.set(Module::load(&read_file(path)?, NO_OWNER, log)?)
    }

    /// Launches that are still queued keep the code and its variables until they end.
    fn cuModuleUnload | cuLibraryUnload(module: Handle<Module>) {
        module.remove().map(drop)
    }

    fn cuModuleGetFunction | cuLibraryGetKernel(
        function: Pointer<Handle<Function>>,
        module: Handle<Module>,
        name: Pointer<u8>,
    ) {
        function.set(module.get()?.function_named(name)?)
    }

    fn cuModuleGetFunctionCount | cuLibraryGetKernelCount(count: Pointer<u32>, module: Handle<Module>) {
        count.set(module.get()?.program.kernels().len() as u32)
    }

    fn cuModuleEnumerateFunctions | cuLibraryEnumerateKernels(
        functions: Pointer<Handle<Function>>,
        count: u32,
        module: Handle<Module>,
    ) {
        let module = module.get()?;
        (0..module.program.kernels().len().min(count as usize))
            .try_for_each(|index| functions.at(index).set(module.function(index)?))
    }

    fn cuModuleGetGlobal_v2 | cuLibraryGetGlobal(
        address: Pointer<u64>,
        size: Pointer<u64>,
        module: Handle<Module>,
        name: Pointer<u8>,
    ) {
        variable(address, size, module, name, None)
    }

    fn cuLibraryGetManaged(
        address: Pointer<u64>,
        size: Pointer<u64>,
        library: Handle<Module>,
        name: Pointer<u8>,
    ) {
        variable(address, size, library, name, Some(MemoryKind::Managed))
    }

    fn cuLibraryGetModule(module: Pointer<Handle<Module>>, library: Handle<Module>) {
        current().and(library.get()).and_then(|_| module.set(library))
    }

    fn cuKernelGetFunction(function: Pointer<Handle<Function>>, kernel: Handle<Function>) {
        current().and(kernel.get()).and_then(|_| function.set(kernel))
    }

    fn cuModuleGetLoadingMode(mode: Pointer<u32>) {
        const EAGER: u32 = 1;
        driver().and_then(|_| mode.set(EAGER))
    }
}
