//! LLVM's NVPTX target: its process-wide set-up, its passes and its PTX printer.

use std::cell::Cell;
use std::ffi::{CStr, CString, c_char};
use std::sync::Once;
use std::{mem, ptr};

use inkwell::OptimizationLevel;
use inkwell::llvm_sys::error_handling::LLVMInstallFatalErrorHandler;
use inkwell::llvm_sys::support::LLVMParseCommandLineOptions;
use inkwell::llvm_sys::transforms::pass_builder::{LLVMRunPasses, LLVMRunPassesOnFunction};
use inkwell::module::Module;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{
    CodeModel, FileType, InitializationConfig, RelocMode, Target, TargetMachine, TargetTriple,
};
use inkwell::values::{AsValueRef, FunctionValue};
use rustc_session::config::OptLevel;

use super::Node;
use crate::arch::{Arch, PtxVersion};

const TRIPLE: &str = "nvptx64-nvidia-cuda";

const LLVM_OPTIONS: &[&CStr] = &[
    c"rustc_codegen_ptx",
    // Reading bitcode would verify it and abort on a fault; we verify it ourselves.
    c"-disable-auto-upgrade-debug-info",
    // libdevice otherwise takes approximate square roots.
    c"-nvvm-reflect-add=__CUDA_PREC_SQRT=1",
    // Straight-line strength reduction takes the distance between two narrow indices in their own width, where it
    // may wrap. https://github.com/llvm/llvm-project/pull/204278 mended only indices that wrap themselves.
    // The time of n-ary reassociation grows with the square of a function's checks.
    c"-opt-disable=slsr,nary-reassociate",
    c"-opt-bisect-verbose=false",
    // This pass moves a constant out of a truncated index: `p[(x + 3) as i8]` becomes `p[x as i8 + 3]`.
    // https://github.com/llvm/llvm-project/pull/221381
    c"-disable-separate-const-offset-from-gep",
    // A bounds check is a second exit, which would keep a loop from being unrolled.
    c"-unroll-runtime-multi-exit",
    // Four copies of a loop's body, as nvcc makes, also of a longer body and of a loop over a slice.
    c"-unroll-max-count=4",
    c"-unroll-partial-threshold=150",
    c"-scev-cheap-expansion-budget=8",
    // The SLP vectorizer's time grows with the square of the instructions that it schedules.
    c"-slp-schedule-budget=1000",
    // It takes seconds over a long sum, which a GPU cannot do in vectors.
    c"-slp-vectorize-hor=false",
    // How far GVN looks back from each load. Every check is a block.
    c"-memdep-block-number-limit=40",
];

/// `flags` are the user's, which override ours.
pub(crate) fn initialize(flags: &[CString]) {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        Target::initialize_nvptx(&InitializationConfig::default());
        let options = LLVM_OPTIONS.iter().copied().chain(flags.iter().map(CString::as_c_str));
        let options: Vec<*const c_char> = options.map(CStr::as_ptr).collect();
        // SAFETY: the options are C strings, which LLVM copies, and `Once` keeps other threads out of LLVM.
        unsafe {
            LLVMParseCommandLineOptions(options.len() as i32, options.as_ptr(), c"".as_ptr());
            LLVMInstallFatalErrorHandler(Some(on_fatal_error));
        }
    });
}

/// Is given LLVM's reason for a fatal error, and may report it in the user's terms and exit. It must not unwind.
type Explain<'a> = &'a dyn Fn(&str);

thread_local! {
    /// Set while [`Machine::emit_ptx`] runs.
    static EXPLAIN: Cell<Option<Explain<'static>>> = const { Cell::new(None) };
}

/// LLVM cannot go on, and must not be unwound through. No output has been written at this point.
extern "C" fn on_fatal_error(reason: *const c_char) {
    // SAFETY: LLVM passes a C string that lives for the call.
    let reason = unsafe { CStr::from_ptr(reason) }.to_string_lossy();
    if let Some(explain) = EXPLAIN.take() {
        explain(&reason);
    }
    crate::errors::llvm_gave_up(reason.trim());
}

pub(crate) struct Machine(TargetMachine);

impl Machine {
    pub(crate) fn new(arch: Arch, ptx: PtxVersion, level: OptLevel) -> Self {
        let level = match level {
            OptLevel::No => OptimizationLevel::None,
            OptLevel::Less => OptimizationLevel::Less,
            OptLevel::More | OptLevel::Size | OptLevel::SizeMin => OptimizationLevel::Default,
            OptLevel::Aggressive => OptimizationLevel::Aggressive,
        };
        let triple = TargetTriple::create(TRIPLE);
        let features = format!("+ptx{}", ptx.0);
        let machine = Target::from_triple(&triple)
            .expect("`initialize` registered NVPTX")
            .create_target_machine(
                &triple,
                arch.name,
                &features,
                level,
                RelocMode::Default,
                CodeModel::Default,
            )
            .expect("LLVM knows every architecture in our table");
        Self(machine)
    }

