//! Line tables: writing them, and reading a position back.
//!
//! inkwell lacks the one kind of table that NVPTX prints as bare `.loc` directives. Every other
//! kind marks the PTX as `debug`, and `ptxas` then refuses to optimize it.

use std::ffi::{c_char, c_uint};
use std::marker::PhantomData;
use std::ptr;

use inkwell::context::Context;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::*;
use inkwell::llvm_sys::prelude::*;
use inkwell::module::{FlagBehavior, Module};
use inkwell::values::{AsValueRef, FunctionValue};

use super::Node;

/// A file, scope or location of the context `'ll`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Metadata<'ll>(LLVMMetadataRef, PhantomData<&'ll ()>);

impl<'ll> Metadata<'ll> {
    fn new(raw: LLVMMetadataRef) -> Option<Self> {
        (!raw.is_null()).then_some(Self(raw, PhantomData))
    }

    pub(super) fn raw(self) -> LLVMMetadataRef {
        self.0
    }

    pub(crate) fn subprogram_of(function: FunctionValue<'ll>) -> Option<Self> {
        // SAFETY: it is a live function.
        Self::new(unsafe { LLVMGetSubprogram(function.as_value_ref()) })
    }

    pub(crate) fn attach_to(self, function: FunctionValue<'ll>) {
        // SAFETY: callers attach only what `LineTables::subprogram` made.
        unsafe { LLVMSetSubprogram(function.as_value_ref(), self.0) }
    }

    /// A position in this scope. Line 0 marks code that has no line in the source.
    pub(crate) fn location(
        self,
        context: &'ll Context,
        line: u32,
        column: u32,
        inlined_at: Option<Self>,
    ) -> Self {
        let inlined_at = inlined_at.map_or(ptr::null_mut(), Self::raw);
        // SAFETY: the scope and the location are of this context.
        Self(
            unsafe { LLVMDIBuilderCreateDebugLocation(context.raw(), line, column, self.0, inlined_at) },
            PhantomData,
        )
    }
}

/// `DICompileUnit::DebugDirectivesOnly`, which the C enum leaves out but the C function passes on.
const DIRECTIVES_ONLY: c_uint = 3;
const VERSION_FLAG: &str = "Debug Info Version";

#[allow(clashing_extern_declarations, reason = "`kind` takes a value that llvm-sys's enum lacks")]
unsafe extern "C" {
    #[link_name = "LLVMDIBuilderCreateCompileUnit"]
    fn create_compile_unit(
        builder: LLVMDIBuilderRef,
        language: LLVMDWARFSourceLanguage,
        file: LLVMMetadataRef,
        producer: *const c_char,
        producer_length: usize,
        optimized: LLVMBool,
        flags: *const c_char,
        flags_length: usize,
        runtime_version: c_uint,
        split_name: *const c_char,
        split_name_length: usize,
        kind: c_uint,
        dwo_id: c_uint,
        split_inlining: LLVMBool,
        for_profiling: LLVMBool,
        sysroot: *const c_char,
        sysroot_length: usize,
        sdk: *const c_char,
        sdk_length: usize,
    ) -> LLVMMetadataRef;
}

/// The line tables of one module. Dropping it completes them.
pub(crate) struct LineTables<'a, 'll> {
    builder: LLVMDIBuilderRef,
    signature: LLVMMetadataRef,
    module: PhantomData<&'a Module<'ll>>,
}

impl<'a, 'll> LineTables<'a, 'll> {
    pub(crate) fn new(context: &'ll Context, module: &'a Module<'ll>, crate_root: &str) -> Self {
        let version =
            context.i32_type().const_int(inkwell::debug_info::debug_metadata_version().into(), false);
        if module.get_flag(VERSION_FLAG).is_none() {
            module.add_basic_value_flag(VERSION_FLAG, FlagBehavior::Warning, version);
        }
        // SAFETY: the module outlives the builder.
        let builder = unsafe { LLVMCreateDIBuilder(module.as_mut_ptr()) };
        let mut tables = Self { builder, signature: ptr::null_mut(), module: PhantomData };
        let (file, none) = (tables.file(crate_root).0, c"".as_ptr());
        let rust = LLVMDWARFSourceLanguage::LLVMDWARFSourceLanguageRust;
        // SAFETY: every string is empty, and the list of parameter types too.
        unsafe {
            create_compile_unit(
                builder,
                rust,
                file,
                none,
                0,
                1,
                none,
                0,
                0,
                none,
                0,
                DIRECTIVES_ONLY,
                0,
                0,
                0,
                none,
                0,
                none,
                0,
            );
            tables.signature =
                LLVMDIBuilderCreateSubroutineType(builder, file, ptr::null_mut(), 0, LLVMDIFlagZero);
        }
        tables
    }

