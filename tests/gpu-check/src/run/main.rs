//! The `run` of an unpacked archive.

mod case;
mod job;
mod machine;
mod options;
mod report;
mod schedule;

use std::env;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use ptx_gpu_check::{PLAN_FILE, Plan, RECORDINGS, recordings};
use ptx_system::{Result, files};

use crate::machine::{GpuInfo, Machine};
use crate::options::Options;
use crate::report::{Report, say};

fn main() -> ExitCode {
    match run() {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(message) => {
            eprintln!("error: {message}");
            ExitCode::FAILURE
        }
    }
}

/// Whether all went well.
fn run() -> Result<bool> {
    let start = Instant::now();
    let options = match Options::try_parse() {
        Ok(options) => options,
        Err(message) => {
            _ = message.print();
            return Ok(!message.use_stderr());
        }
    };
    if options.describe_device {
        say(serde_json::json!(GpuInfo::open().map_err(|error| error.to_string())?));
        return Ok(true);
    }
    let path = env::current_exe()
        .map_err(|error| format!("cannot find the archive: {error}"))?
        .with_file_name(PLAN_FILE);
    let plan: Plan = serde_json::from_str(&files::read_text(&path)?)
        .map_err(|error| format!("{} is damaged: {error}", path.display()))?;
    let cases = options.choose(&plan)?;
    if options.list && options.choices.is_empty() {
        plan.parts
            .iter()
            .for_each(|part| say(format_args!("{:<14} {:>3}  {}", part.name, part.cases.len(), part.about)));
        say(format_args!("\nIts programs need {}.", plan.build.needs.join(", ")));
        return Ok(true);
    } else if options.list {
        cases.iter().for_each(|(part, case)| say(format_args!("{}/{}", part.name, case.name)));
        return Ok(true);
    }

    let mut machine = Machine::new(path.parent().unwrap_or(&path).to_owned(), options.simulate)?;
    let gpu = match machine.gpu(options.simulate) {
        Ok(gpu) => gpu,
        Err(why) => {
            eprintln!("error: {why}");
            say(format_args!(
                "failed: finding the device\n0 skipped, {} not run\n0 passed, 1 failed",
                cases.len()
            ));
            return Ok(false);
        }
    };
    let out = report_folder(options.out.as_deref())?;
    if cases.iter().flat_map(|(_, case)| case.variables.values()).any(|value| value.contains(RECORDINGS)) {
        let expanded = recordings::expand(&machine.archive);
        machine.recordings =
            Some(expanded.map_err(|error| format!("cannot unpack the recordings: {error}"))?);
    }
    say(format_args!("running {} cases on {gpu}", cases.len()));
    let outcomes = schedule::run(&cases, &machine, &gpu, &options, start);
    let report = Report::new(&gpu, &plan.build, start.elapsed().as_secs_f64(), &outcomes);
    let written = report.write(&out);
    match &written {
        Ok(()) => say(format_args!("\nreports: gpu-check.json and gpu-check.md in {}", out.display())),
        Err(why) => eprintln!("error: {why}"),
    }
    report.print_summary();
    Ok(report.is_success() && written.is_ok())
}

/// Found before the run, which must not be lost to a folder that takes no files.
fn report_folder(chosen: Option<&Path>) -> Result<PathBuf> {
    let is_writable = |folder: &Path| tempfile::NamedTempFile::new_in(folder).map(drop);
    let folder = match chosen {
        Some(folder) => files::create_folder(folder).map(|()| folder.to_owned())?,
        None => match env::current_dir() {
            Ok(folder) if is_writable(&folder).is_ok() => folder,
            _ => tempfile::TempDir::with_prefix("gpu-check-reports-")
                .map_err(|error| error.to_string())?
                .keep(),
        },
    };
    is_writable(&folder)
        .map_err(|error| format!("cannot write into {}: {}", folder.display(), error.kind()))?;
    Ok(folder)
}
