//! The public description of a launch, and of its outcome.

use crate::check::counters::Counters;
use crate::check::heap::HeapDemand;
use crate::check::line_counters::LineCounters;
use crate::fault::Report;
use crate::options::Options;
use crate::program::{Kernel, Module};

/// The limits of `cuCtxSetLimit`.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The stack for calls whose depth has no static bound.
    pub stack_bytes: u64,
    pub printf_bytes: u64,
    pub heap_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { stack_bytes: 1024, printf_bytes: 1 << 20, heap_bytes: 8 << 20 }
    }
}

/// One kernel launch. The caller validates its dimensions against the device's and the kernel's limits.
pub struct Launch<'a> {
    pub module: &'a Module,
    pub kernel: &'a Kernel,
    pub grid: [u32; 3],
    /// From 1 to 1024 threads in all.
    pub block: [u32; 3],
    /// The blocks of a cluster, at most 16, if the launch or the kernel asks for clusters. They divide the grid.
    pub cluster: Option<[u32; 3]>,
    pub dynamic_shared_bytes: u32,
    /// The parameters, at the kernel's offsets.
    pub arguments: &'a [u8],
    pub cooperative: bool,
    /// The context, which owns what the kernel allocates.
    pub owner: u64,
    pub limits: Limits,
    pub options: &'a Options,
    /// Whether the host is blocked until the launch ends. Only then is an endless wait a deadlock.
    pub is_awaited: &'a (dyn Fn() -> bool + Sync),
}

#[derive(Debug, Default)]
pub struct Outcome {
    /// The fault that ended the launch.
    pub report: Option<Report>,
    /// With [`Options::keep_going`], the findings that this module has not reported before.
    pub findings: Vec<Report>,
    pub heap: HeapDemand,
    pub counters: Counters,
    /// With [`Options::count_lines`], the share of each source line that ran.
    pub lines: Vec<LineCounters>,
    /// What the kernel printed.
    pub output: Vec<u8>,
}
