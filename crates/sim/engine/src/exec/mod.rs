//! Runs a launch, by interpreting each instruction for all the converged lanes of a warp at once (SIMT).
//!
//! The modules are layers. Each uses only those below it, also where it adds methods to their types.
//!
//! | Layer | Job |
//! | --- | --- |
//! | `scheduler` | Picks the block, the warp and the group of lanes to run next, and releases barriers |
//! | `interpreter` | The dispatch loop, which runs one group |
//! | `instructions` | Atomics, calls, warp operations and the other instructions that are not arithmetic |
//! | `memory` | Address translation, loads and stores, and their instrumentation |
//! | `report` | Thread names and backtraces for faults |
//! | `executor` | The state that one warp's instructions can reach |
//! | `state` | The grid, its workers, blocks and warps |
//! | `launch` | The request and its outcome |

mod executor;
mod instructions;
mod interpreter;
mod launch;
mod memory;
mod report;
mod scheduler;
mod state;

pub use self::launch::{Launch, Limits, Outcome};
