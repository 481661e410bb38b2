//! `wmma`.
//!
//! The PTX ISA leaves its fragment layouts unspecified, and these are not a GPU's. Each lane holds the next
//! consecutive elements of the matrix in row-major order, wrapping round if the fragments have room for more.

use super::mma::{Fragment, accumulate, element_value};
use crate::arch::Arch;
use crate::exec::executor::Executor;
use crate::exec::memory::translate::AccessKind;
use crate::fault::{FaultKind, Result};
use crate::ir::{Access, Tile};
use crate::numeric::tensor::Mma;
use crate::syntax::Type;

/// For each element that `registers` hold: its register, its lane and its lowest bit.
fn element_positions(registers: usize, ty: Type) -> impl Iterator<Item = (usize, usize, u32)> {
    let shifts = move || (0..32).step_by(ty.bits() as usize);
    (0..32).flat_map(move |lane| {
        (0..registers).flat_map(move |register| shifts().map(move |shift| (register, lane, shift)))
    })
}

fn elements(fragments: &[Fragment], ty: Type) -> impl Iterator<Item = u64> {
    element_positions(fragments.len(), ty)
        .map(move |(register, lane, shift)| ty.truncate(fragments[register][lane] >> shift))
}

fn distribute(matrix: &[u64], ty: Type, fragments: &mut [Fragment]) {
    for ((register, lane, shift), &element) in
        element_positions(fragments.len(), ty).zip(matrix.iter().cycle())
    {
        fragments[register][lane] |= ty.truncate(element) << shift;
    }
}

pub(super) fn multiply_tiles(arch: Arch, mma: Mma, inputs: &[Fragment], outputs: &mut [Fragment]) {
    let (m, n, k) = (usize::from(mma.m), usize::from(mma.n), usize::from(mma.k));
    let (factors, sums) = inputs.split_at(inputs.len() - m * n * mma.c.bits().min(32) as usize / 1024);
    let (a, b) = factors.split_at(if mma.a == Type::F16 { 8 } else { factors.len() * m / (m + n) });
    let [a, b] = [a, b]
        .map(|factor| elements(factor, mma.a).map(|bits| element_value(mma.a, bits)).collect::<Vec<_>>());
    let products = |index: usize| a[index / n * k..][..k].iter().zip(b[index % n..].iter().step_by(n));
    let d: Vec<_> = elements(sums, mma.c)
        .enumerate()
        .map(|(index, c)| accumulate(arch, mma, c, products(index)))
        .collect();
    distribute(&d, mma.d, outputs);
}

impl Executor<'_> {
    /// `wmma.load` and `wmma.store`. The last input is the stride, and any others are the fragments to store.
    pub(super) fn move_tile(
        &mut self,
        tile: Tile,
        addresses: &Fragment,
        inputs: &[Fragment],
        outputs: &mut [Fragment],
    ) -> Result<()> {
        let Some((strides, values)) = inputs.split_last() else { return Ok(()) };
        let (start, stride, bits) = (addresses[0], u64::from(strides[0] as u32), u64::from(tile.ty.bits()));
        if let Some(lane) =
            (0..32).find(|&lane| addresses[lane] != start || strides[lane] as u32 != stride as u32)
        {
            return Err(self.fault(
                FaultKind::IllegalInstruction,
                lane,
                "gives another matrix address or stride than lane 0",
            ));
        }
        if !(start | (stride * bits / 8)).is_multiple_of(16) {
            let message = format!(
                "gives a matrix at {start:#x} with a stride of {stride}, \
                 whose rows are not aligned to 16 bytes"
            );
            return Err(self.fault(FaultKind::MisalignedAddress, 0, &message));
        }
        let (rows, columns) = (u64::from(tile.rows), u64::from(tile.columns));
        let (access, kind) = (
            Access::plain(tile.space, tile.ty.bytes() as u8, 1),
            if values.is_empty() { AccessKind::Read } else { AccessKind::Write },
        );
        let mut matrix: Vec<_> = elements(values, tile.ty).collect();
        self.sync_whole_warp();
        for index in 0..rows * columns {
            let (row, column) = (index / columns, index % columns);
            let bit = if tile.by_column { column * stride + row } else { row * stride + column } * bits;
            let location = self.translate_instrumented(
                access,
                (index * 32 / (rows * columns)) as usize,
                start.wrapping_add(bit / 8),
                kind,
            )?;
            match kind {
                AccessKind::Read => matrix.push(location.read(access, 0) >> (bit % 8)),
                _ => location.write(access, 0, matrix[index as usize]),
            }
        }
        self.sync_whole_warp();
        // How a GPU splits a tile into requests is unspecified, so they are not counted.
        self.request.clear();
        distribute(&matrix, tile.ty, outputs);
        Ok(())
    }
}
