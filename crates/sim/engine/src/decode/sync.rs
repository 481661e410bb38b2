//! Barriers and warp-synchronous operations: `bar`, `shfl`, `vote`, `match`, `redux` and `elect`.

use super::Decoder;
use crate::error::Result;
use crate::ir::{AtomicOp, Barrier, BarrierAction, Collective, Op, Operand, Shuffle, Special, Vote};
use crate::syntax::Type::*;

impl Decoder<'_, '_> {
    /// Reads the member mask, which comes last, and emits the operation.
    fn collective(
        &mut self,
        op: Collective,
        [d, a, b]: [Operand; 3],
        p: Option<Operand>,
        c: &[Operand],
    ) -> Result<()> {
        let members = self.source(B32)?;
        self.emit_with_list(Op::Collective(op), &[d, members, a, b], p.as_slice(), c);
        Ok(())
    }

    pub(super) fn barrier(&mut self) -> Result<()> {
        use BarrierAction::{All, Any, Arrive, Count, Sync};
        let is_short_form = self.statement.opcode == "bar";
        if is_short_form && self.flag("warp") {
            self.required_flag("sync")?;
            return self.collective(Collective::Sync, [Operand::ZERO; 3], None, &[]);
        }
        if !is_short_form && self.flag("cluster") {
            return self.cluster_barrier();
        }
        self.flag("cta");
        let aligned = is_short_form || self.flag("aligned");
        let action = match self.required(&[("sync", Some(Sync)), ("arrive", Some(Arrive)), ("red", None)])? {
            Some(action) => action,
            None => self.required(&[("popc", Count), ("and", All), ("or", Any)])?,
        };
        let mut operands = [Operand::ZERO; 4];
        let reduces = !matches!(action, Sync | Arrive);
        if reduces {
            let ty = self.ty(if action == Count { &[U32] } else { &[Pred] })?;
            operands[0] = self.destination(ty)?;
        }
        operands[1] = self.checked_source(|number| number < 16)?;
        let barriers = self.literal_value(operands[1]).map_or(1, |number| number as u32 + 1);
        self.out.function.barriers = self.out.function.barriers.max(barriers);
        let mut ahead = self.lexer.clone();
        let mut counted = ahead.eat(',');
        if reduces {
            ahead.advance();
            counted = ahead.is(',');
        }
        self.ensure(counted || action != Arrive, "it needs a thread count")?;
        if counted {
            operands[2] =
                self.checked_source(|count| count.is_multiple_of(32) && (count > 0 || action != Arrive))?;
        }
        if reduces {
            operands[3] = self.source(Pred)?;
        }
        self.emit(Op::Barrier(Barrier { action, aligned, counted }), &operands);
        Ok(())
    }

    pub(super) fn shuffle(&mut self) -> Result<()> {
        use Shuffle::{Butterfly, Down, Index, Up};
        self.required_flag("sync")?;
        let mode = self.required(&[("up", Up), ("down", Down), ("bfly", Butterfly), ("idx", Index)])?;
        let ty = self.ty(&[B32])?;
        let (d, p) = (self.destination(ty)?, self.second_destination()?);
        let (a, b, c) = (self.source(ty)?, self.source(ty)?, self.source(ty)?);
        self.collective(Collective::Shuffle(mode), [d, a, b], p, &[c])
    }

    pub(super) fn vote(&mut self) -> Result<()> {
        use Vote::{All, Any, Ballot, Uniform};
        self.required_flag("sync")?;
        let mode = self.required(&[("all", All), ("any", Any), ("uni", Uniform), ("ballot", Ballot)])?;
        let ty = self.ty(if mode == Ballot { &[B32] } else { &[Pred] })?;
        let [d, a, none, _] = self.read_operands(ty, &[Pred])?;
        self.collective(Collective::Vote(mode), [d, a, none], None, &[])
    }

    pub(super) fn match_lanes(&mut self) -> Result<()> {
        self.required_flag("sync")?;
        let (is_all, ty) = (self.required(&[("any", false), ("all", true)])?, self.ty(&[B32, B64])?);
        let d = self.destination(B32)?;
        let p = if is_all { self.second_destination()? } else { None };
        let a = self.source(ty)?;
        let op = if is_all { Collective::MatchAll(ty) } else { Collective::MatchAny(ty) };
        self.collective(op, [d, a, Operand::ZERO], p, &[])
    }

    pub(super) fn reduce(&mut self) -> Result<()> {
        use AtomicOp::{Add, And, Max, Min, Or, Xor};
        self.required_flag("sync")?;
        let op = self.required(&[
            ("add", Add),
            ("min", Min),
            ("max", Max),
            ("and", And),
            ("or", Or),
            ("xor", Xor),
        ])?;
        let ty = self.ty(if matches!(op, Add | Min | Max) { &[U32, S32] } else { &[B32] })?;
        let [d, a, none, _] = self.read_operands(ty, &[ty])?;
        self.collective(Collective::Reduce(op, ty), [d, a, none], None, &[])
    }

    pub(super) fn elect(&mut self) -> Result<()> {
        self.required_flag("sync")?;
        let (d, p) = (self.destination(B32)?, self.second_destination()?);
        self.ensure(p.is_some(), "it needs a predicate as its second destination")?;
        self.collective(Collective::Elect, [d, Operand::ZERO, Operand::ZERO], p, &[])
    }

    pub(super) fn active_mask(&mut self) -> Result<()> {
        let ty = self.ty(&[B32])?;
        self.operate(Op::Special(Special::ActiveMask), ty, &[])
    }
}
