//! The algebra of 64-bit indices. Sums and products wrap, so they may be regrouped at will.
//!
//! A narrower sum is another matter: it equals the sum of its widened operands only where a flag says that
//! it does not wrap. A flag holds wherever the value is not poison.

use std::collections::BTreeMap;

use inkwell::values::InstructionOpcode as Op;
use ptx_abi::builtins::COORDINATE;
use rustc_data_structures::fx::FxIndexSet;

use crate::llvm::{Emitter, Node, Value};

/// How many instructions deep an index is followed.
const DEPTH: u32 = 5;
const MAX_MONOMIALS: usize = 12;

/// A value of the program, which is extended to 64 bits if it is narrower.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Index<'ll> {
    pub(crate) value: Node<'ll>,
    pub(crate) extension: Option<Op>,
}

/// `index * factor + constant`.
pub(crate) struct Scaled<'ll> {
    pub(crate) index: Index<'ll>,
    pub(crate) factor: i64,
    pub(crate) constant: i64,
}

impl<'ll> Scaled<'ll> {
    /// Takes the constants off the outside of a 64-bit value.
    pub(crate) fn of(value: Node<'ll>) -> Self {
        Self::of_wide(value, DEPTH)
    }

    fn of_wide(value: Node<'ll>, depth: u32) -> Self {
        let inner = || Self::of_wide(value.operand(0), depth - 1);
        let constant = value.operands().nth(1).and_then(Node::as_constant).filter(|_| depth > 0);
        match (value.opcode(), constant) {
            (_, Some(constant)) if value.is_sum() => inner().plus(constant),
            (Some(Op::Mul), Some(factor)) => inner().times(factor),
            (Some(Op::Shl), Some(by @ 0..64)) => inner().times(1 << by),
            (Some(extension @ (Op::ZExt | Op::SExt)), _) => {
                Self::of_narrow(value.operand(0), extension, depth)
            }
            _ => Self { index: Index { value, extension: None }, factor: 1, constant: 0 },
        }
    }

    fn of_narrow(value: Node<'ll>, extension: Op, depth: u32) -> Self {
        let fits = || match extension {
            _ if value.opcode() == Some(Op::Or) => true,
            Op::ZExt => value.has_no_unsigned_wrap(),
            _ => value.has_no_signed_wrap(),
        };
        // A constant that is not negative is extended alike in both ways.
        match value.operands().nth(1).and_then(Node::as_constant).filter(|_| depth > 0) {
            Some(constant @ 0..) if value.is_sum() && fits() => {
                Self::of_narrow(value.operand(0), extension, depth - 1).plus(constant)
            }
            Some(constant) if value.opcode() == Some(Op::Add) && extension == Op::SExt && fits() => {
                Self::of_narrow(value.operand(0), extension, depth - 1).plus(constant)
            }
            _ => Self { index: Index { value, extension: Some(extension) }, factor: 1, constant: 0 },
        }
    }

    fn plus(self, constant: i64) -> Self {
        Self { constant: self.constant.wrapping_add(constant), ..self }
    }

    pub(crate) fn times(self, factor: i64) -> Self {
        Self {
            factor: self.factor.wrapping_mul(factor),
            constant: self.constant.wrapping_mul(factor),
            ..self
        }
    }
}

impl<'ll> Index<'ll> {
    pub(crate) fn build(self, ll: &Emitter<'_, 'll>) -> Value<'ll> {
        let value = self.value.value();
        self.extension.map_or(value, |extension| ll.cast(extension, value, ll.int(64)))
    }
}

/// How an index is made of others.
pub(crate) enum Formula<'ll> {
    Constant(i64),
    Leaf(Index<'ll>),
    Sum(Box<[Self; 2]>),
    Product(Box<[Self; 2]>),
}

impl<'ll> Formula<'ll> {
    pub(crate) fn of(index: Index<'ll>) -> Self {
        Self::of_index(index, DEPTH)
    }

    fn of_index(index: Index<'ll>, depth: u32) -> Self {
        let Index { value, extension } = index;
        let operand = |at| Self::of_value(value.operand(at), depth - 1);
        match value.opcode() {
            _ if depth == 0 || extension.is_some() => Self::Leaf(index),
            _ if value.is_sum() => operand(0).plus(operand(1)),
            Some(Op::Sub) => operand(0).plus(operand(1).times(Self::Constant(-1))),
            Some(Op::Mul) => operand(0).times(operand(1)),
            _ => Self::Leaf(index),
        }
    }

    fn of_value(value: Node<'ll>, depth: u32) -> Self {
        if let Some(constant) = value.as_constant() {
            return Self::Constant(constant);
        }
        let Scaled { index, factor, constant } = Scaled::of(value);
        Self::of_index(index, depth).times(Self::Constant(factor)).plus(Self::Constant(constant))
    }

