//! Sets the options of a package's kernels from its build script, and compiles its library to a file.
//!
//! ```no_run
//! // In `main` of build.rs:
//! ptx_build::build();
//! ```
//!
//! `ptx_device::embed!` needs no build script. With one, a library that is `no_std` or has no `embed!` is compiled
//! first, and the package then gets `PTX_IMAGE` and `PTX_MANIFEST`, the paths of the module and of its manifest.
//! Options come from the [`Builder`], or from the manifest:
//!
//! ```toml
//! [package.metadata.ptx]
//! arch = ["sm_80", "sm_90"]
//! fmad = true
//! panics = "trap"
//! ```

mod arguments;
mod blame;
mod dependencies;
mod diagnostics;
#[doc(hidden)]
pub mod embedding;
mod features;
mod inputs;
#[doc(hidden)]
pub mod installation;
mod invocation;
mod module;
mod options;
mod outer;
mod package;
mod script;

use std::path::Path;
use std::{io, process};

use crate::options::Options;
pub use crate::options::Panics;

/// A failure is the text to show.
type Result<T = ()> = std::result::Result<T, String>;

/// Compiles the package's library for the device, with the options in its `Cargo.toml`.
///
/// If that fails, this prints the errors and ends the build script.
pub fn build() {
    Builder::new().build();
}

/// [`build`] with options, which take the place of those in `Cargo.toml`.
///
/// ```no_run
/// ptx_build::Builder::new().arch("sm_80").arch("sm_90").fmad(true).build();
/// ```
#[derive(Clone, Debug, Default)]
#[must_use = "nothing is compiled until `build` is called"]
pub struct Builder(Options);

impl Builder {
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an architecture, such as `sm_90`, or `native` for that of this machine's first GPU.
    ///
    /// Without any, the module is for `sm_75` and later, and `cargo ptx run` and `test` add the GPU's own.
    pub fn arch(mut self, arch: impl Into<String>) -> Self {
        self.0.architectures.push(arch.into());
        self
    }

    /// Allows fused multiply-add, as nvcc does. Results then differ from the CPU's.
    pub fn fmad(mut self, allow: bool) -> Self {
        self.0.fmad = Some(allow);
        self
    }

    /// How much a panic tells the host.
    pub fn panics(mut self, panics: Panics) -> Self {
        self.0.panics = Some(panics);
        self
    }

    /// Links device code from nvcc into the module: PTX, or an object, archive or fatbin that holds some.
    pub fn link(mut self, file: impl AsRef<Path>) -> Self {
        self.0.linked.push(file.as_ref().to_owned());
        self
    }

    /// Leaves the module for `nvlink`, so that it and CUDA C++ can call each other's device functions.
    pub fn relocatable(mut self, relocatable: bool) -> Self {
        self.0.relocatable = Some(relocatable);
        self
    }

    /// Compiles the kernels. If that fails, this prints the errors and ends the build script.
    pub fn build(self) {
        if let Err(text) = script::run(self.0) {
            eprintln!("{}", text.trim_end());
            process::exit(1);
        }
    }
}

fn cannot<'a>(action: &'a str, path: &'a Path) -> impl FnOnce(io::Error) -> String + 'a {
    move |error| format!("error: cannot {action} {}: {error}", path.display())
}

/// Other build scripts may be reading the file, or writing the same.
fn write_atomically(path: &Path, content: &[u8]) -> Result {
    ptx_system::atomic_write::write(path, content).map_err(cannot("write", path))
}
