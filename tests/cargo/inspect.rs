//! `cargo ptx inspect`.

use std::process::Command;

use ptx_tests::{assert_mentions, dist, succeed};
use serde_json::Value;

use crate::project::{Project, failure_of, json, run, target_dir};

const SOURCE: &str = include_str!("packages/inspected.rs");
/// Makes `dev` a release for these two, and keeps the other crates as the other tests have built them.
const OPTIMIZED: &str = "[profile.dev.package]
inspected = { opt-level = 3, debug-assertions = false, overflow-checks = false }
ptx-device = { opt-level = 3, debug-assertions = false, overflow-checks = false }";

/// Compares a kernel's figures with those that `ptxas` prints.
fn assert_ptxas_agrees(kernel: &Value, log: &str) {
    let (_, rest) =
        log.split_once(&format!("entry function '{}'", kernel["symbol"].as_str().unwrap())).unwrap();
    let report = rest.split("entry function").next().unwrap();
    let figure = |unit: &str| {
        report.split_once(unit).map_or(0, |(before, _)| before.rsplit(' ').next().unwrap().parse().unwrap())
    };
    assert_eq!(kernel["registers"], figure(" registers"), "{report}");
    assert_eq!(kernel["shared_bytes"], figure(" bytes smem"), "{report}");
    assert_eq!(
        kernel["stack_bytes"],
        figure(" bytes cumulative stack").max(figure(" bytes stack frame")),
        "{report}"
    );
}

#[test]
fn inspect_shows_the_figures_the_checks_and_the_code() {
    let project = Project::with_kernels("inspected", SOURCE);
    project.write("Cargo.toml", project.text("Cargo.toml") + OPTIMIZED);
    let inspect = |words: &str| {
        let mut cargo = project.cargo(&format!("ptx inspect --profile dev {words}"));
        cargo.env("CARGO_TERM_QUIET", "true");
        cargo
    };
    let report = json(&succeed(&mut inspect("--json --block 96 --arch sm_90")));
    assert_eq!((&report["version"], &report["modules"][0]["arch"]), (&1.into(), &"sm_90".into()));
    let [checked, proven, with_memory] = &report["modules"][0]["kernels"].as_array().unwrap()[..] else {
        panic!("{report:#}")
    };

    succeed(&mut project.cargo("ptx build --arch sm_90"));
    let mut ptxas = Command::new(dist("lib/cuda/bin/ptxas"));
    ptxas
        .args(["-v", "-arch=sm_90", "-o"])
        .arg(project.path("k.cubin"))
        .arg(target_dir().join("debug/inspected.ptx"));
    let log = run(&mut ptxas).stderr;
    [checked, proven, with_memory].into_iter().for_each(|kernel| assert_ptxas_agrees(kernel, &log));
    assert_eq!(
        [&with_memory["shared_bytes"], &proven["block_threads"], &checked["block_threads"]],
        [20_000, 128, 96]
    );
    // 228 KiB hold 11 blocks of 20,000 bytes and the driver's 1,024.
    assert_eq!(with_memory["occupancy"], 11.0 * 96.0 / 2048.0);

    // The source marks each line that keeps a check.
    let marked =
        SOURCE.lines().zip(1..).filter_map(|(line, number)| Some((number, line.split_once(" // ")?.1)));
    let found = checked["panic_checks"].as_array().unwrap().iter();
    let found = found.map(|check| {
        (check["line"].as_u64().unwrap(), check["calls"].as_str().unwrap().rsplit(':').next().unwrap())
    });
    assert_eq!(found.collect::<Vec<_>>(), marked.collect::<Vec<_>>());
    assert_eq!(proven["panic_checks"], json("[]"));

    let text = succeed(&mut inspect("--kernel checked --ptx --sass"));
    assert_mentions(
        &text,
        &["registers  stack  shared", "src/lib.rs:17:17  index out of bounds  |  let a = x[i];"],
    );
    assert!(!text.contains("proven") && !text.contains(".loc\t"), "{text}");
    let under = |source: &str, instruction: &str| {
        text.split("\n// ")
            .any(|part| part.lines().next().unwrap().contains(source) && part.contains(instruction))
    };
    assert!(
        under("src/lib.rs:18  let b = y[a as usize];", "ld.global") && under("let b = y[", "LDG"),
        "{text}"
    );

    assert_mentions(
        &failure_of(&mut inspect("--kernel x")),
        &["the kernels are [checked, proven, with_memory]"],
    );
    assert_mentions(&failure_of(&mut inspect("--block 0")), &["0 is not in 1..=1024"]);
}
