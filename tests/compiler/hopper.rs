//! What kernels that write Hopper's instructions by hand need of the backend.

use ptx_tests::{
    PRELUDE, Scratch, assert_mentions, attempt_with_stderr, compile, download, stream, threads, upload,
};

const ASM: &str = "-Zcrate-attr=feature(asm_experimental_arch)";

const TENSOR_COPY: &str = r#"
#[repr(C, align(64))]
pub struct Map([u64; 16]);

#[inline(never)]
unsafe fn load(map: &Map, to: u32) {
    unsafe {
        core::arch::asm!(
            "cp.async.bulk.tensor.1d.shared::cta.global.mbarrier::complete_tx::bytes [{0}], [{1}, {{0}}], [{0}];",
            in(reg32) to, in(reg64) map,
        );
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn k(_empty: (), to: u32, maps: [Map; 2]) {
    unsafe { load(&maps[to as usize % 2], to) }
}
"#;

#[test]
fn a_borrowed_parameter_stays_in_place_and_assembly_raises_the_version() {
    let inlined = TENSOR_COPY.replace("inline(never)", "inline(always)");
    for (source, level) in
        [(TENSOR_COPY, "-Copt-level=0"), (TENSOR_COPY, "-Copt-level=3"), (&inlined, "-Copt-level=3")]
    {
        let compiled = compile(source, &["-Ctarget-cpu=sm_90", ASM, level]);
        let ptx = compiled.ptx();
        assert_mentions(&ptx, &["\n.version 8.6\n", "cvta.param"]);
        assert!(!ptx.contains(".local .align 64"), "{ptx}");
        assert_eq!(compiled.manifest().ptx_version, "8.6");
        ptx_tests::succeed(compiled.folder.link("kernels.rs", "alone.ptx").args([
            "-Ctarget-cpu=sm_90",
            ASM,
            level,
        ]));
        assert_mentions(&compiled.folder.text("alone.ptx"), &["\n.version 8.6\n"]);
    }
}

#[test]
fn each_thread_changes_its_own_copy_of_a_parameter() {
    let source = r#"
        use core::cell::Cell;
        use core::hint::black_box;

        #[inline(never)]
        fn consume(mut values: [u32; 40]) -> u32 {
            black_box(&mut values)[3] += thread() as u32;
            black_box(&values)[3]
        }

        #[unsafe(no_mangle)]
        pub unsafe extern "ptx-kernel" fn k(read: [u32; 40], mut changed: [u32; 40], cells: [Cell<u32>; 40], moved: [u32; 40], out: *mut [u32; 4]) {
            black_box(&mut changed)[3] += thread() as u32;
            black_box(&cells)[3].update(|value| value + thread() as u32);
            black_box((&changed, &moved));
            unsafe { *out.add(thread()) = [black_box(&read)[thread()], changed[3], cells[3].get(), consume(moved)] }
        }
    "#;
    for level in ["-Copt-level=0", "-Copt-level=3"] {
        let (kernel, mut out) = (compile(source, &[level]).kernel("k"), upload(&[0u32; 8]));
        let values: [u32; 40] = std::array::from_fn(|at| 10 * at as u32);
        let call = (0..4).fold(kernel.call(stream()), |call, _| call.value(values));
        // SAFETY: the arguments have the kernel's layouts, and each thread has an element.
        unsafe { call.pointer_mut(&mut out).launch(threads(2)) }.unwrap();
        assert_eq!(download(&out), [0, 30, 30, 30, 10, 31, 31, 31]);
    }
}

#[test]
fn a_serialized_product_is_a_warning_at_its_line() {
    let source = r#"
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn k(a: u64, steps: u32, out: *mut [f32; 4]) {
    let mut sums = [0.0f32; 4];
    unsafe {
        for _ in 0..steps {
            core::arch::asm!("wgmma.fence.sync.aligned;");
            core::arch::asm!( // The product.
                "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {{{}, {}, {}, {}}}, {a}, {a}, 1, 1, 1, 0, 0;",
                inout(reg32) sums[0], inout(reg32) sums[1], inout(reg32) sums[2], inout(reg32) sums[3], a = in(reg64) a,
            );
            core::arch::asm!("wgmma.commit_group.sync.aligned;");
            sums[0] *= 3.0;
        }
        core::arch::asm!("wgmma.wait_group.sync.aligned 0;");
        *out = sums;
    }
}"#;
    let folder = Scratch::new();
    folder.write("k.rs", format!("{PRELUDE}{source}"));
    let (_, log) =
        attempt_with_stderr(folder.link("k.rs", "k.cubin").args(["-O", ASM, "-Ctarget-cpu=sm_90a"])).unwrap();
    assert_mentions(&log, &["warning: this kernel loses speed", "are serialized", "// The product."]);
}
