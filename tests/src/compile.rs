//! From source text to a kernel.

use ptx_host::{Kernel, Manifest, Module};

use crate::{Scratch, attempt_with_stderr, device, reserve_stack, succeed};

/// The start of a device crate: `no_std`, a panic handler that traps, and `fn thread() -> usize`.
/// Further features go in as flags: `-Zcrate-attr=feature(NAME)`.
pub const PRELUDE: &str = include_str!("prelude.rs");

pub(crate) fn chosen_architecture() -> Option<String> {
    std::env::var("PTX_TESTS_ARCH").ok()
}

/// What to compile for: the oldest architecture, unless `PTX_TESTS_ARCH` names another, as in an archive.
pub fn architecture() -> String {
    chosen_architecture().unwrap_or_else(|| "sm_75".to_owned())
}

/// Compiles [`PRELUDE`] and `source` to a fatbin, so `ptxas` too must accept it. It is for
/// [`architecture`], unless the flags name another.
#[track_caller]
pub fn compile(source: &str, flags: &[&str]) -> Compiled {
    let folder = Scratch::new();
    folder.write("kernels.rs", format!("{PRELUDE}{source}"));
    let target = chosen_architecture().map(|name| format!("-Ctarget-cpu={name}"));
    succeed(folder.link("kernels.rs", "kernels.fatbin").args(target).args(flags));
    Compiled { folder }
}

/// Guards a test of some passes against becoming a test of nothing. It ignores `RUSTC_CODEGEN_PTX_ARGS`, with
/// which the results are also checked without optional passes.
#[track_caller]
pub fn assert_passes_fire(source: &str, flags: &[&str], passes: &[&str]) {
    let folder = Scratch::new();
    folder.write("kernels.rs", format!("{PRELUDE}{source}"));
    let mut rustc = folder.link("kernels.rs", "kernels.ptx");
    rustc.args(flags).env("RUSTC_CODEGEN_PTX_ARGS", "--count-changes");
    let (_, log) = attempt_with_stderr(&mut rustc).unwrap_or_else(|why| panic!("{why}"));
    for pass in passes {
        let count = log.lines().find_map(|line| line.strip_prefix(&format!("changes: {pass} ")));
        assert!(count.is_some_and(|count| count != "0"), "`{pass}` has changed nothing:\n{log}");
    }
}

pub struct Compiled {
    /// Holds `kernels.rs`, `kernels.fatbin`, `kernels.ptx` and `kernels.json`.
    pub folder: Scratch,
}

impl Compiled {
    pub fn ptx(&self) -> String {
        self.folder.text("kernels.ptx")
    }

    pub fn manifest(&self) -> Manifest {
        Manifest::from_json(&self.folder.text("kernels.json")).unwrap()
    }

    /// Also reserves the stack of kernels that may recurse, which a GPU's driver cannot work out.
    pub fn load(&self) -> Module {
        let manifest = self.manifest();
        let stacks = manifest.kernels.iter().filter_map(|kernel| manifest.stack_to_reserve(&kernel.name));
        reserve_stack(stacks.max().unwrap_or(0) as usize);
        device().load_file(self.folder.path("kernels.fatbin")).unwrap_or_else(|error| panic!("{error}"))
    }

    /// Loads the module anew, with fresh statics, and takes one kernel from it.
    pub fn kernel(&self, name: &str) -> Kernel {
        self.load().kernel(name).unwrap_or_else(|error| panic!("{error}"))
    }
}
