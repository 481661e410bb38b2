//! The linker, which turns PTX texts into a [`Module`]: it decodes the bodies in parallel, resolves symbols,
//! places each definition, and applies the relocations of code and initializers.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::{Kernel, Module, Parameter, Routine, SharedVariable, SystemCall};
use crate::arch::Arch;
use crate::decode::{Decoded, SymbolUse, decode};
use crate::error::{LoadError, LoadErrorKind, Result};
use crate::ir::{Function, Op, Operand};
use crate::lanes::CHUNK;
use crate::memory::{AddressSpace, MemoryKind, Request, layout};
use crate::parallel;
use crate::syntax::{
    self, Definition, Linkage, Space, Symbol, SymbolId, Unit, Variable, Version, hash_signature,
};

const CONSTANT_BYTES: u64 = 64 << 10;
/// With less text than this for each thread, starting a thread costs more than it saves.
const BYTES_PER_THREAD: usize = 256 << 10;

/// Where a definition ended up: an index into one of the module's lists.
#[derive(Clone, Copy)]
enum Placement {
    Routine(u32),
    Shared(u32),
    Variable(usize),
}

/// A routine whose relocations have not been applied.
struct Unlinked<'a> {
    unit: usize,
    routine: u32,
    uses: Vec<(Operand, SymbolUse, u32)>,
    private: Vec<(Symbol<'a>, Placement)>,
}

struct Linker<'a, 'u> {
    module: Module,
    units: &'u [Unit<'a>],
    owner: u64,
    /// By unit and symbol. It is `None` for a declaration, and for a weak definition that was overridden.
    places: Vec<Vec<Option<Placement>>>,
    /// The unit and symbol that define each name for the other units.
    exports: FxHashMap<&'a str, (usize, usize)>,
}

pub(super) fn load(
    texts: &[&str],
    device: Option<Arch>,
    memory: &Arc<AddressSpace>,
    owner: u64,
) -> Result<Module> {
    let units: Vec<_> = texts.iter().map(|text| Unit::parse(text)).collect::<Result<_>>()?;
    let arch =
        device.unwrap_or_else(|| units.iter().map(|unit| unit.dialect.target).fold(Arch::DEFAULT, Arch::max));
    if let Some(unit) = units.iter().find(|unit| unit.dialect.target > arch) {
        let message =
            format!("the PTX is for {}, which is newer than the device's {arch}", unit.dialect.target);
        return Err(LoadError::at(unit.target_line, message));
    }
    if let Some(unit) = units.iter().find(|unit| !arch.runs(unit.dialect.target.number(), unit.suffix)) {
        let (target, suffix) = (unit.dialect.target, unit.suffix.unwrap_or_default());
        return Err(LoadError::new(
            LoadErrorKind::NoPtx,
            format!("an {arch} cannot run PTX for {target}{suffix}"),
        ));
    }
    let symbols = units.iter().map(|unit| unit.symbols.len()).sum();
    let module = Module {
        memory: memory.clone(),
        routines: Vec::new(),
        shared: vec![SharedVariable {
            name: "reserved".into(),
            size: Some(layout::RESERVED_SHARED.end),
            align: 16,
            skew: 0,
        }],
        arch,
        reported: Default::default(),
        code_start: memory.reserve_code(symbols).ok_or_else(|| out_of_memory("the module's code"))?,
        address_taken: FxHashMap::default(),
        kernels: Vec::new(),
        kernels_by_name: FxHashMap::default(),
        variables: Vec::new(),
    };
    let mut linker = Linker { module, units: &units, owner, places: Vec::new(), exports: exports(&units)? };
    let mut unlinked = Vec::new();
    for unit in 0..units.len() {
        linker.place_unit(unit, &mut unlinked)?;
    }
    for (index, unit) in units.iter().enumerate() {
        for (symbol, place) in unit.symbols.iter().zip(linker.places[index].clone()) {
            place.map_or(Ok(()), |place| linker.initialize(index, &[], symbol, place))?;
        }
    }
    unlinked.into_iter().try_for_each(|routine| linker.link_routine(routine))?;
    if let [unit] = &units[..] {
        // ptxas wants these defined in a whole program even if nothing uses them.
        for (id, symbol) in (0..).zip(&unit.symbols).filter(|(_, symbol)| match &symbol.definition {
            Definition::Variable(variable) => variable.size == 0,
            Definition::Routine(_) => matches!(symbol.linkage, Linkage::Visible | Linkage::Weak),
        }) {
            linker.resolve(0, &[], SymbolId(id), symbol.line)?;
        }
    }
    check_limits(&linker.module)?;
    Ok(linker.module)
}

