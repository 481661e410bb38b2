//! Finds the parameters of a kernel that need no copy, though their address is taken: `__grid_constant__` in C++.

use inkwell::attributes::AttributeLoc;
use inkwell::values::FunctionValue;
use rustc_middle::mir::visit::{NonMutatingUseContext as Use, PlaceContext, Visitor};
use rustc_middle::mir::{Local, Location, Place};
use rustc_middle::ty::{self, Instance, Ty, TyCtxt};
use rustc_target::callconv::FnAbi;

use super::kernel::ORIGINS_ATTRIBUTE;

/// Without it, LLVM copies a parameter to the stack once its address escapes.
const GRID_CONSTANT: &str = "nvvm.grid_constant";
/// A parameter attribute: the kernel uses the launch's own bytes.
pub(crate) const IN_PLACE_ATTRIBUTE: &str = "ptx-in-place";

struct Uses {
    local: Local,
    is_mutable: bool,
    is_borrowed: bool,
    may_change: bool,
}

impl<'tcx> Visitor<'tcx> for Uses {
    fn visit_place(&mut self, place: &Place<'tcx>, context: PlaceContext, _: Location) {
        if place.local != self.local || place.is_indirect() {
            return;
        }
        match context {
            PlaceContext::NonMutatingUse(Use::SharedBorrow) => self.is_borrowed = true,
            // Optimized MIR has this for a reference that is cast. `addr_of!` says that it allows no write, but code
            // that writes anyway will have declared the parameter `mut`.
            PlaceContext::NonMutatingUse(Use::RawBorrow) if !self.is_mutable => self.is_borrowed = true,
            // A callee may change what is moved into it.
            PlaceContext::MutatingUse(_) | PlaceContext::NonMutatingUse(Use::Move | Use::RawBorrow) => {
                self.may_change = true;
            }
            PlaceContext::NonMutatingUse(_) | PlaceContext::NonUse(_) => {}
        }
    }
}

/// Marks the parameters that are only borrowed or copied, and have no interior mutability.
pub(crate) fn mark<'tcx>(
    tcx: TyCtxt<'tcx>,
    kernel: Instance<'tcx>,
    abi: &FnAbi<'tcx, Ty<'tcx>>,
    function: FunctionValue<'_>,
) {
    let (body, context) = (tcx.instance_mir(kernel.def), function.get_type().get_context());
    let passed = body.args_iter().zip(&abi.args).filter(|(_, arg)| !arg.is_ignore());
    for (place, (local, arg)) in
        (0..).map(AttributeLoc::Param).zip(passed).filter(|(_, (_, arg))| arg.is_indirect())
    {
        let is_mutable = body.local_decls[local].mutability.is_mut();
        let mut uses = Uses { local, is_mutable, is_borrowed: false, may_change: false };
        uses.visit_body(body);
        let is_frozen = arg.layout.ty.is_freeze(tcx, ty::TypingEnv::fully_monomorphized());
        let marks: &[&str] = match function.get_string_attribute(place, ORIGINS_ATTRIBUTE) {
            // Its copy gets a pointer to the launch's bytes.
            Some(_) => &[GRID_CONSTANT],
            None if is_frozen && uses.is_borrowed && !uses.may_change => &[GRID_CONSTANT, IN_PLACE_ATTRIBUTE],
            None => &[],
        };
        marks
            .iter()
            .for_each(|mark| function.add_attribute(place, context.create_string_attribute(mark, "")));
    }
}
