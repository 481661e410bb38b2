//! Ranks instructions so that diverged lanes reconverge.
//!
//! The warp scheduler runs the lanes with the lowest rank first, as in min-PC reconvergence. Ranks follow a
//! reverse postorder in which each loop is contiguous. So both arms of a branch run before their join, and
//! lanes that leave a loop early wait for the rest. Program order would not do: LLVM moves cold blocks to the
//! end, and may put a loop's latch before its header.
//!
//! The order decides only which lanes run together. A GPU may reconverge elsewhere, which `activemask` and
//! the counters can show.

use crate::ir::Function;

const NONE: usize = usize::MAX;

struct ControlFlowGraph {
    /// The first instruction of each basic block, and then the end of the code.
    starts: Vec<usize>,
    successors: Vec<smallvec::SmallVec<[usize; 2]>>,
}

impl ControlFlowGraph {
    fn of(function: &Function) -> Self {
        let ends_block = |&pc: &usize| !function.targets(pc).is_empty() || !function.falls_through(pc);
        let mut starts = vec![0];
        for pc in (0..function.code.len()).filter(ends_block) {
            starts.extend(function.targets(pc).iter().map(|&target| target as usize).chain([pc + 1]));
        }
        starts.sort_unstable();
        starts.dedup();
        let successors = starts[1..].iter().map(|&end| {
            let targets = function.targets(end - 1).iter().map(|&target| target as usize);
            let next = function.falls_through(end - 1).then_some(end);
            targets.chain(next).map(|pc| starts.partition_point(|&start| start < pc)).collect()
        });
        Self { successors: successors.collect(), starts }
    }

    /// The reachable blocks in postorder, and each block's discovery and finish times.
    fn depth_first_search(&self) -> (Vec<usize>, Vec<(usize, usize)>) {
        let (mut postorder, mut spans) = (Vec::new(), vec![(NONE, NONE); self.successors.len()]);
        let (mut path, mut time) = (vec![(0, 0)], 0);
        spans[0].0 = 0;
        while let Some((block, visited)) = path.pop() {
            time += 1;
            let Some(&next) = self.successors[block].get(visited) else {
                spans[block].1 = time;
                postorder.push(block);
                continue;
            };
            path.push((block, visited + 1));
            if spans[next].0 == NONE {
                spans[next].0 = time;
                path.push((next, 0));
            }
        }
        (postorder, spans)
    }

    /// For each block, the header of the innermost loop around it, by Tarjan's algorithm for loop nesting
    /// forests.
    fn enclosing_loops(&self, postorder: &[usize], spans: &[(usize, usize)]) -> Vec<usize> {
        let mut predecessors = vec![smallvec::SmallVec::<[usize; 2]>::new(); spans.len()];
        for &block in postorder {
            self.successors[block].iter().for_each(|&next| predecessors[next].push(block));
        }
        // `outermost` is a union-find forest, from each block to the largest loop found around it so far.
        let (mut enclosing, mut outermost) = (vec![NONE; spans.len()], Vec::from_iter(0..spans.len()));
        let mut pending = Vec::new();
        for &header in postorder {
            let is_descendant = |block: &usize| (spans[header].0..spans[header].1).contains(&spans[*block].0);
            pending.extend(predecessors[header].iter().copied().filter(is_descendant));
            while let Some(mut block) = pending.pop() {
                while outermost[block] != block {
                    outermost[block] = outermost[outermost[block]];
                    block = outermost[block];
                }
                if block != header {
                    (enclosing[block], outermost[block]) = (header, header);
                    pending.extend(predecessors[block].iter().copied().filter(is_descendant));
                }
            }
        }
        enclosing
    }
}

/// Sets the rank of each instruction. Unreachable code keeps rank 0.
pub(super) fn rank(function: &mut Function) {
    let graph = ControlFlowGraph::of(function);
    let (postorder, spans) = graph.depth_first_search();
    let enclosing = graph.enclosing_loops(&postorder, &spans);
    // The instructions in each block, and for a loop header in its whole loop.
    let mut sizes: Vec<usize> = graph.starts.windows(2).map(|pair| pair[1] - pair[0]).collect();
    for &block in postorder.iter().filter(|&&block| enclosing[block] != NONE) {
        sizes[enclosing[block]] += sizes[block];
    }
    let (mut next_within, mut next_outside) = (vec![0; sizes.len()], 0);
    for &block in postorder.iter().rev() {
        let next = next_within.get_mut(enclosing[block]).unwrap_or(&mut next_outside);
        let (first, code) = (*next, &mut function.code[graph.starts[block]..graph.starts[block + 1]]);
        *next += sizes[block];
        next_within[block] = first + code.len();
        (first as u32..).zip(code).for_each(|(rank, instruction)| instruction.rank = rank);
    }
}
