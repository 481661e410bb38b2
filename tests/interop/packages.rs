//! `cargo ptx build --lib-c`, and the programs and examples that use what it writes.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use ptx_tests::{Scratch, architecture, assert_mentions, device, dist, fail, root, succeed};

use crate::support::*;

/// All packages build here, and so share their dependencies.
pub fn target_dir() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("interop")
}

pub fn built(name: &str) -> PathBuf {
    target_dir().join("release").join(name)
}

/// A package with the dependencies of `kernels/`.
pub fn package(name: &str, options: &str, source: &str) -> Scratch {
    let (folder, manifest) = (Scratch::new(), include_str!("kernels/Cargo.toml").replace("mixed-bag", name));
    folder.write("Cargo.toml", manifest.replace("../../../", &root("").display().to_string()) + options);
    folder.write("Cargo.lock", include_str!("kernels/Cargo.lock"));
    folder.write("build.rs", include_str!("kernels/build.rs"));
    folder.write("src/lib.rs", source);
    folder
}

fn build_debug_library(package: &Path) -> Command {
    let mut cargo = Command::new("cargo");
    cargo.args(["ptx", "build", "--lib-c", "--arch=sm_75,sm_90", "--target-dir"]);
    cargo.arg(target_dir()).current_dir(package);
    cargo
}

fn build_library(package: &Path) -> Command {
    let mut cargo = build_debug_library(package);
    cargo.arg("--release");
    cargo
}

pub static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
    succeed(&mut build_library(&root("tests/interop/kernels")));
    built("libmixed_bag.a")
});

fn assert_launches_pass(folder: &Scratch) {
    assert_needs_the_runtime(folder, "main");
    assert_eq!(succeed(&mut launched(folder, "main")), "passed\n");
    // The simulator can be either architecture of the library, which differ in their parameters' offsets.
    if device().is_simulator() && architecture() == "sm_75" {
        assert_eq!(succeed(simulated(folder, "main").env("PTX_SIM_ARCH", "sm_75")), "passed\n");
    }
}

fn compile_launches(library: &Path) -> Scratch {
    let folder = Scratch::new();
    let mut compile = nvcc_for_device(&folder);
    compile.args(["-c", "-Werror=all-warnings", "-Xcompiler=-Wall,-Wextra,-Wno-psabi", "-I"]);
    succeed(compile.arg(quoted(library.with_file_name(""))).arg(program("launches.cu")));
    succeed(nvcc_for_device(&folder).args(["launches.o", "-o", "main", "--cudart=shared"]).arg(library));
    folder
}

#[test]
fn nvcc_launches_rust_kernels() {
    let folder = compile_launches(&LIBRARY);
    succeed(nvcc_for_device(&folder).args(["launches.o", "-o", "static"]).arg(&*LIBRARY));
    needs_cuda_13();
    assert_launches_pass(&folder);
}

#[test]
fn the_header_states_a_cluster_and_leaves_out_a_pipeline() {
    let source = "use ptx_device::{kernel, pipeline::*}; ptx_device::embed!();
        #[kernel(cluster = 4)] pub fn together() {}
        #[kernel] pub fn staged(_ring: Pipeline<Swizzled<i8, 64, 64>, 2>) {}";
    let output = build_library(&package("staging", "", source).path("")).output().unwrap();
    assert_mentions(&String::from_utf8_lossy(&output.stderr), &["C++ cannot call the kernel `staged`"]);
    let header = std::fs::read_to_string(built("staging.h")).unwrap();
    assert!(header.contains("whole clusters of 4 x 1 x 1 blocks") && !header.contains("staged"), "{header}");
}

#[test]
fn nvcc_launches_the_kernels_of_a_debug_build() {
    succeed(&mut build_debug_library(&root("tests/interop/kernels")));
    let folder = compile_launches(&target_dir().join("debug/libmixed_bag.a"));
    needs_cuda_13();
    assert_launches_pass(&folder);
}

#[test]
fn clang_launches_rust_kernels() {
    let (folder, library) = (Scratch::new(), &*LIBRARY);
    needs_cuda_13();
    let mut clang = clang(&folder);
    clang.arg("-I").arg(built("")).arg(program("launches.cu")).arg(library);
    // The newer driver links through a program that is packaged apart.
    succeed(clang.args(["--no-offload-new-driver", "-o", "main", "-lcudart", "-L"]).arg(nvidia_libraries()));
    assert_launches_pass(&folder);
}

