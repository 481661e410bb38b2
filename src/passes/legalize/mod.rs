//! Required passes, which rewrite what LLVM or `ptxas` would get wrong.

pub(crate) mod acquire_loads;
pub(crate) mod aliasing;
pub(crate) mod atomics;
pub(crate) mod coherent_loads;
pub(crate) mod constant_addresses;
pub(crate) mod copies;
pub(crate) mod debug_registers;
pub(crate) mod nan_payloads;
pub(crate) mod narrow_indices;
pub(crate) mod variables;
