//! Takes `noalias` from the parameters of functions that reach a barrier.
//!
//! ```text
//! fn f(noalias p) { load p; barrier; load p }  =>  fn f(p) { load p; barrier; load p }
//! ```
//!
//! LLVM reads `noalias` as "nothing else touches this during the call", and so keeps a value in a
//! register across a barrier that exists to let another thread change it. That is what it means, and no
//! fault: <https://github.com/llvm/llvm-project/pull/211507>.

use inkwell::attributes::AttributeLoc;
use inkwell::module::Module;
use inkwell::values::FunctionValue;

use crate::llvm::{self, Node, kind_id};
use crate::passes::analysis::call_graph::CallGraph;
use crate::passes::analysis::may_wait::is_opaque;

pub(crate) fn withdraw_across_barriers(module: &Module<'_>) -> usize {
    let mut count = 0;
    for function in CallGraph::new(module).reaching(may_wait_for_threads) {
        for param in (0..function.count_params()).map(AttributeLoc::Param) {
            // A `byval` parameter is the thread's own.
            let has = |name| function.get_enum_attribute(param, kind_id(name)).is_some();
            if has("noalias") && !has("byval") {
                function.remove_enum_attribute(param, kind_id("noalias"));
                count += 1;
            }
        }
    }
    count
}

/// True of barriers and warp operations, and of assembly and outside functions, which may hold one.
fn may_wait_for_threads(function: FunctionValue<'_>) -> bool {
    if function.count_basic_blocks() > 0 {
        let has_asm =
            |call: Node<'_>| call.callee().and_then(Node::asm_text).is_some_and(|text| !text.is_empty());
        return llvm::instructions(function).into_iter().any(has_asm);
    }
    is_opaque(function)
}
