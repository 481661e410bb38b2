//! The outcomes of a run: on the terminal, as JSON and as Markdown.

use std::fmt::{self, Display};
use std::io::{self, Write};
use std::path::Path;

use ptx_gpu_check::{Build, Case, Part};
use ptx_system::{Result, files};
use serde::Serialize;

use crate::case::{self, Status, Verdict};
use crate::machine::GpuInfo;

/// The limit on a failed case's output. An assertion on two buffers can print megabytes.
const MAX_LINES: usize = 60;
const MAX_COLUMNS: usize = 400;

/// Prints a line. A closed pipe must not end the run before its reports are written.
pub(crate) fn say(text: impl Display) {
    _ = writeln!(io::stdout(), "{text}");
}

#[derive(Serialize)]
pub(crate) struct Outcome {
    part: String,
    case: String,
    #[serde(flatten)]
    verdict: Verdict,
    seconds: f64,
    observed: Vec<String>,
    /// Empty, unless the case failed or is one that is shown.
    output: String,
}

impl Outcome {
    pub(crate) fn new((part, case): (&Part, &Case), verdict: Verdict, seconds: f64, output: String) -> Self {
        let observed = case::marked(&output, "observed: ").map(String::from).collect();
        let output = match verdict.status {
            _ if case.is_shown => output,
            Status::Failed => shortened(&output),
            _ => String::new(),
        };
        Self { part: part.name.clone(), case: case.name.clone(), verdict, seconds, observed, output }
    }

    fn name(&self) -> String {
        format!("{}/{}", self.part, self.case)
    }

    pub(crate) fn print(&self) {
        let (name, Verdict { status, reason }) = (self.name(), &self.verdict);
        match status {
            Status::Passed => say(format_args!("ok       {name} ({:.1} s)", self.seconds)),
            Status::Failed => say(format_args!("FAILED   {name}: {reason}")),
            Status::Skipped => say(format_args!("skipped  {name}: {reason}")),
            Status::NotRun => say(format_args!("not run  {name}: {reason}")),
        }
        let observed = self.observed.iter().map(String::as_str);
        observed.chain(self.output.lines()).for_each(|line| say(format_args!("         {line}")));
    }
}

fn shortened(output: &str) -> String {
    let lines: Vec<&str> = output.trim().lines().collect();
    let kept = match lines.len().checked_sub(MAX_LINES) {
        None | Some(0) => lines,
        Some(surplus) => [&lines[..MAX_LINES / 2], &["[...]"], &lines[MAX_LINES / 2 + surplus..]].concat(),
    };
    kept.iter().map(|line| &line[..line.floor_char_boundary(MAX_COLUMNS)]).collect::<Vec<_>>().join("\n")
}

impl Display for GpuInfo {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, architecture, cuda, .. } = self;
        if self.is_simulator {
            return write!(formatter, "{name}, on the CPU; nothing here is a GPU's result");
        }
        let driver = self.driver.as_deref().unwrap_or("of unknown release");
        write!(formatter, "{name} (sm_{architecture}), driver {driver} for CUDA {cuda}")
    }
}

#[derive(Serialize)]
pub(crate) struct Report<'a> {
    version: u32,
    device: &'a GpuInfo,
    archive: &'a Build,
    seconds: f64,
    #[serde(flatten)]
    counts: Counts,
    cases: &'a [Outcome],
}

#[derive(Serialize)]
struct Counts {
    passed: usize,
    failed: usize,
    skipped: usize,
    not_run: usize,
}

impl Counts {
    fn of(cases: &[Outcome]) -> Self {
        let [passed, failed, skipped, not_run] =
            [Status::Passed, Status::Failed, Status::Skipped, Status::NotRun]
                .map(|status| cases.iter().filter(|case| case.verdict.status == status).count());
        Self { passed, failed, skipped, not_run }
    }
}

impl<'a> Report<'a> {
    pub(crate) fn new(device: &'a GpuInfo, archive: &'a Build, seconds: f64, cases: &'a [Outcome]) -> Self {
        Self { version: 1, device, archive, seconds, counts: Counts::of(cases), cases }
    }

    pub(crate) fn is_success(&self) -> bool {
        self.counts.passed > 0 && self.counts.failed + self.counts.not_run == 0
    }

    fn with_status(&self, status: Status) -> impl Iterator<Item = &Outcome> {
        self.cases.iter().filter(move |case| case.verdict.status == status)
    }

    pub(crate) fn write(&self, folder: &Path) -> Result {
        let json = serde_json::to_string_pretty(self).map_err(|error| error.to_string())?;
        files::write(&folder.join("gpu-check.json"), (json + "\n").as_bytes())?;
        files::write(&folder.join("gpu-check.md"), self.to_string().as_bytes())
    }

    pub(crate) fn print_summary(&self) {
        self.with_status(Status::NotRun).for_each(Outcome::print);
        self.with_status(Status::Failed).for_each(|case| say(format_args!("failed: {}", case.name())));
        let Counts { passed, failed, skipped, not_run } = self.counts;
        say(format_args!(
            "{skipped} skipped, {not_run} not run, in {:.0} s on {}",
            self.seconds, self.device
        ));
        say(format_args!("{passed} passed, {failed} failed"));
    }
}

/// As Markdown.
impl Display for Report<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Build { commit, toolkit, .. } = self.archive;
        writeln!(out, "# rustc_codegen_ptx on {}\n\n- Device: {}", self.device.name, self.device)?;
        writeln!(out, "- Archive: commit {commit}, built with {toolkit}\n- Time: {:.0} s\n", self.seconds)?;
        writeln!(out, "| Part | Passed | Failed | Skipped | Not run |\n|{}", " --- |".repeat(5))?;
        let parts = self.cases.chunk_by(|a, b| a.part == b.part).map(|cases| (&*cases[0].part, cases));
        for (name, cases) in parts.chain([("All", self.cases)]) {
            let Counts { passed, failed, skipped, not_run } = Counts::of(cases);
            writeln!(out, "| {name} | {passed} | {failed} | {skipped} | {not_run} |")?;
        }
        for case in self.with_status(Status::Failed) {
            writeln!(
                out,
                "\n## Failed: `{}`\n\n{}:\n\n````text\n{}\n````",
                case.name(),
                case.verdict.reason,
                case.output
            )?;
        }
        for case in self.with_status(Status::Passed).filter(|case| !case.output.is_empty()) {
            writeln!(out, "\n## `{}`\n\n{}", case.name(), case.output.trim())?;
        }
        let reasons = |status| self.with_status(status).map(|case| (case, &case.verdict.reason)).collect();
        let observed = self.cases.iter().flat_map(|case| case.observed.iter().map(move |line| (case, line)));
        let lists: [(_, Vec<_>); 3] = [
            ("Observed", observed.collect()),
            ("Skipped", reasons(Status::Skipped)),
            ("Not run", reasons(Status::NotRun)),
        ];
        for (title, items) in lists.into_iter().filter(|(_, items)| !items.is_empty()) {
            writeln!(out, "\n## {title}\n")?;
            items.iter().try_for_each(|(case, text)| writeln!(out, "- `{}`: {text}", case.name()))?;
        }
        Ok(())
    }
}
