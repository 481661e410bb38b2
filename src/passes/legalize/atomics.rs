//! Lowers atomics to `atom` and `red`, or to plain accesses on a thread's stack.
//!
//! ```text
//! atomicrmw add p, 1 acquire  =>  if is_local(p) { plain load and store } else { atom.acquire.sys.add [p], 1 }
//! ```
//!
//! - PTX forbids atomics on the stack, and LLVM avoids them only where it can see that an address is local (not
//!   reported). No other thread can see the stack, so plain accesses do; a generic address is tested at run time.
//! - An update whose result is unused becomes `red`, which does not wait for it. LLVM never selects that, and
//!   `ptxas` does not always.
//! - PTX has no byte atomics. They swap the word around the byte, and retry if a neighbour changed. LLVM would do
//!   the same for 16 bits, and so touch bytes outside the value, though PTX can swap those alone.
//!
//! Rust's atomics have the scope of the system. Those of `ptx-device` keep their own.
//! Each kind of operation gets a small function, which an optimized build inlines.

use std::cell::LazyCell;

use inkwell::attributes::AttributeLoc;
use inkwell::module::{Linkage, Module};
use inkwell::values::{FunctionValue, InstructionOpcode as Op};
use inkwell::{AtomicOrdering as Ordering, AtomicRMWBinOp as Rmw, IntPredicate};
use rustc_data_structures::fx::FxHashSet;

use crate::llvm::{self, Emitter, Node, Scope, Space, Type, Value, address_space, enum_attribute};
use crate::passes::analysis::call_graph::CallGraph;
use crate::passes::analysis::cfg::Cfg;
use crate::passes::analysis::may_wait::is_outside_code;
use crate::passes::{all_instructions, register_constraint};

#[derive(Clone, Copy, Debug)]
enum Action {
    Load,
    Store,
    Update(Rmw),
    /// An update without a result.
    Reduce(Rmw),
    CompareExchange,
}

#[derive(Clone, Copy)]
struct Atomic<'ll> {
    action: Action,
    ty: Type<'ll>,
    space: Space,
    ordering: Ordering,
    scope: Scope,
}

pub(crate) fn lower(ll: &Emitter<'_, '_>) -> usize {
    let mut count = 0;
    let fenced = LazyCell::new(|| functions_before_fences(ll.module));
    for instruction in all_instructions(ll.module) {
        if let Some((mut atomic, operands)) = Atomic::of(ll, instruction) {
            if let Some(reduction) = atomic.as_reduction().filter(|_| instruction.users().is_empty())
                && !fenced.contains(&instruction.parent_function())
            {
                atomic.action = reduction;
            }
            let function = atomic.function(ll, &operands);
            ll.go_before(instruction);
            let mut result = Node::from(ll.call_function(function, &operands)).as_value();
            if let (Action::CompareExchange, Some(old)) = (atomic.action, result) {
                let pair = ll.with_field(ll.poison(instruction.value().get_type()), 0, old);
                result = Some(ll.with_field(pair, 1, ll.compare(IntPredicate::EQ, old, operands[1])));
            }
            instruction.replace_instruction(result);
            count += 1;
        }
    }
    count
}

/// The functions that may run in a thread which also passes a fence. A relaxed `atom` before a fence acquires,
/// and a `red` does not. A panic's own fence, before its trap, does not count.
fn functions_before_fences<'ll>(module: &Module<'ll>) -> FxHashSet<FunctionValue<'ll>> {
    let is_fence = |node: Node<'_>| {
        let text = String::from_utf8_lossy(node.callee().and_then(Node::asm_text).unwrap_or_default());
        let name =
            node.callee().map(Node::name).filter(|name| name.starts_with("llvm.nvvm.")).unwrap_or(text);
        node.opcode() == Some(Op::Fence) && !node.is_single_thread_fence()
            || name.contains("fence")
            || name.contains("membar")
    };
    let has_fence = |function| match Cfg::of(function) {
        Some(cfg) => {
            cfg.blocks.iter().any(|&at| !cfg.is_no_return(at) && llvm::contents(at).into_iter().any(is_fence))
        }
        None => is_outside_code(function),
    };
    let graph = CallGraph::new(module);
    let fenced: FxHashSet<FunctionValue<'ll>> = graph.reaching(has_fence).into_iter().collect();
    graph
        .reached_from(|function| fenced.contains(&function) || llvm::is_export(function))
        .into_iter()
        .collect()
}

