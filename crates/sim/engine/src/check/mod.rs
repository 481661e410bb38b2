//! The sanitizers' state and analyses, and the counters. `exec` feeds them; none of them runs code.

mod clock;
pub(crate) mod counters;
pub(crate) mod dataflow;
pub(crate) mod heap;
pub(crate) mod in_flight;
pub(crate) mod line_counters;
pub(crate) mod livelock;
pub(crate) mod race;
pub(crate) mod shadow;
pub(crate) mod skipped_barrier;
pub(crate) mod taint;
