//! LLVM types for Rust layouts. Only values in registers have structure: memory is bytes.

use inkwell::types::FunctionType;
use rustc_abi::{AddressSpace, BackendRepr, Reg, RegKind, Scalar};
use rustc_codegen_ssa::common::TypeKind;
use rustc_codegen_ssa::traits::*;
use rustc_middle::ty::Ty;
use rustc_middle::ty::layout::{LayoutOf, TyAndLayout};
use rustc_span::bug;
use rustc_target::callconv::{CastTarget, FnAbi};

use super::CodegenCx;
use crate::llvm::{Space, Type, Value};

impl<'ll, 'tcx> CodegenCx<'_, 'll, 'tcx> {
    pub(crate) fn type_bool(&self) -> Type<'ll> {
        self.ll.int(1)
    }

    pub(crate) fn type_struct(&self, fields: &[Type<'ll>]) -> Type<'ll> {
        self.ll.context.struct_type(fields, false).into()
    }

    pub(crate) fn layout_of_pointer_to(&self, pointee: Ty<'tcx>) -> TyAndLayout<'tcx> {
        self.layout_of(Ty::new_mut_ptr(self.tcx, pointee))
    }

    /// A `bool` is one bit in a register and a byte in memory.
    fn scalar_type(&self, scalar: Scalar, immediate: bool) -> Type<'ll> {
        if immediate && scalar.is_bool() { self.type_bool() } else { self.type_from_scalar(scalar) }
    }

    fn layout_type(&self, layout: TyAndLayout<'tcx>, immediate: bool) -> Type<'ll> {
        match layout.backend_repr {
            BackendRepr::Scalar(scalar) => self.scalar_type(scalar, immediate),
            BackendRepr::ScalarPair { a, b, .. } => {
                self.type_struct(&[a, b].map(|half| self.scalar_type(half, immediate)))
            }
            BackendRepr::SimdVector { element, count } => {
                self.ll.vector_type(self.type_from_scalar(element), count.as_u64())
            }
            BackendRepr::SimdScalableVector { .. } => {
                crate::errors::scalable_vector(self.tcx.dcx(), layout.ty)
            }
            BackendRepr::Memory { .. } => self.type_array(self.type_i8(), layout.size.bytes()),
        }
    }
}

impl<'ll> BaseTypeCodegenMethods for CodegenCx<'_, 'll, '_> {
    fn type_i8(&self) -> Type<'ll> {
        self.ll.int(8)
    }

    fn type_i16(&self) -> Type<'ll> {
        self.ll.int(16)
    }

    fn type_i32(&self) -> Type<'ll> {
        self.ll.int(32)
    }

    fn type_i64(&self) -> Type<'ll> {
        self.ll.int(64)
    }

    fn type_i128(&self) -> Type<'ll> {
        self.ll.int(128)
    }

    fn type_isize(&self) -> Type<'ll> {
        self.type_i64()
    }

    fn type_f16(&self) -> Type<'ll> {
        self.ll.context.f16_type().into()
    }

    fn type_f16b(&self) -> Type<'ll> {
        self.ll.context.bf16_type().into()
    }

    fn type_f32(&self) -> Type<'ll> {
        self.ll.context.f32_type().into()
    }

    fn type_f64(&self) -> Type<'ll> {
        self.ll.context.f64_type().into()
    }

    fn type_f128(&self) -> Type<'ll> {
        self.ll.context.f128_type().into()
    }

    fn type_array(&self, element: Type<'ll>, length: u64) -> Type<'ll> {
        self.ll.array(element, length)
    }

    fn type_func(&self, params: &[Type<'ll>], result: Type<'ll>) -> FunctionType<'ll> {
        self.ll.signature(params, Some(result), false)
    }

    fn type_kind(&self, ty: Type<'ll>) -> TypeKind {
        match ty {
            Type::IntType(_) => TypeKind::Integer,
            Type::PointerType(_) => TypeKind::Pointer,
            Type::ArrayType(_) => TypeKind::Array,
            Type::StructType(_) => TypeKind::Struct,
            Type::VectorType(_) => TypeKind::Vector,
            Type::ScalableVectorType(_) => TypeKind::ScalableVector,
            Type::FloatType(float) => match float.get_bit_width() {
                16 if ty == self.type_f16b() => TypeKind::BFloat,
                16 => TypeKind::Half,
                32 => TypeKind::Float,
                64 => TypeKind::Double,
                _ => TypeKind::FP128,
            },
        }
    }

    fn type_ptr(&self) -> Type<'ll> {
        self.ll.pointer(Space::Generic)
    }

    /// Every Rust pointer is generic; LLVM works out the state space afterwards.
    fn type_ptr_ext(&self, space: AddressSpace) -> Type<'ll> {
        assert_eq!(space, AddressSpace::ZERO);
        self.type_ptr()
    }

    fn element_type(&self, ty: Type<'ll>) -> Type<'ll> {
        match ty {
            Type::ArrayType(array) => array.get_element_type(),
            vector => vector.into_vector_type().get_element_type(),
        }
    }

    fn vector_length(&self, ty: Type<'ll>) -> usize {
        ty.into_vector_type().get_size() as usize
    }

    fn float_width(&self, ty: Type<'ll>) -> usize {
        ty.into_float_type().get_bit_width() as usize
    }

    fn int_width(&self, ty: Type<'ll>) -> u64 {
        ty.into_int_type().get_bit_width().into()
    }

    fn val_ty(&self, value: Value<'ll>) -> Type<'ll> {
        value.get_type()
    }
}

impl<'ll, 'tcx> LayoutTypeCodegenMethods<'tcx> for CodegenCx<'_, 'll, 'tcx> {
    fn backend_type(&self, layout: TyAndLayout<'tcx>) -> Type<'ll> {
        self.layout_type(layout, false)
    }

    fn immediate_backend_type(&self, layout: TyAndLayout<'tcx>) -> Type<'ll> {
        self.layout_type(layout, true)
    }

    fn cast_backend_type(&self, cast: &CastTarget) -> Type<'ll> {
        assert!(cast.prefix.is_empty(), "neither our conventions nor Rust's use a prefix");
        let unit = self.reg_backend_type(&cast.rest.unit);
        match cast.rest.total.bytes() / cast.rest.unit.size.bytes() {
            1 if !cast.rest.is_consecutive => unit,
            count => self.type_array(unit, count),
        }
    }

    fn fn_decl_backend_type(&self, abi: &FnAbi<'tcx, Ty<'tcx>>) -> FunctionType<'ll> {
        self.function_type(abi)
    }

    fn fn_ptr_backend_type(&self, _: &FnAbi<'tcx, Ty<'tcx>>) -> Type<'ll> {
        self.type_ptr()
    }

    fn reg_backend_type(&self, reg: &Reg) -> Type<'ll> {
        assert_eq!(reg.kind, RegKind::Integer, "casts are always to integers");
        self.ll.int(reg.size.bits())
    }

    fn scalar_pair_element_backend_type(
        &self,
        layout: TyAndLayout<'tcx>,
        index: usize,
        immediate: bool,
    ) -> Type<'ll> {
        let BackendRepr::ScalarPair { a, b, .. } = layout.backend_repr else {
            bug!("`{}` is not a pair", layout.ty)
        };
        self.scalar_type([a, b][index], immediate)
    }
}

impl<'tcx> TypeMembershipCodegenMethods<'tcx> for CodegenCx<'_, '_, 'tcx> {}
