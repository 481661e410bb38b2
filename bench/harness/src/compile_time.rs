//! Times both compilers from source to cubin, and ours on ever more kernels.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::time::Instant;
use std::{fs, io, mem};

use cargo_metadata::Message;

use crate::compilers::{nvcc, output, rustc_ptx};
use crate::sets::SETS;
use crate::{Result, growth};

pub const ARCH: &str = "sm_90";
const RUNS: usize = 7;
const EVERYDAY_PACKAGE: &str = "ptx-bench-everyday";
const EVERYDAY_TWINS: &str = "bench/everyday/twins.cu";

#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    /// Of all its processes together.
    pub cpu_seconds: f64,
    /// Of the largest of them.
    pub megabytes: i64,
}

pub fn run(folder: &Path, cargo_flags: &[OsString]) -> Result {
    fs::create_dir_all(folder)?;
    let cubin = folder.join("timed.cubin");
    let everyday = device_compiler(EVERYDAY_PACKAGE, cargo_flags, &cubin)?;
    println!("From source to a cubin for {ARCH} on this CPU, the quickest of several runs.\n");
    println!("| Source | Seconds | CPU seconds | MB |\n|{}", " --- |".repeat(4));
    let print = |what: &str, Cost { seconds, cpu_seconds, megabytes }| {
        println!("| {what} | {seconds:.2} | {cpu_seconds:.2} | {megabytes} |");
    };
    let twins = nvcc(Path::new(EVERYDAY_TWINS), ARCH, false, "cubin", &cubin);
    let [theirs, ours] = quickest(&mut [twins, everyday], RUNS)?;
    print("everyday, nvcc", theirs);
    print("everyday, ours", ours);
    for set in SETS.iter().filter(|set| !set.is_typed) {
        let source = Path::new(set.source);
        let mut commands = [
            nvcc(&source.with_extension("cu"), ARCH, false, "cubin", &cubin),
            rustc_ptx(source, ARCH, &cubin),
        ];
        let [theirs, ours] = quickest(&mut commands, RUNS)?;
        print(&format!("{}.cu, nvcc", set.name), theirs);
        print(&format!("{}.rs, ours", set.name), ours);
    }
    for copies in [10, 100] {
        let source = folder.join("many.rs");
        fs::write(&source, many_kernels(copies)?)?;
        let [cost] = quickest(&mut [rustc_ptx(&source, ARCH, &cubin)], 2)?;
        print(&format!("{} kernels, ours", copies * SETS[0].kernels.len()), cost);
    }
    growth::run(folder)
}

/// Builds a package of the workspace, and returns the very command with which `ptx-build` compiled its kernels.
fn device_compiler(package: &str, cargo_flags: &[OsString], cubin: &Path) -> Result<Command> {
    let mut cargo = Command::new("cargo");
    cargo.args(["build", "--package", package, "--message-format=json-render-diagnostics"]).args(cargo_flags);
    let messages = output(cargo.env("PTX_ARCH", ARCH))?;
    let variables = Message::parse_stream(messages.as_bytes()).flatten().flat_map(|message| match message {
        Message::BuildScriptExecuted(script) => script.env,
        _ => Vec::new(),
    });
    let script = variables.filter(|(name, _)| name == "PTX_RUSTC").last();
    let mut rustc = Command::new("/bin/sh");
    rustc.arg(script.ok_or(format!("{package} has no kernels"))?.1).args(["--emit=link", "-o"]).arg(cubin);
    Ok(rustc)
}

/// The first set several times over, each in a module of its own.
fn many_kernels(copies: usize) -> Result<String> {
    let path = std::path::absolute(SETS[0].source)?;
    let text = fs::read_to_string(&path)?;
    let (head, body) = text.split_once("mod support;").ok_or("the first set has no `mod support`")?;
    let copy = |number| {
        let kernels = body.replace("\"ptx-kernel\" fn ", &format!("\"ptx-kernel\" fn n{number}_"));
        format!("mod n{number} {{ use crate::support; {kernels} }}\n")
    };
    Ok(format!(
        "{head}#[path = {:?}] mod support;\n{}",
        path.with_file_name("support.rs"),
        String::from_iter((0..copies).map(copy))
    ))
}

/// The commands take turns, so that other load on the machine meets them alike.
fn quickest<const N: usize>(commands: &mut [Command; N], runs: usize) -> Result<[Cost; N]> {
    let mut best = [Cost { seconds: f64::INFINITY, cpu_seconds: 0.0, megabytes: 0 }; N];
    for _ in 0..runs {
        for (command, best) in commands.iter_mut().zip(&mut best) {
            let cost = measure(command)?;
            *best = if cost.seconds < best.seconds { cost } else { *best };
        }
    }
    Ok(best)
}

pub fn measure(command: &mut Command) -> Result<Cost> {
    let (start, child, mut status) = (Instant::now(), command.spawn()?, 0);
    // SAFETY: `rusage` is plain numbers, and the child is ours and has not been waited for.
    let usage = unsafe {
        let mut usage: libc::rusage = mem::zeroed();
        if libc::wait4(child.id().cast_signed(), &mut status, 0, &mut usage) < 0 {
            return Err(io::Error::last_os_error().into());
        }
        usage
    };
    if status != 0 {
        return Err(format!("{command:?} failed").into());
    }
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    let cpu_seconds = seconds(usage.ru_utime) + seconds(usage.ru_stime);
    Ok(Cost { seconds: start.elapsed().as_secs_f64(), cpu_seconds, megabytes: usage.ru_maxrss >> 10 })
}
