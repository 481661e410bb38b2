//! Turns a classified signature into an LLVM function type and attributes.

use std::collections::BTreeMap;

use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::types::{AnyType, FunctionType};
use rustc_abi::{CanonAbi, Size};
use rustc_codegen_ssa::mir::operand::{OperandRef, OperandValue};
use rustc_codegen_ssa::mir::place::{PlaceRef, PlaceValue};
use rustc_codegen_ssa::traits::*;
use rustc_middle::ty::Ty;
use rustc_session::config::OptLevel;
use rustc_span::bug;
use rustc_target::callconv::{
    ArgAbi, ArgAttribute, ArgAttributes, ArgExtension, FnAbi, IndirectMode, PassMode,
};

use super::C_ABI_ATTRIBUTE;
use super::classify::{WIDEST_RESULT_UNIT, call_align};
use super::contents::may_tear;
use super::in_place::IN_PLACE_ATTRIBUTE;
use super::kernel::{ORIGINS_ATTRIBUTE, param_facts};
use crate::builder::Builder;
use crate::context::CodegenCx;
use crate::llvm::{Type, Value, enum_attribute, is_kernel, kind_id};
use crate::passes::analysis::parameters::facts_by_offset;

/// A parameter or the result of an LLVM function.
struct Slot<'ll> {
    ty: Type<'ll>,
    /// Attributes that change how the value is passed, so a call must repeat them.
    convention: Vec<Attribute>,
    /// Attributes that only tell the optimizer what Rust knows.
    facts: Vec<Attribute>,
}

struct Signature<'ll> {
    params: Vec<Slot<'ll>>,
    /// How many of the parameters come before a C `...`.
    fixed: usize,
    result: Option<Slot<'ll>>,
}

impl<'ll> Signature<'ll> {
    fn slots(&self) -> impl Iterator<Item = (AttributeLoc, &Slot<'ll>)> {
        let params = (0..).map(AttributeLoc::Param).zip(&self.params);
        params.chain(self.result.iter().map(|slot| (AttributeLoc::Return, slot)))
    }
}

