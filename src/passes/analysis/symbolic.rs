//! Integers that are the same for a whole launch, as polynomials in what the launcher knows.
//!
//! These are mathematical integers, which never wrap.

use std::collections::BTreeMap;
use std::ops::{Add, Neg, Sub};

use ptx_abi::specialized::{MAX_SIZE, Step};
use rustc_data_structures::fx::FxIndexMap;

/// How many minima and maxima one proof may split into their cases.
const SPLITS: u32 = 3;
const FIRST_VARIABLE: usize = usize::MAX / 2;

/// The coefficient of each product of [`Atom`]s, which are given by their sorted numbers. None is zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Term(BTreeMap<Vec<usize>, i128>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Atom {
    /// A step without operands.
    Input(Step),
    /// As [`Step::Quotient`].
    Quotient(Term, Term),
    Min(Term, Term),
    Max(Term, Term),
}

impl From<i128> for Term {
    fn from(constant: i128) -> Self {
        Self::default().plus(Vec::new(), constant)
    }
}

impl Add for &Term {
    type Output = Term;

    fn add(self, other: Self) -> Term {
        other.monomials().fold(self.clone(), |sum, (atoms, by)| sum.plus(atoms.to_vec(), by))
    }
}

impl Neg for &Term {
    type Output = Term;

    fn neg(self) -> Term {
        Term(self.0.iter().map(|(atoms, by)| (atoms.clone(), -by)).collect())
    }
}

impl Sub for &Term {
    type Output = Term;

    fn sub(self, other: Self) -> Term {
        self + &-other
    }
}

impl Term {
    fn plus(mut self, atoms: Vec<usize>, coefficient: i128) -> Self {
        let sum = self.0.remove(&atoms).unwrap_or(0) + coefficient;
        self.0.extend((sum != 0).then_some((atoms, sum)));
        self
    }

    pub(crate) fn offset(&self, by: i128) -> Self {
        self.clone().plus(Vec::new(), by)
    }

    pub(crate) fn monomials(&self) -> impl Iterator<Item = (&[usize], i128)> {
        self.0.iter().map(|(atoms, &by)| (&atoms[..], by))
    }

    pub(crate) fn as_constant(&self) -> Option<i128> {
        self.0.keys().all(Vec::is_empty).then(|| self.0.values().sum())
    }

    /// `None` if a coefficient gets so large that sums of such could overflow.
    pub(crate) fn times(&self, other: &Self) -> Option<Self> {
        let mut product = Self::default();
        for (a, b) in self.monomials().flat_map(|a| other.monomials().map(move |b| (a, b))) {
            let mut atoms = [a.0, b.0].concat();
            atoms.sort_unstable();
            product = product.plus(atoms, a.1.checked_mul(b.1).filter(|by| by.unsigned_abs() < 1 << 110)?);
        }
        Some(product)
    }

    /// Whether it is worth reasoning about.
    pub(crate) fn is_small(&self) -> bool {
        self.0.len() <= 12 && self.monomials().all(|(atoms, by)| atoms.len() <= 5 && by.abs() <= 1 << 64)
    }

    fn substitute(&self, value_of: impl Fn(usize) -> Self) -> Option<Self> {
        self.monomials().try_fold(Self::default(), |sum, (atoms, by)| {
            Some(
                &sum + &atoms
                    .iter()
                    .try_fold(by.into(), |product: Self, &atom| product.times(&value_of(atom)))?,
            )
        })
    }

    /// An unknown that is no [`Atom`]. Only a term in which all those have cancelled may go to [`Atoms`].
    pub(crate) fn variable(number: usize) -> Self {
        Self::of_atom(FIRST_VARIABLE + number)
    }

    pub(crate) fn has_variables(&self) -> bool {
        self.0.keys().flatten().any(|&number| number >= FIRST_VARIABLE)
    }

    fn of_atom(number: usize) -> Self {
        Self::default().plus(vec![number], 1)
    }
}

/// Each atom with the least and the most that it is in a launch that passes the test.
#[derive(Default)]
pub(crate) struct Atoms(FxIndexMap<Atom, [i128; 2]>);

impl Atoms {
    pub(crate) fn get(&self, number: usize) -> &Atom {
        self.0.get_index(number).expect("a term has only known atoms").0
    }

    pub(crate) fn inputs(&self) -> impl Iterator<Item = (Step, i128)> {
        self.0.iter().filter_map(|(atom, &[least, _])| match atom {
            Atom::Input(step) => Some((*step, least)),
            _ => None,
        })
    }

    pub(crate) fn as_input(&self, term: &Term) -> Option<Step> {
        let [(&[number], 1)] = term.monomials().collect::<Vec<_>>()[..] else { return None };
        let Atom::Input(step) = self.get(number) else { return None };
        Some(*step)
    }

    /// What a term is wherever it is above zero.
    pub(crate) fn if_positive(&self, term: &Term) -> Term {
        match term.monomials().collect::<Vec<_>>()[..] {
            [(&[number], 1)]
                if let Atom::Max(value, floor) = self.get(number)
                    && floor.as_constant() == Some(0) =>
            {
                value.clone()
            }
            _ => term.clone(),
        }
    }

    fn intern(&mut self, atom: Atom, interval: [i128; 2]) -> Term {
        let entry = self.0.entry(atom);
        let number = entry.index();
        entry.or_insert(interval);
        Term::of_atom(number)
    }

