//! Makes a header and a static library through which CUDA C++ launches Rust kernels.
//!
//! This is what `cargo ptx build --lib-c` runs. The library holds what nvcc would have put in an
//! object: the fatbin, a host stub for each kernel, and the code that registers them before `main`.

#![forbid(unstable_features)]
#![warn(missing_docs)]

mod archive;
mod facts;
mod header;
mod stubs;
mod text;
mod types;

use std::io;
use std::path::{Path, PathBuf};

use ptx_abi::Manifest;

use crate::header::Header;

/// Why nothing was written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
// Each message documents its variant and the fields.
#[allow(missing_docs)]
pub enum Error {
    #[error("`{ty}` has no C layout, so C++ cannot pass it\n  = note: it is {place}\n  = help: {help}")]
    NoCLayout { ty: String, place: String, help: &'static str },

    #[error("the module is not a fatbin, which is the only form that the CUDA runtime registers")]
    NotAFatbin,

    #[error("cannot run `{tool}`: {error}\n  = help: install it, or name it in the variable {variable}")]
    NoTool { tool: String, variable: &'static str, error: io::Error },

    #[error("`{tool}` failed:\n{output}")]
    ToolFailed { tool: String, output: String },

    #[error("cannot write {}: {error}", path.display())]
    Write { path: PathBuf, error: io::Error },
}

/// Writes `NAME.h` and `libNAME.a` into `folder`, and returns their paths.
///
/// A character of `name` that C++ does not allow becomes `_`. A file that would not change is left
/// as it is, so that the C++ build does nothing again. It needs the host's `c++` and `ar`, or those
/// that `CXX` and `AR` name, and nothing of CUDA.
pub fn write_library(
    name: &str,
    manifest: &Manifest,
    fatbin: &[u8],
    folder: &Path,
) -> Result<[PathBuf; 2], Error> {
    if !fatbin.starts_with(&0xba55_ed50_u32.to_le_bytes()) {
        return Err(Error::NotAFatbin);
    }
    let name = text::legal_characters(name);
    let header = Header::new(&name, manifest)?;
    let library = archive::build(&header.text, &stubs::source(&header, manifest), fatbin)?;
    let paths = [format!("{name}.h"), format!("lib{name}.a")].map(|file| folder.join(file));
    archive::replace(&paths[0], header.text.as_bytes())?;
    archive::replace(&paths[1], &library)?;
    Ok(paths)
}
