//! The stages of a pipeline in dynamic shared memory, and their mbarriers.
//!
//! Each stage has two. The phase of `full` ends when its copies have landed, and that of `empty` when every consumer's
//! warp has read it, in all blocks of the cluster.

use core::marker::PhantomData;

use super::tile::address;
use super::{WARPGROUP, has_wgmma};
use crate::builtins::{needs_sm, on_device};
use crate::{block, cluster, shared, thread, warp};

/// The barriers come first, and keep the stages aligned.
pub(super) const HEADER: usize = 1024;
const EMPTY: u32 = 512;
pub(super) const MOST_STAGES: usize = 64;

/// An instruction on barriers or tiles. It is not marked as this crate's, so that a panic traps: nothing else would stop
/// the threads that wait at an mbarrier, nor the copies in flight.
macro_rules! instruction {
    ($text:expr $(, $operand:expr)*) => {
        $crate::builtins::on_device!([] core::arch::asm!($text, $(in(reg32) $operand,)* options(nostack)), else {
            $(let _: u32 = $operand;)*
            $crate::pipeline::ring::on_host()
        })
    };
}
pub(super) use instruction;

/// # Safety
///
/// None: it stands in for an instruction, which needs `unsafe`.
#[cfg(not(target_os = "cuda"))]
pub(super) unsafe fn on_host() {
    crate::device_only()
}

/// One thread's place in the ring.
pub(super) struct Ring<S> {
    start: *mut u8,
    stages: u32,
    pub(super) stage: u32,
    /// Of the number of times that it has gone round.
    parity: u32,
    marker: PhantomData<S>,
}

/// The blocks that fill each other's stages.
#[inline(always)]
pub(super) fn coupled_blocks() -> u32 {
    if has_wgmma() { cluster::size() as u32 } else { 1 }
}

/// Each monomorphization is one user of dynamic shared memory, so rustc must not inline it.
#[inline(never)]
fn site<S>() -> *mut u8 {
    let _ = PhantomData::<S>;
    on_device!([] crate::builtins::__ptx_dynamic_shared(1, HEADER as u32))
}

impl<S> Ring<S> {
    /// # Safety
    ///
    /// All threads of the cluster make this call, once.
    #[inline(always)]
    #[track_caller]
    pub(super) unsafe fn new(most: u32) -> Self {
        needs_sm!(80, "a pipeline");
        let room = (shared::raw::dynamic().len().saturating_sub(HEADER) / size_of::<S>()) as u32;
        let stages = if has_wgmma() { most } else { most.min(room) };
        assert!((1..=room).contains(&stages), "the launch has too little shared memory for the pipeline");
        let ring = Self { start: site::<S>(), stages, stage: 0, parity: 0, marker: PhantomData };
        let own = thread::index_in_block() as u32;
        if own < stages {
            let writers = if has_wgmma() { 1 } else { WARPGROUP as u32 };
            let readers = ((thread::count_in_block() - WARPGROUP) / warp::SIZE) as u32 * coupled_blocks();
            let full = address(ring.start) + 8 * own;
            // SAFETY: these are words of the header, which no thread uses before the barrier below.
            unsafe {
                instruction!("mbarrier.init.shared.b64 [{}], {};", full, writers);
                instruction!("mbarrier.init.shared.b64 [{}], {};", full + EMPTY, readers);
                if has_wgmma() {
                    instruction!("fence.proxy.async.shared::cta;");
                }
            }
        }
        if has_wgmma() {
            cluster::sync()
        } else {
            block::sync()
        }
        ring
    }

    #[inline(always)]
    pub(super) fn stages(&self) -> u32 {
        self.stages
    }

    #[inline(always)]
    pub(super) fn tiles(&self) -> *const S {
        self.start.wrapping_add(HEADER + self.stage as usize * size_of::<S>()).cast()
    }

    #[inline(always)]
    pub(super) fn full(&self) -> u32 {
        address(self.start) + 8 * self.stage
    }

    /// The `empty` barrier of stage 0, in the block of `rank`.
    #[inline(always)]
    pub(super) fn first_empty(&self, rank: u32) -> u32 {
        let own = address(self.start) + EMPTY;
        if !has_wgmma() {
            return own;
        }
        on_device!([rank] crate::builtins::pure!("mapa.shared::cluster.u32 {0}, {1}, {2};", reg32, reg32 own, reg32 rank))
    }

    #[inline(always)]
    pub(super) fn advance(&mut self) {
        let wraps = self.stage + 1 == self.stages;
        (self.stage, self.parity) = (if wraps { 0 } else { self.stage + 1 }, self.parity ^ u32::from(wraps));
    }

    #[inline(always)]
    pub(super) fn wait_until_full(&self) {
        wait(self.full(), self.parity);
    }

    /// A new barrier counts as having ended a phase of parity 1, so the first round waits for nothing.
    #[inline(always)]
    pub(super) fn wait_until_empty(&self) {
        wait(self.full() + EMPTY, self.parity ^ 1);
    }
}

#[inline(always)]
#[allow(named_asm_labels, reason = "braces make the label local")]
fn wait(barrier: u32, parity: u32) {
    macro_rules! spin {
        ($test:literal) => {
            instruction!(
                concat!(
                    "{{ .reg .pred over; AGAIN: mbarrier.",
                    $test,
                    ".parity.shared.b64 over, [{}], {}; @!over bra AGAIN; }}"
                ),
                barrier,
                parity
            )
        };
    }
    // SAFETY: `Ring::new` has made the barrier.
    unsafe { if has_wgmma() { spin!("try_wait") } else { spin!("test_wait") } }
}
