//! Indices: sums of products, in any width, mostly in bounds for calm arguments.

use super::values::{Int, Op, Overflow, USIZE, Value};
use super::{Generator, Slice};

impl Generator {
    pub(super) fn arithmetic(&mut self, a: &Value, op: Op, b: &Value) -> Value {
        a.apply(op, if self.one_in(4) { Overflow::Wrapping } else { Overflow::Plain }, b)
    }

    pub(super) fn small_constant(&mut self, ty: Int) -> Value {
        ty.constant(self.pick(&[1, 1, 1, 2, 2, 3, 4, 4, 5, 7, 8, 16, 17]))
    }

    /// A variable that is small with calm arguments, and best of this type.
    pub(super) fn small_variable(&mut self, ty: Int) -> Value {
        let mut small = self.scope.values.clone();
        small.retain(|value| value.is_below(100));
        if small.iter().any(|value| value.ty == ty) && !self.one_in(3) {
            small.retain(|value| value.ty == ty);
        }
        self.pick_late(&small).map_or_else(|| self.small_constant(ty), |value| value.cast(ty))
    }

    /// `factor`, by itself or scaled, and perhaps in a width of its own.
    fn term(&mut self, ty: Int, factor: Value) -> Value {
        let factor = if self.one_in(4) { factor } else { factor.cast(ty) };
        let scale = match self.rng.u8(..8) {
            0..=2 => self.small_variable(factor.ty),
            3 => self.small_constant(factor.ty),
            4 => {
                let by = self.rng.u32(1..=3);
                return Value::new(
                    format!("({factor} << {by})"),
                    factor.ty,
                    factor.low << by,
                    factor.high << by,
                )
                .cast(ty);
            }
            _ => return factor.cast(ty),
        };
        self.arithmetic(&factor, Op::Mul, &scale).cast(ty)
    }

    /// In a loop it mostly has a counter among its terms.
    pub(super) fn affine(&mut self, ty: Int) -> Value {
        let counter = self.scope.counters.last().cloned().filter(|_| !self.one_in(6));
        let first = counter.unwrap_or_else(|| self.small_variable(ty));
        let mut sum = self.term(ty, first);
        for _ in 0..self.pick(&[0, 1, 1, 1, 2]) {
            let other = match self.rng.choice(self.scope.counters.clone()).filter(|_| self.one_in(4)) {
                Some(counter) => counter,
                None if self.one_in(4) => self.small_constant(ty),
                None => self.small_variable(ty),
            };
            let other = if self.one_in(3) { self.term(ty, other) } else { other.cast(ty) };
            sum = match self.rng.u8(..12) {
                // It falls as the first term grows.
                0 | 1 => {
                    let top = self.arithmetic(&other, Op::Add, &ty.constant(sum.high.min(200)));
                    self.arithmetic(&top, Op::Sub, &sum)
                }
                2 => self.arithmetic(&sum, Op::Sub, &other),
                // LLVM makes a sum of this where it sees no common bit.
                3 => Value::new(
                    format!("({sum} | {other})"),
                    ty,
                    sum.low.min(other.low),
                    sum.high + other.high,
                ),
                _ => self.arithmetic(&sum, Op::Add, &other),
            };
        }
        sum
    }

    /// The value, brought into `0..length` in a way that the compiler can see.
    pub(super) fn reduce(&mut self, value: &Value, length: usize) -> Value {
        let (ty, length) = (value.ty, (length as i128).clamp(1, value.ty.max()));
        let limit = if self.one_in(2) { length } else { self.rng.i128(1..=length) };
        let mask = (1 << limit.ilog2()) - 1;
        let (text, high) = match self.rng.u8(..6) {
            0 | 1 if ty.is_signed() => (format!("{value}.rem_euclid({limit})"), limit - 1),
            0 | 1 => (format!("({value} % {limit})"), limit - 1),
            2 => (format!("{value}.clamp(0, {})", limit - 1), limit - 1),
            3 if !ty.is_signed() && mask > 0 => (format!("({value} >> {})", ty.bits - limit.ilog2()), mask),
            // The low bits are clear.
            4 => (format!("({value} & {})", mask & self.pick(&[!1, !3])), mask),
            _ => (format!("({value} & {mask})"), mask),
        };
        Value::new(text, ty, 0, high)
    }

