//! `global_asm!`. The text goes round LLVM, and the link step puts it into the PTX.

use inkwell::module::Linkage;
use inkwell::values::GlobalValue;
use rustc_ast::{InlineAsmOptions, InlineAsmTemplatePiece};
use rustc_codegen_ssa::common::asm_const_to_str;
use rustc_codegen_ssa::traits::*;
use rustc_middle::mir::interpret::Scalar;
use rustc_middle::ty::Instance;
use rustc_middle::ty::layout::LayoutOf;
use rustc_span::Span;

use super::CodegenCx;
use crate::llvm::Node;
use crate::unit::AsmPiece;

impl<'tcx> AsmCodegenMethods<'tcx> for CodegenCx<'_, '_, 'tcx> {
    fn codegen_global_asm(
        &mut self,
        template: &[InlineAsmTemplatePiece],
        operands: &[GlobalAsmOperandRef<'tcx>],
        _: InlineAsmOptions,
        _: &[Span],
        _: &[String],
    ) {
        let symbol = |symbol: GlobalValue<'_>| {
            // LLVM cannot see this use, and must neither drop the symbol nor rename it.
            if symbol.get_linkage() == Linkage::Private {
                // An anonymous constant, whose name other units use too.
                let unit = self.ll.module.get_name().to_string_lossy();
                symbol.set_name(&format!("{unit}.{}", Node::from(symbol).name()));
            }
            if matches!(symbol.get_linkage(), Linkage::Internal | Linkage::Private) {
                symbol.set_linkage(Linkage::WeakAny);
            }
            AsmPiece::Symbol(Node::from(symbol).name().into_owned())
        };
        let piece = |piece: &InlineAsmTemplatePiece| match *piece {
            InlineAsmTemplatePiece::String(ref text) => vec![AsmPiece::Text(text.to_string())],
            InlineAsmTemplatePiece::Placeholder { operand_idx, span, .. } => match operands[operand_idx] {
                GlobalAsmOperandRef::Const { value: Scalar::Int(int), ty } => {
                    vec![AsmPiece::Text(asm_const_to_str(self.tcx, span, int, self.layout_of(ty)))]
                }
                GlobalAsmOperandRef::Const { value: Scalar::Ptr(pointer, _), .. } => {
                    let (global, offset) = self.asm_symbol(pointer);
                    vec![symbol(global), AsmPiece::Text(offset)]
                }
                GlobalAsmOperandRef::SymThreadLocalStatic { def_id } => {
                    vec![symbol(self.static_symbol(def_id))]
                }
            },
        };
        let pieces: Vec<AsmPiece> =
            template.iter().flat_map(piece).chain([AsmPiece::Text("\n".to_owned())]).collect();
        self.extras.global_asm.extend(pieces);
    }

    fn mangled_name(&self, instance: Instance<'tcx>) -> String {
        Node::from(self.get_fn(instance)).name().into_owned()
    }
}
