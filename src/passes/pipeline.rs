//! The passes of a link, in order.

use std::mem::take;

use rustc_session::config::OptLevel;

use super::builtins::{
    architecture, barriers, block_facts, coordinates, hidden_state, large_shared, panics, scoped_atomics,
    spaces, stack_checks, stopping, unroll_hints, warpgroup,
};
use super::legalize::{
    self, acquire_loads, aliasing, atomics, coherent_loads, constant_addresses, debug_registers,
    nan_payloads, narrow_indices, variables,
};
use super::manager::Link;
use super::optimize::bounds_checks::{
    cold_paths, crowds, merge_checks, share_panics, share_traps, slice_lengths, version_loops,
};
use super::optimize::idioms::{byte_products, carries, conversions, wide_products};
use super::optimize::loops::{selects, step_by, strides, unrolling};
use super::optimize::memory::{addresses, alignment, copies, global_pointers, invariant_loads, views};
use super::optimize::ptxas::{comparisons, descriptor, products};
use super::optimize::specialize::{self, coarsen, divisions, hoist_checks, narrow};
use super::optimize::{fusion, inlining, size};
use crate::config::Config;

/// After each of the first two, the link looks for what a GPU cannot do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    /// Before any inlining, while each builtin is still in the function that stands for it.
    Lower,
    Optimize,
    /// No pass of LLVM's that might undo these runs afterwards.
    Legalize,
}

pub(super) struct Pass {
    pub(super) name: &'static str,
    pub(super) is_optional: bool,
    pub(super) applies: fn(&Config) -> bool,
    pub(super) action: Action,
}

