//! Ends the threads that would wait for one that has panicked.
//!
//! ```text
//! barrier.sync         =>  n = barrier.red.popc(true); if n < block size && stopping { exit }
//! shfl.sync            =>  shfl.sync; if activemask != all && stopping { exit }
//! while load(p) {}     =>  while { if again && stopping { exit }; load(p) } {}
//! ```
//!
//! A panic sets `stopping` in the control block before its thread exits. That releases the barriers and warp
//! operations which wait for it, and each thread that was there then exits too, before it uses a value that the
//! dead one should have given. So the optimizer, which has run by now, was right to ignore panics.
//!
//! The lanes are not asked to vote, since those at different instructions might not all do so. `activemask` needs
//! no partner, and at worst misses a lane that is alive, which costs a load.

use std::mem::offset_of;

use inkwell::attributes::AttributeLoc;
use inkwell::values::{FunctionValue, InstructionOpcode as Op};
use ptx_abi::builtins::{EXIT, GET_CONTROL, SET_CONTROL};
use ptx_abi::launch::Control;
use rustc_data_structures::fx::{FxHashSet, FxIndexSet};

use super::{barriers, block_facts, hidden_state};
use crate::llvm::{self, Emitter, Machine, Node, Value, block_of, is_kernel};
use crate::passes::analysis::call_graph::CallGraph;
use crate::passes::analysis::cfg::Cfg;
use crate::passes::analysis::{may_wait, uniformity};
use crate::passes::calls_of;

/// On a `#[kernel]` whose threads may wait for each other, but whose panics do not trap.
pub(super) const STOPS: &str = "ptx-stops";

pub(crate) fn insert_checks<'ll>(ll: &Emitter<'_, 'll>, machine: &Machine) -> usize {
    let stops =
        |kernel: &FunctionValue<'_>| kernel.get_string_attribute(AttributeLoc::Function, STOPS).is_some();
    let mut kernels: Vec<FunctionValue<'ll>> = llvm::kernels(ll.module).into_iter().filter(stops).collect();
    if kernels.is_empty() {
        return 0;
    }
    let graph = CallGraph::new(ll.module);
    let exiting = graph.reaching(|function| Node::from(function).name() == EXIT);
    let waiting = graph.reaching(|function| !is_kernel(function) && !waits_in(function).is_empty());
    kernels.retain(|&kernel| {
        exiting.contains(&kernel) && (waiting.contains(&kernel) || may_be_left_waiting(kernel, &exiting))
    });
    let reached: FxIndexSet<FunctionValue<'ll>> =
        graph.reached_from(|function| kernels.contains(&function)).into_iter().collect();
    barriers::count_arrivals(ll, &graph, &kernels);

    let has_copies = |&function: &FunctionValue<'_>| {
        llvm::instructions(function).into_iter().any(|node| may_wait::has_instruction(node, "cp.async"))
    };
    // A copy must not land in a shared buffer that the other threads have begun to read.
    let finish = if reached.iter().any(has_copies) { "cp.async.wait_all; " } else { "" };
    for exit in calls_of(ll.module, EXIT) {
        if !finish.is_empty() && reached.contains(&exit.parent_function()) {
            ll.go_before(exit);
            ll.asm(finish, "~{memory}", &[], None, true);
        }
    }
    let mut count = 0;
    for wait in reached.iter().copied().flat_map(waits_in) {
        Check { ll, finish }.guard(wait);
        count += 1;
    }
    for &kernel in &kernels {
        ll.go_before(llvm::instructions(kernel)[0]);
        let trailer = kernel.get_last_param().expect("a `#[kernel]` has a hidden parameter");
        ll.call_symbol(SET_CONTROL, &[ll.load(ll.int(64), trailer, 8)], None);
    }
    hidden_state::pass_along(ll);
    kernels.iter().for_each(|&kernel| machine.run_on(kernel, "sroa"));
    count
}

