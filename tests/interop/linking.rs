//! Device code from nvcc as the backend's input, and the backend's output as `nvlink`'s.

use std::sync::LazyLock;

use ptx_host::Manifest;
use ptx_tests::{
    PRELUDE, Scratch, assert_mentions, compile, download, fail, needs_architecture, stream, succeed, threads,
    upload,
};

use crate::support::*;

const CALLER: &str = r#"
    #[repr(C)]
    pub struct Mixed { small: i8, wide: f64, tail: [i16; 3] }

    unsafe extern "C" {
        fn cxx_scale(value: Mixed, depth: i32) -> Mixed;
        static mut cxx_calls: u32;
    }

    #[unsafe(no_mangle)]
    pub static RUST_OFFSET: u32 = 100;

    #[unsafe(no_mangle)]
    pub extern "C" fn rust_negate(value: Mixed) -> Mixed {
        Mixed { small: -value.small, ..value }
    }

    #[unsafe(no_mangle)]
    pub unsafe extern "ptx-kernel" fn k(out: *mut [f64; 4]) {
        unsafe {
            let got = cxx_scale(Mixed { small: 7, wide: 0.5, tail: [1, 2, -3] }, 2);
            *out = [got.small.into(), got.wide, got.tail[2].into(), cxx_calls.into()];
        }
    }
"#;

/// `helpers.cu` as PTX, and as an object and an archive for two architectures.
static HELPERS: LazyLock<Scratch> = LazyLock::new(|| {
    let (folder, source) = (Scratch::new(), program("helpers.cu"));
    succeed(nvcc(&folder).args(["-rdc=true", "-ptx", "-lineinfo"]).arg(&source));
    succeed(nvcc(&folder).args(["-dc", "-gencode=arch=compute_90,code=compute_90"]).arg(&source));
    succeed(folder.command("ar").args(["crs", "libhelpers.a", "helpers.o"]));
    folder
});

fn link_arg(name: &str) -> String {
    format!("-Clink-arg={}", HELPERS.path(name).display())
}

#[test]
fn a_kernel_calls_what_nvcc_compiled() {
    let text = HELPERS.text("helpers.ptx");
    HELPERS.write("saved on windows.ptx", format!("\u{feff}{}", text.replace('\n', "\r\n")));
    let inputs =
        [("helpers.ptx", "-Cdebuginfo=2"), ("saved on windows.ptx", "-O"), ("helpers.o", "-Copt-level=3")];
    inputs.into_iter().for_each(|(input, flag)| assert_calls_into(input, flag));
}

#[test]
fn a_kernel_calls_into_an_archive_for_other_architectures() {
    needs_architecture(80);
    assert_calls_into("libhelpers.a", "-Ctarget-cpu=sm_80");
}

fn assert_calls_into(input: &str, flag: &str) {
    let compiled = compile(CALLER, &[flag, &link_arg(input)]);
    let mut out = upload(&[0f64; 4]);
    // SAFETY: the kernel takes a pointer to four doubles.
    unsafe { compiled.kernel("k").call(stream()).pointer_mut(&mut out).launch(threads(1)) }.unwrap();
    assert_eq!(download(&out), [-7.0, 62.5, 297.0, 43.0], "{input}");
    assert!(!compiled.ptx().contains("cxx_unused"));
    assert!(compiled.manifest().cubins[0].kernels[0].recursion.is_some(), "`cxx_scale` recurses");
}

#[test]
fn private_names_may_be_the_same_in_two_inputs() {
    let folder = Scratch::new();
    for (name, number) in [("first", 1), ("second", 2)] {
        let text = format!(
            ".version 7.8\n.target sm_75\n.address_size 64\n.global .u32 k = {number};
            .visible .func (.param .b32 out) {name}() {{
                .reg .b32 %r; ld.global.u32 %r, [k]; /* }} */ st.param.b32 [out], %r; ret;
            }}"
        );
        folder.write(name, text);
    }
    let source = r#"
        unsafe extern "C" { safe fn first() -> u32; safe fn second() -> u32; }
        #[unsafe(no_mangle)]
        pub extern "ptx-kernel" fn k(out: &mut u32) { *out = first() * 10 + second() }
    "#;
    let [first, second] =
        ["first", "second"].map(|name| format!("-Clink-arg={}", folder.path(name).display()));
    let mut out = upload(&[0u32]);
    let kernel = compile(source, &["-O", &first, &second]).kernel("k");
    // SAFETY: the kernel takes a pointer to one word, and one thread runs.
    unsafe { kernel.call(stream()).pointer_mut(&mut out).launch(threads(1)) }.unwrap();
    assert_eq!(download(&out), [12]);
}

