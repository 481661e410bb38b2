//! The radix sort and the merge sort.

use std::cmp::Reverse;

use ptx_algorithms::Key;
use ptx_algorithms::prelude::*;
use ptx_device::Transfer;
use ptx_device::half::f16;

use crate::{Affine, any_float, any_wide, bits, for_inputs, host, start};

#[test]
fn floats_sort_as_total_cmp_has_them() {
    for_inputs(7680, any_float, |stream, values, mut x| {
        let mut expected = values.to_vec();
        expected.sort_by(f32::total_cmp);
        x.par_sort().run(stream).unwrap();
        assert_eq!(bits(&host(&x)), bits(&expected));
    });
}

#[test]
fn pairs_stay_together_and_in_order() {
    for_inputs(
        3840,
        |rng| rng.i8(..),
        |stream, keys, mut x| {
            let mut expected = Vec::from_iter(keys.iter().copied().zip(0u64..));
            let mut values = stream.upload(&Vec::from_iter(0..keys.len() as u64)).unwrap();
            expected.sort_by_key(|pair| pair.0);
            x.par_sort_pairs(&mut values).run(stream).unwrap();
            assert_eq!((host(&x), host(&values)), expected.into_iter().unzip());
        },
    );
}

#[test]
fn structs_sort_by_a_compound_key() {
    for_inputs(768, any_wide, |stream, values, mut x| {
        let mut expected = values.to_vec();
        expected.sort_by_key(|it| (it[0][1] % 3 == 0, Reverse(it[1][0] as i32 >> 24)));
        x.par_sort_by_key(closure!(|it| (it[0][1] % 3 == 0, Reverse(it[1][0] as i32 >> 24))))
            .run(stream)
            .unwrap();
        assert!(host(&x) == expected);
    });
}

#[test]
fn ranks_are_in_the_order_of_their_keys() {
    fn check<K: Key>(mut any: impl FnMut() -> K, order: impl Fn(&K, &K) -> std::cmp::Ordering) {
        for (a, b) in (0..1000).map(|_| (any(), any())) {
            assert_eq!(a.rank().cmp(&b.rank()), order(&a, &b));
            assert_eq!(a.rank().unbounded_shr(K::BITS), 0);
        }
    }
    let (_, mut rng) = start();
    check(|| rng.i128(..), Ord::cmp);
    check(|| Reverse(rng.u128(..)), Ord::cmp);
    check(|| (rng.i16(-2..2), (rng.char(..), Reverse(rng.isize(..)))), Ord::cmp);
    check(|| f64::from_bits(rng.u64(..)), f64::total_cmp);
    check(|| f16::from_f32(rng.f32() * 9.0 - 4.0), |a, b| a.to_f32().total_cmp(&b.to_f32()));
}

#[test]
fn the_merge_sort_is_stable() {
    for tile in [1792, 2 * 1792] {
        for_inputs(tile, Affine::any, |stream, values, mut x| {
            let mut expected = values.to_vec();
            expected.sort_by_key(|it| it.gain);
            x.par_sort_by(closure!(|a, b| a.gain.cmp(&b.gain))).run(stream).unwrap();
            assert_eq!(host(&x), expected);
        });
    }
    for_inputs(3 * 256, any_wide, |stream, values, mut x| {
        let mut expected = values.to_vec();
        expected.sort();
        x.par_sort_by(closure!(|a, b| a.cmp(b))).run(stream).unwrap();
        assert!(host(&x) == expected);
    });
}
