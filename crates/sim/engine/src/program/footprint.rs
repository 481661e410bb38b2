//! The shared memory, stack, barriers and system calls that a kernel needs, from a depth-first search of its
//! call graph.
//!
//! An indirect call may reach every address-taken function with its signature.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::{Module, SystemCall};
use crate::syntax::SignatureHash;

pub(crate) struct Footprint {
    /// Indices into [`Module::shared`].
    pub shared: BTreeSet<u32>,
    /// Static shared memory, without the part that the system reserves.
    pub shared_bytes: u64,
    /// There is no recursion and no `alloca`.
    pub stack_is_bounded: bool,
    pub local_bytes: u64,
    pub barriers: u32,
    pub uses_async_proxy: bool,
    pub system_calls: Vec<SystemCall>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Routine(u32),
    AnyOf(SignatureHash),
}

impl Module {
    fn successors(&self, node: Node) -> Vec<Node> {
        match node {
            Node::Routine(index) => {
                let routine = &self.routines[index as usize];
                let direct = routine.callees.iter().copied().map(Node::Routine);
                direct.chain(routine.indirect_calls.iter().copied().map(Node::AnyOf)).collect()
            }
            Node::AnyOf(signature_hash) => self
                .address_taken
                .get(&signature_hash)
                .into_iter()
                .flatten()
                .copied()
                .map(Node::Routine)
                .collect(),
        }
    }
}

impl Footprint {
    pub(super) fn of(module: &Module, kernel: u32) -> Self {
        let (mut shared, mut stack_is_bounded) = (BTreeSet::new(), true);
        let (mut barriers, mut uses_async_proxy, mut system_calls) = (0, false, Vec::new());
        // The stack that each node needs. It is `None` while the node is on the search's path, so meeting
        // that means recursion.
        let mut needs = FxHashMap::from_iter([(Node::Routine(kernel), None)]);
        let mut path = vec![(Node::Routine(kernel), module.successors(Node::Routine(kernel)), 0u64)];
        while let Some((node, unvisited, deepest)) = path.last_mut() {
            let Some(&next) = unvisited.last() else {
                let mut need = *deepest;
                if let Node::Routine(index) = *node {
                    let routine = &module.routines[index as usize];
                    need = need.saturating_add(routine.function.frame_bytes);
                    stack_is_bounded &= !routine.function.has_alloca;
                    shared.extend(&routine.shared);
                    barriers = routine.function.barriers.max(barriers);
                    uses_async_proxy |= routine.function.uses_async_proxy;
                    system_calls.extend(routine.system_call);
                }
                needs.insert(*node, Some(need));
                path.pop();
                continue;
            };
            if let Some(&need) = needs.get(&next) {
                stack_is_bounded &= need.is_some();
                *deepest = need.unwrap_or(0).max(*deepest);
                unvisited.pop();
            } else {
                needs.insert(next, None);
                path.push((next, module.successors(next), 0));
            }
        }
        let shared_bytes = shared
            .range(1..)
            .map(|&index: &u32| &module.shared[index as usize])
            .fold(0u64, |end, variable| {
                variable.size.map_or(end, |size| end.next_multiple_of(variable.align) + size)
            });
        let own = module.routines[kernel as usize].function.frame_bytes;
        let local_bytes = needs[&Node::Routine(kernel)].filter(|_| stack_is_bounded).unwrap_or(own);
        Self { shared, shared_bytes, stack_is_bounded, local_bytes, barriers, uses_async_proxy, system_calls }
    }
}
