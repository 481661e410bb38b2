//! Turns a hint in a loop's body into a property of that loop.

use rustc_data_structures::fx::FxHashMap;

use super::{calls_of, constant_argument};
use crate::link::passes::flow::Flow;
use crate::llvm::{Emitter, Machine, Unroll};

/// Takes the number of copies of the body, or 0 for as many as the loop has rounds.
const UNROLL: &str = "__ptx_unroll";

pub(super) fn mark_loops(ll: &Emitter<'_, '_>, machine: &Machine) {
    if calls_of(ll.module, UNROLL).is_empty() {
        return;
    }
    // The library's wrapper must be gone, and no other function yet have joined its caller's loop.
    machine.run(ll.module, "always-inline");
    let mut flows = FxHashMap::default();
    for call in calls_of(ll.module, UNROLL) {
        let Some(copies) = constant_argument(call, 0).filter(|_| call.as_value().is_none()) else { continue };
        let flow = flows.entry(call.parent_function()).or_insert_with_key(|&function| Flow::of(function));
        if let Some(latches) = flow.as_ref().and_then(|flow| flow.latches_around(call.block()?)) {
            let unroll = match copies {
                0 => Unroll::Fully,
                1 => Unroll::Never,
                _ => Unroll::Copies(copies as u32),
            };
            ll.set_loop_property(&latches, unroll);
        }
        call.replace_instruction(None);
    }
}
