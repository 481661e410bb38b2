//! Variables in shared memory, and the size of constant memory.
//!
//! ```text
//! __ptx_new_shared(1024, 16)  =>  @tile, a generic variable  =>  @tile in addrspace(3), cast to generic
//! ```
//!
//! A shared variable is generic while it is optimized, and moves to its own space afterwards. LLVM does
//! not know that a cast between spaces is not null, and would test that for each element of a slice.

use inkwell::module::{Linkage, Module};
use inkwell::values::{GlobalValue, InstructionOpcode as Op};
use ptx_abi::builtins::{DYNAMIC_SHARED, NEW_SHARED, SHARED_ADDRESS};
use rustc_data_structures::fx::FxHashSet;

use super::{constant_argument, dissolve, lower_calls, name_of};
use crate::errors::Obstacle;
use crate::llvm::{Emitter, Machine, Node, Space, Type, address_space};
use crate::passes::analysis::call_graph::CallGraph;
use crate::passes::calls_of;

/// Follows the name of the function that declared a variable.
pub(super) const SUFFIX: &str = "$shared";
/// Marks the variables that are yet to move.
const SECTION: &str = "shared";
pub(super) const DYNAMIC_NAME: &str = "dynamic$shared";
const DYNAMIC_ALIGN: u32 = 16;

/// Adds to `refused` the kernels with two buffers in dynamic shared memory.
pub(crate) fn allocate_shared<'ll>(ll: &Emitter<'_, 'll>, refused: &mut Vec<(String, Obstacle)>) -> usize {
    let mut count = 0;
    let returning_pointers = |name| {
        let calls = calls_of(ll.module, name).into_iter();
        calls.filter(|call| call.as_value().is_some_and(|value| value.is_pointer_value()))
    };
    let replace = |call: Node<'ll>, variable: GlobalValue<'ll>| {
        variable.set_section(Some(SECTION));
        // No initializer can hold its address. This keeps LLVM from making a table of those from a `match`:
        // https://github.com/NVlabs/cuda-oxide/pull/1203
        variable.set_thread_local(true);
        dissolve(ll, call.parent_function());
        call.replace_instruction(Some(Node::from(variable).value()));
    };
    for call in returning_pointers(NEW_SHARED) {
        let Some((size, align)) = constant_argument(call, 0).zip(constant_argument(call, 1)) else {
            continue;
        };
        let ty = ll.array(ll.int(8), size.max(1));
        let variable = ll.module.add_global(ty, None, &(name_of(call.parent_function()) + SUFFIX));
        // An atomic on a byte swaps the word around it.
        variable.set_alignment(align.max(4) as u32);
        variable.set_linkage(Linkage::Internal);
        variable.set_initializer(&ll.undef(ty));
        // What was never written holds some fixed bytes. LLVM would make it `undef`, which may pass
        // a bounds check as one number and then index as another.
        variable.set_externally_initialized(true);
        replace(call, variable);
        count += 1;
    }

    let dynamic: Vec<Node<'ll>> = returning_pointers(DYNAMIC_SHARED).collect();
    if dynamic.is_empty() {
        return count;
    }
    refused.extend(rival_users(ll.module, &dynamic));
    let variable = ll.module.add_global(ll.array(ll.int(8), 0), None, DYNAMIC_NAME);
    let asked = dynamic.iter().filter_map(|&call| constant_argument(call, 1));
    variable.set_alignment(asked.map(|align| align as u32).fold(DYNAMIC_ALIGN, u32::max));
    dynamic.iter().for_each(|&call| replace(call, variable));
    count + dynamic.len()
}

/// Runs after optimization.
pub(crate) fn place_variables<'ll>(ll: &Emitter<'_, 'll>) -> usize {
    let is_marked = |variable: &GlobalValue<'_>| {
        variable.get_section().is_some_and(|name| name.to_bytes() == SECTION.as_bytes())
    };
    let marked: Vec<GlobalValue<'_>> = ll.module.get_globals().filter(is_marked).collect();
    for &old in &marked {
        let ty = Type::try_from(old.get_value_type()).expect("it is an array of bytes");
        let new = ll.module.add_global(ty, Some(Space::Shared.into()), "");
        new.set_alignment(old.get_alignment());
        if !old.is_declaration() {
            new.set_linkage(Linkage::Internal);
            new.set_initializer(&ll.undef(ty));
            new.set_externally_initialized(true);
        }
        let address =
            ll.constant_cast(Op::AddrSpaceCast, Node::from(new).value(), ll.pointer(Space::Generic));
        ll.replace_variable(old, new, address);
    }
    marked.len()
}

pub(crate) fn convert_addresses(ll: &Emitter<'_, '_>) -> usize {
    lower_calls(ll.module, SHARED_ADDRESS, |call| {
        let pointer = call.operand(0).as_value().filter(|value| value.is_pointer_value());
        let (pointer, result) = pointer.zip(call.as_value())?;
        ll.go_before(call);
        let shared = ll.cast(Op::AddrSpaceCast, pointer, ll.pointer(Space::Shared));
        call.replace_instruction(Some(ll.cast(Op::PtrToInt, shared, result.get_type())));
        Some(())
    })
}

/// All dynamic shared memory starts at one address, so two buffers there would overlap.
fn rival_users<'ll>(module: &Module<'ll>, calls: &[Node<'ll>]) -> Vec<(String, Obstacle)> {
    let (graph, mut served) = (CallGraph::new(module), FxHashSet::default());
    let mut refused = Vec::new();
    for site in calls
        .iter()
        .filter(|&&call| constant_argument(call, 0) != Some(0))
        .map(|&call| call.parent_function())
    {
        let rivals = graph.kernels_reaching(|function| function == site);
        let rivals = rivals.into_iter().filter(|&kernel| !served.insert(kernel));
        refused.extend(
            rivals.map(|kernel| (name_of(kernel), Obstacle::SecondDynamicShared { site: name_of(site) })),
        );
    }
    refused
}

/// The variables that the module defines in a state space, each with the bytes that it takes there.
pub(super) fn variables_in<'ll>(
    module: &Module<'ll>,
    machine: &Machine,
    space: Space,
) -> Vec<(Node<'ll>, u64)> {
    let sized = |variable: GlobalValue<'ll>| {
        let size = machine.size_of(Type::try_from(variable.get_value_type()).ok()?);
        let is_there =
            address_space(Node::from(variable).value()) == Some(space) && !variable.is_declaration();
        is_there.then(|| (variable.into(), size.next_multiple_of(variable.get_alignment().max(1).into())))
    };
    module.get_globals().filter_map(sized).collect()
}

pub(crate) fn constant_bytes(module: &Module<'_>, machine: &Machine) -> u64 {
    variables_in(module, machine, Space::Constant).into_iter().map(|(_, size)| size).sum()
}
