//! Launches of `#[kernel]` functions, whose arguments the compiler has checked.

mod bind;
mod buffers;
mod call;
mod capture;
mod constant;
mod embedded;
mod entry;
mod executable;
mod failure;
mod graph;
mod instances;
mod launch;
mod nodes;
mod overlap;
mod queue;
mod runtime;
mod slot;
mod specialized;
mod tensor_map;
mod wake;

pub use self::bind::{Binder, pointer_to};
pub use self::buffers::{Buffers, Visitor};
pub use self::call::{Arguments, KernelCall, Submit, call};
pub use self::capture::{Capture, Untracked};
pub use self::constant::set_constant;
pub use self::embedded::Embedded;
pub use self::entry::Entry;
pub use self::failure::{ErrorValue, Returned};
pub use self::graph::{Graph, Replay};
pub use self::instances::{Instance, register};
pub use self::launch::{Launch, Waiting, synchronize};
pub use self::overlap::Access;
pub use self::runtime::has_failure;
pub(crate) use self::runtime::{reserved_stack, set_seed};
pub use self::tensor_map::TensorLayout;
