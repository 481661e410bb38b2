//! Compiles a crate's codegen units, and writes what the command line asks for.
//!
//! MIR is lowered on rustc's thread, since that needs its queries. Other threads tidy each unit
//! and summarize it, as far as the build's jobserver allows. All real optimization waits for the
//! link, where the kernels and the architecture are known.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use rustc_codegen_ssa::assert_module_sources::CguReuse;
use rustc_codegen_ssa::base::determine_cgu_reuse;
use rustc_codegen_ssa::mono_item::MonoItemExt;
use rustc_codegen_ssa::traits::PreDefineCodegenMethods;
use rustc_codegen_ssa::{CompiledModule, CompiledModules, CrateInfo, ModuleKind};
use rustc_data_structures::jobserver;
use rustc_incremental::{copy_cgu_workproduct_to_incr_comp_cache_dir, in_old_incr_comp_dir_sess};
use rustc_middle::dep_graph::{self, WorkProductMap};
use rustc_middle::middle::codegen_fn_attrs::CodegenFnAttrFlags;
use rustc_middle::mono::{CodegenUnit, MonoItem};
use rustc_middle::ty::TyCtxt;
use rustc_session::config::{OutputFilenames, OutputType};
use rustc_session::{IncrCompSession, Session};
use rustc_span::Symbol;
use rustc_structures::CrateType;

use crate::builder::Builder;
use crate::context::{CodegenCx, allocator_shim};
use crate::llvm::{self, Machine};
use crate::unit::{self, Extras};
use crate::{errors, link, session};

/// Makes bitcode smaller and quicker to link. None of these passes trusts `noalias`, which the
/// link may still withdraw, and none inlines, so errors can name every call. Branches must not
/// become selections before the link has threaded them.
const TIDY_PIPELINE: &str =
    "function(lower-expect,sroa,early-cse,simplifycfg<no-speculate-blocks>),globaldce";

/// The key of a unit's file in the incremental cache.
const CACHED_FILE: &str = "o";

pub(crate) struct Unit {
    pub(crate) name: String,
    /// In the format of `unit.rs`.
    pub(crate) bytes: Vec<u8>,
}

/// A unit between MIR and its final form. Bitcode lets it change threads without its context.
struct Lowered {
    name: String,
    bitcode: Vec<u8>,
    extras: Extras,
}

pub(crate) struct CompiledCrate {
    units: Vec<Unit>,
    allocator_shim: Option<String>,
}

pub(crate) fn codegen_crate(tcx: TyCtxt<'_>) -> CompiledCrate {
    let mut units = Vec::new();
    let (pool, sess) = (Pool::new(tcx.sess), session::with_line_tables(tcx.sess));
    for cgu in tcx.collect_and_partition_mono_items(()).codegen_units {
        tcx.ensure_ok().codegen_unit(cgu.name());
        if determine_cgu_reuse(tcx, cgu) == CguReuse::No {
            let node = cgu.codegen_dep_node(tcx);
            let (lowered, _) = tcx.dep_graph.with_task(
                node,
                tcx,
                || lower(tcx, &sess, cgu.name()),
                Some(|hcx, _| dep_graph::hash_result(hcx, &())),
            );
            tcx.dcx().abort_if_errors();
            pool.submit(lowered);
        } else {
            units.push(cached_unit(tcx, cgu));
        }
    }
    for tidied in pool.finish() {
        units.push(tidied.unwrap_or_else(|fault| errors::invalid_ir(tcx.dcx(), &fault)));
    }
    units.sort_by(|a, b| a.name.cmp(&b.name));
    CompiledCrate { units, allocator_shim: allocator_shim(tcx) }
}

fn lower(tcx: TyCtxt<'_>, sess: &Session, name: Symbol) -> Lowered {
    let _timer = tcx.prof.generic_activity_with_arg("codegen_module", name.as_str());
    tracing::info!("lowering {name}");
    let context = llvm::new_context();
    let module = context.create_module(name.as_str());
    Machine::portable().adopt(&module);
    let mut cx = CodegenCx::new(tcx, sess, &context, &module);
    let items = tcx.codegen_unit(name).items_in_deterministic_order(tcx);
    let naked = |item| match item {
        MonoItem::Fn(instance)
            if tcx.codegen_instance_attrs(instance.def).flags.contains(CodegenFnAttrFlags::NAKED) =>
        {
            Some(instance)
        }
        _ => None,
    };
    for &(item, data) in &items {
        match naked(item) {
            Some(instance) => {
                cx.predefine_fn(instance, data.linkage, data.visibility, item.symbol_name(tcx).name)
            }
            None => item.predefine::<Builder<'_, '_, '_, '_>>(
                &mut cx,
                name.as_str(),
                data.linkage,
                data.visibility,
            ),
        }
    }
    for &(item, data) in &items {
        match naked(item) {
            Some(instance) => cx.define_naked(instance),
            None => item.define::<Builder<'_, '_, '_, '_>>(&mut cx, name.as_str(), data),
        }
    }
    let extras = cx.finish();
    // The body of a function with an error may be incomplete, and cannot be written.
    tcx.dcx().abort_if_errors();
    Lowered { name: name.to_string(), bitcode: llvm::to_bitcode(&module), extras }
}

