//! The intrinsics that `rustc_codegen_ssa` leaves to a backend.

mod linked;
mod math;
mod simd;

use inkwell::attributes::AttributeLoc;
use rustc_abi::{Align, BackendRepr, Size};
use rustc_codegen_ssa::common::IntPredicate;
use rustc_codegen_ssa::mir::IntrinsicResult;
use rustc_codegen_ssa::mir::operand::{OperandRef, OperandValue};
use rustc_codegen_ssa::mir::place::{PlaceRef, PlaceValue};
use rustc_codegen_ssa::traits::*;
use rustc_codegen_ssa::{MemFlags, RetagInfo};
use rustc_middle::ty::Instance;
use rustc_middle::ty::layout::{LayoutOf, TyAndLayout};
use rustc_span::{Span, bug};

use crate::builder::Builder;
use crate::llvm::{Node, Value, enum_attribute};

type Operand<'ll, 'tcx> = OperandRef<'tcx, Value<'ll>>;
type Place<'ll, 'tcx> = PlaceRef<'tcx, Value<'ll>>;

/// Intrinsics that we always lower, whose bodies in `core` need not be compiled.
pub(crate) const REPLACED: [&str; 2] = ["integer_max", "integer_min"];

const NO_RETAGS: &str = "`-Zcodegen-emit-retag` is refused";

