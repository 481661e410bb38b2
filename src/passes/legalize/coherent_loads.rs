//! Keeps NVPTX from taking a volatile or atomic load for an invariant one.
//!
//! ```text
//! kernel(noalias readonly p) { load volatile p }  =>  kernel(noalias p) { load volatile p }
//! @table = constant ..; load atomic @table + i    =>  @table = global ..; load atomic @table + i
//! ```
//!
//! NVPTX marks every load from such a parameter or variable for `ld.global.nc`. A volatile load is then no longer
//! volatile, and an atomic one crashes instruction selection. It is always sound to promise less.
//!
//! Upstream: bugs 017 and 031 of <https://github.com/SemiAnalysisAI/FuzzX/blob/825484f/NVPTX/README.md>.

use inkwell::attributes::AttributeLoc;
use inkwell::module::Module;
use inkwell::values::InstructionOpcode as Op;
use rustc_data_structures::fx::FxHashSet;

use crate::llvm::{Node, kind_id};
use crate::passes::all_instructions;

pub(crate) fn keep(module: &Module<'_>) -> usize {
    let is_coherent_load = |load: &Node<'_>| load.opcode() == Some(Op::Load) && !load.is_plain_access();
    let mut pending: Vec<Node<'_>> =
        all_instructions(module).into_iter().filter(is_coherent_load).map(|load| load.operand(0)).collect();
    let (mut seen, mut count) = (FxHashSet::default(), 0);
    while let Some(pointer) = pending.pop() {
        if !seen.insert(pointer) {
            continue;
        }
        if let Some((function, index)) = pointer.as_parameter() {
            let (parameter, readonly) = (AttributeLoc::Param(index as u32), kind_id("readonly"));
            count += usize::from(function.get_enum_attribute(parameter, readonly).is_some());
            function.remove_enum_attribute(parameter, readonly);
        } else if let Some(variable) = pointer.as_variable() {
            count += usize::from(variable.is_constant());
            variable.set_constant(false);
        } else if pointer.as_global().is_none() && pointer.opcode() != Some(Op::Load) {
            let is_pointer =
                |operand: &Node<'_>| operand.as_value().is_some_and(|value| value.is_pointer_value());
            pending.extend(pointer.operands().filter(is_pointer));
        }
    }
    count
}
