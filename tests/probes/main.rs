//! What we assume of a GPU and no manual promises, and where the simulator may differ from one.
//!
//! Each probe spells out its instructions, so it shows the device and `ptxas` rather than our code. On the
//! simulator a pass only says that it agrees with the assumption. docs/hardware.md lists what rests on each.

#![feature(custom_test_frameworks)]
#![test_runner(ptx_tests::harness::run)]

mod arithmetic;
mod memory;
mod threads;

use ptx_host::LaunchConfig;
use ptx_tests::{Compiled, compile, download, in_own_process, stream, upload};

/// A module whose kernel `k` has this body, which sees `data: *mut u32`, `asm!`, and its thread's `tid`.
fn kernel(body: &str) -> Compiled {
    let source = format!(
        r#"
        use core::arch::{{asm, nvptx}};
        #[unsafe(no_mangle)]
        pub unsafe extern "ptx-kernel" fn k(data: *mut u32) {{
            let tid = nvptx::_thread_idx_x() as u32;
            {body}
        }}
        "#
    );
    compile(&source, &["-O", "-Awarnings", "-Zcrate-attr=feature(asm_experimental_arch)"])
}

fn shape(blocks: u32, threads: u32) -> LaunchConfig {
    LaunchConfig { grid_dim: (blocks, 1, 1), block_dim: (threads, 1, 1), shared_mem_bytes: 0 }
}

/// What the kernel makes of the data.
fn run(kernel: &Compiled, shape: LaunchConfig, data: &[u32]) -> Vec<u32> {
    let mut data = upload(data);
    // SAFETY: each probe gives its kernel as many words as it uses.
    unsafe { kernel.kernel("k").call(stream()).pointer_mut(&mut data).launch(shape) }.unwrap();
    download(&data)
}

/// Puts a fact that nothing rests on into the archive's report.
fn observe(fact: std::fmt::Arguments<'_>) {
    eprintln!("observed: {fact}");
}

/// Runs in a process of its own, and repeats what that observes.
fn isolated(body: impl FnOnce()) {
    in_own_process(body)
        .lines()
        .filter(|line| line.starts_with("observed: "))
        .for_each(|line| eprintln!("{line}"));
}
