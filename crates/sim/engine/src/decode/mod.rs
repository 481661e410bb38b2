//! Lowers a function's body to `ir`, in one pass over its tokens and with no syntax tree.
//!
//! `Decoder::instruction` dispatches on the opcode to a method for each family of instructions, which
//! consumes the modifiers that it knows and parses its own operands. A modifier that is left over makes the
//! statement an error, so nothing unknown is ever ignored. Three passes then run on the result:
//! `partial_word`, `regalloc` and `reconvergence`.

/// Makes an [`Op`](crate::ir::Op) with a lane loop of its own from a closure over typed operands.
macro_rules! lanewise {
    (|$($name:ident: $ty:ty),*| $body:expr) => {
        $crate::ir::Op::Lanewise(|registers, operands, mask| {
            registers.map(operands, mask, #[inline(always)] |[$($name),*]| {
                $(let $name = <$ty as $crate::lanes::Lane>::from_lane($name);)*
                $crate::lanes::Lane::into_lane($body)
            })
        })
    };
}

/// Evaluates `$body` with `$T` naming the Rust type of `$ty`, which must be among those listed.
macro_rules! by_type {
    ($ty:expr, $T:ident => $body:expr; $($pattern:pat => $rust:ty),+; $last:ty) => {
        match $ty {
            $($pattern => {
                type $T = $rust;
                $body
            })+
            _ => {
                type $T = $last;
                $body
            }
        }
    };
}

macro_rules! by_integer {
    ($ty:expr, $T:ident => $body:expr) => {
        by_type!($ty, $T => $body;
            S16 => i16, S32 => i32, S64 => i64, U16 | B16 => u16, U32 | B32 => u32; u64)
    };
}

macro_rules! by_float {
    ($ty:expr, $T:ident => $body:expr) => {
        by_type!($ty, $T => $body; F32 => f32; f64)
    };
}

mod atomic;
mod bits;
mod bulk;
mod cluster;
mod compare;
mod control;
mod convert;
mod declarations;
mod float;
mod integer;
mod matrix;
mod mbarrier;
mod memory;
mod modifiers;
mod movement;
mod operands;
mod partial_word;
mod reconvergence;
mod regalloc;
mod scope;
mod special;
mod sync;
mod warpgroup;
mod wmma;

use rustc_hash::FxHashMap;

use self::modifiers::Modifiers;
use self::scope::Scopes;
use crate::arch::Arch;
use crate::error::{LoadError, Result};
use crate::ir::{Dataflow, Function, Instruction, Op, Operand, OperandList, Origin};
use crate::lanes::CHUNK;
use crate::syntax::{Lexer, Routine, Symbol, SymbolId, Token, Unit};

/// A relocation: a symbol's address, which the linker fills in.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct SymbolUse {
    pub symbol: SymbolId,
    pub offset: i64,
    /// It is the target of a direct call, which does not make the function address-taken.
    pub is_callee: bool,
}

pub(crate) struct Decoded<'a> {
    pub function: Function,
    /// The constants that hold addresses, and the line that first uses each.
    pub symbol_uses: Vec<(Operand, SymbolUse, u32)>,
    /// Variables declared in the body. Their numbers continue those of the unit's symbols.
    pub private_symbols: Vec<Symbol<'a>>,
}

struct Decoder<'a, 'u> {
    lexer: Lexer<'a>,
    unit: &'u Unit<'a>,
    routine: &'u Routine<'a>,
    out: Decoded<'a>,
    scopes: Scopes<'a>,
    /// For each virtual register, whether it belongs to the `.param` variable of a call.
    registers: Vec<bool>,
    /// Instructions that set up the frame.
    prologue: Vec<Instruction>,
    literals: FxHashMap<u64, Operand>,
    addresses: FxHashMap<SymbolUse, Operand>,
    positions: FxHashMap<[u32; 3], u32>,
    /// The register for the carry flag, `CC.CF`.
    carry: Option<Operand>,
    address_facts: partial_word::AddressFacts,
    /// Parameters whose address is taken. They live in local memory, as the PTX ISA says.
    address_taken: Vec<&'a str>,
    /// For a result in local memory: its first register, how many it has, and its address.
    results_in_memory: Vec<(u32, u32, Operand)>,
    statement: Statement<'a>,
}

struct Statement<'a> {
    opcode: &'a str,
    modifiers: Modifiers<'a>,
    guard: Operand,
    guard_negated: bool,
    has_operand: bool,
    is_in_braces: bool,
    /// For a load, a bit for each byte that is used, from the `used_bytes_mask` pragma before it.
    used_bytes: u32,
    origin: Origin,
}

pub(crate) fn decode<'a>(
    unit: &Unit<'a>,
    routine: &Routine<'a>,
    body: &Lexer<'a>,
    device: Arch,
) -> Result<Decoded<'a>> {
    let mut decoder = Decoder::new(unit, routine, body.clone(), Vec::new());
    decoder.body(device)?;
    if !decoder.address_taken.is_empty() {
        // Decode again, now that the address-taken parameters are known.
        decoder = Decoder::new(unit, routine, body.clone(), decoder.address_taken);
        decoder.body(device)?;
    }
    Ok(decoder.finish())
}

