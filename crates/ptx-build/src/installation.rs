//! Where the backend is. This is shared with `cargo-ptx`, and is no part of the public interface.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::UNIX_EPOCH;
use std::{env, fs};

use ptx_system::process;

use crate::Result;

pub const DIST_VARIABLE: &str = "RUSTC_CODEGEN_PTX_DIST";
pub const ARCH_VARIABLE: &str = "PTX_ARCH";
/// The architecture of the GPU that `cargo ptx` is about to use, which a package without any of its own adds.
pub const PRESENT_ARCH_VARIABLE: &str = "PTX_PRESENT_ARCH";

/// Holds the release of a `dist/`.
const VERSION_FILE: &str = "lib/backend/version";

/// A folder that `./y.sh build` or `cargo ptx setup` fills.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dist(pub PathBuf);

fn folder_in(variable: &str) -> Option<PathBuf> {
    std::path::absolute(env::var_os(variable)?).ok()
}

/// Where `cargo ptx setup` puts this release: its sources, with `dist/` among them.
pub fn home() -> Option<PathBuf> {
    let usual = || folder_in("XDG_CACHE_HOME").or(folder_in("HOME").map(|home| home.join(".cache")));
    let cache = folder_in("RUSTC_CODEGEN_PTX_CACHE").or_else(|| Some(usual()?.join("rustc_codegen_ptx")))?;
    Some(cache.join(concat!("release-", env!("CARGO_PKG_VERSION"))))
}

impl Dist {
    /// The `dist/` that [`DIST_VARIABLE`] names.
    pub fn chosen() -> Option<Self> {
        folder_in(DIST_VARIABLE).map(Self)
    }

    /// The `dist/` that the environment names, else that of this crate's checkout, else that of `cargo ptx setup`.
    pub(crate) fn find() -> Result<Self> {
        let own = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).map(Path::to_owned);
        let candidates: Vec<Self> = match Self::chosen() {
            Some(chosen) => vec![chosen],
            None => [own, home()].into_iter().flatten().map(|root| Self(root.join("dist"))).collect(),
        };
        let found =
            candidates.iter().find(|dist| dist.missing_part().is_none()).cloned().ok_or_else(|| {
                let mut text = "error: the compiler for the kernels is not installed\n".to_owned();
                for part in candidates.iter().filter_map(Self::missing_part) {
                    text += &format!("  = note: there is no {}\n", part.display());
                }
                text + &format!(
                    "  = help: run `cargo ptx setup`, or set {DIST_VARIABLE} to a checkout's dist/"
                )
            })?;
        let (ours, theirs) = (env!("CARGO_PKG_VERSION"), fs::read_to_string(found.0.join(VERSION_FILE)));
        if theirs.as_ref().is_ok_and(|theirs| theirs == ours) {
            return Ok(found);
        }
        Err(format!(
            "error: the package's crates are of release {ours}, and the compiler in {} is of {}\n  \
             = help: install cargo-ptx {ours} and run `cargo ptx setup`, or change the versions in Cargo.toml",
            found.0.display(),
            theirs.unwrap_or("an older one".to_owned()),
        ))
    }

    /// Changes whenever the backend or the sysroot does.
    pub(crate) fn stamp(&self) -> u128 {
        let age = |path: PathBuf| path.metadata().ok()?.modified().ok()?.duration_since(UNIX_EPOCH).ok();
        [self.backend(), self.libraries()].into_iter().filter_map(age).map(|age| age.as_nanos()).sum()
    }

    /// The first of the things that a build needs which is not there.
    pub fn missing_part(&self) -> Option<PathBuf> {
        [self.backend(), self.target(), self.libraries(), self.rust_tool("cargo"), self.cuda_tool("ptxas")]
            .into_iter()
            .find(|part| !part.exists())
    }

    pub fn backend(&self) -> PathBuf {
        self.0.join("lib/librustc_codegen_ptx.so")
    }

    pub fn target(&self) -> PathBuf {
        self.0.join("lib/nvptx64-cuda.json")
    }

    /// The newest architecture that the backend knows and that a GPU of this one runs, as machine code or as PTX.
    pub(crate) fn architecture_for(&self, gpu: u32) -> Option<String> {
        let listing = process::output(Command::new(self.0.join("bin/rustc-ptx")).arg("--print=target-cpus"))?;
        let known =
            listing.split_whitespace().filter_map(|name| name.strip_prefix("sm_")?.parse::<u32>().ok());
        known.filter(|&number| number <= gpu).max().map(|number| format!("sm_{number}"))
    }

    /// The device's standard library.
    pub fn libraries(&self) -> PathBuf {
        self.0.join("lib/rustlib/nvptx64-cuda/lib")
    }

    pub fn rust_tool(&self, name: &str) -> PathBuf {
        self.0.join("lib/toolchain/bin").join(name)
    }

    pub fn cuda(&self) -> PathBuf {
        self.0.join("lib/cuda")
    }

    pub fn cuda_tool(&self, name: &str) -> PathBuf {
        self.cuda().join("bin").join(name)
    }
}
