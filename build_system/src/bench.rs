//! `./y.sh bench`: runs the benchmarks that are named, or all of them.

use std::path::Path;
use std::process::Command;

use crate::context::Context;
use crate::device::Device;
use crate::{Result, edit_time, files, process};

/// The path is a folder for the benchmark's files.
type Benchmark = fn(&Context, &Path) -> Result;

const BENCHMARKS: [(&str, Benchmark); 5] = [
    ("kernels", kernels),
    ("compile", compile),
    ("edit", edit_time::measure),
    ("launch", launch),
    ("simulator", simulator),
];

/// The architecture of the counts in docs/performance.md.
const COUNTED_ARCHITECTURE: &str = "sm_90";

pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    BENCHMARKS.into_iter().map(|(name, _)| name)
}

/// Runs all benchmarks if `names` is empty.
pub(crate) fn run(context: &Context, names: &[String]) -> Result {
    let is_chosen = |name: &str| names.is_empty() || names.iter().any(|chosen| chosen == name);
    BENCHMARKS.into_iter().filter(|(name, _)| is_chosen(name)).try_for_each(|(name, benchmark)| {
        let folder = context.folders.target.join("bench").join(name);
        files::create_folder(&folder)?;
        process::step("bench", name);
        benchmark(context, &folder)
    })
}

/// Builds a package of the workspace, and returns a command that starts its program.
fn program(context: &Context, package: &str) -> Result<Command> {
    process::run(context.cargo("build").args(["--quiet", "--package", package]))?;
    Ok(context.command(context.built(package)))
}

fn kernels(context: &Context, folder: &Path) -> Result {
    let (bench, counted) = (|| program(context, "ptx-bench"), folder.join(COUNTED_ARCHITECTURE));
    process::run(bench()?.args(["build", COUNTED_ARCHITECTURE]).arg(&counted))?;
    process::run(Device::Simulator.apply(&context.folders.dist, bench()?.arg("compare").arg(counted)))?;
    let Device::Gpu { architecture } = context.device(false) else {
        process::step("bench", "no kernel is timed, since that needs a GPU");
        return Ok(());
    };
    let timed = folder.join(&architecture);
    if architecture != COUNTED_ARCHITECTURE {
        process::run(bench()?.args(["build-timed", &architecture]).arg(&timed))?;
    }
    process::run(bench()?.arg("time").arg(timed))
}

fn compile(context: &Context, folder: &Path) -> Result {
    process::run(program(context, "ptx-bench")?.arg("compile").arg(folder))
}

fn launch(context: &Context, _: &Path) -> Result {
    process::run(
        context.device(false).apply(&context.folders.dist, &mut program(context, "ptx-launch-bench")?),
    )
}

fn simulator(context: &Context, folder: &Path) -> Result {
    let (source, ptx) = ("bench/simulator/kernels.rs", folder.join("kernels.ptx"));
    let mut rustc = context.command(context.dist("bin/rustc-ptx"));
    process::run(rustc.args([source, "--edition=2024", "--crate-type=cdylib", "-O", "-o"]).arg(&ptx))?;
    process::run(program(context, "ptx-sim-bench")?.arg(ptx))
}
