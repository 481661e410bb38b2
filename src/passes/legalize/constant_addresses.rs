//! Keeps addresses outside a state space's window from being cast into that space.
//!
//! ```text
//! p = phi(null, shared); load p; f(p)  =>  p = phi(freeze null, shared); load (p as shared); f(p)
//! ```
//!
//! `infer-address-spaces` would move all of `p` to the shared space, null included, and cast it back for the
//! call. PTX leaves `cvta` of such an address undefined. From sm_90 it keeps 32 bits, so `None` comes back as
//! `Some`. The same goes for a dangling pointer, and for one that `wrapping_add` has moved out of the window.
//!
//! That pass does not look through a `freeze`, also when NVPTX runs it again, and the `freeze` costs nothing.
//! Only the accesses are cast, which is sound since none of those addresses can be dereferenced.
//! Global memory needs none of this: its window is every address outside the others.
//!
//! Upstream: not reported. The rule for a phi came with <https://github.com/llvm/llvm-project/pull/159548>.

use inkwell::values::{BasicValue, FunctionValue, InstructionOpcode as Op};
use rustc_data_structures::fx::{FxHashMap, FxHashSet};

use crate::llvm::{self, Emitter, Node, Space, address_space};
use crate::passes::address_operand;
use crate::passes::analysis::parameters::byte_offset;

/// Rust's largest alignment, and so the largest address of a dangling pointer.
const LARGEST_DANGLING: i64 = 1 << 29;
/// No shared or constant variable has more bytes.
const LARGEST_VARIABLE: i64 = 256 << 10;

/// What a generic pointer points into, if it can be dereferenced.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Nothing,
    Only(Space),
    Unknown,
}

pub(crate) fn keep_generic(ll: &Emitter<'_, '_>) -> usize {
    ll.module.get_functions().map(|function| keep_generic_in(ll, function)).sum()
}

fn keep_generic_in<'ll>(ll: &Emitter<'_, 'll>, function: FunctionValue<'ll>) -> usize {
    let instructions = llvm::instructions(function);
    let origins = Origins::of(&instructions);
    let escaping = escaping(&instructions);
    let (mut generic, mut count) = (Vec::new(), 0);
    for &user in &instructions {
        for (index, operand) in (0..).zip(user.operands()).filter(|&(_, operand)| is_generic(operand)) {
            let is_at_risk = match user.opcode() {
                Some(Op::GetElementPtr) if !user.is_in_bounds() && escaping.contains(&user) => {
                    origins.get(user) != Origin::Only(Space::Global)
                }
                _ if is_far_offset(operand) && origins.window(operand).is_some() => true,
                _ if !is_constant_address(operand) => false,
                Some(Op::ICmp) => {
                    origins.get(user.operand(1 - index as usize)) != Origin::Only(Space::Global)
                }
                // NVPTX's own SROA may yet turn a stack slot into a phi.
                Some(Op::Store) => index == 0,
                _ => is_derived(user) && origins.get(user) != Origin::Only(Space::Global),
            };
            if is_at_risk {
                // A phi must take one value from each block, however many edges come from there.
                ll.go_before(if operand.as_instruction().is_some() { user } else { instructions[0] });
                let frozen = Node::from(ll.freeze(operand.value()));
                match user.opcode() {
                    Some(Op::Store) => user.set_operand(index, frozen),
                    _ => user.replace_operand(operand, frozen),
                }
                generic.extend(is_derived(user).then_some(user));
                count += 1;
            }
        }
    }

    let mut seen: FxHashSet<Node<'ll>> = FxHashSet::default();
    while let Some(pointer) = generic.pop() {
        let Some(space) = origins.window(pointer).filter(|_| seen.insert(pointer)) else { continue };
        for user in pointer.users() {
            if is_derived(user) {
                generic.push(user);
            } else if let Some(index) = address_operand(user).filter(|&at| user.operand(at) == pointer) {
                ll.go_before(user);
                let cast = ll.cast(Op::AddrSpaceCast, pointer.value(), ll.pointer(space));
                user.set_operand(index as u32, cast.into());
            }
        }
    }
    count
}

fn is_generic(node: Node<'_>) -> bool {
    node.as_value().filter(|value| value.is_pointer_value()).and_then(address_space) == Some(Space::Generic)
}

