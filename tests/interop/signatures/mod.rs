//! Passes random values through random signatures, between nvcc's code and ours.
//!
//! Each signature is a device function in both languages, which writes out the scalars of its
//! arguments and returns a value. A kernel in the other language calls it and writes out the result.
//! The host's C++ also launches a Rust kernel with the same arguments. C++ takes the types from the
//! generated header, and the expected words come from the generator alone.

mod types;
mod values;

use std::fmt::Write;

use fastrand::Rng;
use ptx_tests::{compile, download, stream, succeed, threads, upload};

use self::types::Definitions;
use self::values::Value;
use crate::support::*;

/// The number of signatures in each of two modules.
const SIGNATURES: usize = 50;

const RUST_START: &str = "
    #[repr(transparent)]
    pub struct Out(*mut u64);

    impl Out {
        unsafe fn put(&mut self, word: u64) {
            self.0.write(word);
            self.0 = self.0.add(1);
        }
    }
";

const CXX_START: &str = r#"
    #include "check.h"
    #include "kernels.h"

    __device__ uint64_t bits(float value) { return __float_as_uint(value); }
    __device__ uint64_t bits(double value) { return __double_as_longlong(value); }
"#;

/// Prints the words that a launch has written, and clears them.
const CXX_SHOW: &str = r#"
    void show(uint64_t *out, size_t count) {
        OK(cudaGetLastError());
        OK(cudaDeviceSynchronize());
        for (size_t i = 0; i < count; i++) printf("%lu ", out[i]), out[i] = 0;
        puts("");
    }
"#;

struct Case {
    signature: String,
    /// The expected words of the arguments, and then of the result.
    words: Vec<u64>,
    argument_words: usize,
}

#[derive(Default)]
struct Programs {
    rust: String,
    /// The device functions that Rust calls.
    cxx_callees: String,
    cxx_kernels: String,
    cxx_main: String,
    cases: Vec<Case>,
}

impl Programs {
    fn generate(seed: u64) -> Self {
        let (rng, mut definitions, mut programs) =
            (&mut Rng::with_seed(seed), Definitions::default(), Self::default());
        for number in 0..SIGNATURES {
            programs.add(rng, &mut definitions, number);
        }
        programs.rust = format!("{RUST_START}{}{}", definitions.text, programs.rust);
        programs
    }

    fn add(&mut self, rng: &mut Rng, definitions: &mut Definitions, n: usize) {
        let mut variable = |rng: &mut Rng, name: String| {
            let ty = definitions.random(rng, 2);
            (Value::random(rng, &ty, &name), ty, name)
        };
        let arguments: Vec<_> =
            (0..rng.usize(1..=5)).map(|index| variable(rng, format!("a{index}"))).collect();
        let (result, result_type, _) = variable(rng, "r".to_owned());
        macro_rules! each {
            (|$value:pat_param, $ty:pat_param, $name:pat_param| $text:expr) => {
                arguments.iter().map(|($value, $ty, $name)| $text).collect::<String>()
            };
        }
        let mut words: Vec<u64> = arguments.iter().flat_map(|(value, ..)| value.words.clone()).collect();
        let count = words.len();
        words.extend(&result.words);

        let parameters = each!(|_, ty, name| format!("{name}: {}, ", ty.rust));
        let signature = format!("({parameters}out: Out) -> {}", result_type.rust);
        let (values, readers) =
            (each!(|value, _, _| format!("{},", value.rust)), each!(|value, _, _| &*value.rust_reader));
        let Value { rust: made, rust_reader: reader, .. } = &result;
        writeln!(
            self.rust,
            r#"unsafe extern "C" {{ fn cxx_{n}{signature}; }}
            #[unsafe(no_mangle)] unsafe extern "C" fn rust_{n}{signature} {{ let mut out = out; {readers} {made} }}
            #[unsafe(no_mangle)] unsafe extern "ptx-kernel" fn launched_{n}({parameters}mut out: Out) {{ {readers} }}
            #[unsafe(no_mangle)] unsafe extern "ptx-kernel" fn calls_cxx_{n}(start: *mut u64) {{
                let (r, mut out) = (cxx_{n}({values} Out(start)), Out(start.add({count})));
                {reader}
            }}"#
        )
        .unwrap();

        let (parameters, names) =
            (each!(|_, ty, name| format!("{} {name}, ", ty.cxx)), each!(|_, _, name| format!("{name}, ")));
        let values = each!(|value, ty, name| format!("{} {name}{{}}; {}", ty.cxx, value.cxx));
        let (readers, ty) = (each!(|value, _, _| &*value.cxx_reader), &result_type.cxx);
        let (Value { cxx: made, cxx_reader: reader, .. }, total) = (&result, words.len());
        writeln!(
            self.cxx_callees,
            r#"extern "C" __device__ {ty} cxx_{n}({parameters}uint64_t *out) {{ {readers} {ty} r{{}}; {made} return r; }}"#
        )
        .unwrap();
        writeln!(
            self.cxx_kernels,
            "__global__ void calls_rust_{n}(uint64_t *out) {{ {values} auto r = rust_{n}({names}out); out += {count}; {reader} }}"
        )
        .unwrap();
        writeln!(
            self.cxx_main,
            "calls_cxx_{n}<<<1, 1>>>(out); show(out, {total});
            calls_rust_{n}<<<1, 1>>>(out); show(out, {total});
            {{ {values} launched_{n}<<<1, 1>>>({names}out); show(out, {count}); }}"
        )
        .unwrap();
        self.cases.push(Case { signature, words, argument_words: count });
    }
}

