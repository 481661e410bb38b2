//! Which stream the stubs launch on, and what their launches wait for.

use ptx_tests::{Scratch, needs_simulator, succeed};

use crate::packages::LIBRARY;
use crate::support::*;

#[test]
fn the_stubs_follow_the_default_stream_and_wait_for_no_other() {
    // A GPU may run independent streams through one of its few hardware queues.
    needs_simulator("streams that never hold each other up");
    needs_cuda_13();
    for default in ["legacy", "per-thread"] {
        let (folder, library) = (Scratch::new(), &*LIBRARY);
        let mut compile = nvcc(&folder);
        compile
            .args(["--default-stream", default, "--cudart=shared", "-o", "main", "-I"])
            .arg(quoted(library.with_file_name("")));
        succeed(compile.arg(program("streams.cu")).arg(library));
        assert_eq!(succeed(&mut simulated(&folder, "main")), "passed\n", "{default}");
    }
}
