//! Writes a set of files so that a failure leaves the old ones as they were.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use ptx_system::atomic_write::{FILE_MODE, Staged};
use rustc_session::Session;
use rustc_session::config::OutFileName;

use crate::errors;

pub(super) struct Outputs<'a> {
    sess: &'a Session,
    /// With the kind of artifact that cargo is told of, if any.
    files: Vec<(OutFileName, Vec<u8>, Option<&'static str>)>,
}

/// False for standard output and for devices such as `/dev/null`, which a rename would replace.
pub(super) fn is_file(target: &OutFileName) -> bool {
    let is_special =
        |path| fs::metadata(path).is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir());
    matches!(target, OutFileName::Real(path) if !is_special(path))
}

impl<'a> Outputs<'a> {
    pub(super) fn new(sess: &'a Session) -> Self {
        Self { sess, files: Vec::new() }
    }

    pub(super) fn add(&mut self, target: OutFileName, bytes: Vec<u8>, kind: &'static str) {
        self.files.push((target, bytes, Some(kind)));
    }

    pub(super) fn add_beside(&mut self, path: &Path, extension: &str, bytes: Vec<u8>) {
        self.files.push((OutFileName::Real(path.with_extension(extension)), bytes, None));
    }

    /// Writes every file under a temporary name, and only then renames them.
    pub(super) fn commit(self) {
        let dcx = self.sess.dcx();
        let failed = |target: &OutFileName, error: io::Error| -> ! {
            errors::cannot_write(dcx, target.as_path(), &error)
        };
        let staged: Vec<Option<Staged>> = (self.files.iter())
            .map(|(target, bytes, _)| {
                is_file(target).then(|| {
                    Staged::with_content(target.as_path(), bytes, FILE_MODE)
                        .unwrap_or_else(|error| failed(target, error))
                })
            })
            .collect();
        for ((target, bytes, kind), staged) in self.files.iter().zip(staged) {
            let written = match (staged, target) {
                (Some(file), _) => file.commit(),
                (None, OutFileName::Real(device)) => fs::write(device, bytes),
                (None, OutFileName::Stdout) => io::stdout().write_all(bytes),
            };
            written.unwrap_or_else(|error| failed(target, error));
            if let Some(kind) = kind.filter(|_| self.sess.opts.json_artifact_notifications) {
                dcx.emit_artifact_notification(target.as_path(), kind);
            }
        }
    }
}
