//! Where the tests are in the toolchain's `rust-src`, and crate roots for parts of them.

use std::collections::BTreeSet;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use crate::Result;
use crate::facade::Facade;
use crate::system::{at, output};

/// A crate of tests.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Suite {
    /// The crate's name, with which the name of each test starts.
    pub(crate) name: &'static str,
    /// Its root, within `library/`.
    root: &'static str,
    /// Whether each top-level module but `testing` can be compiled without the others.
    is_divisible: bool,
}

pub(crate) static SUITES: [Suite; 5] = [
    Suite { name: "coretests", root: "coretests/tests/lib.rs", is_divisible: true },
    Suite { name: "alloctests", root: "alloctests/tests/lib.rs", is_divisible: true },
    // This one compiles `alloc`'s collections anew, with the tests of their private parts.
    Suite { name: "allocinternals", root: "alloctests/lib.rs", is_divisible: false },
    Suite { name: "allocerror", root: "alloctests/tests/vec_deque_alloc_error.rs", is_divisible: false },
    Suite { name: "cstrerror", root: "alloctests/tests/c_str_alloc_error.rs", is_divisible: false },
];

/// Only the real `std` declares this feature. The facade has its methods without it.
const STD_FEATURE: &str = "#![feature(float_gamma)]";

/// This package's folder.
pub(crate) fn package() -> PathBuf {
    env::var_os("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into()).into()
}

/// A path in the `dist/` that is under test.
pub(crate) fn dist(path: &str) -> PathBuf {
    let usual = || package().join("../../dist");
    env::var_os("RUSTC_CODEGEN_PTX_DIST").map_or_else(usual, PathBuf::from).join(path)
}

/// The top-level module of a test.
pub(crate) fn module_of(test: &str) -> &str {
    test.split("::").nth(1).unwrap_or_default()
}

impl Suite {
    fn root(&self) -> PathBuf {
        dist("lib/toolchain/lib/rustlib/src/rust/library").join(self.root)
    }

    /// The names of its tests, as expanded for the host. A `cfg` may hide some on the device.
    pub(crate) fn list(&self, host: &Facade) -> Result<Vec<String>> {
        let path = host.cache.join(self.name).with_extension("txt");
        if !path.exists() {
            let mut rustc = host.rustc(self.name, &self.root());
            // This stops once macros are expanded.
            rustc.args(["--crate-type=rlib", "--emit=dep-info"]);
            let names = output(rustc.env_remove("PTX_LIBRARY_CHOSEN"))?;
            ptx_system::files::write(&path, names.as_bytes())?;
        }
        let text = fs::read_to_string(&path).map_err(at(&path))?;
        if text.is_empty() {
            return Err(format!("{} has no tests", self.name));
        }
        Ok(text.lines().map(Into::into).collect())
    }

    /// A crate root with the modules that `tests` are in. It may be made in `folder`, beside links to them.
    pub(crate) fn root_for(&self, tests: &[String], folder: &Path) -> io::Result<PathBuf> {
        let original = self.root();
        if !self.is_divisible {
            return Ok(original);
        }
        let needed: BTreeSet<&str> = tests.iter().map(|test| module_of(test)).chain(["testing"]).collect();
        let is_needed = |line: &&str| {
            let module = line.strip_prefix("mod ").and_then(|rest| rest.strip_suffix(';'));
            module.is_none_or(|module| needed.contains(module)) && *line != STD_FEATURE
        };
        let text = fs::read_to_string(&original)?;
        let root = folder.join("root.rs");
        fs::write(&root, text.lines().filter(is_needed).collect::<Vec<_>>().join("\n"))?;
        for entry in fs::read_dir(original.with_file_name(""))? {
            let entry = entry?;
            symlink(entry.path(), folder.join(entry.file_name()))?;
        }
        Ok(root)
    }
}
