//! x

pub(super) mod access;
mod instrument;
pub(super) mod translate;
mod uninit;
