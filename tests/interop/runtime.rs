//! The stand-in for NVIDIA's CUDA runtime.

use std::process::Command;

use ptx_tests::{Scratch, dist, succeed};

use crate::support::*;

const PRINTED: &str = "block 0 says hello\nblock 0 says hello\npassed\n";

fn build(folder: &Scratch) -> Command {
    let mut command = nvcc_for_device(folder);
    command.args(["--no-device-link", "-o", "main"]).arg(program("runtime.cu"));
    command
}

/// On a GPU this shows that the program expects of the stand-in what NVIDIA's runtime does.
#[test]
fn a_cuda_program_runs_on_the_shared_runtime() {
    needs_cuda_13();
    let folder = Scratch::new();
    succeed(build(&folder).arg("--cudart=shared"));
    assert_needs_the_runtime(&folder, "main");
    assert_eq!(succeed(&mut launched(&folder, "main")), PRINTED);
}

#[test]
fn a_cuda_program_runs_on_the_static_stand_in() {
    needs_cuda_13();
    let folder = Scratch::new();
    succeed(build(&folder).arg("-L").arg(quoted(dist("lib/sim"))));
    assert_eq!(succeed(&mut simulated(&folder, "main")), PRINTED);
}

/// NVIDIA's library names its errors without a driver.
#[test]
fn errors_have_nvidias_names() {
    needs_cuda_13();
    let folder = Scratch::new();
    let source = r#"
        #include <stdio.h>
        const char *cudaGetErrorName(int);
        int main(void) { for (int code = 0; code < 1000; code++) puts(cudaGetErrorName(code)); }
    "#;
    folder.write("names.c", source);
    succeed(folder.command("cc").args(["names.c", "-o", "names", "-lcudart", "-L"]).arg(nvidia_libraries()));
    let theirs = succeed(simulated(&folder, "names").env("LD_LIBRARY_PATH", nvidia_libraries()));
    let ours = succeed(&mut simulated(&folder, "names"));
    let known: Vec<_> =
        ours.lines().zip(theirs.lines()).filter(|(name, _)| name.starts_with("cuda")).collect();
    assert!(known.len() > 50 && ours != theirs);
    assert!(known.iter().all(|(ours, theirs)| ours == theirs), "{known:?}");
}
