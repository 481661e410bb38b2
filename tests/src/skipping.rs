//! Skips a test that cannot run here. The test program must use our [harness](crate::harness).

use std::{env, panic};

use crate::compile::chosen_architecture;
use crate::device;

/// Starts the line by which a skip reaches another process: a test's parent, or the archive's runner.
pub(crate) const SKIPPED: &str = "skipped: ";

/// The panic payload of a skip, with its reason.
pub(crate) struct Skip(pub(crate) String);

/// Ends the calling test, which is reported as ignored. Call it on the test's own thread.
pub fn skip(why: &str) -> ! {
    eprintln!("{SKIPPED}{why}");
    // Unlike `panic!`, this does not call the panic hook.
    panic::resume_unwind(Box::new(Skip(why.to_owned())))
}

/// Skips the test on a GPU, which lacks `what`.
pub fn needs_simulator(what: &str) {
    if !device().is_simulator() {
        skip(&format!("only the simulator has {what}"));
    }
}

/// Skips the test on the simulator, which lacks `what`.
pub fn needs_gpu(what: &str) {
    if device().is_simulator() {
        skip(&format!("only a GPU has {what}"));
    }
}

/// Skips the test unless code for this compute capability, such as 80, can run.
pub fn needs_architecture(oldest: u32) {
    let present = chosen_architecture().unwrap_or(device().architecture().to_owned());
    if present.trim_matches(|letter: char| !letter.is_ascii_digit()).parse::<u32>().unwrap() < oldest {
        skip(&format!("it needs sm_{oldest}, and this is {present}"));
    }
}

/// Skips a test that takes too long for CI.
pub fn needs_full_run() {
    if env::var_os("PTX_TESTS_FULL").is_none() {
        skip("it needs `./y.sh test --full`");
    }
}
