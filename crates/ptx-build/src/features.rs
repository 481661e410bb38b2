//! Finds the features that the outer build has given to the package's local dependencies, beyond what it asks for.
//!
//! They come from the command line, or from other packages of the build. cargo tells a crate nothing of them, so
//! `cargo tree` works them out from the outer cargo's own arguments. A published crate is left with the features that
//! the package asks of it, since the others' tend to need an operating system.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::ffi::OsString;
use std::path::Path;

use serde_json::Value;

use crate::outer;

/// cargo's options that choose packages and features, and whether each takes a value.
const SELECTION: [(&str, bool); 10] = [
    ("--all", false),
    ("--all-features", false),
    ("--exclude", true),
    ("--features", true),
    ("--manifest-path", true),
    ("--no-default-features", false),
    ("--package", true),
    ("--workspace", false),
    ("-F", true),
    ("-p", true),
];
/// The words with which cargo takes dev-dependencies into account.
const WITH_DEV: [&str; 9] = [
    "--all-targets",
    "--bench",
    "--benches",
    "--example",
    "--examples",
    "--test",
    "--tests",
    "bench",
    "test",
];

#[derive(Default)]
pub(crate) struct Added {
    /// As `dependency/feature`, for the nested cargo.
    pub(crate) direct: Vec<String>,
    /// For those of indirect dependencies, which no option of cargo's can turn on.
    pub(crate) warnings: Vec<String>,
}

/// `package` is from `cargo metadata`, and `features` are its own.
pub(crate) fn added(package: &Value, manifest: &Path, features: &str) -> Added {
    let is_ours =
        |name: &str| ["ptx-abi", "ptx-algorithms", "ptx-build", "ptx-device", "ptx-host"].contains(&name);
    let is_local = |it: &&Value| it["path"].is_string() && it["kind"].is_null() && it["target"].is_null();
    let local = package["dependencies"].as_array().into_iter().flatten().filter(is_local);
    let names: BTreeMap<&str, &str> = local
        .filter_map(|it| it["name"].as_str().map(|name| (name, it["rename"].as_str().unwrap_or(name))))
        .filter(|(name, _)| !is_ours(name))
        .collect();
    let mut added = Added::default();
    let Some(selection) = outer::arguments().filter(|_| !names.is_empty()).map(selection) else {
        return added;
    };

    let (all, mut own) =
        (tree(manifest, &selection), vec![OsString::from("--manifest-path"), manifest.into()]);
    if all.values().all(BTreeSet::is_empty) {
        return added;
    }
    own.extend(["--edges=normal", "--no-default-features", "--features", features].map(OsString::from));
    own.push(format!("--package={}", package["name"].as_str().unwrap_or_default()).into());
    for (name, asked) in
        tree(manifest, &own).iter().filter(|(name, _)| !is_ours(name) && package["name"] != **name)
    {
        for feature in all.get(name).into_iter().flat_map(|given| given.difference(asked)) {
            match names.get(name.as_str()) {
                Some(dependency) => added.direct.push(format!("{dependency}/{feature}")),
                None => added.warnings.push(format!(
                    "`{name}` has the feature `{feature}` on the host, but may lack it on the device; \
                     to have it on both, add `{name}` to the dependencies in {}",
                    manifest.display()
                )),
            }
        }
    }
    added
}

fn selection(arguments: Vec<OsString>) -> Vec<OsString> {
    let is_word = |word: &str| {
        arguments.iter().any(|it| it == word || it.to_string_lossy().starts_with(&format!("{word}=")))
    };
    let edges = if WITH_DEV.into_iter().any(is_word) { "--edges=normal,dev" } else { "--edges=normal" };
    let (mut chosen, mut words) = (vec![edges.into()], arguments.into_iter());
    while let Some(word) = words.next() {
        let text = word.to_string_lossy();
        let has_value = |option: &str| {
            text.strip_prefix(option).is_some_and(|it| option.len() == 2 || it.starts_with('='))
        };
        match SELECTION.into_iter().find(|&(option, _)| text == option || has_value(option)) {
            Some((option, true)) if text == option => chosen.extend([word].into_iter().chain(words.next())),
            Some(_) => chosen.push(word),
            None => {}
        }
    }
    chosen
}

/// The features of each local package.
fn tree(manifest: &Path, selection: &[OsString]) -> BTreeMap<String, BTreeSet<String>> {
    let mut cargo = outer::configured(Path::new(&env::var_os("CARGO").unwrap_or_default()), manifest);
    cargo.args(["tree", "--prefix=none", "--format={f}|{p}"]).args(selection);
    // A package outside the outer workspace would get a lock file of its own.
    cargo.arg("--locked");
    let listing = cargo.output().map(|output| output.stdout).unwrap_or_default();
    let entry = |line: &str| {
        let (features, package) = line.split_once('|').filter(|(_, package)| package.contains(" (/"))?;
        Some((
            package.split(' ').next()?.to_owned(),
            features.split_terminator(',').map(String::from).collect(),
        ))
    };
    String::from_utf8_lossy(&listing).lines().filter_map(entry).collect()
}
