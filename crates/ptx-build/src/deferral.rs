//! Leaves ordinary mistakes in the library for the host's compiler to report.
//!
//! The host's rustc compiles the same source next, and its errors reach the terminal and the editor as any others
//! do, while those of a failed build script are only text. So the script succeeds without a module.
//! `ptx_device::embed!` then fails the host's build, also if the mistake is none on the host.

use std::fs;
use std::path::Path;

use crate::diagnostics::{self, Diagnostic};
use crate::invocation::Invocation;
use crate::package::{self, Package};
use crate::{Result, write_atomically};

/// Fails with `errors` if the host's build would not report them.
pub(crate) fn defer_to_host_build(package: &Package, invocation: &Invocation, errors: String) -> Result {
    let root = invocation.crate_root().and_then(|root| fs::read_to_string(root).ok()).unwrap_or_default();
    let embeds =
        root.lines().any(|line| line.starts_with("ptx_device::embed!") || line.starts_with("embed!"));
    let folder = invocation.out(&package.out);
    let Some(first) = embeds.then(|| first_shared_error(&folder, invocation)).flatten() else {
        return Err(errors);
    };

    let (log, nothing) = (package.out.join("errors.txt"), package.out.join("nothing"));
    write_atomically(&log, format!("{errors}\n").as_bytes())?;
    write_atomically(&nothing, b"")?;
    for variable in ["PTX_IMAGE", "PTX_MANIFEST", "PTX_RUSTC"] {
        println!("cargo::rustc-env={variable}={}", nothing.display());
    }
    let (arch, log) = (&invocation.arch, log.display());
    println!("cargo::rustc-env=PTX_ERROR=the kernels do not compile for {arch}: {first} (in full in {log})");
    // A missing file makes cargo run the script again each time, as it would after a failure.
    println!("cargo::rerun-if-changed={}", package.out.join("missing").display());
    Ok(())
}

/// The first error as one line, if `--emit=metadata` fails, and only in code that the host compiles too.
fn first_shared_error(folder: &Path, invocation: &Invocation) -> Option<String> {
    let mut rustc = package::isolated(Path::new("/bin/sh"));
    rustc
        .arg(folder.join("rustc.sh"))
        .args(["--error-format=json", "--emit=metadata", "--out-dir"])
        .arg(folder);
    let messages = diagnostics::json_lines(&rustc.output().ok()?.stderr);
    let found: Vec<Diagnostic> = messages.iter().filter_map(Diagnostic::new).collect();
    diagnostics::first_error_if_host_repeats_all(&found, &invocation.folder)
}