#[test]
fn cuobjdump_lists_every_architecture() {
    for file in [LIBRARY.clone(), built("mixed_bag.fatbin")] {
        let listing = succeed(Command::new("cuobjdump").args(["--list-elf", "--list-ptx"]).arg(file));
        assert_mentions(&listing, &["sm_75.cubin", "sm_90.cubin", "sm_75.ptx", "sm_90.ptx"]);
    }
}

fn python(script: &Path, fatbin: &str) -> String {
    let packages = tool("PTX_TESTS_PYTHONPATH");
    let mut python = Command::new("python3");
    python.env("PYTHONPATH", std::env::join_paths([packages, root("example/python")]).unwrap());
    succeed(python.env("LD_LIBRARY_PATH", dist("lib/sim")).arg("-B").arg(script).arg(built(fatbin)))
}

#[test]
fn python_launches_rust_kernels() {
    LazyLock::force(&LIBRARY);
    let expected = "\
[2.5, 2.0, 1.0]
[6.0, 0.0, 90000.0]
96
areas, src/lib.rs:33: index out of bounds: the len is 1 but the index is 1 None
limit returned an error {'index': 2, 'by': 5}
OverflowError
TypeError
ValueError
ValueError
take_turn, src/lib.rs:66: no turns left None
";
    assert_eq!(python(&program("launches.py"), "mixed_bag.fatbin"), expected);
}

#[test]
fn the_cmake_and_python_examples_run() {
    // After four steps of half a second, the particle has fallen 2 + 4 + 6 + 8.
    let expected = "\
on ptx-sim (simulated sm_90)
particle 999 is at x = 1001, height 80
heights, src/lib.rs:42: index out of bounds: the len is 1000 but the index is 1000
";
    let (folder, cmake) = (Scratch::new(), tool("PTX_TESTS_CMAKE"));
    let mut configure = folder.command(&cmake);
    configure
        .arg("-S")
        .arg(root("example/cmake"))
        .arg(format!("-DRUST_TARGET_DIR={}", target_dir().display()));
    succeed(&mut configure);
    succeed(folder.command(&cmake).args(["--build", "."]));
    assert_eq!(python(&root("example/python/main.py"), "particles.fatbin"), expected);
    needs_cuda_13();
    assert_eq!(succeed(&mut simulated(&folder, "particles")), expected);
}

/// The package links one C++ function in itself, and leaves another to `nvlink`.
#[test]
fn a_relocatable_package_and_cxx_call_each_other() {
    let options = "[package.metadata.ptx]\nrelocatable = true\nlink = ['cxx/merged.ptx']\n";
    let folder = package("both-ways", options, include_str!("programs/both_ways.rs"));
    folder.write("cxx/merged.cu", r#"extern "C" __device__ float merged_half(float x) { return x / 2; }"#);
    succeed(nvcc(&folder).args(["-rdc=true", "-ptx", "cxx/merged.cu", "-o", "cxx/merged.ptx"]));
    succeed(&mut build_library(&folder.path("")));

    let mut compile = nvcc(&folder);
    compile.args(["-rdc=true", "--cudart=shared", "-gencode=arch=compute_90,code=sm_90", "-o", "main", "-I"]);
    succeed(
        compile
            .arg(quoted(built("")))
            .arg(program("both_ways.cu"))
            .arg(built("libboth_ways.a"))
            .arg(&*LIBRARY),
    );
    // The stand-in runs the PTX, so this is what shows that a GPU would find the kernel and its callee.
    let code = succeed(folder.command("cuobjdump").args(["--dump-sass", "--gpu-architecture=sm_90", "main"]));
    assert_mentions(&code, &["Function : lengths\n", "Function : cxx_length\n", "Function : rust_stretch\n"]);
    needs_cuda_13();
    assert_eq!(succeed(&mut launched(&folder, "main")), "passed\n");
}

#[test]
fn a_view_of_a_type_without_a_c_layout_is_refused() {
    let source = "#![no_std]
        use ptx_device::prelude::*;
        ptx_device::embed!();
        #[derive(Clone, Copy, DeviceCopy)]
        pub struct Plain(u8, u32);
        #[kernel]
        pub fn k(_out: Elements<Plain>) {}
    ";
    let refusal = fail(&mut build_library(&package("no-layout", "", source).path("")));
    assert_mentions(&refusal, &["error: `Plain` has no C layout", "a view", "of `k`", "add `#[repr(C)]`"]);
    assert!(!built("no_layout.h").exists());
}
