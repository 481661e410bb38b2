//! Running totals, in one pass over memory.

use ptx_device::prelude::*;
use ptx_device::{Closure, PlainCell};
use ptx_host::Shape;

use crate::device::THREADS;
use crate::device::chain::{Chain, ChainArgs, Links};
use crate::device::registers::{Registers, unrolled};
use crate::device::tile::Layout;
use crate::queue::Plan;
use crate::source::{Answer, Ask};
use crate::{Element, Items, Sequence, Source};

/// # Safety
///
/// `source` has an item for each element of `output`. The chain is for `T`, and has a tile for each block.
#[kernel(block = THREADS, dimensions = 1)]
unsafe fn scan<T: Element, const IS_INCLUSIVE: bool>(
    identity: T,
    chain: Chain,
    output: &[PlainCell<T>],
    source: impl Fn(Ask) -> Answer<T>,
    op: impl Fn(T, T) -> T,
) {
    let (layout, number) = (const { Layout::of::<T>() }, chain.take_tile());
    let (tile, chunk) = (layout.tile(number, output.len()), layout.chunk);
    // SAFETY: the caller answers for it.
    unsafe {
        let mut items = tile.load(&source, identity, |_, item| item);
        unrolled(layout.items(), |item| {
            if item % chunk != 0 {
                items[item] = op(items[item - 1], items[item]);
            }
        });
        let chunks = Registers::from_fn(layout.rounds, |round| items[(round + 1) * chunk - 1]);
        let before = chain.prefixes(number, &chunks, identity, &op);
        let totals = Registers::from_fn(layout.items(), |item| match (IS_INCLUSIVE, item % chunk) {
            (true, _) => op(before[item / chunk], items[item]),
            (false, 0) => before[item / chunk],
            (false, _) => op(before[item / chunk], items[item - 1]),
        });
        tile.store(&totals, output);
    }
}

impl<T: Element, S: Source<T>> Items<T, S> {
    /// For each item, what [`reduce`](Self::reduce) makes of those up to and including it.
    #[doc(alias = "inclusive_scan", alias = "prefix_sum", alias = "cumsum")]
    pub fn scan<'a>(self, identity: T, op: impl Closure<Function: Fn(T, T) -> T> + 'a) -> Sequence<'a, T>
    where
        S: 'a,
    {
        self.running::<true>("scan", identity, op)
    }

    /// For each item, what [`reduce`](Self::reduce) makes of those before it.
    pub fn exclusive_scan<'a>(
        self,
        identity: T,
        op: impl Closure<Function: Fn(T, T) -> T> + 'a,
    ) -> Sequence<'a, T>
    where
        S: 'a,
    {
        self.running::<false>("exclusive_scan", identity, op)
    }

    fn running<'a, const IS_INCLUSIVE: bool>(
        self,
        algorithm: &'static str,
        identity: T,
        op: impl Closure<Function: Fn(T, T) -> T> + 'a,
    ) -> Sequence<'a, T>
    where
        S: 'a,
    {
        Sequence::new(algorithm, self.length, None, move |on, length, output| {
            let (mut plan, tiles) = (Plan::default(), Layout::of::<T>().tiles(length));
            let links = Links::plan::<T>(&mut plan, tiles);
            on.with(plan, |mut steps| {
                let chain = ChainArgs { links: &mut links.open(&mut steps)? };
                // SAFETY: the job has compared the lengths, and the links are planned for these tiles.
                let call = unsafe { scan::<T, IS_INCLUSIVE>(identity, chain, output, self.source, op) };
                steps.launch(call, Shape::grid(tiles))
            })
        })
    }
}
