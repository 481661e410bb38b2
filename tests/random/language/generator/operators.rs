//! Operations on scalars, as templates for each type of result.
//!
//! | Hole | Is filled with |
//! | --- | --- |
//! | `$T` | An expression of the result's type |
//! | `$I`, `$F`, `$X` | One of some integer, float or scalar type, which is the same throughout a template |
//! | `$U`, `$S` | One of the unsigned or signed integer as wide as the result |
//! | `$B`, `$C`, `$W` | One of `bool`, `char` or `u32` |
//! | `$t` | The name of the result's type |
//! | `$d` | A constant divisor |
//! | `$k`, `$w` | A constant below the result's width, and that width |

use super::Generator;
use super::places::Access;
use super::types::{Int, Type};

const INTEGER: &[&str] = &[
    "($T + $T)",
    "($T - $T)",
    "($T * $T)",
    "($T * $T + $T)",
    "($T & $T)",
    "($T | $T)",
    "($T ^ $T)",
    "(!$T)",
    "($T << $I)",
    "($T >> $I)",
    "($T << $k)",
    "($T >> $k)",
    "($T / $d)",
    "($T % $d)",
    "($I as $t)",
    "($F as $t)",
    "($B as $t)",
    // What NVPTX has instructions of its own for: wide and high products, bit fields, funnel shifts.
    "(($I as $t) * ($I as $t))",
    "(($I as $t) * $d)",
    "(($I << $k) as $t)",
    "(($I as $t) << $k)",
    "(($T as i128 * $T as i128 >> $w) as $t)",
    "($T >> $k & (1$t << $k) - 1)",
    "(($T << $k) >> $k)",
    "(($T & $d) >> $k)",
    "($T << $k | $T >> $k)",
];

const INTEGER_METHODS: &[&str] = &[
    "$T.wrapping_neg()",
    "$T.wrapping_div($T | 1)",
    "$T.wrapping_rem($T | 2)",
    "$T.checked_div($T).unwrap_or($T)",
    "$T.checked_rem($T).unwrap_or($T)",
    "$T.div_euclid($d)",
    "$T.wrapping_rem_euclid($T | 1)",
    "$T.saturating_add($T)",
    "$T.saturating_sub($T)",
    "$T.saturating_mul($T)",
    "$T.checked_add($T).unwrap_or($T)",
    "$T.checked_sub($T).unwrap_or($T)",
    "$T.checked_mul($T).unwrap_or($T)",
    "$T.wrapping_pow($W % 6)",
    "$T.unbounded_shl($W % 140)",
    "$T.unbounded_shr($W % 140)",
    "$T.rotate_left($W)",
    "$T.rotate_right($W)",
    "$T.rotate_left($k)",
    "$T.swap_bytes()",
    "$T.reverse_bits()",
    "$T.min($T)",
    "$T.max($T)",
    "$T.midpoint($T)",
    "($T.abs_diff($T) as $t)",
    "($I.count_ones() as $t)",
    "($I.leading_zeros() as $t)",
    "($I.trailing_zeros() as $t)",
    "($I.checked_ilog2().unwrap_or(200) as $t)",
    "$t::try_from($I).unwrap_or($T)",
    "($C as $t)",
    "(Ord::cmp(&{ $I }, &{ $I }) as $t)",
    "(PartialOrd::partial_cmp(&{ $X }, &{ $X }).map_or(2, |order| order as i8) as $t)",
    "($T.to_le_bytes()[$W as usize % ($w / 8)] as $t)",
    "{ let mut b = $T.to_le_bytes(); b[$W as usize % ($w / 8)] = $I as u8; $t::from_be_bytes(b) }",
    "{ let f = $F; if f.is_nan() { 1$t } else { f.to_bits() as $t } }",
    "($F.classify() as $t)",
];

const SIGNED: &[&str] =
    &["(-$T)", "$T.wrapping_abs()", "$T.signum()", "$T.saturating_neg()", "$T.saturating_add_unsigned($U)"];

const UNSIGNED: &[&str] = &[
    "$T.saturating_add_signed($S)",
    "$S.unsigned_abs()",
    "$T.div_ceil($d)",
    "$T.carrying_add($T, $B).0",
    "$T.carrying_mul($T, $T).1",
];

const FLOAT: &[&str] = &[
    "($T + $T)",
    "($T - $T)",
    "($T * $T)",
    "($T / $T)",
    "($T * $T + $T)",
    "($T - $T * $T)",
    "(1.0$t / $T)",
    "($T % $T)",
    "(-$T)",
    "$T.abs()",
    "($I as $t)",
    "($I as $t)",
    "($F as $t)",
    "($F as $t)",
    "$t::from_bits($I as _)",
    // Adding zero makes both zeros positive.
    "($T.min($T) + 0.0)",
    "($T.max($T) + 0.0)",
    "$T.clamp(-1.5, 100.0)",
    "$T.signum()",
    "{ let (a, b) = ($T, $T); if b.is_nan() { a } else { a.copysign(b) } }",
    "{ let (a, b) = ($T, $T); if a < b { a } else { b } }",
];

