//! Expressions and conditions. They may panic, but write to nothing.

use super::Generator;
use super::values::{INTS, Int, Op, Overflow, U8, U32, U64, USIZE, Value};

const COMPARISONS: [&str; 8] = ["<", "<", "<", "<=", ">", ">=", "==", "!="];

impl Generator {
    pub(super) fn edge_constant(&mut self, ty: Int) -> Value {
        let base = match self.rng.u8(..4) {
            0 => ty.max(),
            1 => 0,
            2 => 1 << self.rng.u32(..ty.bits),
            _ => self.rng.u64(..).into(),
        };
        ty.constant(base + self.rng.i128(-1..=1))
    }

    fn leaf(&mut self, ty: Int) -> Value {
        match self.rng.u8(..10) {
            0 => self.edge_constant(ty),
            1 => U64.any("h").cast(ty),
            2 => USIZE.any(format!("{}.len()", self.slice().name)).cast(ty),
            _ => self.pick_late(&self.scope.values.clone()).unwrap().cast(ty),
        }
    }

    pub(super) fn expression(&mut self, ty: Int, depth: u32) -> Value {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(ty) };
        match self.rng.u8(..24) {
            0..=6 => self.load().cast(ty),
            7..=11 => {
                let [a, b] = [(); 2].map(|()| self.expression(ty, depth));
                let overflow =
                    self.pick(&[Overflow::Plain, Overflow::Plain, Overflow::Wrapping, Overflow::Saturating]);
                a.apply(self.pick(&[Op::Add, Op::Sub, Op::Mul]), overflow, &b)
            }
            12..=14 => self.shift(ty, depth),
            15 | 16 => {
                let from = self.pick(&INTS);
                self.expression(from, depth + 1).cast(ty)
            }
            17 => {
                let (condition, a, b) =
                    (self.condition(), self.expression(ty, depth), self.expression(ty, depth));
                Value::new(
                    format!("(if {condition} {{ {a} }} else {{ {b} }})"),
                    ty,
                    a.low.min(b.low),
                    a.high.max(b.high),
                )
            }
            18 => {
                let (a, b) = (self.expression(ty, depth), self.small_variable(ty));
                let b = if b.low == 0 { b.renamed(format!("({b} | 1)")) } else { b };
                ty.any(format!("({a} {} {b})", self.pick(&["/", "%"])))
            }
            19 => match self.pick_late(&self.scope.references.clone()) {
                Some(reference) => self.read_through(&reference).cast(ty),
                None => self.float(ty),
            },
            _ => {
                let [a, b] = [depth, 0].map(|depth| self.expression(ty, depth));
                ty.any(match self.rng.u8(..9) {
                    0..=2 => format!("({a} {} {b})", self.pick(&["^", "&", "|"])),
                    3 | 4 => format!("{a}.{}({b})", self.pick(&["min", "max", "midpoint"])),
                    5 => format!("({a}.abs_diff({b}) as {ty})"),
                    6 => {
                        format!("{a}.checked_{}({b}).unwrap_or(7)", self.pick(&["add", "sub", "mul", "div"]))
                    }
                    7 if ty.is_signed() => {
                        format!("{a}.{}()", self.pick(&["wrapping_abs", "wrapping_neg", "signum"]))
                    }
                    _ => format!(
                        "({a}.{}() as {ty})",
                        self.pick(&["swap_bytes", "leading_zeros", "count_ones", "wrapping_neg"])
                    ),
                })
            }
        }
    }

    /// The distance has any type, and may be far more than the width.
    pub(super) fn shift(&mut self, ty: Int, depth: u32) -> Value {
        let (value, by_type) =
            (self.expression(ty, depth), self.pick(&[U64, USIZE, U32, U8, self.index_types[1]]));
        let (by, bits) = (self.small_variable(by_type), ty.bits);
        let (sign, name) = self.pick(&[("<<", "shl"), (">>", "shr")]);
        let limit = self.pick(&[bits, bits, bits, bits - 1, bits / 2]);
        let is_within = if by_type.is_signed() {
            format!("(0..{limit}).contains(&{by})")
        } else {
            format!("{by} < {limit}")
        };
        ty.any(match self.rng.u8(..8) {
            0..=2 => format!("(if {is_within} {{ {value} {sign} {by} }} else {{ 0 }})"),
            3 => format!("(if !({is_within}) {{ {} }} else {{ {value} {sign} {by} }})", self.leaf(ty)),
            4 => format!("{value}.checked_{name}({by} as u32).unwrap_or(0)"),
            5 => format!("{value}.{}_{name}({by} as u32)", self.pick(&["unbounded", "wrapping"])),
            6 => format!("{value}.rotate_{}({by} as u32)", self.pick(&["left", "right"])),
            // Into the sign bit, and next to it.
            _ => format!(
                "(({value} {}) {sign} {})",
                self.pick(&["& 1", "% 2", "| 0"]),
                bits - self.rng.u32(1..=2)
            ),
        })
    }

    /// A float, cast to an integer. Products and sums are exact, so it is the same whether they fuse or not.
    pub(super) fn float(&mut self, ty: Int) -> Value {
        let (float, bits) = self.pick(&[("f32", U32), ("f64", U64)]);
        let [a, b, c] =
            ["u8", "i8", "i16"].map(|name| format!("({} as {float})", self.leaf(Int::named(name))));
        let text = match self.rng.u8(..3) {
            0 => format!("{float}::from_bits({})", self.expression(bits, 1)),
            1 => format!("({a} * {b} + {c})"),
            _ => format!("(({a} * {c}) / {b})"),
        };
        ty.any(format!("({text} as {ty})"))
    }

    pub(super) fn condition(&mut self) -> String {
        let (ty, comparison) = (self.index_type(), self.pick(&COMPARISONS));
        match self.rng.u8(..10) {
            0 => {
                format!("({} {} {})", self.condition(), self.pick(&["&&", "||", "&", "|"]), self.condition())
            }
            1 | 2 => format!("({} & {} == 0)", self.leaf(ty), self.pick(&[1, 2, 3, 8])),
            3 | 4 => {
                let (index, [a, b]) = (self.affine(USIZE), [(); 2].map(|()| self.slice().name));
                let other = self.pick(&[String::new(), format!(" && {index} < {b}.len()")]);
                format!("({index} < {a}.len(){other})")
            }
            5 => format!("({} {comparison} {})", self.expression(ty, 1), self.leaf(ty)),
            6 | 7 => format!("({} {comparison} {})", self.affine(ty), self.small_variable(ty)),
            _ => format!(
                "({} {comparison} {})",
                self.small_variable(ty),
                ty.constant(self.pick(&[2, 4, 5, 8, 100]))
            ),
        }
    }

    /// A condition that mostly holds for calm arguments, and the values that it compares.
    pub(super) fn requirement(&mut self) -> (String, [Value; 2]) {
        let ty = self.index_type();
        let (value, other) =
            (self.affine(ty), if self.one_in(4) { self.affine(ty) } else { self.small_variable(ty) });
        let comparison = self.pick(&["<", "<", "<=", "!=", "!="]);
        // Sometimes a little too small.
        let room = (value.high - other.low).clamp(0, ty.max() / 2) + self.pick(&[1, 1, 0, -2]);
        let bound = if comparison == "!=" && self.one_in(2) {
            other
        } else {
            self.arithmetic(&other, Op::Add, &ty.constant(room))
        };
        (format!("{value} {comparison} {bound}"), [value, bound])
    }
}
