//! Reads operands, and checks them against the instruction's types.

use smallvec::SmallVec;

use super::scope::{Binding, Register};
use super::{Decoder, SymbolUse};
use crate::error::{LoadError, Result};
use crate::ir::{Op, Operand};
use crate::lanes::CHUNK;
use crate::syntax::{Class, Definition, Lexer, Space, SymbolId, Token, Type};

pub(super) type Operands = SmallVec<[Operand; 8]>;

/// How a register's size must compare with the instruction's type.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fit {
    Exact,
    /// `ld`, `st` and `cvt` also take wider registers.
    Wider,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Read,
    Write,
}

impl<'a> Decoder<'a, '_> {
    pub(super) fn literal(&mut self, bits: u64) -> Operand {
        let constants = &mut self.out.function.constants;
        *self.literals.entry(bits).or_insert_with(|| {
            constants.push([bits; CHUNK]);
            Operand::constant(constants.len() as u32 - 1)
        })
    }

    pub(super) fn symbol_address(&mut self, symbol: SymbolUse) -> Operand {
        *self.addresses.entry(symbol).or_insert_with(|| {
            let operand = Operand::constant(self.out.function.constants.len() as u32);
            self.out.function.constants.push([0; CHUNK]);
            self.out.symbol_uses.push((operand, symbol, self.statement.origin.ptx_line));
            operand
        })
    }

    pub(super) fn lookup(&self, name: &str) -> Option<Binding> {
        self.scopes.get(name).or_else(|| {
            let symbol = *self.unit.by_name.get(name)?;
            ((symbol.0 as usize) < self.routine.symbols_in_scope).then_some(Binding::Symbol(symbol))
        })
    }

    pub(super) fn resolve(&self, name: &str) -> Result<Binding> {
        self.lookup(name).ok_or_else(|| self.undeclared(name))
    }

    fn undeclared(&self, name: &str) -> LoadError {
        self.error(format!("`{name}` is not declared"))
    }

    pub(super) fn definition(&self, symbol: SymbolId) -> &Definition<'a> {
        let (index, public) = (symbol.0 as usize, &self.unit.symbols);
        &public.get(index).unwrap_or_else(|| &self.out.private_symbols[index - public.len()]).definition
    }

    /// Moves past the comma before every operand but the first.
    pub(super) fn next_operand(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.statement.has_operand, true) { self.lexer.expect(',') } else { Ok(()) }
    }

    /// Narrows a vector register to the component that follows its name, if one does.
    fn component(&mut self, register: Register) -> Result<Register> {
        let Token::Dot(component) = self.lexer.token else { return Ok(register) };
        let index = ["x", "y", "z", "w", "r", "g", "b", "a"].iter().position(|&name| name == component);
        let index =
            index.map(|index| index as u32 % 4).filter(|&i| register.vector > 1 && i < register.vector);
        let index =
            index.ok_or_else(|| self.error(format!("the register has no component `.{component}`")))?;
        self.lexer.advance();
        let scalar = Register { vector: 1, ..register };
        Ok(Register { first: register.first + index * scalar.length(), ..scalar })
    }

    fn fitted(
        &mut self,
        name: &str,
        register: Register,
        ty: Type,
        vector: u32,
        fit: Fit,
    ) -> Result<Register> {
        let register = self.component(register)?;
        let (have, want) = (register.ty, ty);
        let size_fits = have.bits() == want.bits()
            || (fit == Fit::Wider && have.bits() > want.bits() && want != Type::BF16);
        let class_fits = match (have.class(), want.class()) {
            (Class::Predicate, other) | (other, Class::Predicate) => other == Class::Predicate,
            (Class::Bits, _) | (_, Class::Bits) => true,
            (Class::Float, Class::Float) => have == want,
            (have, want) => have != Class::Float && want != Class::Float,
        };
        if size_fits
            && class_fits
            && register.vector == vector
            && (have == Type::B128) == (want == Type::B128)
        {
            return Ok(register);
        }
        Err(self.unsupported(&format!("`{name}`, of type `{have}`, cannot be an operand of type `{want}`")))
    }

    fn register(&mut self, ty: Type, vector: u32, fit: Fit) -> Result<Register> {
        let name = self.lexer.name()?;
        match self.resolve(name)? {
            Binding::Register(register) => self.fitted(name, register, ty, vector, fit),
            _ => Err(self.error(format!("`{name}` is not a register"))),
        }
    }

    pub(super) fn predicate_register(&mut self) -> Result<Operand> {
        Ok(Operand::register(self.register(Type::Pred, 1, Fit::Exact)?.first))
    }

    /// A register to write, or `_`.
    pub(super) fn target(&mut self, ty: Type, fit: Fit) -> Result<Operand> {
        if self.lexer.token == Token::Name("_") {
            let has_other_effect = matches!(
                self.statement.opcode,
                "atom" | "setp" | "lop3" | "shfl" | "match" | "elect" | "mbarrier"
            );
            self.ensure(has_other_effect || self.statement.is_in_braces, "its result cannot be `_`")?;
            self.lexer.advance();
            return Ok(self.temporary());
        }
        Ok(Operand::register(self.register(ty, 1, fit)?.first))
    }

    pub(super) fn destination(&mut self, ty: Type) -> Result<Operand> {
        self.next_operand()?;
        self.target(ty, Fit::Exact)
    }

    /// The `|p` that may follow a destination.
    pub(super) fn second_destination(&mut self) -> Result<Option<Operand>> {
        self.lexer.eat('|').then(|| self.target(Type::Pred, Fit::Exact)).transpose()
    }

    /// A register, a special register, a constant, or the address of a variable.
    pub(super) fn value(&mut self, ty: Type, fit: Fit) -> Result<Operand> {
        match self.lexer.token {
            Token::Punct('!') if ty == Type::Pred => {
                self.lexer.advance();
                let predicate = self.predicate_register()?;
                Ok(self.compute(lanewise!(|a: u64| !a), &[predicate]))
            }
            Token::Name(name) if name != "WARP_SZ" => {
                self.lexer.advance();
                match self.lookup(name) {
                    Some(Binding::Register(register)) => {
                        let register = Operand::register(self.fitted(name, register, ty, 1, fit)?.first);
                        let offset = if ty.is_float() { 0 } else { self.lexer.offset()? };
                        Ok(self.plus(register, offset))
                    }
                    Some(binding) => {
                        self.ensure(ty.bits() >= 32 && !ty.is_float(), "an address needs an integer type")?;
                        let offset = self.lexer.offset()?;
                        let (address, space) = self.address_of(name, binding, offset)?;
                        self.ensure(
                            space.is_none()
                                || offset != 0
                                || self.statement.opcode == "mov"
                                || self.statement.is_in_braces,
                            "only `mov` and `cvta` take the address of a variable",
                        )?;
                        Ok(address)
                    }
                    None => self.special_register(name, ty, fit)?.ok_or_else(|| self.undeclared(name)),
                }
            }
            _ => match self.lexer.constant()?.bits(ty) {
                Some(bits) => Ok(self.literal(bits)),
                None => Err(self.unsupported(&format!("this constant is not of type `{ty}`"))),
            },
        }
    }

    fn plus(&mut self, operand: Operand, offset: i64) -> Operand {
        if offset == 0 {
            return operand;
        }
        let offset = self.literal(offset as u64);
        self.compute(super::integer::add(), &[operand, offset])
    }

    pub(super) fn source(&mut self, ty: Type) -> Result<Operand> {
        self.next_operand()?;
        self.value(ty, Fit::Exact)
    }

    /// The value of an operand that is a number in the text.
    pub(super) fn literal_value(&self, operand: Operand) -> Option<u64> {
        let bits = operand.is_constant().then(|| self.out.function.constants[operand.index()][0])?;
        (self.literals.get(&bits) == Some(&operand)).then_some(bits)
    }

    /// A 32-bit source, which must pass `is_valid` if it is a constant. A register is checked as it runs.
    pub(super) fn checked_source(&mut self, is_valid: impl Fn(u32) -> bool) -> Result<Operand> {
        let operand = self.source(Type::U32)?;
        let value = self.literal_value(operand);
        self.ensure(value.is_none_or(|value| is_valid(value as u32)), "a constant is out of range")
            .map(|()| operand)
    }

    /// The register that the next operand names, if it is a whole vector.
    pub(super) fn vector_ahead(&self, mut lexer: Lexer<'_>) -> Option<Register> {
        let Token::Name(name) = lexer.advance() else { return None };
        match self.lookup(name)? {
            Binding::Register(register) if register.vector > 1 && !matches!(lexer.token, Token::Dot(_)) => {
                Some(register)
            }
            _ => None,
        }
    }

    /// An operand that must be a constant.
    pub(super) fn immediate(&mut self) -> Result<i64> {
        self.next_operand()?;
        self.lexer.integer()
    }

    /// The address of a variable within its state space, and that space. A function has none.
    pub(super) fn address_of(
        &mut self,
        name: &'a str,
        binding: Binding,
        offset: i64,
    ) -> Result<(Operand, Option<Space>)> {
        Ok(match binding {
            Binding::Placed { address, space } => (self.plus(address, offset), Some(space)),
            Binding::Parameter { formal: Some(_), .. } => {
                // This pass's code is thrown away; the next one finds the parameter in memory.
                self.address_taken.push(name);
                (Operand::ZERO, Some(Space::Local))
            }
            Binding::Symbol(symbol) => {
                let space = match self.definition(symbol) {
                    Definition::Variable(variable) => Some(variable.space),
                    Definition::Routine(routine) if routine.is_kernel => {
                        self.require("kernel-address").map(|()| None)?
                    }
                    Definition::Routine(_) => None,
                };
                (self.symbol_address(SymbolUse { symbol, offset, is_callee: false }), space)
            }
            _ => return Err(self.error(format!("`{name}` has no address"))),
        })
    }

    /// Reads a destination of type `result` and sources of the given types, and emits `op` on them.
    pub(super) fn operate(&mut self, op: Op, result: Type, sources: &[Type]) -> Result<()> {
        let operands = self.read_operands(result, sources)?;
        self.emit(op, &operands);
        Ok(())
    }

    pub(super) fn read_operands(&mut self, result: Type, sources: &[Type]) -> Result<[Operand; 4]> {
        let mut operands = [self.destination(result)?, Operand::ZERO, Operand::ZERO, Operand::ZERO];
        for (operand, &ty) in operands[1..].iter_mut().zip(sources) {
            *operand = self.source(ty)?;
        }
        Ok(operands)
    }

    /// Reads `count` elements: in braces, or as one vector register. A `.b128` gives two operands.
    pub(super) fn elements(&mut self, role: Role, ty: Type, count: u8, fit: Fit) -> Result<Operands> {
        self.next_operand()?;
        let braced = self.lexer.eat('{');
        if !braced && count > 1 {
            if role == Role::Read
                && count == 4
                && let Some(axes) = self.special_vector(ty)?
            {
                return Ok(axes);
            }
            return Ok(self.register(ty, count.into(), fit)?.parts().collect());
        }
        self.statement.is_in_braces = braced;
        let (mut operands, mut is_discarded) = (Operands::new(), braced);
        for index in 0..count {
            if index > 0 {
                self.lexer.expect(',')?;
            }
            is_discarded &= self.lexer.token == Token::Name("_");
            match role {
                _ if ty == Type::B128 => operands.extend(self.register(ty, 1, fit)?.parts()),
                Role::Read => operands.push(self.value(ty, fit)?),
                Role::Write => operands.push(self.target(ty, fit)?),
            }
        }
        if std::mem::take(&mut self.statement.is_in_braces) {
            self.lexer.expect('}')?;
        }
        self.ensure(!is_discarded, "a vector needs an element that is not `_`").map(|()| operands)
    }

    /// Copies the guard predicate, for a statement of several instructions that may overwrite it before the
    /// last.
    pub(super) fn copy_guard(&mut self) {
        let guard = std::mem::replace(&mut self.statement.guard, Operand::ZERO);
        if guard != Operand::ZERO {
            self.statement.guard = self.compute(lanewise!(|a: u64| a), &[guard]);
        }
    }
}
