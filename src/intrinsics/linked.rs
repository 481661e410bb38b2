//! LLVM's own intrinsics, which Rust declares with `#[link_name = "llvm.…"]`.

use inkwell::intrinsics::Intrinsic;
use rustc_codegen_ssa::mir::operand::OperandValue;
use rustc_codegen_ssa::traits::*;
use rustc_middle::ty::Instance;
use rustc_middle::ty::layout::{HasTypingEnv, LayoutOf};

use super::Operand;
use crate::builder::Builder;
use crate::llvm::{Type, Value};

impl<'ll, 'tcx> Builder<'_, '_, 'll, 'tcx> {
    pub(super) fn linked_intrinsic(
        &mut self,
        instance: Instance<'tcx>,
        args: &[Operand<'ll, 'tcx>],
    ) -> Value<'ll> {
        let name = self.tcx.symbol_name(instance).name;
        let signature = instance.ty(self.tcx, self.typing_env()).fn_sig(self.tcx);
        let output = self.layout_of(self.tcx.instantiate_bound_regions_with_erased(signature.output()));
        let result = (!output.is_zst()).then(|| self.immediate_backend_type(output));
        let mut values = Vec::new();
        for arg in args {
            match arg.val {
                OperandValue::ZeroSized => {}
                OperandValue::Immediate(value) => values.push(value),
                OperandValue::Pair(a, b) => values.extend([a, b]),
                OperandValue::Ref(place) => {
                    values.push(self.load_from_place(self.backend_type(arg.layout), place))
                }
            }
        }
        if !output.is_ssa_standalone() || !self.suits_intrinsic(name, &values, result) {
            self.unsupported(&format!("`{name}` with this signature"));
            return self.const_poison(self.immediate_backend_type(output));
        }
        self.result_of(self.ll.call_symbol(name, &values, result))
    }

    /// A name that LLVM does not know passes: reading the bitcode renames those that it once had,
    /// such as `llvm.nvvm.barrier0`, and the link reports the rest.
    fn suits_intrinsic(&self, name: &str, arguments: &[Value<'ll>], result: Option<Type<'ll>>) -> bool {
        let declared = self.ll.module.get_function(name).or_else(|| {
            Intrinsic::find(name).filter(|found| !found.is_overloaded())?.get_declaration(self.ll.module, &[])
        });
        declared.is_none_or(|function| function.get_type() == self.ll.signature_for(arguments, result))
    }
}
