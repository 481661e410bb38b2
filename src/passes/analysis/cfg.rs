//! The control-flow graph of one function: dominators, loops, and no-return blocks.

use inkwell::basic_block::BasicBlock;
use inkwell::values::{FunctionValue, InstructionOpcode as Op};
use rustc_data_structures::fx::{FxHashSet, FxIndexSet};
use rustc_data_structures::graph::dominators::{Dominators, dominators};
use rustc_data_structures::graph::scc::Sccs;
use rustc_data_structures::graph::{DirectedGraph, Predecessors, StartNode, Successors};

use crate::llvm::{self, Node};

/// A snapshot of the blocks that the entry reaches.
pub(crate) struct Cfg<'ll> {
    /// Each comes after the blocks that dominate it.
    pub(crate) blocks: FxIndexSet<BasicBlock<'ll>>,
    graph: Graph,
    dominators: Dominators<usize>,
    /// Those from which every path ends in `unreachable` or an endless loop, as that of a panic does.
    no_return: Vec<bool>,
}

/// A natural loop with a preheader and a single latch.
pub(crate) struct Loop<'ll> {
    pub(crate) preheader: BasicBlock<'ll>,
    pub(crate) header: BasicBlock<'ll>,
    pub(crate) latch: BasicBlock<'ll>,
    /// Inner loops included.
    pub(crate) blocks: FxIndexSet<BasicBlock<'ll>>,
}

/// A conditional branch with one no-return successor, such as a bounds check.
#[derive(Clone, Copy)]
pub(crate) struct Check<'ll> {
    pub(crate) block: BasicBlock<'ll>,
    pub(crate) condition: Node<'ll>,
    /// The value of the condition with which it goes on.
    pub(crate) passes_if: bool,
    pub(crate) next: BasicBlock<'ll>,
    pub(crate) failure: BasicBlock<'ll>,
}

impl<'ll> Cfg<'ll> {
    /// `None` for a declaration.
    pub(crate) fn of(function: FunctionValue<'ll>) -> Option<Self> {
        let mut blocks = FxIndexSet::from_iter([function.get_first_basic_block()?]);
        let mut successors: Vec<Vec<usize>> = Vec::new();
        while let Some(&block) = blocks.get_index(successors.len()) {
            successors.push(llvm::successors(block).into_iter().map(|to| blocks.insert_full(to).0).collect());
        }
        let predecessors = reversed(&successors);
        let mut no_return = vec![false; blocks.len()];
        let mut open_edges: Vec<usize> = successors.iter().map(Vec::len).collect();
        let is_dead_end = |&at: &usize| {
            successors[at] == [at] || llvm::terminator(blocks[at]).opcode() == Some(Op::Unreachable)
        };
        let mut pending: Vec<usize> = (0..blocks.len()).filter(is_dead_end).collect();
        while let Some(block) = pending.pop() {
            no_return[block] = true;
            for &from in predecessors[block].iter().filter(|&&from| from != block) {
                open_edges[from] -= 1;
                pending.extend((open_edges[from] == 0).then_some(from));
            }
        }
        let graph = Graph { successors, predecessors };
        Some(Self { blocks, dominators: dominators(&graph), graph, no_return })
    }

    fn index(&self, block: BasicBlock<'ll>) -> usize {
        self.blocks.get_index_of(&block).expect("the entry reaches the block")
    }

    pub(crate) fn dominates(&self, first: BasicBlock<'ll>, second: BasicBlock<'ll>) -> bool {
        self.dominators.dominates(self.index(first), self.index(second))
    }

    pub(crate) fn immediate_dominator(&self, block: BasicBlock<'ll>) -> Option<BasicBlock<'ll>> {
        self.dominators_of(block).nth(1).map(|above| self.blocks[above])
    }

    /// Whether a thread that is at `from` passes `to` before it returns.
    pub(crate) fn always_leads(&self, from: BasicBlock<'ll>, to: BasicBlock<'ll>) -> bool {
        !self.reachable(&[from], Some(to)).into_iter().any(returns)
    }

    pub(crate) fn may_return(&self, from: BasicBlock<'ll>) -> bool {
        self.reachable(&[from], None).into_iter().any(returns)
    }

    /// The last block that every path to either of these passes.
    pub(crate) fn common_dominator(
        &self,
        first: BasicBlock<'ll>,
        second: BasicBlock<'ll>,
    ) -> BasicBlock<'ll> {
        let is_common = |&above: &usize| self.dominators.dominates(above, self.index(second));
        self.blocks[self.dominators_of(first).find(is_common).expect("the entry dominates every block")]
    }

