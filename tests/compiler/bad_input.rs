//! Each mistake gets one message that says what to do, and costs no file.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;

use ptx_tests::{PRELUDE, Scratch, assert_mentions, dist, fail, succeed};

use crate::{KERNEL, folder_with_kernel};

#[track_caller]
fn assert_one_error(stderr: &str, phrases: &[&str]) {
    let errors =
        stderr.lines().filter(|line| line.starts_with("error") && !line.starts_with("error: aborting"));
    assert_eq!(errors.count(), 1, "there is not exactly one error in:\n{stderr}");
    assert_mentions(stderr, phrases);
}

/// Builds `source` to `output` twice, after `spoil` has changed the command: once in an
/// empty folder, which must stay empty, and once over an older build, which must stay whole.
#[track_caller]
fn assert_refused(
    source: &str,
    output: &str,
    spoil: impl Fn(&mut Command) -> &mut Command,
    phrases: &[&str],
) {
    let folder = Scratch::new();
    folder.write("k.rs", format!("{PRELUDE}{source}"));
    assert_one_error(&fail(spoil(&mut folder.link("k.rs", output))), phrases);
    assert_eq!(folder.files(), ["k.rs"]);

    for name in [output, "k.ptx", "k.json"] {
        folder.write(name, format!("the old {name}"));
    }
    let snapshot =
        || -> Vec<_> { folder.files().into_iter().map(|name| (folder.text(&name), name)).collect() };
    let before = snapshot();
    fail(spoil(&mut folder.link("k.rs", output)));
    assert_eq!(snapshot(), before);
}

/// A CUDA toolkit that has only these of the real one's programs, and the flag that selects it.
fn toolkit_with(programs: &[&str]) -> (Scratch, String) {
    let toolkit = Scratch::new();
    fs::create_dir(toolkit.path("bin")).unwrap();
    for part in programs.iter().map(|program| format!("bin/{program}")).chain(["nvvm".to_owned()]) {
        symlink(dist("lib/cuda").join(&part), toolkit.path(&part)).unwrap();
    }
    let flag = format!("-Cllvm-args=--cuda-path={}", toolkit.path("").display());
    (toolkit, flag)
}

#[test]
fn a_missing_ptxas() {
    let (toolkit, flag) = toolkit_with(&[]);
    let searched = toolkit.path("").display().to_string();
    assert_refused(
        KERNEL,
        "k.cubin",
        |rustc| rustc.arg(&flag),
        &["ptxas", searched.trim_end_matches('/'), "help:"],
    );
}

#[test]
fn a_missing_fatbinary() {
    let (_toolkit, flag) = toolkit_with(&["ptxas"]);
    assert_refused(KERNEL, "k.fatbin", |rustc| rustc.arg(&flag), &["fatbinary", "help:"]);
}

#[test]
fn ptx_that_ptxas_refuses() {
    let source = r#"
        #[unsafe(no_mangle)]
        pub extern "ptx-kernel" fn kernel() { unsafe { core::arch::asm!("frobnicate.b32;") } }
    "#;
    let feature = "-Zcrate-attr=feature(asm_experimental_arch)";
    assert_refused(source, "k.cubin", |rustc| rustc.arg(feature), &["ptxas", "frobnicate"]);
}

#[test]
fn an_unknown_architecture() {
    for architecture in ["sm_999", "sm_50", "skylake"] {
        let flag = format!("-Ctarget-cpu={architecture}");
        assert_refused(KERNEL, "k.cubin", |rustc| rustc.arg(&flag), &[architecture, "sm_75", "sm_120"]);
    }
}

#[test]
fn an_unknown_backend_option() {
    assert_refused(KERNEL, "k.cubin", |rustc| rustc.arg("-Cllvm-args=--fmadd"), &["--fmadd", "--cuda-path"]);
}

#[test]
fn a_target_that_is_not_nvptx() {
    let target = "x86_64-unknown-linux-gnu";
    assert_refused(
        KERNEL,
        "k.cubin",
        |rustc| rustc.args(["--target", target]),
        &[target, "nvptx64-cuda.json"],
    );
}

#[test]
fn plain_rustc_without_a_target() {
    let folder = folder_with_kernel();
    let backend = format!("-Zcodegen-backend={}", dist("lib/librustc_codegen_ptx.so").display());
    let mut rustc = folder.command(dist("lib/toolchain/bin/rustc"));
    rustc.env("RUSTC_BOOTSTRAP", "1").args(["k.rs", "--crate-type=cdylib", &backend]);
    assert_one_error(&fail(&mut rustc), &["--target", "nvptx64-cuda.json"]);
    assert_eq!(folder.files(), ["k.rs"]);
}

