//! Operations among the 32 lanes of a warp.
//!
//! Each waits until every lane of the warp that has not exited makes the same call. Lanes that have
//! exited, or that a small block never had, are *absent*: they take no part in a vote, a reduction or a
//! scan, and a shuffle from one gives `None`.
//!
//! ```
//! use ptx_device::warp;
//!
//! /// Where this lane's value goes, if only the kept ones are stored side by side.
//! fn compacted_position(keep: bool) -> Option<u32> {
//!     let kept_below = warp::ballot(keep) & ((1 << warp::lane()) - 1);
//!     keep.then(|| kept_below.count_ones())
//! }
//! ```
//!
//! Where the compiler sees that no lane can be absent, the tests for that cost nothing. It does where it knows
//! the size of a block, and every branch before the call goes the same way in all its threads.
//!
//! # Why this is sound
//!
//! Every instruction names all lanes of the warp or of the [`Group`], so no lane is outside its own mask. Lanes that disagree on
//! their calls can wait for ever, or get a value that was meant for another call. Only [`Plain`] values
//! travel, so that is a wrong number and nothing worse. The PTX manual has the rules for masks, as under
//! [`shfl.sync`](https://docs.nvidia.com/cuda/parallel-thread-execution/#data-movement-and-conversion-instructions-shfl-sync).

mod group;
mod lanes;

pub use self::group::Group;
pub(crate) use self::lanes::LaneMask;
use crate::builtins::on_device;
use crate::{Plain, thread};

/// The number of lanes in a warp.
pub const SIZE: usize = 32;

/// This thread's position in its warp.
///
/// ```
/// fn is_first_of_its_warp() -> bool {
///     ptx_device::warp::lane() == 0
/// }
/// ```
#[doc(alias = "laneid")]
#[inline(always)]
pub fn lane() -> usize {
    lane_id() as usize
}

/// This warp's position in its block.
///
/// ```
/// fn is_in_first_warp() -> bool {
///     ptx_device::warp::index() == 0
/// }
/// ```
#[inline(always)]
pub fn index() -> usize {
    (thread::index_in_block() as u32 / SIZE as u32) as usize
}

/// This lane's share of `0..count`: its own number, then every 32nd. Neighbours so read neighbouring elements.
///
/// ```
/// use ptx_device::warp;
///
/// fn dot(a: &[f32], b: &[f32]) -> f32 {
///     warp::reduce(warp::share(a.len()).map(|i| a[i] * b[i]).sum(), |a, b| a + b)
/// }
/// ```
#[inline(always)]
pub fn share(count: usize) -> impl Iterator<Item = usize> + Clone {
    Group::<SIZE>::share(count)
}

/// [`lane`] as a `u32`. LLVM would keep a `usize` in two registers, and compare both.
#[inline(always)]
pub(crate) fn lane_id() -> u32 {
    thread::index_in_block() as u32 % SIZE as u32
}

/// Waits for the other lanes, and orders the memory accesses before it with those after it.
///
/// ```
/// use core::sync::atomic::Ordering::Relaxed;
/// use ptx_device::atomic::{Atomic, Block};
///
/// fn count_together(counter: &Atomic<u32, Block>) -> u32 {
///     counter.fetch_add(1, Relaxed);
///     ptx_device::warp::sync();
///     counter.load(Relaxed)
/// }
/// ```
#[doc(alias = "__syncwarp", alias = "bar.warp.sync")]
#[inline(always)]
pub fn sync() {
    // SAFETY: see the module's header.
    on_device!([] unsafe { crate::builtins::own_asm!("bar.warp.sync -1;", options(nostack)) })
}

/// A bit for each lane whose `vote` is true. `ballot(true)` gives the lanes that are present.
///
/// ```
/// fn lanes_present() -> u32 {
///     ptx_device::warp::ballot(true).count_ones()
/// }
/// ```
#[doc(alias = "__ballot_sync", alias = "vote.sync")]
#[inline(always)]
pub fn ballot(vote: bool) -> u32 {
    Group::<SIZE>::ballot(vote)
}

/// Whether the `vote` of any lane is true.
///
/// ```
/// fn any_is_negative(value: f32) -> bool {
///     ptx_device::warp::any(value < 0.0)
/// }
/// ```
#[doc(alias = "__any_sync")]
#[inline(always)]
pub fn any(vote: bool) -> bool {
    ballot(vote) != 0
}

/// Whether the `vote` of every lane that is present is true.
///
/// ```
/// fn all_have_converged(error: f32) -> bool {
///     ptx_device::warp::all(error < 1e-6)
/// }
/// ```
#[doc(alias = "__all_sync")]
#[inline(always)]
pub fn all(vote: bool) -> bool {
    ballot(!vote) == 0
}

/// An integer that lanes can [match](match_any) on.
pub trait Key: sealed::Key {}

mod sealed {
    pub trait Key: Copy {
        fn bits(self) -> u64;
    }
}

macro_rules! key {
    ($($ty:ty),*) => {$(
        impl Key for $ty {}

        impl sealed::Key for $ty {
            #[inline(always)]
            fn bits(self) -> u64 {
                self as u64
            }
        }
    )*};
}

key!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);

