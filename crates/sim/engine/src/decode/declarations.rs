//! Parameters, and the directives and labels within a body.

use super::Decoder;
use super::operands::Role;
use super::scope::{Binding, LabelUse, Register};
use crate::arch::Arch;
use crate::error::Result;
use crate::ir::{Access, Op, Operand, SourcePosition};
use crate::syntax::{
    Declaration, Definition, Formal, Lexer, Linkage, Signature, Space, Storage, Symbol, SymbolId, Token,
    Variable,
};

const MAX_REGISTERS: u64 = 1 << 22;
/// Twice what a thread's stack could hold.
pub(super) const MAX_PASSED_REGISTERS: usize = 1 << 17;

impl<'a> Decoder<'a, '_> {
    pub(super) fn temporary(&mut self) -> Operand {
        self.registers.push(false);
        Operand::register(self.registers.len() as u32 - 1)
    }

    fn reserve(&mut self, count: u64, for_call: bool) -> Result<u32> {
        let first = self.registers.len();
        if first as u64 + count > MAX_REGISTERS {
            return Err(self.error(format!("the simulator allows a function {MAX_REGISTERS} registers")));
        }
        self.registers.resize(first + count as usize, for_call);
        Ok(first as u32)
    }

    fn bind(&mut self, name: &'a str, binding: Binding) -> Result<()> {
        if self.scopes.declare(name, binding) {
            return Ok(());
        }
        Err(self.error(format!("`{name}` is declared twice")))
    }

    pub(super) fn declare_parameters(&mut self, device: Arch) -> Result<()> {
        let Signature { results, parameters } = &self.routine.signature;
        if self.routine.is_kernel {
            let layouts: Vec<_> = parameters.iter().map(|p| (p.size, p.declaration.align)).collect();
            let (start, offsets) = device.place_parameters(&layouts);
            for (parameter, offset) in parameters.iter().zip(offsets) {
                let address = self.literal(start + offset);
                self.bind(parameter.name, Binding::Placed { address, space: Space::Param })?;
            }
            return Ok(());
        }
        let arguments: u64 = parameters.iter().map(Formal::registers).sum();
        let all = arguments.saturating_add(results.iter().map(Formal::registers).sum());
        if all > MAX_PASSED_REGISTERS as u64 {
            return Err(self.error("the function's parameters take more than a megabyte"));
        }
        self.reserve(all, false)?;
        self.out.function.argument_registers = arguments as u32;
        let mut first = 0;
        for (index, formal) in parameters.iter().chain(results).enumerate() {
            let Declaration { ty, vector, .. } = formal.declaration;
            let binding = if formal.is_register {
                Binding::Register(Register { first, ty, vector })
            } else if self.address_taken.contains(&formal.name) {
                self.spill_parameter(formal, first, index >= parameters.len())
            } else {
                let role = if index < parameters.len() { Role::Read } else { Role::Write };
                Binding::Parameter {
                    first,
                    size: formal.size,
                    declaration: formal.declaration,
                    formal: Some(role),
                }
            };
            self.bind(formal.name, binding)?;
            first += formal.registers() as u32;
        }
        Ok(())
    }

    fn spill_parameter(&mut self, formal: &Formal<'_>, first: u32, is_result: bool) -> Binding {
        let count = formal.registers() as u32;
        let address = self.local(u64::from(count) * 8, formal.declaration.align.max(8));
        // A result is stored too, so that its padding counts as initialized when it is read back.
        for index in 0..count {
            let offset = self.literal(u64::from(index) * 8);
            let operands = [Operand::ZERO, address, offset, Operand::register(first + index)];
            self.prologue.push(self.make(Op::Store(Access::plain(Space::Local, 8, 1)), &operands, 0));
        }
        if is_result {
            self.results_in_memory.push((first, count, address));
        }
        Binding::Placed { address, space: Space::Local }
    }

    /// Allocates a local variable in the prologue, and returns the register that holds its address.
    fn local(&mut self, size: u64, align: u64) -> Operand {
        let operands = [self.temporary(), self.literal(size), self.literal(align)];
        self.prologue.push(self.make(Op::Alloca, &operands, 0));
        self.out.function.frame_bytes = self.out.function.frame_bytes.saturating_add(size);
        operands[0]
    }

    pub(super) fn directive(&mut self, directive: &str) -> Result<()> {
        match directive {
            "loc" => return self.position(),
            "loc_intermediate" => {
                self.require(".loc_intermediate")?;
                return (0..3).try_for_each(|_| self.lexer.count().map(drop));
            }
            "pragma" => return self.pragma(),
            "reg" | "param" | "local" | "shared" | "global" | "const" => {}
            _ => return Err(self.error(format!("`.{directive}` is not supported in a function"))),
        }
        let storage = Space::parse(directive).map_or(Storage::Register, Storage::Memory);
        let declaration = Declaration::parse(&mut self.lexer, storage, self.unit.dialect)?;
        loop {
            let name = self.lexer.name()?;
            match Space::parse(directive) {
                None => self.declare_registers(name, declaration)?,
                Some(space) => {
                    let binding = self.variable(name, space, declaration)?;
                    self.bind(name, binding)?;
                }
            }
            if !self.lexer.eat(',') {
                return self.lexer.expect(';');
            }
        }
    }

    /// Only `used_bytes_mask` matters here. The other pragmas tune ptxas.
    fn pragma(&mut self) -> Result<()> {
        for mask in self.lexer.pragma()?.iter().filter_map(|text| text.strip_prefix("used_bytes_mask ")) {
            let mask =
                Lexer::new(mask).integer().map_err(|_| self.error("`used_bytes_mask` needs a number"))?;
            self.statement.used_bytes = mask as u32;
        }
        Ok(())
    }

    fn declare_registers(&mut self, name: &'a str, declaration: Declaration) -> Result<()> {
        let mut register = Register { first: 0, ty: declaration.ty, vector: declaration.vector };
        if !self.lexer.eat('<') {
            register.first = self.reserve(register.length().into(), false)?;
            return self.bind(name, Binding::Register(register));
        }
        let count = self.lexer.count()?;
        register.first = self.reserve(u64::from(count) * u64::from(register.length()), false)?;
        if !self.scopes.declare_range(name, count, register) {
            return Err(self.error(format!("`{name}<>` is declared twice")));
        }
        if self.scopes.is_overfull() {
            return Err(self.error("there are too many register declarations or nested braces"));
        }
        self.lexer.expect('>')
    }

    fn variable(&mut self, name: &'a str, space: Space, declaration: Declaration) -> Result<Binding> {
        if matches!(space, Space::Param | Space::Local) {
            let size = declaration.size(&mut self.lexer, space)?;
            if size == 0 {
                return Err(self.error(format!("`{name}` needs a size")));
            }
            return Ok(match space {
                Space::Local => Binding::Placed { address: self.local(size, declaration.align), space },
                _ => Binding::Parameter {
                    first: self.reserve(size.div_ceil(8), true)?,
                    size,
                    declaration,
                    formal: None,
                },
            });
        }
        let mut lexer = self.lexer.clone();
        let resolve = |used: &str| match self.lookup(used) {
            Some(Binding::Symbol(symbol)) => Some(symbol),
            _ => None,
        };
        let definition = Definition::Variable(Variable::parse(
            &mut lexer,
            space,
            Linkage::Internal,
            declaration,
            &resolve,
        )?);
        self.lexer = lexer;
        let id = SymbolId((self.unit.symbols.len() + self.out.private_symbols.len()) as u32);
        let line = self.statement.origin.ptx_line;
        self.out.private_symbols.push(Symbol { name, line, linkage: Linkage::Internal, definition });
        Ok(Binding::Symbol(id))
    }

    pub(super) fn label(&mut self, name: &'a str) -> Result<()> {
        let binding = if self.lexer.eat_dot("callprototype") {
            let (_, signature) = Signature::parse(&mut self.lexer, false, self.unit.dialect)?;
            self.lexer.eat_dot("noreturn");
            Binding::Prototype(Some(signature.hash()))
        } else if self.lexer.eat_dot("calltargets") {
            self.lexer.separated(Lexer::name)?;
            Binding::Prototype(None)
        } else if self.lexer.eat_dot("branchtargets") {
            self.require(".branchtargets")?;
            let targets = self.lexer.separated(Lexer::name)?;
            let table = self.out.function.jump_tables.len();
            self.out.function.jump_tables.push(vec![0; targets.len()]);
            for (index, target) in targets.into_iter().enumerate() {
                self.scopes.use_label(target, LabelUse::Table(table, index), self.lexer.line);
            }
            Binding::JumpTable(table as u32)
        } else {
            return self.bind(name, Binding::Label(self.out.function.code.len() as u32));
        };
        self.lexer.expect(';')?;
        self.bind(name, binding)
    }

    /// `.loc file line column`, perhaps with the call that it was inlined into.
    fn position(&mut self) -> Result<()> {
        let triple = |lexer: &mut Lexer<'_>| Ok([lexer.count()?, lexer.count()?, lexer.count()?]);
        let place @ [file, line, column] = triple(&mut self.lexer)?;
        let mut inlined_at = None;
        while self.lexer.eat(',') {
            match self.lexer.advance() {
                Token::Name("function_name") => {
                    self.lexer.advance();
                    self.lexer.offset()?;
                }
                Token::Name("inlined_at") => {
                    inlined_at = self.positions.get(&triple(&mut self.lexer)?).copied()
                }
                other => return Err(self.error(format!("{other} is not an attribute of `.loc`"))),
            }
        }
        let positions = &mut self.out.function.positions;
        self.statement.origin.position = positions.len() as u32;
        self.positions.insert(place, positions.len() as u32);
        positions.push(SourcePosition { file, line, column, inlined_at });
        Ok(())
    }
}