pub(super) fn check_unit(text: &str) -> Result<()> {
    decode_bodies(&Unit::parse(text)?, Arch::DEFAULT).map(drop)
}

fn out_of_memory(what: &str) -> LoadError {
    LoadError::new(LoadErrorKind::OutOfMemory, format!("there is no memory for {what}"))
}

fn exports<'a>(units: &[Unit<'a>]) -> Result<FxHashMap<&'a str, (usize, usize)>> {
    let mut exports = FxHashMap::default();
    for (index, unit) in units.iter().enumerate() {
        let public =
            unit.symbols.iter().enumerate().filter(|(_, s)| s.is_defined() && s.linkage != Linkage::Internal);
        for (id, symbol) in public {
            let winner = exports.entry(symbol.name).or_insert((index, id));
            match (units[winner.0].symbols[winner.1].linkage, symbol.linkage) {
                _ if *winner == (index, id) => {}
                (_, Linkage::Weak) => {}
                (Linkage::Weak, _) => *winner = (index, id),
                _ => return Err(LoadError::at(symbol.line, format!("`{}` is defined twice", symbol.name))),
            }
        }
    }
    Ok(exports)
}

/// Decodes the body of each symbol that has one.
fn decode_bodies<'a>(unit: &Unit<'a>, arch: Arch) -> Result<FxHashMap<usize, Decoded<'a>>> {
    let bodies = unit.symbols.iter().enumerate().filter_map(|(id, symbol)| match &symbol.definition {
        Definition::Routine(routine) => Some((id, routine, routine.body.as_ref()?)),
        Definition::Variable(_) => None,
    });
    let (bodies, next) = (bodies.collect::<Vec<_>>(), AtomicUsize::new(0));
    let bytes: usize = bodies.iter().map(|body| body.1.body_bytes).sum();
    let results = parallel::on_threads(parallel::cores().min(1 + bytes / BYTES_PER_THREAD), || {
        let claimed = std::iter::from_fn(|| bodies.get(next.fetch_add(1, Relaxed)));
        claimed.map(|&(id, routine, body)| (id, decode(unit, routine, body, arch))).collect::<Vec<_>>()
    });
    let errors = results.iter().flatten().filter_map(|(_, result)| result.as_ref().err());
    match errors.min_by_key(|error| error.line) {
        Some(first) => Err(first.clone()),
        None => results.into_iter().flatten().map(|(id, result)| Ok((id, result?))).collect(),
    }
}

fn system_call(name: &str, routine: &syntax::Routine<'_>) -> Option<SystemCall> {
    let (system_call, results, parameters) = match name {
        "vprintf" => (SystemCall::Printf, 1, 2),
        "malloc" => (SystemCall::Malloc, 1, 1),
        "free" => (SystemCall::Free, 0, 1),
        "__assertfail" => (SystemCall::AssertFail, 0, 5),
        _ => return None,
    };
    let signature_hash = hash_signature(std::iter::repeat_n(1, results), std::iter::repeat_n(1, parameters));
    (routine.signature.hash() == signature_hash).then_some(system_call)
}

fn check_limits(module: &Module) -> Result<()> {
    let refuse = |message| Err(LoadError::new(LoadErrorKind::InvalidPtx, message));
    if module.constant_bytes() > CONSTANT_BYTES {
        return refuse(format!(
            "the module has {} bytes of constants; {CONSTANT_BYTES} fit",
            module.constant_bytes()
        ));
    }
    let limit = u64::from(Arch::STATIC_SHARED_BYTES);
    // A kernel's footprint takes a walk of the call graph, which most modules can leave until a launch.
    if module.shared.iter().map(|variable| variable.size.unwrap_or(0) + variable.align).sum::<u64>() > limit
        && let Some(kernel) = module.kernels.iter().find(|kernel| module.static_shared_bytes(kernel) > limit)
    {
        let (name, bytes) = (&kernel.name, module.static_shared_bytes(kernel));
        return refuse(format!("kernel `{name}` has {bytes} bytes of static shared memory; {limit} fit"));
    }
    Ok(())
}

