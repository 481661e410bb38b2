//! Declares functions, and the symbols that a codegen unit is about to define.

use std::cell::RefCell;

use inkwell::attributes::AttributeLoc;
use inkwell::module::Linkage;
use inkwell::types::FunctionType;
use inkwell::values::{FunctionValue, GlobalValue};
use ptx_abi::specialized::Derived;
use rustc_abi::CanonAbi;
use rustc_codegen_ssa::traits::*;
use rustc_hir::attrs::{InlineAttr, Linkage as RustLinkage, OptimizeAttr};
use rustc_hir::def_id::DefId;
use rustc_middle::middle::codegen_fn_attrs::CodegenFnAttrFlags;
use rustc_middle::mono::Visibility;
use rustc_middle::ty::layout::FnAbiOf;
use rustc_middle::ty::{self, Instance};
use rustc_session::{PointerAuthSchema, Session};
use rustc_span::{Symbol, sym};
use rustc_structures::CrateType;

use super::{CodegenCx, Vtables};
use crate::abi::in_place;
use crate::abi::kernel;
use crate::abi::typed::Declaration;
use crate::builder::Builder;
use crate::errors;
use crate::llvm::{KERNEL_CONVENTION, Node, Value, enum_attribute, global_named, is_kernel};
use crate::passes::analysis::parameters;

/// To LLVM an empty name is no name, and no other unit could refer to it.
pub(super) fn llvm_name(symbol: &str) -> &str {
    if symbol.is_empty() { "<empty>" } else { symbol }
}

/// The link keeps one definition of each symbol, so all it needs is whether others may exist.
fn llvm_linkage(linkage: RustLinkage) -> Linkage {
    match linkage {
        RustLinkage::External => Linkage::External,
        RustLinkage::Internal => Linkage::Internal,
        RustLinkage::AvailableExternally
        | RustLinkage::Common
        | RustLinkage::ExternalWeak
        | RustLinkage::LinkOnceAny
        | RustLinkage::LinkOnceODR
        | RustLinkage::WeakAny
        | RustLinkage::WeakODR => Linkage::WeakAny,
    }
}

impl<'ll, 'tcx> CodegenCx<'_, 'll, 'tcx> {
    pub(super) fn symbol(&self, name: &str) -> Option<GlobalValue<'ll>> {
        global_named(self.ll.module, name)
    }

    fn declare_function(&self, instance: Instance<'tcx>, name: &str) -> FunctionValue<'ll> {
        let abi = self.fn_abi_of_instance(instance, ty::List::empty());
        let function = self.ll.module.add_function(name, self.function_type(abi), None);
        if abi.conv == CanonAbi::GpuKernel {
            function.set_call_conventions(KERNEL_CONVENTION);
        }
        for (place, attribute) in self.declaration_attributes(abi) {
            function.add_attribute(place, attribute);
        }
        let attrs = self.tcx.codegen_instance_attrs(instance.def);
        let inline = match attrs.inline {
            InlineAttr::Never => Some("noinline"),
            InlineAttr::Always | InlineAttr::Force { .. } => Some("alwaysinline"),
            InlineAttr::Hint => Some("inlinehint"),
            InlineAttr::None => instance.def.requires_inline(self.tcx).then_some("inlinehint"),
        };
        let optional = [
            inline,
            attrs.flags.contains(CodegenFnAttrFlags::COLD).then_some("cold"),
            (attrs.optimize == OptimizeAttr::Size).then_some("optsize"),
            abi.ret.layout.is_uninhabited().then_some("noreturn"),
        ];
        // Any function may reach a barrier. LLVM drops `convergent` where it can see that none does.
        for name in ["convergent", "nounwind"].into_iter().chain(optional.into_iter().flatten()) {
            function.add_attribute(AttributeLoc::Function, enum_attribute(self.ll.context, name, 0));
        }
        self.functions.borrow_mut().insert(instance, function);
        function
    }

    /// PTX has no function without a prologue, so the body is a fault for the link to report.
    pub(crate) fn define_naked(&self, instance: Instance<'tcx>) {
        let function = self.get_fn(instance);
        self.attach_subprogram(instance, function);
        let mut builder = Builder::build(self, Builder::append_block(self, function, "start"));
        builder.unsupported("a naked function");
        builder.unreachable();
    }
}