impl<'a, 'u> Decoder<'a, 'u> {
    fn new(
        unit: &'u Unit<'a>,
        routine: &'u Routine<'a>,
        lexer: Lexer<'a>,
        address_taken: Vec<&'a str>,
    ) -> Self {
        let function = Function {
            constants: vec![[0; CHUNK]],
            lists: vec![OperandList::default()],
            never_returns: routine.never_returns,
            files: unit.files.clone(),
            ..Function::default()
        };
        let statement = Statement {
            opcode: "",
            modifiers: Modifiers::default(),
            guard: Operand::ZERO,
            guard_negated: false,
            has_operand: false,
            is_in_braces: false,
            used_bytes: u32::MAX,
            origin: Origin { ptx_line: lexer.line, position: u32::MAX, dataflow: Dataflow::COPY },
        };
        Self {
            lexer,
            unit,
            routine,
            out: Decoded { function, symbol_uses: Vec::new(), private_symbols: Vec::new() },
            scopes: Scopes::default(),
            registers: Vec::new(),
            prologue: Vec::new(),
            literals: FxHashMap::from_iter([(0, Operand::ZERO)]),
            addresses: FxHashMap::default(),
            positions: FxHashMap::default(),
            carry: None,
            address_facts: partial_word::AddressFacts::default(),
            address_taken,
            results_in_memory: Vec::new(),
            statement,
        }
    }

    fn body(&mut self, device: Arch) -> Result<()> {
        self.declare_parameters(device)?;
        loop {
            self.statement.origin.ptx_line = self.lexer.line;
            (self.statement.guard, self.statement.guard_negated) = (Operand::ZERO, false);
            match self.lexer.advance() {
                Token::Name(name) if self.lexer.eat(':') => self.label(name)?,
                Token::Name(opcode) => self.instruction(opcode)?,
                Token::Dot(directive) => self.directive(directive)?,
                Token::Punct('@') => {
                    self.statement.guard_negated = self.lexer.eat('!');
                    self.statement.guard = self.predicate_register()?;
                    let opcode = self.lexer.name()?;
                    self.instruction(opcode)?;
                }
                Token::Punct('{') => self.scopes.open(),
                Token::Punct('}') => {
                    if self.scopes.close(&mut self.out.function)? {
                        self.emit_return();
                        self.count_statement();
                        return Ok(());
                    }
                }
                Token::Punct(';') => {}
                other => return Err(self.error(format!("expected a statement, found {other}"))),
            }
        }
    }

    fn instruction(&mut self, opcode: &'a str) -> Result<()> {
        self.statement.opcode = opcode;
        self.statement.has_operand = false;
        self.statement.modifiers.read(&mut self.lexer)?;
        self.statement.origin.dataflow = self.statement.modifiers.dataflow(opcode);
        let is_float = self.statement.modifiers.last_type_is_float();
        match opcode {
            "mov" => self.mov(),
            "ld" | "ldu" => self.load(),
            "st" => self.store(),
            "add" | "sub" | "mul" | "div" | "fma" | "mad" if is_float => self.float_arithmetic(),
            "neg" | "abs" if is_float => self.float_sign(),
            "min" | "max" if is_float => self.float_extremum(),
            "rcp" | "sqrt" | "rsqrt" => self.float_root(),
            "sin" | "cos" | "lg2" | "ex2" | "tanh" => self.transcendental(),
            "copysign" => self.copysign(),
            "add" | "sub" | "addc" | "subc" => self.add(),
            "mul" | "mad" | "madc" | "mul24" | "mad24" => self.multiply(),
            "div" | "rem" | "neg" | "abs" | "sad" => self.integer_operation(),
            "min" | "max" => self.integer_extremum(),
            "dp4a" | "dp2a" => self.dot_product(),
            "vabsdiff2" | "vabsdiff4" => self.absolute_differences(),
            "and" | "or" | "xor" | "not" | "cnot" => self.logic(),
            "lop3" => self.lop3(),
            "shl" | "shr" => self.shift(),
            "shf" => self.funnel_shift(),
            "popc" | "clz" | "brev" | "bfind" => self.scan_bits(),
            "bfe" | "bfi" | "fns" | "bmsk" | "szext" => self.bit_field(),
            "prmt" => self.permute(),
            "setp" | "set" => self.compare(),
            "selp" | "slct" => self.select(),
            "testp" => self.classify(),
            "cvt" => self.convert(),
            "cvta" => self.convert_address(),
            "isspacep" => self.is_space(),
            "atom" | "red" => self.atomic(),
            "fence" | "membar" => self.fence(),
            "cp" => self.copy_async(),
            "prefetch" | "prefetchu" | "createpolicy" => self.cache_hint(),
            "alloca" | "stacksave" | "stackrestore" => self.stack(),
            "bra" => self.branch(),
            "brx" => self.branch_indexed(),
            "call" => self.call(),
            "ret" | "exit" | "trap" | "brkpt" | "nanosleep" | "pmevent" | "griddepcontrol" => self.control(),
            "bar" | "barrier" => self.barrier(),
            "shfl" => self.shuffle(),
            "vote" => self.vote(),
            "match" => self.match_lanes(),
            "redux" => self.reduce(),
            "elect" => self.elect(),
            "activemask" => self.active_mask(),
            "ldmatrix" | "stmatrix" | "movmatrix" => self.move_matrix(),
            "mma" => self.multiply_matrices(),
            "wmma" => self.wmma(),
            "wgmma" => self.wgmma(),
            "setmaxnreg" => self.set_registers(),
            "mapa" | "getctarank" => self.map_address(),
            "mbarrier" => self.mbarrier(),
            _ => Err(self.error(format!("`{opcode}` is not an instruction that the simulator supports"))),
        }?;
        if let Some(modifier) = self.statement.modifiers.left_over() {
            return Err(self.unsupported(&format!("`{modifier}` does not fit")));
        }
        if let Some(reason) = self.unit.dialect.unmet_requirement(opcode, self.statement.modifiers.words()) {
            return Err(self.unsupported(&reason));
        }
        self.statement.used_bytes = u32::MAX;
        self.count_statement();
        self.lexer.expect(';')
    }

