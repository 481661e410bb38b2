//! Tells the code in a kernel what is known about its block: its size, and that no thread has left.
//!
//! ```text
//! kernel(block = 256) { ntid.x; __ptx_all_threads_come() }  =>  256; true
//! ```
//!
//! Warp and block operations are defined for any set of threads, and pay for that with a vote and a
//! slow path. Both fold away where these facts hold.

use inkwell::attributes::AttributeLoc;
use inkwell::values::FunctionValue;
use ptx_abi::builtins::ALL_THREADS_COME;
use rustc_data_structures::fx::FxHashSet;

use crate::llvm::{self, Emitter, Node, block_of};
use crate::passes::analysis::call_graph::CallGraph;
use crate::passes::analysis::cfg::Cfg;
use crate::passes::analysis::may_wait::may_exit;
use crate::passes::analysis::uniformity;
use crate::passes::calls_of;

/// Runs after inlining. What is left in other functions learns nothing.
pub(crate) fn state(ll: &Emitter<'_, '_>) -> usize {
    let mut count = 0;
    for kernel in llvm::kernels(ll.module) {
        if let Some(size) = required_size(kernel) {
            count += apply_size(ll, kernel, size);
        }
    }
    let questions = calls_of(ll.module, ALL_THREADS_COME);
    if questions.is_empty() {
        return count;
    }
    let calls = CallGraph::new(ll.module);
    let exiting = calls.kernels_reaching(may_exit);
    let asking = calls.reaching(|function| Node::from(function).name() == ALL_THREADS_COME);
    let kernels = llvm::kernels(ll.module)
        .into_iter()
        .filter(|kernel| asking.contains(kernel) && !exiting.contains(kernel));
    let certain: FxHashSet<Node<'_>> =
        kernels.flat_map(|kernel| certain_questions(kernel, &asking)).collect();
    for call in questions.into_iter().filter(|call| call.as_value().is_some()) {
        let answer = certain.contains(&call);
        call.replace_instruction(Some(ll.constant(call.value().get_type(), answer.into())));
        count += 1;
    }
    count
}

/// The driver refuses to launch the kernel with any other size.
pub(crate) fn required_size(kernel: FunctionValue<'_>) -> Option<[u32; 3]> {
    let attribute = kernel.get_string_attribute(AttributeLoc::Function, "nvvm.reqntid")?;
    let text = attribute.get_string_value().to_string_lossy();
    text.split(',').map(|size| size.parse().ok()).collect::<Option<Vec<u32>>>()?.try_into().ok()
}

/// Returns how many reads of a register have gained from it.
pub(crate) fn apply_size<'ll>(ll: &Emitter<'_, 'll>, kernel: FunctionValue<'ll>, size: [u32; 3]) -> usize {
    let number = |value: u32| ll.constant(ll.int(32), value.into());
    let apply = |read: Node<'ll>| {
        let (register, axis) = read.special_register()?;
        match (&*register, size[usize::from(axis)]) {
            ("ntid", size) => read.replace_instruction(Some(number(size))),
            ("tid", 1) => read.replace_instruction(Some(number(0))),
            ("tid", size) => ll.bound_result(read, size),
            _ => return None,
        }
        Some(())
    };
    llvm::instructions(kernel).into_iter().filter_map(apply).count()
}

/// The questions that all threads of a block pass together, with no doubtful one before them.
///
/// Unrolling makes copies of one call. After a copy that some lanes skip, lanes that are at different
/// copies must meet, and they do only if both take the slow path.
fn certain_questions<'ll>(kernel: FunctionValue<'ll>, asking: &[FunctionValue<'ll>]) -> Vec<Node<'ll>> {
    let cfg = Cfg::of(kernel).expect("the kernel is defined");
    let divergent = uniformity::divergent_blocks(&cfg);
    let may_ask = |call: &Node<'ll>| {
        call.callee().is_some_and(|callee| {
            callee.as_function().map_or(!callee.is_inline_asm(), |function| asking.contains(&function))
        })
    };
    let calls = cfg.blocks.iter().copied().flat_map(llvm::contents).filter(may_ask);
    let (mut certain, doubtful): (Vec<_>, Vec<_>) =
        calls.partition(|&call| call.calls(ALL_THREADS_COME) && !divergent.contains(&block_of(call)));
    let doubtful = Vec::from_iter(doubtful.into_iter().map(block_of));
    let after = cfg.reachable(&doubtful, None);
    // Threads that never return may have gone to another call, at the same barrier.
    let has_rival = doubtful.iter().any(|&block| !cfg.may_return(block));
    certain.retain(|&call| !after.contains(&block_of(call)) && !has_rival);
    certain
}
