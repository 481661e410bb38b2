//! Builds addresses from one another, in the form that `ptxas` makes the least of.
//!
//! ```text
//! load a + (y * w + x); load a + ((y + 1) * w + x + 1)  =>  r = a + (y * w + x); load r; load (r + w) + 1
//! ```
//!
//! An address is a base, some scaled indices and a constant. The constant goes last, where it becomes part
//! of the load or store. What is before it is a [`Root`]. Addresses with equal roots share one, and a root
//! that is a multiple of one value away from an earlier one is built on that: the next row of a matrix
//! then costs a shift and a sum, and no product. In loops, LLVM's strength reduction does this work. A specialized
//! entry's counters have 32 bits, and are cheaper than the pointers that it would make of them.
//!
//! `analysis/indices.rs` proves two roots equal from flags, which hold where an access uses the root, since its
//! address cannot be poison. A root that moves up, to serve several branches, is built anew without them.

use inkwell::basic_block::BasicBlock;
use inkwell::values::InstructionOpcode as Op;
use ptx_abi::specialized::SUFFIX;
use rustc_data_structures::fx::{FxHashMap, FxHashSet, FxIndexMap};

use crate::llvm::{self, Emitter, GepFlags, Machine, Node, Space, Value, address_space, block_of};
use crate::passes::analysis::cfg::Cfg;
use crate::passes::analysis::indices::{Formula, Index, Polynomial, Scaled, Variables};
use crate::passes::{address_operand, register_constraint};

/// A root holds two registers until its last use, so only so many of the latest are built on.
const WINDOW: usize = 8;
/// A longer chain of roots would make each wait for the last, and LLVM's analyses slow.
const MAX_CHAIN: usize = 8;
/// Among more pointers than this, the cost of a shared shift does not count.
const MAX_TAKERS: usize = 16;

pub(crate) fn rebuild(ll: &Emitter<'_, '_>, machine: &Machine) -> usize {
    let mut count = 0;
    for cfg in ll.module.get_functions().filter_map(Cfg::of) {
        let repeated = cfg.blocks_in_loops();
        let is_specialized =
            cfg.blocks[0].get_parent().is_some_and(|it| Node::from(it).name().ends_with(SUFFIX));
        let blocks = cfg.blocks.iter().copied().filter(|block| is_specialized || !repeated.contains(block));
        let accesses: FxIndexMap<Node<'_>, u32> = (blocks.flat_map(llvm::contents))
            .filter(|access| access.opcode() != Some(Op::Store) || access.operand(0) != access.operand(1))
            .filter_map(|access| Some((access, address_operand(access)? as u32)))
            .collect();
        let passing = offsets_used_only_by(&accesses);
        let mut plan = Plan {
            cfg: &cfg,
            repeated: &repeated,
            variables: Variables::default(),
            roots: Vec::new(),
            of_base: FxHashMap::default(),
        };
        let mut uses = Vec::new();
        for (&access, &operand) in &accesses {
            let in_loop = Some(block_of(access)).filter(|block| repeated.contains(block));
            // What LLVM has hoisted out of a loop stays there.
            let passes = |gep: Node<'_>| {
                passing.contains(&gep) && in_loop.is_none_or(|block| gep.block() == Some(block))
            };
            let address = Address::of(machine, access.operand(operand as usize), passes);
            if in_loop.is_some() && address.steps.iter().any(|(index, _)| index.extension.is_none()) {
                continue;
            }
            if let Some((root, offset)) = plan.root_for(address.base, &address.steps, access) {
                uses.push((access, operand, root, offset.wrapping_add(address.constant)));
            }
        }
        let roots = plan.build(ll);
        count += uses.len();
        for (access, operand, root, offset) in uses {
            ll.go_before(access);
            access.set_operand(
                operand,
                advance(ll, roots[root], ll.constant(ll.int(64), offset as u128)).into(),
            );
        }
    }
    count
}

