//! Operations among the threads of a block.
//!
//! Each waits until every thread of the block that has not exited makes the same call. Threads that
//! have exited take no part in a vote, a reduction or a scan. Their order is that of
//! [`thread::index_in_block`].
//!
//! ```
//! use ptx_device::block;
//!
//! /// Scales the threads' values so that they add up to one.
//! fn normalize(value: f32) -> f32 {
//!     value / block::reduce(value, |a, b| a + b)
//! }
//! ```
//!
//! # Why this is sound
//!
//! Reductions and scans pass the result of each warp through shared memory, and have one barrier for
//! that. They use it as a [shared buffer](mod@crate::shared) does: a slot is written only in the barrier's
//! writing phase, by one lane, and none of the user's code runs in between. Threads that disagree on
//! their calls can panic, wait for ever, or read a slot that nobody wrote, which is a [`Plain`] value.

use crate::barrier::Barrier;
use crate::builtins::{all_threads_arrive, on_device};
use crate::striped::Stripe;
use crate::warp::{self, LaneMask};
use crate::{Plain, shared, thread};

const MAX_WARPS: usize = 32;

/// Waits for the other threads, and orders the memory accesses before it with those after it.
///
/// A [shared buffer](mod@crate::shared) has a barrier of its own. This one is for cells, atomics and raw pointers.
///
/// ```
/// use core::sync::atomic::Ordering::Relaxed;
/// use ptx_device::atomic::{Atomic, Block};
///
/// fn largest(value: u32, zeroed: &Atomic<u32, Block>) -> u32 {
///     zeroed.fetch_max(value, Relaxed);
///     ptx_device::block::sync();
///     zeroed.load(Relaxed)
/// }
/// ```
#[doc(alias = "__syncthreads", alias = "barrier.sync")]
#[inline(always)]
#[track_caller]
pub fn sync() {
    Barrier::general().sync();
}

/// The number of threads whose `vote` is true. It also does what [`sync`] does.
///
/// ```
/// fn threads_alive() -> usize {
///     ptx_device::block::count(true)
/// }
/// ```
#[doc(alias = "__syncthreads_count", alias = "barrier.red")]
#[inline(always)]
#[track_caller]
pub fn count(vote: bool) -> usize {
    Barrier::numbered(vote_barrier()).count(vote) as usize
}

/// Whether the `vote` of any thread is true. It also does what [`sync`] does.
///
/// ```
/// fn needs_another_round(changed: bool) -> bool {
///     ptx_device::block::any(changed)
/// }
/// ```
#[doc(alias = "__syncthreads_or")]
#[inline(always)]
#[track_caller]
pub fn any(vote: bool) -> bool {
    count(vote) != 0
}

/// Whether the `vote` of every live thread is true. It also does what [`sync`] does.
///
/// ```
/// fn is_all_zero(value: u32) -> bool {
///     ptx_device::block::all(value == 0)
/// }
/// ```
#[doc(alias = "__syncthreads_and")]
#[inline(always)]
#[track_caller]
pub fn all(vote: bool) -> bool {
    count(!vote) == 0
}

/// Combines the values of all threads, in their order, and gives each thread the result.
///
/// `combine` must be associative, and need not be commutative. The grouping depends only on which
/// threads are alive, so a sum of floats is the same in every run.
///
/// ```
/// use ptx_device::{block, thread};
///
/// /// The least value, and the index of the first thread that has it.
/// fn least(value: f32) -> (f32, usize) {
///     block::reduce((value, thread::index_in_block()), |a, b| if b.0 < a.0 { b } else { a })
/// }
/// ```
#[inline(always)]
#[track_caller]
pub fn reduce<T: Plain + Copy>(value: T, combine: impl Fn(T, T) -> T) -> T {
    let all_arrive = all_threads_arrive();
    let lanes: LaneMask = LaneMask::new(all_arrive);
    let totals = WarpTotals::gather(lanes.reduce(value, &combine), lanes, all_arrive);
    if totals.present == u32::MAX {
        return (1..warps()).map(|warp| totals.slot(warp)).fold(totals.slot(0), combine);
    }
    let (mut total, mut rest) = (totals.slot(totals.present.trailing_zeros() as usize), totals.present);
    loop {
        crate::hint::unroll::<1>();
        rest &= rest.wrapping_sub(1);
        if rest == 0 {
            return total;
        }
        total = combine(total, totals.slot(rest.trailing_zeros() as usize));
    }
}

/// Combines the values of the threads up to and including this one, as [`reduce`] does those of all.
///
/// ```
/// fn running_total(value: u64) -> u64 {
///     ptx_device::block::scan(value, |a, b| a + b)
/// }
/// ```
#[inline(always)]
#[track_caller]
pub fn scan<T: Plain + Copy>(value: T, combine: impl Fn(T, T) -> T) -> T {
    let all_arrive = all_threads_arrive();
    let lanes: LaneMask = LaneMask::new(all_arrive);
    let in_warp = lanes.scan(value, &combine);
    WarpTotals::gather(in_warp, lanes, all_arrive)
        .of_lower_warps()
        .rfold(in_warp, |sum, before| combine(before, sum))
}

/// Combines `initial` and the values of the threads before this one.
///
/// ```
/// fn offset_of_own_items(count: u32) -> u32 {
///     ptx_device::block::exclusive_scan(count, 0, |a, b| a + b)
/// }
/// ```
#[inline(always)]
#[track_caller]
pub fn exclusive_scan<T: Plain + Copy>(value: T, initial: T, combine: impl Fn(T, T) -> T) -> T {
    let all_arrive = all_threads_arrive();
    let lanes: LaneMask = LaneMask::new(all_arrive);
    let in_warp = lanes.scan(value, &combine);
    let previous = lanes.previous(in_warp);
    let start = WarpTotals::gather(in_warp, lanes, all_arrive).of_lower_warps().fold(initial, &combine);
    previous.map_or(start, |previous| combine(start, previous))
}

