//! Builds instructions from values of any type.
//!
//! rustc hands over untyped values where inkwell wants typed ones. inkwell's builder fails only on
//! a missing position or a mismatched type, which are our own faults, so nothing here returns an error.

use std::num::NonZeroU32;
use std::ops::Deref;

use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::basic_block::BasicBlock;
use inkwell::builder::{Builder, BuilderError};
use inkwell::context::Context;
use inkwell::intrinsics::Intrinsic;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::{LLVMGEPFlagInBounds, LLVMGEPFlagNUW};
use inkwell::module::Module;
use inkwell::types::{AsTypeRef, BasicMetadataTypeEnum, BasicType, FunctionType, IntType};
use inkwell::values::{
    AsValueRef, BasicMetadataValueEnum, BasicValue, CallSiteValue, FunctionValue, GlobalValue,
    InstructionOpcode, InstructionValue, PhiValue,
};
use inkwell::{AtomicOrdering, AtomicRMWBinOp, FloatPredicate, IntPredicate};

use super::{Metadata, Node, Space, Type, Value, enum_attribute, kind_id};

#[derive(Clone, Copy)]
pub(crate) enum GepFlags {
    Wrapping,
    InBounds,
    InBoundsForward,
}

fn int_type(context: &Context, bits: u64) -> IntType<'_> {
    let bits = u32::try_from(bits).ok().and_then(NonZeroU32::new).expect("an integer has some bits");
    context.custom_width_int_type(bits).expect("no Rust integer is too wide for LLVM")
}

/// The state space that a pointer's type names, if it is one of ours.
pub(crate) fn address_space(pointer: Value<'_>) -> Option<Space> {
    let space = pointer.into_pointer_value().get_type().get_address_space();
    [Space::Generic, Space::Global, Space::Shared, Space::Constant, Space::Local]
        .into_iter()
        .find(|&ours| space == ours.into())
}

#[track_caller]
fn built<T>(result: Result<T, BuilderError>) -> T {
    result.expect("the backend built an invalid instruction")
}

pub(crate) struct Emitter<'a, 'll> {
    pub(crate) context: &'ll Context,
    pub(crate) module: &'a Module<'ll>,
    builder: Builder<'ll>,
}

impl<'ll> Deref for Emitter<'_, 'll> {
    type Target = Builder<'ll>;

    fn deref(&self) -> &Builder<'ll> {
        &self.builder
    }
}

impl<'a, 'll> Emitter<'a, 'll> {
    pub(crate) fn new(context: &'ll Context, module: &'a Module<'ll>) -> Self {
        Self { context, module, builder: context.create_builder() }
    }

    /// What is built next replaces or prepares `instruction`, and takes its source line.
    pub(crate) fn go_before(&self, instruction: Node<'ll>) {
        self.position_before(&instruction.as_instruction().expect("a position is an instruction"));
    }

    pub(crate) fn set_location(&self, location: Metadata<'ll>) {
        // SAFETY: the builder and the location are of one live context.
        unsafe { LLVMSetCurrentDebugLocation2(self.as_mut_ptr(), location.raw()) }
    }

