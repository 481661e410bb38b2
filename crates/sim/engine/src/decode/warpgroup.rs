//! `wgmma` and `setmaxnreg`.

use super::Decoder;
use super::operands::{Fit, Operands, Role};
use crate::error::Result;
use crate::ir::{Collective, Op, Operand, Product, WarpgroupOp};
use crate::numeric::tensor::Mma;
use crate::syntax::Type::*;

/// The n and k of a shape such as `m64n256k16`.
fn shape(word: &str) -> Option<(u32, u16)> {
    let (n, k) = word.strip_prefix("m64n")?.split_once('k')?;
    n.parse().ok().zip(k.parse().ok())
}

fn exists(Mma { k, a, b, d, .. }: Mma, n: u32) -> bool {
    let types_fit = match a {
        F16 => b == a && matches!(d, F16 | F32),
        BF16 | TF32 => b == a && d == F32,
        E4M3 | E5M2 => matches!(b, E4M3 | E5M2) && matches!(d, F16 | F32),
        _ => !b.is_float() && b.bits() == a.bits() && d == S32,
    };
    let step = if d == S32 && n > 32 { 16 } else { 8 };
    types_fit && u32::from(k) * a.bits() == 256 && (8..=256).contains(&n) && n.is_multiple_of(step)
}

impl Decoder<'_, '_> {
    /// Emits an operation after one that makes the warp converge.
    fn emit_for_warpgroup(
        &mut self,
        op: WarpgroupOp,
        operands: &[Operand],
        outputs: &[Operand],
        inputs: &[Operand],
    ) -> Result<()> {
        self.required_flag("sync")?;
        let is_aligned = self.flag("aligned");
        self.ensure(is_aligned || self.statement.opcode == "wgmma", "it needs `.aligned`")?;
        let members = self.literal(u32::MAX.into());
        self.emit(Op::Collective(Collective::Sync), &[Operand::ZERO, members]);
        self.emit_with_list(Op::Warpgroup(op), operands, outputs, inputs);
        self.out.function.uses_async_proxy = true;
        Ok(())
    }

    pub(super) fn set_registers(&mut self) -> Result<()> {
        self.ensure(self.unit.suffix.is_some(), "it needs a `.target` that ends in `a` or `f`")?;
        let (raises, _, count) =
            (self.required(&[("inc", true), ("dec", false)])?, self.ty(&[U32])?, self.immediate()?);
        self.ensure(
            (24..=256).contains(&count) && count % 8 == 0,
            "it takes a multiple of 8 from 24 to 256",
        )?;
        self.emit_for_warpgroup(WarpgroupOp::SetRegisters { count: count as u16, raises }, &[], &[], &[])
    }

    pub(super) fn wgmma(&mut self) -> Result<()> {
        self.ensure(
            self.unit.suffix.is_some() && self.unit.dialect.target.number() == 90,
            "it needs `.target sm_90a`",
        )?;
        let actions = ["mma_async", "fence", "commit_group", "wait_group"];
        let op = match self.required(&actions.map(|name| (name, name)))? {
            "fence" => WarpgroupOp::Fence,
            "commit_group" => WarpgroupOp::Commit,
            "wait_group" => WarpgroupOp::Wait(self.immediate()? as u32),
            _ => return self.multiply_in_warpgroup(),
        };
        self.emit_for_warpgroup(op, &[], &[], &[])
    }

    /// An immediate that is one of two values. Returns whether it is the second.
    fn switch(&mut self, values: [i64; 2]) -> Result<bool> {
        let value = self.immediate()?;
        self.ensure(values.contains(&value), "a constant is out of range").map(|()| value == values[1])
    }

    fn multiply_in_warpgroup(&mut self) -> Result<()> {
        let factors = [F16, BF16, TF32, E4M3, E5M2, U8, S8, B1];
        let (n, k) = self.modifier(shape).ok_or_else(|| self.unsupported("it needs a shape"))?;
        let (d, a, b) = (self.ty(&[F16, F32, S32])?, self.ty(&factors)?, self.ty(&factors)?);
        let mma = self.with_mma_options(Mma::new([64, 8], k, [d, a, b, d]))?;
        self.ensure(exists(mma, n) && !mma.xor, "the shape and the types do not go together")?;
        let sums = self.fragment(Role::Write, d, 16 * n)?;
        let mut ahead = self.lexer.clone();
        let (described, held) = match ahead.eat(',') && ahead.is('{') {
            true => (Operand::ZERO, self.elements(Role::Read, B32, 4, Fit::Exact)?),
            false => (self.source(B64)?, Operands::new()),
        };
        let operands = [Operand::ZERO, described, self.source(B64)?, self.source(Pred)?];
        let negates = a.is_float() && self.switch([1, -1])? != self.switch([1, -1])?;
        let may_transpose = a.bits() == 16;
        let transposes =
            [may_transpose && held.is_empty() && self.switch([0, 1])?, may_transpose && self.switch([0, 1])?];
        let op = WarpgroupOp::Multiply(Product { mma, negates, transposes });
        self.emit_for_warpgroup(op, &operands, &sums, &[&sums[..], &held].concat())
    }
}
