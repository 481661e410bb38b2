//! The `__cudaRegister*` functions, which the host code from nvcc or clang calls before `main`.

use std::ffi::{CStr, CString, c_char};

use crate::ffi::Opaque;
use crate::registry::{self, Code, Kind};
use crate::status::report;

/// `__fatBinC_Wrapper_t`. Its address serves as the handle.
#[repr(C)]
struct Wrapper {
    magic: u32,
    version: u32,
    fatbin: Opaque,
    /// In [`LINKED`] wrappers, a list that ends with null.
    relocatable: *const Opaque,
}

/// The version of a wrapper that comes from a device link.
const LINKED: u32 = 2;

/// # Safety
///
/// `name` is a C string.
unsafe fn owned(name: *const c_char) -> CString {
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(name) }.to_owned()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __cudaRegisterFatBinary(wrapper: &Wrapper) -> Opaque {
    let code = if wrapper.version == LINKED {
        // SAFETY: the list is read no further than its null.
        let list = (0..).map(|index| unsafe { wrapper.relocatable.add(index).read() });
        Code::Relocatable(list.take_while(|&fatbin| fatbin != 0).collect())
    } else {
        Code::Fatbin(wrapper.fatbin)
    };
    let handle = std::ptr::from_ref(wrapper).addr();
    registry::add_binary(handle, code);
    handle
}

#[unsafe(no_mangle)]
extern "C" fn __cudaRegisterFatBinaryEnd(_: Opaque) {}

#[unsafe(no_mangle)]
extern "C" fn __cudaUnregisterFatBinary(handle: Opaque) {
    registry::remove_binary(handle);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __cudaRegisterFunction(handle: Opaque, stub: Opaque, _: Opaque, name: *const c_char) {
    // SAFETY: the compiler passes a string literal.
    registry::add_symbol(Kind::Kernel, handle, stub, unsafe { owned(name) });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __cudaRegisterVar(handle: Opaque, shadow: Opaque, _: Opaque, name: *const c_char) {
    // SAFETY: the compiler passes a string literal.
    registry::add_symbol(Kind::Variable, handle, shadow, unsafe { owned(name) });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __cudaRegisterManagedVar(
    handle: Opaque,
    pointer: Opaque,
    _: Opaque,
    name: *const c_char,
) {
    // SAFETY: the compiler passes a string literal.
    registry::add_managed(handle, pointer, unsafe { owned(name) });
}

/// Runs before the host first touches a managed variable.
#[unsafe(no_mangle)]
extern "C" fn __cudaInitModule(handle: Opaque) -> bool {
    report(|| registry::load(handle)) == 0
}
