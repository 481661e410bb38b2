//! The stubs choose an entry as the Rust launcher does.

use ptx_tests::{Scratch, needs_simulator};

use crate::packages::LIBRARY;
use crate::support::*;

#[test]
fn the_stubs_take_the_specialized_entry_where_its_facts_hold() {
    needs_simulator("counters that name the entry");
    needs_cuda_13();
    let (folder, library) = (Scratch::new(), &*LIBRARY);
    let mut compile = nvcc(&folder);
    compile.args(["--cudart=shared", "-o", "main", "-I"]).arg(quoted(library.with_file_name("")));
    ptx_tests::succeed(compile.arg(program("specialized.cu")).arg(library));
    let printed =
        ptx_tests::succeed(simulated(&folder, "main").env("PTX_SIM_COUNTERS", folder.path("counts")));
    assert_eq!(printed, "passed\n");
    let counts = folder.text("counts");
    let launches = counts.lines().map(|line| {
        let launch: serde_json::Value = serde_json::from_str(line).unwrap();
        (launch["kernel"] == "add_rows$specialized", launch["grid"][0].as_u64().unwrap())
    });
    // The first has a thread for every four elements.
    assert_eq!(
        Vec::from_iter(launches),
        [(true, 196), (true, 196), (false, 781), (false, 782), (false, 782)]
    );
}
