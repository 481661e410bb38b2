//! The stubs choose an entry as the Rust launcher does.

use ptx_tests::{Scratch, attempt_with_stderr, needs_simulator};

use crate::packages::LIBRARY;
use crate::support::*;

#[test]
fn the_stubs_take_the_specialized_entry_where_its_facts_hold() {
    needs_simulator("counters that name the entry");
    needs_cuda_13();
    let (folder, library) = (Scratch::new(), &*LIBRARY);
    let mut compile = nvcc(&folder);
    compile.args(["--cudart=shared", "-o", "main", "-I"]).arg(library.with_file_name(""));
    ptx_tests::succeed(compile.arg(program("specialized.cu")).arg(library));
    let (printed, log) =
        attempt_with_stderr(simulated(&folder, "main").env("PTX_SIM_COUNTERS", "1")).unwrap();
    assert_eq!(printed, "passed\n");
    let launches = log.lines().map(|line| {
        let launch: serde_json::Value = serde_json::from_str(line).unwrap();
        (launch["kernel"] == "add_rows$specialized", launch["grid"][0].as_u64().unwrap())
    });
    // The first has a thread for every four elements.
    assert_eq!(
        Vec::from_iter(launches),
        [(true, 196), (true, 196), (false, 781), (false, 782), (false, 782)]
    );
}
