//! What the command line asks of the backend.

use std::env;
use std::path::PathBuf;

use ptx_abi::launch::PanicDetail;
use rustc_codegen_ssa::TargetConfig;
use rustc_codegen_ssa::target_features::internal_target_features;
use rustc_session::EarlySession;
use rustc_session::config::{DebugInfo, OptLevel};

use crate::arch::{Arch, PtxVersion};
use crate::{errors, passes};

/// More options as for `-Cllvm-args`, which also reach the builds that cargo starts.
pub(crate) const OPTIONS_VARIABLE: &str = "RUSTC_CODEGEN_PTX_ARGS";

pub(crate) struct Config {
    pub(crate) arch: Arch,
    pub(crate) ptx: PtxVersion,
    pub(crate) opt_level: OptLevel,
    pub(crate) line_info: bool,
    /// Whether a product and a sum may fuse into one rounding.
    pub(crate) fmad: bool,
    pub(crate) panics: PanicDetail,
    /// The only CUDA toolkit to use, where the user named one.
    pub(crate) cuda_path: Option<PathBuf>,
    /// Whether a later device link may define what the module only declares.
    pub(crate) relocatable: bool,
    /// Whether the module is for `cargo ptx inspect`.
    pub(crate) inspect: bool,
    /// Files of device code from other compilers.
    pub(crate) linked: Vec<PathBuf>,
    pub(crate) passes: passes::Options,
}

impl Config {
    pub(crate) fn of(sess: &EarlySession) -> Self {
        let cpu = sess.opts.cg.target_cpu.as_deref().unwrap_or(Arch::DEFAULT);
        let arch = Arch::named(cpu).unwrap_or_else(|| errors::unknown_arch(sess.dcx(), cpu));
        let enabled = sess.opts.cg.target_feature.split(',').filter_map(|feature| feature.strip_prefix('+'));
        let asked = enabled.filter_map(PtxVersion::from_feature);
        let mut config = Self {
            arch,
            ptx: asked.fold(arch.ptx, Ord::max),
            opt_level: sess.opts.optimize,
            line_info: sess.opts.debuginfo != DebugInfo::None,
            fmad: false,
            panics: if sess.opts.debug_assertions { PanicDetail::Full } else { PanicDetail::Brief },
            cuda_path: None,
            relocatable: false,
            inspect: false,
            passes: passes::Options::default(),
            // Options there are meant for the host's linker, as when RUSTFLAGS serves both.
            linked: sess
                .opts
                .cg
                .link_args
                .iter()
                .filter(|arg| !arg.starts_with('-'))
                .map(PathBuf::from)
                .collect(),
        };
        // rustc splits the value at spaces, so words without dashes belong to the path before them.
        let options =
            [sess.opts.cg.llvm_args.join(" "), env::var(OPTIONS_VARIABLE).unwrap_or_default()].join(" ");
        for option in options.trim().replace(" -", "\0-").split_terminator('\0').map(str::trim_end) {
            match option.split_once('=') {
                None if option == "--fmad" => config.fmad = true,
                None if option == "--inspect" => config.inspect = true,
                Some(("--panics", "full")) => config.panics = PanicDetail::Full,
                Some(("--panics", "brief")) => config.panics = PanicDetail::Brief,
                Some(("--panics", "trap")) => config.panics = PanicDetail::Trap,
                Some(("--cuda-path", path)) => config.cuda_path = Some(path.into()),
                None if option == "--relocatable" => config.relocatable = true,
                _ if config.passes.take(sess.dcx(), option) => {}
                _ => errors::unknown_option(sess.dcx(), option),
            }
        }
        config
    }

    /// Whether the build is for debugging, to which speed matters little.
    pub(crate) fn is_debug(&self) -> bool {
        self.opt_level == OptLevel::No || self.panics == PanicDetail::Full
    }

    pub(crate) fn target_config(&self, sess: &EarlySession) -> TargetConfig {
        TargetConfig {
            internal_target_features: internal_target_features::<1>(
                sess,
                |name| [name].into(),
                |name| self.arch.has_feature(name),
            ),
            has_reliable_f16: true,
            has_reliable_f16_math: true,
            has_reliable_f16b: true,
            has_reliable_f128: false,
            has_reliable_f128_math: false,
        }
    }
}
