//! Unrolling and strength reduction.

pub(crate) mod selects;
pub(crate) mod step_by;
pub(crate) mod strides;
pub(crate) mod unrolling;

/// LLVM's passes that move each loop's test to its latch, and leave its checks as they were written.
pub(super) const ROTATE: &str = "instcombine<no-verify-fixpoint>,early-cse,correlated-propagation,\
    loop-mssa(licm<no-allowspeculation>,loop-rotate),instcombine<no-verify-fixpoint>,simplifycfg";
