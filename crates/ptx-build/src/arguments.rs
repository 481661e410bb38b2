//! Reads a command line that cargo has given to rustc.

use std::ffi::OsString;
use std::path::PathBuf;

pub(crate) struct Arguments<'a>(pub(crate) &'a [OsString]);

impl Arguments<'_> {
    /// The values of an option such as `--cfg` or `-C`, whether they are joined to it or follow it.
    pub(crate) fn values(&self, option: &str) -> Vec<&str> {
        let words: Vec<&str> = self.0.iter().map(|word| word.to_str().unwrap_or_default()).collect();
        let value = |index: usize| match words[index].strip_prefix(option)? {
            "" => words.get(index + 1).copied(),
            rest if option.starts_with("--") => rest.strip_prefix('='),
            rest => Some(rest),
        };
        (0..words.len()).filter_map(value).collect()
    }

    /// The value of a `-C` option.
    pub(crate) fn codegen(&self, name: &str) -> Option<&str> {
        self.values("-C").into_iter().rev().find_map(|option| match option.strip_prefix(name)? {
            "" => Some("on"),
            rest => rest.strip_prefix('='),
        })
    }

    /// The flags of the profile that can change what a program does, with rustc's defaults filled in.
    pub(crate) fn profile(&self) -> Vec<String> {
        let level = self.codegen("opt-level").unwrap_or("0");
        let switch = |name, default| {
            self.codegen(name).map_or(default, |it| matches!(it, "on" | "y" | "yes" | "true"))
        };
        let assertions = switch("debug-assertions", level == "0");
        let checks = switch("overflow-checks", assertions);
        let [assertions, checks] = [assertions, checks].map(|is_on| if is_on { "on" } else { "off" });
        vec![
            format!("-Copt-level={level}"),
            format!("-Cdebug-assertions={assertions}"),
            format!("-Coverflow-checks={checks}"),
        ]
    }

    /// Whether the crate is built as a test, with or without the harness.
    pub(crate) fn is_test(&self) -> bool {
        self.0.iter().any(|word| word == "--test") || self.values("--cfg").contains(&"test")
    }

    /// The crate's root, relative to rustc's working directory. It follows the name and the edition.
    pub(crate) fn source(&self) -> Option<PathBuf> {
        let mut rest = self.0.iter().skip_while(|word| *word != "--crate-name").skip(2);
        rest.find(|word| !word.as_encoded_bytes().starts_with(b"-")).map(PathBuf::from)
    }
}
