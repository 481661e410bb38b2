//! Constant memory, tables, and explicit loads.

use ptx_host::cudarc::driver::CudaSlice;
use ptx_host::{Error, Shape};
use ptx_tests::{assert_mentions, device, stream};

use crate::kernels::PTX_MODULE;
use crate::kernels::memory::*;
use crate::{each, output_of, upload};

#[test]
fn a_constant_has_its_first_value_until_the_host_sets_another() {
    let signal = upload(&[1, 10, 100, 1000]);
    let run = |output: &mut CudaSlice<_>| filter(&signal, output).run(stream(), 2);
    assert_eq!(output_of(2, run), [10, 100]);
    let set = |filter| FILTER.set(&PTX_MODULE, device().context(), &filter).unwrap();
    // The launch is not waited for, and must still see the value from before.
    let queued_then_set = |output: &mut CudaSlice<_>| {
        drop(filter(&signal, output).launch(stream(), 2)?);
        set(Filter { shift: 1, weights: [1, 2, 3] });
        Ok(())
    };
    assert_eq!(output_of(2, queued_then_set), [10, 100]);
    assert_eq!(output_of(2, run), [642, 6420]);
}

#[test]
fn a_constant_that_the_device_sees_otherwise_is_not_written() {
    let refusal = |result: Result<(), Error>| result.unwrap_err().to_string();
    let context = device().context();
    assert_mentions(
        &refusal(LOPSIDED.set(&PTX_MODULE, context, &Lopsided { shared: 1 })),
        &["`LOPSIDED`", "laid out"],
    );
    assert_mentions(&refusal(HOST_ONLY.set(&PTX_MODULE, context, &1)), &["`HOST_ONLY`", "does not have it"]);
}

#[test]
fn tables_of_any_size_are_read_in_place() {
    let found = output_of(3, |output| look_up(&upload(&[0, 300, 9999]), output).run(stream(), 3));
    assert_eq!(found, [[0; 3], [900, 1500, 7 * 44], [29_997, 49_995, 7 * 15]]);
    let manifest = PTX_MODULE.manifest().unwrap();
    let kernel = manifest.cubins[0].kernels.iter().find(|kernel| kernel.name == "look_up").unwrap();
    assert!(cfg!(debug_assertions) || kernel.stack == Some(0), "{kernel:?}");
}

#[test]
fn a_read_only_load_takes_any_alignment() {
    let pieces: Pieces =
        ([1, 2, 255], [4, 5, 65_535], ([7, 8, 9], (10, 1 << 60)), [[1, 2, 3, 4].into(), [5, 6, 7, 8].into()]);
    let input = upload(&[pieces]);
    // SAFETY: the input has an element.
    let found = output_of(1, |output| unsafe { load_pieces(&input, output) }.run(stream(), 1));
    assert_eq!(found, [pieces]);
}

#[test]
fn a_narrow_unsigned_index_addresses_forward() {
    let data = upload(&[5, 6, 7]);
    let run = |output: &mut CudaSlice<_>| {
        // SAFETY: the element is the second.
        unsafe { index_far(&data, 0x8000_0000, 0x8000_0001, output) }.run(stream(), 1)
    };
    assert_eq!(output_of(1, run), [[6, 6]]);
}

#[test]
fn a_slice_splits_into_vectors_at_any_offset() {
    let data = upload(&each(100, |i| i as u16));
    let sums = output_of(100, |output| sum_by_vectors(&data, output).run(stream(), Shape::blocks(1, 100)));
    assert_eq!(sums, each(100, |start| (start as u32..100).sum::<u32>()));
}

#[test]
fn streaming_accesses_move_whole_values() {
    use kernels::memory::stream_through;
    macro_rules! check {
        ($ty:ty, $value:expr) => {
            let input: Vec<$ty> = crate::each(70, $value);
            assert_eq!(
                output_of(70, |output| stream_through::<$ty>(&upload(&input), output).run(stream(), ..)),
                input
            );
        };
    }
    check!(u8, |i| 200 - i as u8);
    check!([u16; 3], |i| [i as u16, 7, !(i as u16)]);
    check!((u8, f64), |i| (i as u8, 1.0 / i as f64));
    check!(ptx_device::vector::Vector<[f32; 4]>, |i| [i as f32, 1.0, 2.0, 3.0].into());
}

#[test]
fn a_streaming_load_sees_the_store_before_it() {
    let mut values = upload(&[1, 2]);
    kernels::memory::stream_between_stores(&mut values).run(stream(), ..).unwrap();
    assert_eq!(ptx_tests::download(&values), [71, 72]);
}
