//! `wmma`.

use super::Decoder;
use super::operands::{Fit, Operands, Role};
use crate::error::Result;
use crate::ir::{MatrixOp, Operand, Tile};
use crate::numeric::tensor::Mma;
use crate::syntax::Space;
use crate::syntax::Type::{self, *};

/// m, n and k, with the types that the factors can have.
type Shape = ([u8; 3], &'static [Type]);

const SHAPES: [(&str, Shape); 7] = [
    ("m16n16k16", ([16, 16, 16], &[F16, BF16, S8, U8])),
    ("m8n32k16", ([8, 32, 16], &[F16, BF16, S8, U8])),
    ("m32n8k16", ([32, 8, 16], &[F16, BF16, S8, U8])),
    ("m16n16k8", ([16, 16, 8], &[TF32])),
    ("m8n8k4", ([8, 8, 4], &[F64])),
    ("m8n8k32", ([8, 8, 32], &[S4, U4])),
    ("m8n8k128", ([8, 8, 128], &[B1])),
];
const LAYOUTS: [(&str, bool); 2] = [("row", false), ("col", true)];

/// The types that the sums of these factors can have.
fn sums_of(factor: Type) -> &'static [Type] {
    match factor {
        F16 => &[F16, F32, S32],
        BF16 | TF32 => &[F32],
        F64 => &[F64],
        _ => &[S32],
    }
}

impl Decoder<'_, '_> {
    /// A factor of `.f16` always takes eight registers, and so holds each element more than once.
    fn tile_fragment(
        &mut self,
        role: Role,
        ty: Type,
        [rows, columns]: [u8; 2],
        is_factor: bool,
    ) -> Result<Operands> {
        match ty {
            F16 if is_factor => self.elements(role, B32, 8, Fit::Exact),
            _ => self.fragment(role, ty, u32::from(rows) * u32::from(columns)),
        }
    }

    pub(super) fn wmma(&mut self) -> Result<()> {
        let (shape @ [m, n, k], factors) = self.required(&SHAPES)?;
        if self.flag("mma") {
            return self.multiply_tiles(shape, factors);
        }
        let is_load = self.required(&[("load", true), ("store", false)])?;
        let matrices =
            [("a", ([m, k], true)), ("b", ([k, n], true)), ("c", ([m, n], false)), ("d", ([m, n], false))];
        let (size @ [rows, columns], is_factor) =
            self.required(if is_load { &matrices[..3] } else { &matrices[3..] })?;
        let (by_column, mut space) = (self.required(&LAYOUTS)?, self.space());
        let ty = self.ty(if is_factor { factors } else { sums_of(factors[0]) })?;
        self.ensure(
            matches!(space, Space::Generic | Space::Global | Space::Shared),
            "the state space does not fit",
        )?;
        self.ensure(
            ty.bits() >= 8 || by_column == (rows == k),
            "elements below a byte must be adjacent along k",
        )?;
        let outputs =
            if is_load { self.tile_fragment(Role::Write, ty, size, is_factor)? } else { Operands::new() };
        let address = self.effective_address(&mut space)?;
        let mut inputs =
            if is_load { Operands::new() } else { self.tile_fragment(Role::Read, ty, size, false)? };
        let dense = if by_column { rows } else { columns };
        inputs.push(if self.lexer.is(',') { self.source(U32)? } else { self.literal(dense.into()) });
        self.emit_matrix(
            MatrixOp::MoveTile(Tile { space, ty, rows, columns, by_column }),
            address,
            &outputs,
            &inputs,
        )
    }

    fn multiply_tiles(&mut self, [m, n, k]: [u8; 3], factors: &[Type]) -> Result<()> {
        // A fragment is the same whichever way its matrix lay in memory.
        let layouts = (self.required(&LAYOUTS)?, self.required(&LAYOUTS)?);
        let (d, a, c) = if factors[0] == F16 && self.statement.modifiers.types() == 2 {
            (self.ty(&[F16, F32])?, F16, self.ty(&[F16, F32])?)
        } else {
            let (d, a) = (self.ty(&[F32, F64, S32])?, self.ty(factors)?);
            self.ensure(a != F16 && sums_of(a) == [d], "the types do not go together")?;
            self.ty(&[a])?;
            (d, a, self.ty(&[d])?)
        };
        self.ensure(a.bits() >= 8 || layouts == (false, true), "it needs `.row.col`")?;
        let mma = self.with_mma_options(Mma::new([m, n], k.into(), [d, a, a, c]))?;
        let outputs = self.tile_fragment(Role::Write, d, [m, n], false)?;
        let mut inputs = self.tile_fragment(Role::Read, a, [m, k], true)?;
        inputs.extend(self.tile_fragment(Role::Read, a, [k, n], true)?);
        inputs.extend(self.tile_fragment(Role::Read, c, [m, n], false)?);
        self.emit_matrix(MatrixOp::MultiplyTiles(mma), Operand::ZERO, &outputs, &inputs)
    }
}
