//! Maps, reductions, scans and histograms.

use ptx_algorithms::prelude::*;
use ptx_algorithms::range;
use ptx_device::Transfer;

use crate::{Affine, UNIT, Wide, any_float, any_wide, bits, for_inputs, host, product, start};

fn running<T: Copy>(values: &[T], identity: T, op: impl Fn(T, T) -> T) -> Vec<T> {
    let mut totals = vec![identity];
    values.iter().for_each(|&value| totals.push(op(totals[totals.len() - 1], value)));
    totals
}

#[test]
fn maps_fill_collect_and_update() {
    for_inputs(
        1024,
        |rng| rng.u32(..1000),
        |stream, values, mut x| {
            let chain = x
                .par_iter()
                .enumerate()
                .zip(range(5..5 + values.len()))
                .map(closure!(|((i, x), j)| i * j + x as usize));
            let mut y = chain.collect().run(stream).unwrap();
            let expected = Vec::from_iter(values.iter().enumerate().map(|(i, &x)| i * (i + 5) + x as usize));
            assert_eq!(host(&y), expected);

            y.par_iter_mut().zip(&x).for_each(closure!(|(y, x)| *y -= x as usize)).launch(stream).unwrap();
            y.par_iter_mut().for_each(closure!(|y| *y += 1)).launch(stream).unwrap();
            x.par_fill(7).run(stream).unwrap();
            assert_eq!(host(&y), Vec::from_iter((0..values.len()).map(|i| i * (i + 5) + 1)));
            assert_eq!(host(&x), vec![7; values.len()]);
        },
    );
}

#[test]
fn a_fused_sum_takes_buffers_of_any_alignment() {
    for_inputs(
        4096,
        |rng| rng.u32(..100),
        |stream, values, x| {
            for skip in [0, 1].map(|skip| values.len().min(skip)) {
                let (left, right) = (x.slice(..values.len() - skip), x.slice(skip..));
                let sum =
                    left.par_iter().zip(&right).map(closure!(|(x, y)| x * y)).sum().run(stream).unwrap();
                assert_eq!(sum, values.iter().zip(&values[skip..]).map(|(x, y)| x * y).sum::<u32>());
            }
        },
    );
}

#[test]
fn a_reduction_keeps_the_order() {
    for_inputs(2048, Affine::any, |stream, values, x| {
        let found =
            x.par_iter().reduce(Affine::SAME, closure!(|a, b| Affine::then(a, b))).run(stream).unwrap();
        assert_eq!(found, values.iter().copied().fold(Affine::SAME, Affine::then));
    });
}

#[test]
fn the_first_minimum_and_the_last_maximum_are_found() {
    for_inputs(1024, any_float, |stream, values, x| {
        let (all, exact) = (|| values.iter().copied().enumerate(), |(i, x): (usize, f32)| (i, x.to_bits()));
        let order = |a: &(usize, f32), b: &(usize, f32)| a.1.total_cmp(&b.1);
        assert_eq!(x.par_iter().arg_min().run(stream).unwrap().map(exact), all().min_by(order).map(exact));
        assert_eq!(x.par_iter().arg_max().run(stream).unwrap().map(exact), all().max_by(order).map(exact));
    });
    for_inputs(1024, Affine::any, |stream, values, x| {
        let found = x.par_iter().arg_min_by(closure!(|a, b| a.gain.cmp(&b.gain))).run(stream).unwrap();
        assert_eq!(found, values.iter().copied().enumerate().min_by_key(|(_, it)| it.gain));
    });
}

