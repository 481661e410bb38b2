//! The program behind `./y.sh`, which has already found the pinned Rust.

mod bench;
mod bisect;
mod build;
mod checks;
mod cli;
mod context;
mod cuda;
mod edit_time;
mod example;
mod fetch;
mod filecheck;
mod interop;
mod msrv;
mod pack;
mod runtime;
mod std_source;
mod sysroot;

use std::process::ExitCode;

use ptx_system::{Result, device, files, process};

use crate::cli::Command;
use crate::context::{Context, Folders};

fn main() -> ExitCode {
    let mut arguments = std::env::args_os().skip(1);
    let folders = Folders::from_arguments(&mut arguments);
    let command = match Command::from_arguments(arguments.collect()) {
        Ok(command) => command,
        Err(message) => {
            _ = message.print();
            return ExitCode::from(u8::from(message.use_stderr()));
        }
    };
    match folders.and_then(Context::prepare).and_then(|context| run(&context, command)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            eprintln!("error: {message}");
            ExitCode::FAILURE
        }
    }
}

fn run(context: &Context, command: Command) -> Result {
    match command {
        Command::Prepare => {
            let filecheck = filecheck::find_or_fetch(&context.folders.cache)?;
            process::step("ready", format_args!("Rust: {}", context.folders.toolchain.display()));
            process::step("ready", format_args!("{}: {}", context.cuda, context.cuda.root.display()));
            process::step("ready", format_args!("FileCheck: {}", filecheck.display()));
            Ok(())
        }
        Command::Env => context.print_exports(),
        Command::Build(build) => build::build(context, build),
        Command::Run { build, device } => {
            build::build(context, build)?;
            example::run(context, &context.device(device.sim))
        }
        Command::Test { build, device, options } => {
            build::build(context, build)?;
            checks::test(context, &context.device(device.sim), &options)
        }
        Command::Bench { build, names, options } => {
            build::build(context, build)?;
            bench::run(context, &names, &options)
        }
        Command::Pack { build, arch, only } => {
            build::build(context, build)?;
            pack::pack(context, &arch, &only.unwrap_or_default())
        }
        Command::Bisect { device, command } => {
            build::build(context, build::Options::default())?;
            bisect::run(context, &context.device(device.sim), &command)
        }
        Command::Lint => checks::lint(context),
    }
}
