//! `mapa`, `getctarank` and `barrier.cluster`.

use crate::exec::executor::Executor;
use crate::fault::{FaultKind, Result};
use crate::ir::{Operand, Order, Scope};
use crate::lanes::{Mask, Registers, first_lane, lanes};
use crate::memory::layout::{self, SHARED};

impl Executor<'_> {
    /// The address in the block of `rank` that corresponds to a shared one.
    pub(super) fn map_shared(&self, lane: usize, address: u64, rank: u32) -> Result<u64> {
        let (local, blocks) = (layout::split_shared(address).1, self.grid.blocks_per_cluster);
        if rank as usize >= blocks {
            let message = format!("names block {rank} of a cluster of {blocks}");
            return Err(self.fault(FaultKind::IllegalInstruction, lane, &message));
        }
        if rank as usize == self.peers.rank() {
            return Ok(local);
        }
        layout::remote_shared(local, rank).ok_or_else(|| {
            let message = "maps an address that is in none of the module's first 256 shared variables";
            self.fault(FaultKind::SimulatorLimit, lane, message)
        })
    }

    /// `mapa`. A generic address stays one.
    pub(crate) fn map_address(
        &self,
        registers: &Registers,
        [d, a, rank, _]: [Operand; 4],
        mask: Mask,
    ) -> Result<()> {
        for lane in lanes(mask) {
            let address = registers.get(a, lane);
            let window = if SHARED.contains(&address) { SHARED.start } else { 0 };
            let mapped = self.map_shared(lane, (address as u32).into(), registers.get(rank, lane) as u32)?;
            registers.set(d, lane, window + mapped);
        }
        Ok(())
    }

    /// Where the race detector keeps what the cluster's barrier has released: an address that no memory has.
    fn cluster_barrier_address(&self) -> u64 {
        u64::MAX - 4 * self.block.cluster
    }

    pub(crate) fn arrive_in_cluster(&mut self, order: Order, mask: Mask) -> Result<()> {
        if let again @ 1.. = mask & (self.warp.cluster_arrived | self.warp.cluster_released) {
            let message = "arrives at the cluster's barrier again, and has not waited there";
            return Err(self.fault(FaultKind::BarrierDivergence, first_lane(again), message));
        }
        self.warp.cluster_arrived |= mask;
        let (address, history) = (self.cluster_barrier_address(), &mut self.worker.shadow.history);
        if let Some(happens_before) = &mut self.block.shadow.happens_before {
            for thread in lanes(mask).map(|lane| self.warp.thread(lane) as u16) {
                happens_before.release(history, thread, address, order, Scope::Device);
            }
        }
        Ok(())
    }

    /// Returns whether the barrier has released these lanes.
    pub(crate) fn leave_cluster_barrier(&mut self, mask: Mask) -> bool {
        if mask & !self.warp.cluster_released != 0 {
            return false;
        }
        self.warp.cluster_released &= !mask;
        self.block.in_flight.epoch += 1;
        let (address, history) = (self.cluster_barrier_address(), &self.worker.shadow.history);
        if let Some(happens_before) = &mut self.block.shadow.happens_before {
            for thread in lanes(mask).map(|lane| self.warp.thread(lane) as u16) {
                happens_before.acquire(history, thread, address, Order::Acquire, Scope::Device);
            }
        }
        true
    }
}
