//! The arithmetic of PTX instructions on the bits of one lane, by the PTX ISA's "Semantics" sections.

pub(crate) mod bits;
pub(crate) mod convert;
pub(crate) mod float;
pub(crate) mod mbarrier;
pub(crate) mod tensor;

use crate::syntax::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rounding {
    NearestEven,
    NearestAway,
    Zero,
    Down,
    Up,
}

/// The saturation that follows rounding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Clamp {
    None,
    /// `.sat`.
    Saturate,
    Relu,
    /// `.satfinite`.
    Finite,
    FiniteRelu,
}

/// The modifiers of an instruction.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mode {
    /// The result's type, or that of one half of it.
    pub ty: Type,
    /// The type of the sources.
    pub from: Type,
    pub rounding: Rounding,
    pub ftz: bool,
    pub clamp: Clamp,
    /// Further modifiers. Each operation documents what its code means.
    pub code: u8,
}

impl Mode {
    pub(crate) fn of(ty: Type) -> Self {
        let ty = ty.element();
        Self { ty, from: ty, rounding: Rounding::NearestEven, ftz: false, clamp: Clamp::None, code: 0 }
    }

    pub(crate) fn with_code(self, code: impl Into<u8>) -> Self {
        Self { code: code.into(), ..self }
    }

    /// Whether it is IEEE 754's default, so that the host's arithmetic gives the same result.
    pub(crate) fn is_plain(self) -> bool {
        self.rounding == Rounding::NearestEven && !self.ftz && self.clamp == Clamp::None
    }
}
