//! What to run, and how. Settings are variables, since `cargo test` gives its arguments to every test program.

use std::num::NonZero;
use std::path::PathBuf;
use std::{env, thread};

use ptx_tests::harness::Arguments;

use crate::Result;

pub(crate) struct Options {
    pub(crate) full: bool,
    pub(crate) opt_level: Option<String>,
    pub(crate) ptxas: bool,
    pub(crate) jobs: usize,
    pub(crate) verbose: bool,
    pub(crate) architecture: String,
    /// A folder to write the compiled tests into, instead of running them.
    pub(crate) export: Option<PathBuf>,
    /// Such a folder, to run instead of compiling.
    pub(crate) import: Option<PathBuf>,
    pub(crate) arguments: Arguments,
}

impl Options {
    pub(crate) fn read() -> Result<Self> {
        let is_set = |name| variable(name).is_some_and(|value| value != "0");
        let opt_level = variable("PTX_LIBRARY_OPT_LEVEL");
        if let Some(level) =
            opt_level.as_ref().filter(|level| !["0", "1", "2", "3", "s", "z"].contains(&&***level))
        {
            return Err(format!("PTX_LIBRARY_OPT_LEVEL is `{level}`, but must be 0, 1, 2, 3, s or z"));
        }
        let jobs: NonZero<usize> = match variable("PTX_LIBRARY_JOBS") {
            Some(text) => {
                text.parse().map_err(|_| format!("PTX_LIBRARY_JOBS is `{text}`, but must be 1 or more"))?
            }
            None => thread::available_parallelism().unwrap_or(NonZero::<usize>::MIN),
        };
        Ok(Self {
            full: is_set("PTX_TESTS_FULL"),
            opt_level,
            ptxas: is_set("PTX_LIBRARY_PTXAS"),
            jobs: jobs.get(),
            verbose: is_set("PTX_LIBRARY_VERBOSE"),
            architecture: variable("PTX_TESTS_ARCH").unwrap_or("sm_75".to_owned()),
            export: env::var_os("PTX_LIBRARY_EXPORT").map(PathBuf::from),
            import: env::var_os("PTX_LIBRARY_IMPORT").map(PathBuf::from),
            arguments: Arguments::from_args(),
        })
    }
}

fn variable(name: &str) -> Option<String> {
    env::var_os(name).map(|value| value.to_string_lossy().into_owned()).filter(|value| !value.is_empty())
}
