//! Compiles a package's library for the GPU, from its build script.
//!
//! ```no_run
//! // In `main` of build.rs:
//! ptx_build::build();
//! ```
//!
//! The package is then compiled with `PTX_IMAGE` and `PTX_MANIFEST` set to the paths of the module
//! and of its manifest, which `ptx_device::embed!` includes. Options come from the [`Builder`], or
//! from the manifest:
//!
//! ```toml
//! [package.metadata.ptx]
//! arch = ["sm_80", "sm_90"]
//! fmad = true
//! panics = "trap"
//! ```

mod deferral;
mod dependencies;
mod diagnostics;
mod inputs;
#[doc(hidden)]
pub mod installation;
mod invocation;
mod module;
mod options;
mod package;

use std::path::Path;
use std::{env, io, process};

use crate::inputs::Inputs;
use crate::installation::Dist;
use crate::options::Options;
pub use crate::options::Panics;
use crate::package::Package;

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
        // The device's build of the package runs this script again.
        if env::var_os("CARGO_CFG_TARGET_OS").is_some_and(|os| os == "cuda") {
            println!("cargo::rerun-if-changed=Cargo.toml");
        } else if let Err(text) = compile(self.0) {
            eprintln!("{}", text.trim_end());
            process::exit(1);
        }
    }
}

fn compile(chosen: Options) -> Result {
    let dist = Dist::find()?;
    let package = Package::from_build_script(&dist)?;
    let mut inputs = Inputs::new(&dist, &package);
    let options = Options::resolve(chosen, &dist, &package, &mut inputs)?;

    let invocations = (options.architectures.iter())
        .map(|arch| dependencies::build(&dist, &package, &options, arch, &mut inputs))
        .collect::<Result<Vec<_>>>()?;
    let module = match module::compile(&dist, &package, &invocations, &mut inputs) {
        Ok(module) => module,
        Err(errors) => return deferral::defer_to_host_build(&package, &invocations[0], errors),
    };

    inputs.print();
    for line in module.warnings.iter().flat_map(|warning| warning.lines()) {
        println!("cargo::warning={line}");
    }
    println!("cargo::rustc-env=PTX_IMAGE={}", module.image.display());
    println!("cargo::rustc-env=PTX_MANIFEST={}", module.manifest.display());
    println!("cargo::rustc-env=PTX_RUSTC={}", module.rustc.display());
    Ok(())
}

fn cannot<'a>(action: &'a str, path: &'a Path) -> impl FnOnce(io::Error) -> String + 'a {
    move |error| format!("error: cannot {action} {}: {error}", path.display())
}

/// Other build scripts may be reading the file, or writing the same.
fn write_atomically(path: &Path, content: &[u8]) -> Result {
    ptx_system::atomic_write::write(path, content).map_err(cannot("write", path))
}