#[test]
fn segments_are_reduced_by_warps_and_by_blocks() {
    for_inputs(4096, Affine::any, |stream, values, x| {
        for segments in [0, 1, 3, 50] {
            let mut rng = fastrand::Rng::with_seed(values.len() as u64);
            let mut offsets = Vec::from_iter((0..=segments).map(|_| rng.u32(..=values.len() as u32)));
            offsets.sort();
            let (on_device, then) =
                (stream.upload(&offsets).unwrap(), closure!(|a: Affine, b: Affine| a.then(b)));
            let found = x.par_iter().reduce_segments(&on_device, Affine::SAME, then).run(stream).unwrap();
            let segments = offsets.windows(2).map(|ends| &values[ends[0] as usize..ends[1] as usize]);
            assert_eq!(
                host(&found),
                Vec::from_iter(segments.map(|it| it.iter().copied().fold(Affine::SAME, Affine::then)))
            );
        }
    });
}

#[test]
fn scans_keep_the_order() {
    for_inputs(2048, Affine::any, |stream, values, x| {
        let (totals, then) =
            (running(values, Affine::SAME, Affine::then), closure!(|a: Affine, b: Affine| a.then(b)));
        assert_eq!(host(&x.par_iter().scan(Affine::SAME, then).run(stream).unwrap()), totals[1..]);
        assert_eq!(
            host(&x.par_iter().exclusive_scan(Affine::SAME, then).run(stream).unwrap()),
            totals[..values.len()]
        );
    });
}

#[test]
fn a_scan_of_wide_items_looks_back_over_many_tiles() {
    for_inputs(40 * 256, any_wide, |stream, values, x| {
        let found = x.par_iter().scan(UNIT, closure!(|a: Wide, b: Wide| product(a, b))).run(stream).unwrap();
        assert!(host(&found) == running(values, UNIT, product)[1..]);
    });
}

#[test]
fn sums_of_floats_are_the_same_in_every_schedule_and_at_every_address() {
    let (stream, mut rng) = start();
    let values = Vec::from_iter((0..45 * 4096 + 1).map(|_| rng.f32() - 0.3));
    let (x, length) = (stream.upload(&[&values[..], &values].concat()).unwrap(), values.len());
    let mut totals = stream.zeros(length + 1).unwrap();
    let results = [(0, 0), (length, 1), (0, 0)].map(|(start, skip)| {
        let (x, mut output) = (x.slice(start..start + length), totals.slice_mut(skip..skip + length));
        x.par_iter().scan(0.0, closure!(|a, b| a + b)).launch(&stream, &mut output).unwrap();
        (x.par_iter().sum().run(&stream).unwrap(), stream.download(&output).unwrap())
    });
    let (sum, totals) = &results[0];
    assert!(results.iter().all(|other| other.0.to_bits() == sum.to_bits() && bits(&other.1) == bits(totals)));
    let exact = running(&Vec::from_iter(values.iter().map(|&it| f64::from(it))), 0.0, |a, b| a + b);
    assert!(
        totals
            .iter()
            .chain([sum])
            .zip(exact[1..].iter().chain(exact.last()))
            .all(|(&a, b)| (f64::from(a) - b).abs() < 0.05)
    );
}

#[test]
fn histograms_have_few_bins_or_many() {
    for bins in [1, 100, 4096, 4097] {
        for_inputs(
            4096,
            |rng| rng.u16(..bins),
            |stream, values, x| {
                let mut expected = vec![0; bins.into()];
                values.iter().for_each(|&value| expected[usize::from(value)] += 1);
                assert_eq!(host(&x.par_iter().histogram(bins.into()).run(stream).unwrap()), expected);
            },
        );
    }
}

#[test]
fn searches_find_both_bounds() {
    for_inputs(
        300,
        |rng| rng.usize(..100),
        |stream, values, _| {
            let mut values = values.to_vec();
            values.sort();
            let sorted = stream.upload(&values).unwrap();
            let found = range(0..101)
                .lower_bound(&sorted)
                .zip(range(0..101).upper_bound(&sorted))
                .collect()
                .run(stream)
                .unwrap();
            let below = |limit: usize| values.iter().filter(|&&it| it < limit).count();
            assert_eq!(host(&found), Vec::from_iter((0..101).map(|it| (below(it), below(it + 1)))));
        },
    );
}
