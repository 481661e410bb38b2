//! The register file of one call frame, and the loops that apply an operation to the lanes of a warp.
//!
//! Every register holds 64 bits for each lane. The bits above an operation's type are unspecified, so readers
//! truncate. The layout is a structure of arrays: the lanes of one register are adjacent and form a row, as
//! wide as the warp.

/// A register of the frame, or an entry in the function's constant pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Operand(u32);

impl Operand {
    const CONSTANT: u32 = 1 << 31;
    /// The first entry of every constant pool. It also stands for an absent operand.
    pub(crate) const ZERO: Self = Self::constant(0);

    pub(crate) const fn register(index: u32) -> Self {
        Self(index)
    }

    pub(crate) const fn constant(index: u32) -> Self {
        Self(index | Self::CONSTANT)
    }

    #[inline(always)]
    pub(crate) fn is_constant(self) -> bool {
        self.0 & Self::CONSTANT != 0
    }

    #[inline(always)]
    pub(crate) fn index(self) -> usize {
        (self.0 & !Self::CONSTANT) as usize
    }
}

/// A set of the lanes of a warp.
pub(crate) type Mask = u32;

/// The lanes in one SIMD step of the loop over a full warp. A constant is broadcast to this many.
pub(crate) const CHUNK: usize = 4;

#[inline(always)]
pub(crate) fn lanes(mut mask: Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(lane)
    })
}

pub(crate) fn first_lane(mask: Mask) -> usize {
    mask.trailing_zeros() as usize % 32
}

/// A Rust type that an operation reads from or writes to a lane.
pub(crate) trait Lane {
    fn from_lane(bits: u64) -> Self;
    fn into_lane(self) -> u64;
}

macro_rules! lane_types {
    ($($ty:ty: $bits:ident => $from:expr, $value:ident => $into:expr;)*) => {$(
        impl Lane for $ty {
            #[inline(always)]
            fn from_lane($bits: u64) -> Self {
                $from
            }

            #[inline(always)]
            fn into_lane(self) -> u64 {
                let $value = self;
                $into
            }
        }
    )*};
}

lane_types! {
    bool: bits => bits & 1 != 0, value => value.into();
    u8: bits => bits as u8, value => value.into();
    u16: bits => bits as u16, value => value.into();
    u32: bits => bits as u32, value => value.into();
    u64: bits => bits, value => value;
    i8: bits => bits as i8, value => value as u64;
    i16: bits => bits as i16, value => value as u64;
    i32: bits => bits as i32, value => value as u64;
    i64: bits => bits as i64, value => value as u64;
    // Single-precision arithmetic on a GPU returns the canonical NaN. Operations that keep a payload use
    // `u32`.
    f32: bits => f32::from_bits(bits as u32),
        value => if value.is_nan() { 0x7fff_ffff } else { value.to_bits().into() };
    f64: bits => f64::from_bits(bits), value => value.to_bits();
}

/// A view of one frame's registers and its function's constants.
#[derive(Clone, Copy)]
pub(crate) struct Registers {
    slots: *mut u64,
    constants: *const u64,
    width: usize,
}

/// One operand's value in every lane.
#[derive(Clone, Copy)]
pub(crate) struct Row {
    first: *const u64,
    /// Zero for a constant, so that all lanes read the same place without a branch.
    lane_bits: usize,
}

impl Row {
    #[inline(always)]
    pub(crate) fn get(self, lane: usize) -> u64 {
        // SAFETY: by the contract of `Registers::new`, the row is live and has this lane.
        unsafe { *self.first.add(lane & self.lane_bits) }
    }
}

impl Registers {
    /// # Safety
    ///
    /// While the view or a row of it is used, `slots` must stay valid for `width` lanes of each register
    /// of the function that `constants` belongs to, with no reference to them alive. It may be used only
    /// with that function's operands, and with lanes below `width`.
    pub(crate) unsafe fn new(slots: *mut u64, constants: &[[u64; CHUNK]], width: usize) -> Self {
        Self { slots, constants: constants.as_ptr().cast(), width }
    }

