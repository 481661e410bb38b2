//! Files, processes and the CUDA driver, for the other crates of rustc_codegen_ptx. Any release may change it.

pub mod arguments;
pub mod atomic_write;
pub mod device;
pub mod driver;
pub mod files;
pub mod process;

/// A failure is a message for the user.
pub type Result<T = ()> = std::result::Result<T, String>;
