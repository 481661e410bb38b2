//! `--list-passes` and `--run-pass`, which take the place of compiling a crate.

use std::fmt::Write as _;
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::{env, fs, io, process};

use rustc_session::EarlySession;
use rustc_session::config::OutputType;

use super::{Manager, pipeline};
use crate::config::Config;
use crate::errors;
use crate::llvm::{self, Machine};

/// Does not return if either option is given.
pub(crate) fn run_if_asked(sess: &EarlySession, config: &Config) {
    let text = match &config.passes {
        options if options.list => list(),
        options if !options.run.is_empty() => run_on_input(sess, config),
        _ => return,
    };
    if let Err(error) = io::stdout().write_all(text.as_bytes()) {
        errors::cannot_write(sess.dcx(), Path::new("standard output"), &error);
    }
    process::exit(0)
}

/// A line for each pass: its number or `required`, and its name.
fn list() -> String {
    let mut text = String::new();
    for (_, pass, number) in pipeline::passes() {
        let number = number.map_or("required".to_owned(), |number| number.to_string());
        writeln!(text, "{number:>8}  {}", pass.name).expect("a string");
    }
    text
}

fn run_on_input(sess: &EarlySession, config: &Config) -> String {
    let dcx = sess.dcx();
    // The next hook of a backend's comes after rustc has parsed the input as Rust, and this one is not told of it.
    let words: Vec<PathBuf> = env::args_os().map(PathBuf::from).collect();
    let is_input =
        |[before, word]: &&[PathBuf; 2]| before != "-o" && word.extension().is_some_and(|it| it == "ll");
    let Some([_, path]) = words.array_windows().find(is_input) else {
        errors::unsupported_option(dcx, "--run-pass", "its input must be a `.ll` file of LLVM IR")
    };
    let text = fs::read_to_string(path).unwrap_or_else(|error| errors::cannot_read(dcx, path, &error));
    let (context, machine) = (llvm::new_context(), Machine::new(config.arch, config.ptx, config.opt_level));
    let module = llvm::parse_ir(&context, text.trim_start_matches('\u{feff}'))
        .unwrap_or_else(|error| errors::cannot_read(dcx, path, &error.trim()));
    machine.adopt(&module);
    module.verify().unwrap_or_else(|fault| errors::cannot_read(dcx, path, &fault.to_string().trim()));
    let mut manager = Manager::new(dcx, &context, &module, &machine, config);
    config.passes.run.iter().filter_map(|name| pipeline::named(name)).for_each(|pass| manager.run_pass(pass));
    manager.report();
    if sess.opts.output_types.contains_key(&OutputType::Assembly) {
        machine.emit_ptx(&module, &|_| ())
    } else {
        module.to_string()
    }
}
