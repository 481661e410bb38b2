//! `cargo ptx inspect`: what the compiler made of each kernel.
//!
//! The figures are those of the module that the program embeds. The panic checks and the listings
//! come from compiling the library once more, with line tables.

mod facts;
mod listing;
mod occupancy;
mod relevance;
mod report;
mod table;

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use ptx_abi::specialized::SUFFIX;
use ptx_abi::{Cubin, CubinKernel};
use ptx_build::installation::Dist;
use ptx_system::{Result, device, files, process};

use self::report::{Check, Kernel, ModuleReport, Report};
use crate::cargo::{self, Module};
use crate::setup::Installation;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Show only this kernel
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// The threads in a block, for kernels that do not state it
    // The default is the block size of a launch by count.
    #[arg(long, value_name = "N", default_value_t = 256, value_parser = clap::value_parser!(u32).range(1..=1024))]
    block: u32,
    /// Print the table for other programs to read
    #[arg(long, conflicts_with_all = ["ptx", "sass"])]
    json: bool,
    /// Show the PTX under its lines of source
    #[arg(long)]
    ptx: bool,
    /// Show the machine code under its lines of source
    #[arg(long)]
    sass: bool,
    /// The profile to build with
    #[arg(long, value_name = "NAME", default_value = "release")]
    profile: String,
    #[command(flatten)]
    cargo: cargo::CargoOptions,
}

pub(crate) fn run(mut options: Options) -> Result {
    // cargo refuses `--release` beside the `--profile` that it always gets.
    if options.cargo.cargo_arguments.extract_if(.., |flag| flag == "--release" || flag == "-r").count() > 0 {
        options.profile = "release".to_owned();
    }
    let installation = Installation::ready()?;
    let dist = &installation.dist;
    let modules = cargo::build(&installation, &["build", "--profile", &options.profile], &options.cargo)?;

    let gpu = device::find_gpu(0).ok();
    let (toolkit_major, _) =
        device::toolkit_version(&dist.cuda()).ok_or("ptxas does not run; see `cargo ptx doctor`")?;

    let (mut report, mut listings) = (Report::new(), String::new());
    for module in modules.iter().filter(|module| module.is_local) {
        for cubin in &module.manifest.cubins {
            let mut kernels = describe(dist, module, cubin, &options)?;
            if kernels.is_empty() && options.kernel.is_some() {
                continue;
            }
            process::step("inspect", format_args!("{} for {}", module.name, cubin.arch));
            let folder =
                tempfile::tempdir().map_err(|error| format!("cannot make a temporary folder: {error}"))?;
            let output = folder.path().join(if options.sass { "lines.cubin" } else { "lines.ptx" });
            let mut checks = compile_with_lines(module, &cubin.arch, &output)?;
            for kernel in &mut kernels {
                kernel.panic_checks = checks.remove(&kernel.name).unwrap_or_default();
                if let Some(entry) = &mut kernel.specialized {
                    entry.panic_checks =
                        checks.remove(&format!("{}{SUFFIX}", kernel.name)).unwrap_or_default();
                }
            }
            let only = options.kernel.as_ref().map(|_| kernels[0].symbol.as_str());
            if options.ptx {
                listings += &listing::ptx(&files::read_text(&output.with_extension("ptx"))?, only);
            }
            if options.sass {
                let sass = tool(dist, "nvdisasm", &["--print-code", "--print-line-info"], &output)?;
                listings += &listing::sass(&sass, only);
            }
            report.modules.push(ModuleReport {
                library: module.name.clone(),
                arch: cubin.arch.clone(),
                note: relevance::caveat(gpu.as_ref(), toolkit_major, &module.manifest, &cubin.arch),
                kernels,
            });
        }
    }
    if let Some(name) = options.kernel.filter(|_| report.modules.is_empty()) {
        let known: Vec<&str> =
            modules.iter().flat_map(|module| &module.manifest.kernels).map(source_name).collect();
        return Err(format!("there is no kernel `{name}`; the kernels are [{}]", known.join(", ")));
    }
    crate::print(&if options.json { report.to_json() } else { table::render(&report) + &listings })
}

