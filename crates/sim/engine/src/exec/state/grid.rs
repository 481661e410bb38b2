//! The state that all blocks of a launch share.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::arch::Arch;
use crate::check::heap::HeapDemand;
use crate::check::livelock::LivelockDetector;
use crate::exec::launch::{Launch, Outcome};
use crate::fault::{FaultKind, Report};
use crate::ir::Scope;
use crate::memory::{Allocation, MemoryKind};

/// A running launch, which all its workers share.
pub(crate) struct Grid<'a> {
    pub launch: &'a Launch<'a>,
    pub id: u64,
    pub threads_per_block: usize,
    /// The blocks of a cluster, along each axis and in all.
    pub cluster: [u32; 3],
    pub blocks_per_cluster: usize,
    pub clusters_by_axis: [u32; 3],
    pub uses_async_proxy: bool,
    /// For each shared variable of the module, its offset and size in a block's memory, and its skew.
    pub shared_windows: Vec<(u32, u32, u32)>,
    /// The kernel's shared variables that a matrix descriptor can point into.
    pub described_windows: Vec<u32>,
    pub shared_bytes: usize,
    /// The parameter space, from address 0.
    pub parameters: Vec<u128>,
    pub stack_bytes: u64,
    pub workspace: Option<Arc<Allocation>>,
    pub output: Mutex<PrintfBuffer>,
    pub livelock: LivelockDetector,
    /// The findings so far under `keep_going`, and the heap usage of finished blocks.
    outcome: Mutex<Outcome>,
    pub clusters: u64,
    pub next_cluster: AtomicU64,
    /// How many more clusters can be resident on the device.
    pub free_slots: AtomicU64,
    pub failed: AtomicBool,
}

impl<'a> Grid<'a> {
    pub(crate) fn new(launch: &'a Launch<'a>) -> Self {
        static LAUNCHES: AtomicU64 = AtomicU64::new(1);
        let Launch { module, kernel, .. } = *launch;
        let (footprint, threads) = (module.footprint(kernel), launch.block.iter().product::<u32>());
        assert!((1..=1024).contains(&threads), "a block has from 1 to 1024 threads");
        let (mut shared_windows, mut shared_bytes) = (vec![(0, 0, 0); module.shared.len()], 0);
        for &index in &footprint.shared {
            let size =
                module.shared[index as usize].size.map_or(launch.dynamic_shared_bytes, |size| size as u32);
            shared_windows[index as usize] = (shared_bytes, size, module.shared[index as usize].skew);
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
        let cluster = launch.cluster.unwrap_or([1; 3]);
        let blocks_per_cluster = cluster.iter().product::<u32>();
        let clusters_by_axis = std::array::from_fn(|axis| launch.grid[axis] / cluster[axis]);
        let is_described = |&index: &u32| {
            let variable = &module.shared[index as usize];
            variable.size.is_none() || variable.skew != 0
        };
        Self {
            launch,
            cluster,
            blocks_per_cluster: blocks_per_cluster as usize,
            clusters_by_axis,
            uses_async_proxy: footprint.uses_async_proxy,
            described_windows: footprint.shared.iter().copied().filter(is_described).collect(),
            id: LAUNCHES.fetch_add(1, Relaxed),
            threads_per_block: threads as usize,
            shared_windows,
            shared_bytes: shared_bytes as usize,
            parameters: bank.as_chunks().0.iter().copied().map(u128::from_ne_bytes).collect(),
            stack_bytes: limit.min(Arch::STACK_BYTES.into()),
            workspace,
            output: Mutex::default(),
            livelock: LivelockDetector::default(),
            outcome: Mutex::new(Outcome { heap, ..Outcome::default() }),
            clusters: clusters_by_axis.iter().map(|&size| u64::from(size)).product(),
            next_cluster: AtomicU64::new(0),
            free_slots: AtomicU64::new((occupancy * Arch::MULTIPROCESSORS / blocks_per_cluster).into()),
            failed: AtomicBool::new(false),
        }
    }

    pub(crate) fn outcome(&self) -> MutexGuard<'_, Outcome> {
        self.outcome.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn unstarted_blocks(&self) -> u64 {
        self.clusters.saturating_sub(self.next_cluster.load(Relaxed)) * self.blocks_per_cluster as u64
    }

    /// The index in the grid of one block of a cluster.
    pub(crate) fn block_id(&self, cluster: u64, rank: usize) -> u64 {
        let (outer, inner) =
            (coordinates(cluster, self.clusters_by_axis), coordinates(rank as u64, self.cluster));
        (0..3).rev().fold(0, |id, axis| {
            id * u64::from(self.launch.grid[axis]) + outer[axis] * u64::from(self.cluster[axis]) + inner[axis]
        })
    }

    /// The race check knows two scopes, so it misses a `.cluster` scope that is too narrow for other clusters.
    pub(crate) fn scope(&self, scope: Scope) -> Scope {
        match scope {
            Scope::Cluster if self.blocks_per_cluster == 1 => Scope::Block,
            Scope::Cluster => Scope::Device,
            _ => scope,
        }
    }

    pub(crate) fn report(&self, kind: FaultKind, details: String) -> Box<Report> {
        Box::new(Report { kind, kernel: self.launch.kernel.name.clone(), details })
    }
}

/// The coordinates of the `index`th element of a grid or block.
pub(crate) fn coordinates(index: u64, [x, y, _]: [u32; 3]) -> [u64; 3] {
    let (x, y) = (u64::from(x), u64::from(y));
    if index < x { [index, 0, 0] } else { [index % x, index / x % y, index / x / y] }
}

/// What a launch has printed. When it is full the oldest messages are dropped, as in the driver's circular
/// buffer.
#[derive(Default)]
pub(crate) struct PrintfBuffer {
    messages: VecDeque<Vec<u8>>,
    bytes: usize,
}

impl PrintfBuffer {
    pub(crate) fn push(&mut self, message: Vec<u8>, capacity: usize) {
        self.bytes += message.len() + 1;
        self.messages.push_back(message);
        while self.bytes > capacity && self.messages.len() > 1 {
            self.bytes -= self.messages.pop_front().map_or(0, |oldest| oldest.len() + 1);
        }
    }

    pub(crate) fn into_bytes(self) -> Vec<u8> {
        self.messages.into_iter().flatten().collect()
    }
}
