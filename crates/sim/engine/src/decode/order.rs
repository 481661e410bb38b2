//! Ranks instructions so that diverged threads meet again.
//!
//! The group of lanes with the lowest rank runs first. With ranks in reverse postorder, both arms of a
//! branch run before the point where they join, and with each loop kept together, lanes that leave it early
//! wait for the rest. The order of the text would not do: LLVM moves cold blocks to the end, and puts a
//! loop's last block before its first. The order decides only which lanes run together, never a value.

use crate::ir::Function;

const NONE: usize = usize::MAX;

struct Graph {
    /// The first instruction of each basic block, and then the end of the code.
    starts: Vec<usize>,
    successors: Vec<smallvec::SmallVec<[usize; 2]>>,
}

impl Graph {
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

    /// The reachable blocks in postorder, and for each block the span of time that the search was in it.
    fn search(&self) -> (Vec<usize>, Vec<(usize, usize)>) {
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

    /// For each block, the header of the innermost loop around it, by Tarjan's method.
    fn enclosing_loops(&self, postorder: &[usize], spans: &[(usize, usize)]) -> Vec<usize> {
        let mut predecessors = vec![smallvec::SmallVec::<[usize; 2]>::new(); spans.len()];
        for &block in postorder {
            self.successors[block].iter().for_each(|&next| predecessors[next].push(block));
        }
        // `outermost` is a forest of shortcuts from each block to the largest loop found around it so far.
        let (mut enclosing, mut outermost) = (vec![NONE; spans.len()], Vec::from_iter(0..spans.len()));
        let mut pending = Vec::new();
        for &header in postorder {
            let is_below = |block: &usize| (spans[header].0..spans[header].1).contains(&spans[*block].0);
            pending.extend(predecessors[header].iter().copied().filter(is_below));
            while let Some(mut block) = pending.pop() {
                while outermost[block] != block {
                    outermost[block] = outermost[outermost[block]];
                    block = outermost[block];
                }
                if block != header {
                    (enclosing[block], outermost[block]) = (header, header);
                    pending.extend(predecessors[block].iter().copied().filter(is_below));
                }
            }
        }
        enclosing
    }
}

/// Code that cannot be reached keeps rank 0.
pub(super) fn rank(function: &mut Function) {
    let graph = Graph::of(function);
    let (postorder, spans) = graph.search();
    let enclosing = graph.enclosing_loops(&postorder, &spans);
    // The instructions in each block, together with the loop that it heads.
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
