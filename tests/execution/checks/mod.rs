//! Checks that are merged, or taken out of a loop, fail exactly where they do on the host.

mod cases;

use std::panic::{self, AssertUnwindSafe};

use ptx_tests::{assert_passes_fire, compile, download, root, stream, threads, upload};

use self::cases::Trace;

/// Small numbers, and those at which 8, 32 and 64 bits wrap or change sign.
const EDGES: [i64; 17] = [
    0,
    1,
    2,
    7,
    40,
    254,
    (1 << 31) - 3,
    1 << 31,
    (1 << 32) - 2,
    1 << 32,
    1 << 62,
    i64::MAX,
    i64::MIN,
    -(1 << 31),
    -9,
    -2,
    -1,
];

const FLAGS: [&str; 3] = ["-O", "-Zcrate-attr=feature(asm_experimental_arch)", "-Cllvm-args=--verify-each"];

fn fail(trace: &mut Trace, failure: [u64; 3]) -> ! {
    trace.failure = failure;
    // Unlike `panic!`, this prints nothing.
    panic::resume_unwind(Box::new(()))
}

fn kernel_source() -> String {
    format!(
        r#"
        #[path = {path:?}]
        mod cases;

        fn fail(trace: &mut cases::Trace, failure: [u64; 3]) -> ! {{
            trace.failure = failure;
            unsafe {{ core::arch::asm!("exit;", options(noreturn)) }}
        }}

        #[unsafe(no_mangle)]
        pub unsafe extern "ptx-kernel" fn run(inputs: &[[u64; 5]], traces: *mut cases::Trace) {{
            if let Some(&input) = inputs.get(thread()) {{
                cases::run(input, unsafe {{ &mut *traces.add(thread()) }})
            }}
        }}

        #[unsafe(no_mangle)]
        pub unsafe extern "ptx-kernel" fn run_within(data: &[u32], inputs: &[[u64; 2]], traces: *mut cases::Trace) {{
            if let Some(&[start, step]) = inputs.get(thread()) {{
                cases::run_within(data, start as u32, step, unsafe {{ &mut *traces.add(thread()) }})
            }}
        }}
        "#,
        path = root("tests/execution/checks/cases.rs"),
    )
}

#[test]
fn the_same_check_fails_after_the_same_writes() {
    let edges = EDGES.map(i64::cast_unsigned);
    let mut inputs = Vec::new();
    for (case, n) in (0..cases::COUNT).flat_map(|case| [0, 1, 2, 9].map(|n| (case, n))) {
        for (start, step) in edges.into_iter().flat_map(|start| edges.map(|step| (start, step))) {
            // Also the lengths that just fit, and just do not.
            let end = start.wrapping_add(step.wrapping_mul(n.max(1) - 1));
            let lengths = edges.into_iter().chain([end, end.wrapping_add(1), start.wrapping_add(n)]);
            inputs.extend(lengths.map(|length| [case, start, step, n, length]));
        }
    }
    let on_host = |&input: &[u64; 5]| {
        let mut trace = Trace::default();
        _ = panic::catch_unwind(AssertUnwindSafe(|| cases::run(input, &mut trace)));
        trace
    };
    let expected: Vec<Trace> = inputs.iter().map(on_host).collect();

    let compiled = compile(&kernel_source(), &FLAGS);
    let (words, mut traces) = (upload(inputs.as_flattened()), upload(&vec![0u64; 4 * inputs.len()]));
    let (kernel, rows) = (compiled.kernel("run"), words.slice(..inputs.len()));
    let call = kernel.call(stream()).slice(&rows).pointer_mut(&mut traces);
    // SAFETY: the slice has the address and the count of the inputs, and there is a trace for each.
    unsafe { call.launch(threads(inputs.len() as u32)) }.unwrap();
    let traces = download(&traces);
    for ((input, expected), &[digest, failure @ ..]) in
        inputs.iter().zip(expected).zip(traces.as_chunks::<4>().0)
    {
        assert_eq!(Trace { digest, failure }, expected, "for {input:x?}");
    }
}

#[test]
fn the_cases_have_checks_that_are_moved() {
    assert_passes_fire(&kernel_source(), &FLAGS, &["version-loops", "merge-checks", "reduce-strides"]);
}

#[test]
fn neighbours_fail_in_a_slice_that_is_shorter_than_their_run() {
    let values = || EDGES.into_iter().chain([3, 4]).map(i64::cast_unsigned);
    let inputs: Vec<[u64; 2]> = values().flat_map(|start| values().map(move |step| [start, step])).collect();
    let data = [3, 1, 4, 1, 5, 9, 2, 6, 5];
    let kernel = compile(&kernel_source(), &FLAGS).kernel("run_within");
    let (all_data, all_inputs) = (upload(&data), upload(&inputs.concat()));
    for length in 0..=data.len() {
        let mut traces = upload(&vec![0u64; 4 * inputs.len()]);
        let (part, pairs) = (all_data.slice(..length), all_inputs.slice(..inputs.len()));
        let call = kernel.call(stream()).slice(&part).slice(&pairs).pointer_mut(&mut traces);
        // SAFETY: the arguments have the kernel's types, and there is a pair and a trace for each thread.
        unsafe { call.launch(threads(inputs.len() as u32)) }.unwrap();
        for (&[start, step], got) in inputs.iter().zip(download(&traces).chunks(4)) {
            let mut trace = Trace::default();
            let run = || cases::run_within(&data[..length], start as u32, step, &mut trace);
            _ = panic::catch_unwind(AssertUnwindSafe(run));
            let got = Trace { digest: got[0], failure: [got[1], got[2], got[3]] };
            assert_eq!(got, trace, "length {length}, start {start:#x}, step {step:#x}");
        }
    }
}