    fn count_statement(&mut self) {
        if let Some(last) = self.out.function.code.last_mut() {
            last.weight = 1;
        }
    }

    #[cold]
    fn error(&self, message: impl Into<String>) -> LoadError {
        LoadError::at(self.statement.origin.ptx_line, message)
    }

    #[cold]
    fn unsupported(&self, reason: &str) -> LoadError {
        let Statement { opcode, modifiers, .. } = &self.statement;
        self.error(format!("`{opcode}{modifiers}` is not supported: {reason}"))
    }

    fn ensure(&self, condition: bool, reason: &str) -> Result<()> {
        if condition { Ok(()) } else { Err(self.unsupported(reason)) }
    }

    /// Refuses a feature of `features.txt` that is no instruction, if the module's version or target lacks it.
    fn require(&self, feature: &str) -> Result<()> {
        self.unit.dialect.require(feature, self.statement.origin.ptx_line)
    }

    fn make(&self, op: Op, operands: &[Operand], list: u32) -> Instruction {
        let Statement { guard, guard_negated, .. } = self.statement;
        let operands = std::array::from_fn(|index| operands.get(index).copied().unwrap_or(Operand::ZERO));
        Instruction { op, operands, guard, guard_negated, weight: 0, list, rank: 0 }
    }

    fn push(&mut self, instruction: Instruction) {
        self.out.function.code.push(instruction);
        self.out.function.origins.push(self.statement.origin);
    }

    fn emit(&mut self, op: Op, operands: &[Operand]) {
        self.push(self.make(op, operands, 0));
    }

    fn emit_with_list(&mut self, op: Op, operands: &[Operand], outputs: &[Operand], inputs: &[Operand]) {
        self.push(self.make(op, operands, self.out.function.lists.len() as u32));
        self.out.function.lists.push(OperandList { outputs: outputs.into(), inputs: inputs.into() });
    }

    /// Emits an operation whose result goes to a new register.
    fn compute(&mut self, op: Op, sources: &[Operand]) -> Operand {
        let mut operands = [self.temporary(), Operand::ZERO, Operand::ZERO, Operand::ZERO];
        operands[1..=sources.len()].copy_from_slice(sources);
        self.emit(op, &operands);
        operands[0]
    }

    fn copy(&mut self, to: Operand, from: Operand) {
        self.address_facts.copies.push((to, from));
        self.emit(lanewise!(|a: u64| a), &[to, from]);
    }

    fn finish(mut self) -> Decoded<'a> {
        let function = &mut self.out.function;
        let shift = self.prologue.len();
        function.origins.splice(..0, std::iter::repeat_n(function.origins[0], shift));
        function.code.splice(..0, self.prologue);
        let branches = function.code.iter_mut().filter_map(|instruction| match &mut instruction.op {
            Op::Branch(target) => Some(target),
            _ => None,
        });
        branches.chain(function.jump_tables.iter_mut().flatten()).for_each(|target| *target += shift as u32);
        partial_word::mark_initial_loads(function, self.address_facts);
        let results: u64 = self.routine.signature.results.iter().map(|result| result.registers()).sum();
        function.passed_registers = function.argument_registers as usize + results as usize;
        regalloc::allocate(function, &self.registers, function.passed_registers as u32);
        reconvergence::rank(function);
        function.code.shrink_to_fit();
        function.origins.shrink_to_fit();
        function.constants.shrink_to_fit();
        function.lists.shrink_to_fit();
        self.out
    }
}
