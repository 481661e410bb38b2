//! What a value of some type may hold.

use rustc_data_structures::fx::FxIndexSet;
use rustc_middle::ty::{self, Ty, TyCtxt};

/// A type that recurses through a pointer, with other arguments each time, has parts without end.
const MOST_PARTS: usize = 10_000;

/// Whether the type holds, or points to by `&mut`, an enum with fields that a buffer may hold.
///
/// The host reads buffers after a panic. With `noalias` LLVM takes a store for dead if only a panic comes before
/// the next, which would leave a new tag on an old payload.
pub(crate) fn may_tear<'tcx>(tcx: TyCtxt<'tcx>, ty: Ty<'tcx>) -> bool {
    let is_tagged = |ty: Ty<'tcx>| match ty.kind() {
        ty::Adt(adt, _) => adt.is_enum() && !adt.is_payloadfree() && adt.repr().inhibit_enum_layout_opt(),
        kind => matches!(kind, ty::Dynamic(..)),
    };
    any_part(tcx, ty, is_tagged, |ty| match *ty.kind() {
        ty::Ref(_, pointee, ty::Mutability::Mut) if pointee.is_unpin(tcx, typing_env()) => vec![pointee],
        _ => Vec::new(),
    })
}

/// Whether safe code could store a reference in a value of the type. One that holds it as a raw pointer or an
/// integer names it in a `PhantomData`.
pub(crate) fn may_keep_reference<'tcx>(tcx: TyCtxt<'tcx>, ty: Ty<'tcx>) -> bool {
    let is_reference = |ty: Ty<'tcx>| matches!(ty.kind(), ty::Ref(..) | ty::Dynamic(..));
    any_part(tcx, ty, is_reference, |ty| match *ty.kind() {
        ty::RawPtr(pointee, _) => vec![pointee],
        ty::Adt(_, arguments) => arguments.types().collect(),
        ty::FnPtr(signature, _) => {
            tcx.instantiate_bound_regions_with_erased(signature).inputs_and_output.to_vec()
        }
        _ => Vec::new(),
    })
}

fn typing_env<'tcx>() -> ty::TypingEnv<'tcx> {
    ty::TypingEnv::fully_monomorphized()
}

/// Searches the type, its fields, and what `beyond` gives for each of them.
fn any_part<'tcx>(
    tcx: TyCtxt<'tcx>,
    ty: Ty<'tcx>,
    test: impl Fn(Ty<'tcx>) -> bool,
    beyond: impl Fn(Ty<'tcx>) -> Vec<Ty<'tcx>>,
) -> bool {
    let (mut parts, mut next) = (FxIndexSet::from_iter([ty]), 0);
    while let Some(&ty) = parts.get_index(next) {
        if test(ty) || next == MOST_PARTS {
            return true;
        }
        match *ty.kind() {
            ty::Adt(adt, arguments) => parts.extend(
                adt.all_fields()
                    .map(|field| tcx.normalize_erasing_regions(typing_env(), field.ty(tcx, arguments))),
            ),
            ty::Array(element, _) | ty::Slice(element) | ty::Pat(element, _) => _ = parts.insert(element),
            ty::Tuple(fields) => parts.extend(fields),
            ty::Closure(_, arguments) => parts.extend(arguments.as_closure().upvar_tys()),
            ty::Coroutine(..) | ty::CoroutineClosure(..) => return true,
            _ => {}
        }
        parts.extend(beyond(ty));
        next += 1;
    }
    false
}
