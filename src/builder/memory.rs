//! Loads and stores, with what Rust knows about the values.

use inkwell::attributes::AttributeLoc;
use inkwell::values::{BasicValue, InstructionValue};
use rustc_abi::{Align, BackendRepr, Primitive, Scalar, Size};
use rustc_codegen_ssa::MemFlags;
use rustc_codegen_ssa::common::IntPredicate;
use rustc_codegen_ssa::mir::operand::{OperandRef, OperandValue};
use rustc_codegen_ssa::mir::place::PlaceRef;
use rustc_codegen_ssa::traits::*;
use rustc_session::config::OptLevel;

use super::Builder;
use crate::llvm::{Node, Value, enum_attribute};

pub(super) fn set_volatile(load: Value<'_>, volatile: bool) -> Value<'_> {
    load.as_instruction_value().expect("a load").set_volatile(volatile).expect("a load");
    load
}

impl<'ll, 'tcx> Builder<'_, '_, 'll, 'tcx> {
    pub(crate) fn optimizing(&self) -> bool {
        self.sess().opts.optimize != OptLevel::No
    }

    /// `NONTEMPORAL` and `CAPTURES_READ_ONLY` are hints, and are ignored.
    pub(super) fn store_flagged(
        &mut self,
        value: Value<'ll>,
        pointer: Value<'ll>,
        align: Align,
        flags: MemFlags,
    ) -> InstructionValue<'ll> {
        let store = self.ll.store(value, pointer, align.bytes());
        store.set_volatile(flags.contains(MemFlags::VOLATILE)).expect("a store");
        store
    }

    pub(super) fn copy(
        &mut self,
        intrinsic: &str,
        to: (Value<'ll>, Align),
        from: (Value<'ll>, Align),
        size: Value<'ll>,
        flags: MemFlags,
    ) {
        let [to, from] = [to, from].map(|(pointer, align)| (pointer, align.bytes()));
        self.ll.copy(intrinsic, to, from, size, flags.contains(MemFlags::VOLATILE));
    }

    pub(super) fn fill(
        &mut self,
        pointer: Value<'ll>,
        byte: Value<'ll>,
        size: Value<'ll>,
        align: Align,
        flags: MemFlags,
    ) {
        let arguments = [pointer, byte, size, self.const_bool(flags.contains(MemFlags::VOLATILE))];
        let call = self.ll.intrinsic("llvm.memset", &[pointer.get_type(), size.get_type()], &arguments);
        call.add_attribute(AttributeLoc::Param(0), enum_attribute(self.ll.context, "align", align.bytes()));
    }

    /// LLVM takes lifetime markers on stack slots alone, and rustc also marks arguments.
    pub(super) fn mark_lifetime(&mut self, intrinsic: &str, pointer: Value<'ll>, size: Size) {
        let is_slot = Node::from(pointer).opcode() == Some(inkwell::values::InstructionOpcode::Alloca);
        if is_slot && size != Size::ZERO && self.sess().emit_lifetime_markers() {
            self.ll.intrinsic(intrinsic, &[pointer.get_type()], &[pointer]);
        }
    }

    fn load_scalar(&mut self, place: PlaceRef<'tcx, Value<'ll>>, scalar: Scalar, offset: Size) -> Value<'ll> {
        let pointer = match offset {
            Size::ZERO => place.val.llval,
            _ => self.inbounds_ptradd(place.val.llval, self.const_usize(offset.bytes())),
        };
        let value =
            self.load(self.type_from_scalar(scalar), pointer, place.val.align.restrict_for_offset(offset));
        if self.optimizing() && !scalar.is_uninit_valid() {
            self.ll.annotate(value, "noundef", &[]);
            match scalar.primitive() {
                Primitive::Int(..) if !scalar.is_always_valid(self) => {
                    self.range_metadata(value, scalar.valid_range(self))
                }
                Primitive::Int(..) | Primitive::Float(_) => {}
                Primitive::Pointer(_) => {
                    if !scalar.valid_range(self).contains(0) {
                        self.nonnull_metadata(value);
                    }
                    if let Some(pointee) =
                        place.layout.pointee_info_at(self, offset).filter(|pointee| pointee.safe.is_some())
                    {
                        self.ll.annotate(value, "align", &[self.const_u64(pointee.align.bytes())]);
                    }
                }
            }
        }
        self.to_immediate_scalar(value, scalar)
    }

    pub(super) fn load_place(&mut self, place: PlaceRef<'tcx, Value<'ll>>) -> OperandRef<'tcx, Value<'ll>> {
        let layout = place.layout;
        if layout.is_zst() {
            return OperandRef::zero_sized(layout);
        }
        let val = match layout.backend_repr {
            BackendRepr::Scalar(scalar) => {
                OperandValue::Immediate(self.load_scalar(place, scalar, Size::ZERO))
            }
            BackendRepr::ScalarPair { a, b, b_offset: offset } => {
                OperandValue::Pair(self.load_scalar(place, a, Size::ZERO), self.load_scalar(place, b, offset))
            }
            BackendRepr::SimdVector { .. } | BackendRepr::SimdScalableVector { .. } => {
                OperandValue::Immediate(self.load_from_place(self.backend_type(layout), place.val))
            }
            BackendRepr::Memory { .. } => OperandValue::Ref(place.val),
        };
        OperandRef { val, layout, move_annotation: None }
    }

    /// `[element; count]`, as a loop.
    pub(super) fn repeat(
        &mut self,
        element: OperandRef<'tcx, Value<'ll>>,
        count: u64,
        array: PlaceRef<'tcx, Value<'ll>>,
    ) {
        if count == 0 {
            return;
        }
        let (before, body, after) = (self.llbb(), self.ll.new_block("repeat"), self.ll.new_block("repeated"));
        self.br(body);
        self.switch_to_block(body);
        let index = self.ll.phi(&[(self.const_usize(0), before)]);
        let place = array.project_index(self, index);
        element.val.store(self, place);
        let next = self.unchecked_uadd(index, self.const_usize(1));
        self.ll.add_incoming(index, next, self.llbb());
        let more = self.icmp(IntPredicate::IntULT, next, self.const_usize(count));
        self.cond_br(more, body, after);
        self.switch_to_block(after);
    }
}
