//! The tensor maps of `cuTensorMapEncodeTiled`. Their 128 bytes are opaque, so the format is the simulator's own.

use crate::syntax::Type;

/// Marks an encoded map. The low half of its word stays free, since clients clear a bit there for old drivers.
const MAGIC: u64 = 0x7e45_0a9a;

/// By `CUtensorMapDataType`.
const ELEMENTS: [Type; 13] = {
    use Type::*;
    [U8, U16, U32, S32, U64, S64, F16, F32, F64, BF16, F32, TF32, TF32]
};

/// One dimension of a tensor, and of the box that a copy moves.
#[derive(Clone, Copy, Debug)]
pub struct Dimension {
    pub extent: u64,
    /// In bytes. That of the first dimension is not used.
    pub stride: u64,
    pub box_extent: u32,
    /// The box takes every `step`th element. That of the first dimension is not used.
    pub step: u32,
}

#[derive(Clone, Debug)]
pub struct TensorMap {
    pub address: u64,
    /// A `CUtensorMapDataType`.
    pub data_type: u32,
    /// The contiguous one first.
    pub dimensions: Vec<Dimension>,
    /// A `CUtensorMapSwizzle`.
    pub swizzle: u32,
    pub fills_with_nan: bool,
}

/// Where a swizzle with rows of `span` bytes puts the byte at `address`: the number of its 16-byte chunk is XORed
/// with that of its 128-byte line. A span of 16 changes nothing.
pub(crate) fn swizzled(address: u64, span: u64) -> u64 {
    address ^ address >> 3 & (span - 16)
}

impl TensorMap {
    /// The first of the driver's requirements that it fails.
    pub fn check(&self) -> Result<(), String> {
        let require = |holds: bool, rule: String| if holds { Ok(()) } else { Err(rule) };
        let (rank, &Self { address, data_type, swizzle, .. }) = (self.dimensions.len(), self);
        require((data_type as usize) < ELEMENTS.len(), format!("the device has no data type {data_type}"))?;
        require(swizzle <= 3, format!("the device has no swizzle {swizzle}"))?;
        require((1..=5).contains(&rank), format!("the rank is {rank}, and must be from 1 to 5"))?;
        require(address.is_multiple_of(16), format!("the address {address:#x} is not a multiple of 16"))?;
        for (axis, &Dimension { extent, stride, box_extent, step }) in self.dimensions.iter().enumerate() {
            let sizes =
                [("extent", extent, 1 << 32), ("box", box_extent.into(), 256), ("step", step.into(), 8)];
            for (name, size, most) in sizes {
                let rule = format!("the {name} of dimension {axis} is {size}, and must be from 1 to {most}");
                require((1..=most).contains(&size), rule)?;
            }
            let rule =
                format!("dimension {axis} has a stride of {stride} bytes, not a multiple of 16 below 2^40");
            require(axis == 0 || (stride.is_multiple_of(16) && stride < 1 << 40), rule)?;
        }
        let (row, span) = (self.row_bytes(), self.span());
        require(row.is_multiple_of(16), format!("a row of the box has {row} bytes, not a multiple of 16"))?;
        require(
            swizzle == 0 || row <= span,
            format!("a row of the box has {row} bytes, and the swizzle {span}"),
        )?;
        require(
            !self.fills_with_nan || self.element().is_float(),
            "integers cannot be filled with NaN".into(),
        )
    }

    /// The bytes of a map that has passed [`Self::check`].
    pub fn encode(&self) -> [u64; 16] {
        let form = [self.data_type, self.dimensions.len() as u32, self.swizzle, self.fills_with_nan.into()];
        let mut words = [0; 16];
        words[..3].copy_from_slice(&[
            self.address,
            MAGIC << 32,
            u32::from_le_bytes(form.map(|field| field as u8)).into(),
        ]);
        for (pair, it) in words[3..].chunks_mut(2).zip(&self.dimensions) {
            pair[0] = it.extent | u64::from(it.box_extent) << 40 | u64::from(it.step) << 56;
            pair[1] = it.stride;
        }
        words
    }

    pub fn decode(words: [u64; 16]) -> Option<Self> {
        let [data_type, rank, swizzle, fill] = (words[2] as u32).to_le_bytes();
        let dimensions = words[3..].as_chunks::<2>().0.iter().take(rank.into()).map(|pair| Dimension {
            extent: pair[0] % (1 << 40),
            stride: pair[1],
            box_extent: (pair[0] >> 40) as u16 as u32,
            step: (pair[0] >> 56) as u32,
        });
        let map = Self {
            address: words[0],
            data_type: data_type.into(),
            dimensions: dimensions.collect(),
            swizzle: swizzle.into(),
            fills_with_nan: fill != 0,
        };
        (words[1] >> 32 == MAGIC && map.check().is_ok()).then_some(map)
    }

    pub(crate) fn element(&self) -> Type {
        ELEMENTS[self.data_type as usize]
    }

    pub(crate) fn element_bytes(&self) -> u64 {
        self.element().bytes().into()
    }

    pub(crate) fn row_bytes(&self) -> u64 {
        u64::from(self.dimensions[0].box_extent) * self.element_bytes()
    }

    /// The argument for [`swizzled`].
    pub(crate) fn span(&self) -> u64 {
        16 << self.swizzle
    }

    /// For each 16 bytes of the box at `corner`, in order: their global address, and how many of the first are
    /// within the tensor.
    pub(crate) fn chunks<'a>(&'a self, corner: &'a [i64]) -> impl Iterator<Item = (u64, u64)> + 'a {
        let (inner, outer) = (self.dimensions[0], &self.dimensions[1..]);
        let count = |it: &Dimension| u64::from(it.box_extent.div_ceil(it.step));
        let (size, row_chunks) = (self.element_bytes() as i64, self.row_bytes() / 16);
        (0..outer.iter().map(count).product::<u64>() * row_chunks).map(move |chunk| {
            let column = corner[0] * size + (chunk % row_chunks * 16) as i64;
            let mut inside = if column < 0 { 0 } else { (inner.extent as i64 * size - column).clamp(0, 16) };
            let (mut address, mut rest) = (self.address.wrapping_add_signed(column), chunk / row_chunks);
            for (it, first) in outer.iter().zip(&corner[1..]) {
                let position = (first + (rest % count(it) * u64::from(it.step)) as i64) as u64;
                inside = if position < it.extent { inside } else { 0 };
                (address, rest) = (address.wrapping_add(position.wrapping_mul(it.stride)), rest / count(it));
            }
            (address, inside as u64)
        })
    }
}