/// Null, a number, or an offset from one.
fn is_constant_address(pointer: Node<'_>) -> bool {
    let value = pointer.value().into_pointer_value();
    value.is_const()
        && !value.is_undef()
        && pointer.as_global().is_none()
        && pointer.named_globals().is_empty()
}

/// A constant that lies before its variable, or further behind it than any window reaches.
fn is_far_offset(pointer: Node<'_>) -> bool {
    let is_constant_offset = pointer.opcode().is_none() && pointer.gep_element().is_some();
    is_constant_offset && !byte_offset(pointer).is_some_and(|bytes| (0..=LARGEST_VARIABLE).contains(&bytes))
}

/// Whether `infer-address-spaces` gives this pointer the space of its operands.
fn is_derived(node: Node<'_>) -> bool {
    is_generic(node)
        && (matches!(node.opcode(), Some(Op::GetElementPtr | Op::Phi | Op::Select))
            || node.calls("llvm.ptrmask."))
}

/// The pointers that a derived one is made of.
fn sources(derived: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    derived.operands().filter(move |&operand| is_generic(operand) && Some(operand) != derived.callee())
}

/// The derived pointers whose generic address the program may see.
fn escaping<'ll>(instructions: &[Node<'ll>]) -> FxHashSet<Node<'ll>> {
    let sees_addresses = |user: &&Node<'ll>| {
        !(is_derived(**user) || user.opcode() == Some(Op::AddrSpaceCast) || user.calls("llvm."))
    };
    let seen_by = |&user: &Node<'ll>| {
        user.operands().enumerate().filter(move |&(at, _)| Some(at) != address_operand(user))
    };
    let mut pending: Vec<Node<'ll>> =
        instructions.iter().filter(sees_addresses).flat_map(seen_by).map(|(_, operand)| operand).collect();
    let mut found = FxHashSet::default();
    while let Some(pointer) = pending.pop() {
        if is_derived(pointer) && found.insert(pointer) {
            pending.extend(sources(pointer));
        }
    }
    found
}

/// Of each derived pointer in a function.
struct Origins<'ll>(FxHashMap<Node<'ll>, Origin>);

impl<'ll> Origins<'ll> {
    fn of(instructions: &[Node<'ll>]) -> Self {
        let mut pending: Vec<Node<'ll>> =
            instructions.iter().rev().copied().filter(|&n| is_derived(n)).collect();
        let mut origins = Self(pending.iter().map(|&pointer| (pointer, Origin::Nothing)).collect());
        while let Some(pointer) = pending.pop() {
            let origin = sources(pointer).map(|source| origins.get(source)).fold(Origin::Nothing, join);
            if origins.0.insert(pointer, origin) != Some(origin) {
                pending.extend(pointer.users().into_iter().filter(|&user| is_derived(user)));
            }
        }
        origins
    }

    fn get(&self, pointer: Node<'ll>) -> Origin {
        if let Some(&known) = self.0.get(&pointer) {
            return known;
        }
        let Some(value) = pointer.as_value().filter(|value| value.is_pointer_value()) else {
            let is_dangling = pointer.as_constant().is_some_and(|at| (0..=LARGEST_DANGLING).contains(&at));
            return if is_dangling { Origin::Nothing } else { Origin::Unknown };
        };
        match (address_space(value), pointer.opcode()) {
            (Some(space), _) if space != Space::Generic => Origin::Only(space),
            (_, Some(Op::Alloca)) => Origin::Only(Space::Local),
            (_, Some(Op::AddrSpaceCast)) => self.get(pointer.operand(0)),
            (_, None) if value.is_const() && pointer.as_global().is_none() => {
                pointer.operands().next().map_or(Origin::Nothing, |base| self.get(base))
            }
            _ => Origin::Unknown,
        }
    }

    /// The state space of a pointer, if that is known and is only a part of the generic one.
    fn window(&self, pointer: Node<'ll>) -> Option<Space> {
        match self.get(pointer) {
            Origin::Only(space) if space != Space::Global => Some(space),
            _ => None,
        }
    }
}

fn join(a: Origin, b: Origin) -> Origin {
    match (a, b) {
        (Origin::Nothing, other) | (other, Origin::Nothing) => other,
        _ if a == b => a,
        _ => Origin::Unknown,
    }
}
