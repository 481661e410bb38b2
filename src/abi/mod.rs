//! The calling conventions of kernels and of `extern "C"` functions; `docs/abi.md` has the rules.
//!
//! rustc's own classifier for NVPTX panics on alignments above 16, so it is never called
//! (<https://github.com/Rust-GPU/rust-cuda/issues/387>). Each signature is laid out under the Rust ABI, which gives
//! the layouts and pointer attributes, and `classify` then decides how every argument travels.

mod classify;
mod closures;
pub(crate) mod contents;
pub(crate) mod in_place;
pub(crate) mod kernel;
pub(crate) mod layouts;
mod lower;
pub(crate) mod typed;

use rustc_abi::{CanonAbi, ExternAbi};
use rustc_interface::DEFAULT_QUERY_PROVIDERS;
use rustc_middle::ty::layout::{FnAbiError, LayoutCx};
use rustc_middle::ty::{self, Instance, InstanceKind, PseudoCanonicalInput, ShimKind, Ty, TyCtxt};
use rustc_middle::util::Providers;
use rustc_target::callconv::FnAbi;
use rustc_target::spec::AbiMap;

/// Marks the functions and calls whose signature other languages may rely on.
pub(crate) const C_ABI_ATTRIBUTE: &str = "ptx-c-abi";

type Query<'tcx, Callee> = PseudoCanonicalInput<'tcx, (Callee, &'tcx ty::List<Ty<'tcx>>)>;
type Answer<'tcx> = Result<&'tcx FnAbi<'tcx, Ty<'tcx>>, &'tcx FnAbiError<'tcx>>;

pub(crate) fn provide(providers: &mut Providers) {
    providers.queries.fn_abi_of_fn_ptr = of_fn_pointer;
    providers.queries.fn_abi_of_instance_no_deduced_attrs = of_instance;
    providers.queries.symbol_name = typed::symbol_name;
}

/// The ABI of LLVM's intrinsics bypasses rustc's classifier too.
fn is_ours(abi: ExternAbi) -> bool {
    !abi.is_rustic_abi() && abi != ExternAbi::LlvmIntrinsic
}

fn of_fn_pointer<'tcx>(tcx: TyCtxt<'tcx>, query: Query<'tcx, ty::PolyFnSig<'tcx>>) -> Answer<'tcx> {
    let (signature, extra_args) = query.value;
    if !is_ours(signature.abi()) {
        return (DEFAULT_QUERY_PROVIDERS.queries.fn_abi_of_fn_ptr)(tcx, query);
    }
    adjust(tcx, query.typing_env, tcx.instantiate_bound_regions_with_erased(signature), extra_args)
}

fn of_instance<'tcx>(tcx: TyCtxt<'tcx>, query: Query<'tcx, Instance<'tcx>>) -> Answer<'tcx> {
    let (instance, extra_args) = query.value;
    let signature = match *instance.ty(tcx, query.typing_env).kind() {
        ty::FnDef(def_id, args) => {
            args.no_bound_vars().map(|args| tcx.fn_sig(def_id).instantiate(tcx, args).skip_norm_wip())
        }
        _ => None,
    };
    let Some(signature) = signature.filter(|signature| is_ours(signature.abi())) else {
        return (DEFAULT_QUERY_PROVIDERS.queries.fn_abi_of_instance_no_deduced_attrs)(tcx, query);
    };
    let mut signature = tcx.instantiate_bound_regions_with_erased(signature);
    // Through a vtable the receiver is a thin pointer, whatever the method's signature says.
    let receiver = match instance.def {
        InstanceKind::Virtual(..) => Some(tcx.types.unit),
        InstanceKind::Shim(ShimKind::VTable(..)) => Some(signature.inputs()[0]),
        _ => None,
    };
    if let Some(pointee) = receiver {
        let rest = signature.inputs_and_output.iter().skip(1);
        signature.inputs_and_output =
            tcx.mk_type_list_from_iter([Ty::new_mut_ptr(tcx, pointee)].into_iter().chain(rest));
    }
    adjust(tcx, query.typing_env, signature, extra_args)
}

fn adjust<'tcx>(
    tcx: TyCtxt<'tcx>,
    typing_env: ty::TypingEnv<'tcx>,
    signature: ty::FnSig<'tcx>,
    extra_args: &[Ty<'tcx>],
) -> Answer<'tcx> {
    let inputs: Vec<Ty<'tcx>> = [signature.inputs(), extra_args].concat();
    let as_rust = tcx.mk_fn_sig_rust_abi(inputs, signature.output(), signature.safety());
    let query = typing_env.as_query_input((ty::Binder::dummy(as_rust), ty::List::empty()));
    let mut abi = (DEFAULT_QUERY_PROVIDERS.queries.fn_abi_of_fn_ptr)(tcx, query)?.clone();
    abi.c_variadic = signature.c_variadic();
    abi.fixed_count = signature.inputs().len() as u32;
    abi.can_unwind = false;
    abi.conv =
        AbiMap::from_target(&tcx.sess.target).canonize_abi(signature.abi(), signature.c_variadic()).unwrap();
    let cx = LayoutCx::new(tcx, typing_env);
    match abi.conv {
        CanonAbi::GpuKernel => classify::kernel(&cx, &mut abi),
        _ => classify::device_function(&cx, &mut abi),
    }
    Ok(tcx.arena.alloc(abi))
}
