//! A barrier for all threads of a launch.

use core::marker::PhantomData;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use crate::atomic::Atomic;
use crate::builtins::on_device;
use crate::layout::Fingerprint;
use crate::{__bind, Param, block, thread};

/// A kernel's parameter that lets its blocks wait for each other. The host passes `()` for it.
///
/// It makes the launch a cooperative one, which is refused unless the device can run all blocks at once.
///
/// ```no_run
/// use core::sync::atomic::Ordering::Relaxed;
/// use ptx_device::prelude::*;
/// # static PTX_MODULE: ptx_host::Embedded = ptx_host::Embedded::new(b"", "");
///
/// #[kernel]
/// pub fn normalize(grid: Grid, total: &Atomic<f32>, values: Elements<f32>) {
///     let value = values.own().map(|(_, value)| value);
///     total.fetch_add(value.as_deref().copied().unwrap_or(0.0), Relaxed);
///     grid.sync();
///     if let Some(value) = value {
///         *value /= total.load(Relaxed);
///     }
/// }
///
/// fn main() -> Result<(), ptx_host::Error> {
///     let stream = ptx_host::Device::open(0)?.stream();
///     let (mut total, mut values) = (stream.alloc_zeros(1)?, stream.clone_htod(&[1.0; 1000])?);
///     normalize((), &mut total, &mut values).run(&stream, 1000)
/// }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Grid<'a>(PhantomData<&'a ()>);

/// What the blocks together add to the counter at one barrier. It flips the top bit and leaves the rest zero,
/// so this is a sense-reversing barrier that needs no reset.
const SENSE_BIT: u32 = 1 << 31;

impl Grid<'_> {
    /// Waits until every block has made this call, and orders all memory accesses before it with those
    /// after it.
    ///
    /// Single threads may have exited. If all threads of a block have, the others wait for ever.
    #[doc(alias = "grid_group", alias = "this_grid")]
    #[inline(always)]
    #[track_caller]
    pub fn sync(self) {
        let own = thread::index_in_block();
        let is_whole = block::count(true) == thread::count_in_block();
        if own == if is_whole { 0 } else { block::reduce(own as u32, u32::min) as usize } {
            let others = thread::block_count() as u32 - 1;
            let counter = counter();
            let before =
                counter.fetch_add(if thread::block_index() == 0 { SENSE_BIT - others } else { 1 }, AcqRel);
            while (counter.load(Acquire) ^ before) & SENSE_BIT == 0 {}
        }
        block::sync();
    }
}

#[inline(always)]
fn counter<'a>() -> &'a Atomic<u32> {
    let control: u64 = on_device!([] crate::builtins::__ptx_get_control());
    assert!(control != 0, "the launcher has given the kernel no control block, which `Grid` needs");
    let control = control as *mut ptx_abi::launch::Control;
    // SAFETY: the control block outlives the launch, and these words are only used atomically.
    let [stopping, counter] = unsafe {
        [&raw mut (*control).stopping, &raw mut (*control).grid_barrier].map(|word| Atomic::from_ptr(word))
    };
    // An earlier launch with this control block may have left the counter halfway. Its panic is the one reported.
    assert!(stopping.load(Relaxed) == 0, "another thread has panicked");
    counter
}

// SAFETY: it has no bytes, and only a cooperative launch gets one.
unsafe impl Param for Grid<'_> {
    const LAYOUT: u64 = Fingerprint::of::<Self>("grid").0;
    type Scoped<'a> = Grid<'a>;
    __bind!(<'a> |_: (), binder| -> () {
        binder.require_cooperative();
        Ok(())
    });
}
