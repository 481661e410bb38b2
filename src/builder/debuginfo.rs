//! Gives each instruction its source location. `context/debuginfo.rs` keeps the tables.

use std::ops::Range;

use inkwell::values::{BasicValue, FunctionValue};
use rustc_abi::Size;
use rustc_codegen_ssa::mir::debuginfo::VariableKind;
use rustc_codegen_ssa::traits::*;
use rustc_middle::ty::{Instance, Ty};
use rustc_span::{BytePos, SourceFile, Span, Symbol};
use rustc_target::callconv::FnAbi;

use super::Builder;
use crate::llvm::{Metadata, Value};

impl<'ll, 'tcx> DebugInfoBuilderMethods<'tcx> for Builder<'_, '_, 'll, 'tcx> {
    fn dbg_scope_fn(
        &mut self,
        instance: Instance<'tcx>,
        _: &FnAbi<'tcx, Ty<'tcx>>,
        definition: Option<FunctionValue<'ll>>,
    ) -> Metadata<'ll> {
        let Some(function) = definition else { return self.inlined_subprogram(instance.def_id()) };
        let subprogram = self.attach_subprogram(instance, function);
        self.clear_dbg_loc();
        subprogram
    }

    /// Blocks matter to variables alone, but one that a macro wrote may be in another file.
    fn dbg_create_lexical_block(&mut self, start: BytePos, parent: Metadata<'ll>) -> Metadata<'ll> {
        self.scope_in_file(parent, &self.sess().source_map().lookup_source_file(start))
    }

    /// Discriminators too only keep variables apart.
    fn dbg_location_clone_with_discriminator(
        &mut self,
        location: Metadata<'ll>,
        _: u32,
    ) -> Option<Metadata<'ll>> {
        Some(location)
    }

    fn dbg_loc(
        &mut self,
        scope: Metadata<'ll>,
        inlined_at: Option<Metadata<'ll>>,
        span: Span,
    ) -> Metadata<'ll> {
        let file = self.sess().source_map().lookup_source_file(span.lo());
        let position = file.relative_position(span.lo());
        // Columns count bytes from 1, as in every other compiler's tables.
        let (line, column) = match file.lookup_line(position) {
            Some(line) if !span.is_dummy() => (line as u32 + 1, (position - file.lines()[line]).0 + 1),
            _ => (0, 0),
        };
        scope.location(self.ll.context, line, column, inlined_at)
    }

    fn extend_scope_to_file(&mut self, scope: Metadata<'ll>, file: &SourceFile) -> Metadata<'ll> {
        self.scope_in_file(scope, file)
    }

    fn create_dbg_var(&mut self, _: Symbol, _: Ty<'tcx>, _: Metadata<'ll>, _: VariableKind, _: Span) {}

    fn set_dbg_loc(&mut self, location: Metadata<'ll>) {
        self.ll.set_location(location);
    }

    /// Line 0 rather than no location, which LLVM forbids on a call that it might inline.
    fn clear_dbg_loc(&mut self) {
        // A function's first builder is made before its subprogram, and `dbg_scope_fn` then comes back here.
        if let Some(subprogram) = Metadata::subprogram_of(self.ll.function()) {
            self.ll.set_location(subprogram.location(self.ll.context, 0, 0, None));
        }
    }

    fn dbg_var_addr(
        &mut self,
        (): (),
        _: Metadata<'ll>,
        _: Value<'ll>,
        _: Size,
        _: &[Size],
        _: &Option<Range<Size>>,
    ) {
    }

    fn dbg_var_value(
        &mut self,
        (): (),
        _: Metadata<'ll>,
        _: Value<'ll>,
        _: Size,
        _: &[Size],
        _: &Option<Range<Size>>,
    ) {
    }

    fn insert_reference_to_gdb_debug_scripts_section_global(&mut self) {}

    fn set_var_name(&mut self, value: Value<'ll>, name: &str) {
        if !value.is_const() && value.get_name().is_empty() {
            value.set_name(name);
        }
    }
}
