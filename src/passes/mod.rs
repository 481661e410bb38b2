//! Everything that rewrites the linked module. [`pipeline`] has the order, and [`manager`] runs it.
//!
//! | Folder | What its files owe |
//! | --- | --- |
//! | `analysis` | Facts about the IR, for several passes |
//! | `builtins` | Required: what the device library leaves to the link |
//! | `legalize` | Required: what LLVM or `ptxas` would get wrong |
//! | `optimize` | Optional: skipping one changes only the speed |
//!
//! A pass returns how many changes it has made.

pub(crate) mod analysis;
pub(crate) mod builtins;
pub(crate) mod legalize;
mod manager;
mod optimize;
mod options;
mod pipeline;
pub(crate) mod standalone;

use inkwell::module::Module;
use inkwell::values::InstructionOpcode as Op;

pub(crate) use self::manager::Manager;
pub(crate) use self::optimize::specialize::description as specialized_entry;
pub(crate) use self::options::Options;
pub(crate) use self::pipeline::Stage;
use crate::llvm::{self, Emitter, Node, Space, Value};

fn all_instructions<'ll>(module: &Module<'ll>) -> Vec<Node<'ll>> {
    module.get_functions().flat_map(llvm::instructions).collect()
}

/// The direct calls of the function with this name.
fn calls_of<'ll>(module: &Module<'ll>, name: &str) -> Vec<Node<'ll>> {
    let Some(function) = module.get_function(name).map(Node::from) else { return Vec::new() };
    function.users().into_iter().rev().filter(|user| user.callee() == Some(function)).collect()
}

/// Which operand of a load, a store or an atomic is its address.
fn address_operand(access: Node<'_>) -> Option<usize> {
    match access.opcode()? {
        Op::Load | Op::AtomicRMW | Op::AtomicCmpXchg => Some(0),
        Op::Store => Some(1),
        _ => None,
    }
}

/// A cast to the global space and back lets `infer-address-spaces` follow a pointer. It must come after the
/// optimizer, which would cancel the two.
fn through_global<'ll>(ll: &Emitter<'_, 'll>, pointer: Value<'ll>) -> Value<'ll> {
    let global = ll.cast(Op::AddrSpaceCast, pointer, ll.pointer(Space::Global));
    ll.cast(Op::AddrSpaceCast, global, ll.pointer(Space::Generic))
}

/// LLVM's letter for a register of this width in assembly.
fn register_constraint(bits: u64) -> char {
    match bits {
        16 => 'h',
        32 => 'r',
        _ => 'l',
    }
}
