//! The items that one block handles at a time, and which thread has which.
//!
//! Each warp has a run of the tile, which it reads in rounds. In a round each lane has a chunk of neighbouring items, so
//! that the warp's loads are coalesced and as wide as can be.

use ptx_device::{PlainCell, hint, thread, warp};

use super::registers::{Registers, unrolled};
use super::{WARPS, wide};
use crate::Element;
use crate::source::Read;

#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub(crate) warps: usize,
    pub(crate) rounds: usize,
    pub(crate) chunk: usize,
}

impl Layout {
    /// A thread has at most 16 items, and 64 bytes unless one item has more.
    pub(crate) const fn of<T>() -> Self {
        let (rounds, chunk) = match size_of::<T>() {
            ..=4 => (4, 4),
            5..=8 => (4, 2),
            9..=16 => (4, 1),
            17..=32 => (2, 1),
            _ => (1, 1),
        };
        Self { warps: WARPS, rounds, chunk }
    }

    /// How many items a thread has.
    pub(crate) const fn items(self) -> usize {
        self.rounds * self.chunk
    }

    /// How many a tile has.
    pub(crate) const fn size(self) -> usize {
        self.warps * warp::SIZE * self.items()
    }

    /// Even no items have a tile, which stores the result.
    pub(crate) fn tiles(self, length: usize) -> usize {
        length.div_ceil(self.size()).max(1)
    }

    /// The tile with this number, of a chain with `length` items.
    #[inline(always)]
    pub(crate) fn tile(self, number: usize, length: usize) -> Tile {
        let start = number.wrapping_mul(self.size());
        Tile { layout: self, start, length: length.saturating_sub(start).min(self.size()) as u32 }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Tile {
    layout: Layout,
    pub(crate) start: usize,
    /// How many of its places have an item.
    pub(crate) length: u32,
}

impl Tile {
    /// The place in the tile of this thread's first item.
    #[inline(always)]
    fn first(self) -> u32 {
        ((warp::index() * self.layout.rounds * warp::SIZE + warp::lane()) * self.layout.chunk) as u32
    }

    /// How far another of its items is from that, which is a constant.
    #[inline(always)]
    fn distance(self, item: usize) -> usize {
        item / self.layout.chunk * warp::SIZE * self.layout.chunk + item % self.layout.chunk
    }

    #[inline(always)]
    pub(crate) fn place(self, item: usize) -> u32 {
        self.first() + self.distance(item) as u32
    }

    #[inline(always)]
    pub(crate) fn index(self, item: usize) -> usize {
        self.start + self.first() as usize + self.distance(item)
    }

    #[inline(always)]
    fn has(self, item: usize) -> bool {
        (self.distance(item) as i32) < self.length as i32 - self.first() as i32
    }

    #[inline(always)]
    fn is_full(self) -> bool {
        self.length as usize == self.layout.size()
    }

    /// What `inspect` makes of each of this thread's items and its number, and `padding` for those that the tile lacks.
    ///
    /// # Safety
    ///
    /// The tile is of a chain no longer than `source`.
    #[inline(always)]
    pub(crate) unsafe fn load<T: Copy, U: Copy>(
        self,
        source: &impl Read<T>,
        padding: U,
        mut inspect: impl FnMut(usize, T) -> U,
    ) -> Registers<U> {
        let count = self.layout.items();
        // SAFETY: the caller answers for the places that have an item.
        unsafe {
            if let Some(items) = self.load_whole(source) {
                return Registers::from_fn(count, |item| inspect(item, items[item]));
            }
            Registers::from_fn(count, |item| {
                if self.has(item) { inspect(item, source.item(self.index(item))) } else { padding }
            })
        }
    }

    /// Calls `visit` with each of this thread's items, in order.
    ///
    /// # Safety
    ///
    /// As for [`Self::load`].
    #[inline(always)]
    unsafe fn for_each<T: Copy>(self, source: &impl Read<T>, mut visit: impl FnMut(T)) {
        // SAFETY: the caller answers for the places that have an item.
        unsafe {
            if let Some(items) = self.load_whole(source) {
                return unrolled(items.len(), |item| visit(items[item]));
            }
            for round in 0..self.layout.rounds {
                hint::unroll::<1>();
                let first = round * self.layout.chunk;
                unrolled(self.layout.chunk, |item| {
                    if self.has(first + item) {
                        visit(source.item(self.index(first + item)));
                    }
                });
            }
        }
    }

    /// This thread's items, if they can be loaded with no test, and as widely as they lie.
    #[inline(always)]
    unsafe fn load_whole<T: Copy>(self, source: &impl Read<T>) -> Option<Registers<T>> {
        let is_wide = self.layout.chunk * size_of::<T>() > align_of::<T>();
        if !self.is_full() || is_wide && !source.is_aligned() {
            return None;
        }
        // SAFETY: every place has an item, which the caller answers for.
        let items = Registers::from_fn(self.layout.items(), |item| unsafe { source.item(self.index(item)) });
        wide::end();
        Some(items)
    }

    /// Stores this thread's items at their indices.
    ///
    /// # Safety
    ///
    /// The tile is of a chain no longer than `output`.
    #[inline(always)]
    pub(crate) unsafe fn store<T: Element>(self, values: &[T], output: &[PlainCell<T>]) {
        // SAFETY: the caller answers for the places that have an item.
        let store = |item: usize| unsafe { &*output.as_ptr().add(self.index(item)) }.set(values[item]);
        if self.is_full() && wide::is_aligned(output.as_ptr().addr()) {
            unrolled(self.layout.items(), store);
            wide::end();
        } else {
            unrolled(self.layout.items(), |item| {
                if self.has(item) {
                    store(item);
                }
            });
        }
    }
}

/// Calls `visit` with each item that this thread has of the tiles of its block, which takes every so many.
///
/// # Safety
///
/// `source` has `length` items.
#[inline(always)]
pub(crate) unsafe fn for_each_item<T: Copy>(length: usize, source: &impl Read<T>, mut visit: impl FnMut(T)) {
    let layout = const { Layout::of::<T>() };
    let mut number = thread::block_index();
    while number < length.div_ceil(layout.size()) {
        // SAFETY: the caller answers for it.
        unsafe { layout.tile(number, length).for_each(source, &mut visit) };
        number += thread::block_count();
    }
}
