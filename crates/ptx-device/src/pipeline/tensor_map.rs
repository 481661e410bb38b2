//! The buffers that a pipeline's tiles come from, and the copies that bring them.

use core::marker::PhantomData;

#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
use ptx_host::{__private::TensorLayout, cudarc::driver::DevicePtr};

use super::tile::Tile;
use super::{WARPGROUP, has_wgmma};
use crate::builtins::on_device;
use crate::layout::Fingerprint;
use crate::{__bind, DeviceCopy, Param, thread};

/// A kernel's parameter: a stack of matrices, from which a [`Producer`](super::Producer) loads tiles of the type `T`.
///
/// The host passes `(&buffer, [width, height, depth], columns)`, much as for a [`Pitched`](crate::views::Pitched). Those
/// are the sizes of what the buffer holds, which for a transposed tile is the transpose. The launch is refused unless
/// the first of the columns is aligned to 16 bytes in every row, and each size is from 1 to 2^31 - 256.
#[doc(alias = "CUtensorMap", alias = "TMA")]
#[repr(C)]
pub struct TensorMap<'a, T: Tile> {
    encoded: InPlace,
    start: *const u8,
    /// The bytes of the columns in a row, the height, the depth, and the bytes from one row to the next.
    sizes: [u64; 4],
    borrow: PhantomData<&'a T>,
}

/// The hardware cannot read a tensor map from a thread's stack. So at a kernel's entry, the backend points `address` to
/// the launch's own `bytes`.
#[cfg_attr(target_os = "cuda", rustc_diagnostic_item = "ptx_in_place")]
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct InPlace {
    bytes: [u64; 16],
    address: *const u8,
}

/// A tile's place in a [`TensorMap`].
pub struct Source<'a, T: Tile> {
    map: &'a TensorMap<'a, T>,
    /// The first element of the first line, that line, and the matrix.
    origin: [u32; 3],
    is_common: bool,
}

/// The greatest size. A tile that starts there still has coordinates below 2^31.
const LIMIT: usize = (1 << 31) - 256;

impl<T: Tile> TensorMap<'_, T> {
    /// The tile that starts at column `x` and row `y` of the matrix `z`. What is outside the tensor reads as zero.
    ///
    /// # Panics
    ///
    /// Unless `x`, or `y` for a transposed tile, is at a multiple of 16 bytes.
    #[inline(always)]
    #[track_caller]
    pub fn at(&self, [x, y, z]: [usize; 3]) -> Source<'_, T> {
        let origin = if T::LINES.are_columns { [y, x, z] } else { [x, y, z] };
        let is_aligned = origin[0].is_multiple_of(16 / size_of::<T::Element>());
        assert!(is_aligned, "a tile must start at a multiple of 16 bytes, and not at element {}", {
            origin[0]
        });
        Source { map: self, origin: origin.map(|at| at.min(LIMIT) as u32), is_common: false }
    }
}

/// One filling of a stage.
#[derive(Clone, Copy)]
pub struct Filling {
    /// The stage's barrier, which its copies signal.
    pub(super) full: u32,
    /// A bit for each block of the cluster.
    pub(super) blocks: u16,
    /// Whether this block loads the cluster's common tiles.
    pub(super) has_turn: bool,
}

