//! x

pub(super) mod block;
pub(super) mod grid;
pub(super) mod warp;
pub(super) mod worker;
