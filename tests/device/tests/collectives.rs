//! Warp, block and grid operations against loops on the host, with threads absent.

use ptx_host::cudarc::driver::CudaSlice;
use ptx_host::{Error, Shape};
use ptx_tests::{download, stream, with_race_checks};

use crate::kernels::collectives::*;
use crate::{each, output_of, upload};

/// Blocks, each with the threads that stay.
fn blocks() -> Vec<(Shape, Vec<bool>)> {
    let block = |size: [usize; 3], stays: fn(usize) -> bool| {
        (Shape::blocks(1, size), each(size.iter().product(), stays))
    };
    vec![
        block([64, 1, 1], |_| true),
        block([1, 1, 1], |_| true),
        block([5, 3, 5], |_| true),
        block([5, 3, 5], |i| i < 64),
        block([128, 1, 1], |i| i % 3 != 0),
        block([160, 1, 1], |i| i / 32 % 2 == 1 && i != 63),
        block([96, 1, 1], |i| i == 70),
        block([32, 32, 1], |i| i != 5),
    ]
}

/// The threads that stay, of the same warp as `own` if `in_warp`.
fn peers(alive: &[bool], own: usize, in_warp: bool) -> impl Iterator<Item = usize> + Clone {
    (0..alive.len()).filter(move |&i| alive[i] && (!in_warp || i / 32 == own / 32))
}

fn combined(alive: &[bool]) -> Vec<[Affine; 6]> {
    let of = |own, in_warp| {
        let below = |end| peers(alive, own, in_warp).filter(move |&i| i < end).map(Affine::of_thread);
        let all = |end| below(end).reduce(Affine::then).unwrap();
        [all(usize::MAX), all(own + 1), below(own).fold(Affine::INITIAL, Affine::then)]
    };
    let both = |own| [of(own, true), of(own, false)].as_flattened().try_into().unwrap();
    each(alive.len(), |own| if alive[own] { both(own) } else { Default::default() })
}

#[test]
fn reductions_and_scans_keep_the_order_of_those_present() {
    with_race_checks(|| {
        for (shape, alive) in blocks() {
            let found =
                output_of(alive.len(), |output| combine_among(&upload(&alive), output).run(stream(), shape));
            assert_eq!(found, combined(&alive), "{shape:?}");
        }
        assert_eq!(
            output_of(96, |output| combine_everyone::<96>(output).run(stream(), 1)),
            combined(&[true; 96])
        );
        assert_eq!(
            output_of(40, |output| combine_everyone::<40>(output).run(stream(), 1)),
            combined(&[true; 40])
        );
    });
}

/// Every thread makes the call, but not equally often.
#[test]
fn threads_may_leave_between_the_rounds_of_a_loop() {
    with_race_checks(|| {
        let rounds = each(96, |i| if i < 32 { 1 } else { 1 + i as u32 % 4 });
        let still =
            |round, own, in_warp| peers(&each(96, |i| rounds[i] > round), own, in_warp).count() as u32;
        let total = |own| {
            (0..rounds[own]).map(|round| still(round, own, false) + 1000 * still(round, own, true)).sum()
        };
        assert_eq!(
            output_of(96, |output| dwindle(&upload(&rounds), output).run(stream(), 96)),
            each::<u32>(96, total)
        );
    });
}

#[test]
fn a_shuffle_from_an_absent_lane_is_none() {
    for (shape, alive) in blocks().into_iter().take(7) {
        for operand in [0, 1, 6, 31, 32, 33, 1 << 32, usize::MAX] {
            let expected = |own: usize| {
                let lane = own % 32;
                let sources = [
                    Some(operand),
                    lane.checked_sub(operand),
                    lane.checked_add(operand),
                    Some(lane ^ operand),
                ];
                sources.map(|source| {
                    let source = peers(&alive, own, true).find(|i| alive[own] && Some(i % 32) == source);
                    source.map(|i| (Affine::of_thread(i), [i as u8, 1, 2])).unwrap_or_default()
                })
            };
            let run = |output: &mut CudaSlice<_>| {
                shuffle_among(&upload(&alive), operand, output).run(stream(), shape)
            };
            assert_eq!(output_of(alive.len(), run), each(alive.len(), expected), "{shape:?}, {operand}");
        }
    }
}

