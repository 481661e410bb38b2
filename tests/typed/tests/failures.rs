//! Panics and errors reach the host. The expected messages are those of the same code on the host.

use std::panic;
use std::sync::Mutex;

use kernels::PTX_MODULE;
use kernels::failures::*;
use ptx_host::{Error, Panic, Shape};
use ptx_tests::{assert_mentions, download, in_own_process, stream, upload};

use crate::own_stream;

#[track_caller]
pub fn panic_of<R: std::fmt::Debug>(result: Result<R, Error>) -> Panic {
    match result {
        Err(Error::Panic(panic)) => *panic,
        other => panic!("expected a panic, got {other:?}"),
    }
}

fn on_device(case: u32) -> Panic {
    panic_of(fail_on_device(case, &upload(&[1, 2, 3]), 7, &mut upload(&[0])).run(stream(), 1))
}

/// The message, the file's name, the line and the column.
fn on_host(case: u32) -> (String, String, u32, u32) {
    static SEEN: Mutex<Option<(String, String, u32, u32)>> = Mutex::new(None);
    let old = panic::take_hook();
    panic::set_hook(Box::new(|info| {
        let (message, at) = (info.payload_as_str().unwrap().to_owned(), info.location().unwrap());
        *SEEN.lock().unwrap() = Some((message, file_name(at.file()), at.line(), at.column()));
    }));
    panic::catch_unwind(|| fail(case, &[1, 2, 3], 7)).unwrap_err();
    panic::set_hook(old);
    SEEN.lock().unwrap().take().unwrap()
}

fn file_name(path: &str) -> String {
    path.rsplit('/').next().unwrap().to_owned()
}

#[test]
fn a_panic_names_its_place_and_its_thread_and_the_context_goes_on() {
    let (values, mut indices) = (upload(&[10, 20, 30]), vec![1; 600]);
    indices[517] = 7;
    let mut output = upload(&[0; 600]);
    let panic = panic_of(gather(&values, &upload(&indices), &mut output).run(stream(), 600));
    let text = panic.to_string();
    assert_mentions(
        &text,
        &["kernel `gather` panicked at ", "src/failures.rs:12:20 in block [2, 0, 0], thread [5, 0, 0]"],
    );
    assert!(text.ends_with(":\nindex out of bounds: the len is 3 but the index is 7"), "{text}");
    assert!(download(&output).into_iter().eq((0..600).map(|i| if i == 517 { 0 } else { 20 })));

    gather(&values, &upload(&[2; 600]), &mut output).run(stream(), 600).unwrap();
    assert_eq!(download(&output), [30; 600]);
}

#[test]
fn messages_are_those_of_the_host() {
    in_own_process(|| {
        // The host cannot unwind out of the `extern "C"` function of case 10.
        for case in (0..=if cfg!(debug_assertions) { 16 } else { 13 }).filter(|&case| case != 10) {
            let Panic { message, file, line, column, trapped, .. } = on_device(case);
            assert_eq!((message, file_name(&file), line, column), on_host(case), "case {case}");
            assert!(!trapped);
        }
        assert_eq!(on_device(10).message, on_host(0).0);
    });
}

#[test]
#[cfg(not(debug_assertions))]
fn a_release_build_marks_what_it_leaves_out() {
    assert_eq!(on_device(19).message, "7.{?} s");
    assert_eq!(on_device(14).message, "{?} of {?}");
    assert_eq!(on_device(15).message, "assertion `left == right` failed\n  left: {?}\n right: {?}");
    assert_eq!(on_device(16).message, "called `Result::unwrap()` on an `Err` value: {?}");
}

#[test]
#[cfg(not(debug_assertions))]
fn a_release_build_pays_no_stack_for_its_messages() {
    let manifest = PTX_MODULE.manifest().unwrap();
    for name in ["gather", "histogram", "take_tickets", "halve", "saxpy", "scale_f32_4", "tiles3"] {
        let kernel = manifest.cubins[0].kernels.iter().find(|kernel| kernel.name == name).unwrap();
        assert_eq!(kernel.stack, Some(0), "{name}");
    }
}

#[test]
#[cfg(debug_assertions)]
fn a_long_message_is_cut_and_a_second_panic_keeps_the_first() {
    assert_eq!(on_device(17).message, "é".repeat(1024) + "…");
    assert_eq!(on_device(18).message, "so far");
}

#[test]
fn the_manifest_records_the_hidden_parameter() {
    let manifest = PTX_MODULE.manifest().unwrap();
    let params = manifest
        .kernel("histogram")
        .unwrap()
        .params
        .iter()
        .map(|param| (&*param.name, param.size, param.hidden));
    assert_eq!(Vec::from_iter(params), [("values", 16, false), ("bins", 16, false), ("hidden", 32, true)]);
}