fn is_wide_float(value: Value<'_>) -> bool {
    matches!(value.get_type(), Type::FloatType(float) if float.get_bit_width() >= 32)
}

/// PTX has one ordering for both outcomes of a compare-and-swap.
fn merge(success: Ordering, failure: Ordering) -> Ordering {
    match (success, failure) {
        (_, Ordering::SequentiallyConsistent) | (Ordering::Monotonic, Ordering::Acquire) => failure,
        (Ordering::Release, Ordering::Acquire) => Ordering::AcquireRelease,
        _ => success,
    }
}

impl<'ll> Atomic<'ll> {
    /// The operation, and its operands with the address first.
    fn of(ll: &Emitter<'_, 'll>, instruction: Node<'ll>) -> Option<(Self, Vec<Value<'ll>>)> {
        let (success, failure) = instruction.orderings()?;
        let mut operands: Vec<Value<'ll>> = instruction.operands().map(Node::value).collect();
        let (action, ty) = match instruction.opcode()? {
            Op::Load => (Action::Load, instruction.value().get_type()),
            Op::Store => {
                operands.reverse();
                (Action::Store, operands[1].get_type())
            }
            Op::AtomicCmpXchg => (Action::CompareExchange, operands[1].get_type()),
            Op::AtomicRMW => {
                use Rmw::*;
                // The others come from NVVM intrinsics, whose meaning is LLVM's to give.
                let op = instruction.as_instruction()?.get_atomic_rmw_bin_op();
                let is_rusts = |op: &Rmw| {
                    matches!(op, Xchg | Add | Sub | And | Nand | Or | Xor | Max | Min | UMax | UMin)
                        || *op == FAdd && is_wide_float(operands[1])
                };
                (Action::Update(op.filter(is_rusts)?), operands[1].get_type())
            }
            _ => return None,
        };
        let (space, scope) = (address_space(operands[0])?, Scope::of(ll.context, instruction));
        Some((Self { action, ty, space, ordering: merge(success, failure), scope }, operands))
    }

    /// What `red` can do in place of this.
    fn as_reduction(self) -> Option<Action> {
        let Action::Update(op) = self.action else { return None };
        let exists = !matches!(op, Rmw::Xchg | Rmw::Nand) && self.bits() >= 32;
        (exists && matches!(self.ordering, Ordering::Monotonic | Ordering::Release))
            .then_some(Action::Reduce(op))
    }

