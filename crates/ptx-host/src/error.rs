//! Everything that can go wrong on the host.

use std::path::PathBuf;
use std::{fmt, io};

use cudarc::driver::DriverError;
use cudarc::driver::sys::CUresult;
use ptx_abi::{ManifestError, Panic, Param};

use crate::Returned;

/// Why a device could not be opened, a module loaded or a kernel launched, or how a kernel failed.
#[derive(thiserror::Error)]
#[non_exhaustive]
// Each message documents its variant and the fields.
#[allow(missing_docs)]
pub enum Error {
    #[error(
        "no CUDA driver (libcuda) was found; install NVIDIA's driver, \
         or use the simulator: `cargo ptx run --sim`, or dist/lib/sim on LD_LIBRARY_PATH"
    )]
    NoDriver,

    #[error("the CUDA driver lacks the function {0}; install a current driver from NVIDIA")]
    IncompleteDriver(&'static str),

    #[error(
        "there is no CUDA device number {ordinal}: the driver sees {count}; check `nvidia-smi` and CUDA_VISIBLE_DEVICES, or use the simulator"
    )]
    NoDevice { ordinal: usize, count: usize },

    #[error("cannot read {}: {error}", path.display())]
    Read { path: PathBuf, error: io::Error },

    #[error("cannot read the manifest {}: {error}; the compiler writes it beside a cubin or a fatbin", path.display())]
    NoManifest { path: PathBuf, error: io::Error },

    #[error("{}: {error}", path.display())]
    Manifest { path: PathBuf, error: ManifestError },

    #[error("cannot load the module: {0}; build it again")]
    BadModule(String),

    #[error(
        "the simulator runs PTX, and a cubin holds none; load the .ptx beside it, or compile to a .fatbin"
    )]
    CubinOnSimulator,

    #[error(
        "the module is for {module}, which this {device} device cannot run; add {device} to `arch` under \
         [package.metadata.ptx], or compile it with -Ctarget-cpu={device}"
    )]
    WrongArchitecture { module: String, device: String },

    #[error(
        "the module is PTX {module}, but this driver (CUDA {cuda}) reads PTX up to {supported}; \
         update the driver, or compile for an older -Ctarget-cpu"
    )]
    PtxTooNew { module: String, supported: String, cuda: String },

    #[error(
        "the module was built with CUDA {toolkit}, and this driver, for CUDA {driver}, cannot load it; \
         update the driver, or build with an older toolkit"
    )]
    DriverTooOld { toolkit: String, driver: String },

    #[error("cannot set the {limit} to {bytes} bytes: {why}")]
    Limit { limit: &'static str, bytes: usize, why: String },

    #[error("the module has no kernel `{name}`; its kernels are [{}]", known.join(", "))]
    NoSuchKernel { name: String, known: Vec<String> },

    #[error("the manifest is not this module's: they differ on kernel `{kernel}`; compile both again")]
    StaleManifest { kernel: String },

    #[error("kernel `{kernel}` got no argument for {}", describe(*index, param))]
    MissingArgument { kernel: String, index: usize, param: Param },

    #[error(
        "kernel `{kernel}` takes {expected} arguments ({signature}), but got {given}; zero-sized ones do not count"
    )]
    ExtraArguments { kernel: String, signature: String, expected: usize, given: usize },

    #[error("kernel `{kernel}` takes {} bytes for {}, but got {given}", param.size, describe(*index, param))]
    ArgumentSize { kernel: String, index: usize, param: Param, given: usize },

    #[error("kernel `{kernel}` was loaded in another context than the stream's")]
    ForeignStream { kernel: String },

    #[error("cannot launch kernel `{kernel}`: {error}")]
    Launch { kernel: String, error: DriverError },

    #[error("the embedded manifest cannot be used: {0}")]
    EmbeddedManifest(ManifestError),

    #[error(
        "{what} of kernel `{kernel}` is laid out otherwise on the device than on the host; \
         give its types #[repr(C)], and the same fields for both targets"
    )]
    LayoutMismatch { kernel: String, what: String },

    #[error("cannot set the constant `{name}`: {why}")]
    Constant { name: String, why: &'static str },

    #[error("cannot launch kernel `{kernel}` in this shape: {why}")]
    Shape { kernel: String, why: String },

    #[error("cannot pass argument `{param}` to kernel `{kernel}`: {why}")]
    Argument { kernel: String, param: String, why: String },

    #[error(
        "cannot launch kernel `{kernel}` on a stream that is being captured, since that graph would not keep its buffers alive; use `Graph::capture`"
    )]
    Capturing { kernel: String },

    #[error(
        "the module's kernel `{kernel}` was compiled from other code than its launcher; a `#[kernel]` must be in a crate with `embed!`, and not under a `cfg` that hides it from the device"
    )]
    OtherKernel { kernel: String },

    #[error(
        "kernel `{kernel}` is not compiled for these types or closures; add `ptx_device::embed!();` to the program \
         that launches it, and do not hide the launch from the device with a `cfg`. \
         If you have done both, the two compilers may name a type of `std` differently, \
         so wrap it in one of your own{note}"
    )]
    NoSuchInstance { kernel: String, note: &'static str },

    #[error("cannot {action}: {why}")]
    Buffer { action: &'static str, why: String },

    #[error("a buffer of the graph was replaced after the capture; copy into it instead, or capture again")]
    BufferReplaced,

    #[error("{0}")]
    Panic(Box<Panic>),

    #[error("{0}")]
    Returned(Box<Returned>),

    #[error("the device is out of memory; free some buffers, or make them smaller")]
    OutOfMemory,

    #[error(transparent)]
    Driver(DriverError),
}

impl From<DriverError> for Error {
    fn from(error: DriverError) -> Self {
        if error.0 == CUresult::CUDA_ERROR_OUT_OF_MEMORY { Self::OutOfMemory } else { Self::Driver(error) }
    }
}

/// The message, since this is what `unwrap` and a `main` that returns the error print.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

fn describe(index: usize, param: &Param) -> String {
    format!("parameter {} (`{}: {}`)", index + 1, param.name, param.rust_type)
}