#[test]
fn an_undefined_symbol() {
    let source = r#"
        unsafe extern "C" { safe fn defined_nowhere(x: u32) -> u32; }
        #[inline(never)]
        fn go_between(x: u32) -> u32 { defined_nowhere(x) + 1 }
        #[unsafe(no_mangle)]
        pub unsafe extern "ptx-kernel" fn first_caller(x: *mut u32) { unsafe { *x = go_between(*x) } }
    "#;
    for output in ["k.ptx", "k.cubin"] {
        assert_refused(
            source,
            output,
            |rustc| rustc.arg("-O"),
            &["defined_nowhere", "go_between", "first_caller"],
        );
    }
}

#[test]
fn parameters_past_the_limit() {
    let kernel =
        |parameters| format!(r#"#[unsafe(no_mangle)] pub extern "ptx-kernel" fn heavy({parameters}) {{}}"#);
    ptx_tests::compile(&kernel("_: [u8; 32764]"), &["-O"]);
    // The second is past the limit only by its padding, and the third must not take long to refuse.
    for parameters in ["_: [u8; 32765]", "_: u8, _: [u64; 4095]", "_: [u8; 1 << 40]"] {
        assert_refused(&kernel(parameters), "k.cubin", |rustc| rustc.arg("-O"), &["heavy", "32764"]);
    }
}

#[test]
fn an_output_folder_that_does_not_exist() {
    let folder = folder_with_kernel();
    assert_one_error(&fail(&mut folder.link("k.rs", "missing/k.cubin")), &["missing"]);
    assert_eq!(folder.files(), ["k.rs"]);
}

/// Loads a backend as rustc does, but has no `librustc_driver` of ours.
const OTHER_RUSTC: &str = r#"
    #include <dlfcn.h>
    #include <stdio.h>
    #include <string.h>
    int main(int count, char **arguments) {
        if (!strcmp(arguments[1], "--version")) return puts("rustc 1.23.4 (another)") < 0;
        void *backend = dlopen(strchr(arguments[1], '=') + 1, RTLD_NOW);
        if (!backend) return puts(dlerror()), 2;
        ((void (*)(void))dlsym(backend, "__rustc_codegen_backend"))();
        return 3;
    }
"#;

#[test]
fn a_toolchain_of_another_version() {
    let folder = folder_with_kernel();
    folder.write("other.c", OTHER_RUSTC);
    succeed(folder.command("cc").args(["other.c", "-o", "rustc", "-ldl"]));

    // The stand-in is there on every machine. Real compilers are tried as well, where there are any.
    let ours = dist("lib/toolchain/bin/rustc").canonicalize().unwrap();
    let from_rustup = folder.command("rustup").args(["toolchain", "list", "--verbose"]).output();
    let from_rustup = from_rustup.map(|output| String::from_utf8(output.stdout).unwrap()).unwrap_or_default();
    let from_rustup = from_rustup
        .lines()
        .filter_map(|line| Some(PathBuf::from(&line[line.find('/')?..]).join("bin/rustc")));
    let compilers =
        [folder.path("rustc"), ours.with_file_name("rustc-official")].into_iter().chain(from_rustup);

    let needed = succeed(folder.command(&ours).arg("--version"));
    let backend = format!("-Zcodegen-backend={}", dist("lib/librustc_codegen_ptx.so").display());
    for compiler in compilers.filter(|compiler| compiler.canonicalize().is_ok_and(|path| path != ours)) {
        let command = || {
            let mut command = folder.command(&compiler);
            command.env("RUSTC_BOOTSTRAP", "1").env_remove("LD_LIBRARY_PATH");
            command
        };
        let found = succeed(command().arg("--version"));
        // cargo's first question to a compiler is a `--print`.
        for request in ["k.rs", "--print=cfg"] {
            let stderr = fail(command().args([&backend, request]));
            assert_one_error(&stderr, &[&format!("needs {}", needed.trim()), found.trim(), "help:"]);
        }
    }
    assert_eq!(folder.files(), ["k.rs", "other.c", "rustc"]);
}

#[test]
fn a_loader_copied_away_from_its_backend() {
    let folder = folder_with_kernel();
    let copy =
        folder.write("librustc_codegen_ptx.so", fs::read(dist("lib/librustc_codegen_ptx.so")).unwrap());
    let stderr = fail(folder.link("k.rs", "k.ptx").arg(format!("-Zcodegen-backend={}", copy.display())));
    assert_one_error(&stderr, &["backend/librustc_codegen_ptx.so", "help:"]);
}
