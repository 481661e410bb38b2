//! Forms that mean the same, and from which `ptxas` makes better code.

pub(crate) mod comparisons;
pub(crate) mod descriptor;
pub(crate) mod products;
