//! Finds the kernels that could keep a reference into constant memory past their launch, by which the host
//! knows when it may no longer set the value. Only a static outlasts a launch and can hold a reference.

use inkwell::module::Module;
use rustc_data_structures::fx::{FxHashMap, FxHashSet};

use super::inputs::Inputs;
use crate::llvm::{self, Node, Space, address_space};
use crate::passes::analysis::reachability::reachable;

/// For each static in constant memory, the kernels that reach both it and a cell for references. It takes the
/// module before optimization, so that all builds agree.
pub(super) fn keepers(inputs: &Inputs, module: &Module<'_>) -> FxHashMap<String, Vec<String>> {
    let named = |name: &String| llvm::global_named(module, name).map(Node::from);
    let cells: FxHashSet<Node<'_>> = inputs
        .units
        .iter()
        .flat_map(|input| &input.summary.extras.reference_cells)
        .filter_map(named)
        .collect();
    let is_constant =
        |node: &&Node<'_>| node.as_global().is_some() && address_space(node.value()) == Some(Space::Constant);
    let mut keepers: FxHashMap<String, Vec<String>> = FxHashMap::default();
    for kernel in inputs.kernels().filter(|_| !cells.is_empty()) {
        let reached = reachable(named(&kernel.name), Node::references);
        if reached.iter().any(|global| cells.contains(global)) {
            for constant in reached.iter().filter(is_constant) {
                keepers.entry(constant.name().into_owned()).or_default().push(kernel.name.clone());
            }
        }
    }
    keepers
}
