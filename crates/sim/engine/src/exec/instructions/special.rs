//! The values of special registers.

use crate::arch::Arch;
use crate::exec::executor::Executor;
use crate::exec::state::grid::coordinates;
use crate::ir::{Operand, Special};
use crate::lanes::{Mask, Registers};
use crate::memory::layout;

impl Executor<'_> {
    #[inline(never)]
    pub(crate) fn read_special(&mut self, special: Special, registers: &Registers, d: Operand, mask: Mask) {
        let (launch, first_thread) = (self.grid.launch, self.warp.thread(0));
        let by_lane = |f: fn(usize) -> u32| registers.fill(d, mask, |lane| f(lane).into());
        let half = |value: u64, high: bool| if high { value >> 32 } else { value };
        let value = match special {
            Special::Thread(axis) => {
                let thread =
                    |lane| coordinates((first_thread + lane) as u64, launch.block)[usize::from(axis)];
                return registers.fill(d, mask, thread);
            }
            Special::LocalWindow => {
                return registers.fill(d, mask, |lane| layout::local_window(first_thread + lane));
            }
            Special::Lane => return by_lane(|lane| lane as u32),
            Special::LanesEqual => return by_lane(|lane| 1 << lane),
            Special::LanesBelow => return by_lane(|lane| !(!0 << lane)),
            Special::LanesAtOrBelow => return by_lane(|lane| !(!1 << lane)),
            Special::LanesAbove => return by_lane(|lane| !1 << lane),
            Special::LanesAtOrAbove => return by_lane(|lane| !0 << lane),
            Special::BlockSize(axis) => launch.block[usize::from(axis)].into(),
            Special::Block(axis) => coordinates(self.block.id, launch.grid)[usize::from(axis)],
            Special::GridSize(axis) => launch.grid[usize::from(axis)].into(),
            Special::Cluster(axis) => {
                coordinates(self.block.cluster, self.grid.clusters_by_axis)[usize::from(axis)]
            }
            Special::Clusters(axis) => self.grid.clusters_by_axis[usize::from(axis)].into(),
            Special::BlockInCluster(axis) => {
                coordinates(self.peers.rank() as u64, self.grid.cluster)[usize::from(axis)]
            }
            Special::ClusterSize(axis) => self.grid.cluster[usize::from(axis)].into(),
            Special::Rank => self.peers.rank() as u64,
            Special::Ranks => self.grid.blocks_per_cluster as u64,
            Special::IsExplicitCluster => launch.cluster.is_some().into(),
            Special::Warp => self.warp.index as u64,
            Special::WarpSlots => (self.module.arch.threads_per_multiprocessor() / 32).into(),
            Special::Multiprocessor => self.block.id % u64::from(Arch::MULTIPROCESSORS),
            Special::GridId => self.grid.id,
            Special::ActiveMask => mask.into(),
            Special::Clock { high } => half(self.read_clock(), high),
            Special::DynamicSharedSize => launch.dynamic_shared_bytes.into(),
            Special::TotalSharedSize { with_reserved } => {
                let reserved = if with_reserved { layout::RESERVED_SHARED.capacity } else { 0 };
                reserved
                    + self.module.static_shared_bytes(launch.kernel)
                    + u64::from(launch.dynamic_shared_bytes)
            }
            Special::Workspace { high } => {
                half(self.grid.workspace.as_ref().map_or(0, |workspace| workspace.start()), high)
            }
        };
        registers.fill(d, mask, |_| value);
    }

    /// The clocks advance by a fixed step at each reading, so that a timed wait ends soon.
    fn read_clock(&mut self) -> u64 {
        const STEP: u64 = 1024;
        self.worker.cycle_detector.note_progress();
        self.block.clock += STEP;
        self.block.clock
    }
}
