//! What the host and the link step need to know about a kernel's parameters.

use ptx_abi::{Kernel, Param};
use rustc_abi::{BackendRepr, FieldsShape, PointerKind, Size, Variants};
use rustc_middle::ty::layout::{HasTyCtxt, LayoutCx, LayoutOf, TyAndLayout};
use rustc_middle::ty::{self, Instance, Ty, TyCtxt};
use rustc_target::callconv::FnAbi;

use super::layouts::{doc, type_name};
use super::typed::is_item;
use crate::errors;

/// The most that the parameters of one kernel may total, from PTX 8.1.
pub(crate) const PARAM_LIMIT: u64 = 32_764;
/// The same before PTX 8.1.
pub(crate) const OLD_PARAM_LIMIT: u64 = 4096;

/// A parameter attribute: `offset:alignment`, between commas, for each reference whose target cannot
/// change during the launch.
pub(crate) const FROZEN_ATTRIBUTE: &str = "ptx-frozen";
/// Another, of the same form: `offset:limit` for the length of each slice.
pub(crate) const LENGTHS_ATTRIBUTE: &str = "ptx-lengths";
/// `offset:1` for those lengths and the sizes of views, and `offset:0` for any other `usize`.
pub(crate) const SIZES_ATTRIBUTE: &str = "ptx-sizes";
/// `offset:0` for the start of each view, whose buffer no other argument reaches.
pub(crate) const VIEWS_ATTRIBUTE: &str = "ptx-views";
/// `offset:distance` for each value that is read in place. The entry sets a pointer to it, that far on.
pub(crate) const ORIGINS_ATTRIBUTE: &str = "ptx-origins";
/// On each `#[kernel]`, whose launcher is ours.
pub(crate) const TYPED_ATTRIBUTE: &str = "ptx-typed";
/// On a `#[kernel]` that may get a specialized entry, the dimensions that it states.
pub(crate) const SPECIALIZABLE_ATTRIBUTE: &str = "ptx-specializable";

/// The manifest's entry for a kernel. Reports parameters past the limit.
pub(crate) fn describe<'tcx>(
    tcx: TyCtxt<'tcx>,
    instance: Instance<'tcx>,
    abi: &FnAbi<'tcx, Ty<'tcx>>,
    symbol: &str,
) -> Kernel {
    let names = tcx.fn_arg_idents(instance.def_id());
    let mut params = Vec::new();
    let mut total = Size::ZERO;
    for (index, arg) in abi.args.iter().enumerate().filter(|(_, arg)| !arg.is_ignore()) {
        let ident = names.get(index).copied().flatten();
        let name = ident.map_or_else(|| "_".to_owned(), |ident| ident.name.to_string());
        let (size, align) = (arg.layout.size, arg.layout.align.abi);
        let rust_type = type_name(arg.layout.ty);
        let span = ident.map_or_else(|| tcx.def_span(instance.def_id()), |ident| ident.span);
        if arg.layout.is_unsized() {
            errors::unsized_param(tcx.dcx(), span, &rust_type);
        }
        total = total.align_to(align) + size;
        if total.bytes() > PARAM_LIMIT {
            errors::params_too_large(tcx.dcx(), span, symbol, &name, total.bytes(), PARAM_LIMIT);
        }
        params.push(Param::new(name, rust_type, size.bytes(), align.bytes()));
    }
    let mut kernel = Kernel::new(symbol.to_owned(), params);
    kernel.doc = doc(tcx, instance.def_id());
    kernel
}

/// The most bytes that the parameters can take on any architecture. `ptxas` aligns a parameter
/// within the constant bank, where the first one is at some multiple of 16.
pub(crate) fn params_bound(kernel: &Kernel) -> u64 {
    kernel.params.iter().fold(0, |end: u64, param| {
        end.next_multiple_of(param.align.min(16)) + param.align.saturating_sub(16) + param.size
    })
}

/// The name and the text of each attribute that says something of a parameter of this layout.
pub(crate) fn param_facts<'tcx>(tcx: TyCtxt<'tcx>, layout: TyAndLayout<'tcx>) -> Vec<(&'static str, String)> {
    let cx = LayoutCx::new(tcx, ty::TypingEnv::fully_monomorphized());
    let facts = [
        (FROZEN_ATTRIBUTE, in_all_parts(&cx, layout, frozen_offsets)),
        (LENGTHS_ATTRIBUTE, in_all_parts(&cx, layout, length_limits)),
        (SIZES_ATTRIBUTE, in_all_parts(&cx, layout, sizes)),
        (VIEWS_ATTRIBUTE, in_all_parts(&cx, layout, view_starts)),
        (ORIGINS_ATTRIBUTE, in_all_parts(&cx, layout, origins)),
    ];
    let text = |numbers: Numbers| {
        numbers.iter().map(|(offset, number)| format!("{offset}:{number}")).collect::<Vec<_>>().join(",")
    };
    facts
        .into_iter()
        .filter(|(_, numbers)| !numbers.is_empty())
        .map(|(name, numbers)| (name, text(numbers)))
        .collect()
}

