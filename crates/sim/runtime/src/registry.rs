//! The fatbins that a program registers before `main`, and the host addresses that stand for their
//! kernels and variables. A fatbin is loaded when a context first uses it.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::sync::Mutex;

use crate::context::{current, lock};
use crate::ffi::{Opaque, get};
use crate::status::{Error, Result};

pub(crate) enum Code {
    Fatbin(Opaque),
    /// The fatbins of relocatable objects. What `nvlink` made of them is machine code only, so the
    /// simulator links their PTX again.
    Relocatable(Vec<Opaque>),
}

struct Binary {
    code: Code,
    /// The host pointer to fill for each `__managed__` variable.
    managed: Vec<(Opaque, CString)>,
    /// The module loaded for each context.
    modules: BTreeMap<Opaque, Opaque>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Kernel,
    Variable,
}

struct Symbol {
    kind: Kind,
    binary: Opaque,
    name: CString,
}

struct Registry {
    /// By handle.
    binaries: BTreeMap<Opaque, Binary>,
    /// By host address.
    symbols: BTreeMap<Opaque, Symbol>,
}

static REGISTRY: Mutex<Registry> =
    Mutex::new(Registry { binaries: BTreeMap::new(), symbols: BTreeMap::new() });

/// The context of a module that all contexts share.
const EVERY_CONTEXT: Opaque = 0;

pub(crate) fn add_binary(handle: Opaque, code: Code) {
    lock(&REGISTRY).binaries.insert(handle, Binary { code, managed: Vec::new(), modules: BTreeMap::new() });
}

/// Unregisters a fatbin. Its modules stay loaded, since this runs at exit, when a kernel may still be
/// running.
pub(crate) fn remove_binary(handle: Opaque) {
    let mut registry = lock(&REGISTRY);
    registry.binaries.remove(&handle);
    registry.symbols.retain(|_, symbol| symbol.binary != handle);
}

pub(crate) fn add_symbol(kind: Kind, binary: Opaque, host: Opaque, name: CString) {
    lock(&REGISTRY).symbols.insert(host, Symbol { kind, binary, name });
}

pub(crate) fn add_managed(binary: Opaque, host_pointer: Opaque, name: CString) {
    if let Some(binary) = lock(&REGISTRY).binaries.get_mut(&binary) {
        binary.managed.push((host_pointer, name));
    }
}

pub(crate) fn forget_context(context: Opaque) {
    lock(&REGISTRY).binaries.values_mut().for_each(|binary| _ = binary.modules.remove(&context));
}

/// Loads a fatbin, and points the host's side of its managed variables at them.
pub(crate) fn load(handle: Opaque) -> Result {
    lock(&REGISTRY).module(handle).map(drop)
}

pub(crate) fn function(host: Opaque) -> Result<Opaque> {
    let (module, name) = find(Kind::Kernel, host, Error::InvalidDeviceFunction)?;
    get(|function| driver!(cuModuleGetFunction(function, module, name.as_ptr())))
}

/// The address and size of a variable.
pub(crate) fn variable(host: Opaque) -> Result<(Opaque, usize)> {
    let (module, name) = find(Kind::Variable, host, Error::InvalidSymbol)?;
    global(module, &name)
}

fn global(module: Opaque, name: &CString) -> Result<(Opaque, usize)> {
    let mut size = 0;
    let address =
        get(|address| driver!(cuModuleGetGlobal_v2(address, &raw mut size, module, name.as_ptr())))?;
    Ok((address, size))
}

fn find(kind: Kind, host: Opaque, missing: Error) -> Result<(Opaque, CString)> {
    let mut registry = lock(&REGISTRY);
    let symbol = registry.symbols.get(&host).filter(|symbol| symbol.kind == kind).ok_or(missing)?;
    let (binary, name) = (symbol.binary, symbol.name.clone());
    Ok((registry.module(binary)?, name))
}

impl Registry {
    fn module(&mut self, handle: Opaque) -> Result<Opaque> {
        let binary = self.binaries.get_mut(&handle).ok_or(Error::InvalidResourceHandle)?;
        // All devices share a managed variable, so a fatbin that has one is loaded once, as a library.
        let owner =
            current().map(|context| if binary.managed.is_empty() { context } else { EVERY_CONTEXT })?;
        if let Some(&module) = binary.modules.get(&owner) {
            return Ok(module);
        }
        let module = match &binary.code {
            Code::Fatbin(image) => load_image(*image, owner),
            Code::Relocatable(images) => link_and_load(images, owner),
        }?;
        binary.modules.insert(owner, module);
        for (host_pointer, name) in &binary.managed {
            let (address, _) = global(module, name)?;
            // SAFETY: the program registered this pointer of its own for us to fill.
            unsafe { std::ptr::with_exposed_provenance_mut::<Opaque>(*host_pointer).write(address) };
            // The program names such a variable by its real address.
            self.symbols.insert(address, Symbol { kind: Kind::Variable, binary: handle, name: name.clone() });
        }
        Ok(module)
    }
}

const NONE: Opaque = 0;

fn load_image(image: Opaque, owner: Opaque) -> Result<Opaque> {
    if owner != EVERY_CONTEXT {
        return get(|module| driver!(cuModuleLoadData(module, image)));
    }
    let library: Opaque =
        get(|library| driver!(cuLibraryLoadData(library, image, NONE, NONE, 0u32, NONE, NONE, 0u32)))?;
    get(|module| driver!(cuLibraryGetModule(module, library)))
}

fn link_and_load(images: &[Opaque], owner: Opaque) -> Result<Opaque> {
    const FATBIN: u32 = 2;
    let link: Opaque = get(|link| driver!(cuLinkCreate_v2(0u32, NONE, NONE, link)))?;
    let add = |&image: &Opaque| {
        // SAFETY: a fatbin starts with two words, and the second is the length of the rest.
        let length =
            unsafe { std::ptr::with_exposed_provenance::<usize>(image).add(1).read_unaligned() } + 16;
        driver!(cuLinkAddData_v2(link, FATBIN, image, length, NONE, 0u32, NONE, NONE))
    };
    let module = (images.iter().try_for_each(add))
        .and_then(|()| get(|linked| driver!(cuLinkComplete(link, linked, NONE))))
        .and_then(|linked| load_image(linked, owner));
    driver!(cuLinkDestroy(link)).and(module)
}
