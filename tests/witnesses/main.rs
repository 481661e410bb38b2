//! Kernels of Triton and of CUTLASS, which are known to be right on an H100, as witnesses of the simulator's Hopper.

#![feature(custom_test_frameworks, f16)]
#![test_runner(ptx_tests::harness::run)]

mod triton;

use std::env;

use ptx_tests::{Scratch, assert_mentions, dist, needs_full_run, root, succeed};

#[test]
fn the_warp_specialized_product_of_cutlass_is_right() {
    needs_full_run();
    let folder = Scratch::new();
    let mut nvcc = folder.command("nvcc");
    nvcc.env("CPATH", env::var_os("PTX_TESTS_CUTLASS").expect("`./y.sh test --full` sets it"));
    nvcc.args([
        "-std=c++17",
        "-O1",
        "-DNDEBUG",
        "--expt-relaxed-constexpr",
        "--cudart=shared",
        "-o",
        "cutlass",
    ]);
    succeed(
        nvcc.arg("-gencode=arch=compute_90a,code=[sm_90a,compute_90a]")
            .arg(root("tests/witnesses/cutlass.cu")),
    );
    for seed in ["1", "2", "3"] {
        let mut program = folder.command(folder.path("cutlass"));
        program.env("LD_LIBRARY_PATH", dist("lib/sim")).env("PTX_SIM_CHECK", "all").env("PTX_SIM_SEED", seed);
        assert_mentions(&succeed(&mut program), &["passed"]);
    }
}
