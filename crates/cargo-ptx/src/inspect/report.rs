//! What `--json` prints. A release may add keys; any other change needs a new version.

use serde::{Deserialize, Serialize};

#[derive(Serialize)]
pub(super) struct Report {
    version: u32,
    pub(super) modules: Vec<ModuleReport>,
}

/// One library, for one architecture.
#[derive(Serialize)]
pub(super) struct ModuleReport {
    pub(super) library: String,
    pub(super) arch: String,
    /// `None` if this machine's GPU would run this very code.
    pub(super) note: Option<String>,
    pub(super) kernels: Vec<Kernel>,
}

#[derive(Serialize)]
pub(super) struct Kernel {
    pub(super) name: String,
    /// Its name in the PTX.
    pub(super) symbol: String,
    pub(super) registers: u32,
    /// `None` if it may recurse.
    pub(super) stack_bytes: Option<u32>,
    /// Static shared memory.
    pub(super) shared_bytes: u32,
    pub(super) block_threads: u32,
    pub(super) blocks_per_multiprocessor: u32,
    /// From 0 to 1.
    pub(super) occupancy: f64,
    pub(super) panic_checks: Vec<Check>,
    /// The same of its specialized entry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) specialized: Option<Box<Self>>,
    /// In a specialized entry, what a launch must meet, for a person to read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) facts: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Check {
    pub(super) file: String,
    pub(super) line: u32,
    pub(super) column: u32,
    /// The function that is called if the check fails.
    pub(super) calls: String,
}

impl Report {
    pub(super) fn new() -> Self {
        Self { version: 1, modules: Vec::new() }
    }

    pub(super) fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("it holds only strings, numbers and lists") + "\n"
    }
}
