//! Multiplies in 32 bits what LLVM has widened to 64.
//!
//! ```text
//! mul i64 (x >> 32) ^ zext(k), 0xd2511f53  =>  mul.wide.u32
//! ```
//!
//! Both factors have no bit in their high halves, yet `ptxas` would add the products of those.

use inkwell::values::InstructionOpcode as Op;

use crate::llvm::{Emitter, Node};
use crate::passes::all_instructions;

pub(crate) fn widen_last(ll: &Emitter<'_, '_>) -> usize {
    // NVPTX itself sees through extensions and constants.
    let is_plain = |factor: Node<'_>| matches!(factor.opcode(), None | Some(Op::ZExt));
    let mut products = all_instructions(ll.module);
    products.retain(|&product| {
        (product.opcode(), product.bits()) == (Some(Op::Mul), Some(64))
            && product.operands().all(|factor| fits_32_bits(factor, 3))
            && !product.operands().all(is_plain)
    });
    for &product in &products {
        ll.go_before(product);
        let factors = [0, 1].map(|index| ll.cast(Op::Trunc, product.operand(index).value(), ll.int(32)));
        // LLVM would take the extension of a truncation away again.
        let wide = ll.pure_asm("mul.wide.u32 $0, $1, $2;", "=l,r,r", &factors, ll.int(64));
        product.replace_instruction(Some(wide.value()));
    }
    products.len()
}

fn fits_32_bits(value: Node<'_>, depth: u32) -> bool {
    let fits = |operand| depth > 0 && fits_32_bits(operand, depth - 1);
    match value.opcode() {
        Some(Op::ZExt) => value.operand(0).bits() <= Some(32),
        Some(Op::LShr) => value.operand(1).as_constant() >= Some(32),
        Some(Op::And) => value.operands().any(fits),
        Some(Op::Or | Op::Xor) => value.operands().all(fits),
        _ => value.as_constant().is_some_and(|constant| u32::try_from(constant).is_ok()),
    }
}