    /// From the block itself up to the entry.
    fn dominators_of(&self, block: BasicBlock<'ll>) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(self.index(block)), |&below| self.dominators.immediate_dominator(below))
    }

    /// The blocks on the paths that start at one of `starts` and keep out of `avoided`.
    pub(crate) fn reachable(
        &self,
        starts: &[BasicBlock<'ll>],
        avoided: Option<BasicBlock<'ll>>,
    ) -> FxHashSet<BasicBlock<'ll>> {
        let mut seen = FxHashSet::default();
        let mut pending: Vec<usize> = starts.iter().map(|&start| self.index(start)).collect();
        while let Some(at) = pending.pop() {
            if Some(self.blocks[at]) != avoided && seen.insert(self.blocks[at]) {
                pending.extend(&self.graph.successors[at]);
            }
        }
        seen
    }

    /// The blocks that a thread may pass more than once.
    pub(crate) fn blocks_in_loops(&self) -> FxHashSet<BasicBlock<'ll>> {
        let components = Sccs::<usize, usize>::new(&self.graph);
        let is_repeated = |&at: &usize| {
            self.graph.successors[at].iter().any(|&next| components.scc(next) == components.scc(at))
        };
        (0..self.blocks.len()).filter(is_repeated).map(|at| self.blocks[at]).collect()
    }

    /// The blocks that go back to the header of the innermost loop around `block`, which may have any shape.
    pub(crate) fn latches_around(&self, block: BasicBlock<'ll>) -> Option<Vec<BasicBlock<'ll>>> {
        self.blocks.get(&block)?;
        self.dominators_of(block).find_map(|header| {
            let goes_back = |&&from: &&usize| self.dominators.dominates(header, from);
            let latches: Vec<BasicBlock<'ll>> =
                self.graph.predecessors[header].iter().filter(goes_back).map(|&at| self.blocks[at]).collect();
            let is_within = || {
                let onward = self.reachable(&[block], Some(self.blocks[header]));
                self.blocks[header] == block || latches.iter().any(|latch| onward.contains(latch))
            };
            (!latches.is_empty() && is_within()).then_some(latches)
        })
    }

    /// Where the paths that lead to any of `targets` meet on their way to the first.
    pub(crate) fn joins_before(&self, targets: &FxHashSet<BasicBlock<'ll>>) -> Joins<'_, 'll> {
        // In the reversed graph, node 0 follows every target and each block's index is one higher.
        let onward = |at: usize| match targets.contains(&self.blocks[at]) {
            true => vec![0],
            false => self.graph.successors[at].iter().map(|to| to + 1).collect(),
        };
        let predecessors: Vec<Vec<usize>> =
            [Vec::new()].into_iter().chain((0..self.blocks.len()).map(onward)).collect();
        let reversed = Graph { successors: reversed(&predecessors), predecessors };
        Joins { cfg: self, post_dominators: dominators(&reversed) }
    }

    pub(crate) fn is_no_return(&self, block: BasicBlock<'ll>) -> bool {
        self.blocks.get_index_of(&block).is_some_and(|index| self.no_return[index])
    }

    pub(crate) fn has_single_predecessor(&self, block: BasicBlock<'ll>) -> bool {
        self.graph.predecessors[self.index(block)].len() == 1
    }

    /// The check that ends this block, if one does.
    pub(crate) fn check(&self, block: BasicBlock<'ll>) -> Option<Check<'ll>> {
        let (condition, [then, otherwise]) = llvm::terminator(block).as_branch()?;
        let (passes_if, next, failure) = match (self.is_no_return(then), self.is_no_return(otherwise)) {
            (false, true) => (true, then, otherwise),
            (true, false) => (false, otherwise, then),
            _ => return None,
        };
        Some(Check { block, condition, passes_if, next, failure })
    }

    pub(crate) fn innermost_loops(&self) -> Vec<Loop<'ll>> {
        let is_header = |&&block: &&BasicBlock<'ll>| {
            let at = self.index(block);
            self.graph.predecessors[at].iter().any(|&from| self.dominators.dominates(at, from))
        };
        self.loops().into_iter().filter(|body| body.blocks.iter().filter(is_header).count() == 1).collect()
    }

    /// Each comes before the loops within it. After LLVM's `loop-simplify` these are all its loops.
    pub(crate) fn loops(&self) -> Vec<Loop<'ll>> {
        (0..self.blocks.len()).filter_map(|header| self.loop_at(header)).collect()
    }

    fn loop_at(&self, header: usize) -> Option<Loop<'ll>> {
        let [a, b] = self.graph.predecessors[header][..] else { return None };
        let (preheader, latch) = if self.dominators.dominates(header, a) { (b, a) } else { (a, b) };
        if !self.dominators.dominates(header, latch) || self.graph.successors[preheader].len() != 1 {
            return None;
        }
        let (mut members, mut pending) = (FxIndexSet::from_iter([header]), vec![latch]);
        while let Some(block) = pending.pop() {
            if members.insert(block) {
                pending.extend(&self.graph.predecessors[block]);
            }
        }
        members.sort();
        let [preheader, header, latch] = [preheader, header, latch].map(|at| self.blocks[at]);
        Some(Loop {
            preheader,
            header,
            latch,
            blocks: members.into_iter().map(|at| self.blocks[at]).collect(),
        })
    }
}

