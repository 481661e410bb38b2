//! `BuilderMethods`, which must be one block. Whatever needs thought is in the sibling modules.

use inkwell::attributes::AttributeLoc;
use inkwell::basic_block::BasicBlock;
use inkwell::types::FunctionType;
use inkwell::values::{FastMathFlags, FunctionValue, InstructionOpcode as Op};
use rustc_abi::{Align, Scalar, Size, WrappingRange};
use rustc_ast::expand::typetree::FncTree;
use rustc_codegen_ssa::MemFlags;
use rustc_codegen_ssa::common::{AtomicRmwBinOp, IntPredicate, RealPredicate, SynchronizationScope};
use rustc_codegen_ssa::mir::operand::OperandRef;
use rustc_codegen_ssa::mir::place::PlaceRef;
use rustc_codegen_ssa::traits::*;
use rustc_middle::middle::codegen_fn_attrs::CodegenFnAttrs;
use rustc_middle::ty::layout::TyAndLayout;
use rustc_middle::ty::{AtomicOrdering, Instance, Ty};
use rustc_span::Span;
use rustc_span::bug;
use rustc_target::callconv::FnAbi;

use super::Builder;
use super::arithmetic::Promise::*;
use super::arithmetic::{ALGEBRAIC, float_predicate, int_predicate};
use super::atomics::ordering;
use super::memory::set_volatile;
use crate::context::CodegenCx;
use crate::llvm::{Emitter, GepFlags, Type, Value, enum_attribute};

/// Methods of two operands, each given as a call that lacks them.
macro_rules! binary {
    ($($name:ident => $($method:ident).+($($argument:expr),*);)*) => {$(
        fn $name(&mut self, lhs: Value<'ll>, rhs: Value<'ll>) -> Value<'ll> {
            self.$($method).+($($argument,)* lhs, rhs)
        }
    )*};
}

macro_rules! casts {
    ($($name:ident => $opcode:ident;)*) => {$(
        fn $name(&mut self, value: Value<'ll>, ty: Type<'ll>) -> Value<'ll> {
            self.ll.cast(Op::$opcode, value, ty)
        }
    )*};
}

const NO_FUNCLETS: &str = "only MSVC and WebAssembly targets have funclets";

impl<'a, 'm, 'll, 'tcx> BuilderMethods<'a, 'tcx> for Builder<'a, 'm, 'll, 'tcx> {
    type CodegenCx = CodegenCx<'m, 'll, 'tcx>;

    fn build(cx: &'a Self::CodegenCx, block: BasicBlock<'ll>) -> Self {
        let mut builder = Self { cx, ll: Emitter::new(cx.ll.context, cx.ll.module) };
        builder.switch_to_block(block);
        builder.clear_dbg_loc();
        builder
    }

    fn cx(&self) -> &Self::CodegenCx {
        self.cx
    }

