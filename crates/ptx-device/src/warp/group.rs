//! The operations of a warp, among fewer lanes.

use super::lane_id;
use super::lanes::{DOWN, INDEX, LaneMask, Members, UP, XOR};
use crate::Plain;

/// The `LANES` neighbouring lanes that the caller is among. `LANES` is a power of two, and at most 32.
///
/// Each function is that of [the module](super), with lanes numbered from the group's first. Groups do not wait for
/// each other.
///
/// ```
/// use ptx_device::warp::Group;
///
/// /// Eight lanes work on each short row.
/// fn sum_of_row(row: &[f32]) -> f32 {
///     Group::<8>::reduce(Group::<8>::share(row.len()).map(|x| row[x]).sum(), |a, b| a + b)
/// }
/// ```
#[doc(alias = "tiled_partition", alias = "thread_block_tile")]
pub enum Group<const LANES: usize> {}

impl<const LANES: usize> Group<LANES> {
    /// The number of lanes.
    pub const SIZE: usize = {
        assert!(LANES.is_power_of_two() && LANES <= super::SIZE, "a group has 1, 2, 4, 8, 16 or 32 lanes");
        LANES
    };

    /// This thread's position in its group.
    #[inline(always)]
    pub fn lane() -> usize {
        Self::lane_id() as usize
    }

    #[inline(always)]
    pub(super) fn lane_id() -> u32 {
        lane_id() % Self::SIZE as u32
    }

    /// See [`share`](super::share).
    #[inline(always)]
    pub fn share(count: usize) -> impl Iterator<Item = usize> + Clone {
        crate::striped::share(Self::lane(), count, LANES)
    }

    /// See [`ballot`](super::ballot).
    #[inline(always)]
    pub fn ballot(vote: bool) -> u32 {
        Members::<LANES>::own().ballot(vote)
    }

    /// See [`shuffle`](super::shuffle).
    #[inline(always)]
    pub fn shuffle<T: Plain + Copy>(value: T, source: usize) -> Option<T> {
        let lanes = LaneMask::<LANES>::present();
        lanes.has(source).then_some(lanes.shfl::<T, INDEX>(value, source))
    }

    /// See [`shuffle_up`](super::shuffle_up).
    #[inline(always)]
    pub fn shuffle_up<T: Plain + Copy>(value: T, distance: usize) -> Option<T> {
        let lanes = LaneMask::<LANES>::present();
        let is_there = Self::lane().checked_sub(distance).is_some_and(|source| lanes.has(source));
        is_there.then_some(lanes.shfl::<T, UP>(value, distance))
    }

    /// See [`shuffle_down`](super::shuffle_down).
    #[inline(always)]
    pub fn shuffle_down<T: Plain + Copy>(value: T, distance: usize) -> Option<T> {
        let lanes = LaneMask::<LANES>::present();
        lanes.has(Self::lane().saturating_add(distance)).then_some(lanes.shfl::<T, DOWN>(value, distance))
    }

    /// See [`shuffle_xor`](super::shuffle_xor).
    #[inline(always)]
    pub fn shuffle_xor<T: Plain + Copy>(value: T, bits: usize) -> Option<T> {
        let lanes = LaneMask::<LANES>::present();
        lanes.has(Self::lane() ^ bits).then_some(lanes.shfl::<T, XOR>(value, bits))
    }

    /// See [`reduce`](super::reduce).
    #[inline(always)]
    pub fn reduce<T: Plain + Copy>(value: T, combine: impl Fn(T, T) -> T) -> T {
        LaneMask::<LANES>::present().reduce(value, &combine)
    }

    /// See [`scan`](super::scan).
    #[inline(always)]
    pub fn scan<T: Plain + Copy>(value: T, combine: impl Fn(T, T) -> T) -> T {
        LaneMask::<LANES>::present().scan(value, &combine)
    }

    /// See [`exclusive_scan`](super::exclusive_scan).
    #[inline(always)]
    pub fn exclusive_scan<T: Plain + Copy>(value: T, initial: T, combine: impl Fn(T, T) -> T) -> T {
        let lanes = LaneMask::<LANES>::present();
        lanes.previous(lanes.scan(value, &combine)).map_or(initial, |before| combine(initial, before))
    }
}
