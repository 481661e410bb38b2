//! `step_by` on ranges that are empty, end exactly on a step, or end where the next step would wrap.

use core::hint::black_box;

const MOST_ROUNDS: usize = 9;

#[inline(always)]
fn visit(indices: impl Iterator<Item = usize>) -> u64 {
    let (mut digest, mut rounds) = (1u64, 0);
    for index in indices {
        digest = digest.wrapping_mul(1_000_003) ^ index as u64;
        rounds += 1;
        if black_box(rounds) == MOST_ROUNDS {
            break;
        }
    }
    digest
}

#[inline(never)]
fn all_forms(start: usize, end: usize, step: usize) -> u64 {
    let [short_start, short_end, short_step] = [start, end, step].map(|value| value as u32 as usize);
    let mut nested = 0u64;
    for first in (start..end.min(start.saturating_add(40))).step_by(step) {
        nested = nested.rotate_left(3) ^ visit((first..end).step_by(step));
    }
    let digests = [
        visit((start..end).step_by(step)),
        visit((0..end).step_by(step)),
        visit((short_start..short_end).step_by(short_step.max(1))),
        visit((start..end).step_by(step).skip(1)),
        visit((start..end).step_by(step).rev()),
        nested,
    ];
    digests.into_iter().fold(0, |all, digest| all.rotate_left(9) ^ digest)
}

pub fn case(x: u64, put: &mut dyn FnMut(u64)) {
    let values = [0, 1, 3, 6, 7, 0xffff_ffff, 1 << 63, usize::MAX - 6, usize::MAX, x as usize];
    for (start, end) in values.into_iter().flat_map(|start| values.map(|end| (start, end))) {
        values
            .into_iter()
            .for_each(|step| put(all_forms(black_box(start), black_box(end), black_box(step.max(1)))));
    }
}