#[test]
fn votes_and_matches_count_those_present() {
    let keys: [fn(usize) -> u64; 4] =
        [|_| 1, |_| 2, |i| ((i as u64 % 3) << 40) | (i as u64 % 2), |i| u64::from(i % 3 != 0)];
    for ((shape, alive), key) in blocks().into_iter().flat_map(|block| keys.map(|key| (block.clone(), key))) {
        let expected = |own: usize| {
            let [mut warp, mut block] = [true, false].map(|in_warp| peers(&alive, own, in_warp));
            let bits =
                |test: &dyn Fn(usize) -> bool| warp.clone().filter(|&i| test(i)).map(|i| 1 << (i % 32)).sum();
            let (vote, same) = (|i| key(i) % 2 == 1, |i| key(i) == key(own));
            let count = block.clone().filter(|&i| vote(i)).count() as u32;
            let numbers = [bits(&vote), bits(&same), bits(&|i| key(i) as u8 == key(own) as u8), count];
            (
                numbers,
                [warp.clone().any(vote), warp.clone().all(vote), warp.all(same), count > 0, block.all(vote)],
            )
        };
        let keys = upload(&each(alive.len(), key));
        let found =
            output_of(alive.len(), |output| vote_among(&upload(&alive), &keys, output).run(stream(), shape));
        assert_eq!(
            found,
            each(alive.len(), |own| if alive[own] { expected(own) } else { Default::default() })
        );
    }
}

#[test]
fn the_grid_waits_for_every_block() {
    with_race_checks(|| {
        for (grid, idle) in [([1, 1], 0), ([5, 1], 0), ([2, 3], 35)] {
            let (blocks, rounds) = (grid[0] * grid[1], 4);
            let (mut values, mut steps) = (upload(&each(40 * blocks, |i| 10 * i as u32)), upload(&[0]));
            // SAFETY: there is an element for each thread.
            let call = unsafe { rotate_blocks((), rounds as u32, idle, &mut values, &mut steps) };
            call.run(stream(), Shape::blocks(grid, 40)).unwrap();
            let moved = |i| 10 * ((i + 40 * (blocks - 1) * rounds) % (40 * blocks)) + rounds;
            assert_eq!(
                download(&values),
                each(40 * blocks, |i| if i % 40 < idle { 10 * i } else { moved(i) } as u32)
            );
            assert_eq!(download(&steps), [((40 - idle) * blocks * rounds) as u32]);
        }
    });
}

#[test]
fn a_grid_that_cannot_run_at_once_is_refused() {
    let (mut values, mut steps) = (upload(&[0]), upload(&[0]));
    // SAFETY: with no rounds, no element is used.
    let call = unsafe { rotate_blocks((), 0, 0, &mut values, &mut steps) };
    assert!(matches!(call.run(stream(), Shape::blocks(1 << 20, 32)), Err(Error::Shape { .. })));
}

#[test]
fn lanes_meet_at_different_copies_of_an_unrolled_call() {
    let found = output_of(32, |output| staggered_shuffles(output).run(stream(), 32));
    assert_eq!(found, each(32, |lane| lane as u32 + 200));
}

#[test]
fn a_scan_of_some_may_follow_a_scan_of_all() {
    with_race_checks(|| {
        for alive in [each(1024, |_| true), each(1024, |i| i / 32 % 3 != 0 && i % 100 != 7)] {
            let sum = |own| (0..=own).filter(|&i| alive[i]).map(|i| (i * (i + 1) / 2) as u32).sum();
            assert_eq!(
                output_of(1024, |output| scan_twice(&upload(&alive), output).run(stream(), 1024)),
                each(1024, |own| if alive[own] { sum(own) } else { 0 })
            );
        }
    });
}
