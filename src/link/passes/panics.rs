//! The link's part of `ptx_device`'s panic handler: how much it reports, and how it ends a thread.

use inkwell::attributes::AttributeLoc;
use ptx_abi::launch::PanicDetail;

use super::waiting::{self, RUNTIME_PREFIX};
use super::{calls_of, hidden_state, kernel_params, messages};
use crate::link::obstacles::{AS_GLOBAL, EXIT};
use crate::llvm::{Emitter, Machine, Node, is_kernel, kind_id};

/// Returns the option `--panics`.
const DETAIL: &str = "__ptx_panic_detail";
/// The channel of hidden state that tells the handler to trap.
const MAY_WAIT: &str = "may_wait";

pub(super) fn configure(ll: &Emitter<'_, '_>, machine: &Machine, detail: PanicDetail) {
    let questions = calls_of(ll.module, DETAIL);
    if questions.is_empty() {
        return;
    }
    for call in questions {
        call.replace_instruction(Some(ll.constant(call.value().get_type(), detail as u128)));
    }
    if detail == PanicDetail::Brief {
        messages::shorten(ll, machine);
    }
    // The formatting code must be gone before anything asks what a kernel reaches.
    machine.run(ll.module, "function(instsimplify,simplifycfg<no-speculate-blocks>),globaldce");

    let waiting = waiting::functions_that_may_wait(ll.module);
    for function in ll.module.get_functions() {
        let name = Node::from(function).name();
        if is_kernel(function) && waiting.contains(&function) {
            hidden_state::set(ll, function, MAY_WAIT, ll.constant(ll.int(32), 1));
        } else if name == EXIT || name == AS_GLOBAL {
            function.remove_enum_attribute(AttributeLoc::Function, kind_id("convergent"));
        } else if name.starts_with(RUNTIME_PREFIX) {
            // It was kept out of line only so that it could be told from the user's code.
            function.remove_enum_attribute(AttributeLoc::Function, kind_id("noinline"));
        }
    }
}

/// LLVM's `exit` is convergent, which would make every function with a bounds check so, and hold
/// the optimizer back. It therefore comes in last.
pub(super) fn lower_exits(ll: &Emitter<'_, '_>) {
    for call in calls_of(ll.module, EXIT) {
        ll.go_before(call);
        ll.intrinsic("llvm.nvvm.exit", &[], &[]);
        call.replace_instruction(None);
    }
}

pub(super) fn lower_global_pointers(ll: &Emitter<'_, '_>) {
    for call in calls_of(ll.module, AS_GLOBAL) {
        ll.go_before(call);
        call.replace_instruction(Some(kernel_params::through_global(ll, call.operand(0).value())));
    }
}
