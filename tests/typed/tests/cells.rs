//! Scatters, appends and updates in place, with buffers of types that cudarc does not know.

use std::fmt::Debug;

use kernels::cells::*;
use ptx_device::half::f16;
use ptx_device::{Cast, DeviceCopy, Transfer};
use ptx_host::Shape;
use ptx_host::cudarc::driver::CudaSlice;
use ptx_tests::{
    assert_mentions, download, in_own_process_with, needs_simulator, stream, upload, with_race_checks,
};

use crate::failures::panic_of;

fn reversed_by<T: DeviceCopy + PartialEq + Debug>(
    value: impl Fn(u8) -> T,
    run: impl Fn(&CudaSlice<u32>, &mut CudaSlice<T>) -> Result<(), ptx_host::Error>,
) {
    let mut cells = stream().upload(&Vec::from_iter((0..200).map(&value))).unwrap();
    run(&upload(&Vec::from_iter((100..200).rev())), &mut cells).unwrap();
    assert_eq!(stream().download(&cells).unwrap(), Vec::from_iter((0..200).rev().map(&value)));
}

#[test]
fn any_plain_type_moves_through_cells() {
    with_race_checks(|| {
        reversed_by(|i| i, |places, cells| exchange::<u8>(places, cells).run(stream(), 100));
        reversed_by(
            |i| f16::from_f32(i.into()),
            |places, cells| exchange::<f16>(places, cells).run(stream(), 100),
        );
        reversed_by(
            |i| Hit { kind: i, depth: f64::from(i) / 3.0 },
            |places, cells| exchange::<Hit>(places, cells).run(stream(), 100),
        );
        reversed_by(
            |i| Wide::new([i.into(), 1, 2, !u32::from(i)]),
            |places, cells| exchange::<Wide>(places, cells).run(stream(), 100),
        );
        reversed_by(
            |i| (u16::from(i), f32::from(i)),
            |places, cells| exchange(places, cells).run(stream(), 100),
        );
    });
}

#[test]
fn a_place_that_two_threads_write_is_a_race() {
    needs_simulator("a race detector");
    for block in [1, 2] {
        let report = in_own_process_with(
            |command| _ = command.env("PTX_SIM_CHECK", "race").env("BLOCK", block.to_string()),
            || {
                let block = std::env::var("BLOCK").unwrap().parse::<usize>().unwrap();
                exchange::<u8>(&upload(&[5, 5]), &mut upload(&[0; 6]))
                    .run(stream(), Shape::blocks(2 / block, block))
                    .unwrap_err();
            },
        );
        assert_mentions(&report, &["data race in kernel `exchange_u8"]);
    }
}

#[test]
fn appends_count_on_past_a_full_buffer() {
    let (values, mut count) = (upload(&Vec::from_iter(0..1000)), upload(&[0]));
    let mut kept = stream().zeros(500).unwrap();
    keep_odd(&values, false, (&mut kept, &mut count)).run(stream(), 1000).unwrap();
    let mut found = stream().download(&kept).unwrap();
    found.sort_unstable();
    assert_eq!(found, Vec::from_iter((1..1000).step_by(2).map(|value| (value, 2))));

    keep_odd(&values, true, (&mut kept, &mut count)).run(stream(), 1000).unwrap();
    assert_eq!(download(&count), [1000]);
    let panic = panic_of(keep_odd(&values, false, (&mut kept, &mut count)).run(stream(), 1000));
    assert_eq!((&*panic.message, panic.trapped), ("the buffer is full, with 500 elements", false));
}

#[test]
fn pairs_cover_a_slice_at_each_distance_that_fits() {
    for (length, distance) in [(2, 1), (96, 1), (96, 16), (1024, 512), (0, 4)] {
        let mut cells = upload(&vec![u32::MAX; length]);
        swap_pairs(distance, &mut cells).run(stream(), Shape::blocks(1, 40)).unwrap();
        assert_eq!(download(&cells), Vec::from_iter((0..length).map(|i| (i ^ distance) as u32)));
    }
    for (length, distance) in [(96, 32), (96, 3), (96, 0), (7, 1), (96, 1 << 40)] {
        let panic = panic_of(swap_pairs(distance, &mut upload(&vec![0; length])).run(stream(), 1));
        assert_eq!(panic.message, format!("{length} elements have no pairs at a distance of {distance}"));
    }
}

#[test]
fn a_cast_is_checked() {
    let mut blob = stream().upload(&[9u8, 9, 1, 0, 0, 1, 7]).unwrap();
    exchange::<f16>(&upload(&[1]), &mut blob.cast_mut(2..6).unwrap()).run(stream(), 1).unwrap();
    assert_eq!(stream().download(&blob.cast::<u16>(2..6).unwrap()).unwrap(), [256, 1]);
    for (bytes, why) in
        [(1..5, "a multiple of 2"), (2..5, "a whole number of `u16`"), (4..8, "within its 7 bytes")]
    {
        assert_mentions(&blob.cast::<u16>(bytes).unwrap_err().to_string(), &[why]);
    }
    assert_mentions(
        &stream().upload_to(&[1], &mut blob).unwrap_err().to_string(),
        &["1 values", "7 elements"],
    );
    assert!(stream().download(&stream().upload::<(u8, u32)>(&[]).unwrap()).unwrap().is_empty());
    assert!(stream().zeros::<u64>(usize::MAX / 4).is_err());
}
