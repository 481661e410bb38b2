//! Records what a unit shows to other languages, for the manifest.

use ptx_abi::{Function, Kernel, LaunchTypes, Param, Static};
use rustc_abi::CanonAbi;
use rustc_hir::def_id::DefId;
use rustc_middle::ty::layout::FnAbiOf;
use rustc_middle::ty::{self, Instance, Ty, TyCtxt};
use rustc_span::sym;
use rustc_structures::CrateType;
use rustc_target::callconv::FnAbi;

use super::CodegenCx;
use crate::abi::contents::may_keep_reference;
use crate::abi::layouts::{describe, doc, type_name};

impl<'tcx> CodegenCx<'_, '_, 'tcx> {
    fn is_exported(&self, def_id: DefId) -> bool {
        self.tcx.def_kind(def_id).has_codegen_attrs()
            && self.tcx.codegen_fn_attrs(def_id).contains_extern_indicator()
    }

    /// Adds the types that a kernel takes, and those in which a `#[kernel]` reports its failures.
    pub(super) fn record_kernel(&mut self, kernel: &mut Kernel, abi: &FnAbi<'tcx, Ty<'tcx>>) {
        let (tcx, interface) = (self.tcx, &mut self.extras.interface);
        let mut types: Vec<Ty<'tcx>> =
            abi.args.iter().filter(|arg| !arg.is_ignore()).map(|arg| arg.layout.ty).collect();
        if let Some(&trailer) = types.last().filter(|_| kernel.typed.is_some()) {
            let (launch, error) = (launch_types(tcx, trailer), error_type(trailer));
            interface.launch = launch.map(|launch| LaunchTypes::new(launch.map(type_name)));
            kernel.cooperative = abi
                .args
                .iter()
                .flat_map(|arg| arg.layout.ty.walk())
                .filter_map(|part| part.as_type())
                .any(|ty| is_grid(tcx, ty));
            kernel.error = error.map(type_name);
            types.extend(launch.into_iter().flatten().chain(error));
        }
        describe(tcx, types, &mut interface.types);
    }

    /// Adds a function if C can call it.
    pub(super) fn record_function(&mut self, instance: Instance<'tcx>, name: &str) {
        let (tcx, abi) = (self.tcx, self.fn_abi_of_instance(instance, ty::List::empty()));
        let is_in_final_crate = tcx.crate_types() != [CrateType::Rlib];
        if abi.conv != CanonAbi::C
            || abi.c_variadic
            || !is_in_final_crate
            || !self.is_exported(instance.def_id())
        {
            return;
        }
        let interface = &mut self.extras.interface;
        let passed = abi.args.iter().chain([&abi.ret]).filter(|arg| !arg.is_ignore());
        describe(tcx, passed.map(|arg| arg.layout.ty), &mut interface.types);
        let names = tcx.fn_arg_idents(instance.def_id());
        let params = abi.args.iter().zip(names).filter(|(arg, _)| !arg.is_ignore()).map(|(arg, ident)| {
            let name = ident.map_or_else(|| "_".to_owned(), |ident| ident.name.to_string());
            Param::new(name, type_name(arg.layout.ty), arg.layout.size.bytes(), arg.layout.align.bytes())
        });
        let result = (!abi.ret.is_ignore()).then(|| type_name(abi.ret.layout.ty));
        interface.functions.push(Function::new(
            name.to_owned(),
            params.collect(),
            result,
            doc(tcx, instance.def_id()),
        ));
    }

    pub(super) fn record_static(&mut self, def_id: DefId, name: &str) {
        let (tcx, typing_env) = (self.tcx, ty::TypingEnv::fully_monomorphized());
        let ty = Instance::mono(tcx, def_id).ty(tcx, typing_env);
        let is_cell = !ty.is_freeze(tcx, typing_env);
        // Those of `std` hold panic hooks and captured output, which no kernel can set.
        if is_cell && tcx.crate_name(def_id.krate) != sym::std && may_keep_reference(tcx, ty) {
            self.extras.reference_cells.push(name.to_owned());
        }
        if self.is_exported(def_id) {
            let mutable = tcx.is_mutable_static(def_id) || is_cell;
            let interface = &mut self.extras.interface;
            describe(tcx, [ty], &mut interface.types);
            interface.statics.push(Static::new(name.to_owned(), type_name(ty), mutable, doc(tcx, def_id)));
        }
    }
}

fn is_grid(tcx: TyCtxt<'_>, ty: Ty<'_>) -> bool {
    let names = ty.ty_adt_def().map(|adt| [tcx.crate_name(adt.did().krate), tcx.item_name(adt.did())]);
    names.is_some_and(|[krate, name]| krate.as_str() == "ptx_device" && name.as_str() == "Grid")
}

/// The `Hidden` that a `Trailer` wraps, and the `Control` and `Record` of the same module.
fn launch_types<'tcx>(tcx: TyCtxt<'tcx>, trailer: Ty<'tcx>) -> Option<[Ty<'tcx>; 3]> {
    let hidden =
        tcx.type_of(trailer.ty_adt_def()?.all_fields().next()?.did).instantiate_identity().skip_norm_wip();
    let siblings = tcx.module_children(tcx.parent(hidden.ty_adt_def()?.did()));
    let sibling = |name: &str| {
        let child = siblings.iter().find(|child| child.ident.as_str() == name)?;
        Some(tcx.type_of(child.res.opt_def_id()?).instantiate_identity().skip_norm_wip())
    };
    Some([hidden, sibling("Control")?, sibling("Record")?])
}

/// The `E` in `Trailer<_, Result<(), E>>`.
fn error_type(trailer: Ty<'_>) -> Option<Ty<'_>> {
    (0..2).try_fold(trailer, |ty, _| match ty.kind() {
        ty::Adt(_, arguments) => arguments.types().last(),
        _ => None,
    })
}
