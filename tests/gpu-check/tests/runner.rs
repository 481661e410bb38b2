//! The archive's `run`, on plans of shell commands. `accept.sh` checks a real archive.

use std::os::unix::fs::symlink;
use std::process::Command;
use std::{fs, thread, time};

use ptx_tests::{Scratch, assert_mentions, dist};
use serde_json::{Value, json};

/// An archive with one part `p`, whose cases are scripts that must print `done`.
fn archive(cases: &[(&str, &str, Value)]) -> Scratch {
    let case = |(name, script, rest): &(&str, &str, Value)| {
        let mut case = json!({ "name": name, "command": ["/bin/sh", "-c", script, "{archive}", "{arch}"], "success": "done" });
        case.as_object_mut().unwrap().extend(rest.as_object().unwrap().clone());
        case
    };
    let build = json!({ "commit": "abc", "toolkit": "CUDA 13.0", "needs": [] });
    let part = json!({ "name": "p", "about": "A part", "cases": Vec::from_iter(cases.iter().map(case)) });
    let folder = Scratch::new();
    folder.write("plan.json", json!({ "build": build, "parts": [part] }).to_string());
    // Another process writes it, since a file that this one has open while a test forks cannot be run.
    ptx_tests::succeed(folder.command("cp").args([env!("CARGO_BIN_EXE_gpu-check-run"), "run"]));
    symlink(dist("lib"), folder.path("lib")).unwrap();
    folder
}

fn command(archive: &Scratch, arguments: &[&str]) -> Command {
    let mut command = archive.command(archive.path("run"));
    command.args(arguments);
    command
}

/// Whether it ends well, and all that it prints, standard output last.
fn outcome(command: &mut Command) -> (bool, String) {
    let output = command.output().unwrap();
    (output.status.success(), String::from_utf8([output.stderr, output.stdout].concat()).unwrap())
}

