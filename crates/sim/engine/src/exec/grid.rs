//! Hands the blocks of a grid to the host's threads, in order.
//!
//! A worker runs one block at a time. When its blocks seem to wait for others, it takes on more, up to the
//! number that the device would hold at once. So memory is in proportion to the blocks in flight, and a
//! grid-wide barrier works exactly where it would on a GPU of this size.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;

use super::block::{Block, Progress};
use super::locate::AllocationCache;
use super::observe::GlobalObservers;
use super::printf::Output;
use super::stall::{Stalls, Watch};
use super::{Launch, Outcome, Result, Site};
use crate::arch::Arch;
use crate::check::counters::Counters;
use crate::check::heap::HeapDemand;
use crate::fault::{FaultKind, Report};
use crate::memory::{Allocation, MemoryKind};
use crate::parallel;

/// What all the workers of a launch share.
pub(super) struct Grid<'a> {
    pub launch: &'a Launch<'a>,
    pub id: u64,
    pub threads_per_block: usize,
    /// For each shared variable of the module, its offset and size in a block's memory.
    pub shared_windows: Vec<(u32, u32)>,
    pub shared_bytes: usize,
    /// The parameter space, from address 0.
    pub parameters: Vec<u128>,
    pub stack_bytes: u64,
    pub workspace: Option<Arc<Allocation>>,
    pub output: Mutex<Output>,
    pub stalls: Stalls,
    /// The findings that did not end the launch, and the use of the heap.
    outcome: Mutex<Outcome>,
    blocks: u64,
    next_block: AtomicU64,
    /// How many more blocks the device has room for.
    vacancies: AtomicU64,
    failed: AtomicBool,
}

/// What one host thread keeps from block to block.
#[derive(Default)]
pub(super) struct Worker {
    pub allocations: AllocationCache,
    /// For the loads that have needed it, a bit for each byte that is used.
    pub used_bytes: FxHashMap<Site, u32>,
    /// Holds the value of a load whose unused bytes are out of bounds.
    pub padded_value: [u128; 2],
    pub counters: Counters,
    pub observers: GlobalObservers,
    pub random: Option<Random>,
    pub watch: Watch,
    /// The bytes of registers and stacks in its blocks.
    pub thread_bytes: usize,
}

/// SplitMix64, written out so that a seed means the same schedule in every version.
pub(super) struct Random(u64);

impl Random {
    pub(super) fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % bound as u64) as usize
    }
}

impl Launch<'_> {
    pub fn run(&self) -> Outcome {
        let memory = &self.module.memory;
        memory.running_launches.fetch_add(1, Relaxed);
        let grid = Grid::new(self);
        let wanted =
            if self.options.is_serial() { 1 } else { self.options.threads.unwrap_or_else(parallel::cores) };
        let results =
            parallel::on_threads(wanted.min(grid.blocks.min(grid.vacancies.load(Relaxed)) as usize), || {
                grid.work()
            });
        memory.running_launches.fetch_sub(1, Relaxed);
        grid.workspace.iter().for_each(|workspace| memory.release(workspace));
        let mut outcome = std::mem::take(&mut *grid.outcome());
        outcome.output = grid.output.into_inner().unwrap_or_else(PoisonError::into_inner).into_bytes();
        results.iter().for_each(|(counters, _)| outcome.counters.add(counters));
        let failures = results.into_iter().filter_map(|(_, failure)| failure);
        outcome.report = failures.min_by_key(|(block, _)| *block).map(|(_, report)| *report);
        outcome
    }
}

