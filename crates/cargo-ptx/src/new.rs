//! `cargo ptx new`: `cargo new`, which sees to the name, git and the workspace, and then our files.

use std::path::{Path, PathBuf};

use ptx_system::{Result, files, process};

use crate::setup::Installation;
use crate::{cargo, patch};

const TEMPLATE: [(&str, &str); 3] = [
    ("build.rs", include_str!("../template/build.rs")),
    ("src/lib.rs", include_str!("../template/lib.rs")),
    ("src/main.rs", include_str!("../template/main.rs")),
];

/// Crates that the template uses, which a library of the same name would hide, and a keyword that `cargo new` allows.
const TAKEN_NAMES: [&str; 9] =
    ["alloc", "core", "gen", "std", "ptx_abi", "ptx_build", "ptx_device", "ptx_host", "ptx_macros"];

/// Each dependency with its table in `Cargo.toml`.
const DEPENDENCIES: [(&str, &str); 3] =
    [("dependencies", "ptx-device"), ("dependencies", "ptx-host"), ("build-dependencies", "ptx-build")];

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The folder to create
    path: PathBuf,
    /// The package's name, if it is not the folder's
    #[arg(long)]
    name: Option<String>,
}

pub(crate) fn run(Options { path, name }: Options) -> Result {
    if path.symlink_metadata().is_ok() {
        return Err(format!("{} already exists; choose a folder that does not", path.display()));
    }
    let name = name.unwrap_or_else(|| name_for(&path));
    let library = name.replace('-', "_");
    if !name.is_ascii() || !name.starts_with(char::is_alphabetic) || TAKEN_NAMES.contains(&library.as_str()) {
        return Err(format!("{name:?} cannot be the package's name; choose one with --name"));
    }

    let crates = Installation::ready()?.crates()?;
    process::run(cargo::program().args(["new", "--quiet", "--edition=2024", "--name", &name]).arg(&path))?;
    let manifest = path.join("Cargo.toml");
    add_dependencies(&manifest)?;
    let mut locate = cargo::program();
    locate
        .args(["locate-project", "--workspace", "--message-format=plain", "--manifest-path"])
        .arg(&manifest);
    let root = process::output(&mut locate).map_or(manifest, |root| root.trim_end_matches('\n').into());
    patch::include(&root.with_file_name(""))?;
    patch::refresh(&root.with_file_name(""), &crates)?;
    for (file, text) in TEMPLATE {
        files::write(&path.join(file), text.replace("LIBRARY", &library).as_bytes())?;
    }
    process::step("new", format_args!("the package `{name}`; run `cargo ptx run` in {}", path.display()));
    Ok(())
}

/// The folder's name, without what a crate's name cannot hold.
fn name_for(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().replace([' ', '.'], "-");
    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_', "")
}

fn add_dependencies(path: &Path) -> Result {
    let mut manifest = patch::read_toml(path)?;
    for (table, name) in DEPENDENCIES {
        manifest.entry(table).or_insert_with(toml_edit::table)[name] = patch::REQUIREMENT.into();
    }
    files::write(path, manifest.to_string().as_bytes())
}