impl<'ll, 'tcx> CodegenCx<'_, 'll, 'tcx> {
    pub(crate) fn function_type(&self, abi: &FnAbi<'tcx, Ty<'tcx>>) -> FunctionType<'ll> {
        let signature = self.signature(abi);
        let params: Vec<Type<'ll>> = signature.params[..signature.fixed].iter().map(|slot| slot.ty).collect();
        self.ll.signature(&params, signature.result.map(|slot| slot.ty), abi.c_variadic)
    }

    pub(crate) fn declaration_attributes(
        &self,
        abi: &FnAbi<'tcx, Ty<'tcx>>,
    ) -> Vec<(AttributeLoc, Attribute)> {
        let signature = self.signature(abi);
        let each = |(place, slot): (AttributeLoc, &Slot<'ll>)| {
            [&slot.convention[..], &slot.facts[..]]
                .concat()
                .into_iter()
                .map(move |attribute| (place, attribute))
        };
        signature.slots().flat_map(each).chain(self.c_abi_mark(abi)).collect()
    }

    /// Facts stay off calls, so that the link step has one place to withdraw them from.
    pub(crate) fn call_attributes(&self, abi: &FnAbi<'tcx, Ty<'tcx>>) -> Vec<(AttributeLoc, Attribute)> {
        let signature = self.signature(abi);
        let each = |(place, slot): (AttributeLoc, &Slot<'ll>)| {
            slot.convention.clone().into_iter().map(move |attribute| (place, attribute))
        };
        signature.slots().flat_map(each).chain(self.c_abi_mark(abi)).collect()
    }

    fn c_abi_mark(&self, abi: &FnAbi<'tcx, Ty<'tcx>>) -> Option<(AttributeLoc, Attribute)> {
        let is_c = !abi.conv.is_rustic_abi() && abi.conv != CanonAbi::GpuKernel;
        is_c.then(|| (AttributeLoc::Function, self.ll.context.create_string_attribute(C_ABI_ATTRIBUTE, "")))
    }

    fn signature(&self, abi: &FnAbi<'tcx, Ty<'tcx>>) -> Signature<'ll> {
        let mut params = Vec::new();
        let result = match &abi.ret.mode {
            PassMode::Ignore => None,
            PassMode::Direct(attrs) => Some(self.slot(self.immediate_backend_type(abi.ret.layout), attrs)),
            PassMode::Pair(..) => {
                Some(self.slot(self.immediate_backend_type(abi.ret.layout), &ArgAttributes::new()))
            }
            PassMode::Cast { cast, pad_i32_count: _ } => {
                let mut slot = self.slot(self.cast_backend_type(cast), &cast.attrs);
                let align = call_align(abi.ret.layout).bytes();
                if align > WIDEST_RESULT_UNIT {
                    slot.convention.push(enum_attribute(self.ll.context, "alignstack", align));
                }
                Some(slot)
            }
            PassMode::Indirect { attrs, .. } => {
                params.push(self.slot(self.type_ptr(), attrs));
                None
            }
        };
        let (fixed_args, extra_args) =
            abi.args.split_at(if abi.c_variadic { abi.fixed_count as usize } else { abi.args.len() });
        params.extend(fixed_args.iter().flat_map(|arg| self.param_slots(arg, abi.conv)));
        let fixed = params.len();
        params.extend(extra_args.iter().flat_map(|arg| self.param_slots(arg, abi.conv)));
        Signature { params, fixed, result }
    }

    fn param_slots(&self, arg: &ArgAbi<'tcx, Ty<'tcx>>, convention: CanonAbi) -> Vec<Slot<'ll>> {
        let context = self.ll.context;
        let half = |layout, index, attrs| {
            self.slot(self.scalar_pair_element_backend_type(layout, index, true), attrs)
        };
        let mut slots = match &arg.mode {
            PassMode::Ignore => return Vec::new(),
            PassMode::Direct(attrs) => vec![self.slot(self.immediate_backend_type(arg.layout), attrs)],
            PassMode::Pair(first, second) => vec![half(arg.layout, 0, first), half(arg.layout, 1, second)],
            PassMode::Cast { cast, pad_i32_count } => {
                assert_eq!(*pad_i32_count, 0, "only other architectures pad their arguments");
                vec![self.slot(self.cast_backend_type(cast), &cast.attrs)]
            }
            PassMode::Indirect { attrs, meta_attrs: Some(meta_attrs), .. } => {
                let wide = self.layout_of_pointer_to(arg.layout.ty);
                vec![half(wide, 0, attrs), half(wide, 1, meta_attrs)]
            }
            PassMode::Indirect { attrs, meta_attrs: None, mode: IndirectMode::Pointer, .. } => {
                vec![self.slot(self.type_ptr(), attrs)]
            }
            PassMode::Indirect { mode: IndirectMode::AmdgpuKernelArg, .. } => {
                bug!("only AMD's kernels take these")
            }
            PassMode::Indirect { attrs, meta_attrs: None, mode: IndirectMode::OnStack, .. } => {
                let bytes = self.type_array(self.type_i8(), arg.layout.size.bytes()).as_any_type_enum();
                let byval = context.create_type_attribute(kind_id("byval"), bytes);
                let align =
                    enum_attribute(context, "align", attrs.pointee_align.expect("set by `classify`").bytes());
                // `get_param` never writes to a kernel's own copy, so LLVM may read it in place.
                let facts = match convention {
                    CanonAbi::GpuKernel => {
                        ["noalias", "readonly"].map(|name| enum_attribute(context, name, 0)).into()
                    }
                    _ => Vec::new(),
                };
                vec![Slot { ty: self.type_ptr(), convention: vec![byval, align], facts }]
            }
        };
        let is = |name| move |fact: &Attribute| fact.is_enum() && fact.get_enum_kind_id() == kind_id(name);
        let is_unique =
            |slot: &Slot<'ll>| slot.facts.iter().any(is("noalias")) && !slot.facts.iter().any(is("readonly"));
        if !arg.is_indirect() && slots.iter().any(is_unique) && may_tear(self.tcx, arg.layout.ty) {
            slots.iter_mut().for_each(|slot| slot.facts.retain(|fact| !is("noalias")(fact)));
        }
        if convention == CanonAbi::GpuKernel {
            for (name, text) in param_facts(self.tcx, arg.layout) {
                slots[0].facts.push(context.create_string_attribute(name, &text));
            }
        }
        slots
    }

    fn slot(&self, ty: Type<'ll>, attrs: &ArgAttributes) -> Slot<'ll> {
        let attribute = |name, value| enum_attribute(self.ll.context, name, value);
        let convention = match attrs.arg_ext {
            ArgExtension::None => Vec::new(),
            ArgExtension::Zext => vec![attribute("zeroext", 0)],
            ArgExtension::Sext => vec![attribute("signext", 0)],
        };
        let mut facts = Vec::new();
        if self.sess().opts.optimize != OptLevel::No {
            let flags = [
                (ArgAttribute::NoAlias, "noalias"),
                (ArgAttribute::NonNull, "nonnull"),
                (ArgAttribute::ReadOnly, "readonly"),
                (ArgAttribute::NoUndef, "noundef"),
                (ArgAttribute::NoFree, "nofree"),
            ];
            facts.extend(
                flags.iter().filter(|(flag, _)| attrs.contains(*flag)).map(|(_, name)| attribute(name, 0)),
            );
            facts.extend(attrs.pointee_align.map(|align| attribute("align", align.bytes())));
            // To LLVM `dereferenceable` holds for the whole call, and to rustc only at its start.
            if attrs.pointee_size > Size::ZERO && attrs.contains(ArgAttribute::NoFree) {
                let nonnull = attrs.contains(ArgAttribute::NonNull);
                let name = if nonnull { "dereferenceable" } else { "dereferenceable_or_null" };
                facts.push(attribute(name, attrs.pointee_size.bytes()));
            }
        }
        Slot { ty, convention, facts }
    }
}

