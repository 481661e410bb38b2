//! Rewrites the copies that NVPTX lowers wrongly.
//!
//! ```text
//! memmove(shared p, global q, n)    =>  memmove(p as generic, q as generic, n)
//! store (load <128 x i8> p), q      =>  memcpy(slot, p, 128); memcpy(q, slot, 128)
//! ```

use inkwell::attributes::AttributeLoc;
use inkwell::values::InstructionOpcode as Op;

use crate::llvm::{Emitter, Machine, Node, Space, kind_id};
use crate::passes::all_instructions;

/// From this size, NVPTX turns a load and the store of its value into a copying loop.
const COPY_LOOP_BYTES: u64 = 128;

pub(crate) fn legalize(ll: &Emitter<'_, '_>, machine: &Machine) -> usize {
    let instructions = all_instructions(ll.module).into_iter();
    let (moves, others): (Vec<Node<'_>>, Vec<Node<'_>>) =
        instructions.partition(|call| call.calls("llvm.memmove."));
    let size = |load: Node<'_>| machine.size_of(load.value().get_type());
    let is_large_load = |&load: &Node<'_>| load.opcode() == Some(Op::Load) && size(load) >= COPY_LOOP_BYTES;
    let loads: Vec<Node<'_>> = others.into_iter().filter(is_large_load).collect();
    moves.into_iter().filter_map(|call| move_between_generic_addresses(ll, call)).count()
        + loads.into_iter().filter_map(|load| copy_through_stack(ll, load, size(load))).count()
}

/// NVPTX cannot tell which way to copy between two state spaces, and then aborts:
/// <https://github.com/llvm/llvm-project/pull/200469> only stopped it from deleting the copy.
/// One between generic addresses becomes a loop before the spaces are inferred again.
fn move_between_generic_addresses<'ll>(ll: &Emitter<'_, 'll>, call: Node<'ll>) -> Option<()> {
    let [to, from, size] = [0, 1, 2].map(|index| call.operand(index).value());
    if to.get_type() == from.get_type() {
        return None;
    }
    ll.go_before(call);
    let generic = |pointer, index| {
        let align = call
            .as_call()
            .and_then(|call| call.get_enum_attribute(AttributeLoc::Param(index), kind_id("align")));
        (
            ll.cast(Op::AddrSpaceCast, pointer, ll.pointer(Space::Generic)),
            align.map_or(1, |align| align.get_enum_value()),
        )
    };
    ll.copy("llvm.memmove", generic(to, 0), generic(from, 1), size, call.operand(3).as_constant() != Some(0));
    call.replace_instruction(None);
    Some(())
}

/// The loop runs where the store is, so it is wrong if anything wrote to the source after the load. That is not
/// reported: <https://github.com/llvm/llvm-project/pull/201177> mended only the case that the two overlap.
fn copy_through_stack<'ll>(ll: &Emitter<'_, 'll>, load: Node<'ll>, bytes: u64) -> Option<()> {
    let [store] = load.users()[..] else { return None };
    if store.opcode() != Some(Op::Store) {
        return None;
    }
    let access = |node: Node<'ll>, pointer: usize| {
        let instruction = node.as_instruction().expect("a load or a store");
        let align = instruction.get_alignment().expect("a load or a store");
        ((node.operand(pointer).value(), u64::from(align)), instruction.get_volatile() == Ok(true))
    };
    let ((from, reads_volatile), (to, writes_volatile)) = (access(load, 0), access(store, 1));
    let size = ll.constant(ll.int(64), bytes.into());
    ll.go_before(load);
    let slot = (ll.stack_slot(bytes, 16), 16);
    ll.copy("llvm.memcpy", slot, from, size, reads_volatile);
    ll.go_before(store);
    ll.copy("llvm.memcpy", to, slot, size, writes_volatile);
    store.replace_instruction(None);
    load.replace_instruction(None);
    Some(())
}
