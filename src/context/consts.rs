//! Constants that are values, not memory.

use inkwell::values::InstructionOpcode;
use rustc_abi::{Align, Size};
use rustc_codegen_ssa::traits::*;
use rustc_middle::mir::interpret::Scalar;
use rustc_session::PointerAuthSchema;

use super::CodegenCx;
use crate::llvm::{GepFlags, Node, Type, Value};

impl<'ll> CodegenCx<'_, 'll, '_> {
    /// A pointer that points to no allocation.
    pub(super) fn const_address(&self, address: u64) -> Value<'ll> {
        self.ll.constant_cast(InstructionOpcode::IntToPtr, self.const_usize(address), self.type_ptr())
    }
}

impl<'ll> ConstCodegenMethods for CodegenCx<'_, 'll, '_> {
    fn const_null(&self, ty: Type<'ll>) -> Value<'ll> {
        ty.const_zero()
    }

    fn const_undef(&self, ty: Type<'ll>) -> Value<'ll> {
        self.ll.undef(ty)
    }

    fn const_poison(&self, ty: Type<'ll>) -> Value<'ll> {
        self.ll.poison(ty)
    }

    fn const_bool(&self, value: bool) -> Value<'ll> {
        self.const_uint(self.type_bool(), value.into())
    }

    fn const_i8(&self, value: i8) -> Value<'ll> {
        self.const_int(self.type_i8(), value.into())
    }

    fn const_i16(&self, value: i16) -> Value<'ll> {
        self.const_int(self.type_i16(), value.into())
    }

    fn const_i32(&self, value: i32) -> Value<'ll> {
        self.const_int(self.type_i32(), value.into())
    }

    fn const_i64(&self, value: i64) -> Value<'ll> {
        self.const_int(self.type_i64(), value)
    }

    fn const_int(&self, ty: Type<'ll>, value: i64) -> Value<'ll> {
        self.const_uint_big(ty, i128::from(value) as u128)
    }

    fn const_u8(&self, value: u8) -> Value<'ll> {
        self.const_uint(self.type_i8(), value.into())
    }

    fn const_u32(&self, value: u32) -> Value<'ll> {
        self.const_uint(self.type_i32(), value.into())
    }

    fn const_u64(&self, value: u64) -> Value<'ll> {
        self.const_uint(self.type_i64(), value)
    }

    fn const_u128(&self, value: u128) -> Value<'ll> {
        self.const_uint_big(self.type_i128(), value)
    }

    fn const_usize(&self, value: u64) -> Value<'ll> {
        self.const_u64(value)
    }

    fn const_uint(&self, ty: Type<'ll>, value: u64) -> Value<'ll> {
        self.const_uint_big(ty, value.into())
    }

    fn const_uint_big(&self, ty: Type<'ll>, value: u128) -> Value<'ll> {
        self.ll.constant(ty, value)
    }

    fn const_real(&self, ty: Type<'ll>, value: f64) -> Value<'ll> {
        ty.into_float_type().const_float(value).into()
    }

    fn const_str(&self, text: &str) -> (Value<'ll>, Value<'ll>) {
        (
            self.anonymous_constant(&[self.ll.bytes(text.as_bytes())], Align::ONE),
            self.const_usize(text.len() as u64),
        )
    }

    fn const_struct(&self, fields: &[Value<'ll>], packed: bool) -> Value<'ll> {
        self.ll.context.const_struct(fields, packed).into()
    }

    fn const_vector(&self, lanes: &[Value<'ll>]) -> Value<'ll> {
        self.ll.vector(lanes)
    }

    fn const_to_opt_uint(&self, value: Value<'ll>) -> Option<u64> {
        self.const_to_opt_u128(value, false).and_then(|value| value.try_into().ok())
    }

    /// rustc only uses this to fold, so a constant too wide for the C API may count as unknown.
    fn const_to_opt_u128(&self, value: Value<'ll>, sign_extend: bool) -> Option<u128> {
        let signed = Node::from(value).as_constant()? as u128;
        let unused_bits = 128 - self.int_width(value.get_type());
        Some(if sign_extend { signed } else { signed << unused_bits >> unused_bits })
    }

    fn scalar_to_backend_with_pac(
        &self,
        scalar: Scalar,
        layout: rustc_abi::Scalar,
        ty: Type<'ll>,
        _: Option<&PointerAuthSchema>,
    ) -> Value<'ll> {
        let (value, opcode) = match (scalar, ty) {
            (Scalar::Int(int), Type::IntType(_)) => {
                return self.const_uint_big(ty, int.to_bits(layout.size(self)));
            }
            (Scalar::Int(int), _) => {
                let bits =
                    self.const_uint_big(self.ll.int(int.size().bits()), int.to_bits(layout.size(self)));
                (
                    bits,
                    if ty.is_pointer_type() {
                        InstructionOpcode::IntToPtr
                    } else {
                        InstructionOpcode::BitCast
                    },
                )
            }
            (Scalar::Ptr(pointer, _), _) => {
                let (provenance, offset) = pointer.prov_and_relative_offset();
                (self.pointer_into(provenance.alloc_id(), offset), InstructionOpcode::PtrToInt)
            }
        };
        self.ll.constant_cast(opcode, value, ty)
    }

    /// A constant pointer may lie outside its allocation, after `wrapping_add`.
    fn const_ptr_byte_offset(&self, base: Value<'ll>, offset: Size) -> Value<'ll> {
        self.ll.gep(self.type_i8(), base, &[self.const_usize(offset.bytes())], GepFlags::Wrapping)
    }
}
