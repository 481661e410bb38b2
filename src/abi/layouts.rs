//! Describes the types whose layout Rust promises, for the manifest's readers in other languages.

use std::collections::{BTreeMap, VecDeque};

use ptx_abi::{Field, Type, TypeKind, Variant};
use rustc_abi::{BackendRepr, Variants};
use rustc_data_structures::fx::FxHashSet;
use rustc_hir::attrs::lang_items::LangItem;
use rustc_hir::def_id::DefId;
use rustc_middle::ty::layout::{LayoutCx, PrimitiveExt, TyAndLayout};
use rustc_middle::ty::print::with_no_trimmed_paths;
use rustc_middle::ty::{self, AdtDef, Ty, TyCtxt};
use rustc_span::sym;

/// `struct A<T>(*const A<(T, T)>)` points to ever larger types, so what lies behind pointers is
/// described only this deep, and only this many.
const POINTER_DEPTH: u32 = 8;
const POINTEES: usize = 1000;

pub(crate) fn type_name(ty: Ty<'_>) -> String {
    with_no_trimmed_paths!(ty.to_string())
}

/// An item's doc comments, without the space that follows each `///`.
pub(crate) fn doc(tcx: TyCtxt<'_>, item: DefId) -> String {
    #[expect(deprecated, reason = "doc comments come in two forms, and `doc_str` reads both")]
    let comments: Vec<_> = tcx.get_all_attrs(item).iter().filter_map(|attr| attr.doc_str()).collect();
    let lines = comments.iter().flat_map(|comment| comment.as_str().split('\n'));
    let lines: Vec<&str> = lines.map(|line| line.strip_prefix(' ').unwrap_or(line).trim_end()).collect();
    lines.join("\n").trim_matches('\n').to_owned()
}

/// Adds a type, unless another has its name: then neither can be told by it.
pub(crate) fn insert(types: &mut BTreeMap<String, Type>, name: String, ty: Type) {
    let known = types.entry(name).or_insert_with(|| ty.clone());
    if (known.size, known.align, &known.kind) != (ty.size, ty.align, &ty.kind) {
        known.kind = TypeKind::Ambiguous;
    }
}

/// Adds `roots` and all that they hold or point to.
pub(crate) fn describe<'tcx>(
    tcx: TyCtxt<'tcx>,
    roots: impl IntoIterator<Item = Ty<'tcx>>,
    types: &mut BTreeMap<String, Type>,
) {
    let cx = LayoutCx::new(tcx, ty::TypingEnv::fully_monomorphized());
    let pending = roots.into_iter().map(|ty| (ty, 0)).collect();
    let mut walk = Walk { tcx, cx, pending, depth: 0, pointees: 0 };
    let mut seen = FxHashSet::default();
    while let Some((ty, depth)) = walk.pending.pop_front() {
        let layout = tcx.layout_of(walk.cx.typing_env.as_query_input(ty));
        if let Some(layout) = layout.ok().filter(|layout| layout.is_sized() && seen.insert(ty)) {
            walk.depth = depth;
            let kind = walk.kind(layout);
            let is_named =
                !matches!(kind, TypeKind::Opaque | TypeKind::Pointer { .. } | TypeKind::Slice { .. });
            let doc = (ty.ty_adt_def().filter(|adt| is_named && !is_in_core(tcx, *adt)))
                .map_or_else(String::new, |adt| doc(tcx, adt.did()));
            let mut described = Type::new(layout.size.bytes(), layout.align.bytes(), kind, doc);
            if let ty::Tuple(elements) = ty.kind() {
                let offset = |index: usize| layout.fields.offset(index).bytes();
                let element =
                    |(index, ty)| Field::new(format!("{index}"), walk.part(ty), offset(index), String::new());
                described.elements = elements.iter().enumerate().map(element).collect();
            }
            insert(types, type_name(ty), described);
        }
    }
}

fn is_in_core(tcx: TyCtxt<'_>, adt: AdtDef<'_>) -> bool {
    tcx.crate_name(adt.did().krate) == sym::core
}

struct Walk<'tcx> {
    tcx: TyCtxt<'tcx>,
    cx: LayoutCx<'tcx>,
    /// With the number of pointers on the way to each.
    pending: VecDeque<(Ty<'tcx>, u32)>,
    depth: u32,
    pointees: usize,
}

impl<'tcx> Walk<'tcx> {
    fn part(&mut self, ty: Ty<'tcx>) -> String {
        self.pending.push_back((ty, self.depth));
        type_name(ty)
    }

    fn kind(&mut self, layout: TyAndLayout<'tcx>) -> TypeKind {
        match *layout.ty.kind() {
            ty::Bool | ty::Char | ty::Int(_) | ty::Uint(_) | ty::Float(_) => TypeKind::Scalar,
            ty::FnPtr(..) => TypeKind::Pointer { to: None, mutable: false },
            ty::RawPtr(to, mutability) => self.pointer(to, mutability.is_mut()),
            ty::Ref(_, to, mutability) => {
                self.pointer(to, mutability.is_mut() || !to.is_freeze(self.tcx, self.cx.typing_env))
            }
            ty::Pat(base, _) => TypeKind::Alias { of: self.part(base) },
            ty::Array(element, _) => {
                TypeKind::Array { of: self.part(element), length: layout.fields.count() as u64 }
            }
            ty::Adt(adt, args) if self.tcx.is_lang_item(adt.did(), LangItem::NonNull) => {
                self.pointer(args.type_at(0), true)
            }
            ty::Adt(adt, _) => self.algebraic(layout, adt),
            _ => TypeKind::Opaque,
        }
    }

