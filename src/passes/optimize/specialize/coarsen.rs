//! Thread coarsening: lets one thread of a map do the work of several neighbours, with 128-bit accesses.
//!
//! ```text
//! if i < n { y[i] = f(x[i]) }
//!   =>  if t < groups { xs = load4 x + 4t; ys = xs.map(f); store4 y + 4t } else { i = t + 3 * groups; .. }
//! ```
//!
//! The kernel must know nothing of its thread but the position, and must not loop, wait or panic. Threads have no
//! order, so one may run several in turn. Each touches only its own element of a buffer, and all of it, so the
//! wide accesses touch just what those threads would have. The buffers are views or cannot change, so the loads
//! may come first and the stores last.

use std::mem::offset_of;

use inkwell::IntPredicate::ULT;
use inkwell::basic_block::BasicBlock;
use inkwell::values::InstructionOpcode as Op;
use ptx_abi::specialized::{Coarsening, Place, Step, Trailer};
use rustc_data_structures::fx::{FxHashSet, FxIndexMap};

use super::{Entry, calls_in, exact, read_argument, read_passed, read_trailer, word};
use crate::abi::kernel::{FROZEN_ATTRIBUTE, VIEWS_ATTRIBUTE};
use crate::llvm::{self, Emitter, GepFlags, Machine, Node, Space, Type, Value, block_of};
use crate::passes::address_operand;
use crate::passes::analysis::cfg::Cfg;
use crate::passes::analysis::conditions::{Point, conjuncts};
use crate::passes::analysis::facts::Passed;
use crate::passes::analysis::parameters::{is_from_parameter, pointers_with};
use crate::passes::analysis::ranges::{POSITION, Ranges};
use crate::passes::analysis::symbolic::Term;

const WIDEST: u64 = 16;
/// The most instructions of all lanes together. A longer body is not waiting for memory.
const MAX_INSTRUCTIONS: usize = 800;
/// The most that a thread keeps in registers.
const MAX_STAGED_BYTES: u64 = 96;

/// A buffer of which each thread has the element at its position.
struct Stream<'ll> {
    stride: u64,
    /// Each load and store, with its offset in the element.
    accesses: Vec<(Node<'ll>, u64)>,
}

/// The tests of the position with which the kernel starts.
struct Guards<'ll> {
    /// Each branch, with the outcome that leads on.
    branches: Vec<(Node<'ll>, bool)>,
    body: BasicBlock<'ll>,
    /// The first position that fails one.
    items: Term,
}

pub(crate) fn coarsen<'ll>(ll: &Emitter<'_, 'll>, machine: &Machine, entries: &mut [Entry<'ll>]) -> usize {
    entries.iter_mut().filter_map(|entry| coarsen_entry(ll, machine, entry)).count()
}

fn coarsen_entry<'ll>(ll: &Emitter<'_, 'll>, machine: &Machine, entry: &mut Entry<'ll>) -> Option<()> {
    let (cfg, instructions) = (Cfg::of(entry.function)?, llvm::instructions(entry.function));
    let is_whole = cfg.blocks.len() == entry.function.count_basic_blocks() as usize;
    let is_map = cfg.blocks_in_loops().is_empty() && instructions.iter().all(|&node| suits_any_thread(node));
    (entry.dimensions == 1 && is_whole && is_map).then_some(())?;
    let guards = Guards::of(&cfg, &mut Ranges::new(&cfg, &mut entry.facts))?;
    let streams = streams(machine, entry, &instructions)?;
    streams.values().all(|stream| stream.is_whole(machine, &cfg, guards.body)).then_some(())?;

    let mut lanes = streams.values().map(|stream| WIDEST / lowest_bit(stream.stride)).min()?;
    let bytes: u64 = streams.values().map(|stream| stream.stride).sum();
    while lanes * bytes > MAX_STAGED_BYTES || lanes as usize * instructions.len() > MAX_INSTRUCTIONS {
        lanes /= 2;
    }
    (lanes > 1).then_some(())?;
    entry.facts.pass(Passed::Value(guards.items.clone()))?;

    rewrite(ll, entry, &cfg, &guards, &streams, lanes);
    let buffers =
        streams.iter().map(|(&place, stream)| (place, lowest_bit(lanes * stream.stride) as u8)).collect();
    entry.coarsening = Some((Coarsening { lanes: lanes as u32, items: 0, buffers }, guards.items));
    machine.run_on(entry.function, "simplifycfg,sroa,early-cse");
    Some(())
}

