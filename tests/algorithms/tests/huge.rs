//! Lengths above 2^32, and whatever else cannot run under the simulator's checks.

use ptx_algorithms::prelude::*;
use ptx_algorithms::range;
use ptx_device::Transfer;
use ptx_device::random::random;
use ptx_host::Device;

ptx_device::embed!();

const LENGTH: usize = (1 << 32) + 4097;

#[test]
fn closures_that_contradict_themselves_stay_within_the_buffer() {
    let stream = Device::open(0).unwrap().stream();
    let mut x = stream.upload(&[5u32; 30_000]).unwrap();
    let mut middle = x.slice_mut(1000..29_000);
    middle.par_fill(6).run(&stream).unwrap();
    middle.par_sort_by_key(closure!(|_| random::<u16>())).run(&stream).unwrap();
    let merged = middle.par_sort_by(closure!(|_, _| random::<u8>().cmp(&128))).run(&stream);
    assert!(matches!(merged, Ok(()) | Err(ptx_host::Error::Panic(_))));
    let found = stream.download(&x).unwrap();
    assert_eq!([&found[..1000], &found[29_000..]].concat(), [5; 2000]);
}

#[test]
#[ignore = "takes minutes"]
fn sums_filters_and_scans_pass_four_billion_items() {
    let stream = Device::open(0).unwrap().stream();
    let bytes = range(0..LENGTH).map(closure!(|i| u8::from(i % (1 << 31) == 7)));
    let totals = bytes.scan(0, closure!(|a, b| a + b)).run(&stream).unwrap();
    assert_eq!(stream.download(&totals.slice((1 << 32) + 6..(1 << 32) + 8)).unwrap(), [2, 3]);
    let sum = totals.par_iter().map(closure!(|it| u64::from(it))).sum().run(&stream).unwrap();
    assert_eq!(sum, (1 << 31) * 3 + 3 * 4090);

    let (mut kept, mut count) = (stream.zeros(LENGTH).unwrap(), stream.zeros(1).unwrap());
    totals.par_iter().filter(closure!(|it| *it != 0)).launch(&stream, &mut kept, &mut count).unwrap();
    assert_eq!(stream.download(&count).unwrap(), [LENGTH - 7]);
    assert_eq!(stream.download(&kept.slice((1 << 32) - 1..(1 << 32) + 1)).unwrap(), [2, 3]);
}

/// A portion has 2^15 tiles, which for items of this size is fewest.
#[test]
#[ignore = "takes minutes"]
fn a_radix_sort_goes_on_from_portion_to_portion() {
    let (stream, length) = (Device::open(0).unwrap().stream(), (384 << 16) + 1000);
    let items = range(0..length).map(closure!(|i| [
        (i as u32).wrapping_mul(2_654_435_761) >> 24,
        i as u32,
        0,
        0,
        0,
        0,
        0,
        0,
        0,
        0,
        0
    ]));
    let mut x = items.collect().run(&stream).unwrap();
    x.par_sort_by_key(closure!(|it| it[0] as u8)).run(&stream).unwrap();
    let found = stream.download(&x).unwrap();
    assert!(
        found.is_sorted_by(|a, b| a < b)
            && found.iter().all(|it| it[1].wrapping_mul(2_654_435_761) >> 24 == it[0])
    );
}
