//! Runs a device test in a process of its own, since a trap is a sticky error for the whole process.
//!
//! The test starts its own program again, filtered to itself, and repeats what that reports.

use std::boxed::Box;
use std::process::{self, Command};
use std::string::String;
use std::{env, eprint, eprintln, format, panic, print, println};

use ptx_host::Embedded;

use super::launch::{Failure, launch};
use super::{admission, child};

/// Holds the name of the test that this process was started for.
const CHILD_VARIABLE: &str = "PTX_DEVICE_TEST";
/// Separates what the harness prints from what the kernel does, and a panic's report from its message.
const SEPARATOR: &str = "\u{1e}ptx-device\u{1e}";

// Not 0, which the harness would also give if it found no such test.
const PASSED: i32 = 70;
const PANICKED: i32 = 71;
const BROKEN: i32 = 72;
const OUT_OF_RESOURCES: i32 = 73;

/// The host's half of a device test.
pub struct DeviceTest {
    /// With its crate and modules.
    pub name: &'static str,
    /// The size of its grid.
    pub blocks: u32,
    /// Whether the harness takes a panic for success.
    pub should_panic: bool,
    /// The crate's own module, which tells the architectures.
    pub module: &'static Embedded,
    /// The script that compiled it.
    pub rustc: &'static str,
}

impl DeviceTest {
    /// Panics with the device's message if the kernel does.
    pub fn run(&self) {
        if env::var_os(CHILD_VARIABLE).is_some_and(|name| name == self.name) {
            process::exit(self.run_here());
        }
        // No panic hook runs, since it would name this file and not the kernel's.
        let why = match admission::run(
            || self.run_in_child(),
            |ended| matches!(ended, Err(Failure::OutOfResources)),
        ) {
            Ok(()) => return,
            Err(Failure::Panic { message, .. }) => panic::resume_unwind(Box::new(message)),
            Err(Failure::OutOfResources) => {
                "the device is out of memory or busy, even with no other test running; \
                 see what `nvidia-smi` lists, or give the test a smaller stack"
                    .into()
            }
            Err(Failure::Other(why)) => why,
        };
        eprintln!("{why}");
        // It is not the panic that was expected. Returning is then the way to fail.
        if !self.should_panic {
            panic::resume_unwind(Box::new(why))
        }
    }

    fn run_here(&self) -> i32 {
        println!("{SEPARATOR}");
        match launch(self) {
            Ok(()) => PASSED,
            Err(Failure::Panic { report, message }) => {
                eprint!("{report}\n{SEPARATOR}{message}");
                PANICKED
            }
            Err(Failure::OutOfResources) => OUT_OF_RESOURCES,
            Err(Failure::Other(why)) => {
                eprint!("{SEPARATOR}{why}");
                BROKEN
            }
        }
    }

    fn run_in_child(&self) -> Result<(), Failure> {
        let (_, path) = self.name.split_once("::").expect("the crate's name comes first");
        let mut own = Command::new(env::current_exe()?);
        own.args(["--exact", path, "--include-ignored", "--no-capture"]).env(CHILD_VARIABLE, self.name);
        let output = child::output(&mut own)?;
        if output.status.code() == Some(OUT_OF_RESOURCES) {
            return Err(Failure::OutOfResources);
        }
        let (stdout, stderr) =
            (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        let (log, message) = stderr.split_once(SEPARATOR).unwrap_or((&stderr, ""));
        print!("{}", stdout.split_once(&format!("{SEPARATOR}\n")).map_or(&*stdout, |(_, printed)| printed));
        eprint!("{log}");
        match output.status.code() {
            Some(PASSED) => Ok(()),
            Some(PANICKED) => Err(Failure::Panic { report: String::new(), message: message.into() }),
            Some(BROKEN) => Err(Failure::Other(message.into())),
            _ => Err(Failure::Other(format!("the test's process ended early ({})", output.status))),
        }
    }
}
