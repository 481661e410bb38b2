//! What the outer build says about the package.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::Value;

use crate::features::{self, Added};
use crate::{Result, cannot, outer};

pub(crate) struct Package {
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) manifest: PathBuf,
    pub(crate) workspace_root: PathBuf,
    /// `[package.metadata.ptx]` and `[workspace.metadata.ptx]`.
    pub(crate) metadata: Value,
    pub(crate) workspace_metadata: Value,
    pub(crate) targets: Vec<Target>,
    /// The enabled features, separated by commas.
    pub(crate) features: String,
    pub(crate) added_features: Added,
    pub(crate) profile: Profile,
    /// The folder for the module and all that leads to it.
    pub(crate) out: PathBuf,
    /// The nested build's target directory, which all packages of the outer build share.
    pub(crate) target_dir: PathBuf,
}

/// One crate of a package.
pub(crate) struct Target {
    /// `lib`, `bin`, `example`, `test` or `bench`.
    pub(crate) kind: String,
    pub(crate) name: String,
    pub(crate) source: PathBuf,
}

pub(crate) struct Profile {
    pub(crate) name: String,
    /// `dev` or `release`, for a package whose own workspace does not define the profile.
    pub(crate) base: &'static str,
    /// The outer build's, which override those of the nested one.
    pub(crate) flags: Vec<String>,
}

pub(crate) fn variable(name: &str) -> Result<OsString> {
    env::var_os(name).ok_or_else(|| format!("error: {name} is not set; call ptx_build from build.rs"))
}

pub(crate) fn text(name: &str) -> Result<String> {
    Ok(variable(name)?.to_string_lossy().into_owned())
}

impl Package {
    /// `out` lies in the folder that cargo has made for a build script's or a crate's files.
    pub(crate) fn new(
        out: PathBuf,
        features: String,
        base: &'static str,
        flags: Vec<String>,
    ) -> Result<Self> {
        let (name, manifest) = (text("CARGO_PKG_NAME")?, PathBuf::from(variable("CARGO_MANIFEST_PATH")?));
        fs::create_dir_all(&out).map_err(cannot("create", &out))?;

        let workspace = describe_workspace(&manifest)?;
        let mut members = workspace["packages"].as_array().into_iter().flatten();
        let own = members.find(|member| member["name"] == *name).unwrap_or(&Value::Null);

        // cargo tells the name of a custom profile only by this folder.
        let profile_dir = profile_folder(&out);
        let profile_name = profile_dir.and_then(|folder| folder.file_name()?.to_str());
        let profile_name = profile_name.map_or(base, |name| if name == "debug" { "dev" } else { name });
        Ok(Self {
            workspace_root: workspace["workspace_root"].as_str().unwrap_or_default().into(),
            metadata: own["metadata"]["ptx"].clone(),
            workspace_metadata: workspace["metadata"]["ptx"].clone(),
            targets: own["targets"].as_array().into_iter().flatten().filter_map(Target::new).collect(),
            added_features: features::added(own, &manifest, &features),
            features,
            profile: Profile { name: profile_name.to_owned(), base, flags },
            target_dir: profile_dir.and_then(Path::parent).unwrap_or(&out).join("ptx-device"),
            name,
            version: text("CARGO_PKG_VERSION")?,
            manifest,
            out,
        })
    }

    /// What a module depends on and a build script is not run again for, given the flags of the profile.
    pub(crate) fn settings(&self, profile: &[String]) -> String {
        [profile, &self.added_features.direct, &self.added_features.warnings].concat().join("\n")
    }

    /// The lock file of the outer build, so that both sides get the same versions. For a package that
    /// is another workspace's dependency, it is found only above the target directory.
    pub(crate) fn lock_file(&self) -> Option<PathBuf> {
        let entry = format!("name = \"{}\"", self.name);
        let folders = self.target_dir.ancestors().chain([self.workspace_root.as_path()]);
        folders
            .map(|folder| folder.join("Cargo.lock"))
            .find(|lock| fs::read_to_string(lock).is_ok_and(|text| text.lines().any(|line| line == entry)))
    }
}

/// cargo's folder is `PROFILE/build/PACKAGE/HASH/out`. In the older build-dir layout it is
/// `PROFILE/build/PACKAGE-HASH/out`, `PROFILE/deps` or `PROFILE/examples`.
fn profile_folder(out: &Path) -> Option<&Path> {
    let cargos = out.parent()?;
    let mut above = cargos.ancestors().skip(2).take(2);
    if cargos.ends_with("out") {
        above.find(|folder| folder.ends_with("build"))?.parent()
    } else {
        cargos.parent()
    }
}

impl Target {
    fn new(json: &Value) -> Option<Self> {
        let kind = json["kind"][0].as_str().filter(|&kind| kind != "custom-build")?;
        Some(Self {
            kind: if kind.ends_with("lib") { "lib" } else { kind }.to_owned(),
            name: json["name"].as_str()?.to_owned(),
            source: json["src_path"].as_str()?.into(),
        })
    }

    pub(crate) fn is_library(&self) -> bool {
        self.kind == "lib"
    }

    /// Whether its root has this text outside a line comment.
    pub(crate) fn mentions(&self, text: &str) -> bool {
        let source = fs::read_to_string(&self.source).unwrap_or_default();
        source.lines().any(|line| line.split("//").next().is_some_and(|code| code.contains(text)))
    }
}

/// The outer cargo answers, since the pinned one may not be installed.
fn describe_workspace(manifest: &Path) -> Result<Value> {
    let program = PathBuf::from(variable("CARGO")?);
    let mut cargo = outer::isolated(&program);
    cargo.args(["metadata", "--no-deps", "--format-version=1", "--manifest-path"]).arg(manifest);
    let output = cargo.output().map_err(cannot("start", &program))?;
    serde_json::from_slice(&output.stdout).map_err(|_| String::from_utf8_lossy(&output.stderr).into_owned())
}
