//! Compiles the crate with its device tests when one first needs that, and launches that test.

use std::boxed::Box;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::string::{String, ToString};
use std::{env, format, io, ptr};

use ptx_host::__private::{Binder, Entry, Submit, call};
use ptx_host::cudarc::driver::DriverError;
use ptx_host::cudarc::driver::sys::CUresult;
use ptx_host::{Device, Embedded, Error, Shape};

use super::{DeviceTest, child};
use crate::KernelResult;

pub(super) enum Failure {
    Panic {
        report: String,
        message: String,
    },
    /// The device is full, perhaps only of other tests.
    OutOfResources,
    Other(String),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let mut panic = match error {
            Error::Panic(panic) => panic,
            // A device in exclusive mode has room for one process, and a module fails to start without its heap.
            Error::OutOfMemory
            | Error::Driver(DriverError(
                CUresult::CUDA_ERROR_DEVICE_UNAVAILABLE | CUresult::CUDA_ERROR_SHARED_OBJECT_INIT_FAILED,
            )) => {
                return Self::OutOfResources;
            }
            other => return Self::Other(other.to_string()),
        };
        // The note on the sticky error is of no concern to the other tests.
        panic.trapped = false;
        Self::Panic { report: panic.to_string(), message: panic.message }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Other(format!("cannot run the device test: {error}"))
    }
}

pub(super) fn launch(test: &DeviceTest) -> Result<(), Failure> {
    let device = Device::open(0)?;
    let image = compile(&script_for(test, &device)?)?;
    let (bytes, manifest) = (fs::read(&image)?, fs::read_to_string(image.with_extension("json"))?);
    let module = Box::leak(Box::new(Embedded::new(bytes.leak(), manifest.leak()).only_kernel(test.name)));
    let no_arguments = |_: &Binder<'_>, submit: Submit<'_>| submit(&mut [ptr::null_mut()]);
    // SAFETY: the macro has given this name to a safe kernel with no parameters and no result.
    let kernel = unsafe {
        let entry = Entry::new(module, test.name, &[], <()>::LAYOUT, <()>::read_error);
        call(Box::leak(Box::new(entry)), <()>::from_error, no_arguments)
    };
    Ok(kernel.run(&device.context().default_stream(), Shape::grid(test.blocks as usize))?)
}

/// The script for the newest of the package's architectures that the device runs, or else the oldest.
fn script_for(test: &DeviceTest, device: &Device) -> Result<PathBuf, Error> {
    let number = |arch: &str| arch.trim_start_matches("sm_").parse::<u32>().ok();
    let runs = |arch: &str| match arch.strip_suffix('a') {
        Some(only) => only == device.architecture(),
        None => number(arch) <= number(device.architecture()),
    };
    let (oldest, manifest) = (Path::new(test.rustc), test.module.manifest()?);
    let best = manifest.cubins.iter().rfind(|cubin| runs(&cubin.arch));
    Ok(best.map_or(oldest.into(), |cubin| oldest.with_file_name(format!("../{}/rustc.sh", cubin.arch))))
}

fn compile(script: &Path) -> Result<PathBuf, Failure> {
    let image = script.with_file_name("tests.fatbin");
    let lock = File::create(image.with_extension("lock"))?;
    lock.lock()?;
    // cargo builds this program again after any change to the crate or to its tests.
    let modified = |path: &Path| path.metadata()?.modified();
    let changed = modified(&env::current_exe()?)?.max(modified(script)?);
    if modified(&image).is_ok_and(|written| written > changed) {
        return Ok(image);
    }
    let mut rustc = Command::new("/bin/sh");
    // Another `-Cmetadata` gives it another incremental cache, and leaves the ordinary build's as it is.
    rustc.arg(script).args(["--cfg=test", "-Cmetadata=test", "-Awarnings", "-Cllvm-args=--panics=full"]);
    let output = child::output(rustc.arg("-o").arg(&image))?;
    if output.status.success() {
        return Ok(image);
    }
    Err(Failure::Other(format!(
        "{}note: device tests compile all of the crate's `#[cfg(test)]` code for the device; \
         put what is for the host under `#[cfg(not(target_os = \"cuda\"))]`",
        String::from_utf8_lossy(&output.stderr)
    )))
}