    pub(crate) fn file(&self, path: &str) -> Metadata<'ll> {
        // SAFETY: LLVM copies the path.
        let file = unsafe {
            LLVMDIBuilderCreateFile(self.builder, path.as_ptr().cast(), path.len(), c"".as_ptr(), 0)
        };
        Metadata(file, PhantomData)
    }

    pub(crate) fn subprogram(
        &self,
        name: &str,
        symbol: &str,
        file: Metadata<'ll>,
        line: u32,
    ) -> Metadata<'ll> {
        let (name_start, symbol_start) = (name.as_ptr().cast(), symbol.as_ptr().cast());
        // SAFETY: LLVM copies the names, and `file` came from `Self::file`.
        let subprogram = unsafe {
            LLVMDIBuilderCreateFunction(
                self.builder,
                file.0,
                name_start,
                name.len(),
                symbol_start,
                symbol.len(),
                file.0,
                line,
                self.signature,
                1,
                1,
                line,
                LLVMDIFlagZero,
                1,
            )
        };
        Metadata(subprogram, PhantomData)
    }

    /// The part of `scope` that a macro brought in from another file.
    pub(crate) fn scope_in_file(&self, scope: Metadata<'ll>, file: Metadata<'ll>) -> Metadata<'ll> {
        // SAFETY: both came from this builder.
        Metadata(
            unsafe { LLVMDIBuilderCreateLexicalBlockFile(self.builder, scope.0, file.0, 0) },
            PhantomData,
        )
    }
}

impl Drop for LineTables<'_, '_> {
    fn drop(&mut self) {
        // SAFETY: the module is still alive, and the builder is not used again.
        unsafe {
            LLVMDIBuilderFinalize(self.builder);
            LLVMDisposeDIBuilder(self.builder);
        }
    }
}

/// Gives `copy` a subprogram at the line of `original`'s, if that has one, and returns the location of that line.
pub(super) fn describe_like<'ll>(
    context: &'ll Context,
    module: &Module<'ll>,
    copy: FunctionValue<'ll>,
    original: FunctionValue<'ll>,
) -> Option<Metadata<'ll>> {
    let (scope, mut length) = (Metadata::subprogram_of(original)?.0, 0);
    // SAFETY: a subprogram of `LineTables` has a file, whose name is copied at once.
    let (path, line) = unsafe {
        let path = LLVMDIFileGetFilename(LLVMDIScopeGetFile(scope), &mut length);
        (text(path, length), LLVMDISubprogramGetLine(scope))
    };
    let (tables, name) = (LineTables::new(context, module, &path), Node::from(copy).name());
    let subprogram = tables.subprogram(&name, &name, tables.file(&path), line);
    subprogram.attach_to(copy);
    Some(subprogram.location(context, line, 0, None))
}

/// # Safety
///
/// There are `length` bytes at `start`, which may be null if that is 0.
unsafe fn text(start: *const c_char, length: c_uint) -> String {
    match length {
        0 => String::new(),
        // SAFETY: the caller answers for it.
        _ => String::from_utf8_lossy(unsafe { std::slice::from_raw_parts(start.cast(), length as usize) })
            .into_owned(),
    }
}

/// A position in a function of the source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SourceFrame {
    pub(crate) function: String,
    pub(crate) file: String,
    pub(crate) line: u32,
    pub(crate) column: u32,
}

/// Where an instruction came from, then each call that it was inlined at.
pub(crate) fn source_frames(context: &Context, instruction: Node<'_>) -> Vec<SourceFrame> {
    const PARENT_SCOPE: usize = 1;
    const NAME: usize = 2;
    let mut frames = Vec::new();
    if instruction.as_instruction().is_none() {
        return frames;
    }
    // SAFETY: the tables were made by `LineTables`, so a location's scope is a subprogram or a
    // block within one, and each has a file. Strings are copied at once.
    unsafe {
        let operand = |node: LLVMMetadataRef, index: usize| {
            let node = LLVMMetadataAsValue(context.raw(), node);
            let mut operands = vec![ptr::null_mut(); LLVMGetMDNodeNumOperands(node) as usize];
            LLVMGetMDNodeOperands(node, operands.as_mut_ptr());
            operands[index]
        };
        let mut location = LLVMInstructionGetDebugLoc(instruction.raw());
        while !location.is_null() {
            let (mut scope, mut length) = (LLVMDILocationGetScope(location), 0);
            let file = text(LLVMDIFileGetFilename(LLVMDIScopeGetFile(scope), &mut length), length);
            while !matches!(LLVMGetMetadataKind(scope), LLVMMetadataKind::LLVMDISubprogramMetadataKind) {
                scope = LLVMValueAsMetadata(operand(scope, PARENT_SCOPE));
            }
            let function = text(LLVMGetMDString(operand(scope, NAME), &mut length), length);
            let (line, column) = match LLVMDILocationGetLine(location) {
                0 => (LLVMDISubprogramGetLine(scope), 0),
                line => (line, LLVMDILocationGetColumn(location)),
            };
            frames.push(SourceFrame { function, file, line, column });
            location = LLVMDILocationGetInlinedAt(location);
        }
    }
    frames
}

/// Places an instruction at the call `count` frames out in its [`source_frames`].
pub(crate) fn drop_inner_frames(instruction: Node<'_>, count: usize) {
    assert!(instruction.as_instruction().is_some());
    // SAFETY: it is an instruction, and only locations that exist are read or set.
    unsafe {
        let outer =
            |location: &LLVMMetadataRef| (!location.is_null()).then(|| LLVMDILocationGetInlinedAt(*location));
        let mut frames = std::iter::successors(Some(LLVMInstructionGetDebugLoc(instruction.raw())), outer);
        if let Some(location) = frames.nth(count).filter(|location| !location.is_null()) {
            LLVMInstructionSetDebugLoc(instruction.raw(), location);
        }
    }
}
