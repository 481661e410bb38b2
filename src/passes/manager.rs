//! Runs the pipeline on one module: skips, prints, verifies, times and counts as the options ask.

use std::time::Instant;

use inkwell::context::Context;
use inkwell::module::Module;
use rustc_data_structures::fx::FxIndexMap;
use rustc_errors::DiagCtxtHandle;
use rustc_session::config::OptLevel;

use super::optimize::specialize::Entry;
use super::pipeline::{self, Action, Pass, Stage};
use crate::config::Config;
use crate::errors::{self, Obstacle};
use crate::llvm::{Emitter, Machine};

/// What a pass works on.
pub(super) struct Link<'a, 'll> {
    pub(super) ll: Emitter<'a, 'll>,
    pub(super) machine: &'a Machine,
    pub(super) config: &'a Config,
    /// The kernels that ask for more than a block has.
    pub(super) refused: Vec<(String, Obstacle)>,
    /// The specialized entries, until they are finished.
    pub(super) entries: Vec<Entry<'ll>>,
}

pub(crate) struct Manager<'a, 'll> {
    dcx: DiagCtxtHandle<'a>,
    link: Link<'a, 'll>,
    /// By the name of each of our passes that has run.
    changes: FxIndexMap<&'static str, usize>,
}

impl<'a, 'll> Manager<'a, 'll> {
    pub(crate) fn new(
        dcx: DiagCtxtHandle<'a>,
        context: &'ll Context,
        module: &'a Module<'ll>,
        machine: &'a Machine,
        config: &'a Config,
    ) -> Self {
        let link = Link {
            ll: Emitter::new(context, module),
            machine,
            config,
            refused: Vec::new(),
            entries: Vec::new(),
        };
        Self { dcx, link, changes: FxIndexMap::default() }
    }

    pub(crate) fn run(&mut self, stage: Stage) {
        let config = self.link.config;
        for (_, pass, number) in pipeline::passes().filter(|&(of, ..)| of == stage) {
            let is_skipped = number.is_some_and(|number| config.passes.skips(pass.name, number));
            if (pass.applies)(config) && !is_skipped {
                self.run_pass(pass);
            }
        }
    }

    pub(super) fn run_pass(&mut self, pass: &Pass) {
        let Link { machine, config, .. } = self.link;
        let (module, options) = (self.link.ll.module, &config.passes);
        let print = |when: &str, chosen: &[String]| {
            if chosen.iter().any(|name| name == pass.name || name == "all") {
                eprintln!("; IR {when} {}\n{}", pass.name, module.to_string());
            }
        };
        print("before", &options.print_before);
        let (started, mut changes) = (Instant::now(), None);
        match pass.action {
            Action::Ours(run) => {
                let count = *changes.insert(run(&mut self.link));
                *self.changes.entry(pass.name).or_default() += count;
            }
            Action::Llvm(passes) => machine.run(module, &passes.replace("{level}", level(config.opt_level))),
            Action::LlvmAsForCpu(passes) => machine.run_as_for_a_cpu(module, passes),
            Action::LlvmAfter(earlier, passes) => {
                if earlier.iter().any(|name| self.changes.get(name).is_some_and(|&count| count > 0)) {
                    machine.run(module, passes);
                }
            }
        }
        tracing::info!(pass = pass.name, changes, time = ?started.elapsed());
        print("after", &options.print_after);
        if options.verify_each {
            module
                .verify()
                .unwrap_or_else(|fault| errors::pass_broke_ir(self.dcx, pass.name, &fault.to_string()));
        }
    }

    pub(crate) fn refused(&self) -> &[(String, Obstacle)] {
        &self.link.refused
    }

    /// Prints each pass's count of changes, under `--count-changes`.
    pub(crate) fn report(&self) {
        for (name, count) in self.changes.iter().filter(|_| self.link.config.passes.count_changes) {
            eprintln!("changes: {name} {count}");
        }
    }
}

fn level(level: OptLevel) -> &'static str {
    match level {
        OptLevel::No => "O0",
        OptLevel::Less => "O1",
        OptLevel::More | OptLevel::Size | OptLevel::SizeMin => "O2",
        OptLevel::Aggressive => "O3",
    }
}
