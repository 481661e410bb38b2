//! The modifiers after an opcode, such as `.rn` and `.f32`, which the decoder consumes one by one.

use std::fmt;

use super::Decoder;
use crate::error::Result;
use crate::ir::{Dataflow, Order, Scope};
use crate::numeric::Rounding;
use crate::syntax::{Lexer, Space, Token, Type};

#[derive(Default)]
pub(super) struct Modifiers<'a> {
    words: Vec<(&'a str, Option<Type>)>,
    /// A bit for each word that nothing has taken yet.
    untaken: u32,
}

impl<'a> Modifiers<'a> {
    pub(super) fn read(&mut self, lexer: &mut Lexer<'a>) -> Result<()> {
        self.words.clear();
        while let Token::Dot(word) = lexer.token {
            if self.words.len() == 16 {
                return Err(lexer.error("this instruction has too many modifiers"));
            }
            self.words.push((word, Type::parse(word)));
            lexer.advance();
        }
        self.untaken = (1 << self.words.len()) - 1;
        Ok(())
    }

    pub(super) fn words(&self) -> &[(&'a str, Option<Type>)] {
        &self.words
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.words.iter().any(|word| word.0 == name)
    }

    pub(super) fn dataflow(&self, opcode: &str) -> Dataflow {
        let types = || self.words.iter().filter_map(|word| word.1);
        let (is_bitwise, widest) = match opcode {
            // These also move the registers that hold `.param` variables.
            "ld" | "st" => return Dataflow::COPY,
            "cvt" => (self.words.len() == 2 && !types().any(Type::is_float), types().next_back()),
            "mad" if self.has("wide") => (false, None),
            _ => (
                matches!(
                    opcode,
                    "mov" | "selp" | "and" | "or" | "not" | "shl" | "shr" | "shf" | "prmt" | "bfe" | "bfi"
                ),
                types().max_by_key(|ty| ty.bits()),
            ),
        };
        let only_carries = matches!(opcode, "add" | "sub" | "neg" | "mul" | "mad")
            && self
                .words
                .iter()
                .all(|&(name, ty)| ty.map_or(name == "lo", |ty| !ty.is_float() && !name.contains('x')));
        Dataflow { is_bitwise, only_carries, source_bits: widest.map_or(64, |ty| ty.bits().min(64) as u8) }
    }

    pub(super) fn last_type_is_float(&self) -> bool {
        self.words.iter().rev().find_map(|word| word.1).is_some_and(Type::is_float)
    }

    pub(super) fn types(&self) -> usize {
        self.words.iter().filter(|word| word.1.is_some()).count()
    }

    pub(super) fn left_over(&self) -> Option<String> {
        crate::lanes::lanes(self.untaken).next().map(|index| format!(".{}", self.words[index].0))
    }

    #[inline]
    fn take<T>(&mut self, parse: impl Fn(&'a str, Option<Type>) -> Option<T>) -> Option<T> {
        crate::lanes::lanes(self.untaken).find_map(|index| {
            let (word, ty) = self.words[index];
            parse(word, ty).inspect(|_| self.untaken &= !(1 << index))
        })
    }
}

impl fmt::Display for Modifiers<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.words.iter().try_for_each(|(word, _)| write!(f, ".{word}"))
    }
}

impl<'a> Decoder<'a, '_> {
    /// Takes the first modifier that `parse` understands.
    #[inline]
    pub(super) fn modifier<T>(&mut self, parse: impl Fn(&'a str) -> Option<T>) -> Option<T> {
        self.statement.modifiers.take(|word, ty| if ty.is_none() { parse(word) } else { None })
    }

    #[inline]
    pub(super) fn flag(&mut self, name: &str) -> bool {
        self.modifier(|word| (word == name).then_some(())).is_some()
    }

    /// Takes one of several modifiers, and returns the value beside it.
    #[inline]
    pub(super) fn choice<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        self.modifier(|word| choices.iter().find(|choice| choice.0 == word).map(|choice| choice.1))
    }

    pub(super) fn required<T: Copy>(&mut self, choices: &[(&str, T)]) -> Result<T> {
        self.choice(choices).ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|choice| format!("`.{}`", choice.0)).collect();
            self.unsupported(&format!("it needs {}", names.join(" or ")))
        })
    }

    pub(super) fn required_flag(&mut self, name: &str) -> Result<()> {
        self.required(&[(name, ())])
    }

    /// Takes the next type, which must be one of `allowed`.
    pub(super) fn ty(&mut self, allowed: &[Type]) -> Result<Type> {
        match self.statement.modifiers.take(|_, ty| ty) {
            Some(ty) if allowed.contains(&ty) => Ok(ty),
            Some(ty) => Err(self.unsupported(&format!("the type `{ty}` does not fit"))),
            None => Err(self.unsupported("a type is missing")),
        }
    }

    pub(super) fn rounding(&mut self) -> Option<Rounding> {
        use Rounding::{Down, NearestEven, Up, Zero};
        self.choice(&[("rn", NearestEven), ("rz", Zero), ("rm", Down), ("rp", Up)])
    }

    pub(super) fn space(&mut self) -> Space {
        self.modifier(Space::parse).unwrap_or(Space::Generic)
    }

    pub(super) fn order(&mut self) -> Option<Order> {
        use Order::{Acquire, AcquireRelease, Relaxed, Release};
        self.choice(&[
            ("relaxed", Relaxed),
            ("acquire", Acquire),
            ("release", Release),
            ("acq_rel", AcquireRelease),
        ])
    }

    pub(super) fn scope(&mut self) -> Option<Scope> {
        use Scope::{Block, Cluster, Device};
        self.choice(&[("cta", Block), ("cluster", Cluster), ("gpu", Device), ("sys", Device)])
    }

    pub(super) fn vector(&mut self) -> u8 {
        self.choice(&[("v2", 2), ("v4", 4), ("v8", 8)]).unwrap_or(1)
    }
}
