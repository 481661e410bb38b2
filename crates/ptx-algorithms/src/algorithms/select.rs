//! Keeps some of the items, in their order, in one pass over memory.

use ptx_device::prelude::*;
use ptx_device::views::Single;
use ptx_device::{Closure, PlainCell, closure};
use ptx_host::{Error, Shape};

use crate::device::chain::{Chain, ChainArgs, Links};
use crate::device::registers::unrolled;
use crate::device::tile::Layout;
use crate::device::{THREADS, of_lane, staging, zeroed};
use crate::job::Output;
use crate::queue::{Plan, Steps};
use crate::source::{Answer, Ask, Read};
use crate::{Element, Items, Partition, Selection, Source};

/// `keep` is given each item.
const FILTER: u8 = 0;
/// The others go to a second buffer.
const PARTITION: u8 = 1;
/// `keep` is also given the item before.
const DEDUP: u8 = 2;

/// What has no room in its buffer is left out, which [`check_room_for_selection`] then reports.
///
/// # Safety
///
/// `source` has `length` items. The chain is for a `usize`, and has a tile for each block.
#[kernel(block = THREADS, dimensions = 1)]
#[allow(clippy::type_complexity, reason = "an alias would hide which buffers it takes")]
unsafe fn select<T: Element, const MODE: u8>(
    length: usize,
    chain: Chain,
    (kept, rest, count): (&[PlainCell<T>], Option<&[PlainCell<T>]>, &[PlainCell<usize>]),
    source: impl Fn(Ask) -> Answer<T>,
    keep: impl Fn(Option<&T>, &T) -> bool,
) {
    let (layout, number) = (const { Layout::of::<T>() }, chain.take_tile());
    let (tile, chunk) = (layout.tile(number, length), layout.chunk);
    let (mut previous, padding) = (None, (zeroed::<T>(), false));
    // SAFETY: the caller answers for these items, and so for those before them.
    let items = unsafe {
        tile.load(&source, padding, |item, value| {
            if MODE == DEDUP && item % chunk == 0 {
                previous = tile.index(item).checked_sub(1).map(|index| source.item(index));
            }
            (value, keep(previous.replace(value).as_ref(), &value))
        })
    };

    // A warp keeps at most 128 items of a round, so one word has a count for each of the four.
    let mut own = 0u32;
    unrolled(layout.items(), |item| own += u32::from(items[item].1) << (item / chunk * 8));
    let running = warp::scan(own, |a, b| a + b);
    let (lanes, rounds) = ((running - own).to_le_bytes(), of_lane(running, warp::SIZE - 1).to_le_bytes());
    let in_warp = rounds.into_iter().map(u32::from).sum::<u32>() as usize;
    // SAFETY: the caller answers for it.
    let totals = unsafe { chain.totals(number, in_warp, 0, &usize::wrapping_add) };
    let (in_tile, mut start) = (totals.tile as u32, totals.earlier_warps as u32);

    // The kept items gather at the start of the stage, so that their stores are coalesced, and the rest follow.
    let (stage, _) = staging::cells::<T, T, { 64 * THREADS }, THREADS>(layout.size());
    unrolled(layout.rounds, |round| {
        let mut rank = start + u32::from(lanes[round]);
        unrolled(chunk, |item| {
            let (place, (value, is_kept)) = (tile.place(round * chunk + item), items[round * chunk + item]);
            if is_kept || MODE == PARTITION {
                let at = if is_kept { rank } else { place.wrapping_sub(rank).wrapping_add(in_tile) };
                stage[at as usize % layout.size()].set(value);
            }
            rank += u32::from(is_kept);
        });
        start += u32::from(rounds[round]);
    });
    block::sync();
    let store = |from: u32, count: u32, output: &[PlainCell<T>], start: usize| {
        let output = output.get(start..).unwrap_or_default();
        let count = output.len().min(count as usize) as u32;
        unrolled(layout.items(), |item| {
            let at = item * THREADS + thread::index_in_block();
            if (at as u32) < count {
                // SAFETY: the count is at most the length.
                unsafe { output.get_unchecked(at) }.set(stage[(from as usize + at) % layout.size()].get());
            }
        });
    };
    store(0, in_tile, kept, totals.earlier_tiles);
    if let (PARTITION, Some(rest)) = (MODE, rest) {
        store(
            in_tile,
            tile.length.wrapping_sub(in_tile),
            rest,
            tile.start.wrapping_sub(totals.earlier_tiles),
        );
    }
    if let ([count], true) = (count, thread::index_in_block() == 0 && number + 1 == thread::block_count()) {
        count.set(totals.earlier_tiles + totals.tile);
    }
}

