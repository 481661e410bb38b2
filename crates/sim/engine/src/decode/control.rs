//! Control flow: branches, calls, returns and exits.

use super::declarations::MAX_PASSED_REGISTERS;
use super::operands::{Fit, Role};
use super::scope::{Binding, LabelUse};
use super::{Decoder, SymbolUse};
use crate::error::Result;
use crate::ir::{Access, Op, Operand};
use crate::syntax::{Class, Declaration, Definition, Formal, Literal, Space, Token, Type, hash_signature};

/// The registers of a call's arguments or results, and how many each one has.
#[derive(Default)]
struct CallOperands {
    registers: Vec<Operand>,
    lengths: Vec<u64>,
    /// The layout of each, unless it is a constant.
    layouts: Vec<Option<Layout>>,
}

struct Layout {
    ty: Type,
    size: u64,
    /// `None` for a register.
    align: Option<u64>,
}

impl Layout {
    fn fits(&self, formal: &Formal<'_>) -> bool {
        let Declaration { ty, align, .. } = formal.declaration;
        let is_untyped = self.ty.class() == Class::Bits || ty.class() == Class::Bits;
        self.size == formal.size
            && (is_untyped || self.ty.is_float() == ty.is_float())
            && (formal.is_register || self.align.is_none_or(|ours| ours == align))
    }
}

impl Decoder<'_, '_> {
    pub(super) fn branch(&mut self) -> Result<()> {
        self.flag("uni");
        let (label, pc) = (self.lexer.name()?, self.out.function.code.len());
        self.scopes.use_label(label, LabelUse::Branch(pc), self.statement.origin.ptx_line);
        self.ensure(!self.scopes.is_overfull(), "it is within too many braces")?;
        self.emit(Op::Branch(0), &[]);
        Ok(())
    }

    pub(super) fn branch_indexed(&mut self) -> Result<()> {
        self.required_flag("idx")?;
        self.flag("uni");
        let index = self.source(Type::U32)?;
        self.next_operand()?;
        let name = self.lexer.name()?;
        let Binding::JumpTable(table) = self.resolve(name)? else {
            return Err(self.error(format!("`{name}` is not a `.branchtargets` list")));
        };
        self.emit(Op::BranchIndexed(table), &[Operand::ZERO, index]);
        Ok(())
    }

    pub(super) fn call(&mut self) -> Result<()> {
        self.flag("uni");
        let mut results = CallOperands::default();
        if self.lexer.is('(') {
            results = self.passed(Role::Write)?;
            self.lexer.expect(',')?;
        }
        let (name, callee) = (self.lexer.clone().name()?, self.lexer.clone());
        self.lexer.advance();
        let mut more = self.lexer.eat(',');
        let mut arguments = CallOperands::default();
        if more && self.lexer.is('(') {
            arguments = self.passed(Role::Read)?;
            more = self.lexer.eat(',');
        }
        let mut layouts_fit = true;
        let (address, declared) = match self.resolve(name)? {
            Binding::Symbol(symbol) if !more => match self.definition(symbol) {
                Definition::Routine(routine) if !routine.is_kernel => {
                    let (signature_hash, signature) = (routine.signature.hash(), &routine.signature);
                    let formals = signature.results.iter().chain(&signature.parameters);
                    let mut pairs = formals.zip(results.layouts.iter().chain(&arguments.layouts));
                    layouts_fit = pairs
                        .all(|(formal, layout)| layout.as_ref().is_none_or(|layout| layout.fits(formal)));
                    (
                        self.symbol_address(SymbolUse { symbol, offset: 0, is_callee: true }),
                        Some(signature_hash),
                    )
                }
                _ => return Err(self.error(format!("`{name}` is not a device function"))),
            },
            Binding::Register(_) if more => {
                let rest = std::mem::replace(&mut self.lexer, callee);
                let address = self.value(Type::U64, Fit::Exact)?;
                self.lexer = rest;
                let prototype = self.lexer.name()?;
                match self.resolve(prototype)? {
                    Binding::Prototype(signature_hash) => (address, signature_hash),
                    Binding::Symbol(_) => (address, None),
                    _ => return Err(self.error(format!("`{prototype}` is not a call prototype"))),
                }
            }
            _ => return Err(self.error("a call names a function, or a register and a prototype")),
        };
        let signature_hash = hash_signature(results.lengths.into_iter(), arguments.lengths.into_iter());
        if !layouts_fit || declared.is_some_and(|declared| declared != signature_hash) {
            return Err(self.error(format!("the call's arguments or result do not match those of `{name}`")));
        }
        self.emit_with_list(
            Op::Call(signature_hash),
            &[Operand::ZERO, address],
            &results.registers,
            &arguments.registers,
        );
        Ok(())
    }

