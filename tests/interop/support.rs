//! Building and running C++ programs.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use ptx_tests::{Compiled, Scratch, architecture, compile, device, dist, recorded, root, skip, succeed};

pub fn program(name: &str) -> PathBuf {
    root("tests/interop/programs").join(name)
}

/// The folder of NVIDIA's own `libcudart`.
pub fn nvidia_libraries() -> PathBuf {
    ["lib/cuda/lib64", "lib/cuda/lib"].map(dist).into_iter().find(|folder| folder.is_dir()).unwrap()
}

/// Whether programs built with this toolkit can run on the stand-in runtime.
pub fn is_cuda_13() -> bool {
    nvidia_libraries().join("libcudart.so.13").exists()
}

/// Skips the rest of the test unless [`is_cuda_13`].
pub fn needs_cuda_13() {
    if !is_cuda_13() {
        skip("the stand-in runtime is CUDA 13's, and the toolkit is another");
    }
}

/// A folder for nvcc's `-I` or `-L`, which would take a comma for a separator.
pub fn quoted(folder: PathBuf) -> String {
    format!("\"{}\"", folder.display())
}

/// nvcc for the oldest architecture, whose code suits a link for any other.
pub fn nvcc(folder: &Scratch) -> Command {
    nvcc_for("sm_75", folder)
}

/// nvcc for a program that is to run.
pub fn nvcc_for_device(folder: &Scratch) -> Command {
    nvcc_for(&architecture(), folder)
}

fn nvcc_for(architecture: &str, folder: &Scratch) -> Command {
    let mut command = folder.command("nvcc");
    command.args([&format!("-arch={architecture}"), "-I"]).arg(quoted(program("")));
    command
}

/// A program in the folder, on the device of the tests: a GPU with NVIDIA's runtime, or the simulator.
pub fn launched(folder: &Scratch, name: &str) -> Command {
    if device().is_simulator() {
        return simulated(folder, name);
    }
    // The driver may be on the path that is there.
    let others = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let folders = [nvidia_libraries()].into_iter().chain(env::split_paths(&others));
    let mut command = folder.command(folder.path(name));
    command.env("LD_LIBRARY_PATH", env::join_paths(folders.filter(|path| path.is_dir())).unwrap());
    command
}

/// A program in the folder, on the stand-in runtime and the simulator.
pub fn simulated(folder: &Scratch, name: &str) -> Command {
    let mut command = folder.command(folder.path(name));
    command.env("LD_LIBRARY_PATH", dist("lib/sim"));
    command
}

/// Checks that a program takes the runtime from a shared library, by the versions of NVIDIA's.
pub fn assert_needs_the_runtime(folder: &Scratch, name: &str) {
    let symbols = succeed(folder.command("nm").args(["--dynamic", "--undefined-only", name]));
    assert!(symbols.contains("__cudaRegisterFatBinary@libcudart.so.13"), "{symbols}");
}

/// A folder with `kernels.h` and `libkernels.a`, made from the source of a device crate.
pub fn library(source: &str, flags: &[&str]) -> Scratch {
    let compiled = compile(source, flags);
    recorded(Some(&compiled.folder.path("")), "write_library", || {
        write_library(&compiled).unwrap_or_else(|error| panic!("{error}"));
    });
    compiled.folder
}

pub fn write_library(compiled: &Compiled) -> Result<[PathBuf; 2], ptx_cxx::Error> {
    let folder = &compiled.folder;
    ptx_cxx::write_library("kernels", &compiled.manifest(), &folder.read("kernels.fatbin"), &folder.path(""))
}

/// What `./y.sh test` has fetched.
pub fn tool(variable: &str) -> PathBuf {
    env::var_os(variable).unwrap_or_else(|| panic!("{variable} is not set; run `./y.sh test`")).into()
}

/// clang as a CUDA compiler. Skips the test if `./y.sh test` could not get one.
pub fn clang(folder: &Scratch) -> Command {
    let Some(clang) = env::var_os("CLANGXX") else { skip("there is no clang") };
    let mut command = folder.command(clang);
    let toolkit = dist("lib/cuda").canonicalize().unwrap();
    command.args(["--cuda-gpu-arch=sm_75", "-Wall", "-Wextra", "-Werror", "-Wno-unknown-cuda-version"]);
    command.arg(format!("--cuda-path={}", toolkit.display()));
    // conda keeps the headers apart, and clang includes one of cuRAND's whether or not it is used.
    command.arg("-isystem").arg(toolkit.join(format!("targets/{}-linux/include", env::consts::ARCH)));
    command.arg("-idirafter").arg(folder.write("curand/curand_mtgp32_kernel.h", "").with_file_name(""));
    command
}