#[test]
fn a_million_threads_that_panic_leave_one_whole_record() {
    let values = stream().alloc_zeros::<u32>(1_100_000).unwrap();
    for _ in 0..2 {
        let panic = panic_of(all_panic(&values).run(stream(), 1 << 20));
        let i = panic.block[0] as usize * 256 + panic.thread[0] as usize;
        assert_eq!(panic.message, format!("slice index starts at {} but ends at {}", i + 2, i + 1));
        assert_eq!((file_name(&panic.file), panic.trapped), ("failures.rs".to_owned(), false));
    }
}

#[test]
fn an_atomic_whose_result_is_dropped_does_not_make_a_panic_trap() {
    let mut bins = upload(&[0; 2]);
    let panic = panic_of(histogram(&upload(&[1, 9, 1]), &mut bins).run(stream(), Shape::blocks(1, 3)));
    assert_eq!((panic.thread, panic.trapped, download(&bins)), ([1, 0, 0], false, vec![0, 2]));
}

#[test]
fn nor_does_one_whose_result_is_used() {
    let panic =
        panic_of(take_tickets(&mut upload(&[0]), &upload(&[5]), &mut upload(&[0; 2])).run(stream(), 2));
    assert_eq!(
        (&*panic.message, panic.trapped),
        ("index out of bounds: the len is 1 but the index is 1", false)
    );
}

#[test]
fn a_panic_stops_the_threads_that_wait_for_it_and_spares_the_context() {
    let stream = own_stream();
    for way in 0..4 {
        let mut output = upload(&[7; 256]);
        let panic = panic_of(converge(way, &upload(&[1; 255]), &mut output).run(&stream, 256));
        assert_eq!((panic.block[0], panic.thread[0], panic.trapped), (1, 127, false), "way {way}");
        let stopped = if way == 1 { 224 } else { 128 };
        assert_eq!(download(&output)[stopped..], vec![7; 256 - stopped], "way {way}");

        converge(way, &upload(&[1; 256]), &mut output).run(&stream, 256).unwrap();
        assert_eq!(download(&output), [128; 256], "way {way}");
    }
}

#[test]
fn a_panic_stops_the_blocks_that_poll_for_it() {
    let (stream, mut baton) = (own_stream(), upload(&[0]));
    assert!(!panic_of(relay(&upload(&[1]), &mut baton).run(&stream, Shape::grid(4))).trapped);
    assert_eq!(download(&baton), [1]);
    let mut baton = upload(&[0]);
    relay(&upload(&[1; 4]), &mut baton).run(&stream, Shape::grid(4)).unwrap();
    assert_eq!(download(&baton), [4]);
}

#[test]
fn a_grid_barrier_works_again_after_a_panic_before_it() {
    let (stream, mut output) = (own_stream(), upload(&[0; 192]));
    // The second launch finds the counter as the first has left it.
    drop(meet_in_grid((), &upload(&[1; 128]), &mut output).launch(&stream, 192).unwrap());
    let panic = panic_of(meet_in_grid((), &upload(&[2; 192]), &mut output).run(&stream, 192));
    assert_eq!((panic.block[0], panic.trapped, download(&output)), (2, false, vec![0; 192]));
    meet_in_grid((), &upload(&[3; 192]), &mut output).run(&stream, 192).unwrap();
    assert_eq!(download(&output), [3; 192]);
}

#[test]
fn a_panic_in_a_kernel_that_allocates_spares_the_context() {
    let mut output = upload(&[0]);
    assert!(!panic_of(kernels::failures::read_past_vector(3, &mut output).run(stream(), ..)).trapped);
    kernels::failures::read_past_vector(6, &mut output).run(stream(), ..).unwrap();
    assert_eq!(download(&output), [5]);
}

#[test]
fn a_panic_that_could_leave_a_static_locked_traps() {
    in_own_process(|| assert!(panic_of(read_under_lock(&upload(&[0])).run(stream(), 2)).trapped));
}

#[test]
fn a_panic_before_a_barrier_of_other_code_traps_and_still_arrives_whole() {
    in_own_process(|| {
        let values = upload(&[0; 3]);
        let panic = panic_of(meet_after_reading(&values).run(stream(), 1 << 20));
        let i = panic.block[0] * 256 + panic.thread[0];
        assert_eq!(panic.message, format!("index out of bounds: the len is 3 but the index is {i}"));
        assert_mentions(&panic.to_string(), &["can no longer use the device"]);
        // Every later launch fails, and says why.
        assert_eq!(panic_of(meet_after_reading(&values).run(stream(), Shape::blocks(1, 1))), panic);
    });
}

