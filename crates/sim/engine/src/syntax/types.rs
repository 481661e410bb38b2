//! PTX's types and state spaces.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Predicate,
    Bits,
    Unsigned,
    Signed,
    Float,
}

macro_rules! types {
    ($($variant:ident $name:literal $class:ident $bits:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Type {
            $($variant,)*
        }

        impl Type {
            pub(crate) fn parse(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }

            #[inline]
            pub(crate) fn class(self) -> Class {
                [$(Class::$class),*][self as usize]
            }

            #[inline]
            pub(crate) fn bits(self) -> u32 {
                [$($bits),*][self as usize]
            }
        }

        impl fmt::Display for Type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, ".{}", [$($name),*][*self as usize])
            }
        }
    };
}

types! {
    Pred "pred" Predicate 1,
    B1 "b1" Bits 1, B8 "b8" Bits 8, B16 "b16" Bits 16, B32 "b32" Bits 32, B64 "b64" Bits 64,
    B128 "b128" Bits 128,
    U2 "u2" Unsigned 2, U4 "u4" Unsigned 4, S2 "s2" Signed 2, S4 "s4" Signed 4,
    U8 "u8" Unsigned 8, U16 "u16" Unsigned 16, U32 "u32" Unsigned 32, U64 "u64" Unsigned 64,
    S8 "s8" Signed 8, S16 "s16" Signed 16, S32 "s32" Signed 32, S64 "s64" Signed 64,
    U16x2 "u16x2" Unsigned 32, S16x2 "s16x2" Signed 32,
    F16 "f16" Float 16, F16x2 "f16x2" Float 32, BF16 "bf16" Float 16, BF16x2 "bf16x2" Float 32,
    TF32 "tf32" Float 32, F32 "f32" Float 32, F32x2 "f32x2" Float 64, F64 "f64" Float 64,
    E4M3 "e4m3" Float 8, E4M3x2 "e4m3x2" Float 16, E5M2 "e5m2" Float 8, E5M2x2 "e5m2x2" Float 16,
}

impl Type {
    pub(crate) fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// The type of one half of a packed type, or the type itself.
    pub(crate) fn element(self) -> Self {
        match self {
            Self::U16x2 => Self::U16,
            Self::S16x2 => Self::S16,
            Self::F16x2 => Self::F16,
            Self::BF16x2 => Self::BF16,
            Self::F32x2 => Self::F32,
            Self::E4M3x2 => Self::E4M3,
            Self::E5M2x2 => Self::E5M2,
            other => other,
        }
    }

    pub(crate) fn is_packed(self) -> bool {
        self.element() != self
    }

    pub(crate) fn is_signed(self) -> bool {
        self.class() == Class::Signed
    }

    pub(crate) fn is_float(self) -> bool {
        self.class() == Class::Float
    }

    /// Whether it is a fundamental type, which a variable can have. The others only qualify instructions.
    pub(crate) fn is_fundamental(self) -> bool {
        match self.class() {
            Class::Predicate => true,
            Class::Float => matches!(self, Self::F16 | Self::F16x2 | Self::F32 | Self::F64),
            _ => self.bits() >= 8 && !self.is_packed(),
        }
    }

    /// The low bits of a lane that this type covers.
    #[inline]
    pub(crate) fn truncate(self, lane: u64) -> u64 {
        lane & (u64::MAX >> 64u32.saturating_sub(self.bits()))
    }

    /// The integer that a lane holds, read as this type.
    #[inline]
    pub(crate) fn integer(self, lane: u64) -> i128 {
        let unused = 64u32.saturating_sub(self.bits());
        if self.is_signed() { ((lane << unused) as i64 >> unused).into() } else { self.truncate(lane).into() }
    }

    /// Clamps `value` to this integer type's range, and extends it to 64 bits.
    pub(crate) fn saturate(self, value: i128) -> u64 {
        let magnitude = 1i128 << (self.bits() - u32::from(self.is_signed()));
        value.clamp(if self.is_signed() { -magnitude } else { 0 }, magnitude - 1) as u64
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Space {
    Generic,
    Global,
    Const,
    Shared,
    Local,
    Param,
}

impl Space {
    pub(crate) fn parse(name: &str) -> Option<Self> {
        Some(match name {
            "global" => Self::Global,
            "const" => Self::Const,
            // The address says which block's memory it is.
            "shared" | "shared::cta" | "shared::cluster" => Self::Shared,
            "local" => Self::Local,
            "param" | "param::entry" | "param::func" => Self::Param,
            _ => return None,
        })
    }
}

impl fmt::Display for Space {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["generic", "global", "constant", "shared", "local", "parameter"][*self as usize])
    }
}
