//! Moves shared variables into dynamic shared memory, where a kernel has more than fits statically.
//!
//! ```text
//! @tile = shared [65536 x i8]  =>  @dynamic + 0, and the launcher adds 65536 bytes
//! ```
//!
//! Only the launcher of a `#[kernel]` knows to do so, and the kernel traps without them. A variable stays if any
//! other code reaches it, or a kernel that has its own use for dynamic memory.

use inkwell::attributes::AttributeLoc;
use inkwell::module::Module;
use inkwell::values::FunctionValue;
use rustc_data_structures::fx::FxIndexMap;

use super::spaces::{DYNAMIC_NAME, SUFFIX, variables_in};
use super::{is_typed, name_of};
use crate::errors::Obstacle;
use crate::llvm::{self, Emitter, GepFlags, Machine, Node, Space, is_export, is_kernel};
use crate::passes::analysis::call_graph::CallGraph;

const STATIC_LIMIT: u64 = 48 * 1024;
/// The most that a block has on any architecture, that of sm_90.
const LIMIT: u64 = 227 * 1024;
/// On a kernel, the bytes of dynamic memory that its variables take.
const MOVED: &str = "ptx-moved-shared";

struct Variable<'ll> {
    node: Node<'ll>,
    bytes: u64,
    /// The kernels and the exported functions that reach it.
    roots: Vec<FunctionValue<'ll>>,
}

fn roots_reaching<'ll>(graph: &CallGraph<'ll>, test: impl Fn(Node<'ll>) -> bool) -> Vec<FunctionValue<'ll>> {
    let callers = graph.reaching(|function| llvm::instructions(function).into_iter().any(&test));
    callers.into_iter().filter(|&caller| is_kernel(caller) || is_export(caller)).collect()
}

/// The largest first, or none if all of them together are within the limit.
fn variables<'ll>(module: &Module<'ll>, machine: &Machine) -> Vec<Variable<'ll>> {
    let mut all = variables_in(module, machine, Space::Shared);
    if all.iter().map(|&(_, bytes)| bytes).sum::<u64>() <= STATIC_LIMIT {
        return Vec::new();
    }
    all.sort_by_key(|&(_, bytes)| std::cmp::Reverse(bytes));
    let graph = CallGraph::new(module);
    let describe = |(node, bytes)| Variable {
        node,
        bytes,
        roots: roots_reaching(&graph, |user| user.named_globals().contains(&node)),
    };
    all.into_iter().map(describe).collect()
}

fn bytes_of<'ll>(variables: &[Variable<'ll>], root: FunctionValue<'ll>) -> u64 {
    variables.iter().filter(|variable| variable.roots.contains(&root)).map(|variable| variable.bytes).sum()
}

pub(crate) fn move_to_dynamic<'ll>(ll: &Emitter<'_, 'll>, machine: &Machine) -> usize {
    let mut variables = variables(ll.module, machine);
    if variables.is_empty() {
        return 0;
    }
    let with_own_use = roots_reaching(&CallGraph::new(ll.module), |node| {
        let text = String::from_utf8_lossy(node.callee().and_then(Node::asm_text).unwrap_or_default());
        let is_dynamic = |global: &Node<'_>| {
            global.as_variable().is_some_and(|it| {
                it.is_declaration() && llvm::address_space(global.value()) == Some(Space::Shared)
            })
        };
        text.contains("%dynamic_smem_size") || node.named_globals().iter().any(is_dynamic)
    });
    let (mut ends, mut count): (FxIndexMap<FunctionValue<'ll>, u64>, _) = (FxIndexMap::default(), 0);
    loop {
        let should_move = |variable: &Variable<'ll>| {
            let total = |root| bytes_of(&variables, root) + ends.get(&root).unwrap_or(&0);
            let may = |&root: &FunctionValue<'ll>| {
                is_typed(root) && !with_own_use.contains(&root) && total(root) <= LIMIT
            };
            variable.roots.iter().all(may)
                && variable.roots.iter().any(|&root| bytes_of(&variables, root) > STATIC_LIMIT)
        };
        let Some(index) = variables.iter().position(should_move) else { break };
        let Variable { node, bytes, roots } = variables.remove(index);
        let old = node.as_variable().expect("it is a variable");
        let offset = roots
            .iter()
            .filter_map(|root| ends.get(root))
            .max()
            .unwrap_or(&0)
            .next_multiple_of(old.get_alignment().max(1).into());
        ends.extend(roots.into_iter().map(|root| (root, offset + bytes)));

        let declare =
            || ll.module.add_global(ll.array(ll.int(8), 0), Some(Space::Shared.into()), DYNAMIC_NAME);
        let dynamic = ll.module.get_global(DYNAMIC_NAME).unwrap_or_else(declare);
        dynamic.set_alignment(dynamic.get_alignment().max(old.get_alignment()));
        // The builder folds this to a constant.
        ll.go_before(llvm::instructions(*ends.last().expect("a kernel reaches it").0)[0]);
        let offset = ll.constant(ll.int(64), offset.into());
        node.replace_uses_with(ll.gep(ll.int(8), Node::from(dynamic).value(), &[offset], GepFlags::Wrapping));
        // SAFETY: nothing uses the variable, and no handle to it is used again.
        unsafe { old.delete() };
        count += 1;
    }
    for (kernel, bytes) in ends {
        kernel.add_attribute(
            AttributeLoc::Function,
            ll.context.create_string_attribute(MOVED, &bytes.to_string()),
        );
        ll.go_before(llvm::instructions(kernel)[0]);
        let text = format!(
            "{{ .reg .pred short; .reg .b32 size; mov.u32 size, %dynamic_smem_size; setp.lt.u32 short, size, {bytes}; @short trap; }}"
        );
        ll.asm(&text, "~{memory}", &[], None, true);
    }
    count
}

/// The bytes of dynamic shared memory that a launch of this entry must add.
pub(crate) fn moved_bytes(module: &Module<'_>, entry: &str) -> u32 {
    let attribute = module
        .get_function(entry)
        .and_then(|entry| entry.get_string_attribute(AttributeLoc::Function, MOVED));
    attribute
        .map_or(0, |bytes| bytes.get_string_value().to_string_lossy().parse().expect("the pass wrote it"))
}

/// The kernels of an optimized module that still have too much static shared memory.
pub(crate) fn oversized_kernels(module: &Module<'_>, machine: &Machine) -> Vec<(String, Obstacle)> {
    let variables = variables(module, machine);
    let refusal = |kernel| {
        let bytes = Some(bytes_of(&variables, kernel)).filter(|&bytes| bytes > STATIC_LIMIT)?;
        let largest = variables.iter().find(|variable| variable.roots.contains(&kernel))?;
        let site = largest.node.name().split(SUFFIX).next()?.to_owned();
        let limit = if bytes > LIMIT { LIMIT } else { STATIC_LIMIT };
        Some((name_of(kernel), Obstacle::TooMuchShared { site, bytes, limit }))
    };
    llvm::kernels(module).into_iter().filter_map(refusal).collect()
}
