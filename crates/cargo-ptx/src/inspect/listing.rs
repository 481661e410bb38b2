//! PTX and machine code, with each line of source above the instructions that came from it.

use std::collections::HashMap;

use ptx_abi::specialized::SUFFIX;

use crate::source_files::Sources;

#[derive(Default)]
struct Listing {
    text: String,
    sources: Sources,
    shown: Option<(String, u32)>,
}

impl Listing {
    fn begin_function(&mut self) {
        self.text.push('\n');
        self.shown = None;
    }

    fn source(&mut self, file: &str, line: u32) {
        let place = Some((file.to_owned(), line));
        if line != 0 && self.shown != place {
            let (name, source) = (self.sources.short_name(file), self.sources.line(file, line));
            self.code(&format!("// {name}:{line}  {source}"));
            self.shown = place;
        }
    }

    fn code(&mut self, line: &str) {
        self.text.extend([line.trim_end(), "\n"]);
    }
}

fn is_entry_of(symbol: &str, kernel: &str) -> bool {
    symbol.strip_suffix(SUFFIX).unwrap_or(symbol) == kernel
}

/// Every function, or only the kernel with the given symbol.
pub(super) fn ptx(text: &str, only: Option<&str>) -> String {
    let declared = text.lines().filter_map(|line| line.trim().strip_prefix(".file")?.trim().split_once(' '));
    let files: HashMap<&str, String> = declared.map(|(number, name)| (number, unquote(name))).collect();
    let (mut listing, mut is_wanted) = (Listing::default(), only.is_none());
    for line in text.lines() {
        let words: Vec<&str> = line.split([' ', '\t', '(', ',']).filter(|word| !word.is_empty()).collect();
        if words.iter().take(2).any(|&word| word == ".entry" || word == ".func") {
            is_wanted = only.is_none_or(|symbol| {
                words.windows(2).any(|pair| pair[0] == ".entry" && is_entry_of(pair[1], symbol))
            });
            if is_wanted {
                listing.begin_function();
            }
        }
        match words[..] {
            _ if !is_wanted => {}
            [".loc", file, number, ..] => {
                listing.source(files.get(file).map_or("", String::as_str), number.parse().unwrap_or(0));
            }
            [".file" | ".section", ..] => {}
            _ if line.trim().is_empty() => {}
            [label] if label.starts_with("$L__tmp") || label.starts_with("$L__func_") => {}
            _ => listing.code(line),
        }
        is_wanted &= only.is_none() || line != "}";
    }
    listing.text
}

/// Reads what `nvdisasm` prints. A kernel's section also holds the functions that it calls.
pub(super) fn sass(text: &str, only: Option<&str>) -> String {
    let (mut listing, mut is_wanted) = (Listing::default(), false);
    for line in text.lines() {
        let code = line.trim();
        if let Some(section) = code.strip_prefix(".section\t") {
            let symbol = section.trim().strip_prefix(".text.").and_then(|rest| rest.split(',').next());
            is_wanted = symbol.is_some_and(|symbol| only.is_none_or(|only| is_entry_of(symbol, only)));
            if is_wanted {
                listing.begin_function();
            }
        } else if !is_wanted || code.starts_with(".text.") {
        } else if let Some((file, number)) =
            code.strip_prefix("//## File ").and_then(|rest| rest.rsplit_once(", line "))
        {
            listing.source(&unquote(file), number.parse().unwrap_or(0));
        } else if let Some((address, instruction)) =
            code.strip_prefix("/*").and_then(|rest| rest.split_once("*/"))
        {
            listing.code(&format!("\t{address}  {}", instruction.trim()));
        } else if code.ends_with(':') {
            listing.code(code);
        }
    }
    listing.text
}

/// A quoted path, in which a byte outside ASCII may be an octal escape.
fn unquote(quoted: &str) -> String {
    let quoted = quoted.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(quoted);
    let (mut bytes, mut rest) = (Vec::new(), quoted.as_bytes());
    while let Some((&first, after)) = rest.split_first() {
        let octal =
            after.get(..3).and_then(|digits| u8::from_str_radix(str::from_utf8(digits).ok()?, 8).ok());
        let (byte, skipped) = match (first, octal, after.first()) {
            (b'\\', Some(byte), _) => (byte, 3),
            (b'\\', None, Some(&escaped)) => (escaped, 1),
            _ => (first, 0),
        };
        bytes.push(byte);
        rest = &after[skipped..];
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
