//! The functions that `ptx-device` declares and only the link can define, since they depend on the
//! architecture, on the kernel or on the whole program.
//!
//! A call that is not of the expected form stays, and is reported as an undefined symbol.

pub(crate) mod architecture;
pub(crate) mod barriers;
pub(crate) mod block_facts;
pub(crate) mod coordinates;
pub(crate) mod hidden_state;
pub(crate) mod large_shared;
mod messages;
pub(crate) mod panics;
pub(crate) mod scoped_atomics;
pub(crate) mod spaces;
pub(crate) mod stack_checks;
pub(crate) mod stopping;
pub(crate) mod unroll_hints;
pub(crate) mod warpgroup;

use inkwell::attributes::AttributeLoc;
use inkwell::module::Module;
use inkwell::values::FunctionValue;

use super::calls_of;
use crate::abi::kernel::TYPED_ATTRIBUTE;
use crate::llvm::{Emitter, Node, enum_attribute, kind_id};

/// Offers each call of a builtin to `lower`, and counts those that it takes.
fn lower_calls<'ll>(module: &Module<'ll>, name: &str, lower: impl FnMut(Node<'ll>) -> Option<()>) -> usize {
    calls_of(module, name).into_iter().filter_map(lower).count()
}

fn constant_argument(call: Node<'_>, index: usize) -> Option<u64> {
    call.operands().nth(index)?.as_constant()?.try_into().ok()
}

fn is_typed(function: FunctionValue<'_>) -> bool {
    function.get_string_attribute(AttributeLoc::Function, TYPED_ATTRIBUTE).is_some()
}

fn name_of(function: FunctionValue<'_>) -> String {
    Node::from(function).name().into_owned()
}

/// A function that stands for one buffer or barrier is `#[inline(never)]`, so that rustc makes no
/// copy of it. Once it returns constants, they should reach its callers.
fn dissolve(ll: &Emitter<'_, '_>, site: FunctionValue<'_>) {
    site.remove_enum_attribute(AttributeLoc::Function, kind_id("noinline"));
    site.add_attribute(AttributeLoc::Function, enum_attribute(ll.context, "alwaysinline", 0));
}
