//! Runs each file of `cases/` on the host and as a kernel, and compares the values that it puts out.

use ptx_tests::{compile, download, reserve_stack, root, stream, threads, upload};

const INPUTS: [u64; 7] = [0, 1, 7, 0x7fc1_2345, 0x7fff_ffff, 0x9e37_79b9_7f4a_7c15, u64::MAX];
const CAPACITY: usize = 2048;
const FEATURES: &str = "-Zcrate-attr=feature(f16, portable_simd, core_intrinsics, core_float_math)";

fn check(name: &str, host: fn(u64, &mut dyn FnMut(u64))) {
    let source = format!(
        r#"
        extern crate alloc;
        #[path = {path:?}]
        mod case;

        #[unsafe(no_mangle)]
        pub unsafe extern "ptx-kernel" fn run(inputs: &[u64], rows: *mut [u64; {CAPACITY}]) {{
            let (count, values) = unsafe {{ &mut *rows.add(thread()) }}.split_first_mut().unwrap();
            case::case(inputs[thread()], &mut |value| {{
                values[*count as usize] = value;
                *count += 1;
            }});
        }}
        "#,
        path = root(&format!("tests/execution/cases/{name}.rs")),
    );
    reserve_stack(32 << 10);
    let inputs = upload(&INPUTS);
    for level in ["-Copt-level=0", "-Copt-level=3"] {
        let kernel =
            compile(&source, &[level, FEATURES, "-Cdebug-assertions=off", "-Awarnings"]).kernel("run");
        let mut rows = upload(&vec![0u64; INPUTS.len() * CAPACITY]);
        let call = kernel.call(stream()).slice(&inputs).pointer_mut(&mut rows);
        // SAFETY: the arguments have the kernel's types, and there is a row for each thread.
        unsafe { call.launch(threads(INPUTS.len() as u32)) }.unwrap();
        for (x, row) in INPUTS.into_iter().zip(download(&rows).chunks(CAPACITY)) {
            let mut expected = Vec::new();
            host(x, &mut |value| expected.push(value));
            let got = &row[1..=row[0] as usize];
            let first = got.iter().zip(&expected).position(|(got, expected)| got != expected);
            if let Some(at) = first {
                panic!(
                    "{level}, x = {x:#x}: value {at} is {:#x}, but {:#x} on the host",
                    got[at], expected[at]
                );
            }
            assert!(!expected.is_empty() && got.len() == expected.len(), "{level}, x = {x:#x}");
        }
    }
}

macro_rules! cases {
    ($($name:ident)*) => {
        #[path = "cases"]
        mod cases {
            $(pub mod $name;)*
        }
        $(
            #[test]
            fn $name() {
                check(stringify!($name), cases::$name::case);
            }
        )*
    };
}

cases!(addresses atomics byte_sums calls copies extrema floats heap long_products long_sums neighbours saturation simd statics steps transfers wide_integers);
