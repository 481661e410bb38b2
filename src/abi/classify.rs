//! Decides how each argument travels, by NVIDIA's guide to PTX interoperability.

use rustc_abi::{Align, BackendRepr, Reg, RegKind, Size};
use rustc_middle::ty::layout::{LayoutCx, TyAndLayout};
use rustc_middle::ty::{self, Ty};
use rustc_target::callconv::{ArgAbi, ArgAttribute, ArgAttributes, FnAbi, IndirectMode, PassMode, Uniform};

/// The widest integer that an aggregate result is split into.
pub(super) const WIDEST_RESULT_UNIT: u64 = 8;

/// `ptxas` refuses more than 128 on a `.func`. A type that needs more is copied on arrival.
pub(super) fn call_align(layout: TyAndLayout<'_>) -> Align {
    layout.align.abi.min(Align::from_bytes(128).expect("a power of two"))
}

enum Class {
    /// Takes no slot.
    Empty,
    /// A `.param` of the scalar's own type.
    Scalar,
    /// One `.param .align A .b8 [N]`.
    Aggregate,
    /// Has no C twin and no size, so it stays behind a pointer.
    Unsized,
}

fn class_of<'tcx>(cx: &LayoutCx<'tcx>, layout: TyAndLayout<'tcx>) -> Class {
    if layout.is_unsized() {
        return Class::Unsized;
    }
    if layout.is_zst() {
        return Class::Empty;
    }
    if !matches!(layout.backend_repr, BackendRepr::Scalar(_)) {
        return Class::Aggregate;
    }
    // rustc also keeps `struct One(u8)` and `(u8,)` in a register, but to C they are aggregates.
    match layout.ty.kind() {
        ty::Adt(adt, _) if adt.repr().transparent() => {
            layout.non_1zst_field(cx).map_or(Class::Scalar, |(_, field)| class_of(cx, field))
        }
        ty::Adt(adt, _) if adt.is_enum() || adt.is_box() => Class::Scalar,
        ty::Adt(..)
        | ty::Tuple(_)
        | ty::Array(..)
        | ty::Closure(..)
        | ty::CoroutineClosure(..)
        | ty::Coroutine(..) => Class::Aggregate,
        _ => Class::Scalar,
    }
}

/// LLVM's `byval`: the bytes themselves, padding included, which a union may be using.
fn pass_bytes<'tcx>(arg: &mut ArgAbi<'tcx, Ty<'tcx>>, align: Align) {
    let attrs = ArgAttributes { pointee_align: Some(align), ..ArgAttributes::new() };
    arg.mode =
        PassMode::Indirect { attrs, meta_attrs: None, address_space: None, mode: IndirectMode::OnStack };
}

pub(super) fn kernel<'tcx>(cx: &LayoutCx<'tcx>, abi: &mut FnAbi<'tcx, Ty<'tcx>>) {
    for arg in &mut abi.args {
        match (class_of(cx, arg.layout), &mut arg.mode) {
            (Class::Aggregate, _) => pass_bytes(arg, arg.layout.align.abi),
            // Every thread gets the same `&mut`, so it is anything but unique.
            (Class::Scalar, PassMode::Direct(attrs)) if !attrs.contains(ArgAttribute::ReadOnly) => {
                attrs.regular.remove(ArgAttribute::NoAlias);
            }
            (Class::Scalar | Class::Empty | Class::Unsized, _) => {}
        }
    }
}

pub(super) fn device_function<'tcx>(cx: &LayoutCx<'tcx>, abi: &mut FnAbi<'tcx, Ty<'tcx>>) {
    for arg in &mut abi.args {
        match class_of(cx, arg.layout) {
            Class::Aggregate => pass_bytes(arg, call_align(arg.layout)),
            Class::Scalar => arg.extend_integer_width_to(32),
            Class::Empty | Class::Unsized => {}
        }
    }
    match class_of(cx, abi.ret.layout) {
        // LLVM has no `byval` for results. An array of integers as wide as the alignment prints
        // as the same `.param`, and `lower` states an alignment that no integer has.
        Class::Aggregate => {
            let size = Size::from_bytes(abi.ret.layout.align.bytes().min(WIDEST_RESULT_UNIT));
            abi.ret.cast_to(Uniform::consecutive(Reg { kind: RegKind::Integer, size }, abi.ret.layout.size));
        }
        Class::Scalar => abi.ret.extend_integer_width_to(32),
        Class::Empty | Class::Unsized => {}
    }
}
