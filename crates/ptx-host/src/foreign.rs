//! Modules from other compilers, which come without a manifest.

use std::ffi::{CStr, c_char, c_uint};
use std::ptr;

use cudarc::driver::sys::{CUfunction, CUmodule, CUresult};
use ptx_abi::{Manifest, Param};

use crate::kernel::{load_function, query_parameter_ranges};
use crate::{Device, Error, Module, driver};

impl Device {
    /// Loads a cubin, a fatbin or PTX that has no manifest, such as one from nvcc.
    ///
    /// The driver reads the kernels and the sizes of their parameters out of the machine code, and
    /// [`Call::launch`](crate::Call::launch) checks arguments against those. A kernel that is not
    /// `extern "C"` goes by its mangled name. This needs a driver for CUDA 12.4 or later.
    pub fn load_foreign(&self, image: &[u8]) -> Result<Module, Error> {
        let param_info = self.driver.param_info.ok_or(Error::IncompleteDriver("cuFuncGetParamInfo"))?;
        let empty = Manifest::new(String::new(), Vec::new(), Vec::new());
        let module = Module::load(self, image, empty).map_err(|error| match error {
            // These would quote the manifest, and give advice for rustc.
            Error::WrongArchitecture { device, .. } => {
                Error::BadModule(format!("it has no code for {device}"))
            }
            Error::PtxTooNew { supported, .. } => {
                Error::BadModule(format!("the driver reads PTX up to {supported}"))
            }
            other => other,
        })?;
        let describe = |module: &Module, name: String, function| {
            let param = |size: usize| Param::new("_".to_owned(), format!("[u8; {size}]"), size as u64, 1);
            let slots = query_parameter_ranges(param_info, function, module.parameter_count(&name))?;
            Ok(ptx_abi::Kernel::new(name, slots.iter().map(|slot| param(slot.len())).collect()))
        };
        module.with_kernels(|module| {
            functions(module.handle())?
                .into_iter()
                .map(|(name, function)| describe(module, name, function))
                .collect()
        })
    }
}

/// The kernels of a loaded module, by name.
fn functions(module: CUmodule) -> Result<Vec<(String, CUfunction)>, Error> {
    type Count = unsafe extern "C" fn(*mut c_uint, CUmodule) -> CUresult;
    type List = unsafe extern "C" fn(*mut CUfunction, c_uint, CUmodule) -> CUresult;
    type Name = unsafe extern "C" fn(*mut *const c_char, CUfunction) -> CUresult;

    let (mut count, mut named) = (0, Vec::new());
    // SAFETY: the types are those of cuda.h, the list has room for `count`, and a name is a C string
    // that lives as long as the module.
    unsafe {
        driver::function::<Count>("cuModuleGetFunctionCount")?(&mut count, module).result()?;
        let mut functions = vec![ptr::null_mut(); count as usize];
        if count > 0 {
            driver::function::<List>("cuModuleEnumerateFunctions")?(functions.as_mut_ptr(), count, module)
                .result()?;
        }
        for function in functions {
            // Under lazy loading, the functions of the list are not fully loaded.
            load_function(function)?;
            let mut name = ptr::null();
            driver::function::<Name>("cuFuncGetName")?(&mut name, function).result()?;
            named.push((CStr::from_ptr(name).to_string_lossy().into_owned(), function));
        }
    }
    named.sort();
    Ok(named)
}
