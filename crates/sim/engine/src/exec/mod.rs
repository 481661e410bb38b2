//! Runs a launch.
//!
//! `grid` hands blocks to the host's threads, `block` takes turns among a block's warps, `warp` picks which
//! of a warp's diverged groups of lanes goes next, and `interpreter` runs that group's instructions.

mod access;
mod atomic;
mod barrier;
mod block;
mod builtin;
mod bypass;
mod call;
mod collective;
mod copy;
mod grid;
mod interpreter;
mod locate;
mod matrix;
mod observe;
mod printf;
mod report;
mod special;
mod stall;
mod uninit;
mod warp;
mod wmma;

use crate::check::counters::Counters;
use crate::check::heap::HeapDemand;
use crate::fault::Report;
use crate::options::Options;
use crate::program::{Kernel, Module};

/// What a context allows its kernels.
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

/// The caller checks the launch's shape against the device's and the kernel's limits.
pub struct Launch<'a> {
    pub module: &'a Module,
    pub kernel: &'a Kernel,
    pub grid: [u32; 3],
    /// From 1 to 1024 threads in all.
    pub block: [u32; 3],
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
    pub report: Option<Report>,
    /// With [`Options::keep_going`], the findings at places in the module that had none before.
    pub findings: Vec<Report>,
    pub heap: HeapDemand,
    pub counters: Counters,
    /// What the kernel printed.
    pub output: Vec<u8>,
}

/// An instruction of the module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Site {
    routine: u32,
    pc: u32,
}

type Result<T> = std::result::Result<T, Box<Report>>;
