//! A block's sixteen named barriers, and each thread's state for those that guard shared buffers.
//!
//! Every barrier here is the form without `.aligned`, so threads may reach it from different
//! instructions. It completes once each thread of the block has either reached it or exited. Hence
//! all live threads have always passed one barrier equally often, which is what shared buffers rely on.
//!
//! The hardware counts warps, and would take lanes that name different barriers for one arrival. So the lanes
//! compare their numbers first, unless the link proves that they agree.
//!
//! The [PTX manual] says that exited threads release a barrier. We also assume that their writes to
//! shared memory are complete by then, which the manual does not say outright.
//!
//! [PTX manual]: https://docs.nvidia.com/cuda/parallel-thread-execution/#parallel-synchronization-and-communication-instructions-bar

use core::cell::Cell;

use crate::builtins::on_device;
use crate::warp;

#[derive(Clone, Copy)]
pub(crate) struct Barrier(u32);

impl Barrier {
    /// The barrier of `block::sync`. It guards no shared buffer, so any code may use it.
    #[inline(always)]
    pub(crate) fn general() -> Self {
        Self(on_device!([] crate::builtins::__ptx_general_barrier()))
    }

    /// Takes the result of `__ptx_new_barrier`.
    #[inline(always)]
    pub(crate) fn numbered(number: u32) -> Self {
        Self(number)
    }

    #[inline(always)]
    #[track_caller]
    pub(crate) fn sync(self) {
        let number = self.warp_uniform_id();
        // SAFETY: the link gave the number, and the whole warp names it.
        on_device!([number] unsafe { crate::builtins::__ptx_barrier_sync(number) })
    }

    /// `barrier.red.popc`: waits, and counts the threads whose `vote` is true. PTX forbids mixing it with
    /// [`Self::sync`] in one phase of a barrier.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn count(self, vote: bool) -> u32 {
        let number = self.warp_uniform_id();
        // SAFETY: the link gave the number, and the whole warp names it.
        on_device!([number, vote] unsafe { crate::builtins::__ptx_barrier_count(number, vote.into()) })
    }

    /// The barrier's number, after a `match.all.sync` has shown that all live lanes of the warp name the same.
    #[inline(always)]
    #[track_caller]
    fn warp_uniform_id(self) -> u32 {
        if on_device!([] crate::builtins::__ptx_barriers_may_differ()) {
            assert!(warp::match_all(self.0), "the threads of a warp wait at different barriers");
        }
        self.0
    }

    /// Sets whether this thread has a handle to the barrier's buffer, and returns the old flag.
    #[inline(always)]
    pub(crate) fn set_claimed(self, claimed: bool) -> bool {
        replace_flag(self.0, claimed)
    }

    /// Sets this thread's phase bit, which is true after an odd number of arrivals, and returns the old one.
    #[inline(always)]
    pub(crate) fn set_reading(self, reading: bool) -> bool {
        replace_flag(self.0 + 16, reading)
    }
}

/// Two bits for each barrier, on the stack of a kernel's entry. Inlining leaves nothing of them.
pub type Flags = Cell<u32>;

#[inline(always)]
fn replace_flag(bit: u32, value: bool) -> bool {
    let flags: *const Flags = on_device!([] crate::builtins::__ptx_get_barrier_flags().cast());
    // SAFETY: it is null, or what this thread's entry installed.
    let flags = unsafe { flags.as_ref() }.expect("only a `#[kernel]` can use shared memory safely");
    let mask = 1u32.wrapping_shl(bit);
    flags.replace(flags.get() & !mask | if value { mask } else { 0 }) & mask != 0
}
