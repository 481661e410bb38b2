//! Installs tools into the cache, from conda-forge with micromamba or from PyPI with pip.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Result, files, process};

const STAMP: &str = ".complete";

#[derive(Clone, Copy)]
pub(crate) enum Registry {
    CondaForge,
    PyPi,
}

/// The packages that provide a tool in one registry.
pub(crate) struct Source {
    pub(crate) registry: Registry,
    pub(crate) packages: &'static [&'static str],
    /// Gives the installed folder the layout that its users expect.
    pub(crate) arrange: fn(&Path) -> Result,
}

pub(crate) struct Tool {
    pub(crate) title: &'static str,
    /// Its folder in the cache. Rename it when the packages change, or the old download stays in use.
    pub(crate) folder: &'static str,
    /// Tried in order.
    pub(crate) sources: &'static [Source],
    /// What the user can do instead.
    pub(crate) by_hand: &'static str,
}

impl Tool {
    /// The folder of the tool, which is downloaded unless an earlier run has finished doing so.
    pub(crate) fn fetch(&self, cache: &Path) -> Result<PathBuf> {
        let folder = cache.join(self.folder);
        let stamp = folder.join(STAMP);
        if !stamp.exists() {
            let _lock = files::lock(&folder.with_added_extension("lock"))?;
            if !stamp.exists() {
                self.download(&folder)?;
                files::write(&stamp, b"")?;
            }
        }
        Ok(folder)
    }

    fn download(&self, folder: &Path) -> Result {
        let mut problems = String::new();
        for source in self.sources {
            let (registry, installer) = match source.registry {
                Registry::CondaForge => ("conda-forge", micromamba(folder)),
                Registry::PyPi => ("PyPI", pip(folder)),
            };
            let outcome = installer.and_then(|mut command| {
                process::step(
                    "prepare",
                    format_args!("{} from {registry}, into {}", self.title, folder.display()),
                );
                // Both installers keep their downloads, so starting again after an interruption is cheap.
                files::remove(folder)?;
                process::run_to_stderr(command.args(source.packages))?;
                (source.arrange)(folder)
            });
            match outcome {
                Ok(()) => return Ok(()),
                Err(problem) => problems += &format!("\n  from {registry}: {problem}"),
            }
        }
        Err(format!("cannot download {}{problems}\nMend one of these, or {}.", self.title, self.by_hand))
    }
}

fn micromamba(folder: &Path) -> Result<Command> {
    let mut command = Command::new(process::which("micromamba").ok_or("micromamba is not installed")?);
    command.args(["create", "--yes", "--override-channels", "--channel=conda-forge", "--prefix"]).arg(folder);
    Ok(command)
}

fn pip(folder: &Path) -> Result<Command> {
    process::output(Command::new("python3").args(["-m", "pip", "--version"]))
        .ok_or("python3 with pip is not installed")?;
    let mut command = Command::new("python3");
    command.args(["-m", "pip", "install", "--no-deps", "--only-binary=:all:", "--target"]).arg(folder);
    command.env("PIP_ROOT_USER_ACTION", "ignore");
    Ok(command)
}