/// The widest access that suits any multiple of this size.
fn lowest_bit(bytes: u64) -> u64 {
    1 << (bytes | WIDEST).trailing_zeros()
}

/// Whether an instruction does the same in any thread with that position, and nothing but load and store.
fn suits_any_thread(node: Node<'_>) -> bool {
    let Some(callee) = node.callee() else {
        return match node.opcode() {
            Some(Op::Load | Op::Store) => node.is_plain_access(),
            other => !matches!(
                other,
                Some(
                    Op::Alloca | Op::AtomicRMW | Op::AtomicCmpXchg | Op::Fence | Op::CallBr | Op::Unreachable
                )
            ),
        };
    };
    match callee.asm_text() {
        // Special registers start with `%`.
        Some(text) => node.is_pure() && !text.contains(&b'%'),
        None => {
            [POSITION, "llvm.assume", "llvm.experimental.noalias.scope.decl"]
                .iter()
                .any(|name| node.calls(name))
                || node.is_pure() && node.calls("llvm.") && !node.calls("llvm.nvvm.read.")
        }
    }
}

impl<'ll> Guards<'ll> {
    fn of(cfg: &Cfg<'ll>, ranges: &mut Ranges<'_, 'll>) -> Option<Self> {
        let only_returns = |block| llvm::contents(block)[0].opcode() == Some(Op::Return);
        let mut guards = Self {
            branches: Vec::new(),
            body: cfg.blocks[0],
            items: ranges.facts.atoms.input(Step::Threads(0)),
        };
        while llvm::contents(guards.body).iter().all(|node| node.opcode() != Some(Op::Store))
            && let Some((test, targets)) = llvm::terminator(guards.body).as_branch()
            && let Some(exit) = targets.into_iter().position(only_returns)
            && cfg.has_single_predecessor(targets[1 - exit])
            && let Some(limit) = limit_of(ranges, test, exit == 1)
        {
            guards.branches.push((llvm::terminator(guards.body), exit == 1));
            (guards.body, guards.items) = (targets[1 - exit], ranges.facts.min(&guards.items, &limit));
        }
        Some(guards)
    }
}

/// The `n` for which the test has this outcome exactly if the position is below `n`.
fn limit_of<'ll>(ranges: &mut Ranges<'_, 'll>, test: Node<'ll>, outcome: bool) -> Option<Term> {
    if let Some(parts) = conjuncts(test, outcome) {
        let [a, b] = parts.map(|part| limit_of(ranges, part, outcome));
        return Some(ranges.facts.min(&a?, &b?));
    }
    let (_, _, limit) = test
        .as_comparison(outcome)
        .filter(|&(predicate, index, _)| predicate == ULT && affine(index) == Some((1, 0)))?;
    let limit = ranges.read(limit, Point::default(), false)?;
    let term = limit.uniform()?.clone();
    ranges.require(Point::default(), &limit.premises).map(|()| term)
}

/// `(factor, constant)`, for a value that is that of the position and has not wrapped in 32 bits.
fn affine(value: Node<'_>) -> Option<(i64, i64)> {
    if value.calls(POSITION) {
        return Some((1, 0));
    }
    if value.opcode()? == Op::ZExt {
        return affine(value.operand(0));
    }
    let by = value.operands().nth(1)?.as_constant().filter(|by| (0..=WIDEST as i64 * 4).contains(by))?;
    let is_exact = value.bits() == Some(64) || value.has_no_unsigned_wrap() || value.opcode() == Some(Op::Or);
    let (factor, constant) = is_exact.then(|| affine(value.operand(0)))??;
    let scaled = |by: i64| factor.checked_mul(by).zip(constant.checked_mul(by));
    match value.opcode()? {
        _ if value.is_sum() => Some((factor, constant.checked_add(by)?)),
        Op::Mul => scaled(by),
        Op::Shl if by < 8 => scaled(1 << by),
        _ => None,
    }
}

