//! Finds or fetches LLVM's FileCheck, which the assembly tests need and rustup does not ship.

use std::path::{Path, PathBuf};

use crate::fetch::{Registry, Source, Tool};
use crate::{Result, files, process};

const NAME: &str = "FileCheck";

/// PyPI has a port to Python, which must be told where its module is, and lacks one of compiletest's options.
const PYTHON_WRAPPER: &str = r#"#!/bin/sh
for argument; do
    shift
    [ "$argument" = --allow-unused-prefixes ] || set -- "$@" "$argument"
done
PYTHONPATH=$(dirname -- "$0") exec python3 -m filecheck "$@"
"#;

const DOWNLOAD: Tool = Tool {
    title: NAME,
    folder: "filecheck-22",
    sources: &[
        Source {
            registry: Registry::CondaForge,
            packages: &["--no-deps", "llvmdev=22.1.2", "libstdcxx", "libgcc"],
            arrange: |folder| files::link(Path::new("libexec/llvm/FileCheck"), &folder.join(NAME)),
        },
        Source {
            registry: Registry::PyPi,
            packages: &["filecheck==1.0.6"],
            arrange: |folder| files::write_program(&folder.join(NAME), PYTHON_WRAPPER.as_bytes()),
        },
    ],
    by_hand: "put LLVM's FileCheck on PATH (Debian and Ubuntu have it in llvm-NN-tools)",
};

pub(crate) fn find_or_fetch(cache: &Path) -> Result<PathBuf> {
    let versioned = (14..=30).rev().map(|version| format!("{NAME}-{version}"));
    match [NAME.to_owned()].into_iter().chain(versioned).find_map(|name| process::which(&name)) {
        Some(installed) => Ok(installed),
        None => Ok(DOWNLOAD.fetch(cache)?.join(NAME)),
    }
}