    fn llbb(&self) -> BasicBlock<'ll> {
        self.ll.block()
    }

    fn set_span(&mut self, _: Span) {}

    fn append_block(cx: &'a Self::CodegenCx, function: FunctionValue<'ll>, name: &str) -> BasicBlock<'ll> {
        cx.ll.context.append_basic_block(function, name)
    }

    fn append_sibling_block(&mut self, name: &str) -> BasicBlock<'ll> {
        self.ll.new_block(name)
    }

    fn switch_to_block(&mut self, block: BasicBlock<'ll>) {
        self.ll.position_at_end(block);
    }

    fn ret_void(&mut self) {
        self.ll.ret(None);
    }

    fn ret(&mut self, value: Value<'ll>) {
        self.ll.ret(Some(value));
    }

    fn br(&mut self, target: BasicBlock<'ll>) {
        self.ll.jump(target);
    }

    fn cond_br(&mut self, condition: Value<'ll>, then: BasicBlock<'ll>, otherwise: BasicBlock<'ll>) {
        self.ll.branch(condition, then, otherwise);
    }

    fn switch(
        &mut self,
        value: Value<'ll>,
        otherwise: BasicBlock<'ll>,
        cases: impl ExactSizeIterator<Item = (u128, BasicBlock<'ll>)>,
    ) {
        self.ll.switch(value, otherwise, cases);
    }

    fn unreachable(&mut self) {
        self.ll.unreachable();
    }

    binary! {
        add => ll.binary(Op::Add);
        sub => ll.binary(Op::Sub);
        mul => ll.binary(Op::Mul);
        udiv => ll.binary(Op::UDiv);
        sdiv => ll.binary(Op::SDiv);
        urem => ll.binary(Op::URem);
        srem => ll.binary(Op::SRem);
        shl => ll.binary(Op::Shl);
        lshr => ll.binary(Op::LShr);
        ashr => ll.binary(Op::AShr);
        and => ll.binary(Op::And);
        or => ll.binary(Op::Or);
        xor => ll.binary(Op::Xor);
        exactudiv => promising(Op::UDiv, &[Exact]);
        exactsdiv => promising(Op::SDiv, &[Exact]);
        or_disjoint => promising(Op::Or, &[Disjoint]);
        unchecked_sadd => promising(Op::Add, &[FitsSigned]);
        unchecked_ssub => promising(Op::Sub, &[FitsSigned]);
        unchecked_smul => promising(Op::Mul, &[FitsSigned]);
        unchecked_uadd => promising(Op::Add, &[FitsUnsigned]);
        unchecked_usub => promising(Op::Sub, &[FitsUnsigned]);
        unchecked_umul => promising(Op::Mul, &[FitsUnsigned]);
        unchecked_suadd => promising(Op::Add, &[FitsSigned, FitsUnsigned]);
        unchecked_susub => promising(Op::Sub, &[FitsSigned, FitsUnsigned]);
        unchecked_sumul => promising(Op::Mul, &[FitsSigned, FitsUnsigned]);
        fadd => ll.binary(Op::FAdd);
        fsub => ll.binary(Op::FSub);
        fmul => ll.binary(Op::FMul);
        fdiv => ll.binary(Op::FDiv);
        fadd_fast => relaxed_binary(Op::FAdd, FastMathFlags::all());
        fsub_fast => relaxed_binary(Op::FSub, FastMathFlags::all());
        fmul_fast => relaxed_binary(Op::FMul, FastMathFlags::all());
        fdiv_fast => relaxed_binary(Op::FDiv, FastMathFlags::all());
        fadd_algebraic => relaxed_binary(Op::FAdd, ALGEBRAIC);
        fsub_algebraic => relaxed_binary(Op::FSub, ALGEBRAIC);
        fmul_algebraic => relaxed_binary(Op::FMul, ALGEBRAIC);
        fdiv_algebraic => relaxed_binary(Op::FDiv, ALGEBRAIC);
        frem => float_remainder();
        frem_fast => float_remainder();
        frem_algebraic => float_remainder();
    }

    fn neg(&mut self, value: Value<'ll>) -> Value<'ll> {
        self.sub(self.const_null(value.get_type()), value)
    }

    fn fneg(&mut self, value: Value<'ll>) -> Value<'ll> {
        self.ll.negate_float(value)
    }

    fn not(&mut self, value: Value<'ll>) -> Value<'ll> {
        self.xor(value, self.const_int(value.get_type(), -1))
    }

    fn checked_binop(
        &mut self,
        op: OverflowOp,
        ty: Ty<'tcx>,
        lhs: Value<'ll>,
        rhs: Value<'ll>,
    ) -> (Value<'ll>, Value<'ll>) {
        self.with_overflow(op, ty.is_signed(), lhs, rhs)
    }

    fn icmp(&mut self, predicate: IntPredicate, lhs: Value<'ll>, rhs: Value<'ll>) -> Value<'ll> {
        self.ll.compare(int_predicate(predicate), lhs, rhs)
    }

    fn fcmp(&mut self, predicate: RealPredicate, lhs: Value<'ll>, rhs: Value<'ll>) -> Value<'ll> {
        self.ll.compare_floats(float_predicate(predicate), lhs, rhs)
    }

    fn select(&mut self, condition: Value<'ll>, then: Value<'ll>, otherwise: Value<'ll>) -> Value<'ll> {
        self.ll.select(condition, then, otherwise)
    }

    casts! {
        trunc => Trunc;
        zext => ZExt;
        sext => SExt;
        fptrunc => FPTrunc;
        fpext => FPExt;
        ptrtoint => PtrToInt;
        inttoptr => IntToPtr;
        bitcast => BitCast;
        pointercast => AddrSpaceCast;
    }

    fn intcast(&mut self, value: Value<'ll>, ty: Type<'ll>, signed: bool) -> Value<'ll> {
        self.ll.resize_int(value, ty, signed)
    }

    fn fptoui_sat(&mut self, value: Value<'ll>, ty: Type<'ll>) -> Value<'ll> {
        self.float_to_int(value, ty, false, true)
    }

    fn fptosi_sat(&mut self, value: Value<'ll>, ty: Type<'ll>) -> Value<'ll> {
        self.float_to_int(value, ty, true, true)
    }

    fn fptoui(&mut self, value: Value<'ll>, ty: Type<'ll>) -> Value<'ll> {
        self.float_to_int(value, ty, false, false)
    }

    fn fptosi(&mut self, value: Value<'ll>, ty: Type<'ll>) -> Value<'ll> {
        self.float_to_int(value, ty, true, false)
    }

    fn uitofp(&mut self, value: Value<'ll>, ty: Type<'ll>) -> Value<'ll> {
        self.ll.cast(Op::UIToFP, value, ty)
    }

    fn sitofp(&mut self, value: Value<'ll>, ty: Type<'ll>) -> Value<'ll> {
        self.ll.cast(Op::SIToFP, value, ty)
    }

    fn from_immediate(&mut self, value: Value<'ll>) -> Value<'ll> {
        if value.get_type() == self.type_bool() { self.zext(value, self.type_i8()) } else { value }
    }

    fn to_immediate_scalar(&mut self, value: Value<'ll>, scalar: Scalar) -> Value<'ll> {
        if scalar.is_bool() { self.ll.truncate_flag(value) } else { value }
    }

    fn alloca(&mut self, size: Size, align: Align) -> Value<'ll> {
        self.ll.stack_slot(size.bytes(), align.bytes())
    }

    fn alloca_with_ty(&mut self, layout: TyAndLayout<'tcx>) -> Value<'ll> {
        self.alloca(layout.size, layout.align.abi)
    }

    fn load(&mut self, ty: Type<'ll>, pointer: Value<'ll>, align: Align) -> Value<'ll> {
        self.ll.load(ty, pointer, align.bytes())
    }

    fn volatile_load(&mut self, ty: Type<'ll>, pointer: Value<'ll>, align: Align) -> Value<'ll> {
        set_volatile(self.load(ty, pointer, align), true)
    }

    fn load_operand(&mut self, place: PlaceRef<'tcx, Value<'ll>>) -> OperandRef<'tcx, Value<'ll>> {
        self.load_place(place)
    }

    fn write_operand_repeatedly(
        &mut self,
        element: OperandRef<'tcx, Value<'ll>>,
        count: u64,
        array: PlaceRef<'tcx, Value<'ll>>,
    ) {
        self.repeat(element, count, array);
    }

    fn range_metadata(&mut self, load: Value<'ll>, range: WrappingRange) {
        if self.optimizing() {
            let bounds = [range.start, range.end.wrapping_add(1)];
            self.ll.annotate(load, "range", &bounds.map(|bound| self.const_uint_big(load.get_type(), bound)));
        }
    }

    fn nonnull_metadata(&mut self, load: Value<'ll>) {
        self.ll.annotate(load, "nonnull", &[]);
    }

    fn set_invariant_load(&mut self, load: Value<'ll>) {
        self.ll.annotate(load, "invariant.load", &[]);
    }

    fn store(&mut self, value: Value<'ll>, pointer: Value<'ll>, align: Align) -> Value<'ll> {
        self.store_with_flags(value, pointer, align, MemFlags::empty())
    }

    fn store_with_flags(
        &mut self,
        value: Value<'ll>,
        pointer: Value<'ll>,
        align: Align,
        flags: MemFlags,
    ) -> Value<'ll> {
        let store = self.store_flagged(value, pointer, align, flags);
        self.result_of(store)
    }

    fn gep(&mut self, ty: Type<'ll>, pointer: Value<'ll>, indices: &[Value<'ll>]) -> Value<'ll> {
        self.ll.gep(ty, pointer, indices, GepFlags::Wrapping)
    }

    fn inbounds_gep(&mut self, ty: Type<'ll>, pointer: Value<'ll>, indices: &[Value<'ll>]) -> Value<'ll> {
        self.ll.gep(ty, pointer, indices, GepFlags::InBounds)
    }

    fn inbounds_nuw_gep(&mut self, ty: Type<'ll>, pointer: Value<'ll>, indices: &[Value<'ll>]) -> Value<'ll> {
        self.ll.gep(ty, pointer, indices, GepFlags::InBoundsForward)
    }

    fn memcpy(
        &mut self,
        to: Value<'ll>,
        to_align: Align,
        from: Value<'ll>,
        from_align: Align,
        size: Value<'ll>,
        flags: MemFlags,
        _: Option<FncTree>,
    ) {
        self.copy("llvm.memcpy", (to, to_align), (from, from_align), size, flags);
    }

    fn memmove(
        &mut self,
        to: Value<'ll>,
        to_align: Align,
        from: Value<'ll>,
        from_align: Align,
        size: Value<'ll>,
        flags: MemFlags,
    ) {
        self.copy("llvm.memmove", (to, to_align), (from, from_align), size, flags);
    }

    fn memset(
        &mut self,
        pointer: Value<'ll>,
        byte: Value<'ll>,
        size: Value<'ll>,
        align: Align,
        flags: MemFlags,
    ) {
        self.fill(pointer, byte, size, align, flags);
    }

    fn vscale(&mut self, ty: Type<'ll>) -> Value<'ll> {
        self.unsupported("a scalable vector");
        self.const_poison(ty)
    }

    fn lifetime_start(&mut self, pointer: Value<'ll>, size: Size) {
        self.mark_lifetime("llvm.lifetime.start", pointer, size);
    }

    fn lifetime_end(&mut self, pointer: Value<'ll>, size: Size) {
        self.mark_lifetime("llvm.lifetime.end", pointer, size);
    }

    fn atomic_load(
        &mut self,
        ty: Type<'ll>,
        pointer: Value<'ll>,
        order: AtomicOrdering,
        volatile: bool,
        size: Size,
    ) -> Value<'ll> {
        let value = set_volatile(self.ll.load(ty, pointer, size.bytes()), volatile);
        self.ll.set_ordering(value.into(), ordering(order));
        value
    }

    fn atomic_store(
        &mut self,
        value: Value<'ll>,
        pointer: Value<'ll>,
        order: AtomicOrdering,
        volatile: bool,
        size: Size,
    ) {
        let store = self.ll.store(value, pointer, size.bytes());
        store.set_volatile(volatile).expect("a store");
        self.ll.set_ordering(store.into(), ordering(order));
    }

    /// PTX has no weak form, and a strong one is always allowed in its place.
    fn atomic_cmpxchg(
        &mut self,
        pointer: Value<'ll>,
        expected: Value<'ll>,
        new: Value<'ll>,
        success: AtomicOrdering,
        failure: AtomicOrdering,
        _weak: bool,
    ) -> (Value<'ll>, Value<'ll>) {
        self.compare_exchange([pointer, expected, new], success, failure)
    }

    fn atomic_rmw(
        &mut self,
        op: AtomicRmwBinOp,
        pointer: Value<'ll>,
        value: Value<'ll>,
        order: AtomicOrdering,
        returns_pointer: bool,
    ) -> Value<'ll> {
        let old = self.read_modify_write(op, pointer, value, order);
        if returns_pointer { self.inttoptr(old, self.type_ptr()) } else { old }
    }

    fn atomic_fence(&mut self, order: AtomicOrdering, scope: SynchronizationScope) {
        let single_thread = matches!(scope, SynchronizationScope::SingleThread);
        self.ll.build_fence(ordering(order), single_thread, "").expect("`core` refuses a relaxed fence");
    }

    fn va_arg(&mut self, list: Value<'ll>, ty: Type<'ll>) -> Value<'ll> {
        self.ll.build_va_arg(list.into_pointer_value(), ty, "").expect("the builder has a position")
    }

    fn extract_element(&mut self, vector: Value<'ll>, index: Value<'ll>) -> Value<'ll> {
        self.ll.lane(vector, index)
    }

    fn vector_splat(&mut self, count: usize, lane: Value<'ll>) -> Value<'ll> {
        self.ll.vector(&vec![lane; count])
    }

    fn extract_value(&mut self, aggregate: Value<'ll>, index: u64) -> Value<'ll> {
        self.ll.field(aggregate, index as u32)
    }

    fn insert_value(&mut self, aggregate: Value<'ll>, value: Value<'ll>, index: u64) -> Value<'ll> {
        self.ll.with_field(aggregate, index as u32, value)
    }

    fn call(
        &mut self,
        ty: FunctionType<'ll>,
        _: Option<&CodegenFnAttrs>,
        abi: Option<&FnAbi<'tcx, Ty<'tcx>>>,
        callee: Value<'ll>,
        return_slot: ReturnSlot<Value<'ll>>,
        arguments: &[Value<'ll>],
        _: Option<&()>,
        _: Option<Instance<'tcx>>,
    ) -> Value<'ll> {
        let call = match return_slot {
            ReturnSlot::Direct => self.ll.call(ty, callee, arguments),
            ReturnSlot::Indirect(slot) => self.ll.call(ty, callee, &[&[slot], arguments].concat()),
        };
        for name in ["convergent", "nounwind"] {
            call.add_attribute(AttributeLoc::Function, enum_attribute(self.ll.context, name, 0));
        }
        for (place, attribute) in abi.map(|abi| self.call_attributes(abi)).unwrap_or_default() {
            call.add_attribute(place, attribute);
        }
        self.result_of(call)
    }

    /// PTX cannot reuse a frame, and a plain call would break the promise of a stack that does not grow.
    fn tail_call(
        &mut self,
        _: FunctionType<'ll>,
        _: Option<&CodegenFnAttrs>,
        _: &FnAbi<'tcx, Ty<'tcx>>,
        _: Value<'ll>,
        _: ReturnSlot<Value<'ll>>,
        _: &[Value<'ll>],
        _: Option<&()>,
        _: Option<Instance<'tcx>>,
    ) {
        self.unsupported("a guaranteed tail call (`become`)");
        self.unreachable();
    }

    // Nothing unwinds, so an `invoke` is a call, and its landing pad is dead code.

    fn invoke(
        &mut self,
        ty: FunctionType<'ll>,
        attrs: Option<&CodegenFnAttrs>,
        abi: Option<&FnAbi<'tcx, Ty<'tcx>>>,
        callee: Value<'ll>,
        return_slot: ReturnSlot<Value<'ll>>,
        arguments: &[Value<'ll>],
        then: BasicBlock<'ll>,
        _catch: BasicBlock<'ll>,
        funclet: Option<&()>,
        instance: Option<Instance<'tcx>>,
    ) -> Value<'ll> {
        let result = self.call(ty, attrs, abi, callee, return_slot, arguments, funclet, instance);
        self.br(then);
        result
    }

    fn set_personality_fn(&mut self, _: FunctionValue<'ll>) {}

    fn cleanup_landing_pad(&mut self, _: FunctionValue<'ll>) -> (Value<'ll>, Value<'ll>) {
        (self.const_poison(self.type_ptr()), self.const_poison(self.type_i32()))
    }

    fn filter_landing_pad(&mut self, _: FunctionValue<'ll>) {}

    fn resume(&mut self, _: Value<'ll>, _: Value<'ll>) {
        self.unreachable();
    }

    fn apply_attrs_to_cleanup_callsite(&mut self, _: Value<'ll>) {}

    fn cleanup_pad(&mut self, _: Option<Value<'ll>>, _: &[Value<'ll>]) {
        bug!("{NO_FUNCLETS}")
    }

    fn cleanup_ret(&mut self, (): &(), _: Option<BasicBlock<'ll>>) {
        bug!("{NO_FUNCLETS}")
    }

    fn catch_pad(&mut self, _: Value<'ll>, _: &[Value<'ll>]) {
        bug!("{NO_FUNCLETS}")
    }

    fn get_funclet_cleanuppad(&self, (): &()) -> Value<'ll> {
        bug!("{NO_FUNCLETS}")
    }

    fn catch_switch(
        &mut self,
        _: Option<Value<'ll>>,
        _: Option<BasicBlock<'ll>>,
        _: &[BasicBlock<'ll>],
    ) -> Value<'ll> {
        bug!("{NO_FUNCLETS}")
    }
}
