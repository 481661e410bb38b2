//! Finds the arguments of a launch that overlap. cudarc's traits are safe to implement, so a borrow does not rule it out.

use std::mem::MaybeUninit;

/// What a kernel assumes about a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Nothing: only `unsafe` code reaches it.
    Raw,
    /// That nothing writes it.
    Shared,
    /// That only atomics reach it.
    Atomic,
    /// That nothing else reaches it.
    Unique,
}

#[derive(Clone, Copy)]
pub(super) struct Span {
    pub(super) start: u64,
    pub(super) end: u64,
    pub(super) access: Access,
    pub(super) param: usize,
}

/// The buffers so far. The first few lie in place, so that a launch allocates nothing.
pub(super) struct Spans {
    first: [MaybeUninit<Span>; 32],
    count: usize,
    rest: Vec<Span>,
}

impl Spans {
    #[inline]
    pub(super) fn new() -> Self {
        Self { first: [MaybeUninit::uninit(); _], count: 0, rest: Vec::new() }
    }

    /// Adds a span that is not empty, or returns the parameter of one that conflicts with it.
    #[inline(always)]
    pub(super) fn add(&mut self, new: Span) -> Result<(), usize> {
        if new.access == Access::Raw {
            return Ok(());
        }
        let conflicts = |old: &&Span| {
            (old.start < new.end && new.start < old.end)
                && (old.access != new.access || new.access == Access::Unique)
        };
        // SAFETY: `count` says how many have been written.
        let first = unsafe { self.first[..self.count].assume_init_ref() };
        if let Some(old) = first.iter().chain(&self.rest).find(conflicts) {
            return Err(old.param);
        }
        match self.first.get_mut(self.count) {
            Some(place) => (*place, self.count) = (MaybeUninit::new(new), self.count + 1),
            None => self.rest.push(new),
        }
        Ok(())
    }
}
