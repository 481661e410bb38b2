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
//! Every instruction names all 32 lanes, so no lane is outside its own mask. Lanes that disagree on
//! their calls can wait for ever, or get a value that was meant for another call. Only [`Plain`] values
//! travel, so that is a wrong number and nothing worse. The PTX manual has the rules for masks, as under
//! [`shfl.sync`](https://docs.nvidia.com/cuda/parallel-thread-execution/#data-movement-and-conversion-instructions-shfl-sync).

use core::mem::MaybeUninit;

use crate::builtins::{all_threads_arrive, on_device};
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
    on_device!([] unsafe { core::arch::asm!("bar.warp.sync -1;", options(nostack)) })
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
    on_device!([vote] {
        let lanes;
        // SAFETY: see the module's header.
        unsafe {
            core::arch::asm!(
                "{{ .reg .pred vote; setp.ne.u32 vote, {1}, 0; vote.sync.ballot.b32 {0}, vote, -1; }}",
                lateout(reg32) lanes, in(reg32) u32::from(vote), options(nostack),
            );
        }
        lanes
    })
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
            use core::arch::asm;
            let lanes;
            // SAFETY: see the module's header.
            unsafe {
                if size_of::<$ty>() <= 4 {
                    asm!(concat!("match.", $mode, ".sync.b32 {}, {}, -1;"), lateout(reg32) lanes, in(reg32) bits as u32, options(nostack));
                } else {
                    asm!(concat!("match.", $mode, ".sync.b64 {}, {}, -1;"), lateout(reg32) lanes, in(reg64) bits, options(nostack));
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
    LaneMask::present().has(source).then_some(shfl::<T, INDEX>(value, source))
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
    let lanes = LaneMask::present();
    lane()
        .checked_sub(distance)
        .is_some_and(|source| lanes.has(source))
        .then_some(shfl::<T, UP>(value, distance))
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
    LaneMask::present().has(lane().saturating_add(distance)).then_some(shfl::<T, DOWN>(value, distance))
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
    LaneMask::present().has(lane() ^ bits).then_some(shfl::<T, XOR>(value, bits))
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
    LaneMask::present().reduce(value, &combine)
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
    LaneMask::present().scan(value, &combine)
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
    let lanes = LaneMask::present();
    lanes.previous(lanes.scan(value, &combine)).map_or(initial, |before| combine(initial, before))
}

/// A bit mask of the lanes that have not exited.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct LaneMask(u32);

impl LaneMask {
    const ALL: Self = Self(u32::MAX);

    #[inline(always)]
    fn present() -> Self {
        Self::new(all_threads_arrive())
    }

    #[inline(always)]
    pub(crate) fn new(all_threads_arrive: bool) -> Self {
        if all_threads_arrive && thread::count_in_block().is_multiple_of(SIZE) {
            Self::ALL
        } else {
            Self(ballot(true))
        }
    }

    #[inline(always)]
    fn has(self, lane: usize) -> bool {
        lane < SIZE && (self == Self::ALL || self.0 >> lane & 1 == 1)
    }

    /// True in one lane at most, even if the lanes took their masks at different times.
    #[inline(always)]
    pub(crate) fn is_highest_lane(self) -> bool {
        if self == Self::ALL { lane_id() == 31 } else { self.0 >> lane_id() == 1 }
    }

    #[inline(always)]
    pub(crate) fn reduce<T: Plain + Copy>(self, mut value: T, combine: &impl Fn(T, T) -> T) -> T {
        if self != Self::ALL {
            return shfl::<T, INDEX>(
                self.serial_scan(value, combine),
                self.0.checked_ilog2().unwrap_or(0) as usize,
            );
        }
        // A butterfly reduction.
        for level in 0..SIZE.ilog2() {
            crate::hint::unroll_fully();
            let other = shfl::<T, XOR>(value, 1 << level);
            let (low, high) = if lane_id() >> level & 1 == 0 { (value, other) } else { (other, value) };
            value = combine(low, high);
        }
        value
    }

    #[inline(always)]
    pub(crate) fn scan<T: Plain + Copy>(self, mut value: T, combine: &impl Fn(T, T) -> T) -> T {
        if self != Self::ALL {
            return self.serial_scan(value, combine);
        }
        // A Kogge-Stone scan.
        for level in 0..SIZE.ilog2() {
            crate::hint::unroll_fully();
            if let Some(below) = shuffle_up_converged(value, 1 << level) {
                value = combine(below, value);
            }
        }
        value
    }

    /// The scan of a partial warp, in which each live lane broadcasts its value in turn.
    #[inline(always)]
    fn serial_scan<T: Plain + Copy>(self, value: T, combine: &impl Fn(T, T) -> T) -> T {
        let (mut rest, mut result) = (self.0, value);
        while let Some(source) = rest.checked_ilog2() {
            crate::hint::unroll::<1>();
            rest ^= 1 << source;
            let shown = shfl::<T, INDEX>(value, source as usize);
            if source < lane_id() {
                result = combine(shown, result);
            }
        }
        result
    }

    /// The `value` of the nearest lane below this one.
    #[inline(always)]
    pub(crate) fn previous<T: Plain + Copy>(self, value: T) -> Option<T> {
        if self == Self::ALL {
            return shuffle_up_converged(value, 1);
        }
        let source = (self.0 & ((1 << lane_id()) - 1)).checked_ilog2();
        source.and(Some(shfl::<T, INDEX>(value, source.unwrap_or(0) as usize)))
    }
}

const INDEX: u8 = 0;
const UP: u8 = 1;
const DOWN: u8 = 2;
const XOR: u8 = 3;

/// The `value` of the lane that `MODE` and `operand` name. From an absent lane it is arbitrary.
#[inline(always)]
fn shfl<T: Plain + Copy, const MODE: u8>(value: T, operand: usize) -> T {
    map_words(value, |word| shfl_word::<MODE>(word, operand as u32))
}

/// [`shuffle_up`] in a whole warp, by less than its size. The shuffle itself says if there is such a lane.
#[inline(always)]
fn shuffle_up_converged<T: Plain + Copy>(value: T, distance: u32) -> Option<T> {
    // This initial value is used only for a zero-sized `T`.
    let mut is_there = lane_id() >= distance;
    let below = map_words(value, |word| {
        let (result, in_range): (u32, u32) = on_device!([word] {
            let (result, in_range);
            // SAFETY: see the module's header.
            unsafe {
                core::arch::asm!(
                    "{{ .reg .pred p; shfl.sync.up.b32 {0}|p, {2}, {3}, 0, -1; selp.u32 {1}, 1, 0, p; }}",
                    lateout(reg32) result, lateout(reg32) in_range, in(reg32) word, in(reg32) distance,
                    options(nostack),
                );
            }
            (result, in_range)
        });
        is_there = in_range != 0;
        result
    });
    is_there.then_some(below)
}

/// `shfl.sync` moves 32 bits, so a value travels word by word.
#[inline(always)]
fn map_words<T: Plain + Copy>(value: T, mut change: impl FnMut(MaybeUninit<u32>) -> u32) -> T {
    #[repr(C)]
    struct Words<T>(T, [u32; 0]);

    let mut words = MaybeUninit::<Words<T>>::zeroed();
    let first = words.as_mut_ptr().cast::<MaybeUninit<u32>>();
    // SAFETY: the value is at the start of whole words, and any bytes that replace it are a `T`.
    unsafe {
        first.cast::<T>().write(value);
        for index in 0..size_of::<Words<T>>() / 4 {
            crate::hint::unroll_fully();
            *first.add(index) = MaybeUninit::new(change(*first.add(index)));
        }
        first.cast::<T>().read()
    }
}

#[inline(always)]
fn shfl_word<const MODE: u8>(word: MaybeUninit<u32>, operand: u32) -> u32 {
    on_device!([word, operand] {
        let result;
        macro_rules! shuffle {
            ($mode:literal, $last_lane:literal) => {
                core::arch::asm!(
                    concat!("shfl.sync.", $mode, ".b32 {}, {}, {}, ", $last_lane, ", -1;"),
                    lateout(reg32) result, in(reg32) word, in(reg32) operand, options(nostack),
                )
            };
        }
        // SAFETY: see the module's header.
        unsafe {
            match MODE {
                INDEX => shuffle!("idx", 31),
                UP => shuffle!("up", 0),
                DOWN => shuffle!("down", 31),
                _ => shuffle!("bfly", 31),
            }
        }
        result
    })
}