/// `None` if any access is neither to the thread's own element nor one that does not depend on the thread.
fn streams<'ll>(
    machine: &Machine,
    entry: &Entry<'ll>,
    instructions: &[Node<'ll>],
) -> Option<FxIndexMap<Place, Stream<'ll>>> {
    let [frozen, views] = [FROZEN_ATTRIBUTE, VIEWS_ATTRIBUTE].map(|name| pointers_with(entry.function, name));
    let mut streams: FxIndexMap<Place, Stream<'ll>> = FxIndexMap::default();
    for &access in instructions {
        let Some(address) = address_operand(access).map(|index| access.operand(index)) else { continue };
        let (mut base, mut own) = (address, Some((0i64, 0i64)));
        while base.opcode() == Some(Op::GetElementPtr) {
            own = own.zip(machine.offset_of(base)).and_then(|((stride, offset), (index, size))| {
                let (factor, constant) =
                    index.as_constant().map_or_else(|| affine(index), |index| Some((0, index)))?;
                Some((
                    stride.checked_add(factor.checked_mul(size)?)?,
                    offset.checked_add(constant.checked_mul(size)?)?,
                ))
            });
            base = base.operand(0);
        }
        let is_table = base
            .named_globals()
            .into_iter()
            .chain([base])
            .filter_map(Node::as_variable)
            .any(|it| it.is_constant());
        let is_shared = is_table || frozen.contains_key(&base) && !depends_on_position(address);
        if access.opcode() == Some(Op::Load) && (is_from_parameter(access) || is_shared) {
            continue;
        }
        let &(place, _) =
            frozen.get(&base).or(views.get(&base)).filter(|_| base.opcode() == Some(Op::Load))?;
        let (stride, offset) =
            own.and_then(|(stride, offset)| u64::try_from(stride).ok().zip(u64::try_from(offset).ok()))?;
        let stream = streams.entry(place).or_insert(Stream { stride, accesses: Vec::new() });
        let is_inside = offset + machine.size_of(type_of(access)) <= stride && stride <= MAX_STAGED_BYTES;
        (stream.stride == stride && is_inside).then(|| stream.accesses.push((access, offset)))?;
    }
    Some(streams)
}

fn depends_on_position(value: Node<'_>) -> bool {
    let (mut seen, mut pending) = (FxHashSet::default(), vec![value]);
    while let Some(value) = pending.pop() {
        if value.calls(POSITION) || value.opcode() == Some(Op::Phi) {
            return true;
        }
        pending
            .extend(value.operands().filter(|&operand| operand.opcode().is_some() && seen.insert(operand)));
    }
    false
}

/// What a load or a store moves.
fn type_of(access: Node<'_>) -> Type<'_> {
    access.as_value().unwrap_or_else(|| access.operand(0).value()).get_type()
}

impl<'ll> Stream<'ll> {
    /// Whether each thread that passes the guards touches every byte of its element, and no other thread any.
    fn is_whole(&self, machine: &Machine, cfg: &Cfg<'ll>, body: BasicBlock<'ll>) -> bool {
        let mut touched: u128 = 0;
        for &(access, offset) in
            self.accesses.iter().filter(|(access, _)| cfg.always_leads(body, block_of(*access)))
        {
            touched |= ((1 << machine.size_of(type_of(access))) - 1) << offset;
        }
        touched == (1 << self.stride) - 1
            && self.accesses.iter().all(|&(access, _)| cfg.dominates(body, block_of(access)))
    }

    fn has(&self, op: Op) -> bool {
        self.accesses.iter().any(|(access, _)| access.opcode() == Some(op))
    }

    /// The type of one wide access: a vector of the fields' type if they have one, and else of words or bytes.
    fn piece(&self, ll: &Emitter<'_, 'll>, bytes: u64) -> Type<'ll> {
        let first = type_of(self.accesses[0].0);
        let size = match first {
            Type::FloatType(float) => u64::from(float.get_bit_width() / 8),
            Type::IntType(int) if matches!(int.get_bit_width(), 8 | 16 | 32 | 64) => {
                u64::from(int.get_bit_width() / 8)
            }
            _ => u64::MAX,
        };
        match self.accesses.iter().all(|&(access, _)| type_of(access) == first) && size <= bytes {
            true => ll.vector_type(first, bytes / size),
            false => ll.vector_type(ll.int(8 * bytes.min(4)), bytes / bytes.min(4)),
        }
    }
}

