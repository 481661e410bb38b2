//! The state of a running launch, at each level of the thread hierarchy.

pub(super) mod block;
pub(super) mod grid;
pub(super) mod warp;
pub(super) mod worker;
