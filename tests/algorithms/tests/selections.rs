//! Results whose length the data decides.

use std::cmp::Reverse;

use ptx_algorithms::prelude::*;

use crate::{Affine, any_float, any_wide, bits, for_inputs, host};

#[test]
fn a_filter_keeps_none_some_or_all() {
    for_inputs(
        4096,
        |rng| rng.u8(..100),
        |stream, values, x| {
            for limit in [0, 30, 100] {
                let found = x.par_iter().filter(closure!(|x| *x < limit)).run(stream).unwrap();
                assert_eq!(host(&found), Vec::from_iter(values.iter().copied().filter(|&x| x < limit)));
            }
        },
    );
}

#[test]
fn a_partition_is_stable() {
    for_inputs(2048, Affine::any, |stream, values, x| {
        let (kept, rest) = x.par_iter().partition(closure!(|x| x.gain < 90)).run(stream).unwrap();
        assert_eq!((host(&kept), host(&rest)), values.iter().partition(|x| x.gain < 90));
    });
    for_inputs(256, any_wide, |stream, values, x| {
        let (kept, rest) = x.par_iter().partition(closure!(|x| x[0][0] < x[2][1])).run(stream).unwrap();
        assert_eq!((host(&kept), host(&rest)), values.iter().partition(|x| x[0][0] < x[2][1]));
    });
}

#[test]
fn dedup_keeps_the_first_of_each_run() {
    for_inputs(
        4096,
        |rng| rng.u32(..2),
        |stream, values, x| {
            let mut expected = values.to_vec();
            expected.dedup();
            assert_eq!(host(&x.par_iter().dedup().run(stream).unwrap()), expected);
        },
    );
    for_inputs(2048, Affine::any, |stream, values, x| {
        let mut expected = values.to_vec();
        expected.dedup_by_key(|it| it.gain < 250);
        let found =
            x.par_iter().dedup_by(closure!(|a, b| (a.gain < 250) == (b.gain < 250))).run(stream).unwrap();
        assert_eq!(host(&found), expected);
    });
}

#[test]
fn runs_of_equal_keys_are_reduced_in_order() {
    for rarity in [1, 20, 3000] {
        for_inputs(
            1024,
            |rng| (u16::from(rng.u32(..=rarity) == 0), Affine::any(rng)),
            |stream, values, x| {
                let runs = values.chunk_by(|a, b| a.0 == b.0);
                let expected =
                    runs.map(|run| (run[0].0, run.iter().map(|it| it.1).fold(Affine::SAME, Affine::then)));
                let found = x
                    .par_iter()
                    .reduce_by_key(Affine::SAME, closure!(|a, b| Affine::then(a, b)))
                    .run(stream)
                    .unwrap();
                assert_eq!(host(&found), Vec::from_iter(expected));
            },
        );
    }
    for_inputs(
        4096,
        |rng| (rng.u8(..2), rng.u8(..)),
        |stream, values, x| {
            let expected = values
                .chunk_by(|a, b| a.0 == b.0)
                .map(|run| (run[0].0, run.iter().fold(0, |sum, it| sum ^ it.1)));
            assert_eq!(
                host(&x.par_iter().reduce_by_key(0, closure!(|a, b| a ^ b)).run(stream).unwrap()),
                Vec::from_iter(expected)
            );
        },
    );
}

#[test]
fn the_top_items_come_in_order_and_ties_as_they_were() {
    for_inputs(4096, any_float, |stream, values, x| {
        let (mut expected, k) = (values.to_vec(), values.len().div_ceil(5));
        expected.sort_by(|a, b| b.total_cmp(a));
        assert_eq!(bits(&host(&x.par_iter().top_k(k).run(stream).unwrap())), bits(&expected[..k]));
    });
    for_inputs(2048, Affine::any, |stream, values, x| {
        let mut expected = values.to_vec();
        expected.sort_by_key(|it| Reverse(it.gain));
        for k in [0, values.len() / 3, values.len()] {
            assert_eq!(
                host(&x.par_iter().top_k_by_key(k, closure!(|it| it.gain)).run(stream).unwrap()),
                expected[..k]
            );
        }
    });
}
