//! A strict PTX simulator: an interpreter that also checks what a GPU would not report.
//!
//! | Stage | Modules |
//! | --- | --- |
//! | Load | `image` and `cubin` unpack a fatbin, `syntax` parses declarations, `decode` lowers function bodies to `ir`, and `program` links them and places variables in `memory` |
//! | Run | `exec` schedules and interprets, on the registers of `lanes` and with the arithmetic of `numeric` |
//! | Check | `check` has the race detector, the other sanitizers' shadow state, and the counters |
//!
//! It follows the [PTX ISA](https://docs.nvidia.com/cuda/parallel-thread-execution/), and knows nothing of
//! the compiler that wrote the PTX. The stable interface is the driver API of `ptx-sim`, not this crate.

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
mod tensor_map;

pub use arch::{Arch, Resources};
pub use check::counters::Counters;
pub use check::heap::HeapDemand;
pub use check::line_counters::LineCounters;
pub use error::{LoadError, LoadErrorKind};
pub use exec::{Launch, Limits, Outcome};
pub use fault::{FaultKind, Report};
pub use memory::{AddressSpace, Allocation, MemoryKind};
pub use options::Options;
pub use program::{Kernel, Module, Parameter};
pub use syntax::ClusterRequirements;
pub use tensor_map::{Dimension, TensorMap};