    pub(crate) fn input(&mut self, step: Step) -> Term {
        let interval = match step {
            Step::Signed(_, bytes) => [-1 << (8 * bytes - 1), (1 << (8 * bytes - 1)) - 1],
            Step::Unsigned(_, bytes) => [0, (1 << (8 * bytes)) - 1],
            Step::Size(_) => [0, MAX_SIZE.into()],
            Step::Block(_) => [1, 1024],
            Step::Grid(1 | 2) => [1, 65_535],
            Step::Grid(_) | Step::Threads(_) => [1, MAX_SIZE.into()],
            _ => unreachable!("{step:?} is no input"),
        };
        self.intern(Atom::Input(step), interval)
    }

    /// From now on, the sizes in this term are not zero.
    pub(crate) fn exclude_zero(&mut self, term: &Term) {
        for &number in term.0.keys().flatten() {
            match self.get(number).clone() {
                Atom::Input(Step::Size(_)) => self.0[number][0] = 1,
                Atom::Input(_) => {}
                Atom::Quotient(a, b) | Atom::Min(a, b) | Atom::Max(a, b) => {
                    [a, b].iter().for_each(|part| self.exclude_zero(part));
                }
            }
        }
    }

    /// `i128::MAX` stands for infinity. No proof succeeds that counts on it.
    fn interval(&self, term: &Term) -> [i128; 2] {
        let least = |term: &Term| self.least(term).filter(|&least| least > -1 << 120).unwrap_or(-i128::MAX);
        [least(term), -least(&-term)]
    }

    pub(crate) fn quotient(&mut self, a: &Term, b: &Term) -> Term {
        if let Some((a, b)) = a.as_constant().zip(b.as_constant()) {
            return (a.max(0) / b.max(1)).into();
        }
        let ([a0, a1], [b0, b1]) = (self.interval(a), self.interval(b));
        let most = if a1 == i128::MAX { a1 } else { a1.max(0) / b0.max(1) };
        self.intern(Atom::Quotient(a.clone(), b.clone()), [a0.max(0) / b1.max(1), most])
    }

    pub(crate) fn min(&mut self, a: &Term, b: &Term) -> Term {
        let ([a0, a1], [b0, b1]) = (self.interval(a), self.interval(b));
        self.intern(Atom::Min(a.clone(), b.clone()), [a0.min(b0), a1.min(b1)])
    }

    pub(crate) fn max(&mut self, a: &Term, b: &Term) -> Term {
        let ([a0, a1], [b0, b1]) = (self.interval(a), self.interval(b));
        self.intern(Atom::Max(a.clone(), b.clone()), [a0.max(b0), a1.max(b1)])
    }

    /// A lower bound. With each atom counted from its least value, no product is negative.
    fn least(&self, term: &Term) -> Option<i128> {
        let shifted = term.substitute(|atom| Term::of_atom(atom).offset(self.0[atom][0]))?;
        shifted.monomials().try_fold(0i128, |sum, (atoms, by)| {
            let mut spans = atoms.iter().map(|&atom| self.0[atom][1].saturating_sub(self.0[atom][0]));
            sum.checked_add(if by > 0 && !atoms.is_empty() {
                0
            } else {
                spans.try_fold(by, i128::checked_mul)?
            })
        })
    }

    pub(crate) fn is_never_negative(&self, term: &Term) -> bool {
        self.is_never_negative_within(term, SPLITS)
    }

    fn is_never_negative_within(&self, term: &Term, splits: u32) -> bool {
        if self.least(term).is_some_and(|least| least >= 0) {
            return true;
        }
        let choices = term.0.keys().flatten().filter_map(|&number| match self.get(number) {
            Atom::Min(a, b) => Some((number, [a, b], -1)),
            Atom::Max(a, b) => Some((number, [a, b], 1)),
            _ => None,
        });
        let Some((number, cases, sign)) = choices.max_by_key(|choice| choice.0).filter(|_| splits > 0) else {
            return false;
        };
        let holds = |case: &Term| {
            let term =
                term.substitute(|atom| if atom == number { case.clone() } else { Term::of_atom(atom) });
            term.is_some_and(|term| self.is_never_negative_within(&term, splits - 1))
        };
        // A maximum that is added is at least each operand, and so is a minimum that is subtracted.
        let helps = term.monomials().filter(|(atoms, _)| atoms.contains(&number)).all(|(atoms, by)| {
            by.signum() == sign
                && atoms.iter().all(|&atom| self.0[atom][0] >= 0 || atoms.len() == 1)
                && atoms.iter().filter(|&&atom| atom == number).count() == 1
        });
        if helps { cases.into_iter().any(holds) } else { cases.into_iter().all(holds) }
    }

    /// Its value in a launch whose inputs all are `size`. This only guides guesses.
    pub(crate) fn sample(&self, term: &Term, size: i128) -> i128 {
        let of_atom = |&number: &usize| match self.get(number) {
            Atom::Input(_) => size,
            Atom::Quotient(a, b) => self.sample(a, size).max(0) / self.sample(b, size).max(1),
            Atom::Min(a, b) => self.sample(a, size).min(self.sample(b, size)),
            Atom::Max(a, b) => self.sample(a, size).max(self.sample(b, size)),
        };
        let products =
            term.monomials().map(|(atoms, by)| atoms.iter().map(of_atom).fold(by, i128::saturating_mul));
        products.fold(0, i128::saturating_add)
    }
}
