//! What the outer build was told, and programs that are free of its settings.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::parent_id;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::installation::Dist;

/// The variables that describe the outer build's crate, its compiler or its flags. `*` ends a prefix. See
/// <https://doc.rust-lang.org/cargo/reference/environment-variables.html>.
const OF_OUTER_BUILD: [&str; 17] = [
    "CARGO",
    "CARGO_BIN_*",
    "CARGO_CFG_*",
    "CARGO_CRATE_NAME",
    "CARGO_ENCODED_RUSTFLAGS",
    "CARGO_FEATURE_*",
    "CARGO_MANIFEST_*",
    "CARGO_PKG_*",
    "CARGO_PRIMARY_PACKAGE",
    "CARGO_TARGET_TMPDIR",
    "CARGO_UNSTABLE_*",
    "CLIPPY_*",
    "OUT_DIR",
    "RUSTC_LINKER",
    "RUSTDOC*",
    "RUSTFLAGS*",
    "RUST_RECURSION_COUNT",
];
/// cargo gives these to build scripts, over any of the user's, which rustc would see.
const OF_BUILD_SCRIPTS: [&str; 7] = ["DEBUG", "DEP_*", "HOST", "NUM_JOBS", "OPT_LEVEL", "PROFILE", "TARGET"];

fn is_among(patterns: &[&str], name: &OsStr) -> bool {
    patterns.iter().any(|pattern| match pattern.strip_suffix('*') {
        Some(prefix) => name.as_bytes().starts_with(prefix.as_bytes()),
        None => name == *pattern,
    })
}

pub(crate) fn is_of_outer_build(name: &OsStr) -> bool {
    is_among(&OF_OUTER_BUILD, name)
}

/// Otherwise this process is the host's rustc.
pub(crate) fn is_build_script() -> bool {
    env::var_os("CARGO_CFG_TARGET_OS").is_some()
}

/// The strings in a file of `/proc` for the process that started this one.
fn of_parent(file: &str) -> Vec<OsString> {
    let bytes = fs::read(format!("/proc/{}/{file}", parent_id())).unwrap_or_default();
    bytes.split(|&byte| byte == 0).map(|part| OsStr::from_bytes(part).to_owned()).collect()
}

pub(crate) fn split_assignment(assignment: &OsStr) -> Option<(&OsStr, &OsStr)> {
    let mut parts = assignment.as_bytes().splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
    parts.next().zip(parts.next())
}

/// A program that has the user's environment, and nothing of the outer build but its jobserver.
pub(crate) fn isolated(program: &Path) -> Command {
    let mut command = Command::new(program);
    let is_hidden = |name: &OsStr| is_build_script() && is_among(&OF_BUILD_SCRIPTS, name);
    for (name, _) in env::vars_os().filter(|(name, _)| is_of_outer_build(name) || is_hidden(name)) {
        command.env_remove(name);
    }
    let users = of_parent("environ");
    command.envs(users.iter().filter_map(|it| split_assignment(it)).filter(|(name, _)| is_hidden(name)));
    command
}

/// The outer cargo's arguments. A wrapper such as sccache hides them.
pub(crate) fn arguments() -> Option<Vec<OsString>> {
    let mut words = of_parent("cmdline").into_iter().take_while(|word| word != "--");
    Path::new(&words.next()?).ends_with("cargo").then(|| words.collect())
}

/// The pinned cargo. Empty wrappers override configured ones too.
pub(crate) fn cargo(dist: &Dist, manifest: &Path) -> Command {
    let mut cargo = configured(&dist.rust_tool("cargo"), manifest);
    cargo.env("RUSTC", dist.rust_tool("rustc")).env("RUSTC_WRAPPER", "").env("RUSTC_WORKSPACE_WRAPPER", "");
    cargo.env("RUSTC_BOOTSTRAP", "1");
    cargo
}

/// A cargo for a package, with the outer one's configuration, which depends on the working directory.
pub(crate) fn configured(program: &Path, manifest: &Path) -> Command {
    let (mut cargo, arguments) = (isolated(program), arguments());
    let folder = fs::read_link(format!("/proc/{}/cwd", parent_id())).ok().filter(|_| arguments.is_some());
    let folder = folder.unwrap_or_else(|| manifest.with_file_name(""));
    cargo.current_dir(&folder).arg("--color=never");
    let mut arguments = arguments.into_iter().flatten();
    while let Some(argument) = arguments.next() {
        let setting = match argument.as_bytes() {
            b"--offline" | b"--frozen" => Some("net.offline=true".into()),
            b"--config" => arguments.next(),
            other => other.strip_prefix(b"--config=").map(|setting| OsStr::from_bytes(setting).to_owned()),
        };
        if let Some(setting) = setting {
            let file = Some(folder.join(&setting)).filter(|file| file.is_file());
            cargo.arg("--config").arg(file.map_or(setting, Into::into));
        }
    }
    cargo
}
