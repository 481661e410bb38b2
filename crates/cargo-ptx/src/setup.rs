//! Finds the compiler, or builds it from the sources that this program carries.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

use ptx_build::installation::{self, DIST_VARIABLE, Dist};
use ptx_system::{Result, files, process};

use crate::patch;

/// Empty in the program that `./y.sh build` makes, which lies in a `dist/` of its own.
const SOURCES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/sources.tar"));
const SOURCES_HASH: &str = env!("SOURCES_HASH");

pub(crate) struct Installation {
    pub(crate) dist: Dist,
    /// The folder in the cache that holds `dist`. `None` for a checkout's, which is `./y.sh`'s to fill.
    home: Option<PathBuf>,
}

impl Installation {
    pub(crate) fn locate() -> Result<Self> {
        let beside_executable = || Some(Dist(env::current_exe().ok()?.ancestors().nth(2)?.to_owned()));
        if let Some(dist) =
            Dist::chosen().or_else(|| beside_executable().filter(|dist| dist.target().exists()))
        {
            return Ok(Self { dist, home: None });
        }
        let home = installation::home().ok_or("there is no HOME; set RUSTC_CODEGEN_PTX_CACHE to a folder")?;
        Ok(Self { dist: Dist(home.join("dist")), home: Some(home) })
    }

    /// Locates the installation, and builds it first if need be.
    pub(crate) fn ready() -> Result<Self> {
        let installation = Self::locate()?;
        if let Err(problem) = installation.check() {
            let Some(home) = installation.home.as_deref() else { return Err(problem) };
            let _lock = files::lock(&home.with_added_extension("lock"))?;
            // Another run may have done it meanwhile.
            if installation.check().is_err() {
                install(home)?;
            }
        }
        Ok(installation)
    }

    pub(crate) fn check(&self) -> Result {
        let remedy = match self.home {
            Some(_) => "run `cargo ptx setup`".to_owned(),
            None => format!("run `./y.sh build` in its checkout, or unset {DIST_VARIABLE}"),
        };
        if let Some(part) = self.dist.missing_part() {
            return Err(format!("the compiler is not set up: there is no {}; {remedy}", part.display()));
        }
        match &self.home {
            Some(home) if !SOURCES.is_empty() && !files::holds(&stamp(home), SOURCES_HASH.as_bytes()) => {
                Err(format!("{} is unfinished, or is of another cargo-ptx; {remedy}", home.display()))
            }
            _ => Ok(()),
        }
    }

    /// Makes the build scripts that the command runs use this installation.
    pub(crate) fn apply(&self, cargo: &mut Command) {
        // Build scripts find the cached installation by themselves, and would rerun whenever the variable changed.
        if self.home.is_none() {
            cargo.env(DIST_VARIABLE, &self.dist.0);
        }
    }

    /// The folder with the sources of `ptx-device` and the other crates that a package needs.
    pub(crate) fn crates(&self) -> Result<PathBuf> {
        let link = self.dist.0.join("lib/crates");
        link.canonicalize().map_err(|error| format!("cannot find the sources at {}: {error}", link.display()))
    }

    /// Points the package at or above this path to those crates, if it is one that `cargo ptx new` has made.
    pub(crate) fn refresh_patch(&self, path: &Path) -> Result<Option<PathBuf>> {
        patch::refresh(&path.canonicalize().unwrap_or_default(), &self.crates()?)
    }
}

pub(crate) fn run() -> Result {
    let installation = Installation::ready()?;
    installation.refresh_patch(Path::new("."))?;
    process::step("ready", format_args!("the compiler is in {}", installation.dist.0.display()));
    Ok(())
}

fn stamp(home: &Path) -> PathBuf {
    home.join(".complete")
}

/// Makes `home` a small checkout, and has its `y.sh` do the work. A run that is stopped resumes.
fn install(home: &Path) -> Result {
    if SOURCES.is_empty() {
        return Err(format!(
            "this cargo-ptx belongs in a checkout's dist/bin; set {DIST_VARIABLE} to that dist/"
        ));
    }
    process::step(
        "setup",
        format_args!("building the compiler in {}; this takes some minutes, once", home.display()),
    );
    files::remove(&stamp(home))?;
    unpack(home)
        .map_err(|problem| format!("{problem}; set RUSTC_CODEGEN_PTX_CACHE to a folder you can write"))?;

    let mut build = Command::new("bash");
    build.arg(home.join("y.sh")).args(["build", "--no-cargo-ptx"]).current_dir(home);
    build.env("RUSTC_CODEGEN_PTX_CACHE", home.parent().unwrap_or(home)).env_remove(DIST_VARIABLE);
    // Overrides the user's cargo settings, which are for their own programs. `y.sh` unsets `RUSTC`.
    let target = home.join("target");
    build.env("CARGO_TARGET_DIR", &target).env("CARGO_BUILD_BUILD_DIR", &target);
    build.env("CARGO_ENCODED_RUSTFLAGS", "").stdout(io::stderr());
    process::run(&mut build).map_err(|_| "the compiler could not be built; `cargo ptx setup` resumes")?;

    files::write(&stamp(home), SOURCES_HASH.as_bytes())?;
    files::remove(&target)
}

fn unpack(home: &Path) -> Result {
    let (unpacked, archive) = (home.join(".unpacked"), home.join("sources.tar"));
    if files::holds(&unpacked, SOURCES_HASH.as_bytes()) {
        return Ok(());
    }
    // Sources of an earlier cargo-ptx with this version would be taken for members of the workspace.
    let is_kept = |path: &Path| path.ends_with("dist") || path.ends_with("target");
    files::create_folder(home)?;
    files::list(home)?.iter().filter(|path| !is_kept(path)).try_for_each(|path| files::remove(path))?;
    files::write(&archive, SOURCES)?;
    let options = ["--extract", "--touch", "--no-same-owner", "--file=sources.tar"];
    process::run(Command::new("tar").current_dir(home).args(options))?;
    files::remove(&archive)?;

    // The tests and the benchmarks are not among them.
    let path = home.join("Cargo.toml");
    let mut manifest = patch::read_toml(&path)?;
    let members = manifest["workspace"]["members"].as_array_mut().expect("the workspace lists its members");
    members.retain(|member| {
        member.as_str().and_then(|it| it.split('/').next()).is_some_and(|top| home.join(top).exists())
    });
    files::write(&path, manifest.to_string().as_bytes())?;
    files::write(&unpacked, SOURCES_HASH.as_bytes())
}
