//! Checks that each fault in `tests/upstream` is still there, with the faulty tool alone.
//!
//! A file's `RUN: [not] TOOL [OPTION...]` names `llc`, `opt`, `rustc` or `ptxas`, and `not` says that it fails.
//! FileCheck reads what it prints, or the SASS. A fault of `ptxas` outlives its mending in users' drivers, so its
//! answer stays: `MENDED: VERSION` says from which version the directives must no longer match.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use libtest_mimic::{Failed, Trial};
use ptx_tests::{Scratch, root, succeed};

pub fn trials() -> impl Iterator<Item = Trial> {
    fs::read_dir(root("tests/upstream")).unwrap().map(|entry| {
        let path = entry.unwrap().path();
        Trial::test(format!("upstream/{}", path.file_stem().unwrap().display()), move || check_fault(&path))
    })
}

fn check_fault(path: &Path) -> Result<(), Failed> {
    let text = fs::read_to_string(path).unwrap();
    let field = |name: &str| text.lines().find_map(|line| Some(line.split_once(name)?.1));
    let run = field(" RUN: ").expect("the file has a RUN line");
    let answer = field(" Answer: ").expect("the file names its answer");
    let (has_failed, output) = run_tool(run.trim_start_matches("not "), path);
    let fault = match has_failed == run.starts_with("not ") {
        true => super::check(path, output.as_bytes()),
        false => Err(format!("`{run}` does not hold:\n{output}")),
    };
    match field(" MENDED: ").filter(|&mended| ptxas_version() >= version(mended)) {
        None => fault
            .map_err(|why| format!("this may be mended; if so, delete its answer, {answer}.\n{why}").into()),
        Some(mended) if has_failed || fault.is_ok() => {
            Err(format!("{mended} has not mended this:\n{output}").into())
        }
        Some(_) => Ok(()),
    }
}

/// Returns whether the tool has failed, and what it has printed.
fn run_tool(line: &str, input: &Path) -> (bool, String) {
    let folder = Scratch::new();
    let mut words = line.split_whitespace();
    let tool = words.next().expect("the line names a tool");
    let llvm_target = "-mtriple=nvptx64-nvidia-cuda -mcpu=sm_90 -o -";
    let (program, options) = match tool {
        "llc" => (toolchain("target-libdir", "../bin/llc"), llvm_target.to_owned()),
        "opt" => (toolchain("target-libdir", "../bin/opt"), format!("{llvm_target} -S")),
        "rustc" => (
            toolchain("sysroot", "bin/rustc"),
            "--target=nvptx64-nvidia-cuda --edition=2024 --crate-type=lib --emit=llvm-ir".to_owned(),
        ),
        "ptxas" => (tool.into(), "-arch=sm_90 -o cubin".to_owned()),
        _ => panic!("`{tool}` is not a known tool"),
    };
    let mut command = folder.command(program);
    command.args(options.split(' ')).args(words).arg(input);
    // A backtrace of a crash takes seconds.
    command.envs([("RUSTC_BOOTSTRAP", "1"), ("RUSTC_ICE", "0"), ("LLVM_DISABLE_SYMBOLIZATION", "1")]);
    let output = command.output().unwrap_or_else(|error| panic!("cannot start `{tool}`: {error}"));
    let mut text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if tool == "ptxas" && output.status.success() {
        text += &succeed(folder.command("nvdisasm").arg("cubin"));
    }
    (!output.status.success(), text)
}

/// A path in the pinned Rust, from a folder that `rustc --print` names.
fn toolchain(folder: &str, path: &str) -> PathBuf {
    let printed = succeed(Command::new("rustc").current_dir(root("")).args(["--print", folder]));
    Path::new(printed.trim_end()).join(path)
}

fn ptxas_version() -> Vec<u32> {
    let text = succeed(Scratch::new().command("ptxas").arg("--version"));
    version(
        text.split_once("release ")
            .and_then(|(_, rest)| rest.split(',').next())
            .expect("it names its release"),
    )
}

fn version(text: &str) -> Vec<u32> {
    text.split('.').map(|part| part.parse().expect("a number")).collect()
}