    fn plus(self, other: Self) -> Self {
        if let Self::Constant(0) = other { self } else { Self::Sum(Box::new([self, other])) }
    }

    fn times(self, other: Self) -> Self {
        if let Self::Constant(1) = other { self } else { Self::Product(Box::new([self, other])) }
    }

    pub(crate) fn leaves(&self) -> Vec<Index<'ll>> {
        match self {
            Self::Constant(_) => Vec::new(),
            Self::Leaf(index) => vec![*index],
            Self::Sum(parts) | Self::Product(parts) => parts.iter().flat_map(Self::leaves).collect(),
        }
    }

    /// The index with no flags, so that it is right also where the program would not have used it.
    pub(crate) fn build(&self, ll: &Emitter<'_, 'll>) -> Value<'ll> {
        match self {
            Self::Constant(constant) => ll.constant(ll.int(64), *constant as u128),
            Self::Leaf(index) => index.build(ll),
            Self::Sum(parts) => ll.binary(Op::Add, parts[0].build(ll), parts[1].build(ll)),
            Self::Product(parts) => ll.binary(Op::Mul, parts[0].build(ll), parts[1].build(ll)),
        }
    }
}

/// The leaves of the formulas that are compared, by number.
pub(crate) type Variables<'ll> = FxIndexSet<Index<'ll>>;

/// A formula multiplied out: the coefficient, never zero, of each sorted product of variables.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Polynomial(BTreeMap<Vec<usize>, i64>);

impl Polynomial {
    /// `None` if it would be large.
    pub(crate) fn of<'ll>(formula: &Formula<'ll>, variables: &mut Variables<'ll>) -> Option<Self> {
        let mut result = Self::default();
        match formula {
            Formula::Constant(constant) => result.add_monomial(Vec::new(), *constant),
            Formula::Leaf(index) => result.add_monomial(vec![variables.insert_full(*index).0], 1),
            Formula::Sum(parts) => {
                result = Self::of(&parts[0], variables)?.plus(&Self::of(&parts[1], variables)?, 1)
            }
            Formula::Product(parts) => {
                let (left, right) = (Self::of(&parts[0], variables)?, Self::of(&parts[1], variables)?);
                for (a, x) in &left.0 {
                    for (b, y) in &right.0 {
                        let mut product = [&a[..], &b[..]].concat();
                        product.sort_unstable();
                        result.add_monomial(product, x.wrapping_mul(*y));
                    }
                }
            }
        }
        (result.0.len() <= MAX_MONOMIALS).then_some(result)
    }

    fn add_monomial(&mut self, product: Vec<usize>, coefficient: i64) {
        let sum = self.0.remove(&product).unwrap_or(0).wrapping_add(coefficient);
        if sum != 0 {
            self.0.insert(product, sum);
        }
    }

    /// `self + other * factor`.
    pub(crate) fn plus(&self, other: &Self, factor: i64) -> Self {
        let mut sum = self.clone();
        for (product, coefficient) in &other.0 {
            sum.add_monomial(product.clone(), coefficient.wrapping_mul(factor));
        }
        sum
    }

    /// Removes the constant term, and returns it.
    pub(crate) fn take_constant(&mut self) -> i64 {
        self.0.remove(&Vec::new()).unwrap_or(0)
    }

    /// The variable and the factor of a polynomial that is only their product.
    pub(crate) fn as_multiple<'ll>(&self, variables: &Variables<'ll>) -> Option<(Index<'ll>, i64)> {
        let (product, &factor) = self.0.first_key_value().filter(|_| self.0.len() == 1)?;
        let [variable] = product[..] else { return None };
        Some((variables[variable], factor))
    }

    pub(crate) fn multiplies_variables(&self) -> bool {
        self.0.keys().any(|product| product.len() > 1)
    }
}

/// Whether the top bit is clear in a value that is not poison.
pub(crate) fn is_not_negative(value: Node<'_>) -> bool {
    has_no_top_bit(value, DEPTH)
}

fn has_no_top_bit(value: Node<'_>, depth: u32) -> bool {
    let operand = |at| depth > 0 && has_no_top_bit(value.operand(at), depth - 1);
    match value.opcode() {
        Some(Op::ZExt) => true,
        // A launch has fewer than 2^63 threads.
        Some(Op::Call) => value.calls(COORDINATE),
        Some(Op::Add | Op::Mul | Op::Shl) => value.has_no_signed_wrap() && operand(0) && operand(1),
        Some(Op::Or) => operand(0) && operand(1),
        Some(Op::Load) => {
            value.loaded_range().is_some_and(|[start, end]| start == 0 && end.wrapping_sub(1) >= 0)
        }
        _ => value.as_constant().is_some_and(|constant| constant >= 0),
    }
}
