//! Launches on each side of the facts of a program's specialized entry.

use fastrand::Rng;
use ptx_host::LaunchConfig;

use super::generator::Program;
use crate::entries::{Entries, bytes_of};

/// No input is longer.
const LONGEST: u64 = 3000;

#[derive(Clone, Copy, Debug)]
pub struct Launch {
    /// The grid and the block.
    pub shape: [[usize; 2]; 2],
    /// `n`, `d` and `u`, and then the lengths of `a` and `b`.
    free: [u64; 5],
    k: u64,
    /// `flag`, `c` and `short`.
    rest: u64,
    extent: [u64; 2],
    other: u64,
    /// By how many of its alignment each buffer is off that of an allocation.
    skews: [usize; 4],
}

impl Launch {
    /// One with long inputs, and then those that are just inside and just outside the facts.
    pub fn family(rng: &mut Rng, program: &Program, entries: &Entries) -> Vec<Self> {
        let usual = Self::random(rng, program);
        let holds =
            |launch: &Self| entries.test(launch.config(), &launch.arguments(program, [0; 4])).is_some();
        let mut family = vec![usual];
        if !holds(&usual) {
            return family;
        }
        let with = |mut launch: Self, which: usize, value: u64| {
            launch.free[which] = value;
            launch
        };
        // Moves one number from where the facts hold towards `limit`, as far as they do.
        let border = |launch: Self, which: usize, limit: u64| {
            let (mut inside, mut outside) = (launch.free[which], limit);
            while inside.abs_diff(outside) > 1 {
                let middle = inside.midpoint(outside);
                *if holds(&with(launch, which, middle)) { &mut inside } else { &mut outside } = middle;
            }
            [inside, outside].map(|value| with(launch, which, value))
        };
        let [short, too_short] = border(usual, 3, 0);
        family.push(too_short);
        family.extend(border(short, 4, 0));
        let which = rng.usize(..3);
        let limit =
            rng.choice([0, 1 << 31, u32::MAX.into(), if which == 0 { u64::MAX } else { 1 << 31 }]).unwrap();
        let far = border(usual, which, limit);
        family.extend(far);
        family.push(border(border(far[0], 3, 0)[0], 4, 0)[0]);
        family
    }

    fn random(rng: &mut Rng, program: &Program) -> Self {
        let is_flat = program.dimensions == 1;
        let mut extent = if is_flat { [rng.u64(1..60), 1] } else { [rng.u64(1..10), rng.u64(1..6)] };
        if rng.u8(..30) == 0 {
            extent[0] = 0;
        }
        let block = [
            rng.choice([1, 3, 8, 32]).unwrap(),
            if is_flat && rng.u8(..15) > 0 { 1 } else { rng.usize(1..=3) },
        ];
        let slack = rng.choice([0, 0, 0, 0, 0, 1, 1, -1]).unwrap();
        let grid = [0, 1].map(|axis| {
            let enough = (extent[axis] as usize).div_ceil(block[axis]);
            enough.saturating_add_signed(if axis < program.dimensions { slack } else { 0 }).max(1)
        });
        let mut number = || match rng.u8(..8) {
            0 => rng.u64(1..5).wrapping_neg(),
            1 => (1u64 << rng.choice([8, 16, 27, 31, 32]).unwrap()).wrapping_add_signed(rng.i64(-2..=1)),
            _ => rng.u64(..12),
        };
        let free = [number(), number() & 0xffff_ffff, number() & 0xffff_ffff, LONGEST, LONGEST];
        let rest = rng.u64(..2) | rng.u64(..7) << 8 | u64::from(rng.i16(-2..9).cast_unsigned()) << 16;
        let other = if rng.bool() { extent[0] } else { rng.u64(..60) };
        let skews = [(); 4].map(|()| if rng.u8(..10) == 0 { rng.usize(1..4) } else { 0 });
        Self { shape: [grid, block], free, k: rng.u64(..7), rest, extent, other, skews }
    }

    pub fn threads(&self) -> usize {
        self.shape.as_flattened().iter().product()
    }

    pub fn config(&self) -> LaunchConfig {
        let [grid_dim, block_dim] = self.shape.map(|[x, y]| (x as u32, y as u32, 1));
        LaunchConfig { grid_dim, block_dim, shared_mem_bytes: 0 }
    }

    /// For `a`, `b`, `out` and `other`: the bytes before the buffer in its allocation, and its own.
    pub fn buffers(&self, program: &Program) -> [(usize, usize); 4] {
        let (word, [input, output]) = (("u32", 4, 4), program.elements);
        let lengths = [self.free[3], self.free[4], self.extent[0] * self.extent[1], self.other];
        std::array::from_fn(|at| {
            let (_, size, align) = [input, word, output, word][at];
            (16 + self.skews[at] * align, size * lengths[at] as usize)
        })
    }

    /// With allocations at these addresses.
    pub fn arguments(&self, program: &Program, allocations: [u64; 4]) -> Vec<Vec<u8>> {
        let ([n, d, u, a_length, b_length], buffers) = (self.free, self.buffers(program));
        let [a, b, out, other] = std::array::from_fn(|at| allocations[at] + buffers[at].0 as u64);
        vec![
            bytes_of(&[n]),
            (d as u32).to_le_bytes().into(),
            bytes_of(&[self.k, u | self.rest << 32]),
            bytes_of(&[a, a_length]),
            bytes_of(&[b, b_length]),
            bytes_of(&[&[out][..], &self.extent[..program.dimensions]].concat()),
            bytes_of(&[other, self.other]),
        ]
    }
}