impl<'a> Grid<'a> {
    fn new(launch: &'a Launch<'a>) -> Self {
        static LAUNCHES: AtomicU64 = AtomicU64::new(1);
        let Launch { module, kernel, .. } = *launch;
        let (footprint, threads) = (module.footprint(kernel), launch.block.iter().product::<u32>());
        assert!((1..=1024).contains(&threads), "a block has from 1 to 1024 threads");
        let (mut shared_windows, mut shared_bytes) = (vec![(0, 0); module.shared.len()], 0);
        for &index in &footprint.shared {
            let size =
                module.shared[index as usize].size.map_or(launch.dynamic_shared_bytes, |size| size as u32);
            shared_windows[index as usize] = (shared_bytes, size);
            shared_bytes += size.next_multiple_of(16);
        }
        let mut bank = vec![0; kernel.parameter_start as usize];
        bank.extend(launch.arguments);
        bank.resize((kernel.parameter_start as usize + kernel.parameter_bytes()).next_multiple_of(16), 0);
        let limit = if footprint.stack_is_bounded { u64::MAX } else { launch.limits.stack_bytes };
        let all_shared = footprint.shared_bytes + u64::from(launch.dynamic_shared_bytes);
        let occupancy = module.arch.occupancy(threads, all_shared, module.resources(kernel)).max(1);
        let heap = HeapDemand::new(module.memory.heap_used(launch.owner), occupancy);
        // Cooperative groups keep the grid's barrier in a workspace of two words that the driver provides.
        let workspace =
            launch.cooperative.then(|| module.memory.allocate(MemoryKind::Device, 8, launch.owner)).flatten();
        workspace.iter().for_each(|workspace| workspace.mark_written(workspace.start(), 8));
        Self {
            launch,
            id: LAUNCHES.fetch_add(1, Relaxed),
            threads_per_block: threads as usize,
            shared_windows,
            shared_bytes: shared_bytes as usize,
            parameters: bank.as_chunks().0.iter().copied().map(u128::from_ne_bytes).collect(),
            stack_bytes: limit.min(Arch::STACK_BYTES.into()),
            workspace,
            output: Mutex::default(),
            stalls: Stalls::default(),
            outcome: Mutex::new(Outcome { heap, ..Outcome::default() }),
            blocks: launch.grid.iter().map(|&size| u64::from(size)).product(),
            next_block: AtomicU64::new(0),
            vacancies: AtomicU64::new((occupancy * Arch::MULTIPROCESSORS).into()),
            failed: AtomicBool::new(false),
        }
    }

    /// Takes the next block, if there is one and the device has room.
    fn claim(&self) -> Option<u64> {
        self.vacancies.fetch_update(Relaxed, Relaxed, |vacancies| vacancies.checked_sub(1)).ok()?;
        self.claim_in_place()
    }

    /// Takes the next block in the place of one that has ended.
    fn claim_in_place(&self) -> Option<u64> {
        Some(self.next_block.fetch_add(1, Relaxed)).filter(|&block| block < self.blocks)
    }

    pub(super) fn outcome(&self) -> MutexGuard<'_, Outcome> {
        self.outcome.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn unstarted_blocks(&self) -> u64 {
        self.blocks.saturating_sub(self.next_block.load(Relaxed))
    }

    pub(super) fn report(&self, kind: FaultKind, details: String) -> Box<Report> {
        Box::new(Report { kind, kernel: self.launch.kernel.name.clone(), details })
    }

    /// One worker's whole share. Gives its counts, and the block that failed, if one did.
    fn work(&self) -> (Counters, Option<(u64, Box<Report>)>) {
        let mut worker = Worker { random: self.launch.options.seed.map(Random), ..Worker::default() };
        let mut current = 0;
        self.stalls.enter();
        let result = catch_unwind(AssertUnwindSafe(|| self.run_blocks(&mut worker, &mut current)));
        self.stalls.leave();
        let result = result.unwrap_or_else(|_| {
            Err(self
                .report(FaultKind::SimulatorBug, "the simulator panicked; the kernel may be right".into()))
        });
        self.failed.fetch_or(result.is_err(), Relaxed);
        (worker.counters, result.err().map(|report| (current, report)))
    }

    fn run_blocks(&self, worker: &mut Worker, current: &mut u64) -> Result<()> {
        /// How long the resident blocks may go on with none ending before more are started.
        const PATIENCE: u32 = 256;
        let mut resident: Vec<Block> = Vec::new();
        let (mut to_admit, mut waited) = (if worker.random.is_some() { 4 } else { 1 }, 0);
        while !self.failed.load(Relaxed) {
            let ids = std::iter::from_fn(|| self.claim()).take(std::mem::take(&mut to_admit));
            for id in ids {
                resident.push(Block::new(self, id));
                worker.watch.note_progress();
            }
            if resident.is_empty() {
                break;
            }
            let (mut index, mut all_poll) = (0, true);
            while let Some(block) = resident.get_mut(index) {
                *current = block.id();
                let is_skipped = worker.random.as_mut().is_some_and(|random| random.below(2) == 0);
                let progress = if is_skipped { Progress::Working } else { block.run(self, worker)? };
                all_poll &= is_skipped || progress == Progress::Polling;
                index += 1;
                if progress == Progress::Finished {
                    waited = 0;
                    worker.watch.note_progress();
                    match self.claim_in_place() {
                        Some(id) => block.restart(self, id),
                        None => {
                            index -= 1;
                            resident.remove(index);
                        }
                    }
                }
            }
            waited += if all_poll { PATIENCE / 8 } else { 1 };
            if waited >= PATIENCE {
                (to_admit, waited) = (resident.len(), 0);
                let has_room = self.unstarted_blocks() > 0 && self.vacancies.load(Relaxed) > 0;
                if !has_room {
                    self.look_for_stall(worker, &resident)?;
                }
            }
        }
        Ok(())
    }
}