impl<'ll> Loop<'ll> {
    pub(crate) fn defines(&self, value: Node<'ll>) -> bool {
        value.block().is_some_and(|block| self.blocks.contains(&block))
    }

    pub(crate) fn instructions(&self) -> Vec<Node<'ll>> {
        self.blocks.iter().copied().flat_map(llvm::contents).collect()
    }
}

/// Post-dominators with respect to some target blocks.
pub(crate) struct Joins<'a, 'll> {
    cfg: &'a Cfg<'ll>,
    post_dominators: Dominators<usize>,
}

/// Where the successors of a block meet again.
pub(crate) enum Join<'ll> {
    /// At most one of them leads to a target.
    Needless,
    At(BasicBlock<'ll>),
    /// They may reach different targets first.
    Never,
}

impl<'ll> Joins<'_, 'll> {
    /// Whether some path from the block reaches a target.
    pub(crate) fn leads_on(&self, block: BasicBlock<'ll>) -> bool {
        self.post_dominators.is_reachable(self.cfg.index(block) + 1)
    }

    pub(crate) fn after(&self, block: BasicBlock<'ll>) -> Join<'ll> {
        let onward = llvm::successors(block).into_iter().filter(|&next| self.leads_on(next));
        let onward: FxIndexSet<usize> = onward.map(|next| self.cfg.index(next) + 1).collect();
        if onward.len() < 2 {
            return Join::Needless;
        }
        let is_common =
            |&later: &usize| onward.iter().all(|&next| self.post_dominators.dominates(later, next));
        let mut chain =
            std::iter::successors(Some(onward[0]), |&at| self.post_dominators.immediate_dominator(at));
        match chain.find(is_common) {
            None | Some(0) => Join::Never,
            Some(at) => Join::At(self.cfg.blocks[at - 1]),
        }
    }
}

pub(crate) fn returns(block: BasicBlock<'_>) -> bool {
    llvm::terminator(block).opcode() == Some(Op::Return)
}

fn reversed(edges: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut reversed = vec![Vec::new(); edges.len()];
    for (from, targets) in edges.iter().enumerate() {
        targets.iter().for_each(|&to| reversed[to].push(from));
    }
    reversed
}

struct Graph {
    successors: Vec<Vec<usize>>,
    predecessors: Vec<Vec<usize>>,
}

impl DirectedGraph for Graph {
    type Node = usize;

    fn num_nodes(&self) -> usize {
        self.successors.len()
    }
}

impl StartNode for Graph {
    fn start_node(&self) -> usize {
        0
    }
}

impl Successors for Graph {
    fn successors(&self, node: usize) -> impl Iterator<Item = usize> {
        self.successors[node].iter().copied()
    }
}

impl Predecessors for Graph {
    fn predecessors(&self, node: usize) -> impl Iterator<Item = usize> {
        self.predecessors[node].iter().copied()
    }
}
