//! Why a module cannot be loaded.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoadErrorKind {
    /// The PTX is malformed, or uses something that the simulator does not know.
    InvalidPtx,
    /// The PTX ISA version is newer than the simulator.
    UnsupportedVersion,
    /// The container around the PTX is damaged.
    InvalidImage,
    /// The image holds no PTX for this device.
    NoPtx,
    OutOfMemory,
}

#[derive(Clone, Debug)]
pub struct LoadError {
    pub kind: LoadErrorKind,
    pub line: Option<u32>,
    pub message: String,
}

pub(crate) type Result<T, E = LoadError> = std::result::Result<T, E>;

impl LoadError {
    pub(crate) fn new(kind: LoadErrorKind, message: impl Into<String>) -> Self {
        Self { kind, line: None, message: message.into() }
    }

    #[cold]
    pub(crate) fn at(line: u32, message: impl Into<String>) -> Self {
        Self { kind: LoadErrorKind::InvalidPtx, line: Some(line), message: message.into() }
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "line {line}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for LoadError {}
