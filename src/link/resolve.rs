//! Builds one module of what the roots reach.
//!
//! The units' summaries give the set of symbols. Each unit that holds one is then opened once and
//! lazily, with all its other definitions marked `linkonce_odr`, which LLVM's linker leaves unread.

use inkwell::context::Context;
use inkwell::module::{Linkage, Module};
use rustc_data_structures::fx::{FxHashMap, FxHashSet};
use rustc_session::Session;

use super::inputs::Inputs;
use crate::errors;
use crate::llvm::{self, Machine, Node};
use crate::unit::Binding;

/// A symbol of one unit, as indices into `Inputs::units` and that unit's summary.
type SymbolId = (usize, usize);

/// `whole` is as for [`needed_symbols`].
pub(super) fn link_reachable<'ll>(
    sess: &Session,
    context: &'ll Context,
    machine: &Machine,
    inputs: &Inputs,
    whole: usize,
) -> Module<'ll> {
    let program = context.create_module("module");
    machine.adopt(&program);
    for (input, needed) in inputs.units.iter().zip(needed_symbols(sess, inputs, whole)) {
        if !needed.is_empty() {
            tracing::info!("linking {} symbols of {}", needed.len(), input.crate_name);
            link_symbols(&program, llvm::parse_bitcode_lazily(context, input.bitcode()), |name| {
                needed.contains(name)
            });
        }
    }
    program
}

/// Adds what the program uses of a library that calls nothing else.
pub(super) fn link_on_demand<'ll>(
    context: &'ll Context,
    machine: &Machine,
    program: &Module<'ll>,
    bitcode: &[u8],
) {
    let library = llvm::parse_bitcode_lazily(context, bitcode);
    machine.adopt(&library);
    link_symbols(program, library, |_| false);
}

fn link_symbols<'ll>(program: &Module<'ll>, source: Module<'ll>, is_needed: impl Fn(&str) -> bool) {
    for global in llvm::global_values(&source) {
        if !global.is_declaration() && !matches!(global.get_linkage(), Linkage::Internal | Linkage::Private) {
            let needed = is_needed(&Node::from(global).name());
            global.set_linkage(if needed { Linkage::External } else { Linkage::LinkOnceODR });
        }
    }
    llvm::link_into(program, source);
}

/// For each unit, the names of its definitions that the roots reach, or any symbol of the first `whole` units.
pub(super) fn needed_symbols<'a>(
    sess: &Session,
    inputs: &'a Inputs,
    whole: usize,
) -> Vec<FxHashSet<&'a str>> {
    let symbol = |(unit, index): SymbolId| &inputs.units[unit].summary.symbols[index];
    let mut definitions: FxHashMap<&str, Vec<SymbolId>> = FxHashMap::default();
    for (unit, input) in inputs.units.iter().enumerate() {
        for (index, symbol) in
            input.summary.symbols.iter().enumerate().filter(|(_, s)| s.binding <= Binding::Weak)
        {
            definitions.entry(&symbol.name).or_default().push((unit, index));
        }
    }
    let choose = |name: &str| {
        let candidates = definitions.get(name)?;
        let mut strong = candidates.iter().filter(|&&id| symbol(id).binding == Binding::Strong);
        match (strong.next(), strong.next()) {
            (Some(&(first, _)), Some(&(second, _))) => {
                let [first, second] = [first, second].map(|unit| &inputs.units[unit].crate_name);
                errors::symbol_in_two_crates(sess.dcx(), name, first, second)
            }
            (only, _) => only.or(candidates.first()).copied(),
        }
    };

    let mut needed = vec![FxHashSet::default(); inputs.units.len()];
    let mut seen: FxHashSet<SymbolId> = FxHashSet::default();
    let mut pending: Vec<SymbolId> = inputs.roots().filter_map(|name| choose(name)).collect();
    for (unit, input) in inputs.units.iter().enumerate().take(whole) {
        pending.extend((0..input.summary.symbols.len()).map(|index| (unit, index)));
    }
    while let Some(id @ (unit, _)) = pending.pop() {
        if !seen.insert(id) {
            continue;
        }
        if symbol(id).binding != Binding::Local {
            needed[unit].insert(symbol(id).name.as_str());
        }
        pending.extend(symbol(id).uses.iter().filter_map(|&index| match symbol((unit, index)) {
            local if local.binding == Binding::Local => Some((unit, index)),
            named => choose(&named.name),
        }));
    }
    needed
}