    fn function(self, caller: &Emitter<'_, 'll>, operands: &[Value<'ll>]) -> FunctionValue<'ll> {
        let Self { action, ty, space, ordering, scope } = self;
        let name = format!("atomic {action:?} {ty} {space:?} {ordering:?} {scope:?}");
        if let Some(function) = caller.module.get_function(&name) {
            return function;
        }
        let ll = Emitter::new(caller.context, caller.module);
        let result = (!matches!(self.action, Action::Store | Action::Reduce(_))).then_some(self.ty);
        let function =
            ll.module.add_function(&name, ll.signature_for(operands, result), Some(Linkage::Internal));
        function.add_attribute(AttributeLoc::Function, enum_attribute(ll.context, "alwaysinline", 0));
        ll.position_at_end(ll.context.append_basic_block(function, ""));
        let params = function.get_params();
        let result = match self.space {
            Space::Local | Space::Constant => self.on_own_stack(&ll, &params),
            Space::Global | Space::Shared => self.on_shared_memory(&ll, &params),
            Space::Generic => {
                let is_local =
                    Node::from(ll.intrinsic("llvm.nvvm.isspacep.local", &[], &params[..1])).value();
                ll.if_else(
                    is_local,
                    || self.on_own_stack(&ll, &params),
                    || self.on_shared_memory(&ll, &params),
                )
            }
        };
        ll.ret(result);
        function
    }

    fn bits(self) -> u64 {
        match self.ty {
            Type::IntType(int) => int.get_bit_width().into(),
            Type::FloatType(float) => float.get_bit_width().into(),
            _ => 64,
        }
    }

    /// What memory holds after the operation, if it held `old`.
    fn new_value(self, ll: &Emitter<'_, 'll>, old: Value<'ll>, params: &[Value<'ll>]) -> Value<'ll> {
        let op = match self.action {
            Action::Load => return old,
            Action::Store => return params[1],
            Action::CompareExchange => {
                return ll.select(ll.compare(IntPredicate::EQ, old, params[1]), params[2], old);
            }
            Action::Update(op) | Action::Reduce(op) => op,
        };
        let operand = params[1];
        match op {
            Rmw::Add => ll.binary(Op::Add, old, operand),
            Rmw::FAdd => ll.binary(Op::FAdd, old, operand),
            Rmw::Sub => ll.binary(Op::Sub, old, operand),
            Rmw::And => ll.binary(Op::And, old, operand),
            Rmw::Nand => {
                ll.binary(Op::Xor, ll.binary(Op::And, old, operand), ll.constant(self.ty, u128::MAX))
            }
            Rmw::Or => ll.binary(Op::Or, old, operand),
            Rmw::Xor => ll.binary(Op::Xor, old, operand),
            Rmw::Max => ll.apply("llvm.smax", &[old, operand]),
            Rmw::Min => ll.apply("llvm.smin", &[old, operand]),
            Rmw::UMax => ll.apply("llvm.umax", &[old, operand]),
            Rmw::UMin => ll.apply("llvm.umin", &[old, operand]),
            _ => operand,
        }
    }