impl<T: Tile> Source<'_, T> {
    /// Says that every block of the [cluster](crate::cluster) loads this same tile in this step. On sm_90a it is then
    /// read once for all of them.
    #[doc(alias = "multicast")]
    #[inline(always)]
    #[must_use]
    pub fn for_cluster(self) -> Self {
        Self { is_common: true, ..self }
    }

    /// # Safety
    ///
    /// The tile at the shared address `to` is this producer's to fill, and so is that of each block if it is common.
    #[inline(always)]
    pub(super) unsafe fn load(self, to: u32, filling: Filling) {
        // SAFETY: the caller answers for it.
        unsafe { if has_wgmma() { self.load_by_map(to, filling) } else { self.load_by_threads(to) } }
    }

    #[inline(always)]
    unsafe fn load_by_map(self, to: u32, Filling { full, blocks, has_turn }: Filling) {
        let (lines, map, [x, y, z]) = (T::LINES, self.map.encoded.address, self.origin);
        if self.is_common && !has_turn {
            return;
        }
        for slab in 0..lines.bytes / lines.span {
            crate::hint::unroll_fully();
            let to = to + lines.plain_offset(0, slab * lines.span);
            let x = (x + slab * lines.span / size_of::<T::Element>() as u32).min(LIMIT as u32);
            on_device!([map, to, x, y, z, full, blocks] {
                macro_rules! copy {
                    ($form:literal, $rest:literal $(, $mask:expr)?) => {
                        core::arch::asm!(
                            concat!(
                                "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes", $form,
                                " [{}], [{}, {{{}, {}, {}}}], [{}]", $rest, ";"
                            ),
                            in(reg32) to, in(reg64) map, in(reg32) x, in(reg32) y, in(reg32) z, in(reg32) full,
                            $(in(reg16) $mask,)? options(nostack),
                        )
                    };
                }
                // SAFETY: the map is the driver's, for a slab of this tile, and reads only within its buffer.
                unsafe { if self.is_common && blocks != 1 { copy!(".multicast::cluster", ", {}", blocks) } else { copy!("", "") } }
            })
        }
    }

    /// The same with `cp.async`, for which each thread of the producer takes some chunks.
    #[inline(always)]
    unsafe fn load_by_threads(self, to: u32) {
        let (lines, [x, y, z], [width, height, depth, pitch]) =
            (T::LINES, self.origin.map(u64::from), self.map.sizes);
        let (first_byte, height) = (x * size_of::<T::Element>() as u64, if z < depth { height } else { 0 });
        for chunk in (thread::index_in_block() as u32..lines.tile_bytes() / 16).step_by(WARPGROUP) {
            let (line, byte) = (chunk / (lines.bytes / 16), chunk % (lines.bytes / 16) * 16);
            let (row, column) = (y + u64::from(line), first_byte + u64::from(byte));
            let size = if row < height { width.saturating_sub(column).min(16) as u32 } else { 0 };
            let offset = if size == 0 { 0 } else { (z * height + row) * pitch + column };
            let (to, from) = (to + lines.offset(line, byte), self.map.start.wrapping_add(offset as usize));
            // SAFETY: those bytes are within the buffer and aligned, and the rest of the chunk becomes zero.
            on_device!([to, from] unsafe {
                core::arch::asm!(
                    "{{ .reg .b64 source; cvta.to.global.u64 source, {1};",
                    "cp.async.cg.shared.global [{0}], [source], 16, {2}; }}",
                    in(reg32) to, in(reg64) from, in(reg32) size, options(nostack),
                )
            })
        }
    }
}

// SAFETY: the buffer is borrowed, so no argument of the launch writes it, and the sizes are within it.
unsafe impl<T: Tile> Param for TensorMap<'_, T> {
    const LAYOUT: u64 = Fingerprint::of::<Self>("tensor map")
        .number(T::Element::FINGERPRINT)
        .number(T::LINES.count as u64)
        .number(T::LINES.bytes as u64)
        .number(T::LINES.are_columns as u64)
        .0;
    type Scoped<'a> = TensorMap<'a, T>;
    __bind!(<'a> |(buffer, whole, columns): (&'a dyn DevicePtr<T::Element>, [usize; 3], core::ops::Range<usize>), binder| -> Self {
        let ([pitch, height, depth], size) = (whole, size_of::<T::Element>());
        if [pitch, height, depth, columns.len()].iter().any(|size| !(1..=LIMIT).contains(size)) {
            let why = std::format!("the sizes are {whole:?} and the columns {columns:?}, and each must count from 1 to {LIMIT}");
            return Err(binder.refuse(why));
        }
        let (offset, [width, _]) = crate::views::locate::<T::Element>(buffer.len(), [pitch, height * depth], columns, binder)?;
        let start = binder.read(buffer)?[0] + offset;
        let [width, pitch] = [width, pitch].map(|length| (length * size) as u64);
        let sizes = [width, height as u64, depth as u64, pitch];
        let layout = TensorLayout { start, element_bytes: size as u32, sizes, box_bytes: T::LINES.span, box_rows: T::LINES.count };
        let encoded = InPlace { bytes: binder.encode(&layout)?, address: core::ptr::null() };
        Ok(Self { encoded, start: core::ptr::without_provenance(start as usize), sizes, borrow: PhantomData })
    });
}
