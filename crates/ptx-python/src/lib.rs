//! What Python passes for each parameter of a `#[kernel]`, and the package that `cargo ptx build --python` writes.
//!
//! It is for `cargo-ptx` and `ptx-python-launcher`, and changes from release to release.

mod element;
mod signature;
#[cfg(feature = "wheel")]
mod source;
mod view;
#[cfg(feature = "wheel")]
pub mod wheel;

pub use crate::element::{Class, Element, Number};
pub use crate::signature::{Access, Buffer, Kind, Member, Signature, Variant, needs_rust};
pub use crate::view::{Cut, View};
