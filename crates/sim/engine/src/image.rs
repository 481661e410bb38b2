//! Finds the PTX and the cubins in what a program hands to the driver: text, a fatbin, or the result of a link.

use std::borrow::Cow;
use std::io::Read;

use crate::arch::Arch;
use crate::error::{LoadError, LoadErrorKind, Result};

const FATBIN_MAGIC: [u8; 4] = 0xba55_ed50_u32.to_le_bytes();
/// The magic of `__fatBinC_Wrapper_t`, through which nvcc's host code points to a fatbin.
pub const WRAPPER_MAGIC: [u8; 4] = 0x4662_43b1_u32.to_le_bytes();
const ELF_MAGIC: [u8; 4] = *b"\x7fELF";
/// The magic of a `cuLinkComplete` result: a fatbin's header, then each PTX text followed by a zero byte.
const LINKED_MAGIC: [u8; 4] = *b"\x7fSIM";
const LINKED_VERSION: u16 = 1;
/// How many bytes of a container [`container_length`] needs.
pub const HEADER_BYTES: usize = 16;
/// The kinds of a fatbin's entries.
const PTX: u64 = 1;
const CUBIN: u64 = 2;
const MAX_PTX_BYTES: u64 = 1 << 30;

fn damaged(what: &str) -> LoadError {
    LoadError::new(LoadErrorKind::InvalidImage, format!("the fatbin is damaged: {what}"))
}

/// The little-endian number of `size` bytes at offset `at`.
fn field(bytes: &[u8], at: usize, size: usize) -> Result<u64> {
    let bytes = bytes.get(at..at + size).ok_or_else(|| damaged("a header is cut short"))?;
    Ok(bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
}

fn split(bytes: &[u8], length: u64) -> Result<(&[u8], &[u8])> {
    let parts = usize::try_from(length).ok().and_then(|length| bytes.split_at_checked(length));
    parts.ok_or_else(|| damaged("it is shorter than its headers say"))
}

/// Whether an image that starts with these bytes states its own length. Text ends at a zero byte instead.
pub fn is_container(start: &[u8]) -> bool {
    start.starts_with(&FATBIN_MAGIC) || start.starts_with(&LINKED_MAGIC)
}

pub fn container_length(header: &[u8]) -> Result<usize> {
    if (field(header, 4, 2)?, field(header, 6, 2)?) != (1, HEADER_BYTES as u64) {
        return Err(damaged("its version is unknown"));
    }
    let length = field(header, 8, 8)?;
    if length > 4 * MAX_PTX_BYTES {
        return Err(damaged("its length is out of range"));
    }
    Ok(HEADER_BYTES + length as usize)
}

/// Packs texts into an image that loads as one module.
pub fn pack_linked(texts: &[String]) -> Vec<u8> {
    let length: u64 = texts.iter().map(|text| text.len() as u64 + 1).sum();
    let header =
        [&LINKED_MAGIC[..], &LINKED_VERSION.to_le_bytes(), &[HEADER_BYTES as u8, 0], &length.to_le_bytes()];
    header
        .into_iter()
        .chain(texts.iter().flat_map(|text| [text.as_bytes(), &[0]]))
        .flatten()
        .copied()
        .collect()
}

/// The PTX texts of an image. From a fatbin it takes the newest that `device` can run, or else the oldest.
pub fn texts(image: &[u8], device: Arch) -> Result<Vec<Cow<'_, str>>> {
    if image.starts_with(&ELF_MAGIC) {
        let advice = "this is a cubin, which holds only machine code; load the fatbin or the PTX instead";
        return Err(LoadError::new(LoadErrorKind::NoPtx, advice));
    }
    if !is_container(image) {
        return Ok(vec![text(image)]);
    }
    let contents = contents(image)?;
    if image.starts_with(&LINKED_MAGIC) {
        return Ok(contents.split_inclusive(|&byte| byte == 0).map(text).collect());
    }
    let entry = nearest_entry(contents, PTX, device)?.ok_or_else(|| {
        let advice = "the fatbin holds no PTX, and the simulator cannot run machine code; build it with PTX";
        LoadError::new(LoadErrorKind::NoPtx, advice)
    })?;
    Ok(vec![match entry.unpacked()? {
        Cow::Borrowed(bytes) => text(bytes),
        Cow::Owned(bytes) => text(&bytes).into_owned().into(),
    }])
}