fn tidy(lowered: Lowered) -> Result<Unit, String> {
    let context = llvm::new_context();
    let module = llvm::parse_bitcode(&context, &lowered.bitcode)?;
    module.verify().map_err(|fault| fault.to_string())?;
    Machine::portable().run(&module, TIDY_PIPELINE);
    Ok(Unit { name: lowered.name, bytes: unit::encode(&module, lowered.extras) })
}

fn cached_unit<'tcx>(tcx: TyCtxt<'tcx>, cgu: &CodegenUnit<'tcx>) -> Unit {
    let product = cgu.previous_work_product(tcx);
    let path = tcx
        .incr_comp_session
        .and_then(|cache| in_old_incr_comp_dir_sess(cache, &product.saved_files[CACHED_FILE]));
    let path = path.expect("a unit is reused only from an earlier session");
    let bytes = fs::read(&path).unwrap_or_else(|error| errors::cannot_read(tcx.dcx(), &path, &error));
    Unit { name: cgu.name().to_string(), bytes }
}

#[derive(Default)]
struct Work {
    waiting: Vec<Lowered>,
    done: Vec<Result<Unit, String>>,
    workers: Vec<thread::JoinHandle<()>>,
}

/// Tidies units on a thread for each token that the jobserver grants.
struct Pool {
    work: Arc<Mutex<Work>>,
    /// Asks for one more token. The requests end when this is dropped.
    request_token: Option<Box<dyn Fn()>>,
}

impl Pool {
    fn new(sess: &Session) -> Self {
        let work = Arc::<Mutex<Work>>::default();
        let shared = Arc::clone(&work);
        let on_token = move |token| {
            let work = Arc::clone(&shared);
            let worker = thread::Builder::new().stack_size(16 << 20).spawn(move || {
                let _token = token;
                Self::drain(&work);
            });
            shared.lock().unwrap().workers.extend(worker);
        };
        // With one job there is no jobserver.
        let tokens =
            sess.opts.jobs.backend.and_then(|_| jobserver::client().into_helper_thread(on_token).ok());
        Self { work, request_token: tokens.map(|tokens| Box::new(move || tokens.request_token()) as _) }
    }

    fn submit(&self, lowered: Lowered) {
        self.work.lock().unwrap().waiting.push(lowered);
        if let Some(request_token) = &self.request_token {
            request_token();
        }
    }

    fn drain(work: &Mutex<Work>) {
        let next = || work.lock().unwrap().waiting.pop();
        while let Some(lowered) = next() {
            let tidied = tidy(lowered);
            work.lock().unwrap().done.push(tidied);
        }
    }

    /// This thread takes what is left, so the build goes on even if no token ever comes.
    fn finish(self) -> Vec<Result<Unit, String>> {
        Self::drain(&self.work);
        drop(self.request_token);
        let workers = std::mem::take(&mut self.work.lock().unwrap().workers);
        for worker in workers {
            worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        }
        std::mem::take(&mut self.work.lock().unwrap().done)
    }
}

impl CompiledCrate {
    /// Writes every output but an rlib, and returns the files that rustc makes that of.
    pub(crate) fn finish(
        self,
        sess: &Session,
        incremental: Option<&IncrCompSession>,
        outputs: &OutputFilenames,
        crate_info: &CrateInfo,
    ) -> (CompiledModules, WorkProductMap) {
        link::write_outputs(sess, outputs, crate_info, &self.units, self.allocator_shim.as_deref());

        let makes_rlib = outputs.outputs.should_link() && crate_info.crate_types.contains(&CrateType::Rlib);
        let (mut modules, mut products) = (Vec::new(), WorkProductMap::default());
        for unit in self.units.into_iter().filter(|_| makes_rlib || incremental.is_some()) {
            let path: PathBuf = outputs.temp_path_for_cgu(OutputType::Object, &unit.name);
            fs::write(&path, &unit.bytes)
                .unwrap_or_else(|error| errors::cannot_write(sess.dcx(), &path, &error));
            if let Some(cache) = incremental {
                let (id, product) = copy_cgu_workproduct_to_incr_comp_cache_dir(
                    sess,
                    cache,
                    &unit.name,
                    &[(CACHED_FILE, &path)],
                );
                products.insert(id, product);
            }
            if !makes_rlib {
                _ = fs::remove_file(&path);
                continue;
            }
            modules.push(CompiledModule {
                name: unit.name,
                kind: ModuleKind::Regular,
                object: Some(path),
                global_asm_object: None,
                dwarf_object: None,
                bytecode: None,
                assembly: None,
                llvm_ir: None,
            });
        }
        (CompiledModules { modules, allocator_module: None }, products)
    }
}