impl<'ll> AbiBuilderMethods for Builder<'_, '_, 'll, '_> {
    fn get_param(&mut self, index: usize) -> Value<'ll> {
        let function = self.ll.function();
        let param = function.get_nth_param(index as u32).expect("the signature has this parameter");
        let place = AttributeLoc::Param(index as u32);
        let byval = function.get_enum_attribute(place, kind_id("byval"));
        let Some(byval) = byval.filter(|_| {
            is_kernel(function) && function.get_string_attribute(place, IN_PLACE_ATTRIBUTE).is_none()
        }) else {
            return param;
        };
        // All threads share a kernel's parameters, and each may change its own. The optimizer
        // removes the copy where none does.
        let size = u64::from(byval.get_type_value().into_array_type().len());
        let align =
            function.get_enum_attribute(place, kind_id("align")).expect("set with `byval`").get_enum_value();
        let copy = self.ll.stack_slot(size, align);
        self.ll.copy("llvm.memcpy", (copy, align), (param, align), self.const_usize(size), false);
        for (offset, distance) in
            BTreeMap::from_iter(facts_by_offset(function, index as u32, ORIGINS_ATTRIBUTE))
        {
            let [offset, end] = [0, distance].map(|more| self.const_usize(offset as u64 + more));
            let (origin, pointer) = (self.inbounds_ptradd(param, offset), self.inbounds_ptradd(copy, end));
            self.ll.store(origin, pointer, 8);
        }
        copy
    }
}

impl<'ll, 'tcx> ArgAbiBuilderMethods<'tcx> for Builder<'_, '_, 'll, 'tcx> {
    fn store_fn_arg(
        &mut self,
        arg: &ArgAbi<'tcx, Ty<'tcx>>,
        index: &mut usize,
        place: PlaceRef<'tcx, Value<'ll>>,
    ) {
        let mut next = || {
            *index += 1;
            self.get_param(*index - 1)
        };
        match arg.mode {
            PassMode::Ignore => {}
            PassMode::Pair(..) => OperandValue::Pair(next(), next()).store(self, place),
            PassMode::Direct(_) | PassMode::Cast { .. } | PassMode::Indirect { meta_attrs: None, .. } => {
                let value = next();
                self.store_arg(arg, value, place);
            }
            PassMode::Indirect { meta_attrs: Some(_), .. } => bug!("an unsized argument is used in place"),
        }
    }

    fn store_arg(
        &mut self,
        arg: &ArgAbi<'tcx, Ty<'tcx>>,
        value: Value<'ll>,
        place: PlaceRef<'tcx, Value<'ll>>,
    ) {
        match &arg.mode {
            PassMode::Ignore => {}
            PassMode::Direct(_) | PassMode::Pair(..) => {
                OperandRef::from_immediate_or_packed_pair(self, value, arg.layout).val.store(self, place);
            }
            PassMode::Cast { cast, .. } => {
                assert_eq!(cast.unaligned_size(self), arg.layout.size, "a cast covers the value exactly");
                self.store_to_place(value, place.val);
            }
            PassMode::Indirect { attrs, meta_attrs: None, .. } => {
                let align = attrs.pointee_align.unwrap_or(arg.layout.align.abi);
                OperandValue::Ref(PlaceValue::new_sized(value, align)).store(self, place);
            }
            PassMode::Indirect { meta_attrs: Some(_), .. } => bug!("an unsized argument is used in place"),
        }
    }
}
