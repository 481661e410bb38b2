//! Refuses the sessions that we cannot serve, and supplies what no user should have to pass.

use std::env;

use rustc_ast::AttrStyle;
use rustc_ast::attr::mk_attr_word;
use rustc_hir::def_id::LOCAL_CRATE;
use rustc_interface::DEFAULT_QUERY_PROVIDERS;
use rustc_lint_defs::Level;
use rustc_middle::ty::TyCtxt;
use rustc_middle::util::Providers;
use rustc_session::config::{DebugInfo, Input, InstrumentCoverage, SwitchWithOptPath};
use rustc_session::{CodegenBackendInit, CompilerIO, EarlySession, Session};
use rustc_span::{DUMMY_SP, Symbol, sym};
use rustc_structures::CrateType;
use rustc_target::spec::Arch;

use crate::config::{Config, OPTIONS_VARIABLE};
use crate::errors;

pub(crate) fn check(sess: &EarlySession) {
    if sess.target.arch != Arch::Nvptx64 {
        errors::wrong_target(sess.dcx(), sess.opts.target_triple.tuple());
    }
    let coverage = sess.opts.cg.instrument_coverage != InstrumentCoverage::No;
    let refused = [
        (sess.panic_strategy().unwinds(), "-Cpanic=unwind", "a GPU cannot unwind; use `-Cpanic=abort`"),
        (coverage, "-Cinstrument-coverage", "a GPU has no profiling runtime"),
        (sess.opts.cg.profile_generate.enabled(), "-Cprofile-generate", "a GPU has no profiling runtime"),
        (
            sess.opts.unstable_opts.codegen_emit_retag.is_some(),
            "-Zcodegen-emit-retag",
            "a GPU has no runtime that checks borrows",
        ),
    ];
    if let Some((_, option, why)) = refused.into_iter().find(|&(given, ..)| given) {
        errors::unsupported_option(sess.dcx(), option, why);
    }
}

/// Name resolution is the first query of every compilation, and comes before the dep-info is written.
pub(crate) fn provide(providers: &mut Providers) {
    providers.queries.resolver_for_lowering_raw = |tcx, ()| {
        record_dependencies(tcx);
        supply_default_allocator(tcx);
        (DEFAULT_QUERY_PROVIDERS.queries.resolver_for_lowering_raw)(tcx, ())
    };
}

/// So that cargo builds again when the backend, a linked file or our variable changes. `-Zbinary-dep-depinfo` would
/// list the backend too, but without escaping a space in its path.
fn record_dependencies(tcx: TyCtxt<'_>) {
    let mut linked = Config::of(tcx.sess).linked;
    linked.extend(tcx.sess.opts.unstable_opts.codegen_backend.iter().map(Into::into));
    let paths = linked.iter().map(|path| Symbol::intern(&path.to_string_lossy()));
    tcx.sess.file_depinfo.borrow_mut().extend(paths);
    if tcx.crate_types().contains(&CrateType::Cdylib) {
        let value = env::var(OPTIONS_VARIABLE).ok().as_deref().map(Symbol::intern);
        tcx.sess.env_depinfo.borrow_mut().insert((Symbol::intern(OPTIONS_VARIABLE), value));
    }
}

/// Makes the allocator of `context/allocator.rs` the default, with the attribute that `std` has for its own.
fn supply_default_allocator(tcx: TyCtxt<'_>) {
    if tcx.crate_name(LOCAL_CRATE) == sym::alloc && tcx.sess.opts.unstable_opts.force_unstable_if_unmarked {
        let ids = &tcx.sess.psess.attr_id_generator;
        let attribute = mk_attr_word(ids, AttrStyle::Inner, sym::default_lib_allocator, DUMMY_SP);
        tcx.crate_for_resolver(()).risky_hack_borrow_mut().0.attrs.push(attribute);
    }
}

/// The session that `rustc_codegen_ssa` is shown while it lowers MIR: the user's, but always with line tables.
///
/// Without them it tells a backend nothing of the calls that MIR has inlined, and the link could not report an
/// error at the user's line. It only reads options from this session.
pub(crate) fn with_line_tables(sess: &Session) -> Session {
    let mut options = sess.opts.clone();
    options.debuginfo = DebugInfo::LineTablesOnly;
    // The user's session has already read these folders, given any warnings, and opened its profile.
    options.search_paths.clear();
    options.lint_cap = Some(Level::Allow);
    options.unstable_opts.self_profile = SwitchWithOptPath::Disabled;
    rustc_session::build_session(
        rustc_session::build_early_session(options, sess.target.clone(), None),
        CodegenBackendInit::default(),
        CompilerIO { input: Input::File("".into()), output_dir: None, output_file: None, temps_dir: None },
        Default::default(),
        sess.cfg_version,
        sess.using_internal_features,
    )
}