    /// A number in any type that is mostly below `length`.
    pub(super) fn position(&mut self, length: usize) -> Value {
        let mut ty = self.index_type();
        if let Some(counter) = self.scope.counters.last().map(|counter| counter.ty).filter(|_| self.one_in(2))
        {
            ty = counter;
        }
        let mut value = if self.one_in(8) { self.expression(ty, 1) } else { self.affine(ty) };
        for _ in 0..6 {
            // Some threads then fail even with calm arguments.
            let is_near = value.low > -3 && value.high < 2 * length as i128;
            if value.is_below(length) || is_near && self.one_in(6) {
                return value;
            }
            if self.one_in(6) {
                break;
            }
            value = self.affine(ty);
        }
        self.reduce(&value, length)
    }

    /// The start of this many elements of a slice.
    pub(super) fn start_in(&mut self, slice: &Slice, count: usize) -> Value {
        let position = self.position((slice.length + 1).saturating_sub(count).max(1));
        // A negative number becomes a large one, whose range would say nothing.
        Value { low: position.low.max(0), ..position.clone() }.cast(USIZE)
    }

    pub(super) fn index(&mut self, slice: &Slice) -> Value {
        let (index, name) = (self.start_in(slice, 1), &slice.name);
        match self.rng.u8(..24) {
            0 => index.renamed(format!("({index} % {name}.len())")),
            1 => index.renamed(format!("{name}.len().wrapping_sub(1).wrapping_sub({index})")),
            _ => index,
        }
    }

    /// Several indices that lie close to each other, or that would in a wider type.
    pub(super) fn neighbours(&mut self, slice: &Slice) -> Vec<Value> {
        let is_narrow = self.one_in(3);
        let base = match is_narrow {
            true => {
                let ty = Int::named(self.pick(&["u8", "u8", "u8", "i8", "u16", "u32", "i32"]));
                let value = self.expression(ty, 1);
                if self.one_in(4) && ty.bits == 8 {
                    value
                } else {
                    self.reduce(&value, slice.length.min(200) / 2)
                }
            }
            false => self.position(slice.length.div_ceil(2)),
        };
        let base = self.bind("i", base);
        let pitch = self.small_variable(base.ty);
        // In 8 bits, a distance in bytes wraps at this many elements.
        let period = 256 / slice.element.bytes().max(2) as i128;
        let (first, is_run) = (self.pick(&[0, 0, 0, -1, 1]), self.one_in(2));
        let mut indices = Vec::new();
        for at in 0..self.rng.i128(2..=5) {
            let start = if self.one_in(5) { base.cast(USIZE) } else { base.clone() };
            let (rows, columns) = match self.rng.u8(..8) {
                _ if at == 0 => (0, first),
                0..=3 if is_narrow => (0, period * self.rng.i128(1..=2) + self.pick(&[0, 0, 1, -1])),
                _ if is_run => (0, first + at + self.pick(&[0, 0, 0, 0, 1])),
                0..=5 => (self.pick(&[1, 1, 2, -1]), self.pick(&[0, 0, 1, -1])),
                _ => (0, self.rng.i128(-3..=8)),
            };
            let row = self.arithmetic(&pitch, Op::Mul, &pitch.ty.constant(i128::abs(rows)));
            let index = match rows {
                0 => start.clone(),
                _ => self.arithmetic(&start, if rows < 0 { Op::Sub } else { Op::Add }, &row),
            };
            let index = match columns {
                0 => index,
                1.. if self.one_in(12) => {
                    index.renamed(format!("({index} | {})", start.ty.constant(columns)))
                }
                1.. if self.one_in(12) => {
                    index.renamed(format!("{index}.checked_add({}).unwrap()", start.ty.constant(columns)))
                }
                1.. => self.arithmetic(&index, Op::Add, &start.ty.constant(columns)),
                _ => self.arithmetic(&index, Op::Sub, &start.ty.constant(-columns)),
            };
            if index.is_below(slice.length) || self.one_in(3) || at == 0 {
                indices.push(index.cast(USIZE));
            }
        }
        if self.one_in(3) {
            self.rng.shuffle(&mut indices);
        }
        indices
    }
}
