//! Uses that a view's buffer is not null, and that no other argument of the kernel reaches it.
//!
//! ```text
//! store m + i; load v + i; store v + i  =>  load v + i; store m + i; store v + i
//! ```
//!
//! Alias scopes tell LLVM so. PTX cannot tell `ptxas`, which would wait for each load that follows a store by
//! itself, so the stores move down.

use inkwell::values::{FunctionValue, InstructionOpcode as Op};
use ptx_abi::specialized::Place;
use rustc_data_structures::fx::{FxIndexMap, FxIndexSet};

use crate::abi::kernel::{FROZEN_ATTRIBUTE, VIEWS_ATTRIBUTE};
use crate::llvm::{self, Emitter, Machine, Node};
use crate::passes::address_operand;
use crate::passes::analysis::parameters::{has_attribute, is_from_parameter, pointers_with};
use crate::passes::optimize::loops::ROTATE;

/// A store that waits holds its address and its value in registers.
const MAX_WAITING: usize = 4;

/// The pointers of one kind in a kernel's parameters.
struct Buffers<'ll>(FxIndexMap<Node<'ll>, (Place, u64)>);

impl<'ll> Buffers<'ll> {
    fn new(kernel: FunctionValue<'ll>, attribute: &str) -> Self {
        Self(pointers_with(kernel, attribute))
    }

    /// The buffer that a plain load or store is sure to be within.
    fn of(&self, access: Node<'ll>) -> Option<Place> {
        let operand = address_operand(access).filter(|_| access.is_plain_access())?;
        let (mut found, mut next) = (None, 0);
        let mut pointers = FxIndexSet::from_iter([access.operand(operand)]);
        while let Some(&pointer) = pointers.get_index(next) {
            next += 1;
            match (self.0.get(&pointer), pointer.opcode()) {
                (Some(&(place, _)), _) => (*found.get_or_insert(place) == place).then_some(())?,
                (_, Some(Op::GetElementPtr)) => _ = pointers.insert(pointer.operand(0)),
                (_, Some(Op::Phi | Op::Freeze)) => pointers.extend(pointer.operands()),
                _ => return None,
            }
        }
        found
    }
}

/// A view's part comes in an `Option`, which is told from `None` by its pointer. This leaves plain, rotated loops.
pub(crate) fn simplify(ll: &Emitter<'_, '_>, machine: &Machine) -> usize {
    let mut count = 0;
    for kernel in
        llvm::kernels(ll.module).into_iter().filter(|&kernel| has_attribute(kernel, VIEWS_ATTRIBUTE))
    {
        // A short loop over a view's extent keeps the view on the stack until it is unrolled.
        for more in [",loop(loop-unroll-full),sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>", ""] {
            let starts = [VIEWS_ATTRIBUTE, FROZEN_ATTRIBUTE]
                .into_iter()
                .flat_map(|name| pointers_with(kernel, name).into_keys());
            for start in starts.filter(|start| start.opcode() == Some(Op::Load)) {
                ["nonnull", "noundef"].into_iter().for_each(|kind| ll.annotate(start.value(), kind, &[]));
                count += 1;
            }
            machine.run_on_as_for_a_cpu(kernel, "instcombine<no-verify-fixpoint>,jump-threading,simplifycfg");
            machine.run_on(kernel, &format!("{ROTATE}{more}"));
        }
    }
    count
}

pub(crate) fn separate(ll: &Emitter<'_, '_>) -> usize {
    let mut count = 0;
    for kernel in llvm::kernels(ll.module) {
        let views = Buffers::new(kernel, VIEWS_ATTRIBUTE);
        let accesses =
            llvm::instructions(kernel).into_iter().filter_map(|access| Some((access, views.of(access)?)));
        let accesses: Vec<(Node<'_>, Place)> = accesses.collect();
        let places: FxIndexSet<Place> = accesses.iter().map(|&(_, place)| place).collect();
        let scope = |Place(index, offset): &Place| format!("view {index}+{offset}");
        for (access, own) in accesses.iter().filter(|_| places.len() > 1) {
            ll.add_alias_scopes(*access, "alias.scope", "views", [scope(own)]);
            ll.add_alias_scopes(
                *access,
                "noalias",
                "views",
                places.iter().filter(|&other| other != own).map(scope),
            );
            count += 1;
        }
    }
    count
}

pub(crate) fn sink_stores(ll: &Emitter<'_, '_>) -> usize {
    let mut count = 0;
    for kernel in llvm::kernels(ll.module) {
        let [views, frozen] =
            [VIEWS_ATTRIBUTE, FROZEN_ATTRIBUTE].map(|attribute| Buffers::new(kernel, attribute));
        for block in kernel.get_basic_blocks().into_iter().filter(|_| !views.0.is_empty()) {
            let mut waiting: Vec<(Node<'_>, Place)> = Vec::new();
            for node in llvm::contents(block) {
                match (node.opcode(), views.of(node)) {
                    (Some(Op::Store), Some(view)) if waiting.len() < MAX_WAITING => {
                        waiting.push((node, view))
                    }
                    (Some(Op::Load), Some(view)) if waiting.iter().all(|&(_, other)| other != view) => {
                        // They keep their order.
                        waiting.iter().rev().for_each(|&(store, _)| ll.move_after(store, node));
                        count += waiting.len();
                    }
                    (Some(Op::Load), None) if is_from_parameter(node) || frozen.of(node).is_some() => {}
                    _ if node.is_pure() => {}
                    _ => waiting.clear(),
                }
            }
        }
    }
    count
}
