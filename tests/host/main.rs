//! `ptx-host`, with kernels that nvcc compiles, so that it is judged apart from our backend.

#![feature(custom_test_frameworks)]
#![test_runner(ptx_tests::harness::run)]

mod arguments;
mod drivers;
mod loading;
mod mock;

use std::sync::LazyLock;

use ptx_host::{Kernel, Manifest};
use ptx_tests::{Scratch, device, succeed};

/// `kernels.cu`, as nvcc compiles it with this flag.
fn compiled(flag: &str) -> Vec<u8> {
    let folder = Scratch::new();
    folder.write("kernels.cu", include_str!("kernels.cu"));
    succeed(folder.command("nvcc").args([
        "-arch=sm_75",
        "--no-compress",
        flag,
        "kernels.cu",
        "-o",
        "module",
    ]));
    folder.read("module")
}

static PTX: LazyLock<Vec<u8>> = LazyLock::new(|| compiled("-ptx"));
const MANIFEST: &str = include_str!("kernels.json");

fn manifest() -> Manifest {
    Manifest::from_json(MANIFEST).unwrap()
}

fn kernel(name: &str) -> Kernel {
    device().load(&PTX, manifest()).unwrap().kernel(name).unwrap()
}
