//! Counts the parameters of the kernels in PTX and in cubins.

use std::ffi::CStr;

use ptx_abi::nv_info;

use super::field;

/// Reads each `.entry NAME(.param .., .param ..)`.
pub(super) fn counts_in_ptx(text: &str) -> Vec<(String, usize)> {
    let code = text.lines().filter_map(|line| line.split("//").next()).collect::<Vec<_>>().join(" ");
    let count = |declaration: &str| {
        let head = declaration.strip_prefix(char::is_whitespace)?.split([')', '{', ';']).next()?;
        let name = head.split(['(', ' ', '\t']).find(|word| !word.is_empty())?;
        // A block comment may hide anything.
        (!head.contains("/*")).then(|| (name.to_owned(), head.matches(".param").count()))
    };
    code.split(".entry").skip(1).filter_map(count).collect()
}

/// The section `.nv.info.NAME` has an attribute for each parameter.
pub(super) fn counts_in_cubin(elf: &[u8]) -> Option<Vec<(String, usize)>> {
    let (table, header_size) = (elf.get(field(elf, 0x28, 8)? as usize..)?, field(elf, 0x3a, 2)?);
    let header = |index: u64| table.get((index * header_size) as usize..);
    let contents = |header| elf.get(field(header, 24, 8)? as usize..)?.get(..field(header, 32, 8)? as usize);
    let names = contents(header(field(elf, 0x3e, 2)?)?)?;
    let count = |index| {
        let name = CStr::from_bytes_until_nul(names.get(field(header(index)?, 0, 4)? as usize..)?).ok()?;
        let name = name.to_str().ok()?.strip_prefix(".nv.info.")?;
        let attributes = nv_info::attributes(contents(header(index)?)?)?;
        Some((name.to_owned(), nv_info::parameters(&attributes).len()))
    };
    Some((0..field(elf, 0x3c, 2)?).filter_map(count).collect())
}
