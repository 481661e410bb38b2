//! x

use rustc_hash::FxHashMap;

use crate::ir::{Access, Operand, Site};
use crate::lanes::{Mask, lanes};

/// What has become of the bytes since they were loaded.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stage {
    /// They were copied together with written bytes.
    Padding,
    Copied,
    Computed,
}

/// The load that met unwritten bytes.
#[derive(Clone, Copy)]
pub(crate) struct Source {
    pub access: Access,
    pub address: u64,
    pub site: Site,
    pub stage: Stage,
}

#[derive(Clone, Copy)]
pub(crate) struct Mark {
    pub bits: u64,
    pub source: Source,
}

/// The marks of one warp.
#[derive(Default)]
pub(crate) struct Marks {
    /// By frame, register and lane.
    pub registers: FxHashMap<(u32, Operand, usize), Mark>,
    /// By lane and local address.
    pub stack: FxHashMap<(usize, u64), Source>,
}

impl Marks {
    pub(crate) fn get(&self, frame: u32, register: Operand, lane: usize, bits: u64) -> Option<Mark> {
        let mark = self.registers.get(&(frame, register, lane))?;
        Some(Mark { bits: mark.bits & bits, ..*mark }).filter(|mark| mark.bits != 0)
    }

    pub(crate) fn set(&mut self, frame: u32, register: Operand, lane: usize, mark: Option<Mark>) {
        match mark.filter(|mark| mark.bits != 0) {
            Some(mark) => drop(self.registers.insert((frame, register, lane), mark)),
            None if self.registers.is_empty() => {}
            None => drop(self.registers.remove(&(frame, register, lane))),
        }
    }

    /// Passes the marks of arguments or results, given as pairs of registers, from one frame to another.
    pub(crate) fn pass(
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
