//! Bad arguments, and closures that panic.

use std::fmt::Debug;

use ptx_algorithms::prelude::*;
use ptx_algorithms::{Scratch, range};
use ptx_device::Transfer;
use ptx_host::{Error, Graph, synchronize};

use crate::{host, start};

#[track_caller]
fn assert_fails<T: Debug>(result: Result<T, Error>, texts: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(texts.iter().all(|text| message.contains(text)), "{message}");
}

#[test]
fn lengths_that_differ_name_their_argument() {
    let (stream, _) = start();
    let (mut three, mut four) = (stream.upload(&[1.0f32; 3]).unwrap(), stream.upload(&[1.0f32; 4]).unwrap());
    let differences = three.par_iter().zip(&four).map(closure!(|(a, b)| a - b));
    assert_fails(differences.collect().run(&stream), &["`other`", "`collect`", "has 4 items", "with 3"]);
    assert_fails(three.par_iter().sum().launch(&stream, &mut four), &["`output`", "has 4 elements", "has 1"]);
    assert_fails(three.par_iter().top_k(4).run(&stream), &["`k`", "is 4", "3 items"]);
    assert_fails(
        three.par_iter_mut().zip(&four).for_each(closure!(|(a, b)| *a = b)).run(&stream),
        &["`other`"],
    );
    let (mut keys, mut values) = (stream.zeros::<i8>(3).unwrap(), stream.zeros::<u64>(4).unwrap());
    assert_fails(keys.par_sort_pairs(&mut values).run(&stream), &["`values`", "has 4 items"]);
}

#[test]
fn a_result_with_no_room_is_an_error() {
    let (stream, _) = start();
    let x = stream.upload(&[1u32, 1, 2, 3, 3]).unwrap();
    let (mut output, mut count) = (stream.zeros(4).unwrap(), stream.zeros(1).unwrap());
    x.par_iter().dedup().launch(&stream, &mut output.slice_mut(..2), &mut count).unwrap();
    assert_fails(synchronize(&stream), &["has 2 elements", "has 3"]);
    assert_eq!(host(&output), [1, 2, 0, 0]);
    x.par_iter().dedup().launch(&stream, &mut output.slice_mut(..3), &mut count).unwrap();
    synchronize(&stream).unwrap();
    assert_eq!((host(&output), host(&count)), (vec![1, 2, 3, 0], vec![3]));

    let (huge, odd) = (range(0..1 << 50), closure!(|i: &usize| i % 2 == 1));
    assert_fails(huge.filter(odd).run(&stream), &["`self`", "no room for the result"]);
    let mut few = stream.zeros(1).unwrap();
    assert_fails(
        huge.filter(odd).launch(&stream, &mut few, &mut count),
        &["`self`", "no room for the scratch memory"],
    );
}

#[test]
fn a_graph_cannot_wait() {
    let (stream, _) = start();
    let x = stream.upload(&[1.0f32]).unwrap();
    assert_fails(
        Graph::capture(&stream, x, |graph, x| x.par_iter().sum().run(graph).map(drop)),
        &["`on`", "`launch`"],
    );
}

#[test]
fn bad_bins_and_offsets_are_panics() {
    let (stream, _) = start();
    let x = stream.upload(&[1u16, 7]).unwrap();
    assert_fails(x.par_iter().histogram(7).run(&stream), &["an item is 7, and there are 7 bins"]);
    for offsets in [[0, 3], [2, 1], [-1, 1]] {
        let offsets = stream.upload(&offsets).unwrap();
        assert_fails(
            x.par_iter().reduce_segments(&offsets, 0, closure!(|a, b| a | b)).run(&stream),
            &["`offsets`"],
        );
    }
}

#[test]
fn a_panic_in_any_tile_arrives_and_leaves_the_device_usable() {
    let (stream, _) = start();
    let values = Vec::from_iter(0..20_000u32);
    for bad in [0, 9000, 19_999] {
        let mut x = stream.upload(&values).unwrap();
        let line = format!("failures.rs:{}", line!() + 2);
        let checked = closure!(|x: u32| {
            assert!(x != bad, "found {}", { x });
            x as u16
        });
        let (items, expected) = (x.par_iter().map(checked), [&line[..], &format!("found {bad}")]);
        assert_fails(items.scan(0, closure!(|a, b| a ^ b)).run(&stream), &expected);
        assert_fails(items.dedup().run(&stream), &expected);
        assert_fails(x.par_sort_by_key(checked).run(&stream), &expected);
        assert_eq!(host(&x), values);
        // The merges after the panic read scratch memory, which the first sort has written.
        let (mut scratch, compare) =
            (Scratch::new(&stream), closure!([checked] |a: &u32, b: &u32| checked(*a).cmp(&checked(*b))));
        stream
            .zeros(20_000)
            .unwrap()
            .par_sort_by(closure!(|a: &u32, b: &u32| a.cmp(b)))
            .run(&mut scratch)
            .unwrap();
        assert_fails(x.par_sort_by(compare).run(&mut scratch), &expected);
    }
    // Only the totals of several tiles get so large, so this is a panic while looking back.
    let ones = range(0..20_000).map(closure!(|_| 1u32));
    let add = closure!(|a: u32, b: u32| if a + b < 8000 { a + b } else { panic!("too much") });
    assert_fails(ones.scan(0, add).run(&stream), &["too much"]);
    assert_eq!(stream.upload(&[1.0f32, 2.0]).unwrap().par_iter().sum().run(&stream).unwrap(), 3.0);
}