#[test]
fn nvlink_takes_a_relocatable_module() {
    let folder = Scratch::new();
    folder.write("k.rs", format!("{PRELUDE}{CALLER}"));
    let refusal = fail(&mut folder.link("k.rs", "k.cubin"));
    assert_mentions(&refusal, &["undefined symbol `cxx_scale`", "k.rs:", "--relocatable", "-Clink-arg"]);

    folder.write("rest.cu", r#"extern "C" __device__ int nowhere() { return 0; }"#);
    succeed(nvcc(&folder).args(["-rdc=true", "-cubin", "rest.cu"]));
    succeed(folder.link("k.rs", "k.cubin").args(["-O", "-Cllvm-args=--relocatable"]));
    assert!(Manifest::from_json(&folder.text("k.json")).unwrap().interface.relocatable);
    let mut nvlink = folder.command("nvlink");
    nvlink.args(["-arch=sm_75", "-o", "all.cubin", "k.cubin", "rest.cubin"]).arg(HELPERS.path("helpers.o"));
    succeed(&mut nvlink);
    let code = succeed(folder.command("cuobjdump").args(["--dump-sass", "all.cubin"]));
    assert_mentions(&code, &["Function : k\n", "Function : cxx_scale\n", "Function : rust_negate\n"]);
}

#[test]
fn inputs_that_do_not_fit_are_refused() {
    let folder = Scratch::new();
    let ptx = HELPERS.text("helpers.ptx");
    folder.write("helpers.ptx", &ptx);
    folder.write("newer.ptx", ptx.replace("sm_75", "sm_90"));
    folder.write("short.ptx", &ptx[..ptx.rfind("ret;").unwrap()]);
    folder.write("empty.ptx", "");
    folder.write("host.c", "int x;");
    succeed(folder.command("cc").args(["-c", "host.c"]));
    succeed(folder.command("ptxas").args(["-c", "-arch=sm_75", "helpers.ptx", "-o", "code.cubin"]));

    let twice = r#"#[unsafe(no_mangle)] pub extern "C" fn cxx_unused() -> i32 { 0 }"#;
    let cases: [(&str, String, &[&str]); 9] = [
        (
            "helpers.ptx",
            CALLER.replace("depth: i32", "depth: i64"),
            &["`cxx_scale` do not agree", "8, 8)", "8, 4)"],
        ),
        (
            "helpers.ptx",
            CALLER.replace("RUST_OFFSET", "OTHER"),
            &["undefined symbol `RUST_OFFSET`, used in helpers.ptx"],
        ),
        (
            "helpers.ptx",
            CALLER.to_owned() + twice,
            &["`cxx_unused` is defined by both the Rust code and helpers.ptx"],
        ),
        ("newer.ptx", CALLER.to_owned(), &["it is for sm_90, and the target is sm_75"]),
        ("short.ptx", CALLER.to_owned(), &["`short.ptx`", "is cut short"]),
        ("empty.ptx", CALLER.to_owned(), &["does not start with `.version`"]),
        ("absent.ptx", CALLER.to_owned(), &["cannot read `absent.ptx`"]),
        ("host.o", CALLER.to_owned(), &["`host.o`: it holds no PTX"]),
        ("code.cubin", CALLER.to_owned(), &["it holds no PTX", "nvlink"]),
    ];
    for (input, source, phrases) in cases {
        folder.write("k.rs", format!("{PRELUDE}{source}"));
        assert_mentions(&fail(folder.link("k.rs", "k.ptx").arg(format!("-Clink-arg={input}"))), phrases);
        assert!(!folder.path("k.ptx").exists());
    }
}

#[test]
fn cargo_is_told_of_an_input() {
    let compiled = compile(CALLER, &["--emit=link,dep-info=k.d", &link_arg("helpers.o")]);
    assert_mentions(&compiled.folder.text("k.d"), &["helpers.o"]);
}