fn check(seed: u64, level: &str) {
    let programs = Programs::generate(seed);
    let types: String =
        programs.rust.split_inclusive('\n').filter(|line| line.starts_with("#[derive")).collect();
    let (mut faults, flags) = (String::new(), [level, "-Awarnings"]);
    let mut compare = |way: &str, case: &Case, found: &[u64], count: usize| {
        if found != &case.words[..count] {
            writeln!(
                faults,
                "{way}: {}\n  found {found:x?}\n  meant {:x?}",
                case.signature,
                &case.words[..count]
            )
            .unwrap();
        }
    };

    // Through `nvlink`, which nvcc runs on its own objects and on our library.
    let folder = library(&programs.rust, &[&flags[..], &["-Cllvm-args=--relocatable"]].concat());
    let Programs { cxx_callees, cxx_kernels, cxx_main, .. } = &programs;
    let main = format!("int main() {{ auto out = managed<uint64_t>(1000);\n{cxx_main}}}");
    folder.write("main.cu", format!("{CXX_START}{cxx_callees}{cxx_kernels}{CXX_SHOW}{main}"));
    succeed(nvcc_for_device(&folder).args(["-dc", "main.cu"]));
    succeed(nvcc_for_device(&folder).args(["--cudart=shared", "main.o", "libkernels.a", "-o", "main"]));

    // Through our own link of nvcc's object, which brings its kernels along.
    let object = format!("-Clink-arg={}", folder.path("main.o").display());
    let module = compile(&programs.rust, &[&flags[..], &[&object]].concat()).load();
    for (number, case) in programs.cases.iter().enumerate() {
        let (kernel, mut out) =
            (module.kernel(&format!("calls_cxx_{number}")).unwrap(), upload(&vec![0u64; case.words.len()]));
        // SAFETY: `out` has room for all the words of the case.
        unsafe { kernel.call(stream()).pointer_mut(&mut out).launch(threads(1)) }.unwrap();
        compare("Rust calls merged C++", case, &download(&out), case.words.len());
    }

    // A toolkit whose programs cannot run makes this a skip, but only after the other faults are reported.
    if is_cuda_13() {
        let printed = succeed(&mut launched(&folder, "main"));
        let mut lines =
            printed.lines().map(|line| line.split_whitespace().map(|word| word.parse().unwrap()).collect());
        for case in &programs.cases {
            let all = case.words.len();
            for (way, count) in
                [("Rust calls C++", all), ("C++ calls Rust", all), ("C++ launches", case.argument_words)]
            {
                let found: Vec<u64> = lines.next().unwrap();
                compare(way, case, &found, count);
            }
        }
    }
    assert!(faults.is_empty(), "{types}seed {seed}, {level}:\n{faults}");
    needs_cuda_13();
}

#[test]
fn values_pass_intact_without_optimization() {
    check(1, "-Copt-level=0");
}

#[test]
fn values_pass_intact_with_optimization() {
    check(2, "-Copt-level=3");
}

#[test]
fn more_signatures_pass_in_a_full_run() {
    ptx_tests::needs_full_run();
    (3..11).for_each(|seed| check(seed, &format!("-Copt-level={}", seed % 4)));
}
