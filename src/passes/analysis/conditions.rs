//! The outcomes of the branches that lead to each block. Those of checks are left out.

use inkwell::basic_block::BasicBlock;
use inkwell::values::InstructionOpcode as Op;
use rustc_data_structures::fx::{FxHashMap, FxIndexSet};

use super::cfg::Cfg;
use crate::llvm::{self, Node};

/// A list of conditions that hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Point(Option<usize>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Condition<'ll> {
    /// A truth value and its outcome. `None` where some threads stay away for a reason that cannot be put so.
    pub(crate) test: Option<(Node<'ll>, bool)>,
    /// What held where it was tested.
    pub(crate) before: Point,
}

#[derive(Default)]
pub(crate) struct Conditions<'ll> {
    all: FxIndexSet<Condition<'ll>>,
    of_block: FxHashMap<BasicBlock<'ll>, Point>,
}

impl<'ll> Conditions<'ll> {
    pub(crate) fn new(cfg: &Cfg<'ll>) -> Self {
        let mut conditions = Self::default();
        for &block in &cfg.blocks {
            let point = match cfg.immediate_dominator(block) {
                None => Point::default(),
                Some(above) if cfg.has_single_predecessor(block) => conditions.on_edge(cfg, above, block),
                Some(above) if cfg.is_no_return(block) || cfg.always_leads(above, block) => {
                    conditions.at(above)
                }
                Some(above) => conditions.push(conditions.at(above), None),
            };
            conditions.of_block.insert(block, point);
        }
        conditions
    }

    pub(crate) fn at(&self, block: BasicBlock<'ll>) -> Point {
        self.of_block.get(&block).copied().unwrap_or_default()
    }

    pub(crate) fn on_edge(&mut self, cfg: &Cfg<'ll>, from: BasicBlock<'ll>, to: BasicBlock<'ll>) -> Point {
        let (point, end) = (self.at(from), llvm::terminator(from));
        match end.as_branch() {
            Some((condition, [then, otherwise])) if then != otherwise && cfg.check(from).is_none() => {
                self.given(point, condition, to == then)
            }
            None if end.opcode() == Some(Op::Switch) => self.push(point, None),
            _ => point,
        }
    }

    pub(crate) fn given(&mut self, point: Point, condition: Node<'ll>, outcome: bool) -> Point {
        match conjuncts(condition, outcome) {
            Some(parts) => parts.into_iter().fold(point, |point, part| self.given(point, part, outcome)),
            None => self.push(point, Some((condition, outcome))),
        }
    }

    fn push(&mut self, before: Point, test: Option<(Node<'ll>, bool)>) -> Point {
        Point(Some(self.all.insert_full(Condition { test, before }).0))
    }

    /// From the first that was tested.
    pub(crate) fn list(&self, point: Point) -> Vec<Condition<'ll>> {
        let last = |point: Point| point.0.map(|at| self.all[at]);
        let mut list: Vec<_> =
            std::iter::successors(last(point), |condition| last(condition.before)).collect();
        list.reverse();
        list
    }
}

/// Two truth values that both have this outcome exactly if `condition` does.
pub(crate) fn conjuncts(condition: Node<'_>, outcome: bool) -> Option<[Node<'_>; 2]> {
    let is = |index, value: bool| condition.operand(index).as_constant().map(|bit| bit != 0) == Some(value);
    let second = match (condition.opcode()?, outcome) {
        (Op::And, true) | (Op::Or, false) => 1,
        (Op::Select, true) if is(2, false) => 1,
        (Op::Select, false) if is(1, true) => 2,
        _ => return None,
    };
    Some([0, second].map(|index| condition.operand(index)))
}
