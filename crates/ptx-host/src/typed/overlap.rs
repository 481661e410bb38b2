//! Finds the arguments of a launch that overlap. cudarc's traits are safe to implement, so a borrow does not rule it out.

use std::ops::Range;

/// What a kernel assumes about a buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Access {
    /// Nothing: only `unsafe` code reaches it.
    #[default]
    Raw,
    /// That nothing writes it.
    Shared,
    /// That only atomics reach it.
    Atomic,
    /// That nothing else reaches it.
    Unique,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Span {
    pub(super) bytes: Range<u64>,
    pub(super) access: Access,
    pub(super) param: usize,
}

/// The buffers so far. The first few lie in place, so that a launch allocates nothing.
#[derive(Default)]
pub(super) struct Spans {
    first: [Span; 16],
    count: usize,
    rest: Vec<Span>,
}

impl Spans {
    /// Adds a span that is not empty, or returns the parameter of one that conflicts with it.
    #[inline]
    pub(super) fn add(&mut self, new: Span) -> Result<(), usize> {
        if new.access == Access::Raw {
            return Ok(());
        }
        let conflicts = |old: &&Span| {
            (old.bytes.start < new.bytes.end && new.bytes.start < old.bytes.end)
                && (old.access != new.access || new.access == Access::Unique)
        };
        if let Some(old) = self.first[..self.count].iter().chain(&self.rest).find(conflicts) {
            return Err(old.param);
        }
        match self.first.get_mut(self.count) {
            Some(place) => (*place, self.count) = (new, self.count + 1),
            None => self.rest.push(new),
        }
        Ok(())
    }
}
