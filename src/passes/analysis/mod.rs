//! Facts about the IR that several passes need.

pub(crate) mod alignment;
pub(crate) mod call_graph;
pub(crate) mod cfg;
pub(crate) mod conditions;
pub(crate) mod facts;
pub(crate) mod indices;
pub(crate) mod induction;
pub(crate) mod lockstep;
pub(crate) mod may_wait;
pub(crate) mod parameters;
pub(crate) mod ranges;
pub(crate) mod reachability;
pub(crate) mod symbolic;
pub(crate) mod uniformity;
