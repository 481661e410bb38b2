//! Bit-level dataflow: taint propagation through bitwise operations, and the demanded bytes of a load.
//!
//! Vectorizers widen a load of three floats to an aligned one of four, which cannot fault on a GPU. Before
//! PTX ISA 8.3 they cannot declare that with the `used_bytes_mask` pragma, so [`used_bytes`] finds the dead
//! bytes by a forward search from the load. The search is conservative: a byte is used if it reaches anything
//! but a bitwise operation with constants, or if the search takes too long.

use rustc_hash::FxHashSet;

use crate::ir::{Access, Function, Op, Operand};
use crate::lanes::Registers;

/// Evaluates an arithmetic operation for one lane.
fn evaluate(op: Op, [a, b, c]: [u64; 3]) -> u64 {
    match op {
        Op::Lanewise(run) => {
            let mut slots = [0, a, b, c];
            // SAFETY: the operands are these four registers, of one lane each.
            let registers = unsafe { Registers::new(slots.as_mut_ptr(), &[], 1) };
            run(&registers, &[0, 1, 2, 3].map(Operand::register), 1);
            registers.get(Operand::register(0), 0)
        }
        Op::Scalar(f, mode) => f(mode, a, b, c),
        _ => unreachable!("no other operation is bitwise"),
    }
}

/// The bits of a bitwise operation's result that depend on the `tainted` bits of its sources.
pub(crate) fn affected_bits(op: Op, values: [u64; 3], tainted: [u64; 3]) -> u64 {
    let with = |fill: u64| evaluate(op, std::array::from_fn(|i| values[i] & !tainted[i] | fill & tainted[i]));
    with(0) ^ with(u64::MAX)
}

/// Whether these bits of a register are live after `pc`.
fn is_used(function: &Function, pc: usize, register: Operand, bits: u64) -> bool {
    const MAX_STEPS: usize = 1 << 12;
    let (mut pending, mut seen) = (vec![(pc + 1, register, bits)], FxHashSet::default());
    while let Some(fact @ (pc, register, bits)) = pending.pop() {
        if bits == 0 || !seen.insert(fact) {
            continue;
        }
        let (instruction, dataflow) = (&function.code[pc], function.origins[pc].dataflow);
        let (list, [d, sources @ ..]) = (&function.lists[instruction.list as usize], instruction.operands);
        let is_returned =
            matches!(instruction.op, Op::Return) && register.index() < function.passed_registers;
        if seen.len() > MAX_STEPS || is_returned || instruction.guard == register {
            return true;
        }
        if sources.contains(&register) || list.inputs.contains(&register) {
            let (read, is_alone) =
                (bits & dataflow.source_mask(), sources.iter().all(|&s| s == register || s.is_constant()));
            match instruction.op {
                op @ (Op::Lanewise(_) | Op::Scalar(..)) if dataflow.is_bitwise && is_alone => {
                    let values =
                        sources.map(|s| if s == register { 0 } else { function.constants[s.index()][0] });
                    let tainted = sources.map(|source| if source == register { read } else { 0 });
                    pending.push((pc + 1, d, affected_bits(op, values, tainted)));
                }
                Op::Lanewise(_) | Op::Scalar(..) | Op::Packed(..) if read == 0 => {}
                Op::Store(access) if sources[0] != register && bits & access.element_mask() == 0 => {}
                _ => return true,
            }
        }
        if instruction.guard != Operand::ZERO || !(d == register || list.outputs.contains(&register)) {
            let targets = function.targets(pc).iter().map(|&target| target as usize);
            let next = targets.chain(function.falls_through(pc).then_some(pc + 1));
            pending.extend(next.map(|pc| (pc, register, bits)));
        }
    }
    false
}

/// The mask of the bytes that the load at `pc` needs. A dead load needs them all, so it is still checked.
pub(crate) fn used_bytes(function: &Function, pc: usize, access: Access) -> u32 {
    let instruction = &function.code[pc];
    let (values, element) = (function.loaded_registers(instruction, access), usize::from(access.element));
    let is_needed = |&byte: &usize| {
        // The top byte of a signed element also fills the bits above it.
        let bits = if access.signed && byte % element == element - 1 { u64::MAX } else { 0xff };
        is_used(function, pc, values[byte / element], bits << (8 * (byte % element)))
    };
    let used = (0..access.size() as usize).filter(is_needed).fold(0, |used, byte| used | 1 << byte);
    let declared_unused = function.constants[instruction.operands[3].index()][0] as u32;
    Some(used & !declared_unused).filter(|&used| used != 0).unwrap_or(access.bytes())
}
