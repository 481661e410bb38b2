//! Finds what a GPU cannot do in the optimized module, where only code that matters is left.

use inkwell::module::{Linkage, Module};
use ptx_abi::builtins::{AS_GLOBAL, EXIT, OPERATING_SYSTEM};
use rustc_data_structures::fx::{FxHashMap, FxHashSet, FxIndexSet};
use rustc_data_structures::graph::scc::Sccs;
use rustc_data_structures::graph::vec_graph::VecGraph;

use crate::builder::UNSUPPORTED_PREFIX;
use crate::errors::Obstacle;
use crate::llvm::{self, Node, Space, Type, address_space};
use crate::passes::analysis::call_graph::CallGraph;
use crate::passes::analysis::may_wait::SYSTEM_CALLS;
use crate::passes::analysis::reachability::reachable;
use crate::passes::builtins::architecture;

/// The prefixes of the intrinsics of LLVM's other targets.
const OTHER_TARGETS: [&str; 17] = [
    "aarch64",
    "amdgcn",
    "arm",
    "bpf",
    "dx",
    "hexagon",
    "loongarch",
    "mips",
    "ppc",
    "r600",
    "riscv",
    "s390",
    "spv",
    "ve",
    "wasm",
    "x86",
    "xcore",
];

/// Each visible symbol that reaches an obstacle, with that obstacle. `is_defined` vouches for
/// symbols that the module only declares.
pub(super) fn blocked_roots(
    module: &Module<'_>,
    is_defined: &dyn Fn(&str) -> bool,
) -> Vec<(String, Obstacle)> {
    let globals: Vec<Node<'_>> = llvm::global_values(module).into_iter().map(Node::from).collect();
    let mut holders: FxHashMap<Obstacle, FxIndexSet<Node<'_>>> = FxHashMap::default();
    let mut obstacles = FxIndexSet::default();
    let found = globals
        .iter()
        .flat_map(|&global| [of_symbol(global, is_defined), of_body(global)].map(|o| Some((global, o?))));
    for (global, obstacle) in found.flatten().chain(cyclic_statics(module)) {
        obstacles.insert(obstacle.clone());
        holders.entry(obstacle).or_default().insert(global);
    }
    if obstacles.is_empty() {
        return Vec::new();
    }

    let mut users: FxHashMap<Node<'_>, Vec<Node<'_>>> = FxHashMap::default();
    for &global in &globals {
        for used in global.references() {
            users.entry(used).or_default().push(global);
        }
    }
    let mut blocked = Vec::new();
    for obstacle in obstacles {
        let holding = holders.remove(&obstacle).expect("inserted together");
        let reaching = reachable(holding, |used| users.get(&used).into_iter().flatten().copied());
        let is_root = |node: &Node<'_>| {
            node.as_global()
                .is_some_and(|global| !global.is_declaration() && global.get_linkage() == Linkage::External)
        };
        blocked.extend(
            reaching.into_iter().filter(is_root).map(|root| (root.name().into_owned(), obstacle.clone())),
        );
    }
    // `std`'s thread-locals come in groups, and lie on the way to the operating system. They are no further mistake.
    let needs_system = blocked.iter().filter(|(_, why)| *why == Obstacle::OperatingSystem);
    let mut explained: FxHashSet<String> = needs_system.map(|(root, _)| root.clone()).collect();
    blocked.retain(|(root, why)| !matches!(why, Obstacle::ThreadLocal(_)) || explained.insert(root.clone()));
    blocked
}

/// A kernel, and the intrinsic that it reaches and that instruction selection has refused for this `reason`. That
/// names a target's intrinsic in full, and `llvm.sin.f64` by its node, `fsin`.
pub(super) fn unselectable_intrinsic(module: &Module<'_>, reason: &str) -> Option<(String, String)> {
    let words: Vec<&str> = reason.lines().next()?.split([' ', '%']).collect();
    let is_named = |name: &str| {
        let node = name.strip_prefix("llvm.").and_then(|rest| rest.split('.').next());
        let is_name =
            |word: &str| word.starts_with("llvm.") && format!("{name}.").starts_with(&format!("{word}."));
        node.is_some() && words.iter().any(|word| is_name(word) || word.strip_prefix('f') == node)
    };
    let graph = CallGraph::new(module);
    module.get_functions().filter(|&function| is_named(&Node::from(function).name())).find_map(|intrinsic| {
        let kernel = graph.kernels_reaching(|function| function == intrinsic).into_iter().next()?;
        Some([kernel, intrinsic].map(|function| Node::from(function).name().into_owned()).into())
    })
}

