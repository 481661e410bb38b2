//! Tiles that one warpgroup loads into shared memory while the others multiply earlier ones.
//!
//! A warpgroup is four warps. On sm_90a the loads are copies by tensor map and the products are `wgmma`. On any other
//! architecture from sm_80 on, the same code takes `cp.async` and `mma`. `docs/hopper.md` has a whole kernel.
//!
//! # Why this is sound
//!
//! - Only the [`Producer`] writes a stage, all of it at once, so the bytes that a barrier expects are those that come.
//! - Only a [`Consumer`] reads one, in a closure that runs after the copies have landed and before the stage is freed.
//! - Tiles are read by the tensor cores alone, as numbers, so no value in Rust depends on their being valid.
//! - No product is in flight while other code can reach its sums.
//! - The producer ends only when every stage has been freed, so no copy or signal goes to a block that has exited.
//! - A panic traps, which stops the copies too.
//!
//! What is left is the contract of [`Pipeline::run`]. `wgmma` is undefined unless 128 threads execute it together, and
//! to check that would take a barrier in each step.

mod ring;
mod sums;
mod tensor_map;
mod tile;

use core::marker::PhantomData;
use core::mem::offset_of;

use self::ring::{HEADER, MOST_STAGES, Ring, coupled_blocks, instruction};
pub use self::sums::{Held, Sums};
use self::tensor_map::Filling;
pub use self::tensor_map::{Source, TensorMap};
use self::tile::address;
pub use self::tile::{Swizzled, Tile};
use crate::builtins::{is_constant, on_device};
use crate::layout::Fingerprint;
use crate::matrix::Element;
use crate::{__bind, DeviceCopy, Param, cluster, thread, warp};

/// The threads of a warpgroup.
pub const WARPGROUP: usize = 4 * warp::SIZE;

#[inline(always)]
fn has_wgmma() -> bool {
    on_device!([] crate::builtins::__ptx_has_wgmma())
}

/// What one step of a pipeline holds: a [`Swizzled`] tile, or a tuple of two to four.
pub trait Stage: sealed::Stage {}

mod sealed {
    pub trait Stage: 'static {
        type Sources<'a>;
        const BYTES: u32;

        /// # Safety
        ///
        /// As for `Source::load`, with the stage's address.
        unsafe fn load(sources: Self::Sources<'_>, to: u32, filling: super::Filling);
    }
}

impl<S: sealed::Stage> Stage for S {}

impl<T: Element + DeviceCopy, const W: usize, const H: usize, const TRANSPOSED: bool> sealed::Stage
    for Swizzled<T, W, H, TRANSPOSED>
{
    type Sources<'a> = Source<'a, Self>;
    const BYTES: u32 = <Self as tile::sealed::Tile>::LINES.tile_bytes();

    #[inline(always)]
    unsafe fn load(source: Source<'_, Self>, to: u32, filling: Filling) {
        // SAFETY: the caller answers for it.
        unsafe { source.load(to, filling) }
    }
}

macro_rules! tuples {
    ($(($($index:tt $tile:ident),*))*) => {$(
        impl<$($tile: Tile),*> sealed::Stage for ($($tile,)*) {
            type Sources<'a> = ($(Source<'a, $tile>,)*);
            const BYTES: u32 = 0 $(+ $tile::LINES.tile_bytes())*;

            #[inline(always)]
            unsafe fn load(sources: Self::Sources<'_>, to: u32, filling: Filling) {
                // SAFETY: the caller answers for it.
                unsafe { $(sources.$index.load(to + offset_of!(Self, $index) as u32, filling);)* }
            }
        }
    )*};
}

tuples!((0 A, 1 B) (0 A, 1 B, 2 C) (0 A, 1 B, 2 C, 3 D));

/// A kernel's parameter: a ring of `STAGES` stages in dynamic shared memory. The host passes `()` for it.
///
/// The stages may take 226 KiB. An sm_90 must have room for all, and any other GPU uses as many of them as fit.
// The byte puts it in the manifest, where the bindings for other languages see it.
#[repr(C)]
pub struct Pipeline<'a, S: Stage, const STAGES: usize>(u8, PhantomData<&'a mut S>);