impl<'tcx> PreDefineCodegenMethods<'tcx> for CodegenCx<'_, '_, 'tcx> {
    fn predefine_static(&mut self, def_id: DefId, linkage: RustLinkage, _: Visibility, symbol: &str) {
        self.record_static(def_id, llvm_name(symbol));
        self.declare_static(def_id, llvm_linkage(linkage));
    }

    fn predefine_fn(&mut self, instance: Instance<'tcx>, linkage: RustLinkage, _: Visibility, symbol: &str) {
        let name = llvm_name(symbol);
        if self.symbol(name).is_some() {
            errors::symbol_defined_twice(self.tcx.dcx(), self.tcx.def_span(instance.def_id()), name);
        }
        self.record_function(instance, name);
        let function = self.declare_function(instance, name);
        function.set_linkage(llvm_linkage(linkage));
        if is_kernel(function) {
            // The host asks for a kernel by name, even for a generic one that several units instantiate.
            if linkage == RustLinkage::Internal {
                function.set_linkage(Linkage::WeakAny);
            }
            let abi = self.fn_abi_of_instance(instance, ty::List::empty());
            in_place::mark(self.tcx, instance, abi, function);
            let has_origins = parameters::has_attribute(function, kernel::ORIGINS_ATTRIBUTE);
            let mut kernel = kernel::describe(self.tcx, instance, abi, name);
            if let Some(declaration) = Declaration::of(self.tcx, instance, name) {
                // A dependency's launchers use that package's own module, and its names may be ours too.
                // An instance of a generic kernel goes wherever the code that launches it does.
                let is_dependency = self.tcx.crate_types() == [CrateType::Rlib];
                if declaration.typed.instance.is_some() {
                    function.set_linkage(Linkage::WeakAny);
                } else if is_dependency {
                    return function.set_linkage(Linkage::WeakAny);
                }
                for (key, value) in declaration.launch_bounds() {
                    let bound = self.ll.context.create_string_attribute(key, &value);
                    function.add_attribute(AttributeLoc::Function, bound);
                }
                let is_typed = self.ll.context.create_string_attribute(kernel::TYPED_ATTRIBUTE, "");
                function.add_attribute(AttributeLoc::Function, is_typed);
                kernel.params.last_mut().expect("the trailer is a parameter").hidden = true;
                kernel.typed = Some(declaration.typed);
            }
            self.record_kernel(&mut kernel, abi);
            // All blocks of a cooperative launch must be resident, which the user works out for the general entry.
            let has_room =
                kernel::params_bound(&kernel) + size_of::<Derived>() as u64 <= kernel::OLD_PARAM_LIMIT;
            if let Some(typed) = kernel
                .typed
                .as_ref()
                .filter(|typed| has_room && !kernel.cooperative && !has_origins && typed.cluster.is_none())
            {
                let (key, value) = (kernel::SPECIALIZABLE_ATTRIBUTE, typed.dimensions.to_string());
                function.add_attribute(
                    AttributeLoc::Function,
                    self.ll.context.create_string_attribute(key, &value),
                );
            }
            self.extras.kernels.push(kernel);
        }
    }
}

impl<'ll, 'tcx> MiscCodegenMethods<'tcx> for CodegenCx<'_, 'll, 'tcx> {
    fn vtables(&self) -> &RefCell<Vtables<'ll, 'tcx>> {
        &self.vtables
    }

    fn get_fn(&self, instance: Instance<'tcx>) -> FunctionValue<'ll> {
        if let Some(&function) = self.functions.borrow().get(&instance) {
            return function;
        }
        let name = llvm_name(self.tcx.symbol_name(instance).name);
        match self.symbol(name).map(|symbol| Node::from(symbol).as_function()) {
            None => self.declare_function(instance, name),
            Some(Some(function)) => function,
            Some(None) => {
                errors::symbol_is_a_static(self.tcx.dcx(), self.tcx.def_span(instance.def_id()), name)
            }
        }
    }

    fn get_fn_addr(&self, instance: Instance<'tcx>, _: Option<&PointerAuthSchema>) -> Value<'ll> {
        Node::from(self.get_fn(instance)).value()
    }

    /// Asked for by functions with clean-up code, and never used: nothing unwinds.
    fn eh_personality(&self) -> FunctionValue<'ll> {
        const NAME: &str = "rust_eh_personality";
        let declare = || self.ll.module.add_function(NAME, self.ll.signature(&[], None, false), None);
        self.ll.module.get_function(NAME).unwrap_or_else(declare)
    }

    fn sess(&self) -> &Session {
        self.sess
    }

    fn intrinsic_call_expects_place_always(&self, name: Symbol) -> bool {
        name == sym::black_box
    }

    /// PTX has no frame pointer.
    fn set_frame_pointer_type(&self, _: FunctionValue<'ll>) {}

    /// Bitcode suits every architecture; the link chooses one.
    fn apply_target_cpu_attr(&self, _: FunctionValue<'ll>) {}

    /// A GPU program has kernels and no `main`.
    fn declare_c_main(&self, _: FunctionType<'ll>) -> Option<FunctionValue<'ll>> {
        None
    }
}
