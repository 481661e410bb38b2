//! Reading and editing control flow, and the details of instructions that inkwell does not give.

use inkwell::IntPredicate;
use inkwell::attributes::AttributeLoc;
use inkwell::basic_block::BasicBlock;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::{
    LLVMGetMetadataKind, LLVMMetadataKind, LLVMMetadataReplaceAllUsesWith, LLVMTemporaryMDNode,
};
use inkwell::values::{AsValueRef, BasicMetadataValueEnum, InstructionOpcode as Op, MetadataValue};
use rustc_data_structures::fx::FxHashMap;

use super::{Emitter, Node, Type, Value, enum_attribute, kind_id};

/// How a loop is to be unrolled.
#[derive(Clone, Copy)]
pub(crate) enum Unroll {
    Never,
    Fully,
    Copies(u32),
    /// As LLVM sees fit, and if it does so, never again.
    Once,
}

pub(crate) fn block_of(instruction: Node<'_>) -> BasicBlock<'_> {
    instruction.block().expect("an instruction is in a block")
}

pub(crate) fn terminator(block: BasicBlock<'_>) -> Node<'_> {
    block.get_terminator().expect("a block ends in a terminator").into()
}

/// One for each edge, so a block may come twice.
pub(crate) fn successors(block: BasicBlock<'_>) -> Vec<BasicBlock<'_>> {
    let end = terminator(block).raw();
    // SAFETY: a terminator is asked only for the successors that it has, which are live blocks.
    unsafe {
        (0..LLVMGetNumSuccessors(end)).filter_map(|at| BasicBlock::new(LLVMGetSuccessor(end, at))).collect()
    }
}

/// A snapshot, so the caller may insert and erase as it goes.
pub(crate) fn contents(block: BasicBlock<'_>) -> Vec<Node<'_>> {
    block.get_instructions().map(Node::from).collect()
}

pub(crate) fn phis(block: BasicBlock<'_>) -> Vec<Node<'_>> {
    block.get_instructions().take_while(|first| first.get_opcode() == Op::Phi).map(Node::from).collect()
}

impl<'ll> Node<'ll> {
    /// The block of an instruction.
    pub(crate) fn block(self) -> Option<BasicBlock<'ll>> {
        self.as_instruction()?.get_parent()
    }

    /// What a `phi` takes on each edge. Any other value has no edges.
    pub(crate) fn incoming(self) -> Vec<(Self, BasicBlock<'ll>)> {
        if self.opcode() != Some(Op::Phi) {
            return Vec::new();
        }
        // SAFETY: a phi has a live block for each of its operands.
        let blocks = (0..).map(|at| unsafe { BasicBlock::new(LLVMGetIncomingBlock(self.raw(), at)) });
        self.operands().zip(blocks.flatten()).collect()
    }

    /// The condition of a two-way branch, and where it goes if that is true and if it is false.
    pub(crate) fn as_branch(self) -> Option<(Self, [BasicBlock<'ll>; 2])> {
        let targets =
            successors(self.block().filter(|_| self.opcode() == Some(Op::CondBr))?).try_into().ok()?;
        Some((self.operand(0), targets))
    }

    /// The predicate and operands of an `icmp`, as it must be for its result to be `outcome`.
    pub(crate) fn as_comparison(self, outcome: bool) -> Option<(IntPredicate, Self, Self)> {
        use IntPredicate::*;
        let predicate = self.as_instruction()?.get_icmp_predicate()?;
        let pairs = [[EQ, NE], [ULT, UGE], [ULE, UGT], [SLT, SGE], [SLE, SGT]];
        let [a, b] = pairs.into_iter().find(|pair| pair.contains(&predicate))?;
        let predicate = if (predicate == a) == outcome { a } else { b };
        let (lhs, rhs) = (self.operand(0), self.operand(1));
        // Only `<` and `<=` are left of the orders.
        Some(match predicate {
            UGT => (ULT, rhs, lhs),
            UGE => (ULE, rhs, lhs),
            SGT => (SLT, rhs, lhs),
            SGE => (SLE, rhs, lhs),
            _ => (predicate, lhs, rhs),
        })
    }

    /// The field that an `extractvalue` with one index takes.
    pub(crate) fn extracted_field(self) -> Option<u32> {
        // SAFETY: an `extractvalue` has as many indices as it says.
        unsafe {
            (self.opcode() == Some(Op::ExtractValue) && LLVMGetNumIndices(self.raw()) == 1)
                .then(|| *LLVMGetIndices(self.raw()))
        }
    }

    /// True of an `add`, and of an `or` whose operands have no bit in common.
    pub(crate) fn is_sum(self) -> bool {
        // SAFETY: only an `or` is asked for the flag.
        self.opcode() == Some(Op::Add)
            || self.opcode() == Some(Op::Or) && unsafe { LLVMGetIsDisjoint(self.raw()) } != 0
    }

    pub(crate) fn is_in_bounds(self) -> bool {
        // SAFETY: only a `getelementptr` is asked for the flag.
        self.opcode() == Some(Op::GetElementPtr) && unsafe { LLVMIsInBounds(self.raw()) } != 0
    }

    pub(crate) fn copy_gep_flags(self, from: Self) {
        assert!([self, from].iter().all(|gep| gep.opcode() == Some(Op::GetElementPtr)));
        // SAFETY: both are `getelementptr` instructions.
        unsafe { LLVMGEPSetNoWrapFlags(self.raw(), LLVMGEPGetNoWrapFlags(from.raw())) }
    }

    pub(crate) fn has_no_unsigned_wrap(self) -> bool {
        self.as_instruction().is_some_and(|result| result.get_no_unsigned_wrap_flag() == Ok(true))
    }

    pub(crate) fn has_no_signed_wrap(self) -> bool {
        self.as_instruction().is_some_and(|result| result.get_no_signed_wrap_flag() == Ok(true))
    }

    /// States that an instruction's result fits as an unsigned integer, and as a signed one.
    pub(crate) fn set_no_wrap(self, unsigned: bool, signed: bool) {
        if matches!(self.opcode(), Some(Op::Add | Op::Sub | Op::Mul | Op::Shl)) {
            // SAFETY: these instructions have both flags.
            unsafe {
                LLVMSetNUW(self.raw(), (unsigned || self.has_no_unsigned_wrap()).into());
                LLVMSetNSW(self.raw(), (signed || self.has_no_signed_wrap()).into());
            }
        }
    }

    /// The name and the axis of the register that a call reads, such as `ctaid` and 0.
    pub(crate) fn special_register(self) -> Option<(String, u8)> {
        let name = self.callee()?.name();
        let (register, axis) = name.strip_prefix("llvm.nvvm.read.ptx.sreg.")?.split_once('.')?;
        Some((register.to_owned(), (0..).zip(["x", "y", "z"]).find(|&(_, known)| known == axis)?.0))
    }

    fn metadata(self, kind: &str) -> Option<MetadataValue<'ll>> {
        let context = self.block()?.get_context();
        self.as_instruction()?.get_metadata(context.get_kind_id(kind))
    }

    /// The start and the end of the one range that a load's value is said to be in.
    pub(crate) fn loaded_range(self) -> Option<[i64; 2]> {
        let ends = self.metadata("range")?.get_node_values()?;
        let [start, end] = ends[..] else { return None };
        let [start, end] =
            [start, end].map(|end| Node::from(Value::from(end.into_int_value())).as_constant());
        Some([start?, end?])
    }

    /// Whether an instruction only computes its result, from its operands and the thread's registers.
    pub(crate) fn is_pure(self) -> bool {
        let Some(call) = self.as_call() else {
            let touches_memory = matches!(
                self.opcode(),
                Some(
                    Op::Load
                        | Op::Store
                        | Op::AtomicRMW
                        | Op::AtomicCmpXchg
                        | Op::Fence
                        | Op::VAArg
                        | Op::Alloca
                )
            );
            return !touches_memory && self.as_instruction().is_some_and(|it| !it.is_terminator());
        };
        let callee = self.callee().expect("it is a call");
        let attribute = |name| {
            let (place, kind) = (AttributeLoc::Function, kind_id(name));
            call.get_enum_attribute(place, kind)
                .or_else(|| callee.as_function()?.get_enum_attribute(place, kind))
        };
        attribute("memory").is_some_and(|memory| memory.get_enum_value() == 0)
            && (attribute("willreturn").is_some() || callee.is_inline_asm())
            && !callee.asm_has_side_effects()
    }

    /// Whether a load or store is neither atomic nor volatile.
    pub(crate) fn is_plain_access(self) -> bool {
        self.orderings().is_none()
            && self.as_instruction().is_some_and(|access| access.get_volatile() == Ok(false))
    }

    /// An integer constant of 64 bits or more, if it is below 2^64.
    pub(crate) fn as_small_constant(self) -> Option<u64> {
        let Value::IntValue(int) = self.as_value()? else { return None };
        let wide = Some(int).filter(|int| int.is_constant_int())?;
        let low = wide
            .const_truncate_or_bit_cast(int.get_type().get_context().i64_type())
            .get_zero_extended_constant()?;
        (int.get_type().const_int(low, false) == int).then_some(low)
    }

    pub(crate) fn replace_operand(self, old: Self, new: Self) {
        for (at, _) in (0..).zip(self.operands()).filter(|&(_, operand)| operand == old) {
            self.set_operand(at, new);
        }
    }

    pub(crate) fn set_operand(self, index: u32, value: Self) {
        assert!(self.as_instruction().is_some_and(|user| index < user.get_num_operands()));
        // SAFETY: the instruction has that operand, and the link verifies its type.
        unsafe { LLVMSetOperand(self.raw(), index, value.raw()) }
    }
}

impl<'ll> Emitter<'_, 'll> {
    /// Stops poison: the result is some one value, also where `value` is undefined.
    pub(crate) fn freeze(&self, value: Value<'ll>) -> Value<'ll> {
        if Node::from(value).as_constant().is_some() || Node::from(value).metadata("noundef").is_some() {
            return value;
        }
        // SAFETY: any value may be frozen.
        unsafe { Value::new(LLVMBuildFreeze(self.as_mut_ptr(), value.as_value_ref(), c"".as_ptr())) }
    }

    /// Assembly that only computes its result.
    pub(crate) fn pure_asm(
        &self,
        text: &str,
        constraints: &str,
        arguments: &[Value<'ll>],
        result: Type<'ll>,
    ) -> Node<'ll> {
        let call = self.asm(text, constraints, arguments, Some(result), false);
        for name in ["memory", "willreturn"] {
            call.add_attribute(AttributeLoc::Function, enum_attribute(self.context, name, 0));
        }
        call.into()
    }

    /// Moves an instruction, which keeps its source line.
    pub(crate) fn move_after(&self, instruction: Node<'ll>, other: Node<'ll>) {
        self.reinsert(instruction, || self.go_after(other));
    }

    pub(crate) fn move_before(&self, instruction: Node<'ll>, other: Node<'ll>) {
        self.reinsert(instruction, || self.go_before(other));
    }

    fn reinsert(&self, instruction: Node<'ll>, go: impl FnOnce()) {
        let instruction = instruction.as_instruction().expect("an instruction");
        instruction.remove_from_basic_block();
        go();
        self.unset_current_debug_location();
        self.insert_instruction(&instruction, None);
    }

    /// Adds the scopes with these names to an access's list of the kind `alias.scope` or `noalias`.
    pub(crate) fn add_alias_scopes(
        &self,
        access: Node<'ll>,
        kind: &str,
        domain: &str,
        scopes: impl IntoIterator<Item = String>,
    ) {
        let context = self.context;
        let domain = context.metadata_node(&[context.metadata_string(domain).into()]);
        let scope =
            |name: String| context.metadata_node(&[context.metadata_string(&name).into(), domain.into()]);
        let mut list = access.metadata(kind).and_then(MetadataValue::get_node_values).unwrap_or_default();
        list.extend(scopes.into_iter().map(scope).map(BasicMetadataValueEnum::from));
        let access = access.as_instruction().expect("a load or a store");
        access.set_metadata(context.metadata_node(&list), context.get_kind_id(kind)).expect("it is a node");
    }

    /// Tells the phis of `block` that its edge from `old` now comes from `new`.
    pub(crate) fn move_edge(&self, block: BasicBlock<'ll>, old: BasicBlock<'ll>, new: BasicBlock<'ll>) {
        // LLVM's C API cannot change the block of a phi.
        for phi in phis(block) {
            let edge = |(value, from): (Node<'ll>, _)| (value.value(), if from == old { new } else { from });
            self.go_before(phi);
            phi.replace_instruction(Some(
                self.phi(&phi.incoming().into_iter().map(edge).collect::<Vec<_>>()),
            ));
        }
    }

    /// Copies blocks whose values are used elsewhere only by phis on their exits, and adds the copies'
    /// edges to those phis. Returns the copy of each block and instruction.
    pub(crate) fn copy_blocks(&self, blocks: &[BasicBlock<'ll>]) -> FxHashMap<Node<'ll>, Node<'ll>> {
        let new_blocks: FxHashMap<_, _> =
            blocks.iter().map(|&block| (block, self.context.insert_basic_block_after(block, ""))).collect();
        let mut copies: FxHashMap<Node<'ll>, Node<'ll>> =
            new_blocks.iter().map(|(&old, &new)| (old.into(), new.into())).collect();
        let mut new_instructions = Vec::new();
        for &block in blocks {
            self.position_at_end(new_blocks[&block]);
            self.unset_current_debug_location();
            for instruction in contents(block) {
                let edge =
                    |(value, from): (Node<'ll>, _)| (value.value(), *new_blocks.get(&from).unwrap_or(&from));
                let copy = match instruction.opcode() {
                    Some(Op::Phi) => {
                        self.phi(&instruction.incoming().into_iter().map(edge).collect::<Vec<_>>()).into()
                    }
                    _ => {
                        let copy = instruction.as_instruction().expect("an instruction").explicit_clone();
                        self.insert_instruction(&copy, None);
                        copy.into()
                    }
                };
                copies.insert(instruction, copy);
                new_instructions.push(copy);
            }
        }
        let copy_of = |node| copies.get(&node).copied().unwrap_or(node);
        for instruction in new_instructions {
            (0..)
                .zip(instruction.operands())
                .for_each(|(at, operand)| instruction.set_operand(at, copy_of(operand)));
        }
        for &block in blocks {
            for phi in
                successors(block).into_iter().filter(|exit| !new_blocks.contains_key(exit)).flat_map(phis)
            {
                let (value, _) =
                    phi.incoming().into_iter().find(|&(_, from)| from == block).expect("an edge");
                self.add_incoming(phi.value(), copy_of(value).value(), new_blocks[&block]);
            }
        }
        copies
    }

    /// Whether it has been said how to unroll the loop that `latch` closes. LLVM notes other things there too.
    pub(crate) fn loop_has_properties(&self, latch: BasicBlock<'ll>) -> bool {
        let parts = |node: MetadataValue<'ll>| {
            let operands = node.get_node_values().unwrap_or_default().into_iter();
            operands.filter(|part| part.is_metadata_value()).map(|part| part.into_metadata_value())
        };
        let is_of_unrolling = |name: MetadataValue<'ll>| {
            name.get_string_value().is_some_and(|name| name.starts_with(b"llvm.loop.unroll"))
        };
        // Its first operand is the node itself, and the loop's lines come before the properties.
        let properties = terminator(latch).metadata("llvm.loop").into_iter().flat_map(parts).skip(1);
        properties.filter(|&property| is_tuple(property)).flat_map(parts).any(is_of_unrolling)
    }

    /// Makes this the only property of the loop that these blocks close.
    pub(crate) fn set_loop_property(&self, latches: &[BasicBlock<'ll>], unroll: Unroll) {
        let context = self.context.raw();
        // SAFETY: all is of one live context. Replacing the temporary node frees it, and makes the
        // loop's node refer to itself, as LLVM demands.
        unsafe {
            let name = |name: &str| {
                let name = format!("llvm.loop.unroll.{name}");
                LLVMMDStringInContext2(context, name.as_ptr().cast(), name.len())
            };
            let mut parts = match unroll {
                Unroll::Never => vec![name("disable")],
                Unroll::Fully => vec![name("full")],
                Unroll::Copies(count) => {
                    let count = self.constant(self.int(32), count.into());
                    vec![name("count"), LLVMValueAsMetadata(count.as_value_ref())]
                }
                Unroll::Once => {
                    vec![name("followup_unrolled"), LLVMMDNodeInContext2(context, &mut name("disable"), 1)]
                }
            };
            let itself = LLVMTemporaryMDNode(context, std::ptr::null_mut(), 0);
            let mut operands = [itself, LLVMMDNodeInContext2(context, parts.as_mut_ptr(), parts.len())];
            let node = LLVMMDNodeInContext2(context, operands.as_mut_ptr(), operands.len());
            LLVMMetadataReplaceAllUsesWith(itself, node);
            let kind = self.context.get_kind_id("llvm.loop");
            for &latch in latches {
                LLVMSetMetadata(terminator(latch).raw(), kind, LLVMMetadataAsValue(context, node));
            }
        }
    }
}

fn is_tuple(node: MetadataValue<'_>) -> bool {
    // SAFETY: it is live metadata.
    let kind = unsafe { LLVMGetMetadataKind(LLVMValueAsMetadata(node.as_value_ref())) };
    matches!(kind, LLVMMetadataKind::LLVMMDTupleMetadataKind)
}