/// The `getelementptr`s that will be dead once these accesses have new addresses. Any other is computed
/// anyway, and serves as a base.
fn offsets_used_only_by<'ll>(accesses: &FxIndexMap<Node<'ll>, u32>) -> FxHashSet<Node<'ll>> {
    let mut uses_left: FxHashMap<Node<'ll>, usize> = FxHashMap::default();
    let mut pending: Vec<Node<'ll>> =
        accesses.iter().map(|(access, &at)| access.operand(at as usize)).collect();
    let mut passing = FxHashSet::default();
    while let Some(pointer) = pending.pop() {
        if pointer.opcode() == Some(Op::GetElementPtr) {
            let left = uses_left.entry(pointer).or_insert_with(|| pointer.users().len());
            *left -= 1;
            if *left == 0 {
                passing.insert(pointer);
                pending.push(pointer.operand(0));
            }
        }
    }
    passing
}

/// `index * factor` bytes.
type Step<'ll> = (Index<'ll>, i64);

struct Address<'ll> {
    base: Node<'ll>,
    steps: Vec<Step<'ll>>,
    constant: i64,
}

impl<'ll> Address<'ll> {
    fn of(machine: &Machine, pointer: Node<'ll>, passes: impl Fn(Node<'ll>) -> bool) -> Self {
        let mut address = Self { base: pointer, steps: Vec::new(), constant: 0 };
        while passes(address.base)
            && address.steps.len() < WINDOW
            && let Some((index, stride)) = machine.offset_of(address.base)
        {
            let constant = index.as_constant().map(|index| index.wrapping_mul(stride)).unwrap_or_else(|| {
                let scaled = Scaled::of(index).times(stride);
                address.steps.insert(0, (scaled.index, scaled.factor));
                scaled.constant
            });
            address.constant = address.constant.wrapping_add(constant);
            address.base = address.base.operand(0);
        }
        address
    }
}

/// A pointer that is one step from a base or from another root.
struct Root<'ll> {
    base: Node<'ll>,
    parent: Option<usize>,
    step: Step<'ll>,
    /// How far it is from the base: this polynomial, plus the constant.
    distance: Polynomial,
    constant: i64,
    /// The instruction before which it is built: its first access, or the end of a block above that.
    place: Node<'ll>,
    has_moved: bool,
}

struct Plan<'a, 'll> {
    cfg: &'a Cfg<'ll>,
    repeated: &'a FxHashSet<BasicBlock<'ll>>,
    variables: Variables<'ll>,
    /// Each comes after its parent.
    roots: Vec<Root<'ll>>,
    of_base: FxHashMap<Node<'ll>, Vec<usize>>,
}

