//! `mma`, `ldmatrix`, `stmatrix` and `movmatrix`.

use super::Decoder;
use super::operands::{Fit, Operands, Role};
use crate::error::Result;
use crate::ir::{Collective, MatrixOp, Op, Operand};
use crate::numeric::tensor::Mma;
use crate::syntax::Space;
use crate::syntax::Type::{self, *};

/// The m and k of a shape such as `m16n8k16`.
fn shape(word: &str) -> Option<(u8, u16)> {
    let (m, k) = word.strip_prefix('m')?.split_once("n8k")?;
    m.parse().ok().zip(k.parse().ok())
}

fn exists(mma: Mma) -> bool {
    let Mma { m, k, a, b, c, d, .. } = mma;
    let types_fit = match a {
        F16 => b == a && matches!(d, F16 | F32),
        BF16 | TF32 => b == a && d == F32,
        F64 => b == a && d == F64,
        E4M3 | E5M2 => matches!(b, E4M3 | E5M2) && matches!(d, F16 | F32),
        _ => !b.is_float() && b.bits() == a.bits() && d == S32,
    };
    let shape_fits = matches!(
        (a, m, k),
        (F16 | BF16, 16, 8 | 16)
            | (TF32, 16, 4 | 8)
            | (F64, 8, 4)
            | (F64, 16, 4 | 8 | 16)
            | (U8 | S8, 8, 16)
            | (U8 | S8 | E4M3 | E5M2, 16, 16 | 32)
            | (U4 | S4, 8, 32)
            | (U4 | S4, 16, 32 | 64)
            | (B1, 8, 128)
            | (B1, 16, 128 | 256)
    );
    types_fit && shape_fits && c == d
}

impl Decoder<'_, '_> {
    pub(super) fn emit_matrix(
        &mut self,
        op: MatrixOp,
        address: Operand,
        outputs: &[Operand],
        inputs: &[Operand],
    ) -> Result<()> {
        self.required_flag("sync")?;
        self.required_flag("aligned")?;
        let operands = [Operand::ZERO, self.literal(u32::MAX.into()), address];
        self.emit_with_list(Op::Collective(Collective::Matrix(op)), &operands, outputs, inputs);
        Ok(())
    }

    pub(super) fn move_matrix(&mut self) -> Result<()> {
        self.required_flag("m8n8")?;
        self.ty(&[B16])?;
        if self.statement.opcode == "movmatrix" {
            self.required_flag("trans")?;
            let [d, a, ..] = self.read_operands(B32, &[B32])?;
            return self.emit_matrix(MatrixOp::Transpose, Operand::ZERO, &[d], &[a]);
        }
        let count = self.required(&[("x1", 1), ("x2", 2), ("x4", 4)])?;
        let (transpose, mut space) = (self.flag("trans"), self.space());
        self.ensure(matches!(space, Space::Generic | Space::Shared), "the matrix must be in shared memory")?;
        if self.statement.opcode == "ldmatrix" {
            let values = self.elements(Role::Write, B32, count, Fit::Exact)?;
            let address = self.effective_address(&mut space)?;
            return self.emit_matrix(MatrixOp::Load { space, transpose }, address, &values, &[]);
        }
        let address = self.effective_address(&mut space)?;
        let mut ahead = self.lexer.clone();
        self.ensure(count > 1 || (ahead.eat(',') && ahead.is('{')), "it needs a vector")?;
        let values = self.elements(Role::Read, B32, count, Fit::Exact)?;
        self.emit_matrix(MatrixOp::Store { space, transpose }, address, &[], &values)
    }

    /// Reads a fragment: one lane's registers of a matrix with `elements` values.
    pub(super) fn fragment(&mut self, role: Role, ty: Type, elements: u32) -> Result<Operands> {
        let register = if matches!(ty, F32 | F64) { ty } else { B32 };
        self.elements(role, register, (elements * ty.bits() / 32 / register.bits()) as u8, Fit::Exact)
    }

    pub(super) fn with_mma_options(&mut self, mut mma: Mma) -> Result<Mma> {
        match mma.a {
            B1 => {
                self.required_flag("popc")?;
                mma.xor = self.required(&[("xor", true), ("and", false)])?;
            }
            F64 => mma.rounding = self.rounding().unwrap_or(mma.rounding),
            _ => mma.saturate = mma.d == S32 && self.flag("satfinite"),
        }
        Ok(mma)
    }

    pub(super) fn multiply_matrices(&mut self) -> Result<()> {
        const FACTORS: [Type; 11] = [F16, BF16, TF32, F64, E4M3, E5M2, U8, S8, U4, S4, B1];
        const SUMS: [Type; 4] = [F16, F32, F64, S32];
        let (m, k) = self.modifier(shape).ok_or_else(|| self.unsupported("it needs a shape"))?;
        self.required_flag("row")?;
        self.required_flag("col")?;
        let (d, a, b, c) = (self.ty(&SUMS)?, self.ty(&FACTORS)?, self.ty(&FACTORS)?, self.ty(&SUMS)?);
        let mma = self.with_mma_options(Mma::new([m, 8], k, [d, a, b, c]))?;
        self.ensure(exists(mma), "the shape and the types do not go together")?;
        let (m, k) = (u32::from(m), u32::from(k));
        let outputs = self.fragment(Role::Write, d, m * 8)?;
        let mut inputs = self.fragment(Role::Read, a, m * k)?;
        inputs.extend(self.fragment(Role::Read, b, k * 8)?);
        inputs.extend(self.fragment(Role::Read, c, m * 8)?);
        self.emit_matrix(MatrixOp::Multiply(mma), Operand::ZERO, &outputs, &inputs)
    }
}
