//! Finds threads that go round a barrier, as in `if (odd) __syncthreads(); out[i] = x;`.
//!
//! A barrier does not wait for threads that have exited, so an early return is allowed. A thread that skips
//! an aligned barrier and does the work after it breaks the manual's rule that all evaluate its condition
//! alike. What tells the two apart here is its last store: one that the waiting threads must also come to.

use crate::ir::{Function, Op, Site};
use crate::program::Module;

/// A thread that has exited since the block's last barrier, and its last store to memory that others can see.
#[derive(Clone, Copy)]
pub(crate) struct Leaver {
    pub thread: usize,
    pub store: Site,
}

impl Leaver {
    pub(crate) fn went_round(self, barrier: Site, module: &Module) -> bool {
        if self.store.routine != barrier.routine {
            return false;
        }
        let function = &module.routines[barrier.routine as usize].function;
        let (barrier, store) = (barrier.pc as usize, self.store.pc as usize);
        let before_store = reachable(function, barrier, store);
        let ends_there =
            |pc: usize| before_store[pc] && matches!(function.code[pc].op, Op::Return | Op::Exit);
        // In a loop the store comes before the barrier as much as after it.
        before_store[store]
            && !(0..function.code.len()).any(ends_there)
            && !reachable(function, store, barrier)[barrier]
    }
}

/// The instructions that control can come to from `from`, without going on past `stop`.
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