fn rewrite<'ll>(
    ll: &Emitter<'_, 'll>,
    entry: &mut Entry<'ll>,
    cfg: &Cfg<'ll>,
    guards: &Guards<'ll>,
    streams: &FxIndexMap<Place, Stream<'ll>>,
    lanes: u64,
) {
    let (blocks, positions) =
        (Vec::from_iter(cfg.blocks.iter().copied()), calls_in(ll, entry.function, POSITION));
    for &(branch, outcome) in &guards.branches {
        branch.set_operand(0, ll.constant(ll.int(1), outcome.into()).into());
    }
    // The new code takes the line of the first access.
    let source_line = streams[0].accesses[0].0;
    let go_to = |block| {
        ll.go_before(source_line);
        ll.position_at_end(block);
    };
    let start = ll.context.prepend_basic_block(blocks[0], "start");
    go_to(start);
    let [group, single, end] = ["group", "single", "end"].map(|name| ll.new_block(name));
    let thread = super::entry::stand_in(ll, POSITION, 0);
    let groups = read_trailer(ll, offset_of!(Trailer, derived.groups));
    ll.branch(ll.compare(ULT, thread, groups), group, single);
    go_to(end);
    ll.ret(None);

    go_to(group);
    let byte = |base, offset: u64| {
        ll.gep(ll.int(8), base, &[ll.constant(ll.int(64), offset.into())], GepFlags::InBounds)
    };
    let staged = streams.iter().map(|(&place, stream)| {
        let (bytes, buffer) = (lanes * stream.stride, read_argument(ll, place, ll.pointer(Space::Generic)));
        let index = ll.cast(Op::ZExt, thread, ll.int(64));
        [
            ll.gep(ll.array(ll.int(8), bytes), buffer, &[index], GepFlags::InBoundsForward),
            ll.stack_slot(bytes, WIDEST),
        ]
    });
    let staged: Vec<[Value<'ll>; 2]> = staged.collect();
    let copy = |stream: &Stream<'ll>, from, to| {
        let width = lowest_bit(lanes * stream.stride);
        for offset in (0..lanes * stream.stride).step_by(width as usize) {
            ll.store(ll.load(stream.piece(ll, width), byte(from, offset), width), byte(to, offset), width);
        }
    };
    for (stream, &[global, slot]) in streams.values().zip(&staged).filter(|(stream, _)| stream.has(Op::Load))
    {
        copy(stream, global, slot);
    }
    let (first, mut last) = (exact(ll, Op::Mul, thread, word(ll, lanes)), group);
    for lane in 0..lanes {
        let copies = ll.copy_blocks(&blocks);
        go_to(last);
        let position = exact(ll, Op::Add, first, word(ll, lane));
        for (stream, &[_, slot]) in streams.values().zip(&staged) {
            for &(access, offset) in &stream.accesses {
                let operand = address_operand(access).expect("a load or a store") as u32;
                copies[&access].set_operand(operand, byte(slot, lane * stream.stride + offset).into());
                copies[&access].as_instruction().map(|access| access.set_alignment(1));
            }
        }
        ll.jump(block_of(copies[&llvm::terminator(blocks[0])]));
        positions.iter().for_each(|call| copies[call].replace_instruction(Some(position)));
        last = ll.new_block("lane");
        for ret in
            blocks.iter().map(|&block| llvm::terminator(block)).filter(|end| end.opcode() == Some(Op::Return))
        {
            ll.go_before(copies[&ret]);
            ll.jump(last);
            copies[&ret].replace_instruction(None);
        }
    }
    go_to(last);
    let is_crowded = streams.values().map(|stream| lanes * stream.stride).sum::<u64>() > MAX_STAGED_BYTES / 2;
    for ((&place, stream), &[global, slot]) in
        streams.iter().zip(&staged).filter(|((_, stream), _)| stream.has(Op::Store))
    {
        // An address takes two registers from the load to the store, unless it is computed anew in another way.
        let anew = || {
            let text = format!("mul.wide.u32 $0, $1, {};", stream.stride);
            let offset = ll.pure_asm(&text, "=l,r,n", &[first, word(ll, place.0.into())], ll.int(64)).value();
            ll.gep(
                ll.int(8),
                read_argument(ll, place, ll.pointer(Space::Generic)),
                &[offset],
                GepFlags::InBoundsForward,
            )
        };
        copy(stream, slot, if is_crowded { anew() } else { global });
    }
    ll.jump(end);

    go_to(single);
    // The last block may reach a little past 2^31.
    let position = ll.binary(Op::Add, thread, exact(ll, Op::Mul, groups, word(ll, lanes - 1)));
    let items =
        read_passed(ll, &mut entry.facts, Passed::Value(guards.items.clone())).expect("it has its place");
    ll.branch(ll.compare(ULT, position, items), blocks[0], end);
    positions.iter().for_each(|call| call.replace_instruction(Some(position)));
}
