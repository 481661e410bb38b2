//! A strict PTX simulator.
//!
//! Text goes through `syntax` (declarations) and `decode` (function bodies, to the form in `ir`),
//! `program` links and places the result in `memory`, and `exec` runs it under the eyes of `check`.
//! This crate serves `ptx-sim`, whose driver API is the stable interface.

mod arch;
mod check;
mod cubin;
mod decode;
mod error;
mod exec;
mod fault;
pub mod image;
mod ir;
mod lanes;
mod memory;
mod numeric;
mod options;
mod parallel;
mod program;
mod syntax;

pub use arch::{Arch, Resources};
pub use check::counters::Counters;
pub use check::heap::HeapDemand;
pub use error::{LoadError, LoadErrorKind};
pub use exec::{Launch, Limits, Outcome};
pub use fault::{FaultKind, Report};
pub use memory::{AddressSpace, Allocation, MemoryKind};
pub use options::Options;
pub use program::{Kernel, Module, Parameter};
