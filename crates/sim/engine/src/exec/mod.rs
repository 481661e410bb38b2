//! x

mod executor;
mod instructions;
mod interpreter;
mod launch;
mod memory;
mod report;
mod scheduler;
mod state;

pub use self::launch::{Launch, Limits, Outcome};
