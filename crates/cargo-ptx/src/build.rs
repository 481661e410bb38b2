//! `cargo ptx build`: a `cargo build` that also puts the modules where other programs can find them.

use ptx_system::{Result, files, process};

use crate::cargo::{self, Module};
use crate::setup::Installation;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Also write NAME.h and libNAME.a, through which CUDA C++ launches the kernels
    #[arg(long)]
    lib_c: bool,
    /// Also write a wheel, whose functions launch the kernels on the arrays of PyTorch and other libraries
    #[arg(long)]
    python: bool,
    #[command(flatten)]
    cargo: cargo::CargoOptions,
}

pub(crate) fn run(options: Options) -> Result {
    let installation = Installation::ready()?;
    let mut modules = cargo::build(&installation, &["build"], &options.cargo)?;
    modules.retain(|module| module.is_local);
    if options.python && !modules.iter().any(|module| module.is_library) {
        return Err("`--python` packs the kernels of a library, and none was built; put them in src/lib.rs"
            .to_owned());
    }
    for module in &modules {
        copy_out(module)?;
        if options.lib_c && module.is_library {
            crate::c_library::write(module)?;
        }
        if options.python && module.is_library {
            crate::python::write(&installation, module)?;
        }
    }
    Ok(())
}

/// Writes `NAME.fatbin`, its manifest `NAME.json`, and `NAME.ptx` for the oldest architecture.
fn copy_out(module: &Module) -> Result {
    let path = |extension| module.profile_folder.join(&module.name).with_added_extension(extension);
    let architectures: Vec<&str> = module.manifest.cubins.iter().map(|cubin| cubin.arch.as_str()).collect();
    if let Some(oldest) = architectures.first() {
        files::install(&module.file(oldest, "module.ptx"), &path("ptx"))?;
    }
    files::install(&module.fatbin.with_extension("json"), &path("json"))?;
    files::install(&module.fatbin, &path("fatbin"))?;
    process::step("ready", format_args!("{} for {}", path("fatbin").display(), architectures.join(", ")));
    Ok(())
}