    /// A machine for work that must suit every architecture.
    pub(crate) fn portable() -> Self {
        let arch = Arch::named(Arch::DEFAULT).expect("the default is in the table");
        Self::new(arch, arch.ptx, OptLevel::No)
    }

    /// Gives the module this machine's triple and data layout.
    pub(crate) fn adopt(&self, module: &Module<'_>) {
        module.set_triple(&self.0.get_triple());
        module.set_data_layout(&self.0.get_target_data().get_data_layout());
    }

    pub(crate) fn size_of(&self, ty: super::Type<'_>) -> u64 {
        self.0.get_target_data().get_store_size(&ty)
    }

    /// The distance between two elements of this type.
    pub(crate) fn stride_of(&self, ty: super::Type<'_>) -> u64 {
        self.0.get_target_data().get_abi_size(&ty)
    }

    /// The size of an `alloca`, or its alignment, which may take as much of the stack.
    pub(crate) fn slot_bytes(&self, slot: Node<'_>) -> Option<u64> {
        let slot = slot.as_instruction()?;
        Some(self.size_of(slot.get_allocated_type().ok()?).max(slot.get_alignment().ok()?.into()))
    }

    /// The 64-bit index of a `getelementptr` whose other indices are zero, and the bytes that it counts.
    pub(crate) fn offset_of<'ll>(&self, gep: Node<'ll>) -> Option<(Node<'ll>, i64)> {
        let element = gep.gep_element()?;
        let index = gep.operands().nth(1)?;
        gep.operands().skip(2).all(|inner| inner.as_constant() == Some(0)).then_some(())?;
        (index.bits() == Some(64)).then(|| (index, self.stride_of(element).cast_signed()))
    }

    /// Runs a pipeline written as for `opt -passes`.
    pub(crate) fn run(&self, module: &Module<'_>, pipeline: &str) {
        if let Err(error) = module.run_passes(pipeline, &self.0, PassBuilderOptions::create()) {
            panic!("bad pipeline `{pipeline}`: {error}");
        }
    }

    /// Runs function passes on one definition.
    pub(crate) fn run_on(&self, function: FunctionValue<'_>, pipeline: &str) {
        if let Err(error) = function.run_passes(pipeline, &self.0, PassBuilderOptions::create()) {
            panic!("bad pipeline `{pipeline}`: {error}");
        }
    }

    /// Runs a pipeline with LLVM's default costs, in which no branch is thought to diverge.
    pub(crate) fn run_as_for_a_cpu(&self, module: &Module<'_>, pipeline: &str) {
        let (options, text) = (PassBuilderOptions::create(), CString::new(pipeline).expect("no zero byte"));
        // SAFETY: the module, text and options are alive, and LLVM takes null for "no target".
        let error = unsafe {
            LLVMRunPasses(module.as_mut_ptr(), text.as_ptr(), ptr::null_mut(), options.as_mut_ptr())
        };
        assert!(error.is_null(), "bad pipeline `{pipeline}`");
    }

    /// The same on one definition.
    pub(crate) fn run_on_as_for_a_cpu(&self, function: FunctionValue<'_>, pipeline: &str) {
        let (options, text) = (PassBuilderOptions::create(), CString::new(pipeline).expect("no zero byte"));
        // SAFETY: as above.
        let error = unsafe {
            LLVMRunPassesOnFunction(
                function.as_value_ref(),
                text.as_ptr(),
                ptr::null_mut(),
                options.as_mut_ptr(),
            )
        };
        assert!(error.is_null(), "bad pipeline `{pipeline}`");
    }

    pub(crate) fn emit_ptx(&self, module: &Module<'_>, explain: Explain<'_>) -> String {
        // SAFETY: this only extends a lifetime, and the reference is taken back before that ends.
        EXPLAIN.set(Some(unsafe { mem::transmute::<Explain<'_>, Explain<'static>>(explain) }));
        let _taken_back = rustc_data_structures::defer(|| EXPLAIN.set(None));
        match self.0.write_to_memory_buffer(module, FileType::Assembly) {
            Ok(buffer) => String::from_utf8_lossy(super::module::bytes_of(&buffer)).into_owned(),
            Err(error) => crate::errors::llvm_gave_up(&error.to_string()),
        }
    }
}

/// inkwell refers to these wrappers, which llvm-sys compiles only against an installed LLVM.
macro_rules! unused_initializers {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() {
            unreachable!("only the NVPTX target is ever initialized");
        }
    )*};
}

unused_initializers! {
    LLVM_InitializeAllAsmParsers LLVM_InitializeAllAsmPrinters LLVM_InitializeAllDisassemblers
    LLVM_InitializeAllTargetInfos LLVM_InitializeAllTargetMCs LLVM_InitializeAllTargets
    LLVM_InitializeNativeAsmParser LLVM_InitializeNativeAsmPrinter LLVM_InitializeNativeDisassembler
    LLVM_InitializeNativeTarget
}
