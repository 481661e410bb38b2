//! The nodes that can be reached in any graph.

use std::hash::Hash;

use rustc_data_structures::fx::FxIndexSet;

/// The starts and all that they lead to, in breadth-first order.
pub(crate) fn reachable<N: Copy + Eq + Hash, I: IntoIterator<Item = N>>(
    starts: impl IntoIterator<Item = N>,
    successors: impl Fn(N) -> I,
) -> FxIndexSet<N> {
    let (mut found, mut next) = (FxIndexSet::from_iter(starts), 0);
    while let Some(&node) = found.get_index(next) {
        found.extend(successors(node));
        next += 1;
    }
    found
}
