//! Runs the user's own cargo, and learns from it what `ptx-build` made.

use std::ffi::OsString;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::{env, fs};

use cargo_metadata::{Artifact, BuildScript, Message};
use ptx_abi::Manifest;
use ptx_build::embedding::SOURCE_FILE;
use ptx_build::installation::{ARCH_VARIABLE, PRESENT_ARCH_VARIABLE};
use ptx_system::device::{self, Device};
use ptx_system::driver::Missing;
use ptx_system::{Result, files};

use crate::setup::Installation;

/// The major release of CUDA whose drivers compile our PTX, whichever toolkit made the cubins beside it.
pub(crate) const OLDEST_DRIVER: u32 = 12;

// The options of every command that wraps one of cargo's.
#[derive(clap::Args)]
pub(crate) struct CargoOptions {
    /// Compile for these architectures, whatever the package says; `native` is the GPU's
    #[arg(long, value_name = "sm_NN,..")]
    arch: Vec<String>,
    /// All other arguments go to cargo
    pub(crate) cargo_arguments: Vec<OsString>,
}

impl CargoOptions {
    fn manifest_path(&self) -> Option<&Path> {
        let mut words =
            self.cargo_arguments.iter().filter_map(|word| word.to_str()).take_while(|&word| word != "--");
        let rest = words.find_map(|word| word.strip_prefix("--manifest-path"))?;
        rest.strip_prefix('=').or_else(|| words.next()).map(Path::new)
    }
}

#[derive(clap::Args)]
pub(crate) struct RunOptions {
    /// Use the simulator even if there is a GPU
    #[arg(long)]
    sim: bool,
    #[command(flatten)]
    cargo: CargoOptions,
}

pub(crate) fn program() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
}

/// `cargo SUBCOMMAND...`, followed by the user's arguments.
pub(crate) fn command(
    installation: &Installation,
    subcommand: &[&str],
    options: &CargoOptions,
) -> Result<Command> {
    let mut cargo = program();
    let manifest = options.manifest_path();
    let patch = installation.refresh_patch(manifest.unwrap_or(Path::new(".")))?;
    // cargo looks for its configuration only from the working directory.
    if let Some(patch) = patch.filter(|_| manifest.is_some()) {
        cargo.arg("--config").arg(patch);
    }
    if !options.arch.is_empty() {
        cargo.env(ARCH_VARIABLE, options.arch.join(","));
    }
    installation.apply(cargo.args(subcommand).args(&options.cargo_arguments));
    Ok(cargo)
}

/// `cargo ptx run` and `cargo ptx test`. This `exec`s cargo, unless a warning must be printed after it.
pub(crate) fn run_on_device(subcommand: &str, options: RunOptions) -> Result {
    let installation = Installation::ready()?;
    let mut cargo = command(&installation, &[subcommand], &options.cargo)?;
    let gpu = Device::look(OLDEST_DRIVER, options.sim);
    let device = Device::announce(&gpu);
    if let Device::Gpu { architecture } = &device {
        cargo.env(PRESENT_ARCH_VARIABLE, architecture);
    }
    device.apply(&installation.dist.0, &mut cargo);
    let cannot_start = |error| format!("cannot start cargo: {error}");
    let Err(Missing::Unusable(reason)) = gpu else { return Err(cannot_start(cargo.exec())) };
    // By the end the first warning has scrolled away.
    let status = cargo.status().map_err(cannot_start)?;
    device::warn_of_fallback(&reason);
    exit_with(status)
}

/// Passes on how a program ended. A signal becomes the status that a shell would give it.
pub(crate) fn exit_with(status: ExitStatus) -> ! {
    std::process::exit(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1))
}

/// The kernels of one crate.
pub(crate) struct Module {
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) is_library: bool,
    /// Whether the package is a folder of the user's, and not from a registry or git.
    pub(crate) is_local: bool,
    pub(crate) fatbin: PathBuf,
    pub(crate) manifest: Manifest,
    /// Where cargo puts the profile's programs.
    pub(crate) profile_folder: PathBuf,
}