impl<'ll> Plan<'_, 'll> {
    /// A root, and the constant to add to it for these steps. Each access comes after those that dominate it.
    fn root_for(&mut self, base: Node<'ll>, steps: &[Step<'ll>], access: Node<'ll>) -> Option<(usize, i64)> {
        let (&last, before) = steps.split_last()?;
        let (mut distance, mut leaves) = (Polynomial::default(), Vec::new());
        for &(index, factor) in steps {
            let formula = Formula::of(index);
            distance = distance.plus(&Polynomial::of(&formula, &mut self.variables)?, factor);
            leaves.extend(formula.leaves());
        }
        let constant = distance.take_constant();
        let recent: Vec<usize> =
            self.of_base.get(&base).into_iter().flatten().rev().take(WINDOW).copied().collect();
        for &root in &recent {
            if self.roots[root].distance == distance && self.bring_to(root, access, &leaves) {
                return Some((root, constant.wrapping_sub(self.roots[root].constant)));
            }
        }
        let neighbour = recent.into_iter().find_map(|root| {
            let step = distance.plus(&self.roots[root].distance, -1).as_multiple(&self.variables)?;
            let is_shift = step.1 > 0 && step.1.count_ones() == 1;
            let is_cheap =
                (is_shift || distance.multiplies_variables()) && self.chain(root).count() < MAX_CHAIN;
            (is_cheap && leaves.contains(&step.0) && self.bring_to(root, access, &leaves))
                .then_some((root, step))
        });
        let (parent, step, rest) = match neighbour {
            Some((root, step)) => (Some(root), step, constant.wrapping_sub(self.roots[root].constant)),
            None if before.is_empty() => (None, last, 0),
            None => self.root_for(base, before, access).map(|(root, rest)| (Some(root), last, rest))?,
        };
        let constant = constant.wrapping_sub(rest);
        self.of_base.entry(base).or_default().push(self.roots.len());
        self.roots.push(Root { base, parent, step, distance, constant, place: access, has_moved: false });
        Some((self.roots.len() - 1, rest))
    }

    /// A root and those that it is built on.
    fn chain(&self, root: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(root), |&root| self.roots[root].parent)
    }

    /// Moves a root and its parents up until they dominate an access, unless they need more than the `leaves`
    /// of its address. Those are sure to be there, and not to be poison.
    fn bring_to(&mut self, root: usize, access: Node<'ll>, leaves: &[Index<'ll>]) -> bool {
        let cfg = self.cfg;
        let target = cfg.common_dominator(block_of(self.roots[root].place), block_of(access));
        let moving: Vec<usize> = self
            .chain(root)
            .take_while(|&root| !cfg.dominates(block_of(self.roots[root].place), target))
            .collect();
        let may_move = |&root: &usize| {
            let needed = Formula::of(self.roots[root].step.0).leaves();
            !self.repeated.contains(&target) && needed.iter().all(|leaf| leaves.contains(leaf))
        };
        if !moving.iter().all(may_move) {
            return false;
        }
        for root in moving {
            (self.roots[root].place, self.roots[root].has_moved) = (llvm::terminator(target), true);
        }
        true
    }

    fn build(&self, ll: &Emitter<'_, 'll>) -> Vec<Value<'ll>> {
        // A shift that later blocks use too takes the place of its index, and so saves registers.
        let mut takers: FxHashMap<Step<'ll>, Vec<BasicBlock<'ll>>> = FxHashMap::default();
        self.roots.iter().for_each(|root| takers.entry(root.step).or_default().push(block_of(root.place)));
        takers.retain(|_, blocks| {
            (2..=MAX_TAKERS).contains(&blocks.len()) && blocks.iter().all(|&block| block == blocks[0])
        });
        let mut built: Vec<Value<'ll>> = Vec::new();
        for root in &self.roots {
            ll.go_before(root.place);
            let (index, factor) = root.step;
            let from = root.parent.map_or(root.base.value(), |parent| built[parent]);
            let value = || if root.has_moved { Formula::of(index).build(ll) } else { index.build(ll) };
            let is_narrow = index.value.value().get_type() == ll.int(32) && i32::try_from(factor).is_ok();
            let alone = |text, operand, by| own_product(ll, text, operand, by, built.len());
            let bytes = match index.extension {
                // `ptxas` works these out in 32 bits.
                _ if factor <= 1 || address_space(from) == Some(Space::Shared) => None,
                Some(Op::ZExt) if is_narrow => Some(alone("mul.wide.u32", index.value.value(), factor)),
                Some(Op::SExt) if is_narrow => Some(alone("mul.wide.s32", index.value.value(), factor)),
                None if factor.count_ones() == 1 && takers.contains_key(&root.step) => {
                    Some(alone("shl.b64", value(), factor.ilog2().into()))
                }
                _ => None,
            };
            let bytes =
                bytes.unwrap_or_else(|| ll.binary(Op::Mul, value(), ll.constant(ll.int(64), factor as u128)));
            built.push(advance(ll, from, bytes));
        }
        built
    }
}

/// `ptxas` makes a product part of the sum that follows only if nothing else uses it. LLVM would have all
/// pointers share one, unless each is assembly with its own `serial`.
fn own_product<'ll>(
    ll: &Emitter<'_, 'll>,
    instruction: &str,
    value: Value<'ll>,
    by: i64,
    serial: usize,
) -> Value<'ll> {
    let class = register_constraint(value.into_int_value().get_type().get_bit_width().into());
    let (text, constraints) = (format!("{instruction} $0, $1, {by};"), format!("=l,{class},n"));
    ll.pure_asm(&text, &constraints, &[value, ll.constant(ll.int(64), serial as u128)], ll.int(64)).value()
}

fn advance<'ll>(ll: &Emitter<'_, 'll>, pointer: Value<'ll>, bytes: Value<'ll>) -> Value<'ll> {
    match Node::from(bytes).as_constant() {
        Some(0) => pointer,
        _ => ll.gep(ll.int(8), pointer, &[bytes], GepFlags::Wrapping),
    }
}
