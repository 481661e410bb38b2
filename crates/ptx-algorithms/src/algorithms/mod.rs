//! The methods that end a chain, each beside its kernels.

mod histogram;
mod in_place;
mod map;
mod merge_sort;
mod radix_sort;
mod reduce;
mod reduce_by_key;
mod scan;
mod select;
mod top_k;

pub use self::in_place::ParallelBufferMut;
pub use self::map::{ItemsMut, ZipMut};
