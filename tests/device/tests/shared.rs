//! Shared memory and barriers, under odd shapes, divergence and early exits.

use ptx_host::Shape;
use ptx_host::cudarc::driver::CudaSlice;
use ptx_tests::{assert_mentions, in_own_process, stream, with_race_checks};

use crate::kernels::shared::*;
use crate::{each, output_of, panic_of, upload};

const BLOCKS: [[usize; 3]; 6] = [[1, 1, 1], [33, 1, 1], [7, 5, 3], [1, 1, 64], [300, 1, 1], [32, 16, 2]];

#[test]
fn the_parts_cover_a_buffer_in_any_block() {
    with_race_checks(|| {
        let input = upload(&each(300, |i| 10 * i as u32));
        for block in BLOCKS {
            let shape = Shape::blocks(2, block);
            let rows = output_of(900, |rows| reverse(&input, (rows, [300, 3])).run(stream(), shape));
            assert_eq!(rows, each(900, |i| (10 * (299 - i % 300) + i / 300) as u32), "{block:?}");
            let mixed = output_of(35, |row| layouts((row, [35, 1])).run(stream(), Shape::blocks(1, block)));
            assert_eq!(
                mixed,
                each(35, |i| (101 * (i % 7) + 1010 * (i / 7) + 10_000 * i) as u32),
                "{block:?}"
            );
        }
    });
}

/// With the static bytes, exactly 48 KiB of dynamic ones need the launcher to opt in.
#[test]
fn a_slice_has_the_bytes_that_the_launch_gives() {
    with_race_checks(|| {
        for (bytes, count) in [(0, 0), (87, 10), (49_152, 6144)] {
            let (input, shape) =
                (upload(&each(count, |i| i as u64)), Shape::blocks(1, 70).shared_bytes(bytes));
            let row = output_of(count, |row| reverse_dynamic(&input, (row, [count, 1])).run(stream(), shape));
            assert_eq!(row, each(count, |i| (count - i) as u64));
        }
    });
}

#[test]
fn a_function_may_declare_its_buffer_again_and_again() {
    with_race_checks(|| {
        for rounds in [0, 1, 6] {
            let found =
                output_of(100, |output| mirror_often(rounds, output).run(stream(), Shape::blocks(1, 100)));
            let last = |i| if rounds % 2 == 0 { i } else { 99 - i } as u32 + (0..rounds).sum::<u32>();
            assert_eq!(found, each(100, |i| (last(i), 99 - i as u8, 99.0 - i as f64)));
        }
    });
}

#[test]
fn a_second_handle_is_a_panic() {
    in_own_process(|| {
        let run = |depth, output: &mut CudaSlice<_>| {
            declare_twice(depth, output).run(stream(), Shape::blocks(1, 32))
        };
        assert_eq!(output_of(32, |output| run(0, output)), [0; 32]);
        let panic = panic_of(run(1, &mut upload(&[0; 32])));
        assert_mentions(&panic.message, &["already has a handle"]);
        assert_mentions(&panic.file, &["src/shared.rs"]);
    });
}

#[test]
fn threads_may_reach_a_barrier_from_different_places() {
    with_race_checks(|| {
        let written = |i: usize| if i.is_multiple_of(2) { 1000 + i } else { i } as u32;
        let found = output_of(96, |output| diverge(output).run(stream(), 96));
        assert_eq!(found, each(96, |i| written(95 - (i + 1) % 96)));
    });
}

#[test]
fn threads_may_leave_in_any_phase() {
    with_race_checks(|| {
        // The second warp leaves as a whole.
        let leave_at = each(128, |i| if i / 32 == 1 { 0 } else { (i * 7 % 11) as u8 });
        let table = upload(&each(128, |i| 2 * i as u32));
        let found =
            output_of(128, |output| leave_early(&upload(&leave_at), &table, output).run(stream(), 128));
        for (i, other) in (0..128).map(|i| (i, 127 - i as u32)) {
            match (leave_at[i], leave_at[other as usize]) {
                (0..3, _) => assert_eq!(found[i], [0, 0]),
                (_, 0) => assert_ne!(found[i], [0, 0], "thread {i} did not finish"),
                (_, 1 | 2) => assert_eq!(found[i], [2 * other, other]),
                _ => assert_eq!(found[i], [2 * other, other + 500]),
            }
        }
    });
}

#[test]
fn what_nobody_wrote_is_some_fixed_value() {
    assert_eq!(
        output_of(32, |output| read_unwritten(&upload(&[7; 4]), output).run(stream(), 32)),
        [true; 32]
    );
}

#[test]
fn atomics_may_change_while_all_read() {
    with_race_checks(|| {
        let bytes = each(3000, |i| (i * i % 251) as u8);
        let totals =
            output_of(256, |totals| histogram(&upload(&bytes), totals).run(stream(), Shape::blocks(3, 100)));
        assert_eq!(
            totals,
            each(256, |value| bytes.iter().filter(|&&byte| usize::from(byte) == value).count() as u32)
        );
    });
}

#[test]
#[cfg(not(debug_assertions))]
fn asynchronous_copies_fill_one_buffer_while_another_is_read() {
    with_race_checks(|| {
        let data = upload(&each(250, |i| [0, 1, 2, 3].map(|k| 4 * i as u32 + k).into()));
        let expected = (0..1000).chain(0..64).sum::<u32>() + 2 * 64;
        assert_eq!(output_of(64, |output| sum_with_copies(&data, output).run(stream(), 64)), [expected; 64]);
    });
}

#[test]
fn a_barrier_between_two_equal_tests_stays_one() {
    with_race_checks(|| {
        let input = each(1000, |i| i as u32 + 1);
        assert_eq!(
            output_of(1000, |output| guarded_copy(&upload(&input), output).run(stream(), 1000)),
            input
        );
        assert_eq!(output_of(2, |output| check_around_barrier(2, output).run(stream(), 2)), [42; 2]);
    });
}

#[test]
fn a_read_after_a_barrier_sees_the_new_value() {
    with_race_checks(|| {
        let found = output_of(64, |output| read_again(output).run(stream(), 64));
        assert_eq!(found, each(64, |i| [0, 200].map(|added| 2 * (i as u32 ^ 1) + added)));
    });
}

#[test]
fn a_pointer_may_be_to_either_of_two_arrays() {
    with_race_checks(|| {
        let choices = upload(&[false, true, true, false]);
        let found = output_of(128, |output| choose_array(&choices, output).run(stream(), 128));
        assert_eq!(found, each(128, |i| [[4, 0], [0, 3], [0, 2], [1, 0]][i / 32]));
    });
}

#[test]
fn the_first_variable_is_not_at_null() {
    let found = output_of(1, |output| first_address(output).run(stream(), Shape::blocks(1, 1)));
    let (is_null, is_some, address, value) = found[0];
    assert!(!is_null && is_some && address > u32::MAX as usize && value == 9, "{found:x?}");
}

#[test]
fn buffers_above_48_kib_need_nothing_of_the_launch() {
    let found =
        output_of(13312, |output| kernels::shared::mirror_large(output).run(stream(), Shape::blocks(2, 128)));
    assert_eq!(found, each(13312, |i| (13311 - i + 100_000 * (i % 2048)) as u32));
}
