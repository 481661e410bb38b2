//! Reduces runs of equal keys, by a scan that starts anew at each.

use ptx_device::prelude::*;
use ptx_device::{Closure, PlainCell};
use ptx_host::Shape;

use super::select;
use crate::device::chain::{Chain, ChainArgs, Links};
use crate::device::registers::{Registers, unrolled};
use crate::device::tile::Layout;
use crate::device::{THREADS, zeroed};
use crate::queue::Plan;
use crate::source::{Answer, Ask, Read};
use crate::{Element, Items, Selection, Source};

/// Of some neighbouring items: how many runs end among them, and the total of those after the last end.
type Runs<V> = (usize, V);

/// # Safety
///
/// `source` has `length` items. The chain is for `Runs<V>`, and has a tile for each block.
#[kernel(block = THREADS, dimensions = 1)]
#[allow(clippy::type_complexity, reason = "an alias would hide which buffers it takes")]
unsafe fn reduce_by_key<K: Element + PartialEq, V: Element>(
    (length, identity): (usize, V),
    chain: Chain,
    (output, count): (&[PlainCell<(K, V)>], &[PlainCell<usize>]),
    source: impl Fn(Ask) -> Answer<(K, V)>,
    op: impl Fn(V, V) -> V,
) {
    let (layout, number) = (const { Layout::of::<(K, V)>() }, chain.take_tile());
    let (tile, chunk) = (layout.tile(number, length), layout.chunk);
    // SAFETY: the caller answers for the items below the length.
    let items = unsafe {
        tile.load(&source, (zeroed(), identity, false), |item, (key, value)| {
            let next = tile.index(item) + 1;
            (key, value, next == length || source.item(next).0 != key)
        })
    };
    let chunks = Registers::from_fn(layout.rounds, |round| {
        let mut runs = (0, identity);
        unrolled(chunk, |item| {
            let (_, value, is_end) = items[round * chunk + item];
            runs = if is_end { (runs.0 + 1, identity) } else { (runs.0, op(runs.1, value)) };
        });
        runs
    });
    let combine = |a: Runs<V>, b: Runs<V>| (a.0.wrapping_add(b.0), if b.0 == 0 { op(a.1, b.1) } else { b.1 });
    // SAFETY: the caller answers for it.
    let before = unsafe { chain.prefixes(number, &chunks, (0, identity), &combine) };
    let (mut ended, mut total) = (0, identity);
    unrolled(layout.items(), |item| {
        if item % chunk == 0 {
            (ended, total) = before[item / chunk];
        }
        let (key, value, is_end) = items[item];
        total = op(total, value);
        if is_end {
            output.get(ended).inspect(|cell| cell.set((key, total)));
            (ended, total) = (ended.wrapping_add(1), identity);
        }
    });
    if let ([count], true) =
        (count, thread::index_in_block() == THREADS - 1 && number + 1 == thread::block_count())
    {
        count.set(ended);
    }
}

impl<K: Element + PartialEq, V: Element, S: Source<(K, V)>> Items<(K, V), S> {
    /// For each run of pairs with equal keys, its last key and what [`reduce`](Self::reduce) makes of its values.
    pub fn reduce_by_key<'a>(
        self,
        identity: V,
        op: impl Closure<Function: Fn(V, V) -> V> + 'a,
    ) -> Selection<'a, (K, V)>
    where
        S: 'a,
    {
        Selection::new("reduce_by_key", self.length, move |on, length, output, _, count| {
            let (mut plan, tiles) = (Plan::default(), Layout::of::<(K, V)>().tiles(length));
            let (links, room) = (Links::plan::<Runs<V>>(&mut plan, tiles), output.len());
            on.with(plan, |mut steps| {
                let chain = ChainArgs { links: &mut links.open(&mut steps)? };
                // SAFETY: the source has that length, and the links are planned for its tiles.
                let call =
                    unsafe { reduce_by_key((length, identity), chain, (output, count), self.source, op) };
                steps.launch(call, Shape::grid(tiles))?;
                select::check(&mut steps, count, length, [room, length])
            })
        })
    }
}
