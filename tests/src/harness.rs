//! A test harness that can skip a test at run time, which libtest cannot.
//!
//! A test program that calls [`skip`](crate::skip) or a `needs_*` function starts with
//!
//! ```text
//! #![feature(custom_test_frameworks)]
//! #![test_runner(ptx_tests::harness::run)]
//! ```
//!
//! Its `#[test]`s then run under libtest-mimic, which reports a skip as `ignored (REASON)`. Under libtest a
//! skip fails, so it is never counted as a pass.

use std::any::Any;
use std::sync::{Arc, Mutex};
use std::{env, io, thread};

use clap::Parser;
use libtest_mimic::{Completion, Failed, Trial};
use test::{ShouldPanic, TestDescAndFn, TestFn};

use crate::skipping::Skip;

// libtest's command line. libtest-mimic lacks `--no-capture`, and takes only one filter.
#[derive(Parser)]
#[group(skip)]
pub struct Arguments {
    #[command(flatten)]
    mimic: libtest_mimic::Arguments,
    /// Show each test's output as it is printed
    #[arg(long)]
    no_capture: bool,
    /// Further filters
    pub filters: Vec<String>,
}

impl Arguments {
    pub fn from_args() -> Self {
        let mut arguments = Self::parse();
        arguments.filters.extend(arguments.mimic.filter.take());
        let threads = &mut arguments.mimic.test_threads;
        *threads = threads.or_else(|| env::var("RUST_TEST_THREADS").ok()?.parse().ok());
        arguments
    }

    /// Whether a test with this name passes the filters and `--skip`.
    pub fn selects(&self, name: &str) -> bool {
        let matches = |text: &String| if self.mimic.exact { name == text } else { name.contains(text) };
        (self.filters.is_empty() || self.filters.iter().any(matches)) && !self.mimic.skip.iter().any(matches)
    }

    pub fn is_listing(&self) -> bool {
        self.mimic.list
    }
}

/// The `test_runner`, to which rustc passes every `#[test]` of the program.
pub fn run(tests: &[&TestDescAndFn]) {
    let arguments = Arguments::from_args();
    let captures = !(arguments.no_capture || arguments.mimic.nocapture || arguments.mimic.show_output);
    let trial = |TestDescAndFn { desc, testfn }: &TestDescAndFn| {
        let name = desc.name.to_string();
        let (&TestFn::StaticTestFn(body), ShouldPanic::No) = (testfn, desc.should_panic) else {
            panic!("{name}: this harness has no `#[bench]` or `#[should_panic]`");
        };
        Trial::ignorable_test(name.clone(), move || run_one(name, body, captures))
            .with_ignored_flag(desc.ignore)
    };
    let selected = tests.iter().copied().filter(|test| arguments.selects(test.desc.name.as_slice()));
    libtest_mimic::run(&arguments.mimic, selected.map(trial).collect()).exit()
}

/// As libtest does, this names the thread after the test, and shows the output only of a failure.
fn run_one(name: String, body: fn() -> Result<(), String>, captures: bool) -> Result<Completion, Failed> {
    let output = Arc::new(Mutex::new(Vec::new()));
    let sink = captures.then(|| Arc::clone(&output));
    let test = thread::Builder::new().name(name).spawn(move || {
        io::set_output_capture(sink);
        body()
    })?;
    let error = match test.join().map_err(Box::<dyn Any + Send>::downcast::<Skip>) {
        Ok(Ok(())) => return Ok(Completion::Completed),
        Err(Ok(skip)) => return Ok(Completion::ignored_with(skip.0)),
        Ok(Err(error)) => error,
        // The panic hook has printed the message.
        Err(Err(_)) => String::new(),
    };
    Err(format!("{}{error}", String::from_utf8_lossy(&output.lock()?)).into())
}
