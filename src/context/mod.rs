//! The state of one codegen unit: its module, and the types, constants and symbols made for it.

mod allocator;
mod consts;
mod debuginfo;
mod functions;
mod global_asm;
mod interface;
mod statics;
mod types;

use std::cell::RefCell;

use inkwell::context::Context;
use inkwell::module::Module;
use inkwell::types::FunctionType;
use inkwell::values::FunctionValue;
use rustc_abi::{HasDataLayout, TargetDataLayout};
use rustc_codegen_ssa::traits::BackendTypes;
use rustc_data_structures::fx::FxHashMap;
use rustc_middle::mir::interpret::Allocation;
use rustc_middle::ty::layout::{
    FnAbiError, FnAbiOfHelpers, FnAbiRequest, HasTyCtxt, HasTypingEnv, LayoutError, LayoutOfHelpers,
};
use rustc_middle::ty::{self, Instance, Ty, TyCtxt};
use rustc_session::Session;
use rustc_span::Span;
use rustc_target::spec::{HasTargetSpec, Target};

pub(crate) use allocator::allocator_shim;
pub(crate) use debuginfo::recorded_path;

use crate::errors;
use crate::llvm::{Emitter, Metadata, Type, Value};
use crate::unit::Extras;

type Vtables<'ll, 'tcx> = FxHashMap<(Ty<'tcx>, Option<ty::ExistentialTraitRef<'tcx>>), Value<'ll>>;

pub(crate) struct CodegenCx<'m, 'll, 'tcx> {
    pub(crate) tcx: TyCtxt<'tcx>,
    /// From `session::with_line_tables`.
    sess: &'m Session,
    /// Has no position, so it makes only types and constants.
    pub(crate) ll: Emitter<'m, 'll>,
    lines: debuginfo::Lines<'m, 'll>,
    functions: RefCell<FxHashMap<Instance<'tcx>, FunctionValue<'ll>>>,
    /// rustc interns allocations, so equal ones have one address.
    allocations: RefCell<FxHashMap<*const Allocation, Value<'ll>>>,
    vtables: RefCell<Vtables<'ll, 'tcx>>,
    extras: Extras,
}

impl<'m, 'll, 'tcx> CodegenCx<'m, 'll, 'tcx> {
    pub(crate) fn new(
        tcx: TyCtxt<'tcx>,
        sess: &'m Session,
        context: &'ll Context,
        module: &'m Module<'ll>,
    ) -> Self {
        Self {
            tcx,
            sess,
            ll: Emitter::new(context, module),
            lines: debuginfo::Lines::new(tcx, context, module),
            functions: RefCell::default(),
            allocations: RefCell::default(),
            vtables: RefCell::default(),
            extras: Extras::default(),
        }
    }

    /// Completes the module, and returns what the link step needs beside it.
    pub(crate) fn finish(self) -> Extras {
        self.extras
    }
}

impl<'ll> BackendTypes for CodegenCx<'_, 'll, '_> {
    type Value = Value<'ll>;
    type Type = Type<'ll>;
    type Function = FunctionValue<'ll>;
    type FunctionSignature = FunctionType<'ll>;
    type BasicBlock = inkwell::basic_block::BasicBlock<'ll>;
    type Funclet = ();
    type DIScope = Metadata<'ll>;
    type DILocation = Metadata<'ll>;
    type DIVariable = ();
}

impl<'tcx> HasTyCtxt<'tcx> for CodegenCx<'_, '_, 'tcx> {
    fn tcx(&self) -> TyCtxt<'tcx> {
        self.tcx
    }
}

impl HasDataLayout for CodegenCx<'_, '_, '_> {
    fn data_layout(&self) -> &TargetDataLayout {
        &self.tcx.data_layout
    }
}

impl HasTargetSpec for CodegenCx<'_, '_, '_> {
    fn target_spec(&self) -> &Target {
        &self.tcx.sess.target
    }
}

impl<'tcx> HasTypingEnv<'tcx> for CodegenCx<'_, '_, 'tcx> {
    fn typing_env(&self) -> ty::TypingEnv<'tcx> {
        ty::TypingEnv::fully_monomorphized()
    }
}

impl<'tcx> LayoutOfHelpers<'tcx> for CodegenCx<'_, '_, 'tcx> {
    fn handle_layout_err(&self, error: LayoutError<'tcx>, span: Span, _: Ty<'tcx>) -> ! {
        errors::no_layout(self.tcx.dcx(), span, error)
    }
}

impl<'tcx> FnAbiOfHelpers<'tcx> for CodegenCx<'_, '_, 'tcx> {
    fn handle_fn_abi_err(
        &self,
        FnAbiError::Layout(error): FnAbiError<'tcx>,
        span: Span,
        _: FnAbiRequest<'tcx>,
    ) -> ! {
        errors::no_layout(self.tcx.dcx(), span, error)
    }
}
