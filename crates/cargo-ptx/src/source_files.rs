//! The text of the lines that line tables name.

use std::collections::HashMap;
use std::path::Path;
use std::{env, fs};

/// Source files, each read once.
#[derive(Default)]
pub(crate) struct Sources(HashMap<String, Vec<String>>);

impl Sources {
    /// Empty if the file cannot be read.
    pub(crate) fn line(&mut self, file: &str, number: u32) -> String {
        let read = || {
            let text = fs::read_to_string(file).unwrap_or_default();
            text.trim_start_matches('\u{feff}').lines().map(|line| line.trim().to_owned()).collect()
        };
        let lines = self.0.entry(file.to_owned()).or_insert_with(read);
        (number as usize).checked_sub(1).and_then(|index| lines.get(index)).cloned().unwrap_or_default()
    }

    /// Relative to the current folder, or to Rust's own library.
    pub(crate) fn short_name<'a>(&self, file: &'a str) -> &'a str {
        let relative = || Path::new(file).strip_prefix(env::current_dir().ok()?).ok()?.to_str();
        relative().or_else(|| Some(file.split_once("/src/rust/library/")?.1)).unwrap_or(file)
    }
}
