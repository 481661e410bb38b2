//! The state and the analyses behind the checks and counters.

mod clock;
pub(crate) mod counters;
pub(crate) mod dataflow;
pub(crate) mod heap;
pub(crate) mod livelock;
pub(crate) mod race;
pub(crate) mod shadow;
pub(crate) mod skipped_barrier;
pub(crate) mod taint;