    #[inline(always)]
    pub(crate) fn row(&self, operand: Operand) -> Row {
        if operand.is_constant() {
            Row { first: self.constants.wrapping_add(operand.index() * CHUNK), lane_bits: 0 }
        } else {
            Row { first: self.slots.wrapping_add(operand.index() * self.width), lane_bits: usize::MAX }
        }
    }

    #[inline(always)]
    fn row_mut(&self, register: Operand) -> *mut u64 {
        debug_assert!(!register.is_constant());
        self.slots.wrapping_add(register.index() * self.width)
    }

    #[inline(always)]
    pub(crate) fn get(&self, operand: Operand, lane: usize) -> u64 {
        debug_assert!(lane < self.width);
        self.row(operand).get(lane)
    }

    #[inline(always)]
    pub(crate) fn set(&self, register: Operand, lane: usize, value: u64) {
        debug_assert!(lane < self.width);
        // SAFETY: by the contract of `new`; the decoder makes every destination a register.
        unsafe { *self.row_mut(register).add(lane) = value }
    }

    /// Writes `value(lane)` to the lanes of `mask`.
    #[inline(always)]
    pub(crate) fn fill(&self, register: Operand, mask: Mask, mut value: impl FnMut(usize) -> u64) {
        if mask == Mask::MAX {
            (0..32).for_each(|lane| self.set(register, lane, value(lane)));
        } else {
            lanes(mask).for_each(|lane| self.set(register, lane, value(lane)));
        }
    }

    /// The lanes of `mask` in which a predicate holds.
    #[inline(always)]
    pub(crate) fn test(&self, predicate: Operand, mask: Mask) -> Mask {
        let row = self.row(predicate);
        let bit = |lane| (row.get(lane) as Mask & 1) << lane;
        if self.width == 32 && mask & (mask - 1) != 0 {
            (0..32).fold(0, |all, lane| all | bit(lane)) & mask
        } else {
            lanes(mask).fold(0, |all, lane| all | bit(lane))
        }
    }

    /// Writes `f` of `operands[1..=N]` to `operands[0]` in the lanes of `mask`.
    #[inline(always)]
    pub(crate) fn map<const N: usize>(
        &self,
        operands: &[Operand; 4],
        mask: Mask,
        f: impl Fn([u64; N]) -> u64,
    ) {
        if mask == Mask::MAX && has_vector_unit() {
            // SAFETY: the host has the features that the function is compiled for.
            return unsafe { self.map_all(operands, f) };
        }
        let rows: [Row; N] = std::array::from_fn(|i| self.row(operands[i + 1]));
        for lane in lanes(mask) {
            self.set(operands[0], lane, f(std::array::from_fn(|i| rows[i].get(lane))));
        }
    }

    /// # Safety
    ///
    /// [`has_vector_unit`] must hold, and the warp must have 32 lanes.
    #[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma"))]
    unsafe fn map_all<const N: usize>(&self, operands: &[Operand; 4], f: impl Fn([u64; N]) -> u64) {
        let rows: [Row; N] = std::array::from_fn(|i| self.row(operands[i + 1]));
        let out = self.row_mut(operands[0]);
        for start in (0..32).step_by(CHUNK) {
            // Reading a whole chunk before writing it lets the compiler use vector instructions even
            // though the destination may be one of the sources.
            let mut inputs = [[0; CHUNK]; N];
            for (input, row) in inputs.iter_mut().zip(rows) {
                // SAFETY: a register has 32 lanes here, and a constant has `CHUNK` copies.
                *input = unsafe { *row.first.add(start & row.lane_bits).cast() };
            }
            let mut results = [0; CHUNK];
            for (lane, result) in results.iter_mut().enumerate() {
                *result = f(std::array::from_fn(|i| inputs[i][lane]));
            }
            // SAFETY: as above.
            unsafe { *out.add(start).cast() = results };
        }
    }
}

#[inline(always)]
fn has_vector_unit() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
    #[cfg(not(target_arch = "x86_64"))]
    true
}
