//! Finds the arguments of a launch that overlap. cudarc's traits are safe to implement, so a borrow does not rule it out.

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

impl Span {
    /// An empty span has `end` zero.
    #[inline(always)]
    pub(super) fn conflicts_with(&self, other: &Self) -> bool {
        (other.start < self.end && self.start < other.end)
            && (self.access != other.access || self.access == Access::Unique)
            && ![self.access, other.access].contains(&Access::Raw)
    }
}
