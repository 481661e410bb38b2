//! Tells cargo where this machine has the crates, without a path in any file that is committed.
//!
//! A package names them by version. Its `.cargo/config.toml` includes `ptx.toml` if that is there, which git ignores
//! and which patches crates.io with their folders. Every command that builds writes it afresh.

use std::path::{Path, PathBuf};

use ptx_system::{Result, files, process};
use serde_json::Value;
use toml_edit::{Array, DocumentMut, InlineTable, Item};

const CRATES: [&str; 3] = ["ptx-build", "ptx-device", "ptx-host"];
/// cargo warns of a patch that nothing uses, so this one is there only for a workspace that names it.
const ALGORITHMS: &str = "ptx-algorithms";
pub(crate) const REQUIREMENT: &str = concat!("=", env!("CARGO_PKG_VERSION"));
const FILE: &str = "ptx.toml";

pub(crate) fn read_toml(path: &Path) -> Result<DocumentMut> {
    let text = if path.exists() { files::read_text(path)? } else { String::new() };
    text.parse().map_err(|error| format!("cannot read {}: {error}", path.display()))
}

fn is_included(config: &DocumentMut) -> bool {
    let mut entries = config.get("include").and_then(Item::as_array).into_iter().flatten();
    entries.any(|entry| entry.as_inline_table().and_then(|entry| entry.get("path")?.as_str()) == Some(FILE))
}

/// Makes the configuration of the workspace in this folder include the patch.
pub(crate) fn include(workspace: &Path) -> Result {
    let (path, ignore) = (workspace.join(".cargo/config.toml"), workspace.join(".cargo/.gitignore"));
    let mut config = read_toml(&path)?;
    if is_included(&config) {
        return Ok(());
    }
    let entries = config.entry("include").or_insert(Array::new().into()).as_array_mut();
    let mut entry = InlineTable::from_iter([("path", FILE)]);
    entry.insert("optional", true.into());
    entries.ok_or_else(|| format!("`include` in {} is not a list", path.display()))?.push(entry);
    let comment =
        format!("# `cargo ptx setup` writes {FILE}, which says where this machine has the ptx crates.\n");
    files::write(&path, (comment + &config.to_string()).as_bytes())?;
    files::write(&ignore, format!("{}/{FILE}\n", files::read_text(&ignore).unwrap_or_default()).as_bytes())
}

/// Writes the patch for the package in or above `folder`, and returns its path, if that package includes one.
pub(crate) fn refresh(folder: &Path, crates: &Path) -> Result<Option<PathBuf>> {
    let mut configs = folder.ancestors().map(|folder| folder.join(".cargo/config.toml"));
    let Some(config) = configs.find(|config| read_toml(config).is_ok_and(|config| is_included(&config)))
    else {
        return Ok(None);
    };
    folder.ancestors().try_for_each(|folder| check_release(&folder.join("Cargo.toml")))?;
    let crates =
        crates.to_str().ok_or_else(|| format!("cargo cannot use {}: it is not UTF-8", crates.display()))?;
    let mut patch = DocumentMut::new();
    for name in CRATES.into_iter().chain(Some(ALGORITHMS).filter(|name| is_used(name, folder))) {
        patch["patch"]["crates-io"][name]["path"] = format!("{crates}/{name}").into();
    }
    let path = config.with_file_name(FILE);
    files::write(&path, patch.to_string().as_bytes()).map(|()| Some(path))
}

/// Whether a package of the workspace around `path` depends on the crate.
fn is_used(name: &str, path: &Path) -> bool {
    let mut cargo = crate::cargo::program();
    cargo.args(["metadata", "--no-deps", "--offline", "--format-version=1"]);
    cargo.current_dir(path.ancestors().find(|folder| folder.is_dir()).unwrap_or(path));
    let metadata = process::output(&mut cargo).and_then(|text| serde_json::from_str::<Value>(&text).ok());
    let list = |value: &Value, key: &str| value[key].as_array().cloned().unwrap_or_default();
    let packages = list(&metadata.unwrap_or_default(), "packages");
    packages
        .iter()
        .flat_map(|package| list(package, "dependencies"))
        .any(|dependency| dependency["name"] == name)
}

/// cargo would only say that it cannot find the crate.
fn check_release(manifest: &Path) -> Result {
    let document = read_toml(manifest).unwrap_or_default();
    let wanted = document.get("dependencies").and_then(|table| table.get("ptx-device"));
    let wanted = wanted.and_then(|wanted| wanted.get("version").unwrap_or(wanted).as_str());
    match wanted.filter(|&wanted| wanted != REQUIREMENT).and_then(|wanted| wanted.strip_prefix('=')) {
        None => Ok(()),
        Some(theirs) => Err(format!(
            "{} asks for release {theirs} of the ptx crates, and this cargo-ptx is of {}; install cargo-ptx {theirs}, \
             or change their versions there to \"{REQUIREMENT}\"",
            manifest.display(),
            env!("CARGO_PKG_VERSION"),
        )),
    }
}
