//! Ways to start the compiler, what it writes, and how it refuses bad input.

#![feature(custom_test_frameworks)]
#![test_runner(ptx_tests::harness::run)]

mod bad_input;
mod c_twins;
mod device_library;
mod harness;
mod hopper;
mod invocation;
mod machine_code;
mod many_crates;
mod outputs;
mod pipeline;
mod resources;
mod set_up;

use std::path::Path;

use ptx_tests::{PRELUDE, Scratch, device, download, stream, threads, upload};

/// A kernel that calls into `core`, so that building it needs the sysroot.
const KERNEL: &str = r#"
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn digits(offset: u8, numbers: &[u32], out: *mut u32) {
    let i = thread();
    unsafe { *out.add(i) = numbers[i].ilog10() + u32::from(offset) }
}
"#;

/// A folder with the kernel in `k.rs`.
fn folder_with_kernel() -> Scratch {
    let folder = Scratch::new();
    folder.write("k.rs", format!("{PRELUDE}{KERNEL}"));
    folder
}

/// Loads a build of [`KERNEL`], and checks what it computes.
#[track_caller]
fn assert_kernel_works(module: &Path) {
    let kernel = device().load_file(module).unwrap().kernel("digits").unwrap();
    let (numbers, mut out) = (upload(&[9u32, 10, 99_999, u32::MAX]), upload(&[0u32; 4]));
    // SAFETY: the arguments have the kernel's types, and each thread has an element.
    unsafe { kernel.call(stream()).value(1u8).slice(&numbers).pointer_mut(&mut out).launch(threads(4)) }
        .unwrap();
    assert_eq!(download(&out), [1, 2, 5, 10]);
}
