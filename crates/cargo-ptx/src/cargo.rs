//! Runs the user's own cargo, and learns from it what `ptx-build` made.

use std::env;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use ptx_abi::Manifest;
use ptx_build::installation::{ARCH_VARIABLE, PRESENT_ARCH_VARIABLE};
use ptx_system::device::{self, Device};
use ptx_system::driver::Missing;
use ptx_system::{Result, files};
use serde_json::Value;

use crate::arguments::Arguments;
use crate::setup::Installation;

/// The major release of CUDA whose drivers compile our PTX, whichever toolkit made the cubins beside it.
pub(crate) const OLDEST_DRIVER: u32 = 12;

pub(crate) fn program() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
}

/// `cargo WORDS ARGUMENTS`, less the `--arch` that every command has.
pub(crate) fn command(
    installation: &Installation,
    words: &[&str],
    mut arguments: Arguments,
) -> Result<Command> {
    let mut cargo = program();
    let architectures = arguments.values("--arch")?;
    if !architectures.is_empty() {
        cargo.env(ARCH_VARIABLE, architectures.join(","));
    }
    installation.apply(cargo.args(words).args(arguments.into_words()));
    Ok(cargo)
}

/// `cargo ptx run` and `cargo ptx test`. Unless a warning must follow it, cargo takes this process's place.
pub(crate) fn run_on_device(subcommand: &str, mut arguments: Arguments) -> Result {
    let installation = Installation::ready()?;
    let simulate = arguments.flag("--sim");
    let mut cargo = command(&installation, &[subcommand], arguments)?;
    let gpu = Device::look(OLDEST_DRIVER, simulate);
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
    std::process::exit(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1))
}

/// The kernels of one package.
pub(crate) struct Module {
    /// The name of the package's library.
    pub(crate) name: String,
    /// Whether the package is a folder of the user's, and not from a registry or git.
    pub(crate) is_local: bool,
    pub(crate) fatbin: PathBuf,
    pub(crate) manifest: Manifest,
    /// Where cargo puts the profile's programs.
    pub(crate) profile_folder: PathBuf,
}

impl Module {
    /// A file that `ptx-build` has left for one architecture: `module.ptx`, `module.cubin` or `rustc.sh`.
    pub(crate) fn file(&self, arch: &str, name: &str) -> PathBuf {
        self.fatbin.with_file_name(arch).join(name)
    }
}

/// Runs `cargo WORDS ARGUMENTS`, which must be a build, and returns at least one module.
pub(crate) fn build(
    installation: &Installation,
    words: &[&str],
    arguments: Arguments,
) -> Result<Vec<Module>> {
    let mut cargo =
        command(installation, &[words, &["--message-format=json-render-diagnostics"]].concat(), arguments)?;
    let output =
        cargo.stderr(Stdio::inherit()).output().map_err(|error| format!("cannot start cargo: {error}"))?;
    if !output.status.success() {
        // cargo has said why.
        std::process::exit(output.status.code().unwrap_or(1));
    }
    let lines = output.stdout.split(|&byte| byte == b'\n');
    let messages: Vec<Value> = lines.filter_map(|line| serde_json::from_slice(line).ok()).collect();
    let mut modules: Vec<Module> =
        messages.iter().filter_map(|message| module(message, &messages)).collect::<Result<_>>()?;
    modules.sort_by(|a, b| a.name.cmp(&b.name));
    if modules.is_empty() {
        return Err(
            "no kernels were built: no package has a build.rs that calls `ptx_build::build()`".to_owned()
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

/// `None` unless the message says that a build script has compiled kernels.
fn module(message: &Value, messages: &[Value]) -> Option<Result<Module>> {
    let variable = |name: &str| {
        let pair = message["env"].as_array()?.iter().find(|pair| pair[0] == name)?;
        pair[1].as_str().map(Path::new)
    };
    let (fatbin, manifest) = (variable("PTX_IMAGE")?, variable("PTX_MANIFEST")?);
    let id = message["package_id"].as_str()?;
    let is_library = |other: &&Value| {
        other["package_id"] == id
            && other["target"]["kind"][0].as_str().is_some_and(|kind| kind.ends_with("lib"))
    };
    let library = messages.iter().find(is_library)?;
    let folder = Path::new(library["filenames"][0].as_str()?).parent()?;
    let profile_folder = profile_folder(folder).to_owned();
    let name = library["target"]["name"].as_str()?.to_owned();
    let manifest = files::read_text(manifest)
        .and_then(|text| Manifest::from_json(&text).map_err(|error| error.to_string()));
    let is_local = id.starts_with("path+");
    Some(manifest.map(|manifest| Module {
        name,
        is_local,
        fatbin: fatbin.to_owned(),
        manifest,
        profile_folder,
    }))
}