impl<S: Stage, const STAGES: usize> Pipeline<'_, S, STAGES> {
    const SHARED_BYTES: usize = {
        assert!(matches!(STAGES, 2..=MOST_STAGES), "a pipeline has from 2 to 64 stages");
        assert!(STAGES * size_of::<S>() <= 226 << 10, "the stages of a pipeline may take at most 226 KiB");
        HEADER + STAGES * size_of::<S>()
    };

    /// Runs `produce` in the block's first warpgroup, and `consume` in each of the others.
    ///
    /// Only one thread may run `produce`, so it should do nothing but fill stages. On sm_90a the consumers get most of
    /// its registers, if the kernel states `block = 384` or `512`, and `min_blocks = 1`.
    ///
    /// # Panics
    ///
    /// Unless the block has two to four whole warpgroups.
    ///
    /// # Safety
    ///
    /// - All threads of the cluster make this call.
    /// - Within each closure, the threads of a warpgroup make the same calls of this module, with the same arguments but
    ///   for their registers. No branch around one may depend on the thread.
    /// - Every consumer of the cluster reads as many stages as every producer fills, and the blocks agree on which tiles
    ///   are [for the cluster](Source::for_cluster), and on where those lie.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn run(self, produce: impl FnOnce(&mut Producer<S>), consume: impl FnOnce(&mut Consumer<S>)) {
        let threads = thread::count_in_block();
        assert!(matches!(threads, 256 | 384 | 512), "a pipeline needs a block of 256, 384 or 512 threads");
        let _ = const { Self::SHARED_BYTES };
        // SAFETY: the caller answers for the threads, and this is each one's only handle.
        let ring = unsafe { Ring::new(STAGES as u32) };
        // After a shuffle, `ptxas` knows that the lanes agree, and keeps the descriptors in uniform registers.
        let warpgroup = warp::shuffle((thread::index_in_block() / WARPGROUP) as u32, 0).unwrap_or_default();
        let moves_registers = has_wgmma() && is_constant(threads) && !formats_panics();
        if let Some(number) = warpgroup.checked_sub(1) {
            // SAFETY: the whole warpgroup is here, and the producer gives up as many as the consumers take.
            unsafe {
                match threads {
                    384 if moves_registers => instruction!("setmaxnreg.inc.sync.aligned.u32 232;"),
                    512 if moves_registers => instruction!("setmaxnreg.inc.sync.aligned.u32 160;"),
                    _ => {}
                }
            }
            let (lane, blocks) = (warp::lane_id(), coupled_blocks());
            let empty = ring.first_empty(if lane < blocks { lane } else { 0 });
            return consume(&mut Consumer { ring, number, empty, signals: lane < blocks });
        }
        // SAFETY: as above.
        unsafe {
            match threads {
                384 if moves_registers => instruction!("setmaxnreg.dec.sync.aligned.u32 40;"),
                512 if moves_registers => instruction!("setmaxnreg.dec.sync.aligned.u32 32;"),
                _ => {}
            }
        }
        if !has_wgmma() || thread::index_in_block() == 0 {
            let mut producer = Producer { ring, turn: 0 };
            produce(&mut producer);
            for _ in 0..producer.ring.stages() {
                producer.ring.wait_until_empty();
                producer.ring.advance();
            }
        }
    }
}

/// Such a build calls functions that take more registers than a producer keeps.
#[inline(always)]
fn formats_panics() -> bool {
    on_device!([] matches!(crate::builtins::__ptx_panic_detail(), ptx_abi::launch::PanicDetail::Full))
}

// SAFETY: it holds nothing, and a launch gives its dynamic shared memory to only one.
unsafe impl<S: Stage, const STAGES: usize> Param for Pipeline<'_, S, STAGES> {
    const LAYOUT: u64 = Fingerprint::of::<S>("pipeline").number(Self::SHARED_BYTES as u64).0;
    type Scoped<'a> = Pipeline<'a, S, STAGES>;
    __bind!(<'a> |_: (), binder| -> u8 { binder.reserve_shared(HEADER + size_of::<S>()..=Self::SHARED_BYTES).map(|()| 0) });
}

/// The right to write a pipeline's stages.
pub struct Producer<S> {
    ring: Ring<S>,
    /// The rank of the block that loads the next tiles for the cluster.
    turn: u32,
}

