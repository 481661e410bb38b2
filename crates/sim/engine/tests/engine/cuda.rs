//! nvcc's output for ordinary CUDA C++, optimized and not, with every check on.

use std::sync::LazyLock;

use ptx_sim_engine::FaultKind;

use crate::support::{Device, assert_report, compile};

pub static LANGUAGE: LazyLock<[String; 2]> =
    LazyLock::new(|| [&[][..], &["-G"]].map(|flags| compile("language.cu", flags)));
pub static LIBRARY: LazyLock<String> = LazyLock::new(|| compile("library.cu", &[]));

fn devices() -> impl Iterator<Item = Device> {
    LANGUAGE.iter().map(|ptx| Device::load(ptx).with_all_checks())
}

#[track_caller]
fn each_thread_gives(name: &str, number: u32, expected: impl Fn(u32) -> u32) {
    for device in devices() {
        assert_eq!(device.run(name, [3, 50], &[0u32; 150], number), Vec::from_iter((0..150).map(&expected)));
    }
}

#[test]
fn recursion_of_different_depths() {
    each_thread_gives("recursion", 0, |i| [0, 1, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144][i as usize % 13]);
}

#[test]
fn virtual_calls() {
    each_thread_gives("virtual_calls", 0, |i| if i % 3 != 0 { i * i } else { 3 * i });
}

#[test]
fn initialized_variables() {
    each_thread_gives("statics", 0, |i| {
        let i = i as usize;
        [2, 3, 5, 7][i % 4] + [[10, 20, 0], [30, 40, 50]][i % 2][i % 3] + 40 + u32::from(b"abcd"[i % 4])
    });
}

#[test]
fn structures_by_value() {
    each_thread_gives("aggregates", 0, |i| (i % 7 + 101) + ((i + 1) % 7 + 1) + (3 + 2 * i) - 9);
}

#[test]
fn the_heap_is_reused_and_has_a_limit() {
    each_thread_gives("heap", 100_000, |i| i + 3);
    each_thread_gives("heap", 9 << 20, |_| 0);
}

#[test]
fn printf_formats_as_c_does() {
    for device in devices() {
        let buffer = device.upload(&[0u32]);
        let outcome = device.launch("printing", [1; 3], [1; 3], &[buffer.start()]);
        let expected = "-1|    7|ff  |010|+1099511627776|-2|x|    ab|1.500|  1.23e+04|0.0001|  9|%|abcd\n";
        assert_eq!(String::from_utf8(outcome.output).unwrap(), expected);
        assert_eq!(crate::support::download::<u32>(&buffer), [14]);
    }
}

#[test]
fn a_failed_assertion_names_its_condition() {
    for device in devices() {
        device.catches(
            "assertion",
            FaultKind::Assertion,
            &["block (1, 0, 0), thread (6, 0, 0)", "language.cu:", "ID != 70"],
        );
    }
}

#[test]
fn the_math_library() {
    for device in devices() {
        for (i, row) in (0..).zip(device.run("mathematics", [1, 40], &[[0f64; 8]; 40], 0)) {
            let (n, x) = (f64::from(i), 0.375 * f64::from(i) + 0.125);
            let single = f64::from(x as f32);
            let expected = [
                (x * 1e9).sin(),
                x.powf(2.5),
                x.ln(),
                1e15 % x,
                single.cos(),
                single.cbrt(),
                n,
                n % 8.0 * 2.0 + 1.0,
            ];
            let tolerances = [1e-15, 1e-15, 1e-15, 0.0, 3e-7, 3e-7, 0.0, 0.0];
            for ((got, expected), tolerance) in row.into_iter().zip(expected).zip(tolerances) {
                assert!(
                    (got - expected).abs() <= tolerance * expected.abs(),
                    "thread {i}: {got}, not {expected}"
                );
            }
        }
    }
}

#[test]
fn three_dimensions() {
    let device = Device::load(&LANGUAGE[0]);
    let buffer = device.upload(&[0u32; 24 * 105]);
    assert!(device.launch("coordinates", [2, 3, 4], [5, 7, 3], &[buffer.start()]).report.is_none());
    let expected = (0..24).flat_map(|block| (0..105).map(move |thread| 4_000_000 + block * 1000 + thread));
    assert_eq!(crate::support::download::<u32>(&buffer), Vec::from_iter(expected));
}

#[test]
fn dynamic_shared_memory_has_the_launch_s_size() {
    let mut device = Device::load(&LANGUAGE[0]);
    device.dynamic_shared_bytes = 16;
    assert_eq!(device.run("dynamic_shared", [2, 4], &[0u32; 8], 0), [3, 2, 1, 0, 7, 6, 5, 4]);
    let report = device.try_run("dynamic_shared", [1, 5], &[0u32; 8], 0).unwrap_err();
    assert_report(
        &report,
        FaultKind::IllegalAddress,
        &["0 bytes past the end of the 16-byte dynamic shared memory"],
    );
}

#[test]
fn waiting_threads_let_the_others_run() {
    let mut plain = Device::load(&LANGUAGE[0]);
    plain.options.threads = Some(3);
    let mut random = Device::load(&LANGUAGE[0]).with_all_checks();
    random.options.seed = Some(7);
    for device in devices().chain([plain, random]) {
        assert_eq!(device.run("spin_lock", [3, 70], &[0u32; 2], 0), [0, 210]);
        assert_eq!(device.run("relay", [5, 35], &[0u32], 0), [175]);
    }
}

#[test]
fn a_grid_barrier_in_a_cooperative_launch() {
    for mut device in [Device::load(&LIBRARY), Device::load(&LIBRARY).with_all_checks()] {
        device.cooperative = true;
        let expected = Vec::from_iter((0..1600).map(|i| (i + 3 * 40) % 1600 + 3));
        assert_eq!(device.run("grid_barrier", [40, 40], &Vec::from_iter(0..1600u32), 0), expected);
    }
}

#[test]
fn cooperative_groups_and_asynchronous_barriers() {
    let (device, numbers) = (Device::load(&LIBRARY).with_all_checks(), Vec::from_iter(0..128u32));
    let sums = numbers.iter().map(|i| 1000 * (i / 8 * 64 + 28) + i % 8 + 1);
    assert_eq!(device.run("tiles", [2, 64], &numbers, 0), Vec::from_iter(sums));
    for name in ["barrier_and_copies", "barrier_and_bulk_copies", "pipeline"] {
        assert_eq!(
            device.run(name, [2, 64], &numbers, 0),
            Vec::from_iter(numbers.iter().map(|i| i ^ 63)),
            "{name}"
        );
    }
}

#[test]
fn the_matrix_library() {
    let matrix = Vec::from_iter((0..256u32).map(|i| i * i % 11));
    let square =
        (0..256).map(|i| (0..16).map(|k| matrix[i / 16 * 16 + k] * matrix[k * 16 + i % 16]).sum::<u32>());
    let expected = Vec::from_iter(square.map(|sum| (2.0 * sum as f32).to_bits()));
    assert_eq!(Device::load(&LIBRARY).with_all_checks().run("tensor_cores", [1, 32], &matrix, 0), expected);
}
