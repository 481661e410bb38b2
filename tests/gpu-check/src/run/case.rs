//! Starts a case, and judges it.

use std::ffi::{OsStr, OsString};
use std::time::Duration;

use ptx_gpu_check::{ARCH, ARCHIVE, Case, RECORDINGS};
use serde::Serialize;

use crate::job::{Job, Termination};
use crate::machine::{self, GpuInfo, Machine};

/// The simulator gets this many times a GPU's time limit.
const SIMULATOR_FACTOR: u64 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Status {
    Passed,
    Failed,
    /// The machine lacks what it needs.
    Skipped,
    /// The run ended first.
    NotRun,
}

#[derive(Serialize)]
pub(crate) struct Verdict {
    pub(crate) status: Status,
    /// Why it has not passed.
    pub(crate) reason: String,
}

impl Status {
    pub(crate) fn because(self, reason: impl Into<String>) -> Verdict {
        Verdict { status: self, reason: reason.into() }
    }
}

pub(crate) fn start(case: &Case, machine: &Machine, gpu: &GpuInfo) -> Result<Job, Verdict> {
    let Some(arch) = case.architectures.iter().filter(|&&arch| arch <= gpu.architecture).max() else {
        let oldest = case.architectures.iter().min().unwrap_or(&0);
        return Err(Status::Skipped.because(format!("it needs sm_{oldest}")));
    };
    let expand = |text: &String| -> OsString {
        let text = text.replace(ARCH, &format!("sm_{arch}"));
        let (mark, folder) = match &machine.recordings {
            Some(recordings) if text.contains(RECORDINGS) => (RECORDINGS, recordings.path()),
            _ => (ARCHIVE, machine.archive.as_path()),
        };
        Vec::from_iter(text.split(mark).map(OsStr::new)).join(folder.as_os_str())
    };
    let mut words = Vec::new();
    if case.is_sanitized {
        if gpu.is_simulator {
            return Err(Status::Skipped.because("compute-sanitizer needs a GPU"));
        }
        let sanitizer = machine::compute_sanitizer();
        words.push(
            sanitizer.ok_or_else(|| Status::Skipped.because("compute-sanitizer is not installed"))?.into(),
        );
        words.extend(["--error-exitcode", "1"].map(OsString::from));
    }
    words.extend(case.command.iter().map(expand));
    let (program, arguments) =
        words.split_first().ok_or_else(|| Status::Failed.because("it has no command"))?;
    let mut command = machine.command(program.clone());
    command.args(arguments).envs(case.variables.iter().map(|(name, value)| (name, expand(value))));
    let seconds = case.seconds * if gpu.is_simulator { SIMULATOR_FACTOR } else { 1 };
    Job::start(command, Duration::from_secs(seconds)).map_err(|why| Status::Failed.because(why))
}

pub(crate) fn judge(case: &Case, termination: Termination, output: &str) -> Verdict {
    if case.is_sanitized && output.contains("Device not supported") {
        return Status::Skipped.because("compute-sanitizer does not support this device");
    }
    match (termination, marked(output, "skipped: ").next()) {
        (Termination::Exited(status), _) if !status.success() => {
            Status::Failed.because(termination.to_string())
        }
        (Termination::TimedOut(_), _) => Status::Failed.because(termination.to_string()),
        (_, Some(why)) => Status::Skipped.because(why),
        _ if !output.contains(&case.success) => {
            Status::Failed.because(format!("it did not print `{}`", case.success))
        }
        _ => Status::Passed.because(""),
    }
}

/// What follows a mark on each line that has it. Rust's harness may have begun the line with `test NAME ... `.
pub(crate) fn marked<'a>(output: &'a str, mark: &'a str) -> impl Iterator<Item = &'a str> {
    output.lines().filter_map(move |line| {
        line.split_once(" ... ").map_or(line, |(_, rest)| rest).strip_prefix(mark).or(line.strip_prefix(mark))
    })
}
