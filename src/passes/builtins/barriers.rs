//! Lowers the barriers of `ptx-device`, in three steps.
//!
//! ```text
//! n = __ptx_new_barrier(); __ptx_barrier_sync(n)  =>  barrier.sync 3  =>  barrier.sync 0
//! ```
//!
//! 1. Before inlining, each user of barriers gets a logical number that nothing else in the same kernel has. A
//!    shared buffer is sound because every thread has passed its barrier equally often, so no other code may
//!    use that barrier. Number 0 is `block::sync`'s.
//! 2. After inlining, a kernel learns whether its lanes must compare their numbers at each barrier. The
//!    hardware counts warps: lanes that name different barriers would release each other.
//! 3. After optimization, the numbers that are left become the hardware's, from 0 and as immediates. A kernel
//!    reserves all barriers up to its highest, and all 16 if a number is in a register.

use inkwell::attributes::AttributeLoc;
use inkwell::module::{Linkage, Module};
use inkwell::values::{FunctionValue, InstructionOpcode as Op};
use ptx_abi::builtins::{BARRIER_COUNT, BARRIER_SYNC, BARRIERS_MAY_DIFFER, GENERAL_BARRIER, NEW_BARRIER};
use rustc_data_structures::fx::{FxHashMap, FxHashSet, FxIndexMap, FxIndexSet};

use super::{dissolve, name_of};
use crate::errors::Obstacle;
use crate::llvm::{self, Emitter, Node, Value, enum_attribute, is_export, is_kernel};
use crate::passes::analysis::call_graph::{CallGraph, is_address_taken};
use crate::passes::analysis::{lockstep, may_wait};
use crate::passes::{all_instructions, calls_of};

/// Marks our barrier instructions, whose first operand is a logical number.
const MARK: &str = "ptx-barrier";
/// On a kernel, a bit for each logical number that it may reach.
const NUMBERS: &str = "ptx-barrier-numbers";
const BARRIERS: u32 = 16;

/// Adds to `refused` the kernels that need too many.
pub(crate) fn number<'ll>(ll: &Emitter<'_, 'll>, refused: &mut Vec<(String, Obstacle)>) -> usize {
    for (name, arguments) in [(BARRIER_SYNC, 1), (BARRIER_COUNT, 2)] {
        for call in calls_of(ll.module, name).into_iter().filter(|call| call.operands().count() > arguments) {
            let operands: Vec<Value<'ll>> = call.operands().take(arguments).map(Node::value).collect();
            replace(ll, call, &operands, |instruction| instruction("$#"));
        }
    }
    let [general, own] = [GENERAL_BARRIER, NEW_BARRIER].map(|name| calls_of(ll.module, name));
    let count = general.len() + own.len();
    if count == 0 {
        return 0;
    }
    let graph = CallGraph::new(ll.module);
    let mut taken: FxIndexMap<FunctionValue<'_>, u32> = FxIndexMap::default();
    for kernel in graph.kernels_reaching(|function| Node::from(function).name() == GENERAL_BARRIER) {
        taken.insert(kernel, 1);
    }
    for call in general.into_iter().filter(|call| call.bits().is_some()) {
        call.replace_instruction(Some(call.value().get_type().const_zero()));
    }

    let with_kernels =
        |call: Node<'ll>| (call, graph.kernels_reaching(|function| function == call.parent_function()));
    let mut sites: Vec<_> = own.into_iter().filter(|call| call.bits().is_some()).map(with_kernels).collect();
    // A barrier of many kernels goes first, while a number is still free in all of them.
    sites.sort_by_key(|(_, kernels)| std::cmp::Reverse(kernels.len()));
    for (call, kernels) in sites {
        let of = |kernel: &FunctionValue<'_>| taken.get(kernel).copied().unwrap_or(0) | 1;
        let number = kernels.iter().map(of).fold(1, |all, bits| all | bits).trailing_ones();
        let site = call.parent_function();
        if number < BARRIERS {
            kernels.iter().for_each(|&kernel| *taken.entry(kernel).or_default() |= 1 << number);
        } else if let Some(&fullest) = kernels.iter().max_by_key(|kernel| of(kernel).count_ones())
            && refused.iter().all(|(kernel, _)| *kernel != name_of(fullest))
        {
            refused.push((name_of(fullest), Obstacle::TooManyBarriers { site: name_of(site) }));
        }
        call.replace_instruction(Some(ll.constant(call.value().get_type(), number.into())));
        dissolve(ll, site);
    }
    for (kernel, numbers) in taken {
        let attribute = ll.context.create_string_attribute(NUMBERS, &numbers.to_string());
        kernel.add_attribute(AttributeLoc::Function, attribute);
    }
    count
}

