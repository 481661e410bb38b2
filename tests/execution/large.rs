//! Inputs of a size at which the backend changes its ways, to keep the time or memory of a build in bounds.

use std::ffi::CString;

use ptx_host::cudarc::driver::{result, sys};
use ptx_tests::{assert_passes_fire, compile, download, stream, threads, upload};

const ACCESSES: u64 = 300;

/// Not in order, so that a later check can fail where an earlier one has passed.
fn offset(access: u64) -> u64 {
    access * 7 % 11 + access
}

#[test]
fn the_first_of_many_checks_to_fail_is_the_one_reported() {
    let accesses: String = (0..ACCESSES).map(|k| format!("add!(i + {}, {k});\n", offset(k))).collect();
    let source = format!(
        r#"
        #[inline(never)]
        fn fail(out: *mut [u64; 3], access: u64, index: usize, sum: u64) -> ! {{
            unsafe {{ *out = [access, index as u64, sum]; core::arch::asm!("exit;", options(noreturn)) }}
        }}

        #[unsafe(no_mangle)]
        pub unsafe extern "ptx-kernel" fn k(x: &[u64], out: *mut [u64; 3]) {{
            let (i, out, mut sum) = (thread(), out.wrapping_add(thread()), 0);
            macro_rules! add {{
                ($index:expr, $access:expr) => {{
                    if $index < x.len() {{ sum += x[$index] }} else {{ fail(out, $access, $index, sum) }}
                }};
            }}
            {accesses}
            unsafe {{ *out = [u64::MAX, 0, sum] }}
        }}
        "#
    );
    let x: Vec<u64> = (0..320).map(|at| at * at).collect();
    let expected = |i: u64| {
        let mut sum = 0;
        for access in 0..ACCESSES {
            match x.get((i + offset(access)) as usize) {
                Some(value) => sum += value,
                None => return [access, i + offset(access), sum],
            }
        }
        [u64::MAX, 0, sum]
    };
    for (level, pass) in [("-Copt-level=0", "share-panics"), ("-Copt-level=3", "outline-checks")] {
        let flags = [level, "-Zcrate-attr=feature(asm_experimental_arch)", "-Cdebug-assertions=off"];
        assert_passes_fire(&source, &flags, &[pass]);
        let (kernel, input, mut out) =
            (compile(&source, &flags).kernel("k"), upload(&x), upload(&[0u64; 3 * 512]));
        // SAFETY: the arguments have the kernel's types, and there are three words for each thread.
        unsafe { kernel.call(stream()).slice(&input).pointer_mut(&mut out).launch(threads(512)) }.unwrap();
        assert_eq!(download(&out), (0..512).flat_map(expected).collect::<Vec<_>>(), "{level}");
    }
}

#[test]
fn large_tables_keep_their_bytes_and_exported_ones_their_size() {
    const SIZES: [usize; 4] = [40_001, 40_002, 40_004, 40_008];
    let tables =
        SIZES.map(|size| format!("#[unsafe(no_mangle)] pub static mut T{size}: [u8; {size}] = table();\n"));
    let source = tables.concat()
        + r#"
        const fn table<const N: usize>() -> [u8; N] {
            let (mut bytes, mut at) = ([0; N], 0);
            while at < N {
                bytes[at] = (at % 251 + 1) as u8;
                at += 1;
            }
            bytes
        }
        static PRIVATE: [u8; 40_003] = table();

        #[unsafe(no_mangle)]
        pub unsafe extern "ptx-kernel" fn k(out: *mut u8) {
            if let Some(&byte) = PRIVATE.get(thread()) {
                unsafe { *out.add(thread()) = byte }
            }
        }
        "#;
    let table = |size: usize| (0..size).map(|at| (at % 251 + 1) as u8).collect::<Vec<_>>();
    let compiled = compile(&source, &["-O"]);
    assert!(
        compiled.ptx().contains(".b64 T40008[5001]"),
        "the tables are not in words, so this tests nothing"
    );
    let (module, mut out) = (compiled.load(), upload(&vec![0u8; 40_003]));
    // SAFETY: the kernel writes a byte for each of the table's.
    unsafe { module.kernel("k").unwrap().call(stream()).pointer_mut(&mut out).launch(threads(40_003)) }
        .unwrap();
    assert_eq!(download(&out), table(40_003));

    let image = compiled.folder.read("kernels.fatbin");
    for size in SIZES {
        let (name, mut address, mut bytes) = (CString::new(format!("T{size}")).unwrap(), 0, 0);
        // SAFETY: the image is a whole fatbin, the launch has bound the context, and the driver gives the size.
        let contents = unsafe {
            let module = result::module::load_data(image.as_ptr().cast()).unwrap();
            sys::cuModuleGetGlobal_v2(&mut address, &mut bytes, module, name.as_ptr()).result().unwrap();
            let mut contents = vec![0u8; bytes];
            result::memcpy_dtoh_sync(&mut contents, address).unwrap();
            contents
        };
        assert_eq!(contents, table(size));
    }
}
