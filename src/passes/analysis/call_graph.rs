//! Who may call whom. An indirect call may reach every function whose address is taken.

use inkwell::module::Module;
use inkwell::values::FunctionValue;
use rustc_data_structures::fx::FxIndexSet;
use rustc_data_structures::graph::scc::Sccs;
use rustc_data_structures::graph::vec_graph::VecGraph;

use super::reachability::reachable;
use crate::llvm::{self, Node};

/// Nodes are the module's functions in order, and then one that stands for any indirect call.
pub(crate) struct CallGraph<'ll> {
    functions: FxIndexSet<Node<'ll>>,
    edges: Vec<(usize, usize)>,
}

impl<'ll> CallGraph<'ll> {
    pub(crate) fn new(module: &Module<'ll>) -> Self {
        let functions: FxIndexSet<Node<'ll>> = module.get_functions().map(Node::from).collect();
        let indirect = functions.len();
        let mut edges = Vec::new();
        for (index, function) in module.get_functions().enumerate() {
            let callees = llvm::instructions(function).into_iter().filter_map(Node::callee);
            let called = callees.filter(|callee| !callee.is_inline_asm());
            edges.extend(called.map(|callee| (index, functions.get_index_of(&callee).unwrap_or(indirect))));
            if is_address_taken(function.into()) {
                edges.push((indirect, index));
            }
        }
        edges.sort_unstable();
        edges.dedup();
        Self { functions, edges }
    }

    /// The graph in which nothing calls the functions for which `test` holds.
    pub(crate) fn without_calls_of(mut self, test: impl Fn(FunctionValue<'ll>) -> bool) -> Self {
        let function = |index: usize| self.functions.get_index(index).and_then(|node| node.as_function());
        self.edges.retain(|&(_, callee)| !function(callee).is_some_and(&test));
        self
    }

    /// The functions for which `test` holds, and all that may call one of them.
    pub(crate) fn reaching(&self, test: impl Fn(FunctionValue<'ll>) -> bool) -> Vec<FunctionValue<'ll>> {
        self.closure(self.edges.iter().map(|&(from, to)| (to, from)).collect(), test)
    }

    /// The kernels among [`Self::reaching`].
    pub(crate) fn kernels_reaching(
        &self,
        test: impl Fn(FunctionValue<'ll>) -> bool,
    ) -> Vec<FunctionValue<'ll>> {
        self.reaching(test).into_iter().filter(|&function| llvm::is_kernel(function)).collect()
    }

    /// The functions for which `test` holds, and all that one of them may call.
    pub(crate) fn reached_from(&self, test: impl Fn(FunctionValue<'ll>) -> bool) -> Vec<FunctionValue<'ll>> {
        self.closure(self.edges.clone(), test)
    }

    /// The functions that may call themselves, directly or not.
    pub(crate) fn recursive(&self) -> FxIndexSet<FunctionValue<'ll>> {
        let graph: VecGraph<usize> = VecGraph::new(self.functions.len() + 1, self.edges.clone());
        let cycles: Sccs<usize, usize> = Sccs::new(&graph);
        let within = self.edges.iter().filter(|&&(from, to)| cycles.scc(from) == cycles.scc(to));
        within.filter_map(|&(from, _)| self.functions.get_index(from)?.as_function()).collect()
    }

    fn closure(
        &self,
        edges: Vec<(usize, usize)>,
        test: impl Fn(FunctionValue<'ll>) -> bool,
    ) -> Vec<FunctionValue<'ll>> {
        let function = |index: usize| self.functions.get_index(index).and_then(|node| node.as_function());
        let graph: VecGraph<usize> = VecGraph::new(self.functions.len() + 1, edges);
        let starts = (0..self.functions.len()).filter(|&index| function(index).is_some_and(&test));
        let found = reachable(starts, |index| graph.successors(index).iter().copied());
        found.into_iter().filter_map(function).collect()
    }

    /// The name of each node but the last, and the edges.
    pub(crate) fn into_names_and_edges(self) -> (Vec<String>, Vec<(usize, usize)>) {
        (self.functions.iter().map(|function| function.name().into_owned()).collect(), self.edges)
    }
}

pub(crate) fn is_address_taken(function: Node<'_>) -> bool {
    let only_calls = |user: Node<'_>| {
        user.callee() == Some(function) && user.operands().filter(|&o| o == function).count() == 1
    };
    !function.users().into_iter().all(only_calls)
}