/// Answers [`BARRIERS_MAY_DIFFER`], alike for all barriers that may meet.
pub(crate) fn decide_comparisons(ll: &Emitter<'_, '_>) -> usize {
    let questions = calls_of(ll.module, BARRIERS_MAY_DIFFER);
    if questions.is_empty() {
        return 0;
    }
    let agrees = |group: &Group<'_>| match group.holders()[..] {
        _ if group.numbers().count_ones() <= 1 => true,
        [kernel] => is_kernel(kernel) && lockstep::holds(kernel, &group.barriers),
        _ => false,
    };
    let groups = groups(ll.module, &CallGraph::new(ll.module));
    let comparing: FxHashSet<FunctionValue<'_>> =
        groups.into_iter().filter(|group| !agrees(group)).flat_map(|group| group.callers).collect();
    for call in questions.iter().filter(|call| call.bits().is_some()) {
        let answer = comparing.contains(&call.parent_function());
        call.replace_instruction(Some(ll.constant(call.value().get_type(), answer.into())));
    }
    questions.len()
}

/// Makes each wait count its threads, in all that may meet a barrier of these kernels. PTX forbids mixing the two forms.
pub(super) fn count_arrivals<'ll>(
    ll: &Emitter<'_, 'll>,
    graph: &CallGraph<'ll>,
    kernels: &[FunctionValue<'ll>],
) {
    let with_others = graph.reaching(has_other_barrier);
    for Group { barriers, callers } in groups(ll.module, graph) {
        let is_ours = !callers.iter().any(|&caller| with_others.contains(&caller) || is_export(caller));
        if is_ours && kernels.iter().any(|kernel| callers.contains(kernel)) {
            for wait in barriers.into_iter().filter(|call| call.as_value().is_none()) {
                let operands = [wait.operand(0).value(), ll.constant(ll.int(32), 1)];
                replace(ll, wait, &operands, |instruction| instruction("$#"));
            }
        }
    }
}

/// The result of a barrier, if that is the number of threads that have come.
pub(super) fn arrivals(call: Node<'_>) -> Option<Value<'_>> {
    call.as_value().filter(|_| is_barrier(call) && call.operand(1).as_constant() == Some(1))
}

pub(crate) fn assign_to_hardware<'ll>(ll: &Emitter<'_, 'll>) -> usize {
    let count = all_instructions(ll.module).into_iter().filter(|&node| is_barrier(node)).count();
    if count == 0 {
        return 0;
    }
    let graph = CallGraph::new(ll.module);
    let with_others: FxHashSet<FunctionValue<'ll>> = graph.reaching(has_other_barrier).into_iter().collect();
    for group in groups(ll.module, &graph) {
        let numbers = group.numbers();
        // Other code knows barrier 0 as `__syncthreads`, and counts its own down from 15.
        let keeps_numbers =
            group.callers.iter().any(|&caller| with_others.contains(&caller) || is_export(caller));
        let hardware = |number: u32| match keeps_numbers {
            true => number.to_string(),
            false => (numbers & ((1 << number) - 1)).count_ones().to_string(),
        };
        for &call in &group.barriers {
            let possible = traced_numbers(call).unwrap_or(numbers);
            let count = call.operands().count() - 1;
            let operands: Vec<Value<'ll>> = call.operands().take(count).map(Node::value).collect();
            replace(ll, call, &operands, |instruction| {
                if possible.is_power_of_two() {
                    return instruction(&hardware(possible.ilog2()));
                }
                let case = |number| {
                    format!("setp.eq.u32 here, $#, {number}; @here {}", instruction(&hardware(number)))
                };
                let cases = (0..BARRIERS).filter(|number| possible >> number & 1 == 1).map(case);
                format!("{{ .reg .pred here; {} }}", cases.collect::<Vec<_>>().join(" "))
            });
        }
    }
    count
}

/// Puts assembly in place of a wait, or with a second operand, of a count. `spell` gets a function that writes
/// the instruction for a given barrier. In its text, `$#` is the first operand.
fn replace<'ll>(
    ll: &Emitter<'_, 'll>,
    call: Node<'ll>,
    operands: &[Value<'ll>],
    spell: impl FnOnce(&dyn Fn(&str) -> String) -> String,
) {
    // Without `.aligned`, so that the lanes of a warp may come by different instructions.
    let (text, constraints, result) = if operands.len() == 1 {
        (spell(&|barrier| format!("barrier.sync {barrier};")).replace("$#", "$0"), "r,~{memory}", None)
    } else {
        let wait = spell(&|barrier| format!("barrier.red.popc.u32 $0, {barrier}, vote;")).replace("$#", "$1");
        // The result must not share a register with the number, which a later case still tests.
        let text = format!("{{ .reg .pred vote; setp.ne.u32 vote, $2, 0; {wait} }}");
        (text, "=&r,r,r,~{memory}", Some(ll.int(32)))
    };
    ll.go_before(call);
    let asm = ll.asm(&text, constraints, operands, result, true);
    asm.add_attribute(AttributeLoc::Function, enum_attribute(ll.context, "convergent", 0));
    asm.add_attribute(AttributeLoc::Function, ll.context.create_string_attribute(MARK, ""));
    call.replace_instruction(call.as_value().and(Node::from(asm).as_value()));
}

