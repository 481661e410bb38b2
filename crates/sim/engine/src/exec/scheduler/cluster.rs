//! Runs the blocks of a cluster in turn. A launch without clusters has one block in each.

use super::block::Progress;
use crate::exec::state::block::{Block, Peers};
use crate::exec::state::grid::Grid;
use crate::exec::state::worker::Worker;
use crate::fault::Result;

pub(super) struct Cluster {
    pub blocks: Vec<Block>,
}

impl Cluster {
    pub(super) fn new(grid: &Grid<'_>, id: u64) -> Self {
        Self { blocks: (0..grid.blocks_per_cluster).map(|rank| Block::new(grid, id, rank)).collect() }
    }

    pub(super) fn restart(&mut self, grid: &Grid<'_>, id: u64) {
        self.blocks.iter_mut().enumerate().for_each(|(rank, block)| block.restart(grid, id, rank));
    }

    /// Runs each block for one time slice.
    pub(super) fn run(&mut self, grid: &Grid<'_>, worker: &mut Worker) -> Result<Progress> {
        let (count, mut progress) = (self.blocks.len(), Progress::Finished);
        let first = worker.random.as_mut().filter(|_| count > 1).map_or(0, |random| random.below(count));
        for rank in (first..count).chain(0..first) {
            let (lower, rest) = self.blocks.split_at_mut(rank);
            let (block, higher) = rest.split_at_mut(1);
            progress = progress.max(block[0].run(grid, worker, &mut Peers { lower, higher })?);
        }
        if self
            .blocks
            .iter()
            .flat_map(|block| &block.warps)
            .all(|warp| warp.live & !warp.cluster_arrived == 0)
        {
            for warp in self.blocks.iter_mut().flat_map(|block| &mut block.warps) {
                warp.cluster_released |= std::mem::take(&mut warp.cluster_arrived);
            }
        }
        Ok(progress)
    }
}
