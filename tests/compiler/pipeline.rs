//! The options for debugging the pipeline.

use ptx_tests::{Scratch, assert_mentions, compile, fail, succeed};

use crate::{assert_kernel_works, folder_with_kernel};

#[test]
fn a_skipped_pass_leaves_its_work_undone_and_the_kernel_right() {
    let folder = folder_with_kernel();
    let ptx = |variable: &str, options: &str| {
        let mut rustc = folder.link("k.rs", "k.fatbin");
        rustc.env("RUSTC_CODEGEN_PTX_ARGS", variable).args(["-O", "--emit=link,dep-info=k.d"]);
        succeed(rustc.arg(format!("-Cllvm-args=--verify-each {options}")));
        assert_kernel_works(&folder.path("k.fatbin"));
        assert_mentions(&folder.text("k.d"), &[&format!("# env-dep:RUSTC_CODEGEN_PTX_ARGS={variable}\n")]);
        folder.text("k.ptx")
    };
    assert!(ptx("", "").contains("ld.global.nc"));
    assert!(!ptx("", "--skip=mark-invariant-loads").contains("ld.global.nc"));
    assert!(!ptx("--limit=0", "").contains("ld.global.nc"));
    // As `./y.sh bisect` sets it, with a space that follows another.
    assert!(!ptx(" --limit=0", "--fmad").contains("ld.global.nc"));
}

#[test]
fn the_ir_and_the_counts_are_printed() {
    let options =
        "--print-before=mark-global-pointers --print-after=llvm-infer-address-spaces --count-changes";
    let folder = folder_with_kernel();
    let mut rustc = folder.link("k.rs", "k.ptx");
    let output =
        rustc.args(["-O", &format!("-Cllvm-args={options} --llvm=-print-after=dce")]).output().unwrap();
    let log = String::from_utf8(output.stderr).unwrap();
    let (before, after) = log.split_once("; IR after llvm-infer-address-spaces\n").expect(&log);
    assert!(before.starts_with("; IR before mark-global-pointers\n"), "{log}");
    assert!(!before.contains(", ptr addrspace(1) %") && after.contains(", ptr addrspace(1) %"), "{log}");
    assert_mentions(
        after,
        &["changes: mark-global-pointers 2\n", "changes: form-dp4a 0\n", "IR Dump After DCEPass"],
    );
}

#[test]
fn a_bad_option_or_bad_ir_is_an_error() {
    let folder = folder_with_kernel();
    for (option, message) in [
        ("--skip=nothing", "there is no pass `nothing`"),
        ("--skip=lower-atomics", "`lower-atomics` is required"),
        ("--limit", "it needs a value"),
        ("--limit=few", "it takes a number"),
        ("--run-pass=lower-exits", "its input must be a `.ll` file"),
    ] {
        assert_mentions(&fail(folder.link("k.rs", "k.ptx").arg(format!("-Cllvm-args={option}"))), &[message]);
    }
    folder.write("bad.ll", "define nonsense");
    let message = fail(folder.link("bad.ll", "k.ptx").arg("-Cllvm-args=--run-pass=lower-exits"));
    assert_mentions(&message, &["cannot read `bad.ll`"]);
}

/// The backend spells this attribute in bits. If LLVM gains a kind of memory, it prints that kind as `none`.
#[test]
fn readonly_assembly_may_read_every_kind_of_memory() {
    let source = r#"
        #![no_std]
        #![feature(asm_experimental_arch)]
        #[unsafe(no_mangle)]
        pub unsafe fn read(address: *const u32) -> u32 {
            let value;
            unsafe {
                core::arch::asm!("ld.u32 {}, [{}];", out(reg32) value, in(reg64) address, options(pure, readonly))
            };
            value
        }
    "#;
    let folder = Scratch::new();
    folder.write("k.rs", source);
    succeed(folder.rustc_ptx().args(["k.rs", "--crate-type=rlib", "--emit=llvm-ir"]));
    assert_mentions(&folder.text("k.ll"), &["convergent nounwind willreturn memory(read) }"]);
}

#[test]
fn the_hot_loop_of_a_matrix_product_neither_checks_nor_multiplies_an_index() {
    let source = r#"
        #[unsafe(no_mangle)]
        pub unsafe extern "ptx-kernel" fn k(a: &[f32], b: &[f32], [i, j, k, n]: [usize; 4], c: *mut f32) {
            let mut sum = 0.0;
            for p in 0..k {
                sum += a[i * k + p] * b[p * n + j];
            }
            unsafe { *c = sum }
        }
    "#;
    let ptx = compile(source, &["-O"]).ptx();
    let hot = ptx.split("\n$L__").max_by_key(|block| block.matches("add.rn.f32").count()).unwrap();
    let (label, _) = hot.split_once(':').unwrap();
    let (body, _) = hot.split_once(&format!("bra \t$L__{label};")).expect("the block is a loop");
    assert!(body.matches("add.rn.f32").count() >= 4 && body.matches("setp").count() == 1, "{body}");
    assert!(!body.contains(".lo.s64"), "{body}");
}