pub(crate) fn is_barrier(node: Node<'_>) -> bool {
    node.as_call().is_some_and(|call| call.get_string_attribute(AttributeLoc::Function, MARK).is_some())
}

/// A bit for each number that an instruction may have, unless that has been through memory.
fn traced_numbers(barrier: Node<'_>) -> Option<u32> {
    let (mut numbers, mut seen, mut pending) = (0, FxHashSet::default(), vec![barrier.operand(0)]);
    while let Some(value) = pending.pop() {
        match (value.as_constant(), value.opcode()) {
            _ if !seen.insert(value) => {}
            (Some(number), _) => numbers |= 1 << (number as u32 % BARRIERS),
            (_, Some(Op::Phi | Op::Freeze)) => pending.extend(value.operands()),
            (_, Some(Op::Select)) => pending.extend(value.operands().skip(1)),
            _ => {
                let (function, index) = value.as_parameter()?;
                if function.get_linkage() != Linkage::Internal || is_address_taken(function.into()) {
                    return None;
                }
                for call in Node::from(function).users() {
                    pending.push(call.operands().nth(index)?);
                }
            }
        }
    }
    Some(numbers).filter(|&numbers| numbers != 0)
}

/// Whether a function may use one of the block's barriers other than through this module.
fn has_other_barrier(function: FunctionValue<'_>) -> bool {
    let is_of_block = |name: &str| name.starts_with("bar") && !name.starts_with("bar.warp.");
    let name = name_of(function);
    let in_assembly = |call: Node<'_>| {
        let text = String::from_utf8_lossy(call.callee().and_then(Node::asm_text).unwrap_or_default());
        !is_barrier(call) && text.split(|c: char| !c.is_alphanumeric() && c != '.').any(is_of_block)
    };
    may_wait::is_opaque(function) && name.strip_prefix("llvm.nvvm.").is_none_or(is_of_block)
        || llvm::instructions(function).into_iter().any(in_assembly)
}

/// Barrier instructions that may meet, since one kernel reaches them or they are linked by such pairs.
#[derive(Default)]
struct Group<'ll> {
    barriers: Vec<Node<'ll>>,
    /// The functions that hold them, and all that may call those.
    callers: FxIndexSet<FunctionValue<'ll>>,
}

fn groups<'ll>(module: &Module<'ll>, graph: &CallGraph<'ll>) -> Vec<Group<'ll>> {
    let mut groups: Vec<Group<'ll>> = Vec::new();
    let mut group_of: FxHashMap<FunctionValue<'ll>, usize> = FxHashMap::default();
    for holder in module.get_functions() {
        let barriers: Vec<Node<'ll>> =
            llvm::instructions(holder).into_iter().filter(|&n| is_barrier(n)).collect();
        if barriers.is_empty() {
            continue;
        }
        let callers = if is_kernel(holder) { vec![holder] } else { graph.reaching(|other| other == holder) };
        let mut group = Group { barriers, callers: callers.iter().copied().collect() };
        for index in callers.iter().filter_map(|caller| group_of.get(caller)) {
            let joined = std::mem::take(&mut groups[*index]);
            group.barriers.extend(joined.barriers);
            group.callers.extend(joined.callers);
        }
        group_of.extend(group.callers.iter().map(|&caller| (caller, groups.len())));
        groups.push(group);
    }
    groups.retain(|group| !group.barriers.is_empty());
    groups
}

impl<'ll> Group<'ll> {
    fn holders(&self) -> Vec<FunctionValue<'ll>> {
        let holders: FxIndexSet<_> = self.barriers.iter().map(|call| call.parent_function()).collect();
        holders.into_iter().collect()
    }

    /// A bit for each logical number that the instructions may have.
    fn numbers(&self) -> u32 {
        let of_caller = |&caller: &FunctionValue<'_>| match caller
            .get_string_attribute(AttributeLoc::Function, NUMBERS)
        {
            Some(numbers) => numbers.get_string_value().to_string_lossy().parse().expect("`number` wrote it"),
            None if is_export(caller) => (1 << BARRIERS) - 1,
            None => 0,
        };
        let any: u32 = self.callers.iter().map(of_caller).fold(0, |all, bits| all | bits);
        self.barriers.iter().map(|&call| traced_numbers(call).unwrap_or(any)).fold(0, |all, bits| all | bits)
    }
}
