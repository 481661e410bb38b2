//! `rustc-ptx`, plain rustc and plain cargo. The last two use the commands in docs/usage.md.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use ptx_tests::{Scratch, assert_mentions, device, dist, download, root, stream, succeed, threads, upload};

use crate::{assert_kernel_works, folder_with_kernel};

/// The first shell example under a heading of the manual, set up as the manual says.
fn documented(heading: &str, folder: &Scratch) -> Command {
    let manual = fs::read_to_string(root("docs/usage.md")).unwrap();
    let section = manual.split_once(&format!("\n## {heading}\n")).unwrap().1;
    let script = section.split_once("```sh\n").unwrap().1.split_once("```").unwrap().0;
    // Through a link, so that this path too has a space in it.
    symlink(dist(""), folder.path("dist")).unwrap();
    let mut shell = folder.command("sh");
    shell.args(["-ec", script]).env("DIST", folder.path("dist"));
    for variable in ["RUSTC_BOOTSTRAP", "CARGO_TARGET_DIR", "RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS"] {
        shell.env_remove(variable);
    }
    shell
}

#[test]
fn the_manuals_first_kernel_compiles_and_runs() {
    let manual = fs::read_to_string(root("docs/usage.md")).unwrap();
    let folder = Scratch::new();
    folder.write("k.rs", manual.split_once("```rust,ignore\n").unwrap().1.split_once("```").unwrap().0);
    succeed(&mut documented("rustc-ptx", &folder));

    let saxpy = device().load_file(folder.path("k.fatbin")).unwrap().kernel("saxpy").unwrap();
    let (x, mut y) = (upload(&[1.0f32, 2.0, 3.0]), upload(&[0.5f32; 3]));
    // SAFETY: the arguments have the kernel's types, and `y` is as long as `x`.
    unsafe { saxpy.call(stream()).value(2.0f32).slice(&x).pointer_mut(&mut y).launch(threads(32)) }.unwrap();
    assert_eq!(download(&y), [2.5, 4.5, 6.5]);
}

#[test]
fn plain_rustc_builds_a_kernel() {
    let folder = folder_with_kernel();
    succeed(&mut documented("Plain rustc", &folder));
    assert!(folder.read("k.cubin").starts_with(b"\x7fELF"));
    assert_kernel_works(&folder.path("k.ptx"));
}

#[test]
fn plain_cargo_builds_a_kernel() {
    let folder = Scratch::new();
    for file in ["Cargo.toml", "Cargo.lock", "src/lib.rs"] {
        folder.write(file, fs::read(root("example/cargo-kernels").join(file)).unwrap());
    }
    succeed(&mut documented("Cargo", &folder));

    let output = "target/nvptx64-cuda/release";
    assert!(folder.read(&format!("{output}/cargo_kernels.cubin")).starts_with(b"\x7fELF"));
    let mut builds = fs::read_dir(folder.path(&format!("{output}/build/cargo-kernels"))).unwrap();
    let out = builds.next().unwrap().unwrap().path().join("out");
    // This is what makes cargo rebuild after the backend has changed.
    assert_mentions(&fs::read_to_string(out.join("cargo_kernels.d")).unwrap(), &["librustc_codegen_ptx.so"]);

    let module = device().load_file(out.join("cargo_kernels.ptx")).unwrap();
    let collatz = module.kernel("collatz").unwrap();
    let (numbers, mut steps) = (upload(&[1u64, 6, 27, 63_728_127]), upload(&[u32::MAX; 4]));
    // SAFETY: the arguments have the kernel's types, and `steps` is as long as `numbers`.
    unsafe { collatz.call(stream()).slice(&numbers).pointer_mut(&mut steps).launch(threads(32)) }.unwrap();
    // OEIS A006577.
    assert_eq!(download(&steps), [0, 8, 111, 949]);
}

#[test]
fn rustc_ptx_works_through_a_link_with_no_tools_on_the_path() {
    let folder = folder_with_kernel();
    symlink(dist("bin/rustc-ptx"), folder.path("compiler")).unwrap();
    let mut compiler = folder.command(folder.path("compiler"));
    compiler.env_clear().env("PATH", folder.path("nothing"));
    succeed(compiler.args(["k.rs", "--edition=2024", "--crate-type=cdylib", "-O", "-o", "k.fatbin"]));
    assert_kernel_works(&folder.path("k.fatbin"));
}

#[test]
fn rustc_ptx_lets_the_users_target_and_sysroot_win() {
    let folder = Scratch::new();
    folder.write("arguments", "--sysroot\n/from a file\n");
    let sysroot = |arguments: &[&str]| succeed(folder.rustc_ptx().arg("--print=sysroot").args(arguments));
    assert_eq!(sysroot(&[]).trim_end(), dist("").canonicalize().unwrap().to_str().unwrap());
    assert_eq!(sysroot(&["--sysroot", "/two words"]), "/two words\n");
    assert_eq!(sysroot(&["--sysroot=/joined"]), "/joined\n");
    assert_eq!(sysroot(&["@arguments"]), "/from a file\n");

    let target = folder.write("mine.json", fs::read(dist("lib/nvptx64-cuda.json")).unwrap());
    let libraries = succeed(folder.rustc_ptx().arg("--print=target-libdir").arg("--target").arg(target));
    assert_mentions(&libraries, &["rustlib/mine/lib"]);
}

#[test]
fn a_kernel_may_be_extern_gpu_kernel() {
    let folder = folder_with_kernel();
    folder.write("k.rs", folder.text("k.rs").replace("ptx-kernel", "gpu-kernel"));
    succeed(folder.link("k.rs", "k.fatbin").arg("-Zcrate-attr=feature(abi_gpu_kernel)"));
    assert_kernel_works(&folder.path("k.fatbin"));
}
