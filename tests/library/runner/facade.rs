//! Builds the `std` facade with cargo, and starts rustc on a crate that uses it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use cargo_metadata::Message;

use crate::Result;
use crate::suite::{dist, package};
use crate::system::{fresh_folder, joined, output};

/// The names under which tests know a crate, and the library that each stands for.
const EXTERNS: [(&str, &str); 4] = [
    ("std", "ptx_library_std"),
    ("test", "ptx_library_std"),
    ("rand", "rand"),
    ("rand_xorshift", "rand_xorshift"),
];

pub(crate) struct Facade {
    rustc: PathBuf,
    /// Arguments that give rustc the facade and its dependencies.
    libraries: Vec<OsString>,
    /// A folder that is emptied whenever the facade is built anew.
    pub(crate) cache: PathBuf,
}

impl Facade {
    /// Only its metadata, which is enough to expand macros.
    pub(crate) fn for_host(work: &Path) -> Result<Self> {
        let mut cargo = cargo("check", &work.join("target"));
        Self::build(cargo.env("CARGO_ENCODED_RUSTFLAGS", ""), dist("lib/toolchain/bin/rustc"), work)
    }

    pub(crate) fn for_device(work: &Path) -> Result<Self> {
        // cargo notices neither a new backend nor a new sysroot.
        let inputs = ["lib/backend/librustc_codegen_ptx.so", "lib/rustlib/nvptx64-cuda/lib"].map(dist);
        let mut cargo = cargo("build", &fresh_folder(work.join("target"), &inputs)?);
        cargo.args(["-Zjson-target-spec", "--target"]).arg(dist("lib/nvptx64-cuda.json"));
        let mut flags =
            joined("-Zunstable-options\x1f-Zcodegen-backend=", &dist("lib/librustc_codegen_ptx.so"));
        flags.push(joined("\x1f--sysroot=", &dist("")));
        Self::build(cargo.env("CARGO_ENCODED_RUSTFLAGS", flags), dist("bin/rustc-ptx"), work)
    }

    fn build(cargo: &mut Command, rustc: PathBuf, work: &Path) -> Result<Self> {
        let mut built: Vec<(String, PathBuf)> =
            Message::parse_stream(output(cargo)?.as_bytes()).flatten().filter_map(artifact).collect();
        built.sort();
        let mut libraries = Vec::new();
        for (name, library) in EXTERNS {
            let found = built.iter().find(|(built, _)| built == library);
            let (_, path) = found.ok_or(format!("cargo built no {library}"))?;
            libraries.push(joined(&format!("--extern={name}="), path));
        }
        let files: Vec<PathBuf> = built.into_iter().map(|(_, path)| path).collect();
        let mut folders: Vec<&Path> = files.iter().filter_map(|file| file.parent()).collect();
        folders.sort();
        folders.dedup();
        libraries.extend(folders.into_iter().map(|folder| joined("-Ldependency=", folder)));
        Ok(Self { rustc, libraries, cache: fresh_folder(work.join("cache"), &files)? })
    }

    pub(crate) fn rustc(&self, name: &str, root: &Path) -> Command {
        let mut rustc = Command::new(&self.rustc);
        rustc.arg(root).args(["--crate-name", name, "--edition=2024", "--cfg=test"]);
        rustc.arg("--cap-lints=allow").args(&self.libraries);
        rustc.current_dir(&self.cache).env("RUSTC_BOOTSTRAP", "1").env("RUSTC_ICE", "0");
        rustc
    }
}

fn cargo(subcommand: &str, target: &Path) -> Command {
    let mut cargo = Command::new(dist("lib/toolchain/bin/cargo"));
    cargo.args([subcommand, "--release", "--locked", "--package=ptx-library-std"]);
    cargo.arg("--message-format=json-render-diagnostics").current_dir(package());
    cargo.env("CARGO_TARGET_DIR", target).env("CARGO_BUILD_BUILD_DIR", target);
    cargo.env("RUSTC", dist("lib/toolchain/bin/rustc")).env("RUSTC_WRAPPER", "").env("RUSTC_BOOTSTRAP", "1");
    cargo
}

/// The name and file of a library, from one of cargo's messages.
fn artifact(message: Message) -> Option<(String, PathBuf)> {
    let Message::CompilerArtifact(artifact) = message else { return None };
    Some((artifact.target.name, artifact.filenames.first()?.into()))
}
