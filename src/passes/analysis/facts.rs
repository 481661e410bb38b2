//! What a specialized entry takes for granted, and the steps by which its launcher tests that.

use ptx_abi::specialized::{MAX_PASSED, MAX_STEPS, Place, Step, Trailer};
use rustc_data_structures::fx::{FxIndexMap, FxIndexSet};

use super::symbolic::{Atom, Atoms, Term};

/// Kept for the sizes and the alignments, which are added without asking.
const SPARE_STEPS: usize = 96;
const FIRST_PASSED: usize = std::mem::offset_of!(Trailer, derived.passed);

/// Unless one of the guards is negative, the term is not.
#[derive(Clone)]
struct Fact {
    guards: Vec<Term>,
    term: Term,
}

/// A word that the launcher works out for the kernel.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Passed {
    Value(Term),
    /// The two halves of a divisor's reciprocal.
    Multiplier(Term),
    Shift(Term),
}

#[derive(Default)]
pub(crate) struct Facts {
    pub(crate) atoms: Atoms,
    /// The only size that a block may have.
    pub(crate) block: Option<[u32; 3]>,
    /// The address in each of these places is a multiple of its number.
    pub(crate) aligned: FxIndexMap<Place, u8>,
    required: Vec<Fact>,
    passed: FxIndexSet<Passed>,
}

impl Facts {
    /// Whether the term is not negative where none of the guards is.
    pub(crate) fn know(&self, guards: &[Term], term: &Term) -> bool {
        let applies = |fact: &&Fact| fact.guards.iter().all(|guard| guards.contains(guard));
        let mut given = guards.iter().chain(self.required.iter().filter(applies).map(|fact| &fact.term));
        self.atoms.is_never_negative(term)
            || term.as_constant().is_none()
                && given.any(|known| self.atoms.is_never_negative(&(term - known)))
    }

    pub(crate) fn min(&mut self, a: &Term, b: &Term) -> Term {
        self.order(a, b).map_or_else(|| self.atoms.min(a, b), |[less, _]| less.clone())
    }

    pub(crate) fn max(&mut self, a: &Term, b: &Term) -> Term {
        self.order(a, b).map_or_else(|| self.atoms.max(a, b), |[_, more]| more.clone())
    }

    fn order<'a>(&self, a: &'a Term, b: &'a Term) -> Option<[&'a Term; 2]> {
        [[a, b], [b, a]].into_iter().find(|&[less, more]| self.know(&[], &(more - less)))
    }

    /// Has the launcher test that no term is negative where none of the guards is. Fails, and adds nothing, if
    /// that cannot be so or would take too long.
    pub(crate) fn require(&mut self, guards: &[Term], terms: &[Term]) -> Option<()> {
        let before = self.required.clone();
        let (mut is_possible, mut has_grown) = (true, false);
        for term in terms {
            if !self.know(guards, term) {
                is_possible &= !self.atoms.is_never_negative(&(-term).offset(-1));
                self.required.retain(|old| {
                    let has_guards = guards.iter().all(|guard| old.guards.contains(guard));
                    !(has_guards && self.atoms.is_never_negative(&(&old.term - term)))
                });
                self.required.push(Fact { guards: guards.to_vec(), term: term.clone() });
                has_grown = true;
            }
        }
        if has_grown && !(is_possible && self.has_room()) {
            self.required = before;
            return None;
        }
        Some(())
    }

    /// Returns its offset in the [`Trailer`].
    pub(crate) fn pass(&mut self, word: Passed) -> Option<usize> {
        let (index, is_new) = self.passed.insert_full(word);
        if is_new && (index == MAX_PASSED || !self.has_room()) {
            self.passed.pop();
            return None;
        }
        Some(FIRST_PASSED + 4 * index)
    }

    /// The value whose low half is at this offset in the [`Trailer`].
    pub(crate) fn passed_at(&self, offset: usize) -> Option<&Term> {
        match self.passed.get_index(offset.checked_sub(FIRST_PASSED)? / 4)? {
            Passed::Value(term) => Some(term),
            _ => None,
        }
    }

    fn has_room(&self) -> bool {
        self.program()
            .is_some_and(|program| program.steps.len() + SPARE_STEPS <= MAX_STEPS + self.fixed_steps())
    }

    fn fixed_steps(&self) -> usize {
        self.atoms.inputs().filter(|(step, _)| matches!(step, Step::Size(_))).count() + self.aligned.len()
    }

    /// `None` if a constant is too large, or there are too many steps.
    pub(crate) fn program(&self) -> Option<Program<'_>> {
        let mut program = Program { atoms: &self.atoms, steps: FxIndexSet::default(), passes: Vec::new() };
        // Every proof may have used the interval of any size.
        for (step, least) in self.atoms.inputs().filter(|(step, _)| matches!(step, Step::Size(_))) {
            let size = program.step(step)?;
            if least > 0 {
                let least = program.term(&least.into())?;
                program.step(Step::AtMost(least, size))?;
            }
        }
        for (&place, &bytes) in &self.aligned {
            program.step(Step::Aligned(place, bytes))?;
        }
        self.required.iter().try_for_each(|fact| program.test(fact))?;
        for word in &self.passed {
            let (Passed::Value(term) | Passed::Multiplier(term) | Passed::Shift(term)) = word;
            let value = program.term(term)?;
            let value = match word {
                Passed::Value(_) => value,
                Passed::Multiplier(_) => program.step(Step::Multiplier(value))?,
                Passed::Shift(_) => program.step(Step::Shift(value))?,
            };
            program.passes.push(Step::Pass(value));
        }
        Some(program)
    }
}

