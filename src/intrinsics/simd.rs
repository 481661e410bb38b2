//! The `simd_*` intrinsics. A GPU thread has no vector unit, so each works lane by lane.

use inkwell::values::InstructionOpcode as Op;
use inkwell::{FloatPredicate, IntPredicate};
use rustc_abi::Align;
use rustc_codegen_ssa::mir::operand::OperandValue;
use rustc_codegen_ssa::mir::place::PlaceRef;
use rustc_codegen_ssa::traits::*;
use rustc_middle::ty::consts::ConstExt;
use rustc_middle::ty::layout::{LayoutOf, TyAndLayout};
use rustc_middle::ty::{Instance, SimdAlign, Ty};
use rustc_span::Span;

use super::Operand;
use crate::builder::Builder;
use crate::errors;
use crate::llvm::{GepFlags, Type, Value};

/// An argument taken apart. A scalar has one lane.
struct Lanes<'ll, 'tcx> {
    ty: Ty<'tcx>,
    values: Vec<Value<'ll>>,
}

impl<'ll, 'tcx> Builder<'_, '_, 'll, 'tcx> {
    pub(super) fn simd_intrinsic(
        &mut self,
        name: &str,
        instance: Instance<'tcx>,
        args: &[Operand<'ll, 'tcx>],
        result: TyAndLayout<'tcx>,
        span: Span,
    ) -> OperandValue<Value<'ll>> {
        let op = &name["simd_".len()..];
        if let Some(packed) = self.half_pair(op, args) {
            return OperandValue::Immediate(packed);
        }
        let (count, lane) = self.shape(result);
        let lanes: Option<Vec<_>> = args.iter().map(|arg| self.lanes_of(*arg)).collect();
        let value = match lanes.and_then(|lanes| self.simd_op(op, instance, &lanes, lane, count)) {
            Some(values) if values.is_empty() && result.is_zst() => return OperandValue::ZeroSized,
            Some(values) if values.len() == count && result.ty.is_simd() => self.ll.vector(&values),
            Some(values) if values.len() == 1 && count == 1 => values[0],
            _ => {
                errors::bad_simd_types(self.tcx.dcx(), span, name, instance.args);
                return OperandValue::poison(self, result);
            }
        };
        if result.backend_repr.is_scalar_or_simd() && value.get_type() == self.immediate_backend_type(result)
        {
            return OperandValue::Immediate(value);
        }
        // A packed vector whose length is no power of two, or a mask as an array of bytes.
        let (value, slot) = (self.from_immediate(value), PlaceRef::alloca(self, result));
        self.store_to_place(value, slot.val);
        self.load_operand(slot).val
    }

    /// The number of lanes and the layout of one.
    fn shape(&self, layout: TyAndLayout<'tcx>) -> (usize, TyAndLayout<'tcx>) {
        if !layout.ty.is_simd() {
            return (1, layout);
        }
        let (count, ty) = layout.ty.simd_size_and_type(self.tcx);
        (count as usize, self.layout_of(ty))
    }

    fn lanes_of(&mut self, arg: Operand<'ll, 'tcx>) -> Option<Lanes<'ll, 'tcx>> {
        let (count, lane) = self.shape(arg.layout);
        let values = match arg.val {
            OperandValue::Immediate(vector) if arg.layout.ty.is_simd() => self.ll.lanes(vector),
            OperandValue::Immediate(scalar) => vec![scalar],
            // A packed vector whose length is no power of two.
            OperandValue::Ref(place) if arg.layout.ty.is_simd() => {
                let vector =
                    self.load_from_place(self.ll.vector_type(self.backend_type(lane), count as u64), place);
                self.ll.lanes(vector)
            }
            // A bit mask as an array of bytes.
            OperandValue::Ref(place) => {
                vec![self.load_from_place(self.ll.int(arg.layout.size.bits()), place)]
            }
            OperandValue::Pair(..) | OperandValue::ZeroSized => return None,
        };
        Some(Lanes { ty: lane.ty, values })
    }

    /// Two `f16` share a register, and the hardware works on both at once.
    fn half_pair(&mut self, op: &str, args: &[Operand<'ll, 'tcx>]) -> Option<Value<'ll>> {
        let pair = self.ll.vector_type(self.type_f16(), 2);
        let is_pair =
            |arg: &Operand<'ll, 'tcx>| arg.layout.ty.is_simd() && self.backend_type(arg.layout) == pair;
        let values: Vec<Value<'ll>> =
            args.iter().map(|arg| is_pair(arg).then(|| arg.immediate())).collect::<Option<_>>()?;
        let is_native =
            matches!(op, "add" | "sub" | "mul" | "neg" | "fma" | "minimum_number_nsz" | "maximum_number_nsz");
        is_native.then(|| self.float_lane(op, &values)).flatten()
    }

    /// The lanes of the result, or `None` if the types do not suit the operation.
    fn simd_op(
        &mut self,
        op: &str,
        instance: Instance<'tcx>,
        args: &[Lanes<'ll, 'tcx>],
        out: TyAndLayout<'tcx>,
        count: usize,
    ) -> Option<Vec<Value<'ll>>> {
        let first = &args[0].values;
        let same_lane = |builder: &Self, value: Value<'ll>| value.get_type() == builder.backend_type(out);
        Some(match op {
            "splat" if same_lane(self, first[0]) => vec![first[0]; count],
            "extract" | "extract_dyn" => vec![self.ll.lane(self.ll.vector(first), args[1].values[0])],
            "insert" | "insert_dyn" if same_lane(self, args[2].values[0]) => {
                self.ll.lanes(self.ll.with_lane(self.ll.vector(first), args[1].values[0], args[2].values[0]))
            }
            "shuffle" => {
                let both = self.ll.vector(&[&first[..], &args[1].values[..]].concat());
                args[2].values.iter().map(|&index| self.ll.lane(both, index)).collect()
            }
            "bitmask" if args[0].ty.is_integral() && out.size.bits() >= first.len() as u64 => {
                vec![self.bitmask(first, self.ll.int(out.size.bits()))]
            }
            "select_bitmask"
                if first[0].is_int_value() && self.int_width(first[0].get_type()) >= count as u64 =>
            {
                let choose = |lane: usize| {
                    let bit =
                        self.ll.binary(Op::LShr, first[0], self.const_uint(first[0].get_type(), lane as u64));
                    self.ll.select(
                        self.ll.cast(Op::Trunc, bit, self.type_bool()),
                        args[1].values[lane],
                        args[2].values[lane],
                    )
                };
                (0..count).map(choose).collect()
            }
            "masked_load" | "masked_store"
                if args[0].ty.is_integral() && first.len() == args[2].values.len() =>
            {
                let promise =
                    instance.args.const_at(3).to_value().to_branch()[0].to_leaf().to_simd_alignment();
                let element = self.layout_of(args[2].ty);
                let align =
                    if matches!(promise, SimdAlign::Unaligned) { Align::ONE } else { element.align.abi };
                let address = |lane: usize| {
                    let index = self.const_usize(lane as u64);
                    self.ll.gep(self.backend_type(element), args[1].values[0], &[index], GepFlags::Wrapping)
                };
                let pointers: Vec<Value<'ll>> = (0..first.len()).map(address).collect();
                self.masked_access(op == "masked_load", first, &pointers, &args[2].values, align)
            }
            _ if op.starts_with("reduce_") => vec![self.reduce(&op["reduce_".len()..], args)?],
            _ if args.iter().any(|arg| arg.values.len() != first.len()) => return None,
            "gather" | "scatter" if args[1].ty.is_raw_ptr() && args[2].ty.is_integral() => {
                let align = self.layout_of(args[0].ty).align.abi;
                self.masked_access(op == "gather", &args[2].values, &args[1].values, first, align)
            }
            _ => (0..first.len())
                .map(|lane| {
                    let operands: Vec<Value<'ll>> = args.iter().map(|arg| arg.values[lane]).collect();
                    self.lane_op(op, args[0].ty, &operands, out)
                })
                .collect::<Option<_>>()?,
        })
    }

    fn is_set(&self, mask: Value<'ll>) -> Value<'ll> {
        self.ll.compare(IntPredicate::SLT, mask, self.const_null(mask.get_type()))
    }

    fn bitmask(&mut self, lanes: &[Value<'ll>], ty: Type<'ll>) -> Value<'ll> {
        (0..).zip(lanes).fold(self.const_null(ty), |mask, (index, &lane)| {
            let bit = self.zext(self.is_set(lane), ty);
            let placed = self.shl(bit, self.const_uint(ty, index));
            self.or(mask, placed)
        })
    }

    /// Touches memory only for the lanes whose mask is set. A load keeps `values` for the others.
    fn masked_access(
        &mut self,
        loads: bool,
        masks: &[Value<'ll>],
        pointers: &[Value<'ll>],
        values: &[Value<'ll>],
        align: Align,
    ) -> Vec<Value<'ll>> {
        let access = |((&mask, &pointer), &value): ((&Value<'ll>, &Value<'ll>), &Value<'ll>)| {
            let touch = || match loads {
                true => Some(self.ll.load(value.get_type(), pointer, align.bytes())),
                false => {
                    self.ll.store(value, pointer, align.bytes());
                    None
                }
            };
            self.ll.if_else(self.is_set(mask), touch, || Some(value))
        };
        masks.iter().zip(pointers).zip(values).filter_map(access).collect()
    }

    fn reduce(&mut self, op: &str, args: &[Lanes<'ll, 'tcx>]) -> Option<Value<'ll>> {
        let ty = args[0].ty;
        let step = match op.trim_end_matches("_ordered").trim_end_matches("_unordered") {
            "all" => "and",
            "any" => "or",
            "min" => "minimum_number_nsz",
            "max" => "maximum_number_nsz",
            step => step,
        };
        let mut values = args.iter().rev().flat_map(|arg| arg.values.iter().copied());
        let start = values.next()?;
        let total = values
            .try_fold(start, |total, value| self.lane_op(step, ty, &[total, value], self.layout_of(ty)))?;
        Some(if matches!(op, "all" | "any") { self.is_set(total) } else { total })
    }

    fn lane_op(
        &mut self,
        op: &str,
        ty: Ty<'tcx>,
        args: &[Value<'ll>],
        out: TyAndLayout<'tcx>,
    ) -> Option<Value<'ll>> {
        let (x, to) = (args[0], self.backend_type(out));
        let comparison = match op {
            "eq" => Some((IntPredicate::EQ, IntPredicate::EQ, FloatPredicate::OEQ)),
            "ne" => Some((IntPredicate::NE, IntPredicate::NE, FloatPredicate::UNE)),
            "lt" => Some((IntPredicate::SLT, IntPredicate::ULT, FloatPredicate::OLT)),
            "le" => Some((IntPredicate::SLE, IntPredicate::ULE, FloatPredicate::OLE)),
            "gt" => Some((IntPredicate::SGT, IntPredicate::UGT, FloatPredicate::OGT)),
            "ge" => Some((IntPredicate::SGE, IntPredicate::UGE, FloatPredicate::OGE)),
            _ => None,
        };
        if let Some((signed, unsigned, float)) = comparison {
            let holds = match ty.is_floating_point() {
                true => self.ll.compare_floats(float, x, args[1]),
                false => self.ll.compare(if ty.is_signed() { signed } else { unsigned }, x, args[1]),
            };
            return out.ty.is_integral().then(|| self.sext(holds, to));
        }
        match op {
            "cast" | "as" => self.convert_lane(x, ty, out, op == "as"),
            "select" if ty.is_integral() => Some(self.select(self.is_set(x), args[1], args[2])),
            "cast_ptr" if ty.is_raw_ptr() && out.ty.is_raw_ptr() => Some(x),
            "expose_provenance" if ty.is_raw_ptr() && to == self.type_isize() => Some(self.ptrtoint(x, to)),
            "with_exposed_provenance" if ty.is_integral() && out.ty.is_raw_ptr() => {
                Some(self.inttoptr(x, to))
            }
            "arith_offset" if args[1].is_int_value() => {
                let pointee = self.layout_of(ty.builtin_deref(true)?);
                Some(self.gep(self.backend_type(pointee), x, &[args[1]]))
            }
            _ if args.iter().any(|arg| arg.get_type() != x.get_type()) => None,
            _ if ty.is_floating_point() => self.float_lane(op, args),
            _ if ty.is_integral() => self.integer_lane(op, ty.is_signed(), args),
            _ => None,
        }
    }

    fn convert_lane(
        &mut self,
        x: Value<'ll>,
        from: Ty<'tcx>,
        out: TyAndLayout<'tcx>,
        saturate: bool,
    ) -> Option<Value<'ll>> {
        let to = self.backend_type(out);
        Some(match (x.get_type(), to) {
            (Type::IntType(_), Type::IntType(_)) => self.intcast(x, to, from.is_signed()),
            (Type::IntType(_), Type::FloatType(_)) if from.is_signed() => self.sitofp(x, to),
            (Type::IntType(_), Type::FloatType(_)) => self.uitofp(x, to),
            (Type::FloatType(_), Type::IntType(_)) => self.float_to_int(x, to, out.ty.is_signed(), saturate),
            (Type::FloatType(a), Type::FloatType(b)) if a.get_bit_width() < b.get_bit_width() => {
                self.fpext(x, to)
            }
            (Type::FloatType(_), Type::FloatType(_)) => self.fptrunc(x, to),
            _ => return None,
        })
    }

    fn float_lane(&mut self, op: &str, args: &[Value<'ll>]) -> Option<Value<'ll>> {
        Some(match op {
            "add" => self.fadd(args[0], args[1]),
            "sub" => self.fsub(args[0], args[1]),
            "mul" => self.fmul(args[0], args[1]),
            "div" => self.fdiv(args[0], args[1]),
            "rem" => self.frem(args[0], args[1]),
            "neg" => self.fneg(args[0]),
            "relaxed_fma" => self.float_intrinsic("fmuladd", args)?,
            "fsqrt" | "fsin" | "fcos" | "fexp" | "fexp2" | "flog" | "flog2" | "flog10" => {
                self.float_intrinsic(&op[1..], args)?
            }
            _ => self.float_intrinsic(op, args)?,
        })
    }

    fn integer_lane(&mut self, op: &str, signed: bool, args: &[Value<'ll>]) -> Option<Value<'ll>> {
        let by_sign = |if_signed, if_unsigned| if signed { if_signed } else { if_unsigned };
        let opcode = match op {
            "add" => Op::Add,
            "sub" => Op::Sub,
            "mul" => Op::Mul,
            "and" => Op::And,
            "or" => Op::Or,
            "xor" => Op::Xor,
            "shl" => Op::Shl,
            "shr" => by_sign(Op::AShr, Op::LShr),
            "div" => by_sign(Op::SDiv, Op::UDiv),
            "rem" => by_sign(Op::SRem, Op::URem),
            "neg" => return Some(self.neg(args[0])),
            "carryless_mul" => return Some(self.carryless_mul(args[0], args[1])),
            "minimum_number_nsz" => {
                return Some(self.ll.apply(if signed { "llvm.smin" } else { "llvm.umin" }, args));
            }
            "maximum_number_nsz" => {
                return Some(self.ll.apply(if signed { "llvm.smax" } else { "llvm.umax" }, args));
            }
            _ => return self.integer_intrinsic(op, signed, args),
        };
        Some(self.ll.binary(opcode, args[0], args[1]))
    }
}