impl<'a> Linker<'a, '_> {
    fn place_unit(&mut self, index: usize, unlinked: &mut Vec<Unlinked<'a>>) -> Result<()> {
        let unit = &self.units[index];
        let (mut bodies, mut places) = (decode_bodies(unit, self.module.arch)?, Vec::new());
        for (id, symbol) in unit.symbols.iter().enumerate() {
            let exported = self.exports.get(symbol.name);
            let is_ours = (symbol.is_defined() && symbol.linkage == Linkage::Internal)
                || exported.is_none_or(|&winner| winner == (index, id));
            places.push(match (&symbol.definition, bodies.remove(&id)) {
                _ if !is_ours => None,
                (Definition::Variable(variable), _) => self.place_variable(symbol, variable)?,
                (Definition::Routine(routine), None) => system_call(symbol.name, routine)
                    .filter(|_| routine.alias_of.is_none())
                    .map(|system_call| {
                        Placement::Routine(self.add_routine(
                            symbol,
                            routine,
                            Some(system_call),
                            Function::default(),
                        ))
                    }),
                (Definition::Routine(routine), Some(Decoded { function, symbol_uses, private_symbols })) => {
                    let number = self.add_routine(symbol, routine, None, function);
                    if routine.is_kernel {
                        self.add_kernel(unit, symbol, routine, number)?;
                    }
                    let mut private = Vec::new();
                    for symbol in private_symbols {
                        if let Definition::Variable(variable) = &symbol.definition {
                            let place = self.place_variable(&symbol, variable)?;
                            private.extend(place.map(|place| (symbol, place)));
                        }
                    }
                    unlinked.push(Unlinked { unit: index, routine: number, uses: symbol_uses, private });
                    Some(Placement::Routine(number))
                }
            });
        }
        self.places.push(places);
        Ok(())
    }

    fn add_routine(
        &mut self,
        symbol: &Symbol<'_>,
        routine: &syntax::Routine<'_>,
        system_call: Option<SystemCall>,
        function: Function,
    ) -> u32 {
        let indirect = function.code.iter().filter_map(|instruction| match instruction.op {
            Op::Call(signature_hash) if !instruction.operands[1].is_constant() => Some(signature_hash),
            _ => None,
        });
        self.module.routines.push(Routine {
            name: symbol.name.into(),
            signature_hash: routine.signature.hash(),
            is_kernel: routine.is_kernel,
            system_call,
            indirect_calls: indirect.collect(),
            shared: Vec::from_iter(function.uses_reserved_shared.then_some(0)),
            function,
            callees: Vec::new(),
        });
        self.module.routines.len() as u32 - 1
    }

    fn add_kernel(
        &mut self,
        unit: &Unit<'_>,
        symbol: &Symbol<'_>,
        routine: &syntax::Routine<'_>,
        number: u32,
    ) -> Result<()> {
        let layouts: Vec<_> =
            routine.signature.parameters.iter().map(|p| (p.size, p.declaration.align)).collect();
        let (parameter_start, offsets) = self.module.arch.place_parameters(&layouts);
        let placed = offsets.iter().zip(layouts);
        let kernel = Kernel {
            name: symbol.name.into(),
            parameters: placed
                .map(|(&offset, (size, _))| Parameter { offset: offset as usize, size: size as usize })
                .collect(),
            max_threads: routine.max_threads,
            required_block: routine.required_block,
            cluster: routine.cluster,
            target: unit.dialect.target,
            parameter_start,
            routine: number,
            max_registers: routine.max_registers,
            compiled: None,
            footprint: OnceLock::new(),
        };
        let (bytes, limit) =
            (kernel.parameter_bytes(), if unit.dialect.version >= Version(8, 1) { 32764 } else { 4352 });
        if bytes > limit {
            let message = format!("the parameters of `{}` take {bytes} bytes; {limit} fit", symbol.name);
            return Err(LoadError::at(symbol.line, message));
        }
        self.module.kernels_by_name.entry(kernel.name.clone()).or_insert(self.module.kernels.len());
        self.module.kernels.push(kernel);
        Ok(())
    }

    fn place_variable(&mut self, symbol: &Symbol<'_>, variable: &Variable) -> Result<Option<Placement>> {
        let Variable { space, size, align, managed, .. } = *variable;
        if space == Space::Shared {
            let has_descriptors = self.units.iter().any(|unit| unit.suffix.is_some());
            // All `.extern` arrays without a size are the same memory, which the launch sizes.
            let (shared, size) = (&mut self.module.shared, (symbol.is_defined() || size > 0).then_some(size));
            let same =
                if size.is_none() { shared.iter().position(|other| other.size.is_none()) } else { None };
            let index = same.unwrap_or_else(|| {
                let skew = size
                    .filter(|_| has_descriptors)
                    .map_or(0, |size| layout::next_skew(shared.iter().map(|it| it.skew), size));
                shared.push(SharedVariable { name: symbol.name.into(), size, align, skew });
                shared.len() - 1
            });
            if (index as u64) << layout::SHARED_WINDOW_BITS >= layout::REMOTE_SHARED.start {
                return Err(LoadError::at(
                    symbol.line,
                    format!("the simulator allows a module {index} shared variables"),
                ));
            }
            return Ok(Some(Placement::Shared(index as u32)));
        }
        if !symbol.is_defined() {
            return Ok(None);
        }
        let kind = match space {
            Space::Const => MemoryKind::Constant,
            _ if managed => MemoryKind::Managed,
            _ => MemoryKind::Variable,
        };
        let allocation = self.module.memory.place(Request {
            kind,
            size,
            align,
            owner: self.owner,
            name: Some(symbol.name),
        });
        self.module.variables.push(allocation.ok_or_else(|| out_of_memory(&format!("`{}`", symbol.name)))?);
        Ok(Some(Placement::Variable(self.module.variables.len() - 1)))
    }

    /// Follows a symbol to its definition, through other units and aliases.
    fn resolve(
        &self,
        unit: usize,
        private: &[(Symbol<'_>, Placement)],
        id: SymbolId,
        line: u32,
    ) -> Result<Placement> {
        const MAX_HOPS: usize = 64;
        let symbols = &self.units[unit].symbols;
        let Some(wanted) = symbols.get(id.0 as usize) else {
            return Ok(private[id.0 as usize - symbols.len()].1);
        };
        let mut at = Some((unit, id.0 as usize));
        for _ in 0..MAX_HOPS {
            let Some((unit, id)) = at else { break };
            let symbol = &self.units[unit].symbols[id];
            if let Some(place) = self.places[unit][id] {
                if symbol.definition.agrees_with(&wanted.definition) {
                    return Ok(place);
                }
                return Err(LoadError::at(
                    line,
                    format!("`{}` is not declared as it is defined", wanted.name),
                ));
            }
            at = match &symbol.definition {
                Definition::Routine(routine) if let Some(target) = routine.alias_of => {
                    Some((unit, target.0 as usize))
                }
                _ => self.exports.get(symbol.name).copied(),
            };
        }
        Err(LoadError::at(line, format!("`{}` is declared but never defined", wanted.name)))
    }

    /// The address of a definition. It marks a routine as address-taken, and so as a target of indirect
    /// calls.
    fn take_address(&mut self, place: Placement) -> u64 {
        match place {
            Placement::Routine(index) => {
                let signature_hash = self.module.routines[index as usize].signature_hash;
                self.module.address_taken.entry(signature_hash).or_default().push(index);
                self.module.address_of_routine(index)
            }
            Placement::Shared(index) => self.module.shared_address(index as usize),
            Placement::Variable(index) => self.module.variables[index].start(),
        }
    }

    fn initialize(
        &mut self,
        unit: usize,
        private: &[(Symbol<'_>, Placement)],
        symbol: &Symbol<'_>,
        place: Placement,
    ) -> Result<()> {
        let (Definition::Variable(variable), Placement::Variable(index)) = (&symbol.definition, place) else {
            return Ok(());
        };
        let allocation = self.module.variables[index].clone();
        for (at, run) in &variable.runs {
            allocation.write(allocation.start() + *at as u64, run);
        }
        for relocation in &variable.relocations {
            let target = self.resolve(unit, private, relocation.symbol, symbol.line)?;
            if matches!(target, Placement::Shared(_)) {
                return Err(LoadError::at(
                    symbol.line,
                    "an initializer cannot hold the address of shared memory",
                ));
            }
            let address = self.take_address(target).wrapping_add_signed(relocation.addend);
            let value = (address & relocation.mask) >> relocation.mask.trailing_zeros();
            allocation
                .write(allocation.start() + relocation.at as u64, &value.to_le_bytes()[..relocation.bytes]);
        }
        Ok(())
    }

    fn link_routine(&mut self, Unlinked { unit, routine, uses, private }: Unlinked<'a>) -> Result<()> {
        private.iter().try_for_each(|(symbol, place)| self.initialize(unit, &private, symbol, *place))?;
        for (constant, SymbolUse { symbol, offset, is_callee }, line) in uses {
            let place = self.resolve(unit, &private, symbol, line)?;
            let address = match place {
                Placement::Routine(callee) if is_callee => self.module.address_of_routine(callee),
                _ => self.take_address(place),
            };
            let routine = &mut self.module.routines[routine as usize];
            routine.function.constants[constant.index()] = [address.wrapping_add_signed(offset); CHUNK];
            match place {
                Placement::Routine(callee) if is_callee => routine.callees.push(callee),
                Placement::Shared(index) => routine.shared.push(index),
                _ => {}
            }
        }
        Ok(())
    }
}
