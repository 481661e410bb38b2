//! `asm!`.

use std::fmt::Write;

use inkwell::attributes::AttributeLoc;
use inkwell::basic_block::BasicBlock;
use rustc_ast::{InlineAsmOptions, InlineAsmTemplatePiece};
use rustc_codegen_ssa::common::asm_const_to_str;
use rustc_codegen_ssa::mir::operand::OperandValue;
use rustc_codegen_ssa::mir::place::PlaceRef;
use rustc_codegen_ssa::traits::*;
use rustc_middle::mir::interpret::Scalar;
use rustc_middle::ty::Instance;
use rustc_middle::ty::layout::LayoutOf;
use rustc_span::bug;
use rustc_span::{DUMMY_SP, Span};
use rustc_target::asm::{InlineAsmRegClass, InlineAsmRegOrRegClass, NvptxInlineAsmRegClass};

use super::Builder;
use crate::llvm::{Node, Type, Value, enum_attribute};

/// LLVM's `memory(...)` attribute holds two bits, read and write, for each kind of memory.
const READS_ALL_MEMORY: u64 = 0b0101_0101_0101;

/// LLVM's constraint letter and the width of a register class.
fn register(class: InlineAsmRegOrRegClass) -> (char, u64) {
    match class.reg_class() {
        InlineAsmRegClass::Nvptx(NvptxInlineAsmRegClass::reg16) => ('h', 16),
        InlineAsmRegClass::Nvptx(NvptxInlineAsmRegClass::reg32) => ('r', 32),
        InlineAsmRegClass::Nvptx(NvptxInlineAsmRegClass::reg64) => ('l', 64),
        other => bug!("rustc let {other:?} through for NVPTX"),
    }
}

/// LLVM's view of the operands: outputs first, then inputs.
#[derive(Default)]
struct Operands<'ll> {
    constraints: Vec<String>,
    outputs: Vec<Type<'ll>>,
    inputs: Vec<Value<'ll>>,
}

impl<'ll> Operands<'ll> {
    fn output(&mut self, constraint: String, ty: Type<'ll>) -> usize {
        self.outputs.push(ty);
        self.constraints.push(constraint);
        self.constraints.len() - 1
    }

    fn input(&mut self, constraint: String, value: Value<'ll>) -> usize {
        self.inputs.push(value);
        self.constraints.push(constraint);
        self.constraints.len() - 1
    }
}

