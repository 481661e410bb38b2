//! The recorded builds of an archive, as one file. They repeat each other at distances that gzip cannot see.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use tempfile::TempDir;

/// Where they are while packing.
pub const FOLDER: &str = "recordings";
const FILE: &str = "recordings.tar.zst";

/// Replaces the folder in `archive` by the file.
pub fn compress(archive: &Path) -> io::Result<()> {
    let folder = archive.join(FOLDER);
    fs::create_dir_all(&folder)?;
    let mut encoder = zstd::Encoder::new(File::create(archive.join(FILE))?, 12)?;
    encoder.long_distance_matching(true)?;
    encoder.include_checksum(true)?;
    let mut builder = tar::Builder::new(encoder);
    builder.append_dir_all(".", &folder)?;
    builder.into_inner()?.finish()?;
    fs::remove_dir_all(folder)
}

/// Into a temporary folder, since the archive's may be read-only.
pub fn expand(archive: &Path) -> io::Result<TempDir> {
    let folder = TempDir::with_prefix("gpu-check-recordings-")?;
    tar::Archive::new(zstd::Decoder::new(File::open(archive.join(FILE))?)?).unpack(&folder)?;
    Ok(folder)
}
