//! `cp.async.bulk` and `cp.reduce.async.bulk`.

use super::Decoder;
use super::atomic::OPERATIONS;
use super::operands::{Fit, Operands};
use crate::error::Result;
use crate::ir::{AtomicOp, BulkCopy, Op, Operand};
use crate::syntax::Space;
use crate::syntax::Type::{self, *};

impl Decoder<'_, '_> {
    /// Reads `[map, {x, y}]`.
    fn tensor_operand(&mut self, rank: usize) -> Result<(Operand, Operands)> {
        self.next_operand()?;
        self.lexer.expect('[')?;
        let (map, mut corner) = (self.value(U64, Fit::Exact)?, Operands::new());
        for axis in 0..rank {
            self.lexer.expect(',')?;
            if axis == 0 {
                self.lexer.expect('{')?;
            }
            corner.push(self.value(S32, Fit::Exact)?);
        }
        self.lexer.expect('}')?;
        self.lexer.expect(']').map(|()| (map, corner))
    }

    /// The number of dimensions, or 0 without `.tensor`.
    fn tensor_rank(&mut self) -> Result<usize> {
        if !self.flag("tensor") {
            return Ok(0);
        }
        self.flag("tile");
        self.required(&[("1d", 1), ("2d", 2), ("3d", 3), ("4d", 4), ("5d", 5)])
    }

    fn prefetch_in_bulk(&mut self, rank: usize) -> Result<()> {
        self.required_flag("L2")?;
        self.required_flag("global")?;
        if rank > 0 {
            self.tensor_operand(rank)?;
        } else {
            self.effective_address(&mut Space::Global)?;
            self.checked_source(|size| size.is_multiple_of(16))?;
        }
        self.emit(Op::Nop, &[]);
        Ok(())
    }

    /// The type of a reduction without a tensor map.
    fn reduced_type(&mut self, op: AtomicOp, to: Space) -> Result<Type> {
        let ty = self.ty(&[B32, B64, U32, S32, U64, S64, F16, BF16, F32, F64])?;
        let is_bitwise = matches!(op, AtomicOp::And | AtomicOp::Or | AtomicOp::Xor);
        let fits_shared = ty.bits() == 32 && !ty.is_float() || (op, ty) == (AtomicOp::Add, U64);
        let fits = op.reduces_in_bulk(ty) && is_bitwise == matches!(ty, B32 | B64);
        self.ensure(
            fits && (to == Space::Global || fits_shared),
            "the operation and the type do not go together",
        )?;
        if op == AtomicOp::Add && matches!(ty, F16 | BF16) {
            self.required_flag("noftz")?;
        }
        Ok(ty)
    }

    pub(super) fn copy_in_bulk(&mut self) -> Result<()> {
        if self.flag("commit_group") {
            self.emit(Op::CommitBulkCopies, &[]);
            return Ok(());
        } else if self.flag("wait_group") {
            let (only_reads, newest) = (self.flag("read"), self.immediate()? as u32);
            self.emit(Op::WaitBulkCopies { newest, only_reads }, &[]);
            return Ok(());
        }
        let (rank, has_policy) = (self.tensor_rank()?, self.flag("L2::cache_hint"));
        if self.flag("prefetch") {
            return self.prefetch_in_bulk(rank).and_then(|()| self.cache_policy(has_policy));
        }
        let reduction = if self.flag("reduce") { Some(self.required(&OPERATIONS[..8])?.0) } else { None };
        let signals = self.required(&[("mbarrier::complete_tx::bytes", true), ("bulk_group", false)])?;
        let (mut to, mut from) = (self.space(), self.space());
        let is_remote = self.statement.modifiers.has("shared::cluster");
        let fits = match (to, from, signals) {
            (Space::Shared, Space::Global, true) => reduction.is_none(),
            (Space::Shared, Space::Shared, true) => rank == 0 && !has_policy,
            (Space::Global, Space::Shared, false) => true,
            _ => false,
        };
        self.ensure(fits, "the state spaces do not fit")?;
        let is_multicast = from == Space::Global && is_remote && self.flag("multicast::cluster");
        let element = match reduction {
            Some(op) if rank == 0 => self.reduced_type(op, to)?,
            _ => B64,
        };
        let mut corner = Operands::new();
        let mut operands = [Operand::ZERO; 4];
        for (operand, space) in operands[1..].iter_mut().zip([&mut to, &mut from]) {
            if rank > 0 && *space == Space::Global {
                (*operand, corner) = self.tensor_operand(rank)?;
            } else {
                *operand = self.effective_address(space)?;
            }
        }
        if rank == 0 {
            operands[3] = self.checked_source(|size| size.is_multiple_of(16))?;
        }
        let barrier = if signals { self.effective_address(&mut Space::Shared)? } else { Operand::ZERO };
        let blocks = if is_multicast { self.source(B16)? } else { Operand::ZERO };
        let copy = BulkCopy { to, from, is_multicast, reduction, element };
        self.emit_with_list(Op::CopyBulk(copy), &operands, &[], &[&[barrier, blocks], &corner[..]].concat());
        self.out.function.uses_async_proxy = true;
        self.cache_policy(has_policy)
    }
}