impl<'ll, 'tcx> Builder<'_, '_, 'll, 'tcx> {
    /// PTX registers have a width and no type, so every value travels as an integer.
    fn fill_register(&mut self, value: Value<'ll>, bits: u64) -> Value<'ll> {
        let int = match value.get_type() {
            Type::PointerType(_) => self.ptrtoint(value, self.type_isize()),
            Type::FloatType(float) => self.bitcast(value, self.ll.int(float.get_bit_width().into())),
            _ => value,
        };
        self.zext(int, self.ll.int(bits))
    }

    fn store_register(&mut self, register: Value<'ll>, place: PlaceRef<'tcx, Value<'ll>>) {
        let int = self.trunc(register, self.ll.int(place.layout.size.bits()));
        let ty = self.backend_type(place.layout);
        let value = if ty.is_pointer_type() { self.inttoptr(int, ty) } else { self.bitcast(int, ty) };
        OperandValue::Immediate(value).store(self, place);
    }
}

impl<'ll, 'tcx> AsmBuilderMethods<'tcx> for Builder<'_, '_, 'll, 'tcx> {
    fn codegen_inline_asm(
        &mut self,
        template: &[InlineAsmTemplatePiece],
        operands: &[InlineAsmOperandRef<'tcx, Self>],
        options: InlineAsmOptions,
        _: &[Span],
        _: Instance<'_>,
        next: Option<BasicBlock<'ll>>,
        _: Option<(BasicBlock<'ll>, Option<&()>)>,
    ) {
        let mut llvm = Operands::default();
        let mut spelling = vec![String::new(); operands.len()];
        let (mut places, mut labels) = (Vec::new(), Vec::new());
        for (index, operand) in operands.iter().enumerate() {
            use InlineAsmOperandRef::{InOut, Label, Out};
            if let Out { reg, late, place } | InOut { reg, late, out_place: place, .. } = *operand {
                let (letter, bits) = register(reg);
                let constraint = format!("={}{letter}", if late { "" } else { "&" });
                spelling[index] = format!("${{{}}}", llvm.output(constraint, self.ll.int(bits)));
                places.push(place);
            } else if let Label { label } = *operand {
                labels.push(label);
                spelling[index] = format!("$$label{}", labels.len());
            }
        }
        // NVPTX cannot jump out of assembly, so each label sets this register, and we switch on it.
        let taken = (!labels.is_empty()).then(|| llvm.output("=&r".to_owned(), self.type_i32()));
        for (index, operand) in operands.iter().enumerate() {
            let (constraint, value) = match *operand {
                InlineAsmOperandRef::In { reg, value } => {
                    let (letter, bits) = register(reg);
                    (letter.to_string(), self.fill_register(value.immediate(), bits))
                }
                InlineAsmOperandRef::InOut { reg, in_value, .. } => {
                    let output = spelling[index].trim_matches(['$', '{', '}']).to_owned();
                    llvm.input(output, self.fill_register(in_value.immediate(), register(reg).1));
                    continue;
                }
                // As operands, symbols stay alive and follow any renaming.
                InlineAsmOperandRef::Const { value: Scalar::Ptr(pointer, _), .. } => {
                    let (symbol, offset) = self.asm_symbol(pointer);
                    let input = llvm.input("i".to_owned(), Node::from(symbol).value());
                    spelling[index] = format!("${{{input}}}{offset}");
                    continue;
                }
                InlineAsmOperandRef::SymThreadLocalStatic { def_id } => {
                    ("i".to_owned(), Node::from(self.static_symbol(def_id)).value())
                }
                InlineAsmOperandRef::Const { value: Scalar::Int(int), ty } => {
                    spelling[index] = asm_const_to_str(self.tcx, DUMMY_SP, int, self.layout_of(ty));
                    continue;
                }
                InlineAsmOperandRef::Out { .. } | InlineAsmOperandRef::Label { .. } => continue,
            };
            spelling[index] = format!("${{{}}}", llvm.input(constraint, value));
        }

        let spell = |piece: &InlineAsmTemplatePiece| match piece {
            InlineAsmTemplatePiece::String(text) => text.replace('$', "$$"),
            InlineAsmTemplatePiece::Placeholder { operand_idx, .. } => spelling[*operand_idx].clone(),
        };
        let mut text: String = template.iter().map(spell).collect();
        if let Some(taken) = taken {
            text = format!("{{\nmov.u32 ${taken}, 0;\n{text}\nbra $$done;\n");
            for label in 1..=labels.len() {
                _ = writeln!(text, "$$label{label}: mov.u32 ${taken}, {label};\nbra $$done;");
            }
            text += "$$done:\n}";
        }

        let is_pure = options.contains(InlineAsmOptions::PURE);
        // `nomem` is not believed of impure code: it may be a barrier, which orders memory.
        // LLVM's alias analysis for NVPTX takes assembly without this clobber to read nothing, whatever its attributes.
        if !(is_pure && options.contains(InlineAsmOptions::NOMEM)) {
            llvm.constraints.push("~{memory}".to_owned());
        }
        let result = match llvm.outputs[..] {
            [] => None,
            [one] => Some(one),
            _ => Some(self.type_struct(&llvm.outputs)),
        };
        let call = self.ll.asm(&text, &llvm.constraints.join(","), &llvm.inputs, result, !is_pure);
        let mut attributes = vec![("convergent", 0)];
        if is_pure {
            let memory = if options.contains(InlineAsmOptions::NOMEM) { 0 } else { READS_ALL_MEMORY };
            attributes.extend([("memory", memory), ("willreturn", 0)]);
        }
        for (name, value) in attributes {
            call.add_attribute(AttributeLoc::Function, enum_attribute(self.ll.context, name, value));
        }

        let result = self.result_of(call);
        let output = |builder: &Self, index: usize| match llvm.outputs.len() {
            1 => result,
            _ => builder.ll.field(result, index as u32),
        };
        for (index, place) in places.into_iter().enumerate() {
            if let Some(place) = place {
                self.store_register(output(self, index), place);
            }
        }
        match (taken, next) {
            (Some(taken), Some(next)) => self.ll.switch(output(self, taken), next, (1..).zip(labels)),
            (None, Some(next)) => self.br(next),
            (_, None) => {}
        }
    }
}
