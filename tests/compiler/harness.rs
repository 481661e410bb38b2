//! The tests' own harness must tell a pass, a failure and a skip apart.

use std::env;
use std::process::Command;

use ptx_tests::{assert_mentions, in_own_process, skip};

/// Set when this program runs itself. It makes the test below do what the value says.
const OUTCOME: &str = "PTX_TESTS_OUTCOME";

#[test]
fn each_outcome_is_reported_as_what_it_is() {
    match env::var(OUTCOME).as_deref() {
        Ok("pass") => return println!("hidden"),
        Ok("fail") => panic!("two is not three"),
        Ok("skip") => skip("no reason"),
        Ok(_) => return drop(in_own_process(|| skip("no reason"))),
        Err(_) => {}
    }
    let run = |outcome| {
        let mut program = Command::new(env::current_exe().unwrap());
        let output = program.args(["no such test", "harness::each"]).env(OUTCOME, outcome).output().unwrap();
        (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    let skipped = ["ignored (no reason)", "0 passed; 0 failed; 1 ignored"];
    let cases = [
        ("pass", ["... ok", "1 passed; 0 failed; 0 ignored"]),
        ("fail", ["two is not three", "0 passed; 1 failed; 0 ignored"]),
        ("skip", skipped),
        ("skip in a child", skipped),
    ];
    for (outcome, phrases) in cases {
        let (succeeded, printed) = run(outcome);
        assert!(succeeded == (outcome != "fail") && !printed.contains("hidden"), "{printed}");
        assert_mentions(&printed, &phrases);
    }
}