/// The barriers, warp operations and polled reads of a function that need a check.
fn waits_in(function: FunctionValue<'_>) -> Vec<Node<'_>> {
    let Some(cfg) = Cfg::of(function).filter(|_| !may_wait::is_runtime(function)) else { return Vec::new() };
    let mut waits = Vec::new();
    for &block in &cfg.blocks {
        // No lane leaves between two warp operations with neither a branch nor a call between them.
        let mut is_checked = false;
        for node in llvm::contents(block) {
            let is_of_warp = may_wait::is_warp_operation(node);
            if barriers::is_barrier(node) || (is_of_warp && !is_checked) {
                waits.push(node);
            }
            let may_panic =
                node.callee().is_some_and(|callee| !callee.is_inline_asm() && !node.calls("llvm."));
            is_checked = (is_checked || is_of_warp) && !may_panic && !barriers::is_barrier(node);
        }
    }
    let is_read = |&node: &Node<'_>| may_wait::sees_other_threads(node) && may_wait::is_used(node);
    let mut reads: Vec<Node<'_>> =
        cfg.blocks.iter().copied().flat_map(llvm::contents).filter(is_read).collect();
    // Any other function may be called in a loop.
    if is_kernel(function) && !reads.is_empty() {
        let loops = cfg.blocks_in_loops();
        reads.retain(|&read| loops.contains(&block_of(read)));
        let controlled = uniformity::blocks_controlled_by(&cfg, &reads);
        reads.retain(|&read| controlled.contains(&block_of(read)));
    }
    waits.extend(reads);
    waits
}

/// False if a thread can panic only once it has passed all of the kernel's waits, as at the store of a result.
fn may_be_left_waiting<'ll>(kernel: FunctionValue<'ll>, exiting: &[FunctionValue<'ll>]) -> bool {
    let (cfg, waits) = (Cfg::of(kernel).expect("the kernel is defined"), waits_in(kernel));
    if waits.iter().any(|&wait| may_wait::sees_other_threads(wait)) {
        return true;
    }
    let may_exit = |call: &Node<'ll>| {
        call.callee().is_some_and(|callee| {
            callee.as_function().map_or(!callee.is_inline_asm(), |function| exiting.contains(&function))
        })
    };
    let waiting: FxHashSet<_> = waits.into_iter().map(block_of).collect();
    let exits = cfg.blocks.iter().copied().flat_map(llvm::contents).filter(may_exit).map(block_of);
    let exits: FxIndexSet<_> = exits.collect();
    let loops = cfg.blocks_in_loops();
    let is_passed = |wait, exit| wait != exit && !loops.contains(&wait) && cfg.dominates(wait, exit);
    exits.iter().any(|&exit| waiting.iter().any(|&wait| !is_passed(wait, exit)))
}

struct Check<'a, 'b, 'll> {
    ll: &'a Emitter<'b, 'll>,
    /// The instructions that come before an exit.
    finish: &'a str,
}

impl<'ll> Check<'_, '_, 'll> {
    fn guard(&self, wait: Node<'ll>) {
        let (ll, function) = (self.ll, wait.parent_function());
        let number = |value: u32| ll.constant(ll.int(32), value.into());
        if !may_wait::sees_other_threads(wait) {
            ll.go_after(wait);
            match barriers::arrivals(wait) {
                Some(arrivals) => self.exit_unless("", "$1, $2", &[arrivals, self.block_size(function)]),
                None if barriers::is_barrier(wait) => self.exit_unless("", "0, 1", &[]),
                None => self.exit_unless("activemask.b32 word; ", "word, -1", &[]),
            }
        } else if is_kernel(function) {
            // The first read is free, which is mostly the only one of a compare-and-swap loop.
            ll.go_before(llvm::instructions(function)[0]);
            let again = ll.stack_slot(4, 4);
            ll.go_after(again.into());
            ll.store(number(0), again, 4);
            ll.go_before(wait);
            self.exit_unless("", "$1, 0", &[ll.load(ll.int(32), again, 4)]);
            ll.store(number(1), again, 4);
        } else {
            ll.go_before(wait);
            self.exit_unless("", "0, 1", &[]);
        }
    }

    /// Ends the thread if the launch is stopping, unless the two words in `pair` are equal after `first`.
    fn exit_unless(&self, first: &str, pair: &str, words: &[Value<'ll>]) {
        let (ll, finish, offset) = (self.ll, self.finish, offset_of!(Control, stopping));
        let text = format!(
            "{{ .reg .pred go; .reg .b32 word; {first}setp.eq.u32 go, {pair}; @go bra GO; \
             setp.eq.u64 go, $0, 0; @go bra GO; ld.relaxed.gpu.global.u32 word, [$0+{offset}]; \
             setp.eq.u32 go, word, 0; @go bra GO; {finish}exit; GO: }}"
        );
        let control = Node::from(ll.call_symbol(GET_CONTROL, &[], Some(ll.int(64)))).value();
        let constraints = format!("l{},~{{memory}}", ",r".repeat(words.len()));
        ll.asm(&text, &constraints, &[&[control], words].concat(), None, true);
    }

    fn block_size(&self, function: FunctionValue<'ll>) -> Value<'ll> {
        let ll = self.ll;
        let read = |axis| {
            Node::from(ll.intrinsic(&format!("llvm.nvvm.read.ptx.sreg.ntid.{axis}"), &[], &[])).value()
        };
        match block_facts::required_size(function) {
            Some(size) => ll.constant(ll.int(32), size.iter().product::<u32>().into()),
            None => ll.binary(Op::Mul, ll.binary(Op::Mul, read("x"), read("y")), read("z")),
        }
    }
}
