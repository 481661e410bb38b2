//! Reads a panic out of a launch's record.

use std::fmt;

use crate::launch::{PanicRecord, Text, WarningRecord, marker};

/// A panic on the device: the first, if several threads of a launch had one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Panic {
    pub kernel: String,
    /// A release build shows `{?}` for a value that it did not keep.
    pub message: String,
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub block: [u32; 3],
    pub thread: [u32; 3],
    /// Whether this panic or a later one trapped, since other threads could have waited for ever.
    /// CUDA then fails every later call of the process.
    pub trapped: bool,
}

impl PanicRecord {
    /// The panic of a record that is done.
    pub fn read(&self, kernel: &str) -> Panic {
        let detail = self.detail.render(|byte| (byte == marker::OMITTED).then(|| "{?}".to_owned()));
        let operand = |first: u8, byte: u8| self.operands[usize::from(byte - first)];
        let message = self.message.render(|byte| match byte {
            marker::UNSIGNED..marker::SIGNED => Some(operand(marker::UNSIGNED, byte).to_string()),
            marker::SIGNED..marker::DETAIL => Some((operand(marker::SIGNED, byte) as i64).to_string()),
            marker::DETAIL => Some(detail.clone()),
            marker::OMITTED => Some("{?}".to_owned()),
            _ => None,
        });
        Panic {
            kernel: kernel.to_owned(),
            message,
            file: self.file.render(|_| None),
            line: self.line,
            column: self.column,
            block: self.origin.block,
            thread: self.origin.thread,
            trapped: self.trapped != 0,
        }
    }
}

impl WarningRecord {
    pub fn place(&self) -> String {
        format!("{}:{}:{}", self.file.render(|_| None), self.line, self.column)
    }
}

impl<const CAPACITY: usize> Text<CAPACITY> {
    /// Leaves out a character that was cut in two.
    fn render(&self, fill_in: impl Fn(u8) -> Option<String>) -> String {
        let kept = self.length.min(CAPACITY as u64) as usize;
        let mut text = String::new();
        for chunk in self.bytes[..kept].utf8_chunks() {
            text += chunk.valid();
            text.extend(chunk.invalid().iter().filter_map(|&byte| fill_in(byte)));
        }
        if self.length > CAPACITY as u64 { text + "…" } else { text }
    }
}

impl fmt::Display for Panic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kernel, message, file, line, column, block, thread, trapped } = self;
        write!(formatter, "kernel `{kernel}` panicked at {file}")?;
        // A stack overflow has no column, and without line tables a function's name for its file.
        [line, column]
            .into_iter()
            .filter(|&&number| number != 0)
            .try_for_each(|number| write!(formatter, ":{number}"))?;
        write!(formatter, " in block {block:?}, thread {thread:?}:\n{message}")?;
        if *trapped {
            formatter.write_str(
                "\nnote: a launch whose threads may wait for each other was stopped by a panic, \
                 so this process can no longer use the device",
            )?;
        }
        Ok(())
    }
}

impl std::error::Error for Panic {}
