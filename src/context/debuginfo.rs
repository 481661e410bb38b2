//! Source lines for every instruction.
//!
//! They are recorded whatever `-Cdebuginfo` says, since the link step reports errors by them, and
//! it drops them from the program unless they were asked for. Variables are not described.

use std::cell::RefCell;

use inkwell::context::Context;
use inkwell::module::Module;
use inkwell::values::FunctionValue;
use rustc_codegen_ssa::traits::*;
use rustc_data_structures::fx::FxHashMap;
use rustc_hir::def_id::{DefId, LOCAL_CRATE};
use rustc_middle::ty::print::{with_no_trimmed_paths, with_no_visible_paths};
use rustc_middle::ty::{ExistentialTraitRef, Instance, Ty, TyCtxt};
use rustc_span::{BytePos, FileName, RemapPathScopeComponents, SourceFile};

use super::CodegenCx;
use crate::llvm::{LineTables, Metadata, Node, Value};

pub(super) struct Lines<'m, 'll> {
    tables: LineTables<'m, 'll>,
    files: RefCell<FxHashMap<BytePos, Metadata<'ll>>>,
    /// One scope serves all inlined copies of a function, whatever its generic arguments.
    inlined: RefCell<FxHashMap<DefId, Metadata<'ll>>>,
}

impl<'m, 'll> Lines<'m, 'll> {
    pub(super) fn new(tcx: TyCtxt<'_>, context: &'ll Context, module: &'m Module<'ll>) -> Self {
        let root = tcx.sess.source_map().lookup_source_file(tcx.def_span(LOCAL_CRATE.as_def_id()).lo());
        let tables = LineTables::new(context, module, &recorded_path(&root));
        Self { tables, files: RefCell::default(), inlined: RefCell::default() }
    }
}

/// How line tables name a file.
pub(crate) fn recorded_path(file: &SourceFile) -> String {
    match &file.name {
        FileName::Real(real) => {
            real.embeddable_name(RemapPathScopeComponents::DEBUGINFO).1.display().to_string()
        }
        other => other.display(RemapPathScopeComponents::DEBUGINFO).to_string(),
    }
}

impl<'ll, 'tcx> CodegenCx<'_, 'll, 'tcx> {
    fn file(&self, file: &SourceFile) -> Metadata<'ll> {
        let mut files = self.lines.files.borrow_mut();
        *files.entry(file.start_pos).or_insert_with(|| self.lines.tables.file(&recorded_path(file)))
    }

    fn subprogram(&self, def_id: DefId, symbol: &str) -> Metadata<'ll> {
        let name = with_no_visible_paths!(with_no_trimmed_paths!(self.tcx.def_path_str(def_id)));
        // A function that a macro declares, such as a kernel's entry, stands where its name comes from.
        let whole = self.tcx.def_span(def_id);
        let span = self.tcx.def_ident_span(def_id).filter(|_| whole.from_expansion()).unwrap_or(whole);
        let place = self.sess().source_map().lookup_char_pos(span.lo());
        self.lines.tables.subprogram(&name, symbol, self.file(&place.file), place.line as u32)
    }

    pub(crate) fn attach_subprogram(
        &self,
        instance: Instance<'tcx>,
        function: FunctionValue<'ll>,
    ) -> Metadata<'ll> {
        let subprogram = self.subprogram(instance.def_id(), &Node::from(function).name());
        subprogram.attach_to(function);
        subprogram
    }

    pub(crate) fn scope_in_file(&self, scope: Metadata<'ll>, file: &SourceFile) -> Metadata<'ll> {
        self.lines.tables.scope_in_file(scope, self.file(file))
    }

    pub(crate) fn inlined_subprogram(&self, def_id: DefId) -> Metadata<'ll> {
        *self.lines.inlined.borrow_mut().entry(def_id).or_insert_with(|| self.subprogram(def_id, ""))
    }
}

impl<'ll, 'tcx> DebugInfoCodegenMethods<'tcx> for CodegenCx<'_, 'll, 'tcx> {
    fn create_vtable_debuginfo(&self, _: Ty<'tcx>, _: Option<ExistentialTraitRef<'tcx>>, _: Value<'ll>) {}
}
