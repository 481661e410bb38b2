//! Runs a folder of tests with compiletest_rs.
//!
//! Directives start with `//@`. A test is a `cdylib` of edition 2024 unless its flags say otherwise,
//! and an `aux-build` is an rlib. `#[path = "../compiletest/panic_handler.rs"] mod panic_handler;`
//! gives it a panic handler. A test that names `ptx_device` gets that crate, with its panic handler; with
//! `//@ compile-flags: --cfg=host` it is checked as the host's build of a library, by stable rules.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use compiletest_rs::Config;
pub use compiletest_rs::common::Mode;

use crate::harness::Arguments;
use crate::{Scratch, build_device_library, dist, root};

/// Runs the tests in `tests/FOLDER` whose names match the command line. `rustc` is the program
/// made from `compiletest/rustc.rs`.
pub fn run(mode: Mode, folder: &str, rustc: &str) {
    build_device_library();
    let scratch = Scratch::new();
    compiletest_rs::run_tests(&Config {
        mode,
        src_base: root("tests").join(folder),
        build_base: scratch.path(folder),
        rustc_path: rustc.into(),
        target: dist("lib/nvptx64-cuda.json").to_str().unwrap().to_owned(),
        target_rustcflags: Some("-Zui-testing".to_owned()),
        edition: Some("2024".to_owned()),
        // This becomes the output's extension, so a UI test gets as far as ptxas.
        stage_id: "cubin".to_owned(),
        strict_headers: true,
        llvm_filecheck: Some(filecheck().get_program().into()),
        bless: env::var_os("PTX_TESTS_BLESS").is_some(),
        filters: Arguments::from_args().filters,
        ..Config::default()
    });
}

/// LLVM's FileCheck, as found by `./y.sh test`.
pub fn filecheck() -> Command {
    Command::new(env::var_os("FILECHECK").map_or_else(|| "FileCheck".into(), PathBuf::from))
}
