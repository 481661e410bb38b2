//! Lowers the operations that `rustc_codegen_ssa` makes of MIR to LLVM instructions.

mod arithmetic;
mod asm;
mod atomics;
mod debuginfo;
mod memory;
mod methods;

use std::ops::Deref;

use inkwell::attributes::AttributeLoc;
use rustc_abi::{HasDataLayout, TargetDataLayout};
use rustc_codegen_ssa::traits::*;
use rustc_hir::def_id::DefId;
use rustc_middle::mir::coverage::CoverageKind;
use rustc_middle::ty::layout::{
    FnAbiError, FnAbiOfHelpers, FnAbiRequest, HasTyCtxt, HasTypingEnv, LayoutError, LayoutOfHelpers,
};
use rustc_middle::ty::{self, Instance, Ty, TyCtxt};
use rustc_span::Span;

use crate::context::CodegenCx;
use crate::llvm::{Emitter, Metadata, Node, Type, Value, enum_attribute};

/// The start of the name of a function that stands for something a GPU cannot do. The rest says what.
pub(crate) const UNSUPPORTED_PREFIX: &str = "unsupported: ";

pub(crate) struct Builder<'a, 'm, 'll, 'tcx> {
    cx: &'a CodegenCx<'m, 'll, 'tcx>,
    pub(crate) ll: Emitter<'m, 'll>,
}

impl<'ll> Builder<'_, '_, 'll, '_> {
    /// Leaves a mark that becomes an error if a kernel reaches it: `core` and other crates hold
    /// code that no GPU can run, and that nobody calls.
    pub(crate) fn unsupported(&mut self, what: &str) {
        self.ll.call_symbol(&format!("{UNSUPPORTED_PREFIX}{what}"), &[], None);
    }

    /// Calls a function of `compiler_builtins` or libdevice that only computes its result.
    pub(crate) fn call_pure(
        &mut self,
        symbol: &str,
        arguments: &[Value<'ll>],
        result: Type<'ll>,
    ) -> Value<'ll> {
        let call = self.ll.call_symbol(symbol, arguments, Some(result));
        // `memory(none)` is the attribute with no bit set.
        for name in ["memory", "nounwind", "willreturn"] {
            call.add_attribute(AttributeLoc::Function, enum_attribute(self.ll.context, name, 0));
        }
        Node::from(call).value()
    }

    /// The result of an instruction, for the trait methods that must return one even if it has none.
    pub(crate) fn result_of(&self, instruction: impl Into<Node<'ll>>) -> Value<'ll> {
        instruction.into().as_value().unwrap_or_else(|| self.const_poison(self.type_struct(&[])))
    }
}

impl<'m, 'll, 'tcx> Deref for Builder<'_, 'm, 'll, 'tcx> {
    type Target = CodegenCx<'m, 'll, 'tcx>;

    fn deref(&self) -> &Self::Target {
        self.cx
    }
}

impl<'m, 'll, 'tcx> BackendTypes for Builder<'_, 'm, 'll, 'tcx> {
    type Value = <CodegenCx<'m, 'll, 'tcx> as BackendTypes>::Value;
    type Type = <CodegenCx<'m, 'll, 'tcx> as BackendTypes>::Type;
    type Function = <CodegenCx<'m, 'll, 'tcx> as BackendTypes>::Function;
    type FunctionSignature = <CodegenCx<'m, 'll, 'tcx> as BackendTypes>::FunctionSignature;
    type BasicBlock = <CodegenCx<'m, 'll, 'tcx> as BackendTypes>::BasicBlock;
    type Funclet = ();
    type DIScope = Metadata<'ll>;
    type DILocation = Metadata<'ll>;
    type DIVariable = ();
}

impl<'tcx> HasTyCtxt<'tcx> for Builder<'_, '_, '_, 'tcx> {
    fn tcx(&self) -> TyCtxt<'tcx> {
        self.cx.tcx
    }
}

impl HasDataLayout for Builder<'_, '_, '_, '_> {
    fn data_layout(&self) -> &TargetDataLayout {
        self.cx.data_layout()
    }
}

impl<'tcx> HasTypingEnv<'tcx> for Builder<'_, '_, '_, 'tcx> {
    fn typing_env(&self) -> ty::TypingEnv<'tcx> {
        self.cx.typing_env()
    }
}

impl<'tcx> LayoutOfHelpers<'tcx> for Builder<'_, '_, '_, 'tcx> {
    fn handle_layout_err(&self, error: LayoutError<'tcx>, span: Span, ty: Ty<'tcx>) -> ! {
        self.cx.handle_layout_err(error, span, ty)
    }
}

impl<'tcx> FnAbiOfHelpers<'tcx> for Builder<'_, '_, '_, 'tcx> {
    fn handle_fn_abi_err(&self, error: FnAbiError<'tcx>, span: Span, request: FnAbiRequest<'tcx>) -> ! {
        self.cx.handle_fn_abi_err(error, span, request)
    }
}

impl<'ll> StaticBuilderMethods for Builder<'_, '_, 'll, '_> {
    fn get_static(&mut self, def_id: DefId) -> Value<'ll> {
        self.static_address(def_id)
    }
}

impl<'tcx> CoverageInfoBuilderMethods<'tcx> for Builder<'_, '_, '_, 'tcx> {
    /// `-Cinstrument-coverage` is refused, so there are no counters to bump.
    fn add_coverage(&mut self, _: Instance<'tcx>, _: &CoverageKind) {}
}
