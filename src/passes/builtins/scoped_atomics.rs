//! Atomics on floats, or with a narrower scope than the system, which Rust has no intrinsics for.
//!
//! ```text
//! __ptx_atomic_f32(ADD, RELAXED, DEVICE, p, x, _)  =>  atomicrmw fadd p, x syncscope("device") monotonic
//! ```
//!
//! They become LLVM's own instructions, so that the state space of their address is inferred.

use inkwell::AtomicOrdering as Ordering;
use inkwell::AtomicRMWBinOp as Rmw;
use ptx_abi::builtins::{self, ATOMIC_PREFIX, Operation};

use super::{constant_argument, lower_calls, name_of};
use crate::llvm::{Emitter, Node, Scope, Type, Value};

pub(crate) fn build<'ll>(ll: &Emitter<'_, 'll>) -> usize {
    let names: Vec<String> =
        ll.module.get_functions().map(name_of).filter(|name| name.starts_with(ATOMIC_PREFIX)).collect();
    let lower = |call: Node<'ll>| {
        ll.go_before(call);
        instruction_for(ll, call).map(|result| call.replace_instruction(Some(result)))
    };
    names.iter().map(|name| lower_calls(ll.module, name, lower)).sum()
}

fn instruction_for<'ll>(ll: &Emitter<'_, 'll>, call: Node<'ll>) -> Option<Value<'ll>> {
    let operation = Operation::from_number(constant_argument(call, 0)?)?;
    let ordering = match builtins::Ordering::from_number(constant_argument(call, 1)?)? {
        builtins::Ordering::Unordered => Ordering::Unordered,
        builtins::Ordering::Relaxed => Ordering::Monotonic,
        builtins::Ordering::Acquire => Ordering::Acquire,
        builtins::Ordering::Release => Ordering::Release,
        builtins::Ordering::AcqRel => Ordering::AcquireRelease,
        builtins::Ordering::SeqCst => Ordering::SequentiallyConsistent,
    };
    let scope = match builtins::Scope::from_number(constant_argument(call, 2)?)? {
        builtins::Scope::Block => Scope::Block,
        builtins::Scope::Device => Scope::Device,
        builtins::Scope::System => Scope::System,
    };
    let [address, first, second] = [3, 4, 5].map(|index| call.operands().nth(index).and_then(Node::as_value));
    let (address, first, second, ty) = (address?, first?, second?, call.as_value()?.get_type());
    let bits = match ty {
        Type::IntType(int) => int.get_bit_width(),
        Type::FloatType(float) => float.get_bit_width(),
        _ => return None,
    };
    let align = u64::from(bits / 8);
    // The library does not ask a load to release, or a store to acquire, in code that can run.
    let for_load = match ordering {
        Ordering::Release => Ordering::Monotonic,
        Ordering::AcquireRelease => Ordering::Acquire,
        other => other,
    };
    let for_store = match ordering {
        Ordering::Acquire => Ordering::Monotonic,
        Ordering::AcquireRelease => Ordering::Release,
        other => other,
    };
    let update = |op: Rmw| {
        let old = ll.read_modify_write(op, address, first, ordering);
        (Node::from(old), old)
    };
    let (instruction, result) = match operation {
        Operation::Load => {
            let load = ll.load(ty, address, align);
            ll.set_ordering(load.into(), for_load);
            (load.into(), load)
        }
        Operation::Store => {
            let store = ll.store(first, address, align).into();
            ll.set_ordering(store, for_store);
            (store, first)
        }
        Operation::CompareExchange => {
            let pair = ll.compare_exchange([address, first, second], ordering, for_load);
            (pair.into(), ll.field(pair, 0))
        }
        Operation::Swap => update(Rmw::Xchg),
        Operation::Add => update(Rmw::Add),
        Operation::And => update(Rmw::And),
        Operation::Or => update(Rmw::Or),
        Operation::Xor => update(Rmw::Xor),
        Operation::Min => update(Rmw::Min),
        Operation::Max => update(Rmw::Max),
        Operation::UnsignedMin => update(Rmw::UMin),
        Operation::UnsignedMax => update(Rmw::UMax),
        Operation::FloatAdd => update(Rmw::FAdd),
    };
    scope.apply_to(ll.context, instruction);
    Some(result)
}
