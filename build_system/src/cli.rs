//! The command line. `usage.txt` lists the commands, so that `./y.sh help` needs no toolchain.

use std::ffi::OsString;

use clap::builder::PossibleValuesParser;
use clap::{Args, CommandFactory, Parser};
use ptx_system::arguments::known_options_first;

use crate::{bench, build, checks};

#[derive(Parser)]
#[command(name = "./y.sh", bin_name = "./y.sh", no_binary_name = true, args_override_self = true)]
#[command(override_help = include_str!("../usage.txt"))]
pub(crate) enum Command {
    Prepare,
    Build(build::Options),
    Env,
    Run {
        #[command(flatten)]
        build: build::Options,
        #[command(flatten)]
        device: DeviceOptions,
    },
    Test {
        #[command(flatten)]
        build: build::Options,
        #[command(flatten)]
        device: DeviceOptions,
        #[command(flatten)]
        options: checks::TestOptions,
    },
    Bench {
        #[command(flatten)]
        build: build::Options,
        /// The benchmarks to run, in place of all
        #[arg(value_parser = PossibleValuesParser::new(bench::names()))]
        names: Vec<String>,
        /// For `everyday` alone: kernels, --goal, --set FOLDER or --trace KERNEL
        #[arg(last = true)]
        options: Vec<OsString>,
    },
    Pack {
        #[command(flatten)]
        build: build::Options,
        /// The architectures to carry machine code for. The default suits an H100 or H200, and has PTX for any GPU
        #[arg(long, value_name = "LIST", default_value = "sm_75,sm_90")]
        arch: String,
        /// The parts to pack, as in example,probes, in place of all
        #[arg(long, value_name = "LIST")]
        only: Option<String>,
    },
    Bisect {
        #[command(flatten)]
        device: DeviceOptions,
        /// A command that compiles a kernel, runs it, and fails if its result is wrong
        #[arg(required = true, trailing_var_arg = true)]
        command: Vec<OsString>,
    },
    Lint,
}

#[derive(Args)]
pub(crate) struct DeviceOptions {
    /// Use the simulator even if there is a GPU
    #[arg(long)]
    pub(crate) sim: bool,
}

impl Command {
    pub(crate) fn from_arguments(mut arguments: Vec<OsString>) -> Result<Self, clap::Error> {
        if arguments.first().is_some_and(|name| name == "test") {
            let all = Self::command();
            let options = || all.find_subcommand("test").into_iter().flat_map(clap::Command::get_arguments);
            let reordered = known_options_first(arguments.drain(1..), |name| {
                Some(options().find(|option| option.get_long() == Some(name))?.get_action().takes_values())
            });
            arguments.extend(reordered);
        }
        Self::try_parse_from(arguments)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Command {
        Command::from_arguments(line.split(' ').map(OsString::from).collect()).unwrap()
    }

    #[test]
    fn wrapped_commands_get_all_but_our_own_options() {
        let Command::Test { device, options, .. } = parse("test -p x --bless --test ui -- --sim") else {
            panic!("another command")
        };
        assert!(options.bless && !device.sim);
        assert_eq!(options.cargo_arguments, ["-p", "x", "--test", "ui", "--", "--sim"]);

        let Command::Bisect { device, command } = parse("bisect --sim cargo ptx test --sim -- -h") else {
            panic!("another command")
        };
        assert!(device.sim);
        assert_eq!(command, ["cargo", "ptx", "test", "--sim", "--", "-h"]);
    }

    #[test]
    fn the_usage_names_every_command_and_benchmark() {
        let all = Command::command();
        for name in all
            .get_subcommands()
            .map(clap::Command::get_name)
            .chain(bench::names().map(|name| -> &str { name }))
        {
            assert!(include_str!("../usage.txt").contains(&format!("  {name} ")), "{name}");
        }
    }
}