impl Module {
    fn new(artifact: &Artifact, manifest: &Path) -> Result<Self> {
        let folder = artifact.filenames.first().and_then(|file| file.as_std_path().parent());
        Ok(Self {
            name: artifact.target.name.clone(),
            version: artifact.package_id.repr.rsplit(['#', '@']).next().unwrap_or_default().to_owned(),
            is_library: is_library(artifact),
            is_local: artifact.package_id.repr.starts_with("path+"),
            fatbin: manifest.with_extension("fatbin"),
            manifest: Manifest::from_json(&files::read_text(manifest)?).map_err(|error| error.to_string())?,
            profile_folder: profile_folder(folder.ok_or("cargo names no file of the crate")?).to_owned(),
        })
    }

    /// A file that `ptx-build` has left for one architecture: `module.ptx`, `module.cubin` or `rustc.sh`.
    pub(crate) fn file(&self, arch: &str, name: &str) -> PathBuf {
        self.fatbin.with_file_name(arch).join(name)
    }
}

/// Runs a cargo subcommand that builds, and returns at least one module.
pub(crate) fn build(
    installation: &Installation,
    subcommand: &[&str],
    options: &CargoOptions,
) -> Result<Vec<Module>> {
    let subcommand = [subcommand, &["--message-format=json-render-diagnostics"]].concat();
    let mut cargo = command(installation, &subcommand, options)?;
    let output =
        cargo.stderr(Stdio::inherit()).output().map_err(|error| format!("cannot start cargo: {error}"))?;
    if !output.status.success() {
        // cargo has said why.
        std::process::exit(output.status.code().unwrap_or(1));
    }
    let (mut scripts, mut artifacts) = (Vec::new(), Vec::new());
    for message in Message::parse_stream(&output.stdout[..]).flatten() {
        match message {
            Message::BuildScriptExecuted(script) => scripts.push(script),
            Message::CompilerArtifact(artifact) => artifacts.push(artifact),
            _ => {}
        }
    }
    let mut modules: Vec<Module> = Vec::new();
    // A library keeps its name where a program has the same.
    artifacts.sort_by_key(|artifact| !is_library(artifact));
    for artifact in artifacts.iter().filter(|artifact| !artifact.profile.test) {
        let Some(manifest) = embedded_manifest(artifact).or_else(|| scripts_manifest(artifact, &scripts))
        else {
            continue;
        };
        let mut module = Module::new(artifact, &manifest)?;
        if modules.iter().any(|other| other.name == module.name) && !module.is_library {
            module.name += "-bin";
        }
        modules.push(module);
    }
    modules.sort_by(|a, b| a.name.cmp(&b.name));
    if modules.is_empty() {
        return Err(
            "no kernels were built: no crate has `ptx_device::embed!();`, or a build.rs that calls `ptx_build::build()`".to_owned()
        );
    }
    Ok(modules)
}

/// cargo uplifts only the libraries that were asked for. Others stay in `PROFILE/build/PACKAGE/HASH/out`, or
/// in `PROFILE/deps` in the older build-dir layout.
fn profile_folder(library_folder: &Path) -> &Path {
    match library_folder.ancestors().collect::<Vec<_>>()[..] {
        [out, _, _, build, profile, ..] if out.ends_with("out") && build.ends_with("build") => profile,
        [deps, profile, ..] if deps.ends_with("deps") => profile,
        _ => library_folder,
    }
}

fn is_library(artifact: &Artifact) -> bool {
    artifact.target.kind.iter().any(|kind| kind.to_string().ends_with("lib"))
}

/// The manifest that the crate's `embed!` has compiled and included, which the dep-info beside the artifact lists.
fn embedded_manifest(artifact: &Artifact) -> Option<PathBuf> {
    let file = artifact.filenames.first()?;
    let without_prefix = file.with_file_name(file.file_name()?.strip_prefix("lib").unwrap_or_default());
    let text =
        [file, &without_prefix].iter().find_map(|file| fs::read_to_string(file.with_extension("d")).ok())?;
    let text = text.replace("\\ ", "\0");
    let manifests = text.split_whitespace().filter(|path| path.ends_with(".ptx/module.json"));
    manifests.map(|path| PathBuf::from(path.replace('\0', " "))).find(|manifest| {
        files::holds(&manifest.with_file_name(SOURCE_FILE), artifact.target.src_path.as_str().as_bytes())
    })
}

fn scripts_manifest(artifact: &Artifact, scripts: &[BuildScript]) -> Option<PathBuf> {
    let script =
        scripts.iter().find(|script| script.package_id == artifact.package_id && is_library(artifact))?;
    Some(PathBuf::from(&script.env.iter().find(|(name, _)| name == "PTX_MANIFEST")?.1))
}