/// It is a kernel of its own, since a kernel that can panic must look for that at every barrier.
#[kernel]
#[allow(
    clippy::extra_unused_type_parameters,
    reason = "only the programs that filter compile a generic kernel"
)]
fn check_room_for_selection<T>(count: Single<usize>, length: usize, [room, room_for_rest]: [usize; 2]) {
    if let Some(&mut count) = count.own() {
        assert!(count <= room, "the output has {} elements, and the result has {}", { room }, { count });
        let rest = length.saturating_sub(count);
        assert!(rest <= room_for_rest, "`rest` has {} elements, and the result has {}", { room_for_rest }, {
            rest
        });
    }
}

/// Queues a panic for a result that did not fit, unless all `length` items would.
pub(crate) fn check(
    steps: &mut Steps,
    count: Output<usize>,
    length: usize,
    rooms: [usize; 2],
) -> Result<(), Error> {
    if rooms.iter().all(|&room| room >= length) {
        Ok(())
    } else {
        steps.launch(check_room_for_selection::<()>(count, length, rooms), 1)
    }
}

impl<T: Element, S: Source<T>> Items<T, S> {
    /// The items for which `keep` is true.
    #[doc(alias = "copy_if", alias = "select", alias = "compact")]
    pub fn filter<'a>(self, keep: impl Closure<Function: Fn(&T) -> bool> + 'a) -> Selection<'a, T>
    where
        S: 'a,
    {
        self.selection::<FILTER>("filter", by_itself(keep))
    }

    /// The items for which `keep` is true, and the rest.
    pub fn partition<'a>(self, keep: impl Closure<Function: Fn(&T) -> bool> + 'a) -> Partition<'a, T>
    where
        S: 'a,
    {
        Partition(self.selection::<PARTITION>("partition", by_itself(keep)))
    }

    /// The first of each run of equal items.
    #[doc(alias = "unique")]
    pub fn dedup<'a>(self) -> Selection<'a, T>
    where
        S: 'a,
        T: PartialEq,
    {
        self.dedup_by(equal())
    }

    /// Leaves out each item that `same` finds equal to the one before it, which is its first argument.
    pub fn dedup_by<'a>(self, same: impl Closure<Function: Fn(&T, &T) -> bool> + 'a) -> Selection<'a, T>
    where
        S: 'a,
    {
        self.selection::<DEDUP>("dedup", by_difference(same))
    }

    fn selection<'a, const MODE: u8>(
        self,
        algorithm: &'static str,
        keep: impl Closure<Function: Fn(Option<&T>, &T) -> bool> + 'a,
    ) -> Selection<'a, T>
    where
        S: 'a,
    {
        Selection::new(algorithm, self.length, move |on, length, kept, rest, count| {
            let (mut plan, tiles) = (Plan::default(), Layout::of::<T>().tiles(length));
            let links = Links::plan::<usize>(&mut plan, tiles);
            let rooms = [kept.len(), rest.as_ref().map_or(length, |rest| rest.len())];
            on.with(plan, |mut steps| {
                let chain = ChainArgs { links: &mut links.open(&mut steps)? };
                let outputs = (kept as _, rest.map(|rest| rest as _), &mut *count as _);
                // SAFETY: the source has that length, and the links are planned for its tiles.
                let launch = unsafe { select::<T, MODE>(length, chain, outputs, self.source, keep) };
                steps.launch(launch, Shape::grid(tiles))?;
                check(&mut steps, count, length, rooms)
            })
        })
    }
}

fn equal<T: PartialEq>() -> impl Closure<Function: Fn(&T, &T) -> bool> {
    closure!(|a: &T, b: &T| a == b)
}

fn by_itself<T>(
    keep: impl Closure<Function: Fn(&T) -> bool>,
) -> impl Closure<Function: Fn(Option<&T>, &T) -> bool> {
    closure!([keep] |_: Option<&T>, item: &T| keep(item))
}

fn by_difference<T>(
    same: impl Closure<Function: Fn(&T, &T) -> bool>,
) -> impl Closure<Function: Fn(Option<&T>, &T) -> bool> {
    closure!([same] |previous: Option<&T>, item: &T| !previous.is_some_and(|previous| same(previous, item)))
}
