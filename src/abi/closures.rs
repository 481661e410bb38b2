//! Finds which of its function's type parameters a closure's code depends on.
//!
//! A closure's type has all of them. So in `fn f<I: Iterator>(..)` it would be another kernel for each `I`, and the host
//! would have to name types that never reach the device.

use rustc_data_structures::fx::FxHashSet;
use rustc_hir::def_id::DefId;
use rustc_middle::mir::visit::{TyContext, Visitor};
use rustc_middle::mir::{self, Location};
use rustc_middle::ty::{
    self, GenericArgsRef, Ty, TyCtxt, TypeFoldable, TypeFolder, TypeSuperFoldable, TypeSuperVisitable,
    TypeVisitable, TypeVisitor,
};
use rustc_span::kw;

/// Puts a parameter, which `type_name` prints as `_`, in place of each type that a closure within does not use.
pub(super) fn erase_unused<'tcx>(tcx: TyCtxt<'tcx>, ty: Ty<'tcx>) -> Ty<'tcx> {
    ty.fold_with(&mut Eraser(tcx))
}

struct Eraser<'tcx>(TyCtxt<'tcx>);

impl<'tcx> TypeFolder<TyCtxt<'tcx>> for Eraser<'tcx> {
    fn cx(&self) -> TyCtxt<'tcx> {
        self.0
    }

    fn fold_ty(&mut self, ty: Ty<'tcx>) -> Ty<'tcx> {
        let (tcx, ty) = (self.0, ty.super_fold_with(self));
        let &ty::Closure(closure, arguments) = ty.kind() else { return ty };
        let root = tcx.typeck_root_def_id(closure);
        let mut uses = Uses { tcx, root, seen: FxHashSet::default(), parameters: FxHashSet::default() };
        uses.of_closure(closure);
        let inherited = tcx.generics_of(root).count() as u32;
        let erase = |(index, argument): (u32, ty::GenericArg<'tcx>)| {
            let is_unused =
                index < inherited && argument.as_type().is_some() && !uses.parameters.contains(&index);
            if is_unused { Ty::new_param(tcx, index, kw::Underscore).into() } else { argument }
        };
        Ty::new_closure(tcx, closure, tcx.mk_args_from_iter((0..).zip(arguments).map(erase)))
    }
}

struct Uses<'tcx> {
    tcx: TyCtxt<'tcx>,
    /// The function that the closures are in.
    root: DefId,
    seen: FxHashSet<DefId>,
    parameters: FxHashSet<u32>,
}

impl Uses<'_> {
    fn of_closure(&mut self, closure: DefId) {
        if !self.seen.insert(closure) {
            return;
        }
        if !self.tcx.is_mir_available(closure) {
            return self.parameters.extend(0..self.tcx.generics_of(self.root).count() as u32);
        }
        self.visit_body(self.tcx.optimized_mir(closure));
        self.tcx.promoted_mir(closure).iter().for_each(|body| self.visit_body(body));
    }
}

impl<'tcx> Visitor<'tcx> for Uses<'tcx> {
    fn visit_ty(&mut self, ty: Ty<'tcx>, _: TyContext) {
        ty.visit_with(self);
    }

    fn visit_args(&mut self, arguments: &GenericArgsRef<'tcx>, _: Location) {
        arguments.visit_with(self);
    }

    fn visit_ty_const(&mut self, constant: ty::Const<'tcx>, _: Location) {
        constant.visit_with(self);
    }

    fn visit_const_operand(&mut self, operand: &mir::ConstOperand<'tcx>, _: Location) {
        match operand.const_ {
            // It has all the closure's arguments, and its body is visited anyway.
            mir::Const::Unevaluated(constant, ty)
                if constant.promoted.is_some() && self.seen.contains(&constant.def) =>
            {
                ty.visit_with(self)
            }
            constant => constant.visit_with(self),
        }
    }

    fn visit_rvalue(&mut self, value: &mir::Rvalue<'tcx>, location: Location) {
        match value {
            // The type of the place says which closure it is.
            mir::Rvalue::Aggregate(kind, captures) if matches!(**kind, mir::AggregateKind::Closure(..)) => {
                captures.iter().for_each(|capture| self.visit_operand(capture, location));
            }
            _ => self.super_rvalue(value, location),
        }
    }
}

impl<'tcx> TypeVisitor<TyCtxt<'tcx>> for Uses<'tcx> {
    fn visit_ty(&mut self, ty: Ty<'tcx>) {
        match *ty.kind() {
            ty::Param(parameter) => _ = self.parameters.insert(parameter.index),
            // It inherits the same parameters, unless the function has been inlined into itself with others.
            ty::Closure(closure, arguments)
                if self.tcx.typeck_root_def_id(closure) == self.root && self.inherits(arguments) =>
            {
                self.of_closure(closure);
            }
            _ => ty.super_visit_with(self),
        }
    }
}

impl<'tcx> Uses<'tcx> {
    fn inherits(&self, arguments: GenericArgsRef<'tcx>) -> bool {
        let own = ty::GenericArgs::identity_for_item(self.tcx, self.root);
        own.types().zip(arguments.types()).all(|(own, given)| own == given)
    }
}
