//! Crates from crates.io, unmodified, must compute the same in a kernel as on the host.
//!
//! The package in `crates/` has a function for each. cargo builds it twice: with our backend to a
//! fatbin, and with rustc's own, unoptimized, to a program.

#![feature(custom_test_frameworks)]
#![test_runner(ptx_tests::harness::run)]

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use fastrand::Rng;
use ptx_host::Kernel;
use ptx_host::cudarc::driver::sys::CUlimit;
use ptx_tests::{Scratch, device, dist, download, needs_full_run, root, stream, succeed, threads, upload};

const THREADS: usize = 8;
const INPUT_BYTES: usize = 8 << 10;
const OUTPUT_BYTES: usize = 16 << 10;
/// Some of the crates recurse, so the driver cannot work out the stack that they need.
const STACK_BYTES: usize = 32 << 10;
const UNTOUCHED: u8 = 0xa5;

/// A path in the package's target directory, which is kept between runs.
fn built(path: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("ecosystem").join(path)
}

fn cargo(subcommand: &str) -> Command {
    let mut cargo = Command::new("cargo");
    cargo.current_dir(root("tests/ecosystem/crates")).args([subcommand, "--release", "--locked"]);
    cargo.env("CARGO_TARGET_DIR", built("")).env("RUSTC_BOOTSTRAP", "1").env("CARGO_ENCODED_RUSTFLAGS", "");
    cargo
}

static HOST: LazyLock<PathBuf> = LazyLock::new(|| {
    succeed(cargo("build").args(["--bin=host", "--config=profile.release.opt-level=0"]));
    built("release/host")
});

/// Builds a fatbin with this case alone, so ptxas too must accept each crate.
fn kernel(case: &str) -> Kernel {
    let flags = format!(
        "-Zunstable-options\x1f-Zcodegen-backend={}\x1f--sysroot={}",
        dist("lib/librustc_codegen_ptx.so").display(),
        dist("").display()
    );
    let mut cargo = cargo("rustc");
    cargo.args(["--lib", "--crate-type=cdylib", "-Zjson-target-spec"]);
    cargo.arg("--target").arg(dist("lib/nvptx64-cuda.json")).env("CARGO_ENCODED_RUSTFLAGS", flags);
    let folder = Scratch::new();
    let fatbin = folder.path("kernel.fatbin");
    cargo.arg("--").arg(format!("--cfg=case={case:?}")).arg(format!("--emit=link={}", fatbin.display()));
    succeed(&mut cargo);

    device().context().set_limit(CUlimit::CU_LIMIT_STACK_SIZE, STACK_BYTES).unwrap();
    let module = device().load_file(fatbin);
    module.and_then(|module| module.kernel("run")).unwrap_or_else(|error| panic!("{error}"))
}

fn run_on_host(case: &str, input: &[u8]) -> Vec<u8> {
    let folder = Scratch::new();
    folder.write("input", input);
    succeed(folder.command(&*HOST).args([case, "input", "output"]));
    folder.read("output")
}

fn run_on_device(case: &str, inputs: &[u8]) -> Vec<u8> {
    let (kernel, name) = (kernel(case), upload(case.as_bytes()));
    let (inputs, mut outputs) = (upload(inputs), upload(&vec![UNTOUCHED; THREADS * OUTPUT_BYTES]));
    let call = kernel.call(stream()).slice(&name).slice(&inputs).slice_mut(&mut outputs);
    // SAFETY: the arguments have the kernel's types, and the launch is one block.
    unsafe { call.launch(threads(THREADS as u32)) }.unwrap();
    download(&outputs)
}

fn check(case: &str) {
    let mut inputs = vec![0; THREADS * INPUT_BYTES];
    Rng::with_seed(0).fill(&mut inputs);
    let expected: Vec<Vec<u8>> = inputs.chunks(INPUT_BYTES).map(|input| run_on_host(case, input)).collect();
    assert!(expected.windows(2).all(|pair| pair[0] != pair[1]), "the results must depend on the input");

    let outputs = run_on_device(case, &inputs);
    for (thread, (output, mut expected)) in outputs.chunks(OUTPUT_BYTES).zip(expected).enumerate() {
        assert!(expected.len() <= OUTPUT_BYTES);
        expected.resize(OUTPUT_BYTES, UNTOUCHED);
        if let Some(at) = output.iter().zip(&expected).position(|(device, host)| device != host) {
            let around = at.saturating_sub(16)..OUTPUT_BYTES.min(at + 32);
            let (device, host) = (output[around.clone()].escape_ascii(), expected[around].escape_ascii());
            panic!("thread {thread} differs at byte {at}:\ndevice: {device}\n  host: {host}");
        }
    }
}

macro_rules! cases {
    ($($name:ident)*) => {
        $(#[test]
        fn $name() {
            check(stringify!($name));
        })*
    };
}
cases!(blake3 crypto_bigint glam hashbrown heapless libm nalgebra num_complex rand_chacha serde_json sha2);

/// `std_crates/` is an ordinary program, which compares the two sides itself. ptxas takes minutes over it.
#[test]
fn crates_that_use_std() {
    needs_full_run();
    let cases = "base64 byteorder csv indexmap ndarray num_bigint petgraph regex_lite statrs strsim";
    for case in cases.split(' ') {
        succeed(cargo("run").current_dir(root("tests/ecosystem/std_crates")).arg(case));
    }
}
