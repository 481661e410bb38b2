//! The link's part of `ptx_device`'s panic handler: how much it reports, and how it ends a thread.
//!
//! ```text
//! __ptx_panic_detail()  =>  the option `--panics`
//! __ptx_exit()          =>  llvm.nvvm.exit(), after optimization
//! ```

use inkwell::attributes::AttributeLoc;
use ptx_abi::builtins::{AS_GLOBAL, EXIT, OnPanic, PANIC_DETAIL, RUNTIME_PREFIX, SET_ON_PANIC};
use ptx_abi::launch::PanicDetail;

use super::stopping::STOPS;
use super::{is_typed, lower_calls, messages};
use crate::llvm::{self, Emitter, Machine, Node, kind_id};
use crate::passes::analysis::may_wait;
use crate::passes::{calls_of, through_global};

pub(crate) fn configure(ll: &Emitter<'_, '_>, machine: &Machine, detail: PanicDetail) -> usize {
    let questions = calls_of(ll.module, PANIC_DETAIL);
    if questions.is_empty() {
        return 0;
    }
    for call in &questions {
        call.replace_instruction(Some(ll.constant(call.value().get_type(), detail as u128)));
    }
    if detail == PanicDetail::Brief {
        messages::shorten(ll, machine);
    }
    // The formatting code must be gone before anything asks what a kernel reaches.
    machine.run(ll.module, "function(instsimplify,simplifycfg<no-speculate-blocks>),globaldce");

    let waiting = may_wait::kernels_that_may_wait(ll.module);
    for function in ll.module.get_functions() {
        let name = Node::from(function).name();
        if let Some(&response) = waiting.get(&function) {
            ll.go_before(llvm::instructions(function)[0]);
            ll.call_symbol(SET_ON_PANIC, &[ll.constant(ll.int(32), response as u128)], None);
            if response == OnPanic::Stop && is_typed(function) {
                function.add_attribute(AttributeLoc::Function, ll.context.create_string_attribute(STOPS, ""));
            }
        } else if name == EXIT || name == AS_GLOBAL {
            function.remove_enum_attribute(AttributeLoc::Function, kind_id("convergent"));
        } else if name.starts_with(RUNTIME_PREFIX) {
            // It was kept out of line only so that it could be told from the user's code.
            function.remove_enum_attribute(AttributeLoc::Function, kind_id("noinline"));
        }
    }
    questions.len()
}

/// LLVM's `exit` is convergent, which would make every function with a bounds check so, and hold
/// the optimizer back. It therefore comes in last.
pub(crate) fn lower_exits(ll: &Emitter<'_, '_>) -> usize {
    lower_calls(ll.module, EXIT, |call| {
        ll.go_before(call);
        ll.intrinsic("llvm.nvvm.exit", &[], &[]);
        call.replace_instruction(None);
        Some(())
    })
}

pub(crate) fn lower_global_pointers(ll: &Emitter<'_, '_>) -> usize {
    lower_calls(ll.module, AS_GLOBAL, |call| {
        ll.go_before(call);
        call.replace_instruction(Some(through_global(ll, call.operand(0).value())));
        Some(())
    })
}
