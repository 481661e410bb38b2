//! One process that compiles many crates, as a language server or a build daemon does.

use ptx_tests::{PRELUDE, Scratch, dist, succeed};

/// Runs the compiler 100 times, and counts LLVM's contexts by interposing the two functions
/// that make and destroy them. A context owns its modules, so none of those outlives it.
const DRIVER: &str = r#"
    #![feature(rustc_private)]
    extern crate rustc_driver;

    use std::ffi::{CStr, c_char, c_void};
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    static CREATED: AtomicUsize = AtomicUsize::new(0);
    static DISPOSED: AtomicUsize = AtomicUsize::new(0);

    unsafe extern "C" {
        fn dlsym(handle: isize, name: *const c_char) -> *mut c_void;
    }

    unsafe fn real<F>(name: &CStr) -> F {
        const RTLD_NEXT: isize = -1;
        unsafe { std::mem::transmute_copy(&dlsym(RTLD_NEXT, name.as_ptr())) }
    }

    #[unsafe(no_mangle)]
    unsafe extern "C" fn LLVMContextCreate() -> usize {
        CREATED.fetch_add(1, SeqCst);
        unsafe { real::<extern "C" fn() -> usize>(c"LLVMContextCreate")() }
    }

    #[unsafe(no_mangle)]
    unsafe extern "C" fn LLVMContextDispose(context: usize) {
        DISPOSED.fetch_add(1, SeqCst);
        unsafe { real::<extern "C" fn(usize)>(c"LLVMContextDispose")(context) }
    }

    struct Plain;
    impl rustc_driver::Callbacks for Plain {}

    fn main() {
        for index in 0..100 {
            let source = if index % 10 == 9 { "broken.rs" } else { "k.rs" };
            let own = [source.to_owned(), format!("--crate-name=k{index}"), format!("-ok{index}.ptx")];
            let arguments: Vec<String> = std::env::args().chain(own).collect();
            let result = rustc_driver::catch_fatal_errors(|| rustc_driver::run_compiler(&arguments, &mut Plain));
            assert_eq!(result.is_ok(), source == "k.rs");
        }
        println!("contexts: {} {}", CREATED.load(SeqCst), DISPOSED.load(SeqCst));
    }
"#;

#[test]
fn a_hundred_crates_leave_no_llvm_context_behind() {
    let folder = Scratch::new();
    let kernel = |body| {
        format!(
            r#"{PRELUDE} #[unsafe(no_mangle)] pub unsafe extern "ptx-kernel" fn k(x: &mut [u32]) {{ {body} }}"#
        )
    };
    folder.write("k.rs", kernel("x[thread()] += 1"));
    folder.write("broken.rs", kernel(r#"unsafe extern "C" { safe fn nowhere() -> u32; } x[0] = nowhere()"#));
    folder.write("driver.rs", DRIVER);
    let toolchain = dist("lib/toolchain");
    succeed(folder.command(toolchain.join("bin/rustc")).env("RUSTC_BOOTSTRAP", "1").args([
        "--edition=2024",
        "driver.rs",
        "-Zexport-executable-symbols",
        "-Clink-arg=-rdynamic",
    ]));

    let mut driver = folder.command(folder.path("driver"));
    driver.env("RUSTC_BOOTSTRAP", "1").env("LD_LIBRARY_PATH", toolchain.join("lib"));
    driver.args(["--edition=2024", "--crate-type=cdylib", "-O", "-Zunstable-options"]);
    driver.arg(format!("-Zcodegen-backend={}", dist("lib/librustc_codegen_ptx.so").display()));
    driver.arg("--target").arg(dist("lib/nvptx64-cuda.json")).arg("--sysroot").arg(dist(""));
    let output = succeed(&mut driver);
    let counts = output.lines().find_map(|line| line.strip_prefix("contexts: ")).unwrap();
    let (created, disposed) = counts.split_once(' ').unwrap();
    assert!(created.parse::<usize>().unwrap() >= 100, "the counters are not in the way: {counts}");
    assert_eq!(created, disposed);
    assert!(folder.text("k98.ptx").contains(".entry k("));
}