/// The mask that `match.sync` returns in this mode, for a key of either width.
macro_rules! match_lanes {
    ($mode:literal, $key:ident: $ty:ty) => {{
        let bits = $key.bits();
        let lanes: u32 = on_device!([bits] {
            use crate::builtins::own_asm;
            let lanes;
            // SAFETY: see the module's header.
            unsafe {
                if size_of::<$ty>() <= 4 {
                    own_asm!(concat!("match.", $mode, ".sync.b32 {}, {}, -1;"), lateout(reg32) lanes, in(reg32) bits as u32, options(nostack));
                } else {
                    own_asm!(concat!("match.", $mode, ".sync.b64 {}, {}, -1;"), lateout(reg32) lanes, in(reg64) bits, options(nostack));
                }
            }
            lanes
        });
        lanes
    }};
}

/// A bit for each lane that has the same `key` as this one.
///
/// ```
/// use ptx_device::warp;
///
/// /// The first lane with each key learns how many have it.
/// fn multiplicity(key: u32) -> Option<u32> {
///     let peers = warp::match_any(key);
///     (peers.trailing_zeros() as usize == warp::lane()).then(|| peers.count_ones())
/// }
/// ```
#[doc(alias = "__match_any_sync", alias = "match.sync")]
#[inline(always)]
pub fn match_any<K: Key>(key: K) -> u32 {
    match_lanes!("any", key: K)
}

/// Whether every lane that is present has the same `key`.
///
/// ```
/// fn is_one_row(index: usize, width: usize) -> bool {
///     ptx_device::warp::match_all(index / width)
/// }
/// ```
#[doc(alias = "__match_all_sync")]
#[inline(always)]
pub fn match_all<K: Key>(key: K) -> bool {
    match_lanes!("all", key: K) != 0
}

/// The `value` of the lane `source`, if there is such a lane.
///
/// ```
/// fn broadcast(value: [f64; 3]) -> Option<[f64; 3]> {
///     ptx_device::warp::shuffle(value, 0)
/// }
/// ```
#[doc(alias = "__shfl_sync", alias = "shfl.sync")]
#[inline(always)]
pub fn shuffle<T: Plain + Copy>(value: T, source: usize) -> Option<T> {
    Group::<SIZE>::shuffle(value, source)
}

/// The `value` of the lane that is `distance` below this one, if there is such a lane.
///
/// ```
/// fn difference(value: i32) -> i32 {
///     value - ptx_device::warp::shuffle_up(value, 1).unwrap_or(0)
/// }
/// ```
#[doc(alias = "__shfl_up_sync")]
#[inline(always)]
pub fn shuffle_up<T: Plain + Copy>(value: T, distance: usize) -> Option<T> {
    Group::<SIZE>::shuffle_up(value, distance)
}

/// The `value` of the lane that is `distance` above this one, if there is such a lane.
///
/// ```
/// fn is_in_order(value: u32) -> bool {
///     ptx_device::warp::shuffle_down(value, 1).is_none_or(|next| value <= next)
/// }
/// ```
#[doc(alias = "__shfl_down_sync")]
#[inline(always)]
pub fn shuffle_down<T: Plain + Copy>(value: T, distance: usize) -> Option<T> {
    Group::<SIZE>::shuffle_down(value, distance)
}

/// The `value` of the lane `lane() ^ bits`, if there is such a lane.
///
/// ```
/// fn sum_of_pair(value: f32) -> f32 {
///     value + ptx_device::warp::shuffle_xor(value, 1).unwrap_or(0.0)
/// }
/// ```
#[doc(alias = "__shfl_xor_sync")]
#[inline(always)]
pub fn shuffle_xor<T: Plain + Copy>(value: T, bits: usize) -> Option<T> {
    Group::<SIZE>::shuffle_xor(value, bits)
}

/// Combines the values of all lanes, in their order, and gives each lane the result.
///
/// `combine` must be associative, and need not be commutative. The grouping depends only on which
/// lanes are present, so a sum of floats is the same in every run.
///
/// ```
/// fn range(value: f32) -> (f32, f32) {
///     ptx_device::warp::reduce((value, value), |a, b| (a.0.min(b.0), a.1.max(b.1)))
/// }
/// ```
#[inline(always)]
pub fn reduce<T: Plain + Copy>(value: T, combine: impl Fn(T, T) -> T) -> T {
    Group::<SIZE>::reduce(value, combine)
}

/// Combines the values of the lanes up to and including this one, as [`reduce`] does those of all.
///
/// ```
/// fn running_maximum(value: u32) -> u32 {
///     ptx_device::warp::scan(value, u32::max)
/// }
/// ```
#[inline(always)]
pub fn scan<T: Plain + Copy>(value: T, combine: impl Fn(T, T) -> T) -> T {
    Group::<SIZE>::scan(value, combine)
}

/// Combines `initial` and the values of the lanes before this one.
///
/// ```
/// fn offset_of_own_items(count: u32) -> u32 {
///     ptx_device::warp::exclusive_scan(count, 0, |a, b| a + b)
/// }
/// ```
#[inline(always)]
pub fn exclusive_scan<T: Plain + Copy>(value: T, initial: T, combine: impl Fn(T, T) -> T) -> T {
    Group::<SIZE>::exclusive_scan(value, initial, combine)
}
