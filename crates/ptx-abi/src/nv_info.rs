//! Parses a cubin's `.nv.info` and `.nv.info.KERNEL` sections, which `cuobjdump --dump-elf` prints.
//!
//! A section is a list of attributes: a format byte, a kind byte, and two bytes that hold either the value
//! or the length of the value that follows. NVIDIA does not document it; the names are `cuobjdump`'s.

pub const EIATTR_MIN_STACK_SIZE: u8 = 0x12;
const EIATTR_KPARAM_INFO: u8 = 0x17;
pub const EIATTR_REGCOUNT: u8 = 0x2f;
/// Replaces `EIATTR_KPARAM_INFO` in a kernel with more than 4,096 bytes of parameters.
const EIATTR_KPARAM_INFO_V2: u8 = 0x45;
pub const EIATTR_NUM_BARRIERS: u8 = 0x4c;

const EIFMT_BVAL: u8 = 2;
const EIFMT_SVAL: u8 = 4;

/// An attribute's kind, and its value as 32-bit words.
pub type Attribute = (u8, Vec<u32>);

/// `None` if the section is truncated.
pub fn attributes(mut section: &[u8]) -> Option<Vec<Attribute>> {
    let mut found = Vec::new();
    while let Some((&[format, kind, low, high], after)) = section.split_first_chunk() {
        let length = if format == EIFMT_SVAL { u16::from_le_bytes([low, high]) } else { 0 };
        let value;
        (value, section) = after.split_at_checked(length.into())?;
        let words = match format {
            EIFMT_BVAL => vec![low.into()],
            _ => value.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect(),
        };
        found.push((kind, words));
    }
    Some(found)
}

/// The offset and size of each of a kernel's parameters, in their order.
pub fn parameters(attributes: &[Attribute]) -> Vec<(u64, u64)> {
    let parameter = |(kind, words): &Attribute| match (*kind, &words[..]) {
        (EIATTR_KPARAM_INFO, &[_, place, flags]) => Some((place, flags >> 18)),
        (EIATTR_KPARAM_INFO_V2, &[_, place, flags]) => Some((place, flags & 0xffff)),
        _ => None,
    };
    let mut found: Vec<(u32, u32)> = attributes.iter().filter_map(parameter).collect();
    // The low half of `place` is the ordinal, and the high half the offset.
    found.sort_unstable_by_key(|(place, _)| place & 0xffff);
    found.into_iter().map(|(place, size)| ((place >> 16).into(), size.into())).collect()
}
