//! Finds threads that skip a barrier, as in `if (odd) __syncthreads(); out[i] = x;`.
//!
//! A barrier does not wait for threads that have exited, so an early return is allowed. But a thread that
//! skips an aligned barrier and runs the code after it breaks the PTX ISA's rule that all threads evaluate
//! its condition alike. The heuristic that tells the two apart is the exited thread's last store: the barrier
//! was skipped if that store post-dominates it. A skip is missed if no store follows it in the same function,
//! or if both are in one loop.

use crate::ir::{Function, Op, Site};
use crate::program::Module;

/// A thread that has exited since the block's last barrier, and its last store to memory that others can see.
#[derive(Clone, Copy)]
pub(crate) struct ExitedThread {
    pub thread: usize,
    pub store: Site,
}

impl ExitedThread {
    pub(crate) fn has_skipped(self, barrier: Site, module: &Module) -> bool {
        if self.store.routine != barrier.routine {
            return false;
        }
        let function = &module.routines[barrier.routine as usize].function;
        let (barrier, store) = (barrier.pc as usize, self.store.pc as usize);
        let before_store = reachable(function, barrier, store);
        let ends_there =
            |pc: usize| before_store[pc] && matches!(function.code[pc].op, Op::Return | Op::Exit);
        // The last test rules out a loop, where the store precedes the barrier as much as it follows it.
        before_store[store]
            && !(0..function.code.len()).any(ends_there)
            && !reachable(function, store, barrier)[barrier]
    }
}

/// The instructions that are reachable from `from` without passing through `stop`.
fn reachable(function: &Function, from: usize, stop: usize) -> Vec<bool> {
    let (mut seen, mut pending) = (vec![false; function.code.len()], vec![from]);
    while let Some(pc) = pending.pop() {
        if !std::mem::replace(&mut seen[pc], true) && pc != stop {
            pending.extend(function.targets(pc).iter().map(|&target| target as usize));
            pending.extend(function.falls_through(pc).then_some(pc + 1));
        }
    }
    seen
}
