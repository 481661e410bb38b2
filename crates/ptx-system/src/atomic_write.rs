//! Replaces a file by renaming a temporary one over it.
//!
//! No reader sees a partial file, a failure leaves the old one, and a running program keeps the file that it
//! has open. This is not `tempfile`, since every user's build script would have to compile that.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

/// The mode of an ordinary file, before the umask.
pub const FILE_MODE: u32 = 0o666;

pub fn write(target: &Path, content: &[u8]) -> io::Result<()> {
    Staged::with_content(target, content, FILE_MODE)?.commit()
}

/// A temporary file beside its target. It is removed if it is dropped before [`commit`](Self::commit).
#[must_use]
pub struct Staged {
    temporary: PathBuf,
    target: PathBuf,
}

impl Staged {
    /// Only chooses a name, for another program to create. It is random, since others may write the same target.
    pub fn new(target: &Path) -> Self {
        let name = format!(".{:016x}.partial", RandomState::new().hash_one(()));
        Self { temporary: target.with_file_name(name), target: target.to_owned() }
    }

    pub fn with_content(target: &Path, content: &[u8], mode: u32) -> io::Result<Self> {
        // The rename would fail too, but a caller with several files may have replaced some by then.
        if target.is_dir() {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        let staged = Self::new(target);
        File::options().write(true).create_new(true).mode(mode).open(staged.path())?.write_all(content)?;
        Ok(staged)
    }

    pub fn path(&self) -> &Path {
        &self.temporary
    }

    pub fn commit(self) -> io::Result<()> {
        fs::rename(&self.temporary, &self.target)
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.temporary);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_commit_changes_the_target_and_nothing_is_left_behind() {
        let folder = tempfile::tempdir().unwrap();
        // No longer name fits in a folder.
        let target = folder.path().join("n".repeat(255));
        write(&target, b"old").unwrap();

        let [first, second] =
            [b"one", b"two"].map(|text| Staged::with_content(&target, text, FILE_MODE).unwrap());
        drop(first);
        assert_eq!(fs::read(&target).unwrap(), b"old");
        second.commit().unwrap();
        assert_eq!(fs::read(&target).unwrap(), b"two");

        assert_eq!(write(folder.path(), b"").unwrap_err().kind(), io::ErrorKind::IsADirectory);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
