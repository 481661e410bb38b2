//! Changes the parameters of a function and the arguments of a call. LLVM can only make new ones.

use inkwell::attributes::AttributeLoc;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::{LLVMGetSubprogram, LLVMSetSubprogram};
use inkwell::module::Linkage;
use inkwell::types::{AnyType, BasicTypeEnum, FunctionType};
use inkwell::values::{AsValueRef, FunctionValue};

use super::{Emitter, KERNEL_CONVENTION, Machine, Node, Type, Value, enum_attribute, kind_id, line_info};

fn places(params: u32) -> impl Iterator<Item = AttributeLoc> {
    [AttributeLoc::Function, AttributeLoc::Return].into_iter().chain((0..params).map(AttributeLoc::Param))
}

impl<'ll> Emitter<'_, 'll> {
    fn extended(
        &self,
        ty: FunctionType<'ll>,
        more: impl IntoIterator<Item = Type<'ll>>,
    ) -> FunctionType<'ll> {
        assert!(!ty.is_var_arg(), "nothing can follow a `...`");
        let params =
            ty.get_param_types().into_iter().map(|param| BasicTypeEnum::try_from(param).expect("a value"));
        self.signature(&params.chain(more).collect::<Vec<_>>(), ty.get_return_type(), false)
    }

    /// Moves the body of `old` to a new, internal function that also takes `more`.
    pub(crate) fn with_more_params(&self, old: FunctionValue<'ll>, more: &[Type<'ll>]) -> FunctionValue<'ll> {
        let ty = self.extended(old.get_type(), more.iter().copied());
        let name = format!("{}$state", Node::from(old).name());
        let new = self.module.add_function(&name, ty, Some(Linkage::Internal));
        for place in places(old.count_params()) {
            old.attributes(place).into_iter().for_each(|attribute| new.add_attribute(place, attribute));
        }
        for (from, to) in old.get_param_iter().zip(new.get_param_iter()) {
            Node::from(from).replace_uses_with(to);
        }
        let (from, to) = (old.as_value_ref(), new.as_value_ref());
        // SAFETY: both are live functions of one module, and each block is put back at once.
        unsafe {
            for block in old.get_basic_blocks() {
                LLVMRemoveBasicBlockFromParent(block.as_mut_ptr());
                LLVMAppendExistingBasicBlock(to, block.as_mut_ptr());
            }
            LLVMSetSubprogram(to, LLVMGetSubprogram(from));
            LLVMSetSubprogram(from, std::ptr::null_mut());
        }
        new
    }

    /// A copy of a kernel whose last parameter, an aggregate, has `bytes` bytes.
    ///
    /// LLVM's C API cannot clone a function with its line tables, but its inliner can.
    pub(crate) fn copy_kernel(
        &self,
        machine: &Machine,
        kernel: FunctionValue<'ll>,
        name: &str,
        bytes: u64,
    ) -> FunctionValue<'ll> {
        let copy = self.module.add_function(name, kernel.get_type(), Some(Linkage::External));
        let attributes: Vec<_> =
            places(kernel.count_params()).map(|place| (place, kernel.attributes(place))).collect();
        let give = |function: FunctionValue<'ll>| {
            for (place, attributes) in &attributes {
                attributes.iter().for_each(|&attribute| function.add_attribute(*place, attribute));
            }
            function.set_call_conventions(KERNEL_CONVENTION);
        };
        give(copy);
        let (last, byval) = (AttributeLoc::Param(kernel.count_params() - 1), kind_id("byval"));
        let trailer = self.array(self.int(8), bytes).as_any_type_enum();
        copy.add_attribute(last, self.context.create_type_attribute(byval, trailer));

        // With these the inliner would copy the arguments, and put each in an alias scope.
        for place in places(kernel.count_params()).skip(2) {
            [byval, kind_id("noalias")]
                .into_iter()
                .for_each(|kind| kernel.remove_enum_attribute(place, kind));
        }
        kernel.set_call_conventions(0);
        self.position_at_end(self.context.append_basic_block(copy, "start"));
        self.unset_current_debug_location();
        if let Some(location) = line_info::describe_like(self.context, self.module, copy, kernel) {
            self.set_location(location);
        }
        let call = self.call_function(kernel, &copy.get_params());
        call.add_attribute(AttributeLoc::Function, enum_attribute(self.context, "alwaysinline", 0));
        self.ret(None);
        self.unset_current_debug_location();
        machine.run(self.module, "always-inline");
        give(kernel);
        copy
    }

    /// Replaces `call` by one of `callee` that also passes `more`.
    pub(crate) fn with_more_arguments(&self, call: Node<'ll>, callee: Value<'ll>, more: &[Value<'ll>]) {
        let old = call.as_call().expect("it is a call");
        let count = old.count_arguments();
        // SAFETY: it is a call, and so has a function type.
        let ty = unsafe { FunctionType::new(LLVMGetCalledFunctionType(call.raw())) };
        let given = call.operands().take(count as usize).map(Node::value);
        let arguments: Vec<Value<'ll>> = given.chain(more.iter().copied()).collect();
        self.go_before(call);
        let new = self.call(self.extended(ty, more.iter().map(Value::get_type)), callee, &arguments);
        for place in places(count) {
            old.attributes(place).into_iter().for_each(|attribute| new.add_attribute(place, attribute));
        }
        call.replace_instruction(Node::from(new).as_value());
    }

    /// Gives `function`, which has no body, one that calls `target` with its own arguments and `more`.
    pub(crate) fn forward(
        &self,
        function: FunctionValue<'ll>,
        target: FunctionValue<'ll>,
        more: &[Value<'ll>],
    ) {
        self.position_at_end(self.context.append_basic_block(function, "start"));
        self.unset_current_debug_location();
        let arguments: Vec<Value<'ll>> = function.get_param_iter().chain(more.iter().copied()).collect();
        let call = self.call_function(target, &arguments);
        for place in places(function.count_params()).skip(1) {
            function.attributes(place).into_iter().for_each(|attribute| call.add_attribute(place, attribute));
        }
        self.ret(Node::from(call).as_value());
    }
}
