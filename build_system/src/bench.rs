//! `./y.sh bench`: runs the benchmarks that are named, or all of them.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use crate::context::{CARGO_FLAGS, Context};
use crate::device::Device;
use crate::{Result, edit_time, files, interop, process};

/// The path is a folder for the benchmark's files.
type Benchmark = fn(&Context, &Path) -> Result;

const BENCHMARKS: [(&str, Benchmark); 9] = [
    ("everyday", everyday),
    ("algorithms", algorithms),
    ("hopper", hopper),
    ("kernels", kernels),
    ("compile", compile),
    ("edit", edit_time::measure),
    ("launch", launch),
    ("python", python),
    ("simulator", simulator),
];

pub(crate) const EVERYDAY: &str = "bench/everyday";

/// The architecture of the counts in docs/performance.md.
const COUNTED_ARCHITECTURE: &str = "sm_90";

pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    BENCHMARKS.into_iter().map(|(name, _)| name)
}

/// Runs all benchmarks if `names` is empty. `options` are for the script of `everyday`.
pub(crate) fn run(context: &Context, names: &[String], options: &[OsString]) -> Result {
    if !options.is_empty() {
        if names != ["everyday"] {
            return Err("only `./y.sh bench everyday` takes options after `--`".to_owned());
        }
        return count_everyday(context, options);
    }
    let is_named = |name: &str| names.iter().any(|named| named == name);
    let is_chosen = |name| names.is_empty() || is_named(name) || name == "everyday" && is_named("kernels");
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

fn count_everyday(context: &Context, options: &[OsString]) -> Result {
    let mut python = context.command("python3");
    python.env("PYTHONPATH", interop::NUMPY.fetch(&context.folders.cache)?);
    // The folder of `--set` is relative to the user's.
    python.current_dir(".").arg("-B").arg(context.folders.root.join(EVERYDAY).join("run.py"));
    process::run(python.args(options))
}

fn everyday(context: &Context, folder: &Path) -> Result {
    const PACKAGE: &str = "ptx-everyday-timing";
    count_everyday(context, &[])?;
    let Some(architecture) = timed_architecture(context) else { return Ok(()) };
    process::run(
        context.cargo("build").args(["--quiet", "--package", PACKAGE]).env("PTX_ARCH", &architecture),
    )?;
    let (timing, twins) = (|| context.command(context.built(PACKAGE)), folder.join(&architecture));
    process::run(timing().args(["build", &architecture]).arg(&twins))?;
    process::run(timing().arg("time").arg(twins))
}

/// That of the GPU, if there is one.
fn timed_architecture(context: &Context) -> Option<String> {
    let Device::Gpu { architecture } = context.device(false) else {
        process::step("bench", "no kernel is timed, since that needs a GPU");
        return None;
    };
    Some(architecture)
}

fn kernels(context: &Context, folder: &Path) -> Result {
    let (bench, counted) = (|| program(context, "ptx-bench"), folder.join(COUNTED_ARCHITECTURE));
    process::run(bench()?.args(["build", COUNTED_ARCHITECTURE]).arg(&counted))?;
    process::run(Device::Simulator.apply(&context.folders.dist, bench()?.arg("compare").arg(counted)))?;
    let Some(architecture) = timed_architecture(context) else { return Ok(()) };
    let timed = folder.join(&architecture);
    if architecture != COUNTED_ARCHITECTURE {
        process::run(bench()?.args(["build-timed", &architecture]).arg(&timed))?;
    }
    process::run(bench()?.arg("time").arg(timed))
}

fn algorithms(context: &Context, folder: &Path) -> Result {
    const PACKAGE: &str = "ptx-algorithms-bench";
    let run = |architecture: &str, device: Device, action: &str| {
        process::run(
            context.cargo("build").args(["--quiet", "--package", PACKAGE]).env("PTX_ARCH", architecture),
        )?;
        let (bench, folder) = (|| context.command(context.built(PACKAGE)), folder.join(architecture));
        process::run(bench().args(["build", architecture]).arg(&folder))?;
        process::run(device.apply(&context.folders.dist, bench().arg(action).arg(&folder)))
    };
    run(COUNTED_ARCHITECTURE, Device::Simulator, "count")?;
    timed_architecture(context)
        .map_or(Ok(()), |architecture| run(&architecture, context.device(false), "time"))
}

fn hopper(context: &Context, folder: &Path) -> Result {
    const PACKAGE: &str = "ptx-hopper-bench";
    process::run(program(context, PACKAGE)?.arg("count").arg(interop::cutlass(context)?).arg(folder))?;
    let device = context.device(false);
    if matches!(&device, Device::Gpu { architecture } if architecture != "sm_90") {
        process::run(
            context.cargo("build").args(["--quiet", "--package", PACKAGE]).env("PTX_ARCH", "native"),
        )?;
    }
    process::run(device.apply(&context.folders.dist, context.command(context.built(PACKAGE)).arg("time")))
}

fn compile(context: &Context, folder: &Path) -> Result {
    process::run(program(context, "ptx-bench")?.arg("compile").arg(folder).arg("--").args(CARGO_FLAGS))
}

fn launch(context: &Context, _: &Path) -> Result {
    process::run(
        context.device(false).apply(&context.folders.dist, &mut program(context, "ptx-launch-bench")?),
    )
}

fn python(context: &Context, folder: &Path) -> Result {
    let (mut cargo, mut pip, mut python) =
        (context.rust_tool("cargo"), context.command("python3"), context.command("python3"));
    process::run(cargo.args(["ptx", "build", "--quiet", "--python", "--release", "--package=ptx-pytorch"]))?;
    pip.args(["-m", "pip", "install", "--quiet", "--no-index", "--upgrade", "kernels", "--find-links"]);
    process::run(pip.arg(context.built("")).arg("--target").arg(folder))?;
    let mut packages = interop::arrays(context)?;
    packages.extend([":".as_ref(), folder.as_os_str()]);
    python.env("PYTHONPATH", packages).args(["-B", "bench/python/calls.py"]);
    process::run(context.device(false).apply(&context.folders.dist, &mut python))
}

fn simulator(context: &Context, folder: &Path) -> Result {
    let (source, ptx) = ("bench/simulator/kernels.rs", folder.join("kernels.ptx"));
    let mut rustc = context.command(context.dist("bin/rustc-ptx"));
    process::run(rustc.args([source, "--edition=2024", "--crate-type=cdylib", "-O", "-o"]).arg(&ptx))?;
    process::run(program(context, "ptx-sim-bench")?.arg(ptx))
}