    fn passed(&mut self, role: Role) -> Result<CallOperands> {
        let mut passed = CallOperands::default();
        self.lexer.expect('(')?;
        while !self.lexer.eat(')') {
            if !passed.lengths.is_empty() {
                self.lexer.expect(',')?;
            }
            let before = passed.registers.len();
            if role == Role::Read && !matches!(self.lexer.token, Token::Name(_)) {
                let bits = match self.lexer.constant()? {
                    Literal::Integer(value) => value as u64,
                    Literal::Single(bits) => bits.into(),
                    Literal::Double(value) => value.to_bits(),
                };
                passed.registers.push(self.literal(bits));
                passed.layouts.push(None);
            } else {
                let name = self.lexer.name()?;
                match self.resolve(name)? {
                    Binding::Register(register) => {
                        let size = (register.ty.bytes() * register.vector).into();
                        passed.layouts.push(Some(Layout { ty: register.ty, size, align: None }));
                        passed.registers.extend(register.parts());
                    }
                    Binding::Parameter {
                        first, size, declaration: Declaration { ty, align, .. }, ..
                    } => {
                        passed.layouts.push(Some(Layout { ty, size, align: Some(align) }));
                        passed
                            .registers
                            .extend((first..first + size.div_ceil(8) as u32).map(Operand::register));
                    }
                    _ => return Err(self.error(format!("`{name}` is not a register or a `.param` variable"))),
                }
            }
            self.ensure(passed.registers.len() <= MAX_PASSED_REGISTERS, "it passes more than a megabyte")?;
            passed.lengths.push((passed.registers.len() - before) as u64);
        }
        Ok(passed)
    }

    pub(super) fn emit_return(&mut self) {
        for (first, count, address) in self.results_in_memory.clone() {
            for index in 0..count {
                let operands =
                    [Operand::register(first + index), address, self.literal(u64::from(index) * 8)];
                self.emit(Op::Load(Access::plain(Space::Local, 8, 1)), &operands);
            }
        }
        self.emit(if self.routine.is_kernel { Op::Exit } else { Op::Return }, &[]);
    }

    pub(super) fn control(&mut self) -> Result<()> {
        let op = match self.statement.opcode {
            "ret" => {
                self.flag("uni");
                self.emit_return();
                return Ok(());
            }
            "exit" => Op::Exit,
            "trap" | "brkpt" => Op::Trap,
            "nanosleep" => self.ty(&[Type::U32]).and_then(|ty| self.source(ty)).map(|_| Op::Sleep)?,
            "pmevent" => {
                let events = if self.flag("mask") { 0..1 << 16 } else { 0..16 };
                let event = self.immediate()?;
                self.ensure(events.contains(&event), "a constant is out of range").map(|()| Op::Nop)?
            }
            // `griddepcontrol` does nothing, since the launches of a stream never overlap here.
            _ => self.required(&[("launch_dependents", Op::Nop), ("wait", Op::Nop)])?,
        };
        self.emit(op, &[]);
        Ok(())
    }
}
