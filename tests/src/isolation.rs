//! Runs one test in a process of its own.

use std::process::Command;
use std::{env, thread};

use crate::skipping::{SKIPPED, skip};

const INSIDE: &str = "PTX_TESTS_ISOLATED";

/// Runs `body` in a new process, as a test must that causes a sticky error with a trap or a fault.
///
/// The calling `#[test]` is started again there, so call this first and once. It returns the standard
/// error of that process, where the simulator reports; inside the process it does not return.
pub fn in_own_process(body: impl FnOnce()) -> String {
    in_own_process_with(|_| {}, body)
}

/// Like [`in_own_process`], where `configure` sets up the new process, such as its environment.
pub fn in_own_process_with(configure: impl FnOnce(&mut Command), body: impl FnOnce()) -> String {
    // Not 0, which the test harness would also give if it ran no test.
    const PASSED: i32 = 77;
    if env::var_os(INSIDE).is_some() {
        body();
        std::process::exit(PASSED);
    }
    let test = thread::current().name().expect("the harness names a thread after its test").to_owned();
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", &test, "--include-ignored", "--no-capture"]).env(INSIDE, "1");
    configure(&mut command);
    let output = command.output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    if let Some(why) = stderr.lines().find_map(|line| line.strip_prefix(SKIPPED))
        && output.status.success()
    {
        skip(why);
    }
    assert_eq!(output.status.code(), Some(PASSED), "{test} failed in its own process:\n{stderr}");
    stderr
}

/// Runs `body` once for each of a few random schedules, while the simulator looks for races and for
/// writes to what was read as constant. On a GPU only the body's own checks remain. The rules of [`in_own_process`] apply.
pub fn with_race_checks(body: impl Fn()) {
    for seed in ["1", "2", "3"] {
        in_own_process_with(
            |process| _ = process.env("PTX_SIM_CHECK", "race,nc").env("PTX_SIM_SEED", seed),
            &body,
        );
    }
}
