//! A process with a time limit and a folder of its own. Its whole process group is killed with it.

use std::fmt;
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use ptx_system::Result;
use tempfile::TempDir;

const OUTPUT: &str = "output";

pub(crate) struct Job {
    child: Child,
    folder: TempDir,
    limit: Duration,
    pub(crate) start: Instant,
}

#[derive(Clone, Copy)]
pub(crate) enum Termination {
    Exited(ExitStatus),
    TimedOut(Duration),
}

impl Job {
    pub(crate) fn start(mut command: Command, limit: Duration) -> Result<Self> {
        let folder = TempDir::with_prefix("gpu-check-")
            .map_err(|error| format!("cannot make a temporary folder: {error}"))?;
        let spawn = |command: &mut Command| {
            let output = File::create(folder.path().join(OUTPUT))?;
            command.stdin(Stdio::null()).stderr(output.try_clone()?).stdout(output);
            command.current_dir(folder.path()).env("TMPDIR", folder.path()).process_group(0).spawn()
        };
        match spawn(&mut command) {
            Ok(child) => Ok(Self { child, folder, limit, start: Instant::now() }),
            Err(error) => Err(format!("cannot start {}: {error}", command.get_program().display())),
        }
    }

    pub(crate) fn poll(&mut self) -> Option<Termination> {
        let status = self.child.try_wait().ok().flatten();
        status
            .map(Termination::Exited)
            .or((self.start.elapsed() > self.limit).then_some(Termination::TimedOut(self.limit)))
    }

    /// Ends what is left of it, and returns its standard output and error as they came.
    pub(crate) fn finish(self) -> String {
        String::from_utf8_lossy(&fs::read(self.folder.path().join(OUTPUT)).unwrap_or_default()).into_owned()
    }
}

impl Drop for Job {
    /// It does not wait, since a process that is stuck in the driver may never end.
    fn drop(&mut self) {
        // SAFETY: this takes no pointer, and the group is the child's own.
        unsafe { libc::killpg(self.child.id().cast_signed(), libc::SIGKILL) };
    }
}

impl fmt::Display for Termination {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(status) => write!(formatter, "it ended with {status}"),
            Self::TimedOut(limit) => write!(formatter, "it was stopped after its {} s", limit.as_secs()),
        }
    }
}