/// The cubin of a fatbin that `device` would run. With `or_nearest`, it may be one for another architecture.
pub fn cubin(image: &[u8], device: Arch, or_nearest: bool) -> Result<Option<Cow<'_, [u8]>>> {
    if !image.starts_with(&FATBIN_MAGIC) {
        return Ok(None);
    }
    let number = u64::from(device.number());
    let fits = |entry: &Entry<'_>| or_nearest || (entry.runs_on(device) && entry.arch / 10 == number / 10);
    nearest_entry(contents(image)?, CUBIN, device)?.filter(fits).map(|entry| entry.unpacked()).transpose()
}

fn contents(container: &[u8]) -> Result<&[u8]> {
    Ok(&split(container, container_length(container)? as u64)?.0[HEADER_BYTES..])
}

fn text(bytes: &[u8]) -> Cow<'_, str> {
    let text = std::ffi::CStr::from_bytes_until_nul(bytes).map_or(bytes, |text| text.to_bytes());
    str::from_utf8(text).map_or_else(|_| String::from_utf8_lossy(text), Cow::Borrowed)
}

struct Entry<'a> {
    header: &'a [u8],
    payload: &'a [u8],
    arch: u64,
}

/// The entry of this kind for the newest architecture up to `device`, or else for the oldest.
fn nearest_entry(mut rest: &[u8], kind: u64, device: Arch) -> Result<Option<Entry<'_>>> {
    let mut entries = Vec::new();
    while !rest.is_empty() {
        let (header, after) = split(rest, field(rest, 4, 4)?)?;
        let (payload, after) = split(after, field(header, 8, 8)?)?;
        if field(header, 0, 2)? == kind {
            entries.push(Entry { header, payload, arch: field(header, 28, 4)? });
        }
        rest = after;
    }
    Ok(entries.into_iter().max_by_key(|entry| match entry.arch {
        arch if entry.runs_on(device) => (true, arch),
        arch => (false, u64::MAX - arch),
    }))
}

impl<'a> Entry<'a> {
    fn runs_on(&self, device: Arch) -> bool {
        const SUFFIXES: [(u64, char); 2] = [(0x10_0000, 'a'), (0x20_0000, 'f')];
        let flags = field(self.header, 40, 8).unwrap_or(0);
        let suffix = SUFFIXES.into_iter().find_map(|(flag, suffix)| (flags & flag != 0).then_some(suffix));
        u32::try_from(self.arch).is_ok_and(|target| device.runs(target, suffix))
    }

    fn unpacked(&self) -> Result<Cow<'a, [u8]>> {
        const LZ4: u64 = 0x2000;
        const ZSTD: u64 = 0x8000;
        let flags = field(self.header, 40, 8)?;
        if flags & (LZ4 | ZSTD) == 0 {
            return Ok(self.payload.into());
        }
        let (packed, size) = (split(self.payload, field(self.header, 16, 4)?)?.0, field(self.header, 56, 8)?);
        if size > MAX_PTX_BYTES {
            return Err(damaged("an entry is larger than 1 GiB"));
        }
        let unpacked = if flags & LZ4 != 0 {
            lz4_flex::block::decompress(packed, size as usize).ok()
        } else {
            let mut bytes = Vec::new();
            let decoder = ruzstd::decoding::StreamingDecoder::new(packed).ok();
            decoder.and_then(|decoder| decoder.take(size).read_to_end(&mut bytes).ok()).map(|_| bytes)
        };
        Ok(unpacked.ok_or_else(|| damaged("an entry does not decompress"))?.into())
    }
}
