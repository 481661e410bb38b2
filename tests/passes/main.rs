//! Runs single passes on files of IR, and checks the result with FileCheck.
//!
//! A file's line `; RUN: PASS,... [OPTION...]` lists the passes to run, and further options for rustc.
//! `NAME.ll` here is the test of the pass `NAME`, which must change something.

mod upstream;

use std::fs;
use std::path::Path;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Failed, Trial};
use ptx_tests::compiletest::filecheck;
use ptx_tests::{Scratch, root, succeed};

/// Returns the backend's counts of changes, or what FileCheck has against its output.
fn run(path: &Path) -> Result<String, String> {
    let text = fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let run = text.lines().find_map(|line| line.strip_prefix("; RUN: ")).expect("the file has a RUN line");
    let (passes, options) = run.split_once(' ').unwrap_or((run, ""));

    let folder = Scratch::new();
    let mut rustc = folder.rustc_ptx();
    rustc.arg(path).arg(format!("-Cllvm-args=--run-pass={passes} --verify-each --count-changes"));
    let output = rustc.arg("-O").args(options.split_whitespace()).output().unwrap();
    let log = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "{log}");
    check(path, &output.stdout).map(|()| log)
}

/// Returns what FileCheck, with the directives of this file, has against the output.
fn check(path: &Path, output: &[u8]) -> Result<(), String> {
    let folder = Scratch::new();
    let checked =
        filecheck().arg(path).arg("--input-file").arg(folder.write("result", output)).output().unwrap();
    if checked.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&checked.stderr).into_owned()) }
}

fn check_pass(pass: &str) -> Result<(), Failed> {
    let log = run(&root(&format!("tests/passes/{pass}.ll")))?;
    match log.lines().find_map(|line| line.strip_prefix(&format!("changes: {pass} "))) {
        None | Some("0") => Err(format!("the pass has changed nothing:\n{log}").into()),
        Some(_) => Ok(()),
    }
}

/// The backend's own list makes the tests, so a pass without a file fails.
fn main() -> ExitCode {
    let list = succeed(Scratch::new().rustc_ptx().args(["-", "-Cllvm-args=--list-passes"]));
    let mut passes: Vec<String> =
        list.lines().filter_map(|line| Some(line.split_whitespace().nth(1)?.to_owned())).collect();
    passes.retain(|name| !name.starts_with("llvm-"));
    passes.sort_unstable();
    passes.dedup();
    assert!(!passes.is_empty(), "{list}");
    let passes = passes.into_iter().map(|pass| Trial::test(pass.clone(), move || check_pass(&pass)));
    libtest_mimic::run(&Arguments::from_args(), passes.chain(upstream::trials()).collect()).exit_code()
}
