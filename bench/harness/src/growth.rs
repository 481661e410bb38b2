//! How a build's time and memory grow with one kernel. It is a `#[kernel]` that cargo builds with default options.

use std::fs::{self, File};
use std::path::Path;

use crate::Result;
use crate::compile_time::{ARCH, Cost, measure};
use crate::compilers::{Package, cargo_with_our_backend};

const TABLE_BYTES: u32 = 50_000_000;

/// `statement` comes `count` times, with the numbers from 0 in place of `K`.
fn kernel(statement: &str, count: usize) -> String {
    let statements: String = (0..count).map(|k| statement.replace('K', &k.to_string()) + "\n").collect();
    format!(
        "#![no_std]
        use ptx_device::prelude::*;
        #[kernel]
        pub fn k(x: &[f32], y: Elements<f32>) {{ for (i, y) in y {{ {statements} }} }}"
    )
}

pub fn run(folder: &Path) -> Result {
    println!(
        "\n| One kernel | Our link, seconds | `ptxas`, seconds | All, CPU seconds | MB |\n|{}",
        " --- |".repeat(5)
    );
    let row = |what: &str, profile: &str, text: &str, runs: usize| -> Result {
        let mut builds = (0..runs).map(|_| build(folder, profile, text)).collect::<Result<Vec<_>>>()?;
        builds.sort_by(|a, b| a.link.total_cmp(&b.link));
        let Build { link, ptxas, cost: Cost { cpu_seconds, megabytes, .. } } = builds[0];
        println!("| {what} | {link:.2} | {ptxas:.2} | {cpu_seconds:.2} | {megabytes} |");
        Ok(())
    };
    // The first build of each profile is of the dependencies too.
    for profile in ["release", "dev"] {
        build(folder, profile, &kernel("*y = x[i];", 1))?;
    }
    let access = "*y += x[i + K];";
    row("200 accesses", "release", &kernel(access, 200), 3)?;
    row("2,000 accesses", "release", &kernel(access, 2000), 1)?;
    row("600 accesses, debug", "dev", &kernel(access, 600), 1)?;

    let table: Vec<u8> = (0..TABLE_BYTES).map(|at| (at.wrapping_mul(0x9e37_79b1) >> 24) as u8).collect();
    fs::write(folder.join("table.bin"), table)?;
    let look_up = format!(
        "static TABLE: [u8; {TABLE_BYTES}] = *include_bytes!(\"table.bin\"); *y = x[i] + f32::from(TABLE[i]);"
    );
    row("A table of 50 MB", "release", &kernel(&look_up, 1), 1)
}

#[derive(Clone, Copy)]
struct Build {
    link: f64,
    ptxas: f64,
    cost: Cost,
}

fn build(folder: &Path, profile: &str, text: &str) -> Result<Build> {
    let (source, log) = (folder.join("growth.rs"), folder.join("growth.log"));
    fs::write(&source, text)?;
    let mut cargo = cargo_with_our_backend(&Package { name: "growth", source: &source, profile }, folder)?;
    cargo.args([&format!("-Ctarget-cpu={ARCH}"), "-Ztime-passes", "-Ztime-passes-format=json"]);
    let cost = measure(cargo.env("CARGO_INCREMENTAL", "0").stderr(File::create(&log)?))
        .map_err(|error| format!("{error}; see {}", log.display()))?;
    let log = fs::read_to_string(&log)?;
    let seconds = |pass: &str| {
        let reports = log.lines().filter_map(|line| serde_json::from_str(line.strip_prefix("time: ")?).ok());
        let mut reports = reports.filter(|report: &serde_json::Value| report["pass"] == pass);
        reports
            .next()
            .and_then(|report| report["time"].as_f64())
            .ok_or(format!("rustc has not timed `{pass}`"))
    };
    let ptxas = seconds("link_ptxas")?;
    Ok(Build { link: seconds("finish_ongoing_codegen")? - ptxas, ptxas, cost })
}
