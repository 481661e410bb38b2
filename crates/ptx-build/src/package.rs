//! What the outer build says about the package, and a cargo that is free of that build's settings.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::Value;

use crate::installation::Dist;
use crate::{Result, cannot};

/// Prefixes of the variables that describe the outer build, its compiler or its flags:
/// <https://doc.rust-lang.org/cargo/reference/environment-variables.html#environment-variables-cargo-sets-for-build-scripts>
const OUTER_PREFIXES: [&str; 9] = [
    "CARGO_CFG_",
    "CARGO_FEATURE_",
    "CARGO_MANIFEST_",
    "CARGO_PKG_",
    "CARGO_UNSTABLE_",
    "CLIPPY_",
    "DEP_",
    "RUSTDOC",
    "RUSTFLAGS",
];
const OUTER_VARIABLES: [&str; 10] = [
    "CARGO",
    "CARGO_ENCODED_RUSTFLAGS",
    "DEBUG",
    "HOST",
    "NUM_JOBS",
    "OPT_LEVEL",
    "OUT_DIR",
    "PROFILE",
    "RUSTC_LINKER",
    "TARGET",
];

pub(crate) struct Package {
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) manifest: PathBuf,
    pub(crate) workspace_root: PathBuf,
    /// `[package.metadata.ptx]` and `[workspace.metadata.ptx]`.
    pub(crate) metadata: Value,
    pub(crate) workspace_metadata: Value,
    /// The enabled features, separated by commas.
    pub(crate) features: String,
    pub(crate) profile: Profile,
    /// Our folder in `OUT_DIR`.
    pub(crate) out: PathBuf,
    /// The nested build's target directory, which all packages of the outer build share.
    pub(crate) target_dir: PathBuf,
}

pub(crate) struct Profile {
    pub(crate) name: String,
    /// `dev` or `release`, whichever it inherits from.
    pub(crate) base: &'static str,
    pub(crate) opt_level: String,
    pub(crate) debug_assertions: bool,
}

fn variable(name: &str) -> Result<OsString> {
    env::var_os(name).ok_or_else(|| format!("error: {name} is not set; call ptx_build from build.rs"))
}

fn text(name: &str) -> Result<String> {
    Ok(variable(name)?.to_string_lossy().into_owned())
}

impl Package {
    pub(crate) fn from_build_script(dist: &Dist) -> Result<Self> {
        let (name, manifest) = (text("CARGO_PKG_NAME")?, PathBuf::from(variable("CARGO_MANIFEST_PATH")?));
        let out_dir = PathBuf::from(variable("OUT_DIR")?);
        let out = out_dir.join("ptx");
        fs::create_dir_all(&out).map_err(cannot("create", &out))?;

        let workspace = describe_workspace(dist, &manifest)?;
        let mut members = workspace["packages"].as_array().into_iter().flatten();
        let own = members.find(|member| member["name"] == *name).unwrap_or(&Value::Null);
        let kinds = own["targets"].as_array().into_iter().flatten().map(|target| &target["kind"][0]);
        if !kinds.filter_map(Value::as_str).any(|kind| kind.ends_with("lib")) {
            return Err(format!("error: `{name}` has no library; put its kernels in src/lib.rs"));
        }

        // cargo tells a build script the name of a custom profile only by this folder. `OUT_DIR` is
        // `PROFILE/build/PACKAGE/HASH/out`, or `PROFILE/build/PACKAGE-HASH/out` in the older build-dir layout.
        let build = out_dir.ancestors().skip(2).take(2).find(|folder| folder.ends_with("build"));
        let profile_dir = build.and_then(Path::parent);
        let base = if text("PROFILE")? == "release" { "release" } else { "dev" };
        let profile_name = profile_dir.and_then(|folder| folder.file_name()?.to_str());
        Ok(Self {
            workspace_root: workspace["workspace_root"].as_str().unwrap_or_default().into(),
            metadata: own["metadata"]["ptx"].clone(),
            workspace_metadata: workspace["metadata"]["ptx"].clone(),
            features: text("CARGO_CFG_FEATURE").unwrap_or_default(),
            profile: Profile {
                name: profile_name.filter(|&name| name != "debug").unwrap_or(base).to_owned(),
                base,
                opt_level: text("OPT_LEVEL")?,
                debug_assertions: env::var_os("CARGO_CFG_DEBUG_ASSERTIONS").is_some(),
            },
            target_dir: profile_dir.and_then(Path::parent).unwrap_or(&out).join("ptx-device"),
            name,
            version: text("CARGO_PKG_VERSION")?,
            manifest,
            out,
        })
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

/// A program that sees nothing of the outer build but its jobserver.
pub(crate) fn isolated(program: &Path) -> Command {
    let mut command = Command::new(program);
    for (name, _) in env::vars_os() {
        let has_prefix = OUTER_PREFIXES.iter().any(|prefix| name.as_bytes().starts_with(prefix.as_bytes()));
        if has_prefix || OUTER_VARIABLES.iter().any(|outer| name == *outer) {
            command.env_remove(name);
        }
    }
    command
}

/// The pinned cargo. Empty wrappers override those of a configuration file too.
pub(crate) fn cargo(dist: &Dist) -> Command {
    let mut cargo = isolated(&dist.rust_tool("cargo"));
    cargo.env("RUSTC", dist.rust_tool("rustc")).env("RUSTC_WRAPPER", "").env("RUSTC_WORKSPACE_WRAPPER", "");
    cargo.env("RUSTC_BOOTSTRAP", "1").arg("--color=never");
    cargo
}

fn describe_workspace(dist: &Dist, manifest: &Path) -> Result<Value> {
    let mut cargo = cargo(dist);
    cargo.args(["metadata", "--no-deps", "--format-version=1", "--manifest-path"]).arg(manifest);
    let output = cargo.output().map_err(cannot("start", &dist.rust_tool("cargo")))?;
    serde_json::from_slice(&output.stdout).map_err(|_| String::from_utf8_lossy(&output.stderr).into_owned())
}
