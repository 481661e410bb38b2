//! Atomics and fences.

use super::Decoder;
use super::operands::{Fit, Operands, Role};
use crate::error::Result;
use crate::ir::AtomicOp::{self, *};
use crate::ir::{Access, Op, Operand, Order, Scope};
use crate::syntax::Space;
use crate::syntax::Type::{self, *};

/// Each operation, with the types of its scalar form.
pub(super) const OPERATIONS: [(&str, (AtomicOp, &[Type])); 10] = [
    ("and", (And, &[B32, B64])),
    ("or", (Or, &[B32, B64])),
    ("xor", (Xor, &[B32, B64])),
    ("add", (Add, &[U32, S32, U64, F32, F64, F16, F16x2, BF16, BF16x2])),
    ("inc", (Increment, &[U32])),
    ("dec", (Decrement, &[U32])),
    ("min", (Min, &[U32, S32, U64, S64])),
    ("max", (Max, &[U32, S32, U64, S64])),
    ("exch", (Exchange, &[B32, B64, B128])),
    ("cas", (CompareAndSwap, &[B16, B32, B64, B128])),
];

impl Decoder<'_, '_> {
    pub(super) fn atomic(&mut self) -> Result<()> {
        let has_result = self.statement.opcode == "atom";
        let (mut op, scalar_types) = self.required(&OPERATIONS[..if has_result { 10 } else { 8 }])?;
        let (space, count) = (self.space(), self.vector());
        let ty = self.ty(match op {
            _ if count == 1 => scalar_types,
            Add => &[F32, F16, F16x2, BF16, BF16x2],
            Min | Max => &[F16, F16x2, BF16, BF16x2],
            _ => &[],
        })?;
        if ty.is_float() && ty.element().bits() == 16 {
            self.required_flag("noftz")?;
        } else if ty == F32 && self.flag("noftz") {
            op = AddSubnormals;
        }
        let parts = ty.bits().div_ceil(64) as u8;
        let mut access = Access {
            order: self.order().unwrap_or(Order::Relaxed),
            scope: self.scope().unwrap_or(Scope::Device),
            partial_word: ty == B32 && op != Exchange,
            ..Access::plain(space, ty.bytes() as u8 / parts, count * parts)
        };
        self.ensure(access.size() <= 16, "the vector is too long")?;
        self.ensure(count == 1 || space != Space::Shared, "a vector must be in global memory")?;
        self.ensure(has_result || !access.order.acquires(), "a reduction cannot acquire")?;
        self.ensure(
            matches!(space, Space::Generic | Space::Global | Space::Shared),
            "the state space has no atomics",
        )?;
        let has_policy = self.cache_modifiers(space, &[]);
        let results =
            if has_result { self.elements(Role::Write, ty, count, Fit::Exact)? } else { Operands::new() };
        let [base, offset] = self.memory_address(&mut access)?;
        let mut inputs = self.elements(Role::Read, ty, count, Fit::Exact)?;
        if op == CompareAndSwap {
            inputs.extend(self.elements(Role::Read, ty, 1, Fit::Exact)?);
        }
        self.emit_with_list(Op::Atomic(access, op, ty), &[Operand::ZERO, base, offset], &results, &inputs);
        self.cache_policy(has_policy)
    }

    pub(super) fn fence(&mut self) -> Result<()> {
        if self.flag("proxy") {
            let is_async = self.required(&[("alias", false), ("async", true)])?;
            let space = if is_async {
                self.choice(&[("global", false), ("shared::cta", true), ("shared::cluster", true)])
            } else {
                None
            };
            // Only shared memory is checked for proxy fences.
            self.emit(if is_async && space != Some(false) { Op::ProxyFence } else { Op::Nop }, &[]);
            return Ok(());
        }
        self.flag("mbarrier_init");
        let (order, scope) = if self.statement.opcode == "membar" {
            (None, self.required(&[("cta", Scope::Block), ("gl", Scope::Device), ("sys", Scope::Device)])?)
        } else {
            let order = if self.flag("sc") { None } else { self.order() };
            (order, self.scope().ok_or_else(|| self.unsupported("it needs a scope"))?)
        };
        self.ensure(order != Some(Order::Relaxed), "a fence cannot be relaxed")?;
        self.emit(Op::Fence(order.unwrap_or(Order::AcquireRelease), scope), &[]);
        Ok(())
    }
}
