//! Bounds each kernel's stack, from the call graph and the frames that `ptxas` reports.

use inkwell::module::Module;
use ptx_abi::Recursion;
use rustc_data_structures::fx::FxHashMap;
use rustc_data_structures::graph::scc::Sccs;
use rustc_data_structures::graph::vec_graph::VecGraph;

use crate::errors::Obstacle;
use crate::llvm::{self, Machine, Node};
use crate::passes::analysis::call_graph::CallGraph;

/// The kernels that reach a single local variable above the limit. One of gigabytes must not get to `ptxas`.
pub(super) fn oversized_variables(
    module: &Module<'_>,
    machine: &Machine,
    limit: u64,
) -> Vec<(String, Obstacle)> {
    let mut refused = Vec::new();
    for function in module.get_functions() {
        let largest =
            llvm::instructions(function).into_iter().filter_map(|slot| machine.slot_bytes(slot)).max();
        let Some(bytes) = largest.filter(|&bytes| bytes > limit) else { continue };
        let kernels = CallGraph::new(module).kernels_reaching(|other| other == function).into_iter();
        refused.extend(
            kernels.map(|kernel| {
                (Node::from(kernel).name().into_owned(), Obstacle::TooMuchStack { bytes, limit })
            }),
        );
    }
    refused
}

/// The call graph of the finished module, kept for when `ptxas` has sized each frame.
pub(super) struct Calls {
    names: Vec<String>,
    edges: Vec<(usize, usize)>,
}

/// A bound on a thread's stack: `base`, and `per_call` more for each recursive call under way.
#[derive(Clone, Copy, Default)]
pub(super) struct StackBound {
    pub(super) base: u32,
    /// `None` if no recursion is possible.
    pub(super) per_call: Option<u32>,
    /// The most that is taken from the check of the stack in one recursive function to the next.
    between_checks: u32,
}

/// Beyond the frames in the cubin. A driver that compiles the PTX, or the simulator, lays them out otherwise.
const SLACK: u32 = 256;

impl StackBound {
    /// For a kernel whose own frame has this size.
    pub(super) fn recursion(self, frame: u32) -> Recursion {
        let mut recursion = Recursion::new(self.base.saturating_add(SLACK), self.per_call.unwrap_or(0));
        recursion.reserve = frame.saturating_add(self.between_checks).saturating_add(SLACK);
        recursion
    }
}

impl Calls {
    /// In `edges`, the index after the last name stands for any indirect call.
    pub(super) fn new(mut names: Vec<String>, edges: Vec<(usize, usize)>) -> Self {
        names.push(String::new());
        Self { names, edges }
    }

    /// The bound for each function. `frame` gives the size of a function's own frame.
    pub(super) fn stack_bounds(&self, frame: impl Fn(&str) -> u32) -> FxHashMap<&str, StackBound> {
        let graph: VecGraph<usize> = VecGraph::new(self.names.len(), self.edges.clone());
        let cycles: Sccs<usize, usize> = Sccs::new(&graph);
        let mut bounds = vec![StackBound::default(); cycles.num_sccs()];
        for (index, name) in self.names.iter().enumerate() {
            let bound = &mut bounds[cycles.scc(index)];
            bound.base = bound.base.max(frame(name));
        }
        for &(from, to) in self.edges.iter().filter(|&&(from, to)| cycles.scc(from) == cycles.scc(to)) {
            bounds[cycles.scc(from)].per_call = Some(bounds[cycles.scc(to)].base);
        }
        // Components are numbered so that callees come before their callers.
        for cycle in cycles.all_sccs() {
            let below = || cycles.successors(cycle).iter().map(|&callee| bounds[callee]);
            let base = bounds[cycle].base.saturating_add(below().map(|bound| bound.base).max().unwrap_or(0));
            let per_call = below().map(|bound| bound.per_call).fold(bounds[cycle].per_call, Ord::max);
            let own = bounds[cycle].per_call.map_or(0, |_| base);
            let between_checks = below().map(|bound| bound.between_checks).fold(own, Ord::max);
            bounds[cycle] = StackBound { base, per_call, between_checks };
        }
        self.names
            .iter()
            .enumerate()
            .map(|(index, name)| (name.as_str(), bounds[cycles.scc(index)]))
            .collect()
    }
}
