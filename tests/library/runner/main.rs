//! Runs Rust's own tests of `core` and `alloc` as kernels. See docs/library-tests.md.

mod compiler;
mod device;
mod facade;
mod lists;
mod options;
mod plan;
#[path = "../std/src/report.rs"]
mod report;
mod sample;
mod self_check;
mod suite;
mod system;
mod worker;

use std::collections::BTreeMap;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Mutex;
use std::thread;
use std::time::Instant;

use crate::compiler::Compiler;
use crate::facade::Facade;
use crate::options::Options;
use crate::plan::{Plan, Unit};

/// A failure is a message for the user.
type Result<T = ()> = std::result::Result<T, String>;

fn main() -> ExitCode {
    run().unwrap_or_else(|message| {
        eprintln!("error: {message}");
        ExitCode::FAILURE
    })
}

fn run() -> Result<ExitCode> {
    if let Some(outcome) = worker::serve() {
        return outcome.map(|()| ExitCode::SUCCESS);
    }
    let options = Options::read()?;
    if let Some(folder) = &options.import {
        return Ok(summarize(sample::run(folder, &options)?, &[], &options));
    }
    let work = Path::new(env!("CARGO_TARGET_TMPDIR")).join("library");
    let _lock = system::lock(&work)?;
    let plan = Plan::new(&Facade::for_host(&work.join("host"))?, &options)?;
    if options.arguments.is_listing() {
        plan.units.iter().flat_map(|unit| &unit.tests).for_each(|name| println!("{name}: test"));
        return Ok(ExitCode::SUCCESS);
    }
    if let Some(folder) = &options.export {
        return sample::export(&plan.units, &Compiler::prepare(&work, &options)?, folder)
            .map(|()| ExitCode::SUCCESS);
    }
    let tally =
        if plan.units.is_empty() { Tally::default() } else { run_units(&plan.units, &work, &options)? };
    Ok(summarize(tally, &plan.left_out, &options))
}

fn summarize(
    Tally { passed, mut failed }: Tally,
    left_out: &[(String, String)],
    options: &Options,
) -> ExitCode {
    failed.sort();
    failed.iter().for_each(|name| println!("failed: {name}"));
    let mut reasons: BTreeMap<&str, usize> = BTreeMap::new();
    for (name, reason) in left_out {
        *reasons.entry(reason).or_default() += 1;
        if options.verbose {
            println!("{name} ... skipped ({reason})");
        }
    }
    reasons.iter().for_each(|(reason, count)| println!("skipped for {reason}: {count}"));
    println!("{passed} passed, {} failed, {} skipped", failed.len(), left_out.len());
    if failed.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

#[derive(Default)]
struct Tally {
    passed: usize,
    failed: Vec<String>,
}

fn run_units(units: &[Unit], work: &Path, options: &Options) -> Result<Tally> {
    let device = ptx_host::Device::open(0).map_err(|error| error.to_string())?.to_string();
    let count: usize = units.iter().map(|unit| unit.tests.len()).sum();
    println!("\nrunning {count} of Rust's library tests on {device}");
    let compiler = Compiler::prepare(work, options)?;
    self_check::run(&self_check::compile(&compiler)?, options)?;

    let (pending, tally) = (Mutex::new(units.iter()), Mutex::default());
    let next = || pending.lock().unwrap().next();
    thread::scope(|scope| {
        for _ in 0..options.jobs {
            scope.spawn(|| {
                while let Some(unit) = next() {
                    run_unit(unit, &compiler, &tally, options);
                }
            });
        }
    });
    Ok(tally.into_inner().unwrap())
}

fn run_unit(unit: &Unit, compiler: &Compiler, tally: &Mutex<Tally>, options: &Options) {
    let start = Instant::now();
    let module = compiler.compile(unit);
    let compiling = start.elapsed().as_secs_f32();

    // The lock also keeps the workers apart, each of which may take half of the device's memory.
    let (mut tally, start) = (tally.lock().unwrap(), Instant::now());
    if let Err(message) = module.and_then(|module| tally.run(&module, &unit.tests, options)) {
        println!("{unit}: FAILED\n{message}");
        return tally.failed.extend(unit.tests.iter().cloned());
    }
    println!("{unit}: compiled in {compiling:.0} s, ran in {:.0} s", start.elapsed().as_secs_f32());
}

impl Tally {
    fn run(&mut self, module: &Path, tests: &[String], options: &Options) -> Result {
        for (name, (verdict, seconds)) in tests.iter().zip(worker::run(module, tests, options)?) {
            match verdict {
                Ok(()) => {
                    self.passed += 1;
                    if options.verbose {
                        println!("{name} ... ok ({seconds:.2} s)");
                    }
                }
                Err(message) => {
                    println!("{name} ... FAILED\n    {}", message.trim_end().replace('\n', "\n    "));
                    self.failed.push(name.clone());
                }
            }
        }
        Ok(())
    }
}
