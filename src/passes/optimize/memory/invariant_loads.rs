//! Marks loads of data that no thread can change during the launch, which become `ld.global.nc`.
//!
//! ```text
//! kernel(x: &[f32]) { load x + i }  =>  load x + i, !invariant.load
//! ```
//!
//! A shared reference to a `Freeze` type in a parameter is a promise for the whole launch. One made inside the
//! kernel is not: its target may be written before or after the borrow. Each load also gets the alignment that
//! follows from the reference's, so that loads of neighbouring fields vectorize.

use inkwell::values::InstructionOpcode as Op;

use crate::abi::kernel::FROZEN_ATTRIBUTE;
use crate::llvm::{self, Emitter, Machine};
use crate::passes::analysis::alignment;
use crate::passes::analysis::parameters::pointers_with;

pub(crate) fn mark(ll: &Emitter<'_, '_>, machine: &Machine) -> usize {
    let mut marked = 0;
    for kernel in llvm::kernels(ll.module) {
        let frozen = pointers_with(kernel, FROZEN_ATTRIBUTE);
        for load in llvm::instructions(kernel).into_iter().filter(|node| node.opcode() == Some(Op::Load)) {
            let align = alignment::within(machine, load.operand(0), |base| Some(frozen.get(&base)?.1));
            if let Some(align) = align.filter(|_| load.is_plain_access()) {
                ll.annotate(load.value(), "invariant.load", &[]);
                alignment::raise(load, align);
                marked += 1;
            }
        }
    }
    marked
}
