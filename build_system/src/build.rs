//! Fills `dist/`.

use std::path::Path;

use crate::context::Context;
pub(crate) use crate::device::SIMULATOR_FOLDER;
use crate::{Result, files, process, runtime, sysroot};

/// What users give to `-Zcodegen-backend`: a loader that checks the toolchain first.
pub(crate) const LOADER: &str = "lib/librustc_codegen_ptx.so";
pub(crate) const BACKEND: &str = "lib/backend/librustc_codegen_ptx.so";
pub(crate) const TARGET_JSON: &str = "lib/nvptx64-cuda.json";

const COMPILER_PACKAGES: [&str; 2] = ["--package=rustc_codegen_ptx", "--package=ptx-backend-loader"];

// The slow parts can be left out while working on another.
#[derive(Clone, Copy, Default, clap::Args)]
pub(crate) struct Options {
    /// Leave the device sysroot in dist/ as it is
    #[arg(long)]
    no_sysroot: bool,
    /// Leave the simulator in dist/ as it is
    #[arg(long)]
    no_sim: bool,
    /// Leave cargo-ptx in dist/ as it is
    #[arg(long)]
    no_cargo_ptx: bool,
}

pub(crate) fn build(context: &Context, options: Options) -> Result {
    let _dist_lock = files::lock(&context.dist(".lock"))?;
    let _target_lock = files::lock(&context.folders.target.join("y/build.lock"))?;

    process::step("build", if options.no_sim { "the backend" } else { "the backend and the simulator" });
    let simulator = ["--package=ptx-sim", runtime::PACKAGE].into_iter().filter(|_| !options.no_sim);
    process::run(context.cargo("build").arg("--lib").args(COMPILER_PACKAGES).args(simulator))?;

    install_compiler(context)?;
    if !options.no_sim {
        let folder = context.dist(SIMULATOR_FOLDER);
        files::install(&context.built("libptx_sim.so"), &folder.join("libcuda.so.1"))?;
        files::link(Path::new("libcuda.so.1"), &folder.join("libcuda.so"))?;
        runtime::install(context)?;
    }
    if !options.no_sysroot {
        sysroot::build(context)?;
    }
    if !options.no_cargo_ptx {
        process::step("build", "cargo-ptx");
        process::run(context.cargo("build").arg("--package=cargo-ptx"))?;
        files::install(&context.built("cargo-ptx"), &context.dist("bin/cargo-ptx"))?;
    }
    process::step("ready", context.folders.dist.display());
    Ok(())
}

fn install_compiler(context: &Context) -> Result {
    let (backend, loader) = (context.dist(BACKEND), context.dist(LOADER));
    files::install(&context.built("librustc_codegen_ptx.so"), &backend)?;
    files::install(&context.built("libptx_backend_loader.so"), &loader)?;
    // cargo and `ptx-build` watch the loader alone, so its mtime must show a new backend.
    if files::modified(&loader)? < files::modified(&backend)? {
        files::touch(&loader)?;
    }
    files::install(&context.folders.root.join("build_system/nvptx64-cuda.json"), &context.dist(TARGET_JSON))?;
    files::write(&context.dist("lib/backend/version"), env!("CARGO_PKG_VERSION").as_bytes())?;
    files::link(&context.folders.toolchain, &context.dist("lib/toolchain"))?;
    files::link(&context.folders.root.join("crates"), &context.dist("lib/crates"))?;
    files::link(&context.cuda.root, &context.dist("lib/cuda"))?;
    files::write_program(&context.dist("bin/rustc-ptx"), include_bytes!("../rustc-ptx.sh"))
}