/// This thread's share of `0..count`: its index in the block, then every [`thread::count_in_block`]-th.
#[inline(always)]
pub fn share(count: usize) -> impl Iterator<Item = usize> + Clone {
    crate::striped::share(thread::index_in_block(), count, thread::count_in_block())
}

/// Calls `visit` with this thread's share of the pairs of a butterfly step, and the index of the first of each.
///
/// The pairs are the elements `i` and `i + distance`, for each `i` that lacks the bit `distance`. So each step deals
/// [cells](crate::cell) out to the threads in another way, and needs a [`sync`] before the next.
///
/// ```
/// use ptx_device::{PlainCell, block};
///
/// fn walsh_hadamard(cells: &[PlainCell<f32>; 512]) {
///     for level in 0..9 {
///         block::for_each_pair(cells, 1 << level, |_, [low, high]| {
///             let (a, b) = (low.get(), high.get());
///             low.set(a + b);
///             high.set(a - b);
///         });
///         block::sync();
///     }
/// }
/// ```
///
/// # Panics
///
/// Unless `distance` is a power of two, twice of which divides the length, and that is below 2^32.
#[inline(always)]
#[track_caller]
pub fn for_each_pair<T>(elements: &[T], distance: usize, mut visit: impl FnMut(usize, [&T; 2])) {
    let length = u32::try_from(elements.len()).expect("there are too many elements for a block");
    let fits =
        distance.is_power_of_two() && length.is_multiple_of(2) && (length / 2) as usize & (distance - 1) == 0;
    assert!(
        fits,
        "{length} elements have no pairs at a distance of {distance}",
        length = { length },
        distance = { distance }
    );
    let mut stripe = Stripe::FIRST;
    while stripe.starts_below(elements.len() / 2) {
        if stripe.position() < elements.len() / 2 {
            let (pair, distance) = (stripe.position() as u32, distance as u32);
            let low = pair + (pair & distance.wrapping_neg());
            // SAFETY: the pair is in one of the runs of twice the distance, of which the slice is made.
            visit(low as usize, unsafe {
                [elements.get_unchecked(low as usize), elements.get_unchecked((low + distance) as usize)]
            });
        }
        stripe = stripe.next();
    }
}

#[inline(always)]
fn warps() -> usize {
    thread::count_in_block().div_ceil(warp::SIZE)
}

#[inline(never)]
fn vote_barrier() -> u32 {
    on_device!([] crate::builtins::__ptx_new_barrier())
}

#[inline(never)]
fn reduction_barrier() -> u32 {
    on_device!([] crate::builtins::__ptx_new_barrier())
}

/// The partial result of each live warp, in shared memory.
#[derive(Clone, Copy)]
struct WarpTotals<T> {
    slots: *const T,
    /// A bit mask of the live warps.
    present: u32,
}

impl<T: Plain + Copy> WarpTotals<T> {
    /// Stores the `value` of each warp's highest live lane, and waits for the block.
    #[inline(always)]
    #[track_caller]
    fn gather(value: T, lanes: LaneMask, all_arrive: bool) -> Self {
        let slots = shared::raw::site::<Self, [T; MAX_WARPS]>().cast::<T>();
        let barrier = Barrier::numbered(reduction_barrier());
        if barrier.set_reading(true) {
            barrier.sync();
        }
        if lanes.is_highest_lane() {
            // SAFETY: see the module's header.
            unsafe { slots.add(warp::index()).write(value) };
        }
        if all_arrive {
            // All threads take this branch, so `barrier.sync` is not mixed with `barrier.red`.
            barrier.sync();
            return Self { slots, present: u32::MAX };
        }
        let alive = barrier.count(true) as usize;
        // A whole warp can have exited only if as many threads are missing as the last, smallest warp has.
        let has_all_warps = thread::count_in_block() - alive <= (thread::count_in_block() - 1) % warp::SIZE;
        Self { slots, present: if has_all_warps { u32::MAX } else { live_warps() } }
    }

    #[inline(always)]
    fn slot(self, warp: usize) -> T {
        // SAFETY: the slot exists, and see the module's header.
        unsafe { self.slots.add(warp % MAX_WARPS).read() }
    }

    #[inline(always)]
    fn of(self, warp: usize) -> Option<T> {
        (self.present == u32::MAX || self.present >> warp & 1 == 1).then(|| self.slot(warp))
    }

    /// The totals of the warps below this one. The trip count is the same in every warp, so the loop can be unrolled.
    #[inline(always)]
    fn of_lower_warps(self) -> impl DoubleEndedIterator<Item = T> {
        // `ptxas` turns the bits of a mask into predicates all at once, where comparisons take one each.
        // This is `u32::MAX << own`, some of whose bits LLVM would turn back into comparisons.
        let own = warp::index() as u32;
        let later: u32 =
            on_device!([own] crate::builtins::pure!("bmsk.clamp.b32 {}, {}, 32;", reg32, reg32 own));
        (0..warps() - 1).filter_map(move |warp| self.of(warp).filter(|_| later >> warp & 1 == 0))
    }
}

/// Finds which warps of the block have not exited.
#[inline(always)]
#[track_caller]
fn live_warps() -> u32 {
    let mut present = 0;
    for warp in 0..warps() {
        crate::hint::unroll::<1>();
        present |= u32::from(any(warp == warp::index())) << warp;
    }
    present
}
