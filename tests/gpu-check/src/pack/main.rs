//! Fills the folder that `./y.sh pack` turns into an archive. [`parts`] says what goes in.

mod packer;
mod parts;
mod suite;
mod versions;

use std::env;
use std::process::{Command, ExitCode};
use std::time::Instant;

use clap::Parser;
use ptx_gpu_check::{Build, PLAN_FILE, Part, Plan, recordings};
use ptx_system::device::{SIMULATOR_FOLDER, toolkit_version};
use ptx_system::{Result, files, process};

use crate::packer::Packer;

fn main() -> ExitCode {
    pack().map_or_else(
        |message| {
            eprintln!("error: {message}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn pack() -> Result {
    let packer = Packer::parse();
    let names = parts::PARTS.map(|(name, ..)| name);
    if let Some(unknown) = packer.parts.iter().find(|name| !names.contains(&name.as_str())) {
        return Err(format!("there is no part `{unknown}`; the parts are {}", names.join(", ")));
    }
    let is_wanted = |name| packer.parts.is_empty() || packer.parts.iter().any(|part| part == name);
    let mut parts = Vec::new();
    for (name, about, fill) in parts::PARTS.into_iter().filter(|&(name, ..)| is_wanted(name)) {
        let start = Instant::now();
        let cases = fill(&packer)?;
        if cases.is_empty() {
            return Err(format!("the part `{name}` has no cases"));
        }
        process::step(
            "pack",
            format_args!("{name}: {} cases, in {} s", cases.len(), start.elapsed().as_secs()),
        );
        parts.push(Part { name: name.to_owned(), about: about.to_owned(), cases });
    }

    let runner = env::current_exe().map_err(|error| error.to_string())?.with_file_name("gpu-check-run");
    packer.add_stripped(&runner, "run")?;
    for library in ["libcuda.so.1", "libcudart.so.13"].map(|name| format!("{SIMULATOR_FOLDER}/{name}")) {
        packer.add_stripped(&packer.dist.join(&library), &library)?;
    }
    files::link("libcuda.so.1".as_ref(), &packer.folder.join(SIMULATOR_FOLDER).join("libcuda.so"))?;
    files::install("docs/hardware.md".as_ref(), &packer.folder.join("README.md"))?;

    let commit = process::output(Command::new("git").args(["describe", "--always", "--dirty"]));
    let (major, minor) =
        toolkit_version(&packer.dist.join("lib/cuda")).ok_or("ptxas does not tell its version")?;
    let build = Build {
        commit: commit.as_deref().map_or("unknown", str::trim).to_owned(),
        toolkit: format!("CUDA {major}.{minor}"),
        needs: versions::needed_below(&packer.folder)?,
    };
    process::step("pack", format_args!("its programs need {}", build.needs.join(", ")));
    recordings::compress(&packer.folder)
        .map_err(|error| format!("cannot compress the recordings: {error}"))?;
    let plan = serde_json::to_vec_pretty(&Plan { build, parts }).map_err(|error| error.to_string())?;
    files::write(&packer.folder.join(PLAN_FILE), &plan)
}
