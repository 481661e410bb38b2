//! `cargo ptx`: the command line, and a module for each command.

mod build;
mod c_library;
mod cargo;
mod doctor;
mod inspect;
mod new;
mod patch;
mod profile;
mod python;
mod setup;
mod source_files;

use std::ffi::OsString;
use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use ptx_system::Result;
use ptx_system::arguments::known_options_first;

const ENVIRONMENT: &str = "\
Environment:
  RUSTC_CODEGEN_PTX_CACHE  Where setup puts everything (~/.cache/rustc_codegen_ptx)
  RUSTC_CODEGEN_PTX_DIST   A checkout's dist/, to use instead";

#[derive(Parser)]
#[command(about, version, after_help = ENVIRONMENT)]
#[command(bin_name = "cargo ptx", no_binary_name = true, args_override_self = true)]
enum Command {
    /// Create a package with a kernel, a test and a program
    New(new::Options),
    /// Build it, and put its fatbin and manifest beside the program
    Build(build::Options),
    /// Run it, on the simulator if there is no GPU
    Run(cargo::RunOptions),
    /// Run its host and device tests, on the simulator if there is no GPU
    Test(cargo::RunOptions),
    /// Show each kernel's registers, stack, shared memory, occupancy and panic checks
    Inspect(inspect::Options),
    /// Run it on the simulator, and count instructions, memory traffic and divergence for each line
    Profile(cargo::CargoOptions),
    /// Check the compiler, the CUDA tools and the driver
    Doctor,
    /// Build the compiler and the simulator, and point this package to the crates. The other commands do so when they need to
    Setup,
}

impl Command {
    fn from_arguments() -> std::result::Result<Self, clap::Error> {
        // cargo passes the subcommand's own name first.
        let mut arguments = std::env::args_os().skip(1).peekable();
        arguments.next_if(|argument| argument == "ptx");
        let name = arguments.next().unwrap_or("help".into());

        let all = Self::command();
        let options = || all.find_subcommand(&name).into_iter().flat_map(clap::Command::get_arguments);
        let mut rest: Vec<OsString> = arguments.collect();
        if options().any(|option| option.get_id() == "cargo_arguments") {
            rest = known_options_first(rest, |long| {
                Some(options().find(|option| option.get_long() == Some(long))?.get_action().takes_values())
            });
        }
        Self::try_parse_from([name].into_iter().chain(rest))
    }
}

fn main() -> ExitCode {
    let outcome = match Command::from_arguments() {
        Ok(Command::New(options)) => new::run(options),
        Ok(Command::Build(options)) => build::run(options),
        Ok(Command::Run(options)) => cargo::run_on_device("run", options),
        Ok(Command::Test(options)) => cargo::run_on_device("test", options),
        Ok(Command::Inspect(options)) => inspect::run(options),
        Ok(Command::Profile(options)) => profile::run(options),
        Ok(Command::Doctor) => doctor::run(),
        Ok(Command::Setup) => setup::run(),
        Err(help) if !help.use_stderr() => print(&help.to_string()),
        Err(misuse) => {
            eprint!("{misuse}");
            return ExitCode::FAILURE;
        }
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            eprintln!("error: {message}");
            ExitCode::FAILURE
        }
    }
}

/// Unlike `print!`, this does not panic on a broken pipe, as in `cargo ptx inspect | head`.
fn print(text: &str) -> Result {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(format!("cannot print: {error}")),
        _ => Ok(()),
    }
}
