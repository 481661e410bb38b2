//! Takes a buffer to be as aligned as lets the fields of its elements move in one access.
//!
//! ```text
//! load r[i].x, align 4; load r[i].y, align 4  =>  load r[i].x, align 8; ..    given r % 8 == 0
//! ```
//!
//! An allocation is aligned to 256 bytes, so any range of whole elements in it passes.

use inkwell::values::InstructionOpcode as Op;
use ptx_abi::specialized::Place;
use rustc_data_structures::fx::FxIndexMap;

use super::Entry;
use crate::abi::kernel::{FROZEN_ATTRIBUTE, VIEWS_ATTRIBUTE};
use crate::llvm::{self, Emitter, Machine, Node};
use crate::passes::address_operand;
use crate::passes::analysis::alignment::{raise, within};
use crate::passes::analysis::parameters::pointers_with;

const WIDEST: u32 = 16;

pub(crate) fn align_buffers<'ll>(
    ll: &Emitter<'_, 'll>,
    machine: &Machine,
    entries: &mut [Entry<'ll>],
) -> usize {
    let mut count = 0;
    for entry in entries {
        let mut buffers: FxIndexMap<Place, Vec<Node<'ll>>> = FxIndexMap::default();
        for attribute in [FROZEN_ATTRIBUTE, VIEWS_ATTRIBUTE] {
            let loads = pointers_with(entry.function, attribute).into_iter();
            for (load, (place, _)) in loads.filter(|(load, _)| load.opcode() == Some(Op::Load)) {
                buffers.entry(place).or_default().push(load);
            }
        }
        let addresses: Vec<_> = llvm::instructions(entry.function).into_iter().flat_map(addresses).collect();
        for (place, starts) in buffers {
            let given = |address, bytes: u32| {
                within(machine, address, |base| starts.contains(&base).then_some(bytes.into()))
            };
            let own: Vec<_> =
                addresses.iter().filter(|(_, address, _)| given(*address, 1).is_some()).collect();
            // A lone scalar cannot get wider, and a fixed offset says nothing of the elements' size.
            let gains = own.iter().filter_map(|&&(access, address, align)| {
                let is_one_of_many = own.len() > 1 || access.as_call().is_some();
                given(address, WIDEST)
                    .filter(|&best| best > align && is_one_of_many && has_variable_index(address))
            });
            let Some(bytes) = gains.max() else { continue };
            entry.facts.aligned.insert(place, bytes as u8);
            for start in &starts {
                ll.annotate(start.value(), "align", &[ll.constant(ll.int(64), bytes.into())]);
                ll.annotate(start.value(), "noundef", &[]);
            }
            for &&(access, address, _) in own.iter().filter(|(access, ..)| access.as_call().is_none()) {
                raise(access, given(address, bytes).expect("it is based on the buffer"));
            }
            count += 1;
        }
    }
    count
}

/// Each address of a load, a store or a copy, with the alignment that is stated for it.
fn addresses(access: Node<'_>) -> Vec<(Node<'_>, Node<'_>, u32)> {
    if let Some(copy) = access.as_call().filter(|_| access.calls("llvm.memcpy")) {
        let align = |index| {
            copy.get_enum_attribute(inkwell::attributes::AttributeLoc::Param(index), llvm::kind_id("align"))
        };
        let stated = |index| align(index).map_or(1, |align| align.get_enum_value() as u32);
        return [0, 1].map(|index| (access, access.operand(index as usize), stated(index))).into();
    }
    let plain = address_operand(access).filter(|_| access.is_plain_access());
    Vec::from_iter(plain.and_then(|index| {
        Some((access, access.operand(index), access.as_instruction()?.get_alignment().ok()?))
    }))
}

fn has_variable_index(address: Node<'_>) -> bool {
    match address.opcode() {
        Some(Op::GetElementPtr) => {
            address.operand(1).as_constant().is_none() || has_variable_index(address.operand(0))
        }
        other => other == Some(Op::Phi),
    }
}
