//! Shuffles, reductions and scans among the live lanes of a group.

use core::mem::MaybeUninit;

use super::{Group, SIZE, lane_id};
use crate::builtins::{all_threads_arrive, on_device};
use crate::{Plain, thread};

pub(super) const INDEX: u8 = 0;
pub(super) const UP: u8 = 1;
pub(super) const DOWN: u8 = 2;
pub(super) const XOR: u8 = 3;

/// An instruction whose last operand is a member mask. That of a whole warp is an immediate.
#[cfg(target_os = "cuda")]
macro_rules! with_members {
    ($members:expr, $before:expr, $after:literal, $($operands:tt)*) => {
        if const { LANES == SIZE } {
            crate::builtins::own_asm!(concat!($before, ", -1;", $after), $($operands)*, options(nostack))
        } else {
            crate::builtins::own_asm!(
                concat!($before, ", {members};", $after), $($operands)*, members = in(reg32) $members.0, options(nostack),
            )
        }
    };
}

/// The lanes of the warp that an instruction waits for, which are whole groups.
#[derive(Clone, Copy)]
pub(super) struct Members<const LANES: usize>(#[cfg_attr(not(target_os = "cuda"), expect(dead_code))] u32);

impl<const LANES: usize> Members<LANES> {
    /// A bit for each lane of a group.
    const GROUP: u32 = u32::MAX >> (SIZE - Group::<LANES>::SIZE);
    /// The segment mask of `shfl.sync`, which keeps a shuffle within its group.
    #[cfg(target_os = "cuda")]
    const SEGMENTS: usize = (SIZE - LANES) << 8;

    #[inline(always)]
    fn first_lane() -> u32 {
        if const { LANES == SIZE } { 0 } else { lane_id() & !(LANES as u32 - 1) }
    }

    #[inline(always)]
    pub(super) fn own() -> Self {
        Self(Self::GROUP << Self::first_lane())
    }

    #[inline(always)]
    pub(super) fn ballot(self, vote: bool) -> u32 {
        let lanes: u32 = on_device!([vote] {
            let lanes;
            // SAFETY: see the parent module's header.
            unsafe {
                with_members!(
                    self, "{{ .reg .pred vote; setp.ne.u32 vote, {1}, 0; vote.sync.ballot.b32 {0}, vote", " }}",
                    lateout(reg32) lanes, in(reg32) u32::from(vote)
                );
            }
            lanes
        });
        lanes >> Self::first_lane() & Self::GROUP
    }

    #[inline(always)]
    fn shfl_word<const MODE: u8>(self, word: MaybeUninit<u32>, operand: u32) -> u32 {
        on_device!([word, operand] {
            let result;
            macro_rules! shuffle {
                ($mode:literal, $last_lane:literal) => {
                    with_members!(
                        self, concat!("shfl.sync.", $mode, ".b32 {}, {}, {}, {}"), "",
                        lateout(reg32) result, in(reg32) word, in(reg32) operand, const Self::SEGMENTS | $last_lane
                    )
                };
            }
            // SAFETY: see the parent module's header.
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

    /// A shuffle up in a whole group, by less than its size. The shuffle itself says if there is such a lane.
    #[inline(always)]
    fn shuffle_up_converged<T: Plain + Copy>(self, value: T, distance: u32) -> Option<T> {
        // This initial value is used only for a zero-sized `T`.
        let mut is_there = Group::<LANES>::lane_id() >= distance;
        let below = map_words(value, |word| {
            let (result, in_range): (u32, u32) = on_device!([word] {
                let (result, in_range);
                // SAFETY: see the parent module's header.
                unsafe {
                    with_members!(
                        self, "{{ .reg .pred p; shfl.sync.up.b32 {0}|p, {2}, {3}, {4}", " selp.u32 {1}, 1, 0, p; }}",
                        lateout(reg32) result, lateout(reg32) in_range, in(reg32) word, in(reg32) distance,
                        const Self::SEGMENTS
                    );
                }
                (result, in_range)
            });
            is_there = in_range != 0;
            result
        });
        is_there.then_some(below)
    }
}

/// The lanes of a group that have not exited.
#[derive(Clone, Copy)]
pub(crate) struct LaneMask<const LANES: usize = SIZE> {
    /// A bit for each, from the group's first.
    live: u32,
    members: Members<LANES>,
}

impl<const LANES: usize> LaneMask<LANES> {
    #[inline(always)]
    pub(super) fn present() -> Self {
        Self::new(all_threads_arrive())
    }

    #[inline(always)]
    pub(crate) fn new(all_threads_arrive: bool) -> Self {
        let members = Members::own();
        if all_threads_arrive && thread::count_in_block().is_multiple_of(SIZE) {
            Self { live: Members::<LANES>::GROUP, members }
        } else {
            Self { live: members.ballot(true), members }
        }
    }

    #[inline(always)]
    fn is_whole(self) -> bool {
        self.live == Members::<LANES>::GROUP
    }

    #[inline(always)]
    pub(super) fn has(self, lane: usize) -> bool {
        lane < LANES && (self.is_whole() || self.live >> lane & 1 == 1)
    }

    /// True in one lane at most, even if the lanes took their masks at different times.
    #[inline(always)]
    pub(crate) fn is_highest_lane(self) -> bool {
        let lane = Group::<LANES>::lane_id();
        if self.is_whole() { lane == LANES as u32 - 1 } else { self.live >> lane == 1 }
    }

    /// The `value` of the lane that `MODE` and `operand` name. From an absent lane it is arbitrary.
    #[inline(always)]
    pub(super) fn shfl<T: Plain + Copy, const MODE: u8>(self, value: T, operand: usize) -> T {
        map_words(value, |word| self.members.shfl_word::<MODE>(word, operand as u32))
    }

    #[inline(always)]
    pub(crate) fn reduce<T: Plain + Copy>(self, mut value: T, combine: &impl Fn(T, T) -> T) -> T {
        if !self.is_whole() {
            let highest = self.live.checked_ilog2().unwrap_or(0) as usize;
            return self.shfl::<T, INDEX>(self.serial_scan(value, combine), highest);
        }
        // A butterfly reduction.
        for level in 0..const { LANES.ilog2() } {
            crate::hint::unroll_fully();
            let other = self.shfl::<T, XOR>(value, 1 << level);
            let (low, high) = if lane_id() >> level & 1 == 0 { (value, other) } else { (other, value) };
            value = combine(low, high);
        }
        value
    }

    #[inline(always)]
    pub(crate) fn scan<T: Plain + Copy>(self, mut value: T, combine: &impl Fn(T, T) -> T) -> T {
        if !self.is_whole() {
            return self.serial_scan(value, combine);
        }
        // A Kogge-Stone scan.
        for level in 0..const { LANES.ilog2() } {
            crate::hint::unroll_fully();
            if let Some(below) = self.members.shuffle_up_converged(value, 1 << level) {
                value = combine(below, value);
            }
        }
        value
    }

    /// The scan of a partial group, in which each live lane broadcasts its value in turn.
    #[inline(always)]
    fn serial_scan<T: Plain + Copy>(self, value: T, combine: &impl Fn(T, T) -> T) -> T {
        let (mut rest, mut result) = (self.live, value);
        while let Some(source) = rest.checked_ilog2() {
            crate::hint::unroll::<1>();
            rest ^= 1 << source;
            let shown = self.shfl::<T, INDEX>(value, source as usize);
            if source < Group::<LANES>::lane_id() {
                result = combine(shown, result);
            }
        }
        result
    }

    /// The `value` of the nearest lane below this one.
    #[inline(always)]
    pub(crate) fn previous<T: Plain + Copy>(self, value: T) -> Option<T> {
        if self.is_whole() {
            return self.members.shuffle_up_converged(value, 1);
        }
        let source = (self.live & ((1 << Group::<LANES>::lane_id()) - 1)).checked_ilog2();
        source.and(Some(self.shfl::<T, INDEX>(value, source.unwrap_or(0) as usize)))
    }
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