pub(crate) struct Program<'a> {
    atoms: &'a Atoms,
    steps: FxIndexSet<Step>,
    /// These may repeat.
    passes: Vec<Step>,
}

impl Program<'_> {
    pub(crate) fn into_steps(self) -> Vec<Step> {
        self.steps.into_iter().chain(self.passes).collect()
    }

    fn step(&mut self, step: Step) -> Option<u8> {
        u8::try_from(self.steps.insert_full(step).0)
            .ok()
            .filter(|&at| usize::from(at) + MAX_PASSED < MAX_STEPS)
    }

    fn test(&mut self, Fact { guards, term }: &Fact) -> Option<()> {
        let (less, more) = if guards.is_empty() {
            (self.sum(-term, |by| by > 0)?, self.sum(term.clone(), |by| by > 0)?)
        } else {
            let mut best = self.term(term)?;
            for guard in guards {
                let is_skipped = self.term(&(-guard).offset(-1))?;
                best = self.step(Step::Max(best, is_skipped))?;
            }
            (self.step(Step::Constant(0))?, best)
        };
        self.step(Step::AtMost(less, more)).map(drop)
    }

    /// The step that computes it.
    pub(crate) fn term(&mut self, term: &Term) -> Option<u8> {
        self.sum(term.clone(), |_| true)
    }

    /// The sum of the monomials whose coefficients are wanted.
    fn sum(&mut self, term: Term, is_wanted: fn(i128) -> bool) -> Option<u8> {
        let mut sum = None;
        for (atoms, by) in term.monomials().filter(|&(_, by)| is_wanted(by)) {
            let mut product = None;
            for &atom in atoms {
                let factor = self.atom(atom)?;
                product = Some(self.join(Step::Multiply, product, factor)?);
            }
            if by != 1 || product.is_none() {
                let factor = self.step(Step::Constant(by.try_into().ok()?))?;
                product = Some(self.join(Step::Multiply, product, factor)?);
            }
            sum = Some(self.join(Step::Add, sum, product?)?);
        }
        sum.or_else(|| self.step(Step::Constant(0)))
    }

    fn join(&mut self, operation: fn(u8, u8) -> Step, first: Option<u8>, second: u8) -> Option<u8> {
        first.map_or(Some(second), |first| self.step(operation(first, second)))
    }

    fn atom(&mut self, number: usize) -> Option<u8> {
        let (operation, a, b): (fn(u8, u8) -> Step, _, _) = match self.atoms.get(number) {
            Atom::Input(step) => return self.step(*step),
            Atom::Quotient(a, b) => (Step::Quotient, a, b),
            Atom::Min(a, b) => (Step::Min, a, b),
            Atom::Max(a, b) => (Step::Max, a, b),
        };
        let step = operation(self.term(a)?, self.term(b)?);
        self.step(step)
    }
}