impl<S: Stage> Producer<S> {
    /// Waits until the next stage is free, and starts to load it. `sources` has a [`Source`] for each of its tiles.
    #[inline(always)]
    pub fn fill(&mut self, sources: S::Sources<'_>) {
        let (full, blocks) = (self.ring.full(), coupled_blocks());
        let filling = Filling {
            full,
            blocks: ((1 << blocks) - 1) as u16,
            has_turn: self.turn == cluster::rank() as u32,
        };
        self.ring.wait_until_empty();
        // SAFETY: all consumers of the cluster have freed the stage, and the barrier waits for just these copies.
        unsafe {
            if has_wgmma() {
                instruction!("mbarrier.arrive.expect_tx.shared.b64 _, [{}], {};", full, S::BYTES);
            }
            S::load(sources, address(self.ring.tiles()), filling);
            if !has_wgmma() {
                instruction!("cp.async.mbarrier.arrive.noinc.shared.b64 [{}];", full);
            }
        }
        self.turn = if self.turn + 1 == blocks { 0 } else { self.turn + 1 };
        self.ring.advance();
    }
}

/// One warpgroup's right to read a pipeline's stages, in the order in which they are filled.
pub struct Consumer<S> {
    ring: Ring<S>,
    number: u32,
    /// A lane of each warp frees the stages of one block. This is the barrier of its first.
    empty: u32,
    signals: bool,
}

impl<S: Stage> Consumer<S> {
    /// The first of this warp's 16 rows, where each consumer has 64 rows in turn.
    #[inline(always)]
    pub fn first_row(&self) -> usize {
        16 * (warp::index() - 4)
    }

    /// Waits for the next stage, lends its tiles to `read`, and frees it.
    #[inline(always)]
    pub fn read<R>(&mut self, read: impl FnOnce(&S) -> R) -> R {
        self.ring.wait_until_full();
        // SAFETY: the stage is within the shared memory, and a tile may hold any bytes and change.
        let result = read(unsafe { &*self.ring.tiles() });
        self.free(self.ring.stage, self.signals);
        self.ring.advance();
        result
    }

    /// Reads `steps` stages, and adds to `sums` the product of the two tiles that `factors` picks from each.
    ///
    /// The left tile has 64 rows for each consumer. Each product runs while the warpgroup waits for the next stage.
    ///
    /// # Panics
    ///
    /// If it has too few rows for this one.
    #[doc(alias = "wgmma")]
    #[inline(always)]
    #[track_caller]
    pub fn add_products<
        T: Element,
        const M: usize,
        const N: usize,
        const K: usize,
        const TA: bool,
        const TB: bool,
    >(
        &mut self,
        sums: &mut Sums<T::Sum, N>,
        steps: u32,
        factors: impl Fn(&S) -> (&Swizzled<T, K, M, TA>, &Swizzled<T, N, K, TB>),
    ) {
        const { assert!(M.is_multiple_of(64), "the left factor has 64 rows for each consumer") };
        const { sums::check_product::<T>([M, N, K], [TA, TB]) };
        assert!(
            thread::count_in_block() / WARPGROUP - 1 <= M / 64,
            "the left factor needs 64 rows for each consumer"
        );
        if steps == 0 {
            return;
        }
        let (mut previous, mut is_due) = (0, false);
        for _ in 0..steps {
            crate::hint::unroll::<1>();
            self.ring.wait_until_full();
            // SAFETY: as in `read`. `run` answers for the warpgroup, and the sums are borrowed until they are finished.
            unsafe {
                let (a, b) = factors(&*self.ring.tiles());
                sums.start_from_tiles((a, 64 * self.number), b);
                if has_wgmma() {
                    instruction!("wgmma.wait_group.sync.aligned 1;");
                    self.free(previous, is_due);
                } else {
                    self.free(self.ring.stage, self.signals);
                }
            }
            (previous, is_due) = (self.ring.stage, self.signals);
            self.ring.advance();
        }
        if has_wgmma() {
            // SAFETY: `run` answers for the warpgroup.
            unsafe { sums.finish() };
            self.free(previous, is_due);
        }
    }

    #[inline(always)]
    fn free(&self, stage: u32, signals: bool) {
        macro_rules! arrive {
            ($space:literal) => {
                instruction!(
                    concat!(
                        "{{ .reg .pred signals; .reg .b64 state; setp.ne.u32 signals, {}, 0; @signals mbarrier.arrive.", $space, ", [{}]; }}"
                    ),
                    u32::from(signals),
                    self.empty + 8 * stage
                )
            };
        }
        // SAFETY: the barrier's block lives until this has come, and the whole warp has finished with the stage.
        unsafe {
            if has_wgmma() {
                arrive!("shared::cluster.b64 _");
            } else {
                warp::sync();
                arrive!("shared.b64 state");
            }
        }
    }
}
