//! `./y.sh pack`: one archive that checks a GPU. `tests/gpu-check` fills it.

use std::path::Path;
use std::process::Command;

use ptx_system::atomic_write::Staged;

use crate::context::{CARGO_FLAGS, Context};
use crate::{Result, files, process};

const NAME: &str = "gpu-check";
const MAX_BYTES: u64 = 48 << 20;

/// Both lists are separated by commas. Packs all parts if `parts` is empty.
pub(crate) fn pack(context: &Context, architectures: &str, parts: &str) -> Result {
    let work = context.folders.target.join("pack");
    let _lock = files::lock(&work.join("lock"))?;
    files::remove(&work.join(NAME))?;
    process::run(context.cargo("build").args(["--quiet", "--package=ptx-gpu-check"]))?;
    let mut fill = context.command(context.built("gpu-check-pack"));
    fill.arg(work.join(NAME)).arg(&context.folders.dist).arg(format!("--arch={architectures}"));
    fill.args(parts.split_terminator(',').map(|part| format!("--only={part}")));
    process::run(fill.arg("--").args(CARGO_FLAGS))?;

    let archive = context.dist(&format!("{NAME}.tar.gz"));
    let bytes = compress(&work, &archive, MAX_BYTES)?;
    process::step("ready", format_args!("{} ({})", archive.display(), mebibytes(bytes)));
    Ok(())
}

/// Replaces `archive`, unless the new one is too large. Returns its size.
fn compress(work: &Path, archive: &Path, max_bytes: u64) -> Result<u64> {
    let staged = Staged::new(archive);
    let mut tar = Command::new("tar");
    // Anyone may read it, whatever the umask was and whoever unpacks it.
    tar.args([
        "--create",
        "--gzip",
        "--sort=name",
        "--owner=0",
        "--group=0",
        "--numeric-owner",
        "--mode=u+w,a+rX",
    ]);
    process::run(tar.arg("--file").arg(staged.path()).arg(NAME).current_dir(work))?;
    let cannot_write = |error| format!("cannot write {}: {error}", archive.display());
    match staged.path().metadata().map_err(cannot_write)?.len() {
        bytes if bytes <= max_bytes => staged.commit().map(|()| bytes).map_err(cannot_write),
        bytes => Err(format!(
            "the archive would take {}, and the limit is {}; pack fewer architectures, or see what is large in {}",
            mebibytes(bytes),
            mebibytes(max_bytes),
            work.join(NAME).display()
        )),
    }
}

fn mebibytes(bytes: u64) -> String {
    format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_archive_that_is_too_large_leaves_the_old_one() {
        let folder = tempfile::tempdir().unwrap();
        let (work, archive) = (folder.path().join("work é"), folder.path().join("dist/a.tar.gz"));
        files::write(&work.join(NAME).join("run"), b"new").unwrap();
        files::write(&archive, b"old").unwrap();
        assert!(compress(&work, &archive, 20).unwrap_err().contains("the limit is"));
        assert!(files::holds(&archive, b"old"));
        assert_eq!(files::list(archive.parent().unwrap()).unwrap().len(), 1);
        assert_eq!(compress(&work, &archive, 1000), Ok(archive.metadata().unwrap().len()));
    }
}
