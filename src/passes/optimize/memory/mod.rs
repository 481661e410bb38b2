//! Addresses, state spaces and the width of accesses.

pub(crate) mod addresses;
pub(crate) mod alignment;
pub(crate) mod copies;
pub(crate) mod global_pointers;
pub(crate) mod invariant_loads;
pub(crate) mod views;
