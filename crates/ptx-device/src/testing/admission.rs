//! Runs as many device tests at once as the device has room for.
//!
//! Each test's process takes memory for its context, and for a stack in every thread that the device can
//! hold. Only the driver knows how much. So all tests may start, and one that finds no room waits its
//! turn and tries again, with fewer beside it from then on.

use std::sync::{Condvar, Mutex, PoisonError};

struct Load {
    running: usize,
    limit: usize,
}

static LOAD: Mutex<Load> = Mutex::new(Load { running: 0, limit: usize::MAX });
static ENDED: Condvar = Condvar::new();

/// Repeats `attempt` until it finds room, or has failed to with the device to itself.
pub(super) fn run<T>(mut attempt: impl FnMut() -> T, lacked_resources: impl Fn(&T) -> bool) -> T {
    let lock = || LOAD.lock().unwrap_or_else(PoisonError::into_inner);
    loop {
        let mut load = ENDED
            .wait_while(lock(), |load| load.running >= load.limit)
            .unwrap_or_else(PoisonError::into_inner);
        load.running += 1;
        let is_alone = load.limit == 1;
        drop(load);

        let outcome = attempt();
        let mut load = lock();
        load.running -= 1;
        ENDED.notify_all();
        if is_alone || !lacked_resources(&outcome) {
            return outcome;
        }
        load.limit = load.limit.min(load.running).max(1);
    }
}
