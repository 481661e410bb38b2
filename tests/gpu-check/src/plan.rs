//! What an archive holds: `gpu-check-pack` writes this as `plan.json`, and the archive's `run` follows it.
//!
//! A case is one process. It passes if it ends in time, with status 0 and the text that it must print.
//! Two kinds of line in its output count too: `skipped: WHY` makes it a skip, and `observed: WHAT` goes into
//! the report. See docs/hardware.md.

pub mod recordings;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub const PLAN_FILE: &str = "plan.json";
/// In a case's command and variables, this stands for the archive's folder.
pub const ARCHIVE: &str = "{archive}";
/// In a case's variables, this stands for the folder with the [`recordings`].
pub const RECORDINGS: &str = "{recordings}";
/// In a case's command and variables, this stands for the newest of the case's architectures that the device runs, as in `sm_90`.
pub const ARCH: &str = "{arch}";

#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub build: Build,
    /// In order of importance, since a run may exhaust its budget.
    pub parts: Vec<Part>,
}

/// Where the archive comes from, and what it needs.
#[derive(Default, Serialize, Deserialize)]
pub struct Build {
    pub commit: String,
    pub toolkit: String,
    /// The newest versions that its programs ask of the system's libraries, as in `GLIBC_2.34`.
    pub needs: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Part {
    pub name: String,
    pub about: String,
    pub cases: Vec<Case>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct Case {
    pub name: String,
    /// A program and its arguments.
    pub command: Vec<String>,
    pub variables: BTreeMap<String, String>,
    /// What it must print, since a program that checks nothing exits with 0 too.
    pub success: String,
    /// The compute capabilities that it was built for, as in 90. It is skipped on a GPU that is older than all.
    pub architectures: Vec<u32>,
    /// Its time limit on a GPU.
    pub seconds: u64,
    pub load: Load,
    /// Whether it runs under NVIDIA's compute-sanitizer, and is skipped without that.
    pub is_sanitized: bool,
    /// Whether the report shows its output also when it passes. That output is Markdown.
    pub is_shown: bool,
}

/// How much of the GPU a case takes.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Load {
    /// A context, and a stack of this many KiB for each thread that the GPU can hold.
    Stack(u64),
    /// Nothing else runs beside it.
    Alone,
}

impl Default for Case {
    fn default() -> Self {
        Self {
            name: String::new(),
            command: Vec::new(),
            variables: BTreeMap::new(),
            success: String::new(),
            architectures: vec![75],
            seconds: 60,
            load: Load::Stack(12),
            is_sanitized: false,
            is_shown: false,
        }
    }
}