fn statuses(archive: &Scratch) -> Vec<String> {
    let report: Value = serde_json::from_str(&archive.text("gpu-check.json")).unwrap();
    report["cases"]
        .as_array()
        .unwrap()
        .iter()
        .map(|case| case["status"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn recordings_are_unpacked_for_the_run_alone() {
    let variables = json!({ "variables": { "REPLAY": "{recordings}/one" } });
    let archive = archive(&[("replays", "cat \"$REPLAY/said\"; echo \"observed: $REPLAY\"", variables)]);
    let (is_well, log) = outcome(&mut command(&archive, &["--sim"]));
    assert!(!is_well && log.contains("cannot unpack the recordings"), "{log}");

    archive.write("recordings/one/said", "done\n");
    ptx_gpu_check::recordings::compress(&archive.path("")).unwrap();
    fs::create_dir(archive.path("temporary")).unwrap();
    let (is_well, log) = outcome(command(&archive, &["--sim"]).env("TMPDIR", archive.path("temporary")));
    assert!(is_well && log.contains("temporary/gpu-check-recordings-"), "{log}");
    assert!(
        !archive.path("recordings").exists() && fs::read_dir(archive.path("temporary")).unwrap().count() == 0
    );
}

#[test]
fn only_a_case_that_ends_well_and_says_so_passes() {
    let archive = archive(&[
        ("right", "echo observed: built for $1; echo done", json!({ "architectures": [75, 80, 120] })),
        ("wrong", "echo done; echo 2 is not 3 >&2; exit 1", json!({})),
        ("silent", "true", json!({})),
        ("crash", "echo done; kill -SEGV $$", json!({})),
        ("unable", "echo 'test t ... skipped: no reason'; echo done", json!({})),
        ("newer", "echo done", json!({ "architectures": [120] })),
        ("sanitized", "echo done", json!({ "is_sanitized": true })),
    ]);
    let (is_success, printed) = outcome(&mut command(&archive, &["--sim"]));
    assert!(!is_success && printed.ends_with("\n1 passed, 3 failed\n"), "{printed}");
    assert_mentions(
        &printed,
        &["failed: p/wrong", "2 is not 3", "did not print `done`", "3 skipped, 0 not run"],
    );
    assert_eq!(statuses(&archive), ["passed", "failed", "failed", "failed", "skipped", "skipped", "skipped"]);
    let phrases = [
        "ptx-sim",
        "commit abc",
        "| p | 1 | 3 | 3 | 0 |",
        "`p/right`: built for sm_80",
        "`p/newer`: it needs sm_120",
    ];
    assert_mentions(&archive.text("gpu-check.md"), &phrases);

    assert!(outcome(&mut command(&archive, &["--sim", "p/right", "p/unable"])).0);
    assert!(!outcome(&mut command(&archive, &["--sim", "p/unable"])).0, "nothing has passed");
}

/// Its child holds a lock on the file `lock` for as long as it lives.
const HANG: &str = r#"flock "$0/lock" sleep 1000 & wait"#;

fn wait_for_the_hanging_child(archive: &Scratch) {
    fs::File::create(archive.path("lock")).unwrap().lock().unwrap();
}

#[test]
fn a_case_that_hangs_fails_and_leaves_no_process() {
    let archive = archive(&[("hang", HANG, json!({ "seconds": 1 })), ("next", "echo done", json!({}))]);
    assert_mentions(&outcome(&mut command(&archive, &["--sim"])).1, &["p/hang: it was stopped"]);
    assert_eq!(statuses(&archive), ["failed", "passed"]);
    wait_for_the_hanging_child(&archive);
}

#[test]
fn what_the_budget_or_a_signal_cuts_off_has_not_passed() {
    let archive = archive(&[("hang", HANG, json!({})), ("next", "echo done", json!({}))]);
    let (is_success, printed) = outcome(&mut command(&archive, &["--sim", "--jobs", "1", "--budget", "1"]));
    assert!(!is_success && printed.contains("not run  p/next: the budget of 1 s"), "{printed}");
    wait_for_the_hanging_child(&archive);

    ["lock", "gpu-check.json"].iter().for_each(|name| fs::remove_file(archive.path(name)).unwrap());
    let mut run =
        command(&archive, &["--sim", "--jobs", "1"]).stdout(std::process::Stdio::null()).spawn().unwrap();
    while !archive.path("lock").exists() && run.try_wait().unwrap().is_none() {
        thread::sleep(time::Duration::from_millis(10));
    }
    // SAFETY: this takes no pointer, and the process is our child.
    unsafe { libc::kill(run.id().cast_signed(), libc::SIGINT) };
    assert_eq!(run.wait().unwrap().code(), Some(1));
    assert_eq!(statuses(&archive), ["not_run"; 2]);
    wait_for_the_hanging_child(&archive);
}

#[test]
fn cases_run_side_by_side_unless_one_must_be_alone() {
    let meet = |own, other| {
        format!(
            r#"cd "$0"; touch {own}; until [ -e {other} ]; do sleep 0.05; done; touch {own}.over; echo done"#
        )
    };
    let alone = r#"cd "$0"; [ -e a.over ] && [ -e b.over ] && sleep 0.3 && [ ! -e c ] && echo done"#;
    let archive = archive(&[
        ("a", &meet("a", "b"), json!({ "seconds": 6 })),
        ("b", &meet("b", "a"), json!({ "seconds": 6 })),
        ("alone", alone, json!({ "load": "Alone" })),
        ("c", &meet("c", "a"), json!({})),
    ]);
    let (is_success, printed) = outcome(&mut command(&archive, &["--sim", "--jobs", "4"]));
    assert!(is_success, "{printed}");
}

#[test]
fn the_simulator_is_not_taken_for_a_gpu() {
    let archive = archive(&[("any", "echo done", json!({}))]);
    for (variable, path) in [("LD_LIBRARY_PATH", "lib/sim"), ("LD_PRELOAD", "lib/sim/libcuda.so.1")] {
        let (is_success, printed) =
            outcome(command(&archive, &[]).env(variable, dist(path)).env("CUDA_VISIBLE_DEVICES", ""));
        assert!(!is_success && printed.ends_with("\n0 passed, 1 failed\n"), "{printed}");
        assert_mentions(&printed, &["error: there is no GPU", "--sim"]);
    }
}

#[test]
fn bad_arguments_are_explained() {
    let archive = archive(&[("any", "echo done", json!({}))]);
    let cases: [(&[&str], &str); 5] = [
        (&["q"], "`q` names no case; the parts are p"),
        (&["--fast"], "unexpected argument '--fast'"),
        (&["--jobs", "0"], "invalid value '0' for '--jobs <COUNT>'"),
        (&["--out"], "a value is required for '--out <FOLDER>'"),
        (&["--sim", "--out", "plan.json"], "plan.json"),
    ];
    for (arguments, phrase) in cases {
        assert_mentions(&ptx_tests::fail(&mut command(&archive, arguments)), &[phrase]);
    }
    assert_eq!(ptx_tests::succeed(&mut command(&archive, &["--list", "p"])), "p/any\n");
}
