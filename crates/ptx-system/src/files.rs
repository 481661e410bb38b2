//! File operations whose errors name the file, and that replace a file only by rename.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::atomic_write::{FILE_MODE, Staged};
use crate::{Result, process};

fn failed<'a>(action: &'a str, path: &'a Path) -> impl FnOnce(io::Error) -> String + 'a {
    move |error| format!("cannot {action} {}: {error}", path.display())
}

pub fn create_folder(path: &Path) -> Result {
    fs::create_dir_all(path).map_err(failed("create", path))
}

/// Removes a file or a whole folder, if it is there.
pub fn remove(path: &Path) -> Result {
    match if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) } {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(failed("remove", path)(error)),
        _ => Ok(()),
    }
}

pub fn rename(from: &Path, to: &Path) -> Result {
    fs::rename(from, to).map_err(failed("replace", to))
}

pub fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder).map_err(failed("list", folder))?;
    entries.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>().map_err(failed("list", folder))
}

pub fn modified(path: &Path) -> Result<SystemTime> {
    path.metadata().and_then(|file| file.modified()).map_err(failed("read", path))
}

pub fn read_text(path: &Path) -> Result<String> {
    fs::read_to_string(path).map_err(failed("read", path))
}

pub fn holds(path: &Path, content: &[u8]) -> bool {
    fs::read(path).is_ok_and(|old| old == content)
}

fn write_with_mode(path: &Path, content: &[u8], mode: u32) -> Result {
    if holds(path, content) {
        return Ok(());
    }
    create_folder(path.parent().unwrap_or(path))?;
    Staged::with_content(path, content, mode).and_then(Staged::commit).map_err(failed("write", path))
}

/// Creates the parent folder too. A file that already has this content keeps its mtime, so cargo rebuilds nothing.
pub fn write(path: &Path, content: &[u8]) -> Result {
    write_with_mode(path, content, FILE_MODE)
}

/// [`write()`], for an executable.
pub fn write_program(path: &Path, content: &[u8]) -> Result {
    write_with_mode(path, content, 0o777)
}

/// Copies a file and its mode, as [`write()`] would write it.
pub fn install(from: &Path, to: &Path) -> Result {
    let mode = from.metadata().map_err(failed("read", from))?.permissions().mode();
    write_with_mode(to, &fs::read(from).map_err(failed("read", from))?, mode)
}

/// Creates or replaces a symbolic link.
pub fn link(target: &Path, link: &Path) -> Result {
    if fs::read_link(link).is_ok_and(|old| old == target) {
        return Ok(());
    }
    create_folder(link.parent().unwrap_or(link))?;
    let staged = Staged::new(link);
    symlink(target, staged.path()).and_then(|()| staged.commit()).map_err(failed("write", link))
}

pub fn touch(path: &Path) -> Result {
    File::open(path).and_then(|file| file.set_modified(SystemTime::now())).map_err(failed("touch", path))
}

/// Waits for other runs that hold the same lock. It is released when the file is dropped.
pub fn lock(path: &Path) -> Result<File> {
    create_folder(path.parent().unwrap_or(path))?;
    let file = File::create(path).map_err(failed("create", path))?;
    match file.try_lock() {
        Ok(()) => Ok(()),
        Err(TryLockError::WouldBlock) => {
            process::step("wait", format_args!("another run holds {}", path.display()));
            file.lock()
        }
        Err(TryLockError::Error(error)) => Err(error),
    }
    .map_err(failed("lock", path))?;
    Ok(file)
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::os::unix::fs::MetadataExt;

    use super::*;

    #[test]
    fn a_file_is_replaced_by_rename_and_only_when_it_changes() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new folder/file");
        write(&path, b"old").unwrap();
        let mut open = File::open(&path).unwrap();

        write(&path, b"old").unwrap();
        assert_eq!(path.metadata().unwrap().ino(), open.metadata().unwrap().ino());

        write(&path, b"new").unwrap();
        let mut seen = String::new();
        open.read_to_string(&mut seen).unwrap();
        assert_eq!(seen, "old");
        assert!(holds(&path, b"new"));
        assert_eq!(list(path.parent().unwrap()).unwrap(), [path]);
    }

    #[test]
    fn moving_a_link_spares_the_folder_that_it_pointed_to() {
        let folder = tempfile::tempdir().unwrap();
        let [first, second, name] = ["first", "second", "link"].map(|name| folder.path().join(name));
        write(&first.join("file"), b"1").unwrap();
        write(&second.join("file"), b"2").unwrap();
        link(&first, &name).unwrap();
        link(&second, &name).unwrap();
        assert!(holds(&name.join("file"), b"2"));
        assert!(holds(&first.join("file"), b"1"));
    }
}
