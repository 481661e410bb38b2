//! The shadow state of the check for uninitialized memory: which bits of registers and stacks are tainted,
//! and by which load. `exec::memory::uninit` has the rules.

use rustc_hash::FxHashMap;

use crate::ir::{Access, Operand, Site};
use crate::lanes::{Mask, lanes};

/// What became of uninitialized bytes after their load. It decides whether storing them is a finding.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stage {
    /// Loaded together with initialized bytes, as the padding of a structure is.
    Padding,
    Copied,
    Computed,
}

/// The load that read uninitialized bytes.
#[derive(Clone, Copy)]
pub(crate) struct TaintOrigin {
    pub access: Access,
    pub address: u64,
    pub site: Site,
    pub stage: Stage,
}

/// The uninitialized bits of a register in one lane.
#[derive(Clone, Copy)]
pub(crate) struct Taint {
    pub bits: u64,
    pub source: TaintOrigin,
}

/// The taints of one warp.
#[derive(Default)]
pub(crate) struct TaintMap {
    /// By frame, register and lane.
    pub registers: FxHashMap<(u32, Operand, usize), Taint>,
    /// By lane and local address.
    pub stack: FxHashMap<(usize, u64), TaintOrigin>,
}

impl TaintMap {
    pub(crate) fn get(&self, frame: u32, register: Operand, lane: usize, bits: u64) -> Option<Taint> {
        let taint = self.registers.get(&(frame, register, lane))?;
        Some(Taint { bits: taint.bits & bits, ..*taint }).filter(|taint| taint.bits != 0)
    }

    pub(crate) fn set(&mut self, frame: u32, register: Operand, lane: usize, taint: Option<Taint>) {
        match taint.filter(|taint| taint.bits != 0) {
            Some(taint) => drop(self.registers.insert((frame, register, lane), taint)),
            None if self.registers.is_empty() => {}
            None => drop(self.registers.remove(&(frame, register, lane))),
        }
    }

    /// Copies the taints of arguments or results, given as pairs of registers, from one frame to another.
    pub(crate) fn transfer(
        &mut self,
        [from, to]: [u32; 2],
        pairs: impl Iterator<Item = [Operand; 2]>,
        mask: Mask,
    ) {
        if self.registers.is_empty() {
            return;
        }
        for [source, target] in pairs {
            lanes(mask).for_each(|lane| self.set(to, target, lane, self.get(from, source, lane, u64::MAX)));
        }
    }
}
