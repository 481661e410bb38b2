//! Keeps what `ptxas` last made of a crate, in the folder of `-Cincremental`.
//!
//! An edit to host code or to a comment leaves the PTX as it was, and `ptxas` is the longest step. An entry is
//! used only if the program, its arguments and the PTX are the same. Any fault of the cache is a miss.

use std::fs;
use std::hash::Hash;
use std::path::{Path, PathBuf};

use ptx_system::atomic_write;
use rustc_data_structures::fingerprint::Fingerprint;
use rustc_data_structures::stable_hash::StableHasher;
use rustc_session::Session;

/// The file holds a checksum, the length of the cubin, the cubin and the log.
const FORMAT: u32 = 1;

pub(super) struct Entry {
    path: PathBuf,
    key: Fingerprint,
}

fn fingerprint(value: impl Hash) -> Fingerprint {
    let mut hasher = StableHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Entry {
    pub(super) fn new(sess: &Session, tool: &Path, arguments: &[String], ptx: &str) -> Option<Self> {
        // Each build of a crate has one file, so the cache does not grow with its edits.
        let build = (&sess.opts.crate_name, &sess.opts.cg.metadata, arguments);
        let path = sess.opts.incremental.as_ref()?.join(format!("ptxas-{}", fingerprint(build).to_hex()));
        let file = fs::metadata(tool).ok()?;
        let key = fingerprint((FORMAT, tool, file.len(), file.modified().ok()?, arguments, ptx));
        Some(Self { path, key })
    }

    /// Covers the key too, so that it fits only the entry of these inputs.
    fn checksum(&self, content: &[u8]) -> [u8; 16] {
        fingerprint((self.key.to_le_bytes(), content)).to_le_bytes()
    }

    /// The cubin and the log.
    pub(super) fn read(&self) -> Option<(Vec<u8>, String)> {
        let file = fs::read(&self.path).ok()?;
        let (_, content) =
            file.split_first_chunk().filter(|&(sum, content)| *sum == self.checksum(content))?;
        let (length, rest) = content.split_first_chunk()?;
        let (cubin, log) = rest.split_at_checked(usize::from_le_bytes(*length))?;
        Some((cubin.to_vec(), String::from_utf8(log.to_vec()).ok()?))
    }

    pub(super) fn write(&self, cubin: &[u8], log: &str) -> Option<()> {
        let content = [&cubin.len().to_le_bytes(), cubin, log.as_bytes()].concat();
        atomic_write::write(&self.path, &[&self.checksum(&content), &content[..]].concat()).ok()
    }
}
