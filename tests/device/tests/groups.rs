use kernels::groups::*;
use ptx_device::half::{f16, f16x2};
use ptx_host::Shape;
use ptx_tests::{stream, with_race_checks};

use crate::{each, output_of, upload};

fn expected(lanes: usize, absent: u32, threads: usize, i: usize) -> [u32; 8] {
    let (first, lane) = (i - i % lanes, i % lanes);
    let is_there = |&other: &usize| other < threads && absent >> (other % 32) & 1 == 0;
    let below = |end: usize| (first..end).filter(is_there).map(map_of);
    let of = |lane: usize| {
        Some(first.wrapping_add(lane))
            .filter(|other| lane < lanes && is_there(other))
            .map_or(u32::MAX, |it| it as u32)
    };
    if !is_there(&i) {
        return [0; 8];
    }
    [
        below(first + lanes).reduce(compose).unwrap().1,
        below(i + 1).reduce(compose).unwrap().1,
        below(i).fold((5, 7), compose).1,
        (first..first + lanes)
            .filter(is_there)
            .filter(|other| other % 3 == 0)
            .map(|other| 1 << (other - first))
            .sum(),
        of(1),
        of(lane.wrapping_sub(1)),
        of(lane + 3),
        of(lane ^ 2),
    ]
}

#[test]
fn groups_work_apart_with_or_without_all_their_lanes() {
    with_race_checks(|| {
        for (absent, threads) in [(0, 64), (0, 45), (0x8421_f0a6, 64)] {
            let shape = Shape::blocks(1, threads);
            let found = [
                (1, output_of(threads, |output| in_groups::<1>(absent, output).run(stream(), shape))),
                (2, output_of(threads, |output| in_groups::<2>(absent, output).run(stream(), shape))),
                (4, output_of(threads, |output| in_groups::<4>(absent, output).run(stream(), shape))),
                (16, output_of(threads, |output| in_groups::<16>(absent, output).run(stream(), shape))),
            ];
            for (lanes, found) in found {
                assert_eq!(
                    found,
                    each(threads, |i| expected(lanes, absent, threads, i)),
                    "{lanes} lanes, {absent:x}"
                );
            }
        }
    });
}

#[test]
fn accumulators_reduce_by_rows_and_become_a_factor() {
    let (scores, b) = (each(256, |i| (i * i % 23) as f32), each(128, |i| (i % 7) as f32));
    let words = each(64, |i| f16x2::new([b[2 * i], b[2 * i + 1]].map(f16::from_f32)));
    let found = output_of(128, |c| {
        shifted_product((&upload(&scores), [16, 16]), (&upload(&words), [8, 8]), (c, [8, 16]))
            .run(stream(), ..)
    });
    let element = |i: usize| {
        let row = &scores[i / 8 * 16..][..16];
        let top = row.iter().copied().fold(0.0, f32::max);
        row.iter().zip(&b[i % 8 * 16..]).map(|(score, b)| (score - top) * b).sum::<f32>()
    };
    assert_eq!(found, each(128, element));
}