#[test]
fn an_err_arrives_as_a_value_and_the_context_goes_on() {
    let mut output = upload(&[0.0; 3]);
    let mut run = |input: &[f64]| halve(&upload(input), &mut output).run(stream(), 3);
    assert_eq!(run(&[2.0, -4.0, 6.0]).unwrap(), Err(Invalid::Negative { index: 1, value: -4.0 }));
    assert_eq!(run(&[f64::NAN; 3]).unwrap(), Err(Invalid::NotANumber));
    assert_eq!(panic_of(run(&[f64::NAN; 2])).thread, [2, 0, 0], "an `Err` does not hide a panic");
    assert_eq!(run(&[2.0, 4.0, 8.0]).unwrap(), Ok(()));
    assert_eq!(download(&output), [1.0, 2.0, 4.0]);
}

#[test]
fn a_million_errors_leave_one_whole_value() {
    let input: Vec<f64> = (1..=1 << 20).map(|i| -f64::from(i)).collect();
    let result = halve(&upload(&input), &mut upload(&input)).run(stream(), input.len()).unwrap();
    let Err(Invalid::Negative { index, value }) = result else { panic!("{result:?}") };
    assert_eq!(value, input[index]);
}

#[test]
fn launches_that_are_held_keep_their_failures_apart() {
    let stream = own_stream();
    let launch = |value: f64| halve(&upload(&[value]), &mut upload(&[0.0])).launch(&stream, 1).unwrap();
    // More than one batch of records.
    let launches: Vec<_> =
        (0..150).map(|i| (i, launch(f64::from(if i % 3 == 0 { i } else { -i })))).collect();
    for (i, launch) in launches.into_iter().rev() {
        let expected =
            if i % 3 == 0 { Ok(()) } else { Err(Invalid::Negative { index: 0, value: f64::from(-i) }) };
        assert_eq!(launch.wait().unwrap(), expected);
    }
}

#[test]
fn the_failure_of_a_dropped_launch_is_reported_once_by_its_stream() {
    let (stream, other) = (own_stream(), own_stream());
    let launch = |value: f64| halve(&upload(&[value]), &mut upload(&[0.0])).launch(&stream, 1).unwrap();
    drop(launch(-1.0));
    drop(launch(-2.0));
    ptx_host::synchronize(&other).unwrap();
    let Err(Error::Returned(returned)) = launch(3.0).wait() else { panic!("the failure was lost") };
    assert_eq!(returned.value(), Some(&Invalid::Negative { index: 0, value: -1.0 }));
    assert_mentions(&returned.to_string(), &["kernel `halve` returned Err(Negative"]);
    assert_eq!(launch(3.0).wait().unwrap(), Ok(()));

    drop(gather(&upload(&[1]), &upload(&[5]), &mut upload(&[0])).launch(&stream, 1).unwrap());
    assert_eq!(panic_of(ptx_host::synchronize(&stream)).kernel, "gather");
    ptx_host::synchronize(&stream).unwrap();
}

#[test]
fn a_check_that_has_left_its_loop_still_panics_with_its_index() {
    let (k, n) = (20, 3);
    for (a_length, b_length) in [(2 * k, k * n), (2 * k - 1, k * n), (2 * k, k * n - 1), (k + 5, k * n)] {
        let [a, b] = [a_length, b_length].map(|length| Vec::from_iter((0..length).map(|at| at as f32)));
        let on_host = |at: usize| panic::catch_unwind(|| dot_row_and_column(&a, &b, [at / n, at % n, k, n]));
        let mut c = upload(&[-1.0; 6]);
        let result = matrix_product(&upload(&a), &upload(&b), k, n, &mut c).run(stream(), 6);
        assert_eq!(download(&c), Vec::from_iter((0..6).map(|at| on_host(at).unwrap_or(-1.0))));
        if let Some(expected) = (0..6).find_map(|at| on_host(at).err()) {
            assert_eq!(Some(&panic_of(result).message), expected.downcast_ref::<String>());
        }
    }
}

#[test]
fn a_launch_that_is_held_does_not_hide_the_failure_of_a_dropped_one() {
    let stream = own_stream();
    let launch =
        |index| gather(&upload(&[1]), &upload(&[index]), &mut upload(&[0])).launch(&stream, 1).unwrap();
    drop(launch(5));
    let held = launch(0);
    assert_mentions(&panic_of(ptx_host::synchronize(&stream)).message, &["the index is 5"]);
    ptx_host::synchronize(&stream).unwrap();
    // Its own failure could not have been recorded, so it must not pass.
    held.wait().unwrap_err();
    launch(0).wait().unwrap();
}

#[test]
fn a_trap_after_a_panic_that_nobody_saw_reports_that_panic() {
    in_own_process(|| {
        let (values, indices, mut output) = (upload(&[1]), upload(&[5]), upload(&[0]));
        drop(gather(&values, &indices, &mut output).launch(stream(), 1).unwrap());
        let panic = panic_of(meet_after_reading(&values).run(stream(), 2));
        assert_eq!((&*panic.kernel, panic.trapped), ("gather", true));
    });
}
