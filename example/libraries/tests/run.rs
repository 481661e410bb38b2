//! Both examples on the simulator, with mocks of the libraries. The archive for a GPU has them with the real ones.

use std::env;

use ptx_tests::{Scratch, dist, succeed};

#[test]
fn they_agree_with_the_cpu() {
    let folder = Scratch::new();
    folder.write("mocks.c", include_str!("mocks.c"));
    let run = |arguments: &[&str]| {
        let mut program = folder.command(env!("CARGO_BIN_EXE_ptx-libraries"));
        program.env("LD_LIBRARY_PATH", env::join_paths([folder.path(""), dist("lib/sim")]).unwrap());
        succeed(program.env("PTX_SIM_DEVICES", "3").env("PTX_SIM_CHECK", "all").args(arguments))
    };
    for library in ["cublas", "nccl"] {
        assert!(run(&[library]).starts_with("skipped: "));
        let mut cc = folder.command("cc");
        succeed(
            cc.args(["-shared", "-fPIC", "mocks.c", "-o", &format!("lib{library}.so")])
                .arg(dist("lib/sim/libcuda.so.1")),
        );
        let output = run(&[library, "--anyway"]);
        assert!(output.ends_with("All results equal the CPU's\n"), "{output}");
        assert_eq!(output.matches("has the whole histogram").count(), if library == "nccl" { 3 } else { 0 });
    }
}
