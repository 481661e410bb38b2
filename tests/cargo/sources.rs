//! `crates/cargo-ptx/sources` must link to all that `cargo ptx setup` builds and that a package uses.

use std::collections::BTreeMap;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs};

use ptx_tests::root;

const SOURCES: &str = "crates/cargo-ptx/sources";
const AT_THE_TOP: [&str; 8] = [
    "Cargo.lock",
    "Cargo.toml",
    "LICENSE-APACHE",
    "LICENSE-MIT",
    "build.rs",
    "rust-toolchain.toml",
    "src",
    "y.sh",
];
const LEFT_OUT: [&str; 4] = ["cargo-ptx", "benches", "examples", "tests"];

/// The entries of a folder of the checkout, by their paths in it.
fn entries(folder: &Path) -> Vec<PathBuf> {
    let names =
        fs::read_dir(root("y.sh").with_file_name(folder)).unwrap().map(|entry| entry.unwrap().file_name());
    names.map(|name| folder.join(name)).collect()
}

/// The packages in a folder of the checkout, at any depth.
fn packages(folder: &Path) -> Vec<PathBuf> {
    let inside = entries(folder);
    if inside.contains(&folder.join("Cargo.toml")) {
        return vec![folder.to_owned()];
    }
    inside.iter().flat_map(|entry| packages(entry)).collect()
}

/// Each link with what it should point to.
fn needed() -> BTreeMap<PathBuf, PathBuf> {
    let is_wanted = |path: &PathBuf| !LEFT_OUT.iter().any(|name| path.ends_with(name));
    let packages = packages("crates".as_ref()).into_iter().filter(is_wanted).chain(["build_system".into()]);
    let parts = packages.flat_map(|package| entries(&package)).filter(is_wanted);
    let link = |part: PathBuf| {
        let name = if part.ends_with("Cargo.toml") { part.with_added_extension("in") } else { part.clone() };
        let link = Path::new(SOURCES).join(name);
        let up: PathBuf = link.iter().skip(1).map(|_| "..").collect();
        (link, up.join(part))
    };
    parts.chain(AT_THE_TOP.map(PathBuf::from)).map(link).collect()
}

fn present(folder: &Path) -> BTreeMap<PathBuf, PathBuf> {
    let links = |path: PathBuf| match fs::read_link(root("y.sh").with_file_name(&path)) {
        Ok(target) => [(path, target)].into(),
        Err(_) => present(&path),
    };
    entries(folder).into_iter().flat_map(links).collect()
}

#[test]
fn cargo_ptx_links_to_every_crate() {
    let needed = needed();
    if env::var_os("PTX_TESTS_BLESS").is_some() {
        fs::remove_dir_all(root(SOURCES)).unwrap();
        for (link, target) in &needed {
            let link = root("y.sh").with_file_name(link);
            fs::create_dir_all(link.parent().unwrap()).unwrap();
            symlink(target, link).unwrap();
        }
    }
    let present = present(SOURCES.as_ref());
    let wrong: Vec<_> =
        needed.keys().chain(present.keys()).filter(|&link| needed.get(link) != present.get(link)).collect();
    assert!(wrong.is_empty(), "missing or stale: {wrong:?}; run `./y.sh test --bless --test cargo links`");
}

#[test]
fn the_manual_packages_every_crate_that_cargo_ptx_uses() {
    let [manifest, manual] = ["crates/cargo-ptx/Cargo.toml", "docs/cargo-ptx.md"]
        .map(|file| fs::read_to_string(root(file)).unwrap());
    let command = manual.lines().find(|line| line.starts_with("cargo package")).unwrap();
    let packaged: Vec<&str> = command.split(" -p ").filter(|name| name.starts_with("ptx-")).collect();
    let manifest: toml_edit::DocumentMut = manifest.parse().unwrap();
    let dependencies = manifest["dependencies"].as_table().unwrap().iter();
    let used = dependencies.map(|(name, _)| name).filter(|name| name.starts_with("ptx-"));
    assert_eq!(packaged, used.collect::<Vec<_>>());
}
