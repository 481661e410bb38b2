//! Respells a large initializer in words. LLVM prints bytes, and `ptxas` takes about 100 bytes of memory for each
//! element, whatever its width.

use std::fmt::Write;

/// Shorter lines stay as LLVM has printed them.
const MIN_LENGTH: usize = 1 << 16;

pub(super) fn pack(ptx: String) -> String {
    if ptx.lines().all(|line| line.len() < MIN_LENGTH) {
        return ptx;
    }
    let mut packed = String::new();
    for line in ptx.split_inclusive('\n') {
        packed += (line.len() >= MIN_LENGTH).then(|| in_words(line)).flatten().as_deref().unwrap_or(line);
    }
    packed
}

/// The line is like `.global .align 1 .b8 TABLE[20] = {1, 2, 3};`. `None` if it has addresses too.
fn in_words(line: &str) -> Option<String> {
    let (head, values) = line.strip_suffix("};\n")?.split_once("] = {")?;
    let (linkage, rest) = head.split_once(".global .align ")?;
    let (align, rest) = rest.split_once(" .b8 ")?;
    let (name, size) = rest.split_once('[')?;
    let (align, size): (usize, usize) = (align.parse().ok()?, size.parse().ok()?);
    let bytes: Vec<u8> = values.split(", ").map(str::parse).collect::<Result<_, _>>().ok()?;
    // The host sees the size of an exported variable, so only the others may be padded.
    let width = if linkage.is_empty() { 8 } else { 1 << size.trailing_zeros().min(3) };
    let (align, count) = (align.max(width), size.div_ceil(width));
    let mut text = format!("{linkage}.global .align {align} .b{} {name}[{count}] = {{", 8 * width);
    for (index, chunk) in bytes.chunks(width).enumerate() {
        let word = chunk.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
        write!(text, "{}{word:#x}", if index == 0 { "" } else { "," }).expect("a string");
    }
    Some(text + "};\n")
}
