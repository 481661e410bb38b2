//! A rustc backend that compiles Rust kernels for NVIDIA GPUs.
//!
//! `docs/architecture.md` follows a crate from MIR to its cubin.

#![feature(rustc_private)]

extern crate rustc_abi;
extern crate rustc_ast;
extern crate rustc_codegen_ssa;
extern crate rustc_const_eval;
extern crate rustc_data_structures;
// Linking the driver makes the other compiler crates resolve to the copies inside it.
extern crate rustc_driver as _;
extern crate rustc_errors;
extern crate rustc_hir;
extern crate rustc_incremental;
extern crate rustc_interface;
extern crate rustc_lint_defs;
extern crate rustc_metadata;
extern crate rustc_middle;
extern crate rustc_session;
extern crate rustc_span;
extern crate rustc_structures;
extern crate rustc_symbol_mangling;
extern crate rustc_target;
extern crate tracing;

mod abi;
mod arch;
mod builder;
mod config;
mod context;
mod driver;
mod errors;
mod intrinsics;
mod link;
mod llvm;
mod passes;
mod session;
mod unit;

use std::any::Any;

use rustc_codegen_ssa::back::archive::ArArchiveBuilderBuilder;
use rustc_codegen_ssa::back::link::link_binary;
use rustc_codegen_ssa::traits::CodegenBackend;
use rustc_codegen_ssa::{CompiledModules, CrateInfo, TargetConfig};
use rustc_metadata::EncodedMetadata;
use rustc_middle::dep_graph::WorkProductMap;
use rustc_middle::ty::TyCtxt;
use rustc_middle::util::Providers;
use rustc_session::config::{OutputFilenames, PrintKind, PrintRequest};
use rustc_session::{CodegenBackendInit, EarlySession, IncrCompSession, Session};
use rustc_span::Symbol;
use rustc_structures::CrateType;

use crate::config::Config;

struct PtxBackend;

impl CodegenBackend for PtxBackend {
    fn name(&self) -> &'static str {
        "ptx"
    }

    fn init(&mut self, sess: &EarlySession) -> CodegenBackendInit {
        session::check(sess);
        let config = Config::of(sess);
        llvm::initialize(&config.passes.llvm_flags);
        passes::standalone::run_if_asked(sess, &config);
        let replaced_intrinsics = intrinsics::REPLACED.map(Symbol::intern).into();
        CodegenBackendInit { replaced_intrinsics, ..CodegenBackendInit::default() }
    }

    fn print(&self, request: &PrintRequest, out: &mut String, _: &Session) {
        if request.kind == PrintKind::TargetCPUs {
            out.push_str("Available CPUs for this target:\n");
            out.extend(arch::Arch::names().map(|name| format!("    {name}\n")));
        }
    }

    fn print_version(&self) {
        println!("rustc_codegen_ptx version: {}", env!("CARGO_PKG_VERSION"));
    }

    fn target_config(&self, sess: &EarlySession) -> TargetConfig {
        Config::of(sess).target_config(sess)
    }

    fn supported_crate_types(&self, _: &Session) -> Vec<CrateType> {
        vec![CrateType::Executable, CrateType::Rlib, CrateType::Cdylib]
    }

    fn provide(&self, providers: &mut Providers) {
        abi::provide(providers);
        session::provide(providers);
    }

    fn target_cpu(&self, sess: &Session) -> String {
        Config::of(sess).arch.name.to_owned()
    }

    fn codegen_crate(&self, tcx: TyCtxt<'_>) -> Box<dyn Any> {
        Box::new(driver::codegen_crate(tcx))
    }

    fn join_codegen(
        &self,
        ongoing: Box<dyn Any>,
        sess: &Session,
        incremental: Option<&IncrCompSession>,
        outputs: &OutputFilenames,
        crate_info: &CrateInfo,
    ) -> (CompiledModules, WorkProductMap) {
        let compiled = ongoing.downcast::<driver::CompiledCrate>().expect("made by `codegen_crate`");
        compiled.finish(sess, incremental, outputs, crate_info)
    }

    /// Only archives are left to write: rustc skips this step for `--emit=asm`, which needs the
    /// linked program too, so `join_codegen` does that link.
    fn link(
        &self,
        sess: &Session,
        modules: CompiledModules,
        mut crate_info: CrateInfo,
        metadata: EncodedMetadata,
        outputs: &OutputFilenames,
    ) {
        crate_info.crate_types.retain(|&crate_type| crate_type == CrateType::Rlib);
        link_binary(sess, &ArArchiveBuilderBuilder, modules, crate_info, metadata, outputs, self.name());
    }
}

/// The symbol that `-Zcodegen-backend` looks for.
#[unsafe(no_mangle)]
pub fn __rustc_codegen_backend() -> Box<dyn CodegenBackend> {
    Box::new(PtxBackend)
}
