//! Builds a `libcuda.so` of a test's own. The tests of `typed` and `cargo` use it too.

use std::env;
use std::process::Command;

use ptx_tests::{Scratch, in_own_process_with, succeed};

/// Logs the driver's calls, and mocks other drivers. Its first lines list the flags.
pub const SPY: &str = include_str!("spy.c");

/// A folder with a `libcuda.so`. What `source` does not define is found in the next `libcuda.so.1`, unless
/// `flags` give it that name itself with `-soname`.
pub fn build(source: &str, flags: &[&str]) -> Scratch {
    let folder = Scratch::new();
    folder.write("driver.c", source);
    folder.write("empty.c", "");
    // Only there to be linked against, since the machine may have no driver.
    succeed(folder.command("cc").args(["-shared", "empty.c", "-Wl,-soname,libcuda.so.1", "-o", "next.so"]));
    let rest = ["-shared", "-fPIC", "driver.c", "-o", "libcuda.so", "-ldl", "-Wl,--no-as-needed"];
    let is_alone = flags.iter().any(|flag| flag.contains("-soname"));
    succeed(folder.command("cc").args(rest).args((!is_alone).then_some("next.so")).args(flags));
    folder
}

/// Runs `body` with such a library in front of the driver, and returns its standard error.
#[allow(dead_code, reason = "not every program that includes this file needs it")]
pub fn with_driver(source: &str, flags: &[&str], body: impl FnOnce()) -> String {
    let mut folder = None;
    let configure = |command: &mut Command| {
        let rest = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        let folders =
            [folder.insert(build(source, flags)).path("")].into_iter().chain(env::split_paths(&rest));
        command.env("LD_LIBRARY_PATH", env::join_paths(folders).unwrap());
    };
    in_own_process_with(configure, body)
}
