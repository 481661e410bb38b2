//! What `#[kernel]` tells the backend about an entry.
//!
//! The last parameter's type is `ptx_device`'s `Trailer<K, R>`, and the constants of `K`'s `Signature` say the rest.

use ptx_abi::Typed;
use rustc_abi::ExternAbi;
use rustc_hir::def::DefKind;
use rustc_interface::DEFAULT_QUERY_PROVIDERS;
use rustc_middle::mir::interpret::GlobalId;
use rustc_middle::ty::consts::ConstExt;
use rustc_middle::ty::{self, GenericArg, Instance, Ty, TyCtxt};
use rustc_span::{DUMMY_SP, Symbol};

use super::closures::erase_unused;
use super::layouts::type_name;
use crate::context::recorded_path;

/// Starts the name of `K` for a generic kernel.
const GENERIC_PREFIX: &str = "__kernel_";

pub(crate) struct Declaration {
    pub(crate) typed: Typed,
    max_registers: u32,
    min_blocks: u32,
}

impl Declaration {
    /// `None` for a plain `extern "ptx-kernel"` function, and after an error in one of its constants.
    pub(crate) fn of<'tcx>(tcx: TyCtxt<'tcx>, entry: Instance<'tcx>, symbol: &str) -> Option<Self> {
        let signature = signature_of(tcx, entry)?;
        let shape: Vec<u32> = numbers(tcx, "ptx_shape", signature)?.into_iter().map(|n| n as u32).collect();
        let [x, y, z, dimensions, max_registers, min_blocks, cluster_x, cluster_y, cluster_z] = shape[..]
        else {
            return None;
        };
        let layouts = numbers(tcx, "ptx_layouts", signature)?;
        let layouts = layouts.iter().map(|layout| format!("{layout:016x}")).collect();
        let mut typed = Typed::new(symbol.to_owned(), layouts, (x != 0).then_some([x, y, z]), dimensions);
        typed.cluster = (cluster_x != 0).then_some([cluster_x, cluster_y, cluster_z]);
        if let Some(name) = instance_name(tcx, signature) {
            let pattern = rustc_const_eval::util::type_name(tcx, erase_unused(tcx, signature));
            (typed.name, typed.instance) = (name, Some(pattern));
        }
        Some(Self { typed, max_registers, min_blocks })
    }

    /// LLVM's attributes for PTX's `.reqntid`, `.maxnreg`, `.minnctapersm`, and from sm_90 `.reqnctapercluster`.
    pub(crate) fn launch_bounds(&self) -> impl Iterator<Item = (&'static str, String)> {
        let stated = |key, number: u32| (number != 0).then(|| (key, number.to_string()));
        let bounds = [
            self.typed.block.map(|[x, y, z]| ("nvvm.reqntid", format!("{x},{y},{z}"))),
            self.typed.cluster.map(|[x, y, z]| ("nvvm.cluster_dim", format!("{x},{y},{z}"))),
            stated("nvvm.maxnreg", self.max_registers),
            stated("nvvm.minctasm", self.min_blocks),
        ];
        bounds.into_iter().flatten()
    }
}

/// Gives an instance of a generic kernel a symbol that a profiler's user can read, and that is the same in every
/// crate which instantiates it.
pub(super) fn symbol_name<'tcx>(tcx: TyCtxt<'tcx>, instance: Instance<'tcx>) -> ty::SymbolName<'tcx> {
    let ours = || {
        let signature = signature_of(tcx, instance)?;
        let name = instance_name(tcx, signature)?;
        let words: Vec<&str> =
            name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let [code, own] =
            [erase_unused(tcx, signature), signature].map(|ty| tcx.type_id_hash(ty).as_u128() as u32);
        Some(format!("{}${code:08x}{own:08x}", words.join("_")))
    };
    match ours() {
        Some(name) => ty::SymbolName::new(tcx, &name),
        None => (DEFAULT_QUERY_PROVIDERS.queries.symbol_name)(tcx, instance),
    }
}

/// The part of an instance's symbol that is the same for all that have the same code.
pub(crate) fn code_of(symbol: &str) -> &str {
    &symbol[..symbol.len() - 8]
}

pub(super) fn is_item(tcx: TyCtxt<'_>, name: &str, ty: Ty<'_>) -> bool {
    ty.ty_adt_def().is_some_and(|adt| tcx.is_diagnostic_item(Symbol::intern(name), adt.did()))
}

fn signature_of<'tcx>(tcx: TyCtxt<'tcx>, entry: Instance<'tcx>) -> Option<Ty<'tcx>> {
    let ty::InstanceKind::Item(function) = entry.def else { return None };
    (tcx.def_kind(function) == DefKind::Fn).then_some(())?;
    let function = tcx.fn_sig(function);
    (function.skip_binder().abi() == ExternAbi::PtxKernel).then_some(())?;
    let trailer = *function.instantiate(tcx, entry.args).skip_norm_wip().skip_binder().inputs().last()?;
    let ty::Adt(_, arguments) = trailer.kind() else { return None };
    is_item(tcx, "ptx_trailer", trailer).then(|| arguments.type_at(0))
}

/// Evaluates the array or the slice that is this constant of `Signature`.
fn numbers<'tcx>(tcx: TyCtxt<'tcx>, constant: &str, signature: Ty<'tcx>) -> Option<Vec<u64>> {
    let (constant, env) =
        (tcx.get_diagnostic_item(Symbol::intern(constant))?, ty::TypingEnv::fully_monomorphized());
    let instance = Instance::expect_resolve(tcx, env, constant, tcx.mk_args(&[signature.into()]), DUMMY_SP);
    let tree =
        tcx.const_eval_global_id_for_typeck(env, GlobalId { instance, promoted: None }, DUMMY_SP).ok()?;
    let number = |leaf: ty::Const<'tcx>| Some(leaf.try_to_leaf()?.to_bits_unchecked() as u64);
    tree.ok()?.try_to_branch()?.iter().map(number).collect()
}

/// As in `map<f32, closure at src/main.rs:12>`. `None` unless the kernel is generic and lists no instances.
fn instance_name<'tcx>(tcx: TyCtxt<'tcx>, signature: Ty<'tcx>) -> Option<String> {
    let ty::Adt(marker, arguments) = signature.kind() else { return None };
    let marker = tcx.item_name(marker.did());
    let kernel = marker.as_str().strip_prefix(GENERIC_PREFIX)?;
    let show = |argument: GenericArg<'tcx>| match argument.as_type().map(|ty| (ty, ty.kind())) {
        None => Some(argument.to_string()),
        // The `Captured` that makes it is an argument too.
        Some((_, ty::Closure(..))) => None,
        Some((ty, ty::Adt(_, parts))) if is_item(tcx, "ptx_closure", ty) => {
            let ty::Closure(closure, _) = parts.types().last()?.kind() else { return None };
            let place = tcx.sess.source_map().lookup_char_pos(tcx.def_span(*closure).lo());
            Some(format!("closure at {}:{}", short_path(&recorded_path(&place.file)), place.line))
        }
        Some((ty, _)) => Some(type_name(ty)),
    };
    Some(format!("{kernel}<{}>", arguments.iter().filter_map(show).collect::<Vec<_>>().join(", ")))
}

/// The last folder and the file, which do not depend on where the package lies.
fn short_path(path: &str) -> &str {
    path.rmatch_indices('/').nth(1).map_or(path, |(slash, _)| &path[slash + 1..])
}