    pub(crate) fn block(&self) -> BasicBlock<'ll> {
        self.get_insert_block().expect("the builder has a position")
    }

    pub(crate) fn function(&self) -> FunctionValue<'ll> {
        self.block().get_parent().expect("the block is in a function")
    }

    pub(crate) fn new_block(&self, name: &str) -> BasicBlock<'ll> {
        self.context.append_basic_block(self.function(), name)
    }

    pub(crate) fn int(&self, bits: u64) -> Type<'ll> {
        int_type(self.context, bits).into()
    }

    pub(crate) fn pointer(&self, space: Space) -> Type<'ll> {
        self.context.ptr_type(space.into()).into()
    }

    /// The low bits of `value`, as a constant of the integer type `ty`.
    pub(crate) fn constant(&self, ty: Type<'ll>, value: u128) -> Value<'ll> {
        ty.into_int_type().const_int_arbitrary_precision(&[value as u64, (value >> 64) as u64]).into()
    }

    pub(crate) fn binary(&self, opcode: InstructionOpcode, lhs: Value<'ll>, rhs: Value<'ll>) -> Value<'ll> {
        built(self.build_binop(opcode, lhs, rhs, ""))
    }

    pub(crate) fn negate_float(&self, value: Value<'ll>) -> Value<'ll> {
        match value {
            Value::VectorValue(vector) => built(self.build_float_neg(vector, "")).into(),
            scalar => built(self.build_float_neg(scalar.into_float_value(), "")).into(),
        }
    }

    /// Does nothing to a value that already has the type.
    pub(crate) fn cast(&self, opcode: InstructionOpcode, value: Value<'ll>, ty: Type<'ll>) -> Value<'ll> {
        built(self.build_cast(opcode, value, ty, ""))
    }

    /// Narrows a byte that is 0 or 1 to a bit. inkwell has no `trunc nuw`, which says so.
    pub(crate) fn truncate_flag(&self, byte: Value<'ll>) -> Value<'ll> {
        let bit = self.cast(InstructionOpcode::Trunc, byte, self.int(1));
        if bit != byte && !bit.is_const() {
            // SAFETY: it is the `trunc` just built.
            unsafe { LLVMSetNUW(bit.as_value_ref(), 1) }
        }
        bit
    }

    pub(crate) fn resize_int(&self, value: Value<'ll>, ty: Type<'ll>, signed: bool) -> Value<'ll> {
        built(self.build_int_cast_sign_flag(value.into_int_value(), ty.into_int_type(), signed, "")).into()
    }

    /// Compares integers or pointers.
    pub(crate) fn compare(&self, predicate: IntPredicate, lhs: Value<'ll>, rhs: Value<'ll>) -> Value<'ll> {
        assert_eq!(lhs.get_type(), rhs.get_type());
        let (lhs, rhs) = (lhs.as_value_ref(), rhs.as_value_ref());
        // SAFETY: the operands are live and of one type.
        unsafe { Value::new(LLVMBuildICmp(self.as_mut_ptr(), predicate.into(), lhs, rhs, c"".as_ptr())) }
    }

    pub(crate) fn compare_floats(
        &self,
        predicate: FloatPredicate,
        lhs: Value<'ll>,
        rhs: Value<'ll>,
    ) -> Value<'ll> {
        built(self.build_float_compare(predicate, lhs.into_float_value(), rhs.into_float_value(), "")).into()
    }

    pub(crate) fn select(
        &self,
        condition: Value<'ll>,
        then: Value<'ll>,
        otherwise: Value<'ll>,
    ) -> Value<'ll> {
        built(self.build_select(condition.into_int_value(), then, otherwise, ""))
    }

    pub(crate) fn phi(&self, incoming: &[(Value<'ll>, BasicBlock<'ll>)]) -> Value<'ll> {
        let phi = built(self.build_phi(incoming[0].0.get_type(), ""));
        for (value, block) in incoming {
            phi.add_incoming(&[(value, *block)]);
        }
        phi.as_basic_value()
    }

    pub(crate) fn empty_phi(&self, ty: Type<'ll>) -> Value<'ll> {
        built(self.build_phi(ty, "")).as_basic_value()
    }

    /// Completes the `phi` at the head of a loop.
    pub(crate) fn add_incoming(&self, phi: Value<'ll>, value: Value<'ll>, from: BasicBlock<'ll>) {
        let phi = phi.as_instruction_value().and_then(|phi| PhiValue::try_from(phi).ok()).expect("a phi");
        phi.add_incoming(&[(&value, from)]);
    }

    pub(crate) fn field(&self, aggregate: Value<'ll>, index: u32) -> Value<'ll> {
        built(self.build_extract_value(aggregate.into_struct_value(), index, ""))
    }

    pub(crate) fn with_field(&self, aggregate: Value<'ll>, index: u32, value: Value<'ll>) -> Value<'ll> {
        built(self.build_insert_value(aggregate.into_struct_value(), value, index, "")).as_basic_value_enum()
    }

    pub(crate) fn lane(&self, vector: Value<'ll>, index: Value<'ll>) -> Value<'ll> {
        built(self.build_extract_element(vector.into_vector_value(), index.into_int_value(), ""))
    }

    pub(crate) fn with_lane(&self, vector: Value<'ll>, index: Value<'ll>, value: Value<'ll>) -> Value<'ll> {
        built(self.build_insert_element(vector.into_vector_value(), value, index.into_int_value(), "")).into()
    }

    pub(crate) fn lanes(&self, vector: Value<'ll>) -> Vec<Value<'ll>> {
        let count = vector.into_vector_value().get_type().get_size();
        (0..count).map(|index| self.lane(vector, self.constant(self.int(32), index.into()))).collect()
    }

    pub(crate) fn vector_type(&self, lane: Type<'ll>, count: u64) -> Type<'ll> {
        // SAFETY: callers pass integers, floats or pointers, which are what a vector may hold.
        unsafe { Type::new(LLVMVectorType(lane.as_type_ref(), count as u32)) }
    }

    /// Constant lanes make a constant, which needs no position.
    pub(crate) fn vector(&self, lanes: &[Value<'ll>]) -> Value<'ll> {
        if lanes.iter().all(|lane| lane.is_const()) {
            return inkwell::types::VectorType::const_vector(lanes).into();
        }
        let empty = self.poison(self.vector_type(lanes[0].get_type(), lanes.len() as u64));
        let insert =
            |vector, (index, &lane)| self.with_lane(vector, self.constant(self.int(32), index), lane);
        (0..).zip(lanes).fold(empty, insert)
    }

    /// A stack slot in the entry block, where LLVM can turn it into registers.
    pub(crate) fn stack_slot(&self, bytes: u64, align: u64) -> Value<'ll> {
        let entry = self.function().get_first_basic_block().expect("the function has a body");
        let builder = self.context.create_builder();
        match entry.get_first_instruction() {
            Some(first) => builder.position_before(&first),
            None => builder.position_at_end(entry),
        }
        builder.unset_current_debug_location();
        let slot: Value<'ll> = built(builder.build_alloca(self.array(self.int(8), bytes), "")).into();
        set_alignment(slot.as_instruction_value().expect("an alloca"), align);
        slot
    }

    /// Deletes a variable. `new` takes its name, and `address` its uses.
    pub(crate) fn replace_variable(&self, old: GlobalValue<'ll>, new: GlobalValue<'ll>, address: Value<'ll>) {
        let name = Node::from(old).name().into_owned();
        Node::from(old).replace_uses_with(address);
        // SAFETY: nothing uses the variable, and callers drop their handles to it.
        unsafe { old.delete() };
        new.set_name(&name);
    }

    /// inkwell's own constructor takes a 32-bit length.
    pub(crate) fn array(&self, element: Type<'ll>, length: u64) -> Type<'ll> {
        // SAFETY: any basic type may be an element.
        unsafe { Type::new(LLVMArrayType2(element.as_type_ref(), length)) }
    }

    pub(crate) fn poison(&self, ty: Type<'ll>) -> Value<'ll> {
        // SAFETY: every basic type has a poison value.
        unsafe { Value::new(LLVMGetPoison(ty.as_type_ref())) }
    }

    pub(crate) fn undef(&self, ty: Type<'ll>) -> Value<'ll> {
        // SAFETY: every basic type has an undefined value.
        unsafe { Value::new(LLVMGetUndef(ty.as_type_ref())) }
    }

    pub(crate) fn bytes(&self, bytes: &[u8]) -> Value<'ll> {
        // SAFETY: LLVM copies the bytes.
        unsafe {
            Value::new(LLVMConstStringInContext2(self.context.raw(), bytes.as_ptr().cast(), bytes.len(), 1))
        }
    }

    /// With constant operands this folds to a constant, and needs no position.
    /// The generic address of a new constant in global memory.
    pub(crate) fn global_text(&self, text: &[u8]) -> Value<'ll> {
        let bytes = self.bytes(text);
        let global = self.module.add_global(bytes.get_type(), Some(Space::Global.into()), "message");
        global.set_initializer(&bytes);
        global.set_constant(true);
        global.set_unnamed_addr(true);
        global.set_linkage(inkwell::module::Linkage::Internal);
        self.constant_cast(
            InstructionOpcode::AddrSpaceCast,
            Node::from(global).value(),
            self.pointer(Space::Generic),
        )
    }

    pub(crate) fn gep(
        &self,
        ty: Type<'ll>,
        base: Value<'ll>,
        indices: &[Value<'ll>],
        flags: GepFlags,
    ) -> Value<'ll> {
        let flags = match flags {
            GepFlags::Wrapping => 0,
            GepFlags::InBounds => LLVMGEPFlagInBounds,
            GepFlags::InBoundsForward => LLVMGEPFlagInBounds | LLVMGEPFlagNUW,
        };
        let mut indices: Vec<_> = indices.iter().map(AsValueRef::as_value_ref).collect();
        let (ty, base, count) =
            (ty.as_type_ref(), base.into_pointer_value().as_value_ref(), indices.len() as u32);
        // SAFETY: callers give indices that fit the type.
        unsafe {
            let (builder, name) = (self.as_mut_ptr(), c"".as_ptr());
            Value::new(LLVMBuildGEPWithNoWrapFlags(
                builder,
                ty,
                base,
                indices.as_mut_ptr(),
                count,
                name,
                flags,
            ))
        }
    }

    /// Casts a constant, which needs no position.
    pub(crate) fn constant_cast(
        &self,
        opcode: InstructionOpcode,
        value: Value<'ll>,
        ty: Type<'ll>,
    ) -> Value<'ll> {
        assert!(value.is_const());
        let (builder, value, ty) = (self.as_mut_ptr(), value.as_value_ref(), ty.as_type_ref());
        // SAFETY: callers name a cast that is valid for the two types.
        unsafe { Value::new(LLVMBuildCast(builder, opcode.into(), value, ty, c"".as_ptr())) }
    }

    pub(crate) fn load(&self, ty: Type<'ll>, pointer: Value<'ll>, align: u64) -> Value<'ll> {
        let value = built(self.build_load(ty, pointer.into_pointer_value(), ""));
        set_alignment(value.as_instruction_value().expect("a load"), align);
        value
    }

    pub(crate) fn store(&self, value: Value<'ll>, pointer: Value<'ll>, align: u64) -> InstructionValue<'ll> {
        let store = built(self.build_store(pointer.into_pointer_value(), value));
        set_alignment(store, align);
        store
    }

    /// Makes a load or a store atomic.
    pub(crate) fn set_ordering(&self, access: Node<'ll>, ordering: AtomicOrdering) {
        let access = access.as_instruction().expect("a load or a store");
        access.set_atomic_ordering(ordering).expect("rustc allows only the orderings that suit the access");
    }

    /// inkwell refuses a failure ordering stronger than that of success, which Rust and LLVM allow.
    pub(crate) fn compare_exchange(
        &self,
        [pointer, expected, new]: [Value<'ll>; 3],
        success: AtomicOrdering,
        failure: AtomicOrdering,
    ) -> Value<'ll> {
        let [pointer, expected, new] = [pointer, expected, new].map(|value| value.as_value_ref());
        let (success, failure) = (success.into(), failure.into());
        // SAFETY: callers pass a pointer and two integers of one type.
        unsafe {
            Value::new(LLVMBuildAtomicCmpXchg(self.as_mut_ptr(), pointer, expected, new, success, failure, 0))
        }
    }

    /// inkwell's takes only integers.
    pub(crate) fn read_modify_write(
        &self,
        op: AtomicRMWBinOp,
        pointer: Value<'ll>,
        value: Value<'ll>,
        ordering: AtomicOrdering,
    ) -> Value<'ll> {
        let (pointer, value) = (pointer.as_value_ref(), value.as_value_ref());
        // SAFETY: callers pass a pointer and a number that suits the operation.
        unsafe {
            Value::new(LLVMBuildAtomicRMW(self.as_mut_ptr(), op.into(), pointer, value, ordering.into(), 0))
        }
    }

    /// `intrinsic` is `llvm.memcpy` or `llvm.memmove`, and each pointer comes with its alignment.
    pub(crate) fn copy(
        &self,
        intrinsic: &str,
        to: (Value<'ll>, u64),
        from: (Value<'ll>, u64),
        size: Value<'ll>,
        volatile: bool,
    ) {
        let arguments = [to.0, from.0, size, self.constant(self.int(1), volatile.into())];
        let call =
            self.intrinsic(intrinsic, &[to.0.get_type(), from.0.get_type(), size.get_type()], &arguments);
        call.add_attribute(AttributeLoc::Param(0), enum_attribute(self.context, "align", to.1));
        call.add_attribute(AttributeLoc::Param(1), enum_attribute(self.context, "align", from.1));
    }

    pub(crate) fn signature(
        &self,
        params: &[Type<'ll>],
        result: Option<Type<'ll>>,
        variadic: bool,
    ) -> FunctionType<'ll> {
        let params: Vec<BasicMetadataTypeEnum<'ll>> = params.iter().map(|&ty| ty.into()).collect();
        match result {
            Some(ty) => ty.fn_type(&params, variadic),
            None => self.context.void_type().fn_type(&params, variadic),
        }
    }

    /// The signature of something that is called with `arguments`.
    pub(crate) fn signature_for(
        &self,
        arguments: &[Value<'ll>],
        result: Option<Type<'ll>>,
    ) -> FunctionType<'ll> {
        self.signature(&arguments.iter().map(Value::get_type).collect::<Vec<_>>(), result, false)
    }

    pub(crate) fn call(
        &self,
        ty: FunctionType<'ll>,
        callee: Value<'ll>,
        arguments: &[Value<'ll>],
    ) -> CallSiteValue<'ll> {
        let arguments: Vec<BasicMetadataValueEnum<'ll>> =
            arguments.iter().map(|&value| value.into()).collect();
        built(self.build_indirect_call(ty, callee.into_pointer_value(), &arguments, ""))
    }

    pub(crate) fn call_function(
        &self,
        function: FunctionValue<'ll>,
        arguments: &[Value<'ll>],
    ) -> CallSiteValue<'ll> {
        self.call(function.get_type(), Node::from(function).value(), arguments)
    }

    /// Calls a function by its symbol, declaring it if need be.
    pub(crate) fn call_symbol(
        &self,
        name: &str,
        arguments: &[Value<'ll>],
        result: Option<Type<'ll>>,
    ) -> CallSiteValue<'ll> {
        let ty = self.signature_for(arguments, result);
        let function =
            self.module.get_function(name).unwrap_or_else(|| self.module.add_function(name, ty, None));
        self.call(ty, Node::from(function).value(), arguments)
    }

    /// Calls an LLVM intrinsic; `overloads` are the types that its full name would list.
    pub(crate) fn intrinsic(
        &self,
        name: &str,
        overloads: &[Type<'ll>],
        arguments: &[Value<'ll>],
    ) -> CallSiteValue<'ll> {
        let function = Intrinsic::find(name).and_then(|found| found.get_declaration(self.module, overloads));
        self.call_function(function.unwrap_or_else(|| panic!("LLVM has no intrinsic `{name}`")), arguments)
    }

    /// Calls an intrinsic that is overloaded on the type of its first argument alone.
    pub(crate) fn apply(&self, name: &str, arguments: &[Value<'ll>]) -> Value<'ll> {
        Node::from(self.intrinsic(name, &[arguments[0].get_type()], arguments)).value()
    }

    pub(crate) fn mask_pointer(&self, pointer: Value<'ll>, mask: u64) -> Value<'ll> {
        let operands = [pointer, self.constant(self.int(64), mask.into())];
        Node::from(self.intrinsic("llvm.ptrmask", &operands.map(|operand| operand.get_type()), &operands))
            .value()
    }

    pub(crate) fn asm(
        &self,
        text: &str,
        constraints: &str,
        arguments: &[Value<'ll>],
        result: Option<Type<'ll>>,
        side_effects: bool,
    ) -> CallSiteValue<'ll> {
        let ty = self.signature_for(arguments, result);
        let asm = self.context.create_inline_asm(
            ty,
            text.into(),
            constraints.into(),
            side_effects,
            false,
            None,
            false,
        );
        let call = self.call(ty, asm.into(), arguments);
        call.add_attribute(AttributeLoc::Function, enum_attribute(self.context, "nounwind", 0));
        call
    }

    /// States that a function's result depends on its arguments alone.
    pub(crate) fn declare_pure(&self, function: FunctionValue<'ll>) {
        function.remove_enum_attribute(AttributeLoc::Function, kind_id("convergent"));
        for name in ["memory", "nounwind", "nosync", "speculatable", "willreturn"] {
            function.add_attribute(AttributeLoc::Function, enum_attribute(self.context, name, 0));
        }
    }

    /// What is built next may use `value`, which is an instruction or a parameter.
    pub(crate) fn go_after(&self, value: Node<'ll>) {
        let first = match (value.as_instruction(), value.as_parameter()) {
            (Some(definition), _) => definition.get_next_instruction(),
            (_, parameter) => {
                parameter.and_then(|(function, _)| function.get_first_basic_block()?.get_first_instruction())
            }
        };
        let mut later = std::iter::successors(first, |next| next.get_next_instruction());
        let next = later.find(|next| next.get_opcode() != InstructionOpcode::Phi);
        self.go_before(next.expect("a block ends in a terminator").into());
    }

    /// States that a call returns a 32-bit number below `end`.
    pub(crate) fn bound_result(&self, call: Node<'ll>, end: u32) {
        let (low, high) = (0, u64::from(end));
        // SAFETY: each bound is the one word that 32 bits need, and the attribute is of this context.
        let range = unsafe {
            Attribute::new(LLVMCreateConstantRangeAttribute(
                self.context.raw(),
                kind_id("range"),
                32,
                &low,
                &high,
            ))
        };
        call.as_call().expect("it is a call").add_attribute(AttributeLoc::Return, range);
    }

    /// Attaches metadata such as `!range` to an instruction.
    pub(crate) fn annotate(&self, value: Value<'ll>, kind: &str, operands: &[Value<'ll>]) {
        let operands: Vec<BasicMetadataValueEnum<'ll>> = operands.iter().map(|&value| value.into()).collect();
        let instruction = value.as_instruction_value().expect("only instructions carry metadata");
        let node = self.context.metadata_node(&operands);
        instruction.set_metadata(node, self.context.get_kind_id(kind)).expect("it is a node");
    }

    pub(crate) fn ret(&self, value: Option<Value<'ll>>) {
        built(self.build_return(value.as_ref().map(|value| value as &dyn BasicValue<'ll>)));
    }

    pub(crate) fn jump(&self, target: BasicBlock<'ll>) {
        built(self.build_unconditional_branch(target));
    }

    pub(crate) fn branch(&self, condition: Value<'ll>, then: BasicBlock<'ll>, otherwise: BasicBlock<'ll>) {
        built(self.build_conditional_branch(condition.into_int_value(), then, otherwise));
    }

    pub(crate) fn switch(
        &self,
        value: Value<'ll>,
        otherwise: BasicBlock<'ll>,
        cases: impl Iterator<Item = (u128, BasicBlock<'ll>)>,
    ) {
        let cases: Vec<_> = cases
            .map(|(case, block)| (self.constant(value.get_type(), case).into_int_value(), block))
            .collect();
        built(self.build_switch(value.into_int_value(), otherwise, &cases));
    }

    pub(crate) fn unreachable(&self) {
        built(self.build_unreachable());
    }

    /// Builds `if condition { then() } else { otherwise() }` at the end of the current block.
    pub(crate) fn if_else(
        &self,
        condition: Value<'ll>,
        then: impl FnOnce() -> Option<Value<'ll>>,
        otherwise: impl FnOnce() -> Option<Value<'ll>>,
    ) -> Option<Value<'ll>> {
        let [then_block, else_block, join] = ["then", "else", "join"].map(|name| self.new_block(name));
        self.branch(condition, then_block, else_block);
        let leave = |result: Option<Value<'ll>>| {
            self.jump(join);
            result.map(|value| (value, self.block()))
        };
        self.position_at_end(then_block);
        let first = leave(then());
        self.position_at_end(else_block);
        let second = leave(otherwise());
        self.position_at_end(join);
        Some(self.phi(&[first?, second?]))
    }
}

fn set_alignment(access: InstructionValue<'_>, align: u64) {
    access.set_alignment(align as u32).expect("Rust's alignments are powers of two below 2^30");
}
