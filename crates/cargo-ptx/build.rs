//! Puts the sources that `sources.txt` lists in an archive, so that `cargo ptx setup` needs no checkout.
//!
//! A package of this crate has no repository around it, so it carries that archive as `sources.tar`.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

const WITHOUT_SOURCES: &str = "CARGO_PTX_WITHOUT_SOURCES";
const REPOSITORY: &str = "../..";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-env-changed={WITHOUT_SOURCES}");
    let archive = if env::var_os(WITHOUT_SOURCES).is_some() {
        Vec::new()
    } else if Path::new(REPOSITORY).join("y.sh").exists() {
        pack()?
    } else {
        fs::read("sources.tar").map_err(|error| {
            io::Error::other(format!(
                "cannot read sources.tar: {error}; package cargo-ptx as docs/cargo-ptx.md says"
            ))
        })?
    };
    let mut hasher = DefaultHasher::new();
    archive.hash(&mut hasher);
    println!("cargo::rustc-env=SOURCES_HASH={:016x}", hasher.finish());
    fs::write(PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it")).join("sources.tar"), archive)
}

/// The same sources give the same bytes, so that installing them again does not build the compiler again.
fn pack() -> io::Result<Vec<u8>> {
    let list = fs::read_to_string("sources.txt")?;
    list.lines().for_each(|path| println!("cargo::rerun-if-changed={REPOSITORY}/{path}"));
    let mut tar = Command::new("tar");
    tar.args(["--create", "--sort=name", "--mtime=@0", "--owner=0", "--group=0", "--numeric-owner"]);
    tar.args(["--exclude=sources.tar", "--directory", REPOSITORY]).args(list.lines());
    let output = tar.output()?;
    let failed = || io::Error::other(String::from_utf8_lossy(&output.stderr).into_owned());
    if output.status.success() { Ok(output.stdout) } else { Err(failed()) }
}
