//! Random `#[kernel]`s must write the same bytes as on the host, and panic in the same way.
//!
//! `generator` writes a program, `inputs` its launches, and `worker` compares the two sides. The run as a whole
//! must make each of our optional passes change something.

mod generator;
mod inputs;
mod launch;
mod worker;

use std::env;

use ptx_tests::{
    Scratch, Side, attempt, attempt_with_stderr, build_device_library, device, device_library_flags, skip,
    succeed,
};

use crate::driver::{self, Batch, Counts};

const USUAL_COUNT: u64 = 40;
const FULL_COUNT: u64 = 5000;

/// How many of every twenty programs get which options. `--fmad` changes no result, since every product
/// of floats in a program is exact.
const BUILDS: [(usize, &str); 10] = [
    (6, "-Copt-level=3"),
    (4, "-Copt-level=3 -Ctarget-cpu=sm_90"),
    (2, "-Copt-level=3 -Coverflow-checks=on"),
    (2, "-Copt-level=3 -Cllvm-args=--panics=trap"),
    (1, "-Copt-level=3 -Cllvm-args=--fmad"),
    (1, "-Copt-level=3 -Cdebuginfo=line-tables-only"),
    (1, "-Copt-level=2"),
    (1, "-Copt-level=1"),
    (1, "-Copt-level=s"),
    (1, "-Copt-level=0 -Coverflow-checks=on"),
];

#[test]
fn programs_match_the_host() {
    worker::serve_if_asked();
    let mut builds = Vec::from_iter(BUILDS.iter().flat_map(|&(share, options)| vec![options; share]));
    // An archive's run is for one architecture, and an older GPU cannot run the code of a newer one.
    let has_sm_90 = env::var_os("PTX_TESTS_ARCH").is_none() && device().architecture() == "sm_90";
    if !has_sm_90 {
        builds.iter_mut().for_each(|options| *options = options.trim_end_matches(" -Ctarget-cpu=sm_90"));
    }
    let (seeds, counts) = (driver::seeds(USUAL_COUNT, FULL_COUNT), Counts::default());
    driver::run(
        &seeds,
        |seed| builds[(seed % builds.len() as u64) as usize],
        |batch| {
            counts.add(&build(batch)?);
            worker::run(batch, |log| counts.add(log))
        },
    );

    // A few programs, as when a failure is repeated, cannot reach everything.
    if seeds.len() as u64 >= USUAL_COUNT {
        let counts = counts.0.into_inner().unwrap();
        let passes = our_optional_passes().into_iter().map(|name| format!("changes: {name}"));
        let mut idle = Vec::new();
        for name in passes.chain(worker::COUNTS.map(|what| format!("count: {what}"))) {
            let count = counts.get(&name);
            eprintln!("{name} {}", count.unwrap_or(&0));
            match count {
                None if !has_sm_90 => skip(&format!("without a build for sm_90, there are no {name}")),
                None | Some(0) => idle.push(name),
                Some(_) => {}
            }
        }
        assert!(idle.is_empty(), "the programs have not reached everything; these are 0: {idle:?}");
    }
}

#[test]
fn a_wrong_instruction_is_noticed() {
    worker::serve_if_asked();
    let batch = Batch::new(&[1, 2, 3, 4, 5, 6], "-Copt-level=3", "device.ptx");
    build(&batch).unwrap();
    assert_eq!(worker::run(&batch, |_| {}).unwrap(), []);

    let ptx = batch.folder.text("device.ptx");
    // A wrong value, a check that is off by one, and a wrong message, whose text is in decimal bytes.
    for (right, wrong) in
        [("shr.u", "shr.s"), ("setp.lt.u64", "setp.le.u64"), ("108, 101, 110", "76, 101, 110")]
    {
        batch.folder.write("device.ptx", ptx.replace(right, wrong));
        assert_ne!(worker::run(&batch, |_| {}).unwrap(), [], "{wrong} passes for {right}");
    }
}

/// The passes of LLVM's have no count of changes, and some of ours are for the maps to reach.
fn our_optional_passes() -> Vec<String> {
    let list = succeed(Scratch::new().rustc_ptx().args(["-", "-Cllvm-args=--list-passes"]));
    let optional = list.lines().filter(|line| !line.contains("required"));
    let mut names = Vec::from_iter(optional.filter_map(|line| line.split(' ').next_back().map(String::from)));
    names.retain(|name| !name.starts_with("llvm-") && !crate::maps::PASSES.contains(&&**name));
    names.sort();
    names.dedup();
    assert!(!names.is_empty(), "no pass is listed in:\n{list}");
    names
}

/// Compiles both sides, and returns the device's counts of changes.
fn build(batch: &Batch) -> Result<String, String> {
    let (folder, support) = (&batch.folder, include_str!("fixed/support.rs"));
    let programs = batch.each(|seed| generator::program(seed).text);
    // On the host a thread is a future, which yields at each barrier. Every panic keeps its line and column.
    let futures = programs
        .replace("#[kernel", "// #[kernel")
        .replace("pub fn", "pub async fn")
        .replace("; // waits", ".await;");
    let table = format!("programs!({});\n", batch.each(|seed| format!("p{seed} ")));
    folder.write("kernels.rs", programs);
    folder.write("futures.rs", futures);
    let start = "#![no_std]\nuse ptx_device::prelude::*;\n";
    folder.write("device.rs", [start, support, "include!(\"kernels.rs\");\n"].concat());
    folder.write(
        "host.rs",
        [include_str!("fixed/host.rs"), support, "include!(\"futures.rs\");\n", &table].concat(),
    );

    let overflow_checks = batch.options.split(' ').filter(|option| option.starts_with("-Coverflow-checks"));
    attempt(batch.host_compiler().args(["--crate-type=cdylib", "-o", "host.so"]).args(overflow_checks))?;
    build_device_library();
    let mut rustc = batch.device_compiler();
    rustc.args(device_library_flags(Side::Device)).arg("-Cllvm-args=--count-changes");
    Ok(attempt_with_stderr(&mut rustc)?.1)
}
