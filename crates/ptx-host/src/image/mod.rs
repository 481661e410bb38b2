//! Checks a module's bytes before the driver sees them, and reads what the driver does not tell.
//!
//! The driver is given no length. It believes the sizes in a binary's header, so it would read past
//! the end of a file that was cut short. Nothing deeper than those sizes is refused.

mod parameters;

use std::collections::HashMap;
use std::ffi::c_void;

use self::parameters::{counts_in_cubin, counts_in_ptx};
use crate::Error;

const ELF_MAGIC: &[u8] = b"\x7fELF";
const FATBIN_MAGIC: &[u8] = &0xBA55_ED50_u32.to_le_bytes();

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Cubin,
    Fatbin,
    Ptx,
}

pub(crate) struct Image {
    pub(crate) format: Format,
    /// Aligned for a binary's headers, and followed by the NUL that ends PTX.
    words: Vec<u64>,
}

impl Image {
    pub(crate) fn new(bytes: &[u8]) -> Result<Self, Error> {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let (format, declared_size) = if bytes.starts_with(ELF_MAGIC) {
            (Format::Cubin, elf_size(bytes))
        } else if bytes.starts_with(FATBIN_MAGIC) {
            (Format::Fatbin, fatbin_size(bytes))
        } else if bytes.windows(8).any(|word| word == b".version") {
            (Format::Ptx, Some(0))
        } else {
            return Err(Error::BadModule("it is not a cubin, a fatbin or PTX".to_owned()));
        };
        if declared_size.is_none_or(|size| size > bytes.len() as u64) {
            return Err(Error::BadModule(format!("it is cut short after {} bytes", bytes.len())));
        }
        Ok(Self::aligned(format, bytes))
    }

    fn aligned(format: Format, bytes: &[u8]) -> Self {
        let words = bytes.chunks(8).map(|chunk| {
            let mut word = [0; 8];
            word[..chunk.len()].copy_from_slice(chunk);
            u64::from_ne_bytes(word)
        });
        Self { format, words: words.chain([0]).collect() }
    }

    pub(crate) fn as_ptr(&self) -> *const c_void {
        self.words.as_ptr().cast()
    }

    fn bytes(&self) -> &[u8] {
        // SAFETY: these are the bytes of the words.
        unsafe { std::slice::from_raw_parts(self.as_ptr().cast(), size_of_val(&self.words[..])) }
    }

    /// Its cubins and its PTX texts, less those that are compressed.
    fn parts(&self) -> Vec<(Format, &[u8])> {
        const COMPRESSED: u64 = 0x2000 | 0x8000;
        if self.format != Format::Fatbin {
            return vec![(self.format, self.bytes())];
        }
        let is_plain =
            |entry: &Entry<'_>| field(entry.header, 40, 8).is_some_and(|flags| flags & COMPRESSED == 0);
        entries(self.bytes())
            .filter(is_plain)
            .filter_map(|entry| Some((entry.format()?, entry.payload)))
            .collect()
    }

    /// The CUDA release that made its machine code, from the banner that `ptxas` leaves there.
    pub(crate) fn toolkit(&self) -> Option<(u32, u32)> {
        const BANNER: &[u8] = b"Cuda compilation tools, release ";
        let (_, cubin) = self.parts().into_iter().find(|(format, _)| *format == Format::Cubin)?;
        let start = cubin.windows(BANNER.len()).position(|text| text == BANNER)? + BANNER.len();
        let version = cubin[start..].split(|&byte| byte == b',').next()?;
        let (major, minor) = str::from_utf8(version).ok()?.split_once('.')?;
        Some((major.parse().ok()?, minor.parse().ok()?))
    }

    /// A fatbin of only its PTX, if it is a fatbin that has any.
    pub(crate) fn without_cubins(&self) -> Option<Self> {
        let bytes = (self.format == Format::Fatbin).then(|| self.bytes())?;
        let kept = entries(bytes).filter(|entry| entry.format() == Some(Format::Ptx));
        let kept = kept.flat_map(|entry| [entry.header, entry.payload]).collect::<Vec<_>>().concat();
        let header = [&bytes[..6], &16u16.to_le_bytes(), &(kept.len() as u64).to_le_bytes()].concat();
        (!kept.is_empty()).then(|| Self::aligned(Format::Fatbin, &[header, kept].concat()))
    }

    /// How many parameters each kernel has. The driver would tell only by failing past the last.
    pub(crate) fn parameter_counts(&self) -> HashMap<String, usize> {
        let count = |(format, bytes)| match format {
            Format::Cubin => counts_in_cubin(bytes).unwrap_or_default(),
            _ => counts_in_ptx(&String::from_utf8_lossy(bytes)),
        };
        let mut counts = HashMap::new();
        let mut conflicting = Vec::new();
        for (name, count) in self.parts().into_iter().flat_map(count) {
            if counts.insert(name.clone(), count).is_some_and(|other| other != count) {
                conflicting.push(name);
            }
        }
        counts.retain(|name, _| !conflicting.contains(name));
        counts
    }
}

/// One image in a fatbin.
struct Entry<'a> {
    header: &'a [u8],
    payload: &'a [u8],
}

impl Entry<'_> {
    fn format(&self) -> Option<Format> {
        match field(self.header, 0, 2)? {
            1 => Some(Format::Ptx),
            2 => Some(Format::Cubin),
            _ => None,
        }
    }
}

/// A fatbin's entries, up to the first damaged one, which is left for the driver to refuse.
fn entries(fatbin: &[u8]) -> impl Iterator<Item = Entry<'_>> {
    let contents = || fatbin.get(field(fatbin, 6, 2)? as usize..fatbin_size(fatbin)? as usize);
    let mut rest = contents().unwrap_or_default();
    std::iter::from_fn(move || {
        let (header, after) = rest.split_at_checked(field(rest, 4, 4)? as usize)?;
        let (payload, after) = after.split_at_checked(field(header, 8, 8)? as usize)?;
        rest = after;
        Some(Entry { header, payload })
    })
}

/// A little-endian integer of `size` bytes.
fn field(bytes: &[u8], offset: usize, size: usize) -> Option<u64> {
    Some(bytes.get(offset..offset + size)?.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte)))
}

/// A cubin ends with its tables of program and section headers.
fn elf_size(bytes: &[u8]) -> Option<u64> {
    let table_end = |start, entry_size, count| {
        field(bytes, start, 8)?.checked_add(field(bytes, entry_size, 2)? * field(bytes, count, 2)?)
    };
    Some(table_end(0x20, 0x36, 0x38)?.max(table_end(0x28, 0x3a, 0x3c)?))
}

/// The size of the header, plus that of what follows it.
fn fatbin_size(bytes: &[u8]) -> Option<u64> {
    field(bytes, 6, 2)?.checked_add(field(bytes, 8, 8)?)
}
