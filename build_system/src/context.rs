//! The folders and tools that every command works with.

use std::env;
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::Command;

use crate::Result;
use crate::cuda::Toolkit;
use crate::device::Device;
use crate::process::prepend;

/// All builds share one profile and one set of features, so that nothing is compiled twice.
pub(crate) const CARGO_FLAGS: [&str; 3] =
    ["--release", "-Zfeature-unification", "--config=resolver.feature-unification='workspace'"];

/// Absolute paths, in the order in which `y.sh` passes them.
pub(crate) struct Folders {
    pub(crate) root: PathBuf,
    pub(crate) cache: PathBuf,
    pub(crate) target: PathBuf,
    pub(crate) dist: PathBuf,
    pub(crate) toolchain: PathBuf,
}

impl Folders {
    pub(crate) fn from_arguments(arguments: &mut impl Iterator<Item = OsString>) -> Result<Self> {
        let mut next = || match arguments.next().map(PathBuf::from) {
            None => Err("start this program through ./y.sh".to_owned()),
            // Each of these folders ends up in a search path, where a colon cannot be escaped.
            Some(path) if path.as_os_str().as_bytes().contains(&b':') => {
                Err(format!("{} has a colon in its name, which PATH cannot hold; rename it", path.display()))
            }
            Some(path) => Ok(path),
        };
        Ok(Self { root: next()?, cache: next()?, target: next()?, dist: next()?, toolchain: next()? })
    }
}

pub(crate) struct Context {
    pub(crate) folders: Folders,
    pub(crate) cuda: Toolkit,
}

impl Context {
    pub(crate) fn prepare(folders: Folders) -> Result<Self> {
        Ok(Self { cuda: Toolkit::find_or_fetch(&folders.cache)?, folders })
    }

    pub(crate) fn dist(&self, path: &str) -> PathBuf {
        self.folders.dist.join(path)
    }

    pub(crate) fn device(&self, simulate: bool) -> Device {
        Device::choose(self.cuda.version.0, simulate)
    }

    /// Where cargo puts what it builds for the host.
    pub(crate) fn built(&self, file: &str) -> PathBuf {
        self.folders.target.join("release").join(file)
    }

    fn tool_folders(&self) -> [PathBuf; 3] {
        [self.folders.toolchain.join("bin"), self.dist("bin"), self.cuda.root.join("bin")]
    }

    /// A command that runs in the checkout, with all our tools on its `PATH`.
    pub(crate) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.folders.root)
            .env("PATH", prepend(&self.tool_folders(), "PATH"))
            .env("CUDA_PATH", &self.cuda.root)
            .env("CARGO_TARGET_DIR", &self.folders.target)
            .env("RUSTC_CODEGEN_PTX_DIST", &self.folders.dist)
            // The cargo-ptx in dist/ has the checkout, and need not be rebuilt for each change to it.
            .env("CARGO_PTX_WITHOUT_SOURCES", "1")
            .env("RUSTC_BOOTSTRAP", "1")
            // An ICE is printed anyway. Its `rustc-ice-*.txt` would land in the checkout or in rust-src.
            .env("RUSTC_ICE", "0");
        command
    }

    /// A program of the pinned toolchain itself, never one of rustup's proxies.
    pub(crate) fn rust_tool(&self, name: &str) -> Command {
        self.command(self.folders.toolchain.join("bin").join(name))
    }

    /// `cargo SUBCOMMAND` for our workspace.
    pub(crate) fn cargo(&self, subcommand: &str) -> Command {
        let mut cargo = self.rust_tool("cargo");
        cargo.arg(subcommand).args(CARGO_FLAGS);
        cargo
    }

    pub(crate) fn print_exports(&self) -> Result {
        let mut text = b"export PATH=".to_vec();
        for folder in self.tool_folders() {
            text.extend(shell_quote(folder.as_os_str()));
            text.push(b':');
        }
        text.extend(b"\"$PATH\"\n");
        // The backend looks there before PATH, and would find the toolkit that was passed over.
        if env::var_os("CUDA_PATH").is_some() {
            text.extend(b"export CUDA_PATH=");
            text.extend(shell_quote(self.cuda.root.as_os_str()));
            text.push(b'\n');
        }
        std::io::stdout().write_all(&text).map_err(|error| format!("cannot print: {error}"))
    }
}

fn shell_quote(text: &OsStr) -> Vec<u8> {
    let pieces: Vec<&[u8]> = text.as_bytes().split(|&byte| byte == b'\'').collect();
    [b"'", &pieces.join(&br"'\''"[..])[..], b"'"].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shell_reads_back_what_is_quoted() {
        let text = "/a b/café/it's $HOME `id` \"x\" \\";
        let script = [&b"printf %s "[..], &shell_quote(OsStr::new(text))].concat();
        let output = Command::new("sh").arg("-c").arg(OsStr::from_bytes(&script)).output().unwrap();
        assert_eq!(String::from_utf8(output.stdout).unwrap(), text);
    }
}
