//! `cargo ptx build --python`, and its package in a new environment.

use std::env;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use ptx_tests::{Scratch, assert_mentions, dist, root, succeed};

use crate::packages::{built, package, target_dir};
use crate::support::program;

/// An environment with the package, and what its build has said.
static INSTALLED: LazyLock<(PathBuf, String)> = LazyLock::new(|| {
    let package = package("kernels", "", include_str!("programs/kernels_for_python.rs"));
    package.write("build.rs", "fn main() {}");
    let mut cargo = package.command("cargo");
    let output = cargo
        .args(["ptx", "build", "--python", "--release", "--target-dir"])
        .arg(target_dir())
        .output()
        .unwrap();
    let log = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{log}");

    let environment = target_dir().join("python, é");
    succeed(Command::new("python3").args(["-m", "venv", "--clear", "--without-pip"]).arg(&environment));
    let mut pip = Command::new("python3");
    pip.args(["-m", "pip", "--python"]).arg(environment.join("bin/python"));
    succeed(pip.args(["install", "--no-index", "kernels", "--find-links"]).arg(built("")));
    (environment.join("bin/python"), log)
});

fn python(packages: &str) -> Command {
    let mut python = Command::new(&INSTALLED.0);
    python.env("PYTHONPATH", env::var_os(packages).expect("`./y.sh test` sets it"));
    python.env("LD_LIBRARY_PATH", dist("lib/sim")).arg("-B");
    python
}

#[test]
fn kernels_take_the_arrays_of_other_projects() {
    let folder = Scratch::new();
    let mut script = python("PTX_TESTS_ARRAYS");
    succeed(
        script
            .arg(program("arrays.py"))
            .env("PTX_SIM_DEVICES", "2")
            .env("PTX_SIM_COUNTERS", folder.path("counts")),
    );
    assert_mentions(&folder.text("counts"), &["saxpy$specialized"]);
}

#[test]
fn a_kernel_that_python_cannot_call_is_a_warning() {
    assert_mentions(&INSTALLED.1, &["Python cannot call the kernel `left_out`", "`_values`", "Unordered"]);
    assert_mentions(
        &INSTALLED.1,
        &["`with_pipeline`: for its parameter `_ring`, only Rust", "`_maps`, only Rust"],
    );
}

#[test]
fn the_stubs_tell_right_calls_from_wrong_ones() {
    let folder = Scratch::new();
    let calls = "import kernels\ndef f(x: kernels.Array) -> None:\n    kernels.saxpy(2.0, x, x, threads=4)\n    kernels.saxpy(2.0, x, 3)\n";
    folder.write("calls.py", calls);
    let mut mypy = python("PTX_TESTS_PYTHONPATH");
    let output =
        mypy.args(["-m", "mypy", "--strict", "calls.py"]).current_dir(folder.path("")).output().unwrap();
    assert_mentions(
        &String::from_utf8_lossy(&output.stdout),
        &["calls.py:4: error: Argument 3", "Found 1 error"],
    );
}

#[test]
fn a_failure_that_nobody_waits_for_is_printed_at_the_end() {
    let output = python("PTX_TESTS_PYTHONPATH")
        .args(["-c", "import kernels; kernels.count_threads(1, threads=2)"])
        .output();
    assert_mentions(&String::from_utf8_lossy(&output.unwrap().stderr), &["KernelPanic", "src/lib.rs"]);
}

#[test]
fn the_checks_of_pytorch_and_its_kin_skip_themselves_without_those() {
    for library in ["torch", "cupy", "jax"] {
        let output =
            succeed(python("PTX_TESTS_PYTHONPATH").arg(root("example/pytorch/check.py")).arg(library));
        assert!(output.starts_with(&format!("skipped: {library}")), "{output}");
    }
}
