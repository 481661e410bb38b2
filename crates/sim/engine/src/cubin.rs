//! Reads each kernel's register and barrier counts from a cubin.
//!
//! A cubin is an ELF file. Its `.nv.info` sections are lists of attributes: a format byte, a kind, and two
//! bytes that hold either the value or the length of the value that follows.

use object::read::elf::{ElfFile64, SectionHeader};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, SymbolIndex};

use crate::arch::Resources;

/// `EIATTR_REGCOUNT`.
const REGISTER_COUNT: u8 = 0x2f;
/// `EIATTR_NUM_BARRIERS`.
const BARRIER_COUNT: u8 = 0x4c;

/// The kind and the value of each attribute.
fn attributes(mut rest: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    const FORMAT_WITH_LENGTH: u8 = 4;
    std::iter::from_fn(move || {
        let (&[format, kind, low, high], _) = rest.split_first_chunk()?;
        let (start, length) =
            if format == FORMAT_WITH_LENGTH { (4, u16::from_le_bytes([low, high]).into()) } else { (2, 2) };
        let value;
        (value, rest) = rest[start..].split_at_checked(length)?;
        Some((kind, value))
    })
}

/// The name and the resources of each function. It is empty for a cubin in an unknown format.
pub(crate) fn resources(cubin: &[u8]) -> Vec<(String, Resources)> {
    let Ok(elf) = ElfFile64::<LittleEndian>::parse(cubin) else { return Vec::new() };
    let sections: rustc_hash::FxHashMap<_, _> =
        elf.sections().filter_map(|section| Some((section.name().ok()?, section))).collect();
    let info = |name: &str| attributes(sections.get(name).and_then(|s| s.data().ok()).unwrap_or_default());
    let function = |(_, value): (u8, &[u8])| {
        let &[symbol, registers] = value.as_chunks().0 else { return None };
        let name = elf.symbol_by_index(SymbolIndex(u32::from_le_bytes(symbol) as usize)).ok()?.name().ok()?;
        let barriers = match info(&format!(".nv.info.{name}")).find(|&(kind, _)| kind == BARRIER_COUNT) {
            Some((_, value)) => (*value.first()?).into(),
            // CUDA 12 has the count in the flags of the code's section.
            None => {
                sections.get(&*format!(".text.{name}"))?.elf_section_header().sh_flags(LittleEndian) >> 20
                    & 0x1f
            }
        };
        let registers = u32::from_le_bytes(registers).min(255);
        Some((name.to_owned(), Resources { registers, barriers: barriers as u32 }))
    };
    info(".nv.info").filter(|&(kind, _)| kind == REGISTER_COUNT).filter_map(function).collect()
}
