//! `mbarrier`. Such an object is a word of shared memory, and an arrival is an atomic with release ordering.

use super::Decoder;
use crate::error::Result;
use crate::ir::{Access, AtomicOp, Op, Operand, Order, Scope};
use crate::numeric::mbarrier;
use crate::syntax::Type::*;
use crate::syntax::{Space, Token};

/// An access to an object, and its address.
type Object = (Access, [Operand; 2]);

impl Decoder<'_, '_> {
    fn object(&mut self, space: Space, order: Order) -> Result<Object> {
        self.ensure(matches!(space, Space::Generic | Space::Shared), "the barrier must be in shared memory")?;
        // CUTLASS signals other blocks with no scope, so every scope counts as the cluster's.
        let mut access = Access { order, scope: Scope::Cluster, ..Access::plain(space, 8, 1) };
        let address = self.memory_address(&mut access)?;
        Ok((access, address))
    }

    fn advance(
        &mut self,
        (access, [base, offset]): Object,
        op: AtomicOp,
        state: &[Operand],
        counts: [Operand; 2],
    ) {
        self.emit_with_list(Op::Atomic(access, op, B64), &[Operand::ZERO, base, offset], state, &counts);
    }

    /// Takes the ordering, which is `usual` unless the statement relaxes it, and the scope.
    fn semantics(&mut self, usual: Order) -> Result<Order> {
        let order = self.order().unwrap_or(usual);
        self.scope();
        self.ensure(order == usual || order == Order::Relaxed, "the ordering does not fit").map(|()| order)
    }

    fn complete_bytes(&mut self, object: Object, bytes: Operand) {
        let fewer = self.compute(lanewise!(|a: u64| a.wrapping_neg()), &[bytes]);
        self.advance(object, AtomicOp::Arrive, &[], [Operand::ZERO, fewer]);
    }

    pub(super) fn mbarrier(&mut self) -> Result<()> {
        let names = [
            "init",
            "inval",
            "arrive",
            "arrive_drop",
            "test_wait",
            "try_wait",
            "pending_count",
            "expect_tx",
            "complete_tx",
        ];
        let action = self.required(&names.map(|name| (name, name)))?;
        let (space, _) = (self.space(), self.ty(&[B64])?);
        match action {
            "pending_count" => return self.operate(lanewise!(|a: u64| mbarrier::pending(a)), B32, &[B64]),
            "init" | "inval" => {
                // `inval` counts as atomic, since libcu++ invalidates a barrier that other lanes have only
                // just tested.
                let order = if action == "init" { Order::Weak } else { Order::Relaxed };
                let (access, [base, offset]) = self.object(space, order)?;
                let count = if action == "init" { self.source(U32)? } else { Operand::ZERO };
                let state = self.compute(lanewise!(|a: u64| mbarrier::initial(a)), &[count]);
                self.emit(Op::Store(access), &[Operand::ZERO, base, offset, state]);
            }
            "expect_tx" | "complete_tx" => {
                let order = self.semantics(Order::Relaxed)?;
                let (object, bytes) = (self.object(space, order)?, self.source(U32)?);
                match action {
                    "expect_tx" => self.advance(object, AtomicOp::Arrive, &[], [Operand::ZERO, bytes]),
                    _ => self.complete_bytes(object, bytes),
                }
            }
            "arrive" | "arrive_drop" => {
                let (expects, order) = (self.flag("expect_tx"), self.semantics(Order::Release)?);
                let (has_count, is_discarded) =
                    (self.flag("noComplete"), self.lexer.token == Token::Name("_"));
                if is_discarded && action == "arrive" {
                    self.require("arrival-without-state")?;
                }
                let is_remote = self.statement.modifiers.has("shared::cluster");
                self.ensure(is_discarded || !is_remote, "its result must be `_`")?;
                let (state, object, one) =
                    (self.destination(B64)?, self.object(space, order)?, self.literal(1));
                if !expects && !has_count && self.lexer.is(',') {
                    self.require("arrival-count")?;
                }
                let count = if expects || has_count || self.lexer.is(',') { self.source(U32)? } else { one };
                let op = if action == "arrive" { AtomicOp::Arrive } else { AtomicOp::ArriveAndDrop };
                self.advance(
                    object,
                    op,
                    &[state],
                    if expects { [one, count] } else { [count, Operand::ZERO] },
                );
            }
            _ => self.test_phase(space, action == "try_wait")?,
        }
        Ok(())
    }

    fn test_phase(&mut self, space: Space, takes_time_limit: bool) -> Result<()> {
        let (by_parity, order) = (self.flag("parity"), self.semantics(Order::Acquire)?);
        let (is_complete, (access, address)) = (self.destination(Pred)?, self.object(space, order)?);
        let awaited = self.source(if by_parity { U32 } else { B64 })?;
        if takes_time_limit && self.lexer.is(',') {
            self.source(U32)?;
        }
        let parity = if by_parity {
            awaited
        } else {
            self.compute(lanewise!(|a: u64| mbarrier::phase(a)), &[awaited])
        };
        self.emit(Op::TestPhase(access), &[is_complete, address[0], address[1], parity]);
        Ok(())
    }

    /// `cp.async.mbarrier.arrive`. The copies complete at once, so without `.noinc` the increment of the
    /// pending count and the arrival cancel out.
    pub(super) fn arrive_after_copies(&mut self) -> Result<()> {
        self.required_flag("arrive")?;
        let (counts, space, _) = (self.flag("noinc"), self.space(), self.ty(&[B64])?);
        let (object, arrivals) = (self.object(space, Order::Release)?, self.literal(counts.into()));
        self.emit(Op::WaitCopies(None), &[]);
        self.advance(object, AtomicOp::Arrive, &[], [arrivals, Operand::ZERO]);
        Ok(())
    }
}
