//! Kernels for the tensor cores, on `ptx_device::pipeline`.

mod attention;
mod matmul;
mod padding;
mod store;

pub use self::attention::{Attention, attention};
pub use self::matmul::{Matmul, matmul};

use crate::job::refuse;

/// Refuses a buffer that has not the product of `sizes`.
fn expect(algorithm: &str, name: &str, length: usize, sizes: &[usize]) -> Result<(), ptx_host::Error> {
    let why = || format!("it has {length} elements, which is not the product of {sizes:?}");
    if length == product(sizes) { Ok(()) } else { Err(refuse(algorithm, name, why())) }
}

/// One that overflows is the length of no buffer.
fn product(sizes: &[usize]) -> usize {
    sizes.iter().copied().fold(1, usize::saturating_mul)
}