    fn pointer(&mut self, to: Ty<'tcx>, mutable: bool) -> TypeKind {
        let element = match *to.kind() {
            ty::Slice(element) => Some(element),
            ty::Str => Some(self.tcx.types.u8),
            _ if self.tcx.type_has_metadata(to, self.cx.typing_env) => return TypeKind::Opaque,
            _ => None,
        };
        let target = element.unwrap_or(to);
        self.pointees += 1;
        if target.is_primitive() || (self.depth < POINTER_DEPTH && self.pointees <= POINTEES) {
            self.pending.push_back((target, self.depth + 1));
        }
        match element {
            Some(_) => TypeKind::Slice { of: type_name(target), mutable },
            None => TypeKind::Pointer { to: Some(type_name(target)), mutable },
        }
    }

    fn algebraic(&mut self, layout: TyAndLayout<'tcx>, adt: AdtDef<'tcx>) -> TypeKind {
        let repr = adt.repr();
        match *layout.ty.kind() {
            ty::Adt(_, args)
                if is_in_core(self.tcx, adt) && self.tcx.item_name(adt.did()).as_str() == "Atomic" =>
            {
                TypeKind::Alias { of: self.part(args.type_at(0)) }
            }
            _ if repr.transparent() => match layout.non_1zst_field(&self.cx) {
                Some((_, field)) => TypeKind::Alias { of: self.part(field.ty) },
                None => TypeKind::Struct { fields: Vec::new() },
            },
            ty::Adt(_, args) if self.tcx.is_diagnostic_item(sym::Option, adt.did()) => {
                if self.is_never_zero(args.type_at(0)) {
                    TypeKind::Alias { of: self.part(args.type_at(0)) }
                } else {
                    TypeKind::Opaque
                }
            }
            _ if adt.is_enum() && (repr.c() || repr.int.is_some()) => self.enumeration(layout, adt),
            _ if !repr.c() && !repr.simd() => TypeKind::Opaque,
            _ if adt.is_union() => TypeKind::Union { fields: self.fields(layout, adt.non_enum_variant()) },
            _ => TypeKind::Struct { fields: self.fields(layout, adt.non_enum_variant()) },
        }
    }

    /// Whether `None` is all zeros in place of this type, as `Option` documents for these.
    fn is_never_zero(&self, ty: Ty<'tcx>) -> bool {
        let layout = self.tcx.layout_of(self.cx.typing_env.as_query_input(ty));
        match *ty.kind() {
            ty::Ref(..) | ty::FnPtr(..) => {
                layout.is_ok_and(|layout| matches!(layout.backend_repr, BackendRepr::Scalar(_)))
            }
            ty::Adt(adt, _) => match self.tcx.get_diagnostic_name(adt.did()) {
                Some(sym::NonZero) => true,
                _ if self.tcx.is_lang_item(adt.did(), LangItem::NonNull) => true,
                _ if !adt.repr().transparent() || !adt.is_struct() || adt.is_unsafe_cell() => false,
                _ => (layout.ok().and_then(|layout| layout.non_1zst_field(&self.cx)))
                    .is_some_and(|(_, field)| self.is_never_zero(field.ty)),
            },
            _ => false,
        }
    }

    fn enumeration(&mut self, layout: TyAndLayout<'tcx>, adt: AdtDef<'tcx>) -> TypeKind {
        let Variants::Multiple { tag, .. } = &layout.variants else { return TypeKind::Opaque };
        let tag = tag.primitive().to_int_ty(self.tcx);
        let mut variants = Vec::new();
        for (index, value) in adt.discriminants(self.tcx) {
            let variant = adt.variant(index);
            let fields = self.fields(layout.for_variant(&self.cx, index), variant);
            variants.push(Variant::new(
                variant.name.to_string(),
                value.to_string(),
                fields,
                doc(self.tcx, variant.def_id),
            ));
        }
        TypeKind::Enum { tag: self.part(tag), variants }
    }

    fn fields(&mut self, layout: TyAndLayout<'tcx>, variant: &ty::VariantDef) -> Vec<Field> {
        let mut fields = Vec::new();
        // A variant that cannot exist may have no fields in its layout.
        for (index, field) in variant.fields.iter().enumerate().take(layout.fields.count()) {
            let inner = layout.field(&self.cx, index);
            if !inner.is_zst() {
                let (offset, doc) = (layout.fields.offset(index).bytes(), doc(self.tcx, field.did));
                fields.push(Field::new(field.name.to_string(), self.part(inner.ty), offset, doc));
            }
        }
        fields
    }
}