pub(super) enum Action {
    /// Returns how many changes it has made.
    Ours(fn(&mut Link<'_, '_>) -> usize),
    /// As for `opt -passes`. `{level}` stands for `O3` or the like.
    Llvm(&'static str),
    /// Likewise, but with LLVM's default costs, in which no branch is thought to diverge.
    LlvmAsForCpu(&'static str),
    /// Cleans up after the named passes, if any of them has changed something.
    LlvmAfter(&'static [&'static str], &'static str),
}

const fn required(name: &'static str, applies: fn(&Config) -> bool, action: Action) -> Pass {
    Pass { name, is_optional: false, applies, action }
}

const fn optional(name: &'static str, applies: fn(&Config) -> bool, action: Action) -> Pass {
    Pass { name, is_optional: true, applies, action }
}

fn always(_: &Config) -> bool {
    true
}

fn optimized(config: &Config) -> bool {
    config.opt_level != OptLevel::No
}

fn for_speed(config: &Config) -> bool {
    matches!(config.opt_level, OptLevel::More | OptLevel::Aggressive)
}

/// A later device link would settle the registers of a second entry.
fn specializing(config: &Config) -> bool {
    for_speed(config) && !config.relocatable
}

fn for_size(config: &Config) -> bool {
    matches!(config.opt_level, OptLevel::Size | OptLevel::SizeMin)
}

/// Rust's iterators pass each element in an `Option`, and only jump threading sees through that. LLVM
/// skips it for a GPU. It never copies a convergent call.
const SIMPLIFY_ITERATORS: &str = "cgscc(inline,function-attrs,function(sroa,\
    early-cse<memssa>,jump-threading,correlated-propagation,simplifycfg,instcombine<no-verify-fixpoint>))";
const UNOPTIMIZED: &str = "always-inline,function(lower-constant-intrinsics,sroa,simplifycfg),globaldce";
const CLEAN_UP_IDIOMS: &str = "always-inline,function(instcombine<no-verify-fixpoint>,simplifycfg),globaldce";
const CLEAN_UP_STACK_CHECKS: &str = "always-inline,globaldce,deadargelim,function(adce)";

use Action::{Llvm, LlvmAfter, LlvmAsForCpu, Ours};

#[rustfmt::skip]
pub(super) const PIPELINE: [(Stage, &[Pass]); 3] = [
    (Stage::Lower, &[
        required("lower-architecture", always, Ours(|l| architecture::answer(&l.ll, l.config.arch))),
        required("lower-scoped-atomics", always, Ours(|l| scoped_atomics::build(&l.ll))),
        required("lower-wgmma", always, Ours(|l| warpgroup::lower(&l.ll, l.config.is_debug()))),
        required("number-barriers", always, Ours(|l| barriers::number(&l.ll, &mut l.refused))),
        required("allocate-shared", always, Ours(|l| spaces::allocate_shared(&l.ll, &mut l.refused))),
        required("lower-shared-addresses", always, Ours(|l| spaces::convert_addresses(&l.ll))),
        required("lower-unroll-hints", always, Ours(|l| unroll_hints::mark_loops(&l.ll, l.machine))),
        required("lower-coordinates", |c| !specializing(c), Ours(|l| coordinates::lower(&l.ll))),
        optional("keep-coordinates", specializing, Ours(|l| coordinates::make_pure(&l.ll))),
    ]),
    (Stage::Optimize, &[
        required("llvm-globaldce", always, Llvm("globaldce")),
        required("configure-panics", always, Ours(|l| panics::configure(&l.ll, l.machine, l.config.panics))),
        required("check-stack", always, Ours(|l| stack_checks::insert(&l.ll))),
        required("pass-hidden-state", always, Ours(|l| hidden_state::pass_along(&l.ll))),
        required("drop-noalias", always, Ours(|l| aliasing::withdraw_across_barriers(l.ll.module))),
        optional("allow-fusion", |c| c.fmad, Ours(|l| fusion::allow(l.ll.module))),
        optional("prefer-size", for_size, Ours(|l| size::prefer(&l.ll, l.config.opt_level))),
        optional("inline-panics", optimized, Ours(|l| inlining::let_panics_inline(l.ll.module))),
        // libdevice's questions about the target must be answered before any pass can merge two of them.
        required("llvm-reflect", always, Llvm("nvvm-reflect")),
        optional("outline-checks", optimized, Ours(|l| crowds::outline(&l.ll, l.machine))),
        optional("llvm-simplify-iterators", optimized, LlvmAsForCpu(SIMPLIFY_ITERATORS)),
        optional("fold-iterator-selects", optimized, Ours(|l| selects::fold(&l.ll))),
        optional("restrain-inlining", optimized, Ours(|l| inlining::restrain_where_calls_remain(&l.ll))),
        optional("outline-checks", optimized, Ours(|l| crowds::outline(&l.ll, l.machine))),
        optional("simplify-views", for_speed, Ours(|l| views::simplify(&l.ll, l.machine))),
        // With a bound on the threads, LLVM would give the trip count of `step_by` other forms.
        optional("simplify-step-by", specializing, Ours(|l| step_by::drop_divisions(&l.ll, l.machine, specialize::entry::candidates(l.ll.module)))),
        optional("specialize", specializing, Ours(|l| specialize::entry::make(&l.ll, l.machine, &mut l.entries))),
        required("lower-coordinates", specializing, Ours(|l| coordinates::lower(&l.ll))),
        // LLVM's `indvars` rewrites the checks in a loop past recognition. Unrolling shows more of them later.
        optional("hoist-checks", specializing, Ours(|l| hoist_checks::hoist(&l.ll, l.machine, &mut l.entries))),
        optional("llvm-pre-link", optimized, Llvm("thinlto-pre-link<{level}>")),
        optional("prune-stack-checks", optimized, Ours(|l| stack_checks::prune(&l.ll, false))),
        required("state-block-facts", always, Ours(|l| block_facts::state(&l.ll))),
        required("llvm-unoptimized", |c| !optimized(c), Llvm(UNOPTIMIZED)),
        optional("llvm-rotate-loops", optimized, LlvmAsForCpu("function(jump-threading,simplifycfg,loop(loop-rotate))")),
        required("compare-barriers", always, Ours(|l| barriers::decide_comparisons(&l.ll))),
        required("llvm-fold-comparisons", always, LlvmAfter(&["compare-barriers"], "function(simplifycfg),globaldce")),
        optional("unroll-for-sroa", for_speed, Ours(|l| unrolling::unroll_for_sroa(&l.ll, l.machine))),
        optional("bound-slice-lengths", for_speed, Ours(|l| slice_lengths::bound(&l.ll))),
        optional("simplify-step-by", for_speed, Ours(|l| step_by::drop_divisions(&l.ll, l.machine, l.ll.module.get_functions().collect()))),
        optional("hoist-checks", specializing, Ours(|l| hoist_checks::hoist(&l.ll, l.machine, &mut l.entries))),
        optional("align-buffers", specializing, Ours(|l| specialize::alignment::align_buffers(&l.ll, l.machine, &mut l.entries))),
        optional("narrow-indices", specializing, Ours(|l| narrow::narrow(&l.ll, l.machine, &mut l.entries))),
        optional("divide-by-reciprocals", specializing, Ours(|l| divisions::multiply(&l.ll, &mut l.entries))),
        optional("coarsen-threads", specializing, Ours(|l| coarsen::coarsen(&l.ll, l.machine, &mut l.entries))),
        required("finish-specialized", specializing, Ours(|l| specialize::finish(&l.ll, take(&mut l.entries)))),
        optional("version-loops", for_speed, Ours(|l| version_loops::version(&l.ll, l.machine))),
        optional("reduce-strides", for_speed, Ours(|l| strides::step_pointers(&l.ll, l.machine))),
        optional("unroll-once", for_speed, Ours(|l| unrolling::only_once(&l.ll))),
        // Once all is inlined, the loads through a kernel's references can be seen for what they are.
        optional("mark-invariant-loads", optimized, Ours(|l| invariant_loads::mark(&l.ll, l.machine))),
        optional("separate-views", optimized, Ours(|l| views::separate(&l.ll))),
        required("llvm-default", optimized, Llvm("default<{level}>")),
        optional("prune-stack-checks", optimized, Ours(|l| stack_checks::prune(&l.ll, true))),
        optional("llvm-inline-stack-checks", optimized, LlvmAfter(&["prune-stack-checks"], CLEAN_UP_STACK_CHECKS)),
        required("inline-checks", optimized, Ours(|l| crowds::inline(&l.ll, l.machine))),
        // With line tables, each trap keeps the line of its check.
        optional("share-traps", |c| for_speed(c) && (!c.line_info || c.inspect), Ours(|l| share_traps::share(l.ll.module))),
        optional("bound-slice-lengths", for_speed, Ours(|l| slice_lengths::bound(&l.ll))),
        optional("merge-checks", for_speed, Ours(|l| merge_checks::merge(&l.ll, l.machine))),
        optional("widen-copies", for_speed, Ours(|l| copies::widen(&l.ll))),
        optional("chain-carries", for_speed, Ours(|l| carries::chain(&l.ll))),
        optional("chain-products", for_speed, Ours(|l| wide_products::chain_carries(&l.ll, l.machine))),
        optional("llvm-clean-up", for_speed, LlvmAfter(&["widen-copies", "chain-carries", "chain-products"], CLEAN_UP_IDIOMS)),
        optional("mark-invariant-loads", optimized, Ours(|l| invariant_loads::mark(&l.ll, l.machine))),
        optional("sink-stores", for_speed, Ours(|l| views::sink_stores(&l.ll))),
        required("lower-stack-pointers", always, Ours(|l| stack_checks::lower_pointers(&l.ll))),
        required("place-shared", always, Ours(|l| spaces::place_variables(&l.ll))),
        required("move-large-shared", always, Ours(|l| large_shared::move_to_dynamic(&l.ll, l.machine))),
    ]),
    (Stage::Legalize, &[
        required("stop-waiters", always, Ours(|l| stopping::insert_checks(&l.ll, l.machine))),
        required("lower-exits", always, Ours(|l| panics::lower_exits(&l.ll))),
        required("lower-global-pointers", always, Ours(|l| panics::lower_global_pointers(&l.ll))),
        optional("mark-global-pointers", optimized, Ours(|l| global_pointers::mark(&l.ll))),
        required("keep-addresses-generic", optimized, Ours(|l| constant_addresses::keep_generic(&l.ll))),
        optional("llvm-infer-address-spaces", optimized, Llvm("function(infer-address-spaces)")),
        required("lower-atomics", always, Ours(|l| atomics::lower(&l.ll))),
        optional("llvm-inline-atomics", optimized, LlvmAfter(&["lower-atomics"], "always-inline,globaldce")),
        optional("raise-alignment", for_speed, Ours(|l| alignment::raise_all(&l.ll, l.machine))),
        required("order-acquire-loads", optimized, Ours(|l| acquire_loads::keep_order(&l.ll))),
        required("hide-narrow-indices", for_speed, Ours(|l| narrow_indices::hide(&l.ll))),
        // The next two need accesses to be vectorized, which NVPTX would do only later.
        optional("llvm-vectorize", for_speed, Llvm("function(load-store-vectorizer,dce)")),
        optional("form-dp4a", for_speed, Ours(|l| byte_products::join(&l.ll))),
        optional("rebuild-addresses", for_speed, Ours(|l| addresses::rebuild(&l.ll, l.machine))),
        optional("llvm-dce", for_speed, Llvm("function(dce)")),
        optional("saturate-conversions", for_speed, Ours(|l| conversions::saturate_in_hardware(&l.ll))),
        optional("form-wide-products", for_speed, Ours(|l| products::widen_last(&l.ll))),
        optional("prevent-min-folding", for_speed, Ours(|l| comparisons::prevent_min_folding(&l.ll))),
        optional("anchor-descriptor", |c| for_speed(c) && c.arch.has_feature("sm_90"), Ours(|l| descriptor::anchor(&l.ll))),
        optional("outline-cold-paths", for_speed, Ours(|l| cold_paths::outline(&l.ll))),
        optional("share-panics", |c| !optimized(c), Ours(|l| share_panics::share(&l.ll))),
        required("assign-barriers", always, Ours(|l| barriers::assign_to_hardware(&l.ll))),
        // nvlink would refuse a kernel with a limit that calls another compiler's function with none.
        required("limit-debug-registers", |c| c.is_debug() && !c.relocatable, Ours(|l| debug_registers::limit(&l.ll))),
        required("keep-nan-payloads", always, Ours(|l| nan_payloads::keep(&l.ll))),
        required("keep-loads-coherent", always, Ours(|l| coherent_loads::keep(l.ll.module))),
        required("legalize-copies", always, Ours(|l| legalize::copies::legalize(&l.ll, l.machine))),
        required("legalize-variables", always, Ours(|l| variables::wrap_odd_scalars(&l.ll))),
        // NVPTX runs the vectorizer too.
        required("hide-narrow-indices", optimized, Ours(|l| narrow_indices::hide(&l.ll))),
    ]),
];

/// Each pass with its stage and, if it is optional, its number for `--limit`, from 1.
pub(super) fn passes() -> impl Iterator<Item = (Stage, &'static Pass, Option<usize>)> {
    let all = PIPELINE.into_iter().flat_map(|(stage, passes)| passes.iter().map(move |pass| (stage, pass)));
    all.scan(0, |number, (stage, pass)| {
        *number += usize::from(pass.is_optional);
        Some((stage, pass, pass.is_optional.then_some(*number)))
    })
}

/// Of several with one name, the last, since an earlier one may be for some kernels only.
pub(super) fn named(name: &str) -> Option<&'static Pass> {
    passes().map(|(_, pass, _)| pass).filter(|pass| pass.name == name).last()
}
