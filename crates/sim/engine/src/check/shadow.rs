//! Sparse shadow memory, with one value for each 4-byte word.

use rustc_hash::FxHashMap;

const PAGE_WORDS: u64 = 64;

#[derive(Default)]
pub(crate) struct Shadow<T> {
    pages: FxHashMap<u64, Box<[T]>>,
}

impl<T: Default> Shadow<T> {
    pub(crate) fn word(&mut self, word: u64) -> &mut T {
        let page = self
            .pages
            .entry(word / PAGE_WORDS)
            .or_insert_with(|| (0..PAGE_WORDS).map(|_| T::default()).collect());
        &mut page[(word % PAGE_WORDS) as usize]
    }
}

/// Splits the byte mask `bytes` at `address` into word indices, each with its 4-bit mask.
pub(crate) fn words(address: u64, bytes: u32) -> impl Iterator<Item = (u64, u8)> {
    let bytes = u64::from(bytes) << (address % 4);
    let count = (64 - bytes.leading_zeros()).div_ceil(4);
    (0..u64::from(count))
        .map(move |index| (address / 4 + index, (bytes >> (4 * index)) as u8 & 0xf))
        .filter(|word| word.1 != 0)
}
