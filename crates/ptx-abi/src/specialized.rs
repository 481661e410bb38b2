//! A `#[kernel]`'s specialized entry: the facts that it was compiled under, and how a launcher tests them.
//!
//! It takes the general entry's parameters, with a [`Trailer`] for the last. `ptx-cxx` writes the same test in C++.

use std::mem::MaybeUninit;

use serde::{Deserialize, Serialize};

use crate::launch::Hidden;

/// Follows the name of the general entry.
pub const SUFFIX: &str = "$specialized";
/// The most that a size may be, and the threads along an axis.
pub const MAX_SIZE: i64 = i32::MAX as i64;
pub const MAX_STEPS: usize = 256;
pub const MAX_PASSED: usize = 23;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Specialized {
    /// The name to ask the driver for.
    pub name: String,
    /// The grid and the block must have size 1 in every further dimension.
    pub dimensions: u32,
    /// The only block size that it may be launched with.
    pub block: Option<[u32; 3]>,
    pub steps: Vec<Step>,
    pub coarsening: Option<Coarsening>,
}

/// A parameter, counted as in the manifest, and an offset in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place(pub u16, pub u16);

/// Computes an `i64` or tests a fact. An operand is the index of an earlier step. An overflow fails the test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Constant(i64),
    /// An integer of this many bytes, sign-extended.
    Signed(Place, u8),
    /// An integer of at most four bytes.
    Unsigned(Place, u8),
    /// A `usize`, which must be at most [`MAX_SIZE`].
    Size(Place),
    /// Along this axis.
    Grid(u8),
    Block(u8),
    Threads(u8),
    Add(u8, u8),
    Multiply(u8, u8),
    /// `max(a, 0) / max(b, 1)`.
    Quotient(u8, u8),
    Min(u8, u8),
    Max(u8, u8),
    /// See [`reciprocal`].
    Multiplier(u8),
    Shift(u8),
    /// The fact that `a <= b`.
    AtMost(u8, u8),
    /// The fact that an address is a multiple of this power of two.
    Aligned(Place, u8),
    /// Appends the low half of a value to [`Derived::passed`].
    Pass(u8),
}

/// Lets a thread do the work of several neighbours, with wide accesses.
///
/// The first [`Derived::groups`] threads take `lanes` items each, and the others one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coarsening {
    pub lanes: u32,
    /// The step that counts the threads that have work in the launch as it was asked for.
    pub items: u8,
    /// There are no groups unless each of these addresses is a multiple of its number.
    pub buffers: Vec<(Place, u8)>,
}

/// What the launcher has worked out for the kernel.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Derived {
    pub groups: u32,
    pub passed: [u32; MAX_PASSED],
}

/// The last parameter of a specialized entry. The general one reads only its first field.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Trailer {
    pub hidden: Hidden,
    pub derived: Derived,
}

/// `(m, s)` such that `n / divisor == ((n * m >> 32) + n) >> s` for every `u32` `n`: figure 4.1 of Granlund and
/// Montgomery, "Division by invariant integers using multiplication".
pub fn reciprocal(divisor: i64) -> (i64, i64) {
    let divisor = divisor.clamp(1, u32::MAX.into());
    let shift = i64::from(64 - (divisor - 1).leading_zeros());
    ((((1 << shift) - divisor) << 32) / divisor + 1, shift)
}

impl Specialized {
    /// If the facts hold, fills `derived` and returns the grid to launch.
    ///
    /// `read` gives so many bytes of the arguments. The device runs `resident` threads at once.
    #[inline]
    pub fn test(
        &self,
        (mut grid, block): ([u32; 3], [u32; 3]),
        resident: u32,
        read: impl Fn(Place, u8) -> Option<u64>,
        derived: &mut Derived,
    ) -> Option<[u32; 3]> {
        let holds = |fact: bool| fact.then_some(0);
        let threads = [0, 1, 2].map(|axis| i64::from(grid[axis]).saturating_mul(block[axis].into()));
        let most = |axis: u32| if axis < self.dimensions { MAX_SIZE } else { 1 };
        holds(threads[0] <= MAX_SIZE && threads[1] <= most(1) && threads[2] <= most(2))?;
        holds(self.block.is_none_or(|known| known == block) && self.steps.len() <= MAX_STEPS)?;

        // Clearing it would take as long as a short test.
        let mut values = [MaybeUninit::<i64>::uninit(); MAX_STEPS];
        let value = |values: &[MaybeUninit<i64>], step: u8| {
            // SAFETY: callers pass the values of the steps that have run.
            Some(unsafe { values.get(usize::from(step))?.assume_init() })
        };
        let mut passed = derived.passed.iter_mut();
        for (index, &step) in self.steps.iter().enumerate() {
            let of = |step: u8| value(&values[..index], step);
            values[index] = MaybeUninit::new(match step {
                Step::Constant(number) => number,
                Step::Signed(place, bytes) => {
                    let unused = 64u32.checked_sub(8 * u32::from(bytes))?;
                    read(place, bytes)?.cast_signed().checked_shl(unused)? >> unused
                }
                Step::Unsigned(place, bytes) => read(place, bytes)?.cast_signed(),
                Step::Size(place) => i32::try_from(read(place, 8)?).ok()?.into(),
                Step::Grid(axis) => (*grid.get(usize::from(axis))?).into(),
                Step::Block(axis) => (*block.get(usize::from(axis))?).into(),
                Step::Threads(axis) => *threads.get(usize::from(axis))?,
                Step::Add(a, b) => of(a)?.checked_add(of(b)?)?,
                Step::Multiply(a, b) => of(a)?.checked_mul(of(b)?)?,
                Step::Quotient(a, b) => of(a)?.max(0) / of(b)?.max(1),
                Step::Min(a, b) => of(a)?.min(of(b)?),
                Step::Max(a, b) => of(a)?.max(of(b)?),
                Step::Multiplier(a) => reciprocal(of(a)?).0,
                Step::Shift(a) => reciprocal(of(a)?).1,
                Step::AtMost(a, b) => holds(of(a)? <= of(b)?)?,
                Step::Aligned(place, bytes) => holds(is_aligned(read(place, 8)?, bytes))?,
                Step::Pass(a) => {
                    *passed.next()? = of(a)? as u32;
                    0
                }
            });
        }
        if let Some(Coarsening { lanes, items, buffers }) = &self.coarsening {
            let items = u32::try_from(value(&values[..self.steps.len()], *items)?).ok()?;
            let aligned =
                |&(place, bytes): &(Place, u8)| read(place, 8).is_some_and(|at| is_aligned(at, bytes));
            // Fewer threads than the device holds would leave some of it idle.
            if items > resident && *lanes > 1 && buffers.iter().all(aligned) {
                derived.groups = (items / lanes).min((items - resident) / (lanes - 1));
                grid[0] = (items - derived.groups * (lanes - 1)).div_ceil(block[0].max(1));
            }
        }
        Some(grid)
    }
}

fn is_aligned(address: u64, bytes: u8) -> bool {
    address & u64::from(bytes).wrapping_sub(1) == 0
}