const HALF: &[&str] =
    &["$T.sqrt()", "$T.floor()", "$T.ceil()", "$T.trunc()", "$T.round()", "$T.round_ties_even()"];

const SINGLE_OR_DOUBLE: &[&str] = &[
    "core::$t::math::sqrt($T)",
    "core::$t::math::floor($T)",
    "core::$t::math::ceil($T)",
    "core::$t::math::trunc($T)",
    "core::$t::math::round($T)",
    "core::$t::math::round_ties_even($T)",
    "core::$t::math::mul_add($T, $T, $T)",
];

const BOOL: &[&str] = &[
    "($X < $X)",
    "($X <= $X)",
    "($X > $X)",
    "($X >= $X)",
    "($X == $X)",
    "($X != $X)",
    "($I < $I)",
    "($I >= $I)",
    "(!($F < $F))",
    "($I & 1 == 0)",
    "(!$T)",
    "($T && $T)",
    "($T || $T)",
    "($T & $T | $T)",
    "($T ^ $T)",
    "$I.overflowing_add($I).1",
    "$I.overflowing_sub($I).1",
    "$I.overflowing_mul($I).1",
    "$F.is_nan()",
    "$F.is_finite()",
    "$F.is_normal()",
    "{ $C }.is_ascii_alphanumeric()",
];

const CHAR: &[&str] = &[
    "($I as u8 as char)",
    "char::from_u32($W >> 11).unwrap_or($T)",
    "{ $T }.to_ascii_uppercase()",
    "$T.max($T)",
];

impl Generator {
    pub(super) fn operation(&mut self, ty: &Type, depth: u32) -> String {
        let tables: &[&[&str]] = match ty {
            Type::Int(Int { signed: true, .. }) => &[INTEGER, INTEGER, INTEGER_METHODS, SIGNED],
            Type::Int(_) => &[INTEGER, INTEGER, INTEGER_METHODS, UNSIGNED],
            Type::Float(16) => &[FLOAT, HALF],
            Type::Float(_) => &[FLOAT, SINGLE_OR_DOUBLE],
            Type::Bool => &[BOOL],
            Type::Char => &[CHAR],
            _ => panic!("{ty} is not a scalar"),
        };
        let template = self.pick(&tables.concat());
        let int = self.type_at_hand(|ty| matches!(ty, Type::Int(_))).unwrap_or(Type::Int(self.any_int()));
        let float = self.type_at_hand(|ty| matches!(ty, Type::Float(_))).unwrap_or(self.any_float());
        let scalar = self.type_at_hand(Type::is_scalar).unwrap_or(self.any_scalar());
        let result = if let Type::Int(result) = ty { Some(*result) } else { None };

        let mut pieces = template.split('$');
        let mut text = pieces.next().unwrap().to_owned();
        // Only one operand of each type may be a constant, or the operation would fold away.
        let mut filled = Vec::new();
        for piece in pieces {
            let (hole, rest) = piece.split_at(1);
            let mut operand = |ty: &Type| {
                let may_be_constant = filled.iter().filter(|&earlier| earlier == ty).count() == 1;
                filled.push(ty.clone());
                if may_be_constant && self.one_in(4) { self.constant(ty) } else { self.expression(ty, depth) }
            };
            text += &match hole {
                "T" => operand(ty),
                "I" => operand(&int),
                "F" => operand(&float),
                "X" => operand(&scalar),
                "U" | "S" => operand(&Type::Int(Int::new(hole == "S", result.unwrap().width))),
                "B" => operand(&Type::Bool),
                "C" => operand(&Type::Char),
                "W" => operand(&Type::Int(Int::new(false, "32"))),
                "t" => ty.to_string(),
                "d" => self.divisor(result.unwrap()),
                "k" => self.shift(result.unwrap().bits()).to_string(),
                "w" => result.unwrap().bits().to_string(),
                _ => panic!("{template} has an unknown hole"),
            };
            text += rest;
        }
        if text.starts_with('{') { format!("({text})") } else { text }
    }

    /// Mostly, the type of some place in scope, so that an operand has something to read.
    fn type_at_hand(&mut self, wanted: fn(&Type) -> bool) -> Option<Type> {
        self.place(Access::Read, wanted).filter(|_| !self.one_in(4)).map(|place| place.ty)
    }

    fn shift(&mut self, bits: u32) -> u32 {
        if self.one_in(3) { self.pick(&[1, bits / 2 - 1, bits / 2, bits - 1]) } else { self.rng.u32(..bits) }
    }
}