impl<'ll, 'tcx> Builder<'_, '_, 'll, 'tcx> {
    /// The intrinsics whose arguments and result are all scalars.
    fn scalar_intrinsic(
        &mut self,
        name: &str,
        instance: Instance<'tcx>,
        args: &[Operand<'ll, 'tcx>],
    ) -> Option<Value<'ll>> {
        let immediate = |arg: &Operand<'ll, 'tcx>| match arg.val {
            OperandValue::Immediate(value) => Some(value),
            _ => None,
        };
        let values: Vec<Value<'ll>> = args.iter().map(immediate).collect::<Option<_>>()?;
        let first = args.first()?.layout.ty;
        Some(match name {
            _ if first.is_floating_point() && name != "is_val_statically_known" => {
                self.float_intrinsic(name, &values)?
            }
            "ptr_mask" => {
                let overloads = [self.type_ptr(), self.type_isize()];
                Node::from(self.ll.intrinsic("llvm.ptrmask", &overloads, &values)).value()
            }
            "is_val_statically_known" => self.ll.apply("llvm.is.constant", &values),
            "select_unpredictable" => self.select(values[0], values[1], values[2]),
            "compare_bytes" => self.compare_bytes(values[0], values[1], values[2]),
            "raw_eq" => self.raw_eq(self.layout_of(instance.args.type_at(0)), values[0], values[1]),
            "va_arg" => self.va_arg(values[0], self.backend_type(self.layout_of(instance.args.type_at(0)))),
            // Nothing unwinds, so the closure that would catch is never called.
            "catch_unwind" => {
                let ty = self.ll.signature(&[self.type_ptr()], None, false);
                self.call(ty, None, None, values[0], ReturnSlot::Direct, &[values[1]], None, None);
                self.const_bool(false)
            }
            _ if first.is_integral() => self.integer_intrinsic(name, first.is_signed(), &values)?,
            _ => return None,
        })
    }

    fn compare_bytes(&mut self, lhs: Value<'ll>, rhs: Value<'ll>, size: Value<'ll>) -> Value<'ll> {
        Node::from(self.ll.call_symbol("memcmp", &[lhs, rhs, size], Some(self.type_i32()))).value()
    }

    fn raw_eq(&mut self, layout: TyAndLayout<'tcx>, lhs: Value<'ll>, rhs: Value<'ll>) -> Value<'ll> {
        let (difference, zero) = match layout.size.bytes() {
            0 => return self.const_bool(true),
            1..=32 => {
                let ty = self.ll.int(layout.size.bits());
                (self.load(ty, lhs, layout.align.abi), self.load(ty, rhs, layout.align.abi))
            }
            size => (self.compare_bytes(lhs, rhs, self.const_usize(size)), self.const_i32(0)),
        };
        self.icmp(IntPredicate::IntEQ, difference, zero)
    }

    fn read_volatile(
        &mut self,
        pointer: Value<'ll>,
        align: Align,
        layout: TyAndLayout<'tcx>,
        place: Option<PlaceValue<Value<'ll>>>,
    ) -> IntrinsicResult<'tcx, Value<'ll>> {
        let mut scalar = |scalar, offset: Size| {
            let pointer = self.ptradd(pointer, self.const_usize(offset.bytes()));
            let value =
                self.volatile_load(self.type_from_scalar(scalar), pointer, align.restrict_for_offset(offset));
            self.to_immediate_scalar(value, scalar)
        };
        IntrinsicResult::Operand(match layout.backend_repr {
            _ if layout.is_zst() => OperandValue::ZeroSized,
            BackendRepr::Scalar(only) => OperandValue::Immediate(scalar(only, Size::ZERO)),
            BackendRepr::ScalarPair { a, b, b_offset } => {
                OperandValue::Pair(scalar(a, Size::ZERO), scalar(b, b_offset))
            }
            BackendRepr::SimdVector { .. } | BackendRepr::SimdScalableVector { .. } => {
                OperandValue::Immediate(self.volatile_load(self.backend_type(layout), pointer, align))
            }
            BackendRepr::Memory { .. } => {
                let (place, size) =
                    (place.expect("no register holds it"), self.const_usize(layout.size.bytes()));
                self.memcpy(place.llval, place.align, pointer, align, size, MemFlags::VOLATILE, None);
                return IntrinsicResult::WroteIntoPlace;
            }
        })
    }

    /// Hides the value from LLVM by letting empty assembly see its address.
    fn black_box(&mut self, value: Operand<'ll, 'tcx>, result: Place<'ll, 'tcx>) {
        value.val.store(self, result);
        let (constraints, arguments) = match result.layout.is_zst() {
            true => ("~{memory}", &[][..]),
            false => ("l,~{memory}", &[result.val.llval][..]),
        };
        self.ll.asm("", constraints, arguments, None, true);
    }
}

impl<'ll, 'tcx> IntrinsicCallBuilderMethods<'tcx> for Builder<'_, '_, 'll, 'tcx> {
    fn codegen_intrinsic_call(
        &mut self,
        instance: Instance<'tcx>,
        args: &[Operand<'ll, 'tcx>],
        layout: TyAndLayout<'tcx>,
        place: Option<PlaceValue<Value<'ll>>>,
        span: Span,
    ) -> IntrinsicResult<'tcx, Value<'ll>> {
        let intrinsic = self.tcx.intrinsic(instance.def_id()).expect("rustc passes only intrinsics");
        IntrinsicResult::Operand(match intrinsic.name.as_str() {
            "black_box" => {
                self.black_box(args[0], place.expect("we always ask for one").with_type(layout));
                return IntrinsicResult::WroteIntoPlace;
            }
            "volatile_load" => {
                return self.read_volatile(args[0].immediate(), layout.align.abi, layout, place);
            }
            "unaligned_volatile_load" => {
                return self.read_volatile(args[0].immediate(), Align::ONE, layout, place);
            }
            "breakpoint" => {
                self.ll.intrinsic("llvm.debugtrap", &[], &[]);
                OperandValue::ZeroSized
            }
            // Rust allows null where the address cannot be had.
            "return_address" => OperandValue::Immediate(self.const_null(self.type_ptr())),
            name if name.starts_with("simd_") => self.simd_intrinsic(name, instance, args, layout, span),
            name => match self.scalar_intrinsic(name, instance, args) {
                // A count of bits is a `u32`, whatever was counted.
                Some(value) if value.is_int_value() && layout.ty == self.tcx.types.u32 => {
                    OperandValue::Immediate(self.intcast(value, self.type_i32(), false))
                }
                Some(value) => OperandValue::Immediate(value),
                // `core` has a body for it.
                None if !intrinsic.must_be_overridden => {
                    return IntrinsicResult::Fallback(Instance::new_raw(instance.def_id(), instance.args));
                }
                None => {
                    self.unsupported(&format!("the intrinsic `{name}` with these types"));
                    OperandValue::poison(self, layout)
                }
            },
        })
    }

    fn codegen_llvm_intrinsic_call(
        &mut self,
        instance: Instance<'tcx>,
        args: &[Operand<'ll, 'tcx>],
        _: bool,
    ) -> Value<'ll> {
        self.linked_intrinsic(instance, args)
    }

    fn abort(&mut self) {
        let trap = self.ll.intrinsic("llvm.trap", &[], &[]);
        trap.add_attribute(AttributeLoc::Function, enum_attribute(self.ll.context, "cold", 0));
    }

    fn assume(&mut self, condition: Value<'ll>) {
        if self.optimizing() {
            self.ll.intrinsic("llvm.assume", &[], &[condition]);
        }
    }

    fn expect(&mut self, condition: Value<'ll>, expected: bool) -> Value<'ll> {
        match self.optimizing() {
            true => self.ll.apply("llvm.expect", &[condition, self.const_bool(expected)]),
            false => condition,
        }
    }

    /// The link already drops the methods that nothing reaches, so this is a plain load.
    fn type_checked_load(&mut self, vtable: Value<'ll>, offset: u64, _: &[u8]) -> Value<'ll> {
        let slot = self.inbounds_ptradd(vtable, self.const_usize(offset));
        self.load(self.type_ptr(), slot, Align::EIGHT)
    }

    fn va_start(&mut self, list: Value<'ll>) {
        self.ll.intrinsic("llvm.va_start", &[list.get_type()], &[list]);
    }

    fn retag_mem(&mut self, _: Value<'ll>, _: &RetagInfo<Value<'ll>>) {
        bug!("{NO_RETAGS}")
    }

    fn retag_reg(&mut self, _: Value<'ll>, _: &RetagInfo<Value<'ll>>) -> Value<'ll> {
        bug!("{NO_RETAGS}")
    }
}
