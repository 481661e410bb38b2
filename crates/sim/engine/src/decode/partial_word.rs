//! Finds the initial load of a 32-bit compare-and-swap loop.
//!
//! PTX has no atomics on bytes, so compilers emulate them by `atom.cas` on the aligned word around the byte.
//! The loop's initial load reads the neighbouring bytes, or runs past the object's end, though the program
//! did not ask for that. It is marked so that the bounds, race and `uninit` checks excuse it. This is pattern
//! matching within one function: a load in a caller is missed, and an ordinary load of the same word just
//! before the loop is excused too.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{AtomicOp, Function, Instruction, Op, Operand};
use crate::syntax::Type;

/// Unoptimized code has a few dozen instructions between the load and the swap, and copies the address.
const MAX_DISTANCE: usize = 64;
const MAX_COPIES: usize = 8;

/// What the decoder records about the computation of addresses.
#[derive(Default)]
pub(super) struct AddressFacts {
    /// The destination and the source of each `mov`.
    pub copies: Vec<(Operand, Operand)>,
    /// The results of `and` with -4.
    pub rounded_down: Vec<Operand>,
}

fn is_cas(instruction: &Instruction) -> bool {
    matches!(instruction.op, Op::Atomic(_, AtomicOp::CompareAndSwap, Type::B32))
}

fn is_word_load(instruction: &Instruction) -> bool {
    matches!(instruction.op, Op::Load(access) if (access.element, access.count) == (4, 1))
}

/// Marks each load whose value a swap expects, and each load of a swap's address that comes just before
/// it, or anywhere if that address is rounded down.
pub(super) fn mark_initial_loads(function: &mut Function, address_facts: AddressFacts) {
    let code = &function.code;
    let swaps: Vec<_> = (0..code.len()).filter(|&pc| is_cas(&code[pc])).collect();
    if swaps.is_empty() {
        return;
    }
    let (sources, rounded_down) = (
        FxHashMap::from_iter(address_facts.copies.iter().copied()),
        FxHashSet::from_iter(address_facts.rounded_down),
    );
    let address = |pc: usize| {
        let [_, base, offset, _] = code[pc].operands;
        ((0..MAX_COPIES).fold(base, |base, _| sources.get(&base).copied().unwrap_or(base)), offset)
    };
    // The two may spell one address differently: `[bytes + 4]`, and a register that holds the sum.
    let mut expected: FxHashSet<_> =
        swaps.iter().map(|&pc| function.lists[code[pc].list as usize].inputs[0]).collect();
    for _ in 0..MAX_COPIES {
        let copied = address_facts.copies.iter().filter(|(to, _)| expected.contains(to));
        expected.extend(copied.map(|&(_, from)| from).collect::<Vec<_>>());
    }
    let rounded: FxHashSet<_> =
        swaps.iter().map(|&pc| address(pc)).filter(|(base, _)| rounded_down.contains(base)).collect();
    let nearby = swaps.iter().filter_map(|&swap| {
        (swap.saturating_sub(MAX_DISTANCE)..swap)
            .rfind(|&pc| is_word_load(&code[pc]) && address(pc) == address(swap))
    });
    let anywhere = (0..code.len()).filter(|&pc| {
        is_word_load(&code[pc])
            && (expected.contains(&code[pc].operands[0]) || rounded.contains(&address(pc)))
    });
    for pc in nearby.chain(anywhere).collect::<Vec<_>>() {
        if let Op::Load(access) = &mut function.code[pc].op {
            access.partial_word = true;
        }
    }
}