    fn on_own_stack(self, ll: &Emitter<'_, 'll>, params: &[Value<'ll>]) -> Option<Value<'ll>> {
        // A sequentially consistent operation also orders the thread's other such operations,
        // but each of those starts with a fence of its own.
        let align = self.bits() / 8;
        if let Action::Store = self.action {
            ll.store(params[1], params[0], align);
            return None;
        }
        let old = ll.load(self.ty, params[0], align);
        if !matches!(self.action, Action::Load) {
            ll.store(self.new_value(ll, old, params), params[0], align);
        }
        (!matches!(self.action, Action::Reduce(_))).then_some(old)
    }

    fn on_shared_memory(self, ll: &Emitter<'_, 'll>, params: &[Value<'ll>]) -> Option<Value<'ll>> {
        let (address, bits) = (params[0], self.bits());
        // LLVM gets loads and stores right.
        match self.action {
            Action::Load => return Some(self.load(ll, address)),
            Action::Store => {
                self.make_atomic(ll, ll.store(params[1], address, bits / 8).into());
                return None;
            }
            Action::Update(_) | Action::Reduce(_) | Action::CompareExchange => {}
        }
        if self.ordering == Ordering::SequentiallyConsistent {
            let fence =
                ll.build_fence(self.ordering, false, "").expect("a fence may be sequentially consistent");
            self.scope.apply_to(ll.context, fence.into());
        }
        let (Action::Update(op) | Action::Reduce(op)) = self.action else {
            return if bits >= 16 {
                self.atom(ll, "cas.b", params)
            } else {
                Some(self.retry_loop(ll, params))
            };
        };
        let operation = match op {
            _ if bits < 32 => return Some(self.retry_loop(ll, params)),
            Rmw::Sub => {
                let negated = ll.binary(Op::Sub, self.ty.const_zero(), params[1]);
                return self.atom(ll, "add.u", &[address, negated]);
            }
            Rmw::Add => "add.u",
            Rmw::FAdd => "add.f",
            Rmw::Xchg => "exch.b",
            Rmw::And => "and.b",
            Rmw::Or => "or.b",
            Rmw::Xor => "xor.b",
            Rmw::Max => "max.s",
            Rmw::Min => "min.s",
            Rmw::UMax => "max.u",
            Rmw::UMin => "min.u",
            _ => return Some(self.retry_loop(ll, params)),
        };
        self.atom(ll, operation, params)
    }

    /// One `atom` or `red` instruction, on as many bits as its operands have.
    fn atom(self, ll: &Emitter<'_, 'll>, operation: &str, operands: &[Value<'ll>]) -> Option<Value<'ll>> {
        let ty = operands[1].get_type();
        let bits = Self { ty, ..self }.bits();
        let semantics = match self.ordering {
            Ordering::Acquire => "acquire",
            Ordering::Release => "release",
            Ordering::AcquireRelease | Ordering::SequentiallyConsistent => "acq_rel",
            _ => "relaxed",
        };
        let space = match self.space {
            Space::Global => ".global",
            Space::Shared => ".shared",
            Space::Generic | Space::Constant | Space::Local => "",
        };
        let register = register_constraint(bits);
        let (values, inputs) = if operands.len() == 2 {
            ("$2", format!("{register}"))
        } else {
            ("$2, $3", format!("{register},{register}"))
        };
        let scope = self.scope.ptx_name();
        let form = format!("{semantics}.{scope}{space}.{operation}{bits}");
        let (text, constraints, result) = match self.action {
            Action::Reduce(_) => (format!("red.{form} [$0], $1;"), format!("l,{inputs},~{{memory}}"), None),
            _ => (
                format!("atom.{form} $0, [$1], {values};"),
                format!("={register},l,{inputs},~{{memory}}"),
                Some(ty),
            ),
        };
        Node::from(ll.asm(&text, &constraints, operands, result, true)).as_value()
    }

    /// Computes the new value from the last one seen, until a compare-and-swap finds that unchanged.
    fn retry_loop(self, ll: &Emitter<'_, 'll>, params: &[Value<'ll>]) -> Value<'ll> {
        let (mut address, mut word_bits) = (params[0], self.bits());
        let mut shift = self.ty.const_zero();
        if word_bits == 8 {
            word_bits = 32;
            let byte =
                ll.binary(Op::And, ll.cast(Op::PtrToInt, address, ll.int(32)), ll.constant(ll.int(32), 3));
            shift = ll.binary(Op::Shl, byte, ll.constant(ll.int(32), 3));
            address = ll.mask_pointer(address, !3);
        }
        let word = ll.int(word_bits);
        let first = Self { ty: word, ordering: Ordering::Monotonic, ..self }.load(ll, address);
        let (before, attempt, done) = (ll.block(), ll.new_block("attempt"), ll.new_block("done"));
        ll.jump(attempt);
        ll.position_at_end(attempt);
        let expected = ll.phi(&[(first, before)]);
        let old = ll.resize_int(ll.binary(Op::LShr, expected, shift), self.ty, false);
        let change = ll.resize_int(ll.binary(Op::Xor, old, self.new_value(ll, old, params)), word, false);
        let new = ll.binary(Op::Xor, expected, ll.binary(Op::Shl, change, shift));
        let seen = self.atom(ll, "cas.b", &[address, expected, new]).expect("it is no reduction");
        ll.add_incoming(expected, seen, attempt);
        ll.branch(ll.compare(IntPredicate::EQ, seen, expected), done, attempt);
        ll.position_at_end(done);
        old
    }

    fn load(self, ll: &Emitter<'_, 'll>, address: Value<'ll>) -> Value<'ll> {
        let value = ll.load(self.ty, address, self.bits() / 8);
        self.make_atomic(ll, value.into());
        value
    }

    fn make_atomic(self, ll: &Emitter<'_, 'll>, access: Node<'ll>) {
        ll.set_ordering(access, self.ordering);
        self.scope.apply_to(ll.context, access);
    }
}
