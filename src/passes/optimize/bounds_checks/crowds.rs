//! Bounds LLVM's time for a function with very many checks, by outlining them until it has been optimized.
//!
//! ```text
//! if !(i + 900 < len) { panic(i + 900, len) }  =>  guard(i + 900 < len, i + 900, len)
//! ```
//!
//! Many of LLVM's passes walk all earlier branches, or all exits of a loop, for each instruction, so their time
//! grows with the square of the checks. A call is no branch. The comparison stays in sight, so a check that always
//! passes still goes when the guards are inlined again. It only stops proving others.

use inkwell::attributes::AttributeLoc;
use inkwell::module::Linkage;
use inkwell::values::{FunctionValue, InstructionOpcode as Op};
use rustc_data_structures::fx::{FxHashMap, FxIndexMap};

use super::failure_callee;
use crate::llvm::{self, Emitter, Machine, Node, Value, enum_attribute, kind_id};
use crate::passes::analysis::cfg::{Cfg, Check};

/// The most checks that a loop, or the code outside all loops, may have as branches. A loop with more is too long
/// to be versioned.
const MAX_BRANCHES: usize = 128;
/// How many of a crowd stay branches. An `assert!` that proves the others comes first.
const KEPT: usize = 16;
/// Starts the name of each guard. No symbol of Rust's or of PTX has a space.
const GUARD: &str = "guard of ";

pub(crate) fn outline(ll: &Emitter<'_, '_>, machine: &Machine) -> usize {
    let mut count = 0;
    for function in ll.module.get_functions() {
        let crowd = Cfg::of(function).map(|cfg| excess_checks(&cfg)).unwrap_or_default();
        let outlined = crowd.into_iter().filter_map(|check| call_guard(ll, check)).count();
        if outlined > 0 {
            machine.run_on(function, "simplifycfg<no-speculate-blocks>");
        }
        count += outlined;
    }
    count
}

pub(crate) fn inline(ll: &Emitter<'_, '_>, machine: &Machine) -> usize {
    let mut count = 0;
    for guard in ll.module.get_functions().filter(|&function| Node::from(function).name().starts_with(GUARD))
    {
        guard.remove_enum_attribute(AttributeLoc::Function, kind_id("noinline"));
        guard.add_attribute(AttributeLoc::Function, enum_attribute(ll.context, "alwaysinline", 0));
        count += Node::from(guard).users().len();
    }
    if count > 0 {
        machine.run(ll.module, "always-inline,function(early-cse,simplifycfg)");
    }
    count
}

fn excess_checks<'ll>(cfg: &Cfg<'ll>) -> Vec<Check<'ll>> {
    let checks: Vec<Check<'ll>> = cfg.blocks.iter().filter_map(|&block| cfg.check(block)).collect();
    if checks.len() <= MAX_BRANCHES {
        return Vec::new();
    }
    // A loop comes before those within it, so the innermost one has the last word.
    let loops = cfg.loops().into_iter().enumerate();
    let loop_of: FxHashMap<_, _> =
        loops.flat_map(|(number, body)| body.blocks.into_iter().map(move |block| (block, number))).collect();
    let mut crowds: FxIndexMap<Option<&usize>, Vec<Check<'ll>>> = FxIndexMap::default();
    checks.into_iter().for_each(|check| crowds.entry(loop_of.get(&check.block)).or_default().push(check));
    let crowds = crowds.into_values().filter(|crowd| crowd.len() > MAX_BRANCHES);
    crowds.flat_map(|crowd| crowd.into_iter().skip(KEPT)).collect()
}

/// Only a failure that is one plain call can move into a guard.
fn call_guard<'ll>(ll: &Emitter<'_, 'll>, check: Check<'ll>) -> Option<()> {
    let [call, end] = llvm::contents(check.failure)[..] else { return None };
    let callee = failure_callee(call).filter(|_| end.opcode() == Some(Op::Unreachable))?;

    let branch = llvm::terminator(check.block);
    ll.go_before(branch);
    let fails = ll.binary(Op::Xor, check.condition.value(), ll.constant(ll.int(1), check.passes_if.into()));
    let operands = call.operands().take(callee.count_params() as usize);
    let arguments: Vec<Value<'ll>> = operands.map(Node::value).chain([fails]).collect();
    let name = format!("{GUARD}{}", Node::from(callee).name());
    let guard = ll.module.get_function(&name).unwrap_or_else(|| define_guard(ll, &name, callee, &arguments));
    ll.call_function(guard, &arguments);
    ll.jump(check.next);
    branch.replace_instruction(None);
    Some(())
}

/// Its last parameter says whether to call `callee` with the others. It has no lines, so the call gets that of
/// its check when it is inlined.
fn define_guard<'ll>(
    ll: &Emitter<'_, 'll>,
    name: &str,
    callee: FunctionValue<'ll>,
    arguments: &[Value<'ll>],
) -> FunctionValue<'ll> {
    let guard = ll.module.add_function(name, ll.signature_for(arguments, None), Some(Linkage::Internal));
    for name in ["convergent", "noinline", "nounwind"] {
        guard.add_attribute(AttributeLoc::Function, enum_attribute(ll.context, name, 0));
    }
    let [start, failed, passed] =
        ["start", "failed", "passed"].map(|name| ll.context.append_basic_block(guard, name));
    let ll = Emitter::new(ll.context, ll.module);
    let mut parameters = guard.get_params();
    ll.position_at_end(start);
    ll.branch(parameters.pop().expect("the condition"), failed, passed);
    ll.position_at_end(failed);
    ll.call_function(callee, &parameters).set_call_convention(callee.get_call_conventions());
    ll.unreachable();
    ll.position_at_end(passed);
    ll.ret(None);
    guard
}
