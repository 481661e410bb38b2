//! Optional passes. Skipping one may make a kernel slower, and changes no result.

pub(crate) mod bounds_checks;
pub(crate) mod fusion;
pub(crate) mod idioms;
pub(crate) mod inlining;
pub(crate) mod loops;
pub(crate) mod memory;
pub(crate) mod ptxas;
pub(crate) mod size;
pub(crate) mod specialize;