fn of_symbol(node: Node<'_>, is_defined: &dyn Fn(&str) -> bool) -> Option<Obstacle> {
    let (global, name) = (node.as_global()?, node.name());
    if node.as_variable().is_some_and(|variable| variable.is_thread_local()) {
        return Some(Obstacle::ThreadLocal(name.into_owned()));
    }
    if name == OPERATING_SYSTEM {
        return Some(Obstacle::OperatingSystem);
    }
    if let Some(what) = name.strip_prefix(UNSUPPORTED_PREFIX) {
        return Some(Obstacle::Unsupported(what.to_owned()));
    }
    if let Some(intrinsic) = name.strip_prefix("llvm.") {
        let is_known = node.as_function().is_some_and(|function| function.get_intrinsic_id() != 0);
        let is_foreign = !is_known || OTHER_TARGETS.contains(&intrinsic.split('.').next()?);
        return is_foreign.then(|| Obstacle::ForeignIntrinsic(name.into_owned()));
    }
    // Dynamic shared memory is the driver's to define.
    if address_space(node.value()) == Some(Space::Shared) {
        return None;
    }
    let is_missing = global.is_declaration()
        && !SYSTEM_CALLS.contains(&&*name)
        && ![EXIT, AS_GLOBAL].contains(&&*name)
        && !is_defined(&name);
    // A missing `f128` routine is reported as the use of `f128` that it is.
    (is_missing && !node.users().into_iter().any(touches_f128))
        .then(|| architecture::unmet_need(&name).unwrap_or_else(|| Obstacle::Undefined(name.into_owned())))
}

fn of_body(node: Node<'_>) -> Option<Obstacle> {
    let function = node.as_function().filter(|function| function.count_basic_blocks() > 0)?;
    let in_signature = function.get_param_iter().any(|param| holds_f128(param.get_type()));
    (in_signature || llvm::instructions(function).into_iter().any(touches_f128)).then_some(Obstacle::Float128)
}

fn holds_f128(ty: Type<'_>) -> bool {
    match ty {
        Type::FloatType(float) => float.get_bit_width() == 128,
        Type::VectorType(vector) => holds_f128(vector.get_element_type()),
        Type::StructType(fields) => fields.get_field_types_iter().any(holds_f128),
        _ => false,
    }
}

pub(super) fn touches_f128(instruction: Node<'_>) -> bool {
    instruction
        .operands()
        .chain([instruction])
        .filter_map(Node::as_value)
        .any(|value| holds_f128(value.get_type()))
}

/// One static of each cycle. PTX lets an initializer name only what precedes it.
fn cyclic_statics<'ll>(module: &Module<'ll>) -> Vec<(Node<'ll>, Obstacle)> {
    let variables: FxIndexSet<Node<'ll>> = module.get_globals().map(Node::from).collect();
    let uses = |(from, variable): (usize, &Node<'ll>)| {
        let variables = &variables;
        variable.references().into_iter().filter_map(move |used| Some((from, variables.get_index_of(&used)?)))
    };
    let edges: Vec<(usize, usize)> = variables.iter().enumerate().flat_map(uses).collect();
    let cycles: Sccs<usize, usize> = Sccs::new(&VecGraph::<usize>::new(variables.len(), edges.clone()));
    let mut members: Vec<usize> = edges
        .into_iter()
        .filter(|&(from, to)| cycles.scc(from) == cycles.scc(to))
        .map(|(from, _)| from)
        .collect();
    // An anonymous constant has no name to show, and rustc's mangled names sort before its own.
    members.sort_by_key(|&member| (cycles.scc(member), variables[member].name()));
    members.dedup_by_key(|member| cycles.scc(*member));
    members
        .into_iter()
        .map(|member| (variables[member], Obstacle::CyclicStatic(variables[member].name().into_owned())))
        .collect()
}
