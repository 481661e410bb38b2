//! Collects the files and variables that the device's build reads, which the outer cargo must watch:
//! <https://doc.rust-lang.org/cargo/reference/build-scripts.html#change-detection>

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::installation::{ARCH_VARIABLE, DIST_VARIABLE, Dist};
use crate::package::Package;
use crate::script::ON_DEVICE;

pub(crate) struct Inputs {
    files: BTreeSet<PathBuf>,
    variables: BTreeSet<String>,
    /// Files below this folder or `out` are build outputs, and so no inputs.
    target_dir: PathBuf,
    out: PathBuf,
}

impl Inputs {
    pub(crate) fn new(dist: &Dist, package: &Package) -> Self {
        let manifests = [package.manifest.clone(), package.workspace_root.join("Cargo.toml")];
        let compiler = [dist.backend(), dist.target(), dist.libraries()];
        Self {
            files: manifests.into_iter().chain(compiler).chain(package.lock_file()).collect(),
            variables: [DIST_VARIABLE, ARCH_VARIABLE].map(String::from).into(),
            target_dir: package.target_dir.clone(),
            out: package.out.clone(),
        }
    }

    pub(crate) fn add_variable(&mut self, name: &str) {
        self.variables.insert(name.to_owned());
    }

    /// Follows the nested cargo's messages to what each crate and build script has read.
    pub(crate) fn add_dependencies(&mut self, messages: &[Value], package: &Package) {
        let path = |value: &Value| value.as_str().map(PathBuf::from);
        for message in messages {
            let id = &message["package_id"];
            let is_local = id.as_str().is_some_and(|id| id.starts_with("path+"));
            let mut of_package = messages.iter().filter(|other| other["package_id"] == *id);
            let manifest = of_package.find_map(|other| path(&other["manifest_path"]));
            let Some(folder) = manifest.as_deref().and_then(Path::parent) else { continue };

            if let Some(out_dir) = path(&message["out_dir"]) {
                self.add_script_output(&out_dir.with_file_name("run/stdout"), folder, is_local);
            }
            if let Some(dep_info) = path(&message["filenames"][0]).and_then(|file| dep_info_of(&file)) {
                // cargo runs rustc in the workspace's root for its members, and gives others' paths in full.
                let DepInfo { files, variables } = DepInfo::read(&dep_info, &package.workspace_root);
                self.variables.extend(variables.into_iter().map(|(name, _)| name));
                if is_local {
                    self.files.extend(files.into_iter().chain(manifest.clone()));
                }
            }
        }
    }

    pub(crate) fn add(&mut self, read: &DepInfo) {
        self.variables.extend(read.variables.iter().map(|(name, _)| name.clone()));
        self.files.extend(read.files.iter().cloned());
    }

    fn add_script_output(&mut self, output: &Path, folder: &Path, is_local: bool) {
        let text = fs::read_to_string(output).unwrap_or_default();
        // The host's run of such a script watches what we tell it to.
        let mut has_rerun_directive = text.contains(ON_DEVICE);
        for directive in text.lines().filter_map(|line| line.strip_prefix("cargo:")) {
            match directive.trim_start_matches(':').split_once('=') {
                Some(("rerun-if-env-changed", name)) => self.variables.extend([name.to_owned()]),
                Some(("rerun-if-changed", file)) => self.files.extend(is_local.then(|| folder.join(file))),
                _ => continue,
            }
            has_rerun_directive = true;
        }
        // Without a `rerun-if` directive, cargo watches the script's whole package.
        if is_local && !has_rerun_directive {
            let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
            let is_hidden =
                |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes()[0] == b'.');
            self.files
                .extend(entries.filter(|entry| !self.target_dir.starts_with(entry) && !is_hidden(entry)));
        }
    }

    /// cargo treats a missing file as always changed, so there is none among these.
    pub(crate) fn files(&self) -> impl Iterator<Item = &PathBuf> {
        let is_output = |file: &Path| file.starts_with(&self.target_dir) || file.starts_with(&self.out);
        self.files.iter().filter(move |file| !is_output(file) && file.exists())
    }

    pub(crate) fn variables(&self) -> impl Iterator<Item = &String> {
        self.variables.iter()
    }
}

/// cargo builds each unit in a folder of its own, `build/PACKAGE/HASH/out`, with one dep-info file.
fn dep_info_of(artifact: &Path) -> Option<PathBuf> {
    let folder = artifact.parent().filter(|folder| folder.ends_with("out"))?;
    let mut files = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path());
    files.find(|file| file.extension().is_some_and(|extension| extension == "d"))
}

/// What rustc has read for one crate.
pub(crate) struct DepInfo {
    pub(crate) files: Vec<PathBuf>,
    /// With their values.
    pub(crate) variables: Vec<(String, Option<String>)>,
}

impl DepInfo {
    /// rustc ends the file with a rule `PATH:` for each source, and a comment for each variable.
    pub(crate) fn read(dep_info: &Path, folder: &Path) -> Self {
        let text = fs::read_to_string(dep_info).unwrap_or_default();
        let (mut files, mut variables) = (Vec::new(), Vec::new());
        for line in text.lines() {
            if let Some(variable) = line.strip_prefix("# env-dep:") {
                let mut parts = variable.splitn(2, '=').map(String::from);
                variables.extend(parts.next().map(|name| (name, parts.next())));
            } else if let Some(file) = line.strip_suffix(':') {
                files.push(folder.join(file.replace("\\ ", " ")));
            }
        }
        Self { files, variables }
    }
}
