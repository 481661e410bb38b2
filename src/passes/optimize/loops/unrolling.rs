//! Fully unrolls the loops that keep SROA from promoting a small array to registers.
//!
//! ```text
//! let a = [0; 3]; for i in 0..3 { a[i] = f(i) }  =>  a0 = f(0); a1 = f(1); a2 = f(2)
//! ```
//!
//! An array can live in registers only if every index is a constant. LLVM's cost model does not see that
//! gain, and a higher threshold for all loops makes large programs far larger. This pass only asks LLVM to
//! unroll, so it cannot change a result.
//!
//! The levels of a tree or of a butterfly are unrolled too, since their distances then become offsets.

use inkwell::values::{BasicValue, InstructionOpcode as Op};
use rustc_data_structures::fx::FxHashSet;

use crate::llvm::{Emitter, Machine, Node, Unroll, Value};
use crate::passes::analysis::cfg::{Cfg, Loop};
use crate::passes::analysis::induction::Induction;
use crate::passes::builtins::barriers::is_barrier;

/// Half of a thread's registers.
const MAX_ARRAY_BYTES: u64 = 512;
/// The most instructions that one loop may become, and all loops of a function.
const LOOP_BUDGET: u64 = 6_000;
const FUNCTION_BUDGET: u64 = 12_000;
/// Unrolling one loop may fix the count of another, or show that it indexes an array.
const REPEATS: usize = 3;

pub(crate) fn unroll_for_sroa(ll: &Emitter<'_, '_>, machine: &Machine) -> usize {
    let mut count = 0;
    for _ in 0..REPEATS {
        machine.run(ll.module, "function(loop-simplify)");
        let cfgs = ll.module.get_functions().filter_map(Cfg::of);
        let marked: usize = cfgs.map(|cfg| mark_loops(ll, machine, &cfg)).sum();
        if marked == 0 {
            break;
        }
        count += marked;
        machine.run(
            ll.module,
            "function(loop(loop-unroll-full),instcombine<no-verify-fixpoint>,simplifycfg,sroa,early-cse<memssa>,\
             sroa,instcombine<no-verify-fixpoint>,simplifycfg)",
        );
    }
    count
}

/// `ptxas` would unroll a loop again that LLVM has unrolled, and give it more registers.
pub(crate) fn only_once(ll: &Emitter<'_, '_>) -> usize {
    let mut count = 0;
    for body in ll.module.get_functions().filter_map(Cfg::of).flat_map(|cfg| cfg.loops()) {
        if !ll.loop_has_properties(body.latch) {
            ll.set_loop_property(&[body.latch], Unroll::Once);
            count += 1;
        }
    }
    count
}

/// Returns how many it has marked.
fn mark_loops<'ll>(ll: &Emitter<'_, 'll>, machine: &Machine, cfg: &Cfg<'ll>) -> usize {
    let loops = cfg.loops();
    let size = |body: &Loop<'ll>| body.instructions().into_iter().map(weight).sum::<u64>();
    let used: u64 =
        cfg.blocks.iter().flat_map(|block| block.get_instructions()).map(|at| weight(at.into())).sum();
    let (mut budget, mut marked) = (FUNCTION_BUDGET.saturating_sub(used), Vec::new());
    for body in &loops {
        let is_within_marked = marked.iter().any(|outer: &&Loop<'ll>| outer.blocks.contains(&body.header));
        if is_within_marked
            || ll.loop_has_properties(body.latch)
            || !(steps_through_array(machine, body) || steps_through_levels(body))
        {
            continue;
        }
        let Some(iterations) = trip_count(ll, machine, cfg, body) else { continue };
        // An inner loop will be unrolled next. One whose count varies is taken to be a triangle.
        let inner =
            loops.iter().filter(|inner| inner.header != body.header && body.blocks.contains(&inner.header));
        let repeated =
            inner.map(|inner| size(inner) * trip_count(ll, machine, cfg, inner).unwrap_or(iterations / 2));
        let cost = iterations * (size(body) + repeated.sum::<u64>());
        if cost <= budget.min(LOOP_BUDGET) {
            budget -= cost;
            ll.set_loop_property(&[body.latch], Unroll::Fully);
            marked.push(body);
        }
    }
    marked.len()
}

/// About how many instructions this will be. A GPU has no division, so that is a routine.
fn weight(instruction: Node<'_>) -> u64 {
    match (instruction.opcode(), instruction.as_value()) {
        (Some(Op::UDiv | Op::SDiv | Op::URem | Op::SRem), Some(Value::IntValue(result))) => {
            match result.get_type().get_bit_width() {
                65.. => 100,
                _ if instruction.operand(1).as_constant().is_some() => 3,
                _ => 20,
            }
        }
        (Some(Op::Call), _) if !instruction.calls("llvm.") => 5,
        _ => 1,
    }
}

fn trip_count<'ll>(
    ll: &Emitter<'_, 'll>,
    machine: &Machine,
    cfg: &Cfg<'ll>,
    body: &Loop<'ll>,
) -> Option<u64> {
    let bound = Induction::new(ll, machine, body).bound(cfg)?;
    // A counter that steps over its limit goes on for far longer, and LLVM would unroll all of that.
    Node::from(bound.premise).as_constant().filter(|&holds| holds != 0)?;
    let last = Node::from(bound.iteration).as_constant()?;
    u64::try_from(last).ok().filter(|&last| last < LOOP_BUDGET).map(|last| last + 1)
}

/// Whether the loop uses a small stack slot at an address that only counters decide, its own among them.
fn steps_through_array<'ll>(machine: &Machine, body: &Loop<'ll>) -> bool {
    let address = |access: Node<'ll>| match access.opcode()? {
        Op::Load => Some(access.operand(0)),
        Op::Store => Some(access.operand(1)),
        _ => None,
    };
    body.instructions().into_iter().filter_map(address).any(|address| {
        let (mut seen, mut pending) = (FxHashSet::default(), vec![address]);
        let (mut has_array, mut has_counter) = (false, false);
        while let Some(value) = pending.pop() {
            match value.opcode() {
                _ if !seen.insert(value) || value.as_value().is_some_and(|value| value.is_const()) => {}
                Some(Op::Alloca) if machine.slot_bytes(value) <= Some(MAX_ARRAY_BYTES) => has_array = true,
                None | Some(Op::Alloca | Op::Call) => return false,
                _ if seen.len() > 64 => return false,
                Some(opcode) => {
                    has_counter |= opcode == Op::Phi && value.block() == Some(body.header);
                    pending.extend(value.operands());
                }
            }
        }
        has_array && has_counter
    })
}

/// Whether the loop has a barrier, and shifts by its counter.
fn steps_through_levels(body: &Loop<'_>) -> bool {
    let instructions = body.instructions();
    let follows_counter = |amount: Node<'_>| {
        let steps = std::iter::successors(Some(amount), |step| {
            matches!(step.opcode(), Some(Op::Add | Op::And | Op::ZExt | Op::Trunc)).then(|| step.operand(0))
        });
        steps
            .last()
            .is_some_and(|first| first.opcode() == Some(Op::Phi) && first.block() == Some(body.header))
    };
    let shifts = |node: &Node<'_>| {
        matches!(node.opcode(), Some(Op::Shl | Op::LShr)) && follows_counter(node.operand(1))
    };
    instructions.iter().any(|&node| is_barrier(node)) && instructions.iter().any(shifts)
}