/// Offsets within a value, each with a number.
type Numbers = Vec<(u64, u64)>;

/// Asks `of_part`, and where it has no answer goes on to the fields.
fn in_all_parts<'tcx>(
    cx: &LayoutCx<'tcx>,
    layout: TyAndLayout<'tcx>,
    of_part: fn(&LayoutCx<'tcx>, TyAndLayout<'tcx>) -> Option<Numbers>,
) -> Numbers {
    let within = |index: usize| in_all_parts(cx, layout.field(cx, index), of_part);
    let shifted = |numbers: Numbers, index: usize| {
        numbers
            .into_iter()
            .map(move |(offset, number)| (offset + layout.fields.offset(index).bytes(), number))
    };
    of_part(cx, layout).unwrap_or_else(|| match (&layout.fields, &layout.variants) {
        _ if layout.is_zst() || layout.size.bytes() > PARAM_LIMIT => Vec::new(),
        // Where there is no value, the host passes bytes of which all these facts hold.
        _ if is_item(cx.tcx(), "ptx_optional", layout.ty) => {
            let value = layout.ty.walk().nth(1).and_then(|value| cx.layout_of(value.as_type()?).ok());
            value.map_or(Vec::new(), |value| shifted(in_all_parts(cx, value, of_part), 1).collect())
        }
        (FieldsShape::Array { .. }, _) => {
            let element = within(0);
            (0..layout.fields.count()).flat_map(|index| shifted(element.clone(), index)).collect()
        }
        (FieldsShape::Arbitrary { .. }, Variants::Single { .. }) => {
            (0..layout.fields.count()).flat_map(|index| shifted(within(index), index)).collect()
        }
        // What a union or an enum holds is not known until run time.
        _ => Vec::new(),
    })
}

/// The shared references to data without interior mutability, each with the alignment of that data.
fn frozen_offsets<'tcx>(cx: &LayoutCx<'tcx>, layout: TyAndLayout<'tcx>) -> Option<Numbers> {
    let frozen = |offset: u64| {
        let pointee = layout.pointee_info_at(cx, Size::from_bytes(offset))?;
        let is_frozen = matches!(pointee.safe, Some(PointerKind::SharedRef { frozen: true }));
        is_frozen.then_some((offset, pointee.align.bytes()))
    };
    matches!(layout.backend_repr, BackendRepr::Scalar(_) | BackendRepr::ScalarPair { .. })
        .then(|| (0..layout.size.bytes()).step_by(8).filter_map(frozen).collect())
}

/// The length of a reference to a slice, with the most that it can be.
fn length_limits<'tcx>(cx: &LayoutCx<'tcx>, layout: TyAndLayout<'tcx>) -> Option<Numbers> {
    let element = match layout.ty.kind() {
        ty::Ref(_, pointee, _) if pointee.is_slice() || pointee.is_str() => {
            pointee.sequence_element_type(cx.tcx())
        }
        _ if layout.ty.is_any_ptr() => return Some(Vec::new()),
        _ => return None,
    };
    let limit =
        cx.layout_of(element).ok().and_then(|element| (i64::MAX as u64).checked_div(element.size.bytes()));
    Some(Vec::from_iter(limit.map(|limit| (layout.fields.offset(1).bytes(), limit))))
}

fn sizes<'tcx>(cx: &LayoutCx<'tcx>, layout: TyAndLayout<'tcx>) -> Option<Numbers> {
    let of_buffer = |numbers: Numbers| numbers.into_iter().map(|(offset, _)| (offset, 1)).collect();
    if layout.ty == cx.tcx().types.usize {
        Some(vec![(0, 0)])
    } else if is_view(cx.tcx(), layout.ty) {
        Some((8..layout.size.bytes()).step_by(8).map(|offset| (offset, 1)).collect())
    } else {
        length_limits(cx, layout).map(of_buffer)
    }
}

fn view_starts<'tcx>(cx: &LayoutCx<'tcx>, layout: TyAndLayout<'tcx>) -> Option<Numbers> {
    is_view(cx.tcx(), layout.ty).then(|| vec![(0, 0)]).or(layout.ty.is_any_ptr().then(Vec::new))
}

fn origins<'tcx>(cx: &LayoutCx<'tcx>, layout: TyAndLayout<'tcx>) -> Option<Numbers> {
    let own = || vec![(0, layout.fields.offset(1).bytes())];
    is_item(cx.tcx(), "ptx_in_place", layout.ty).then(own).or(layout.ty.is_any_ptr().then(Vec::new))
}

/// `ptx_device`'s `Raw`: a pointer, then sizes.
fn is_view(tcx: TyCtxt<'_>, ty: Ty<'_>) -> bool {
    is_item(tcx, "ptx_view", ty)
}