fn source_name(kernel: &ptx_abi::Kernel) -> &str {
    kernel.typed.as_ref().map_or(&kernel.name, |typed| &typed.name)
}

fn tool(dist: &Dist, name: &str, options: &[&str], cubin: &Path) -> Result<String> {
    process::output(Command::new(dist.cuda_tool(name)).args(options).arg(cubin))
        .ok_or_else(|| format!("{name} cannot read {}; see `cargo ptx doctor`", cubin.display()))
}

/// The kernels that were asked for, as yet without their checks.
fn describe(dist: &Dist, module: &Module, cubin: &Cubin, options: &Options) -> Result<Vec<Kernel>> {
    let limits = occupancy::Limits::of(&cubin.arch)?;
    let usage =
        tool(dist, "cuobjdump", &["--dump-resource-usage"], &module.file(&cubin.arch, "module.cubin"))?;
    let mut kernels = Vec::new();
    for built in &cubin.kernels {
        let signature =
            module.manifest.kernel(&built.name).ok_or("the manifest is damaged; run `cargo clean`")?;
        let name = source_name(signature);
        if options.kernel.as_ref().is_some_and(|wanted| wanted != name) {
            continue;
        }
        let typed = signature.typed.as_ref();
        let describe = |built: &CubinKernel, stated: Option<[u32; 3]>| -> Result<Kernel> {
            let shared = shared_bytes(&usage, &built.name)
                .ok_or_else(|| format!("cuobjdump says nothing of `{name}`"))?;
            let shared_bytes = shared.saturating_sub(limits.shared_bytes_counted_in_cubin())
                + typed.map_or(0, |typed| typed.shared_bytes);
            let block_threads =
                stated.map_or(options.block, |block| block.iter().map(|&size| size.max(1)).product());
            let blocks = limits.blocks(block_threads, built.registers, shared_bytes, built.barriers);
            Ok(Kernel {
                name: name.to_owned(),
                symbol: built.name.clone(),
                registers: built.registers,
                stack_bytes: built.stack,
                shared_bytes,
                block_threads,
                blocks_per_multiprocessor: blocks,
                occupancy: limits.occupancy(block_threads, blocks),
                panic_checks: Vec::new(),
                specialized: None,
                facts: Vec::new(),
            })
        };
        let mut kernel = describe(built, typed.and_then(|typed| typed.block))?;
        if let Some((entry, built)) =
            typed.and_then(|typed| typed.specialized.as_ref()).zip(built.specialized.as_ref())
        {
            let facts = facts::describe(entry, &signature.params, &module.manifest.interface);
            kernel.specialized = Some(Box::new(Kernel { facts, ..describe(built, entry.block)? }));
        }
        kernels.push(kernel);
    }
    Ok(kernels)
}

/// Reads ` Function NAME:` and then `  REG:14 STACK:0 SHARED:400 ...`.
fn shared_bytes(usage: &str, symbol: &str) -> Option<u32> {
    let (_, figures) = usage.split_once(&format!(" Function {symbol}:\n"))?;
    figures.split_whitespace().find_map(|figure| figure.strip_prefix("SHARED:"))?.parse().ok()
}

/// Compiles the library again with line tables, and returns each kernel's panic checks.
fn compile_with_lines(module: &Module, arch: &str, output: &Path) -> Result<BTreeMap<String, Vec<Check>>> {
    let mut rustc = Command::new("/bin/sh");
    // Another `-Cmetadata` gives it another incremental cache, and leaves the ordinary build's as it is.
    rustc.arg(module.file(arch, "rustc.sh")).args(["-Cmetadata=inspect", "-Cdebuginfo=1", "-Awarnings"]);
    process::run(rustc.args(["-Cllvm-args=--inspect", "-o"]).arg(output))?;
    serde_json::from_str(&files::read_text(&output.with_extension("checks"))?)
        .map_err(|error| format!("the compiler is of another release than this cargo-ptx: {error}"))
}
