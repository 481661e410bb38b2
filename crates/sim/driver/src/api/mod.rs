//! The exported functions, by the chapters of the driver API's reference.

mod context;
mod copy;
mod device;
mod execution;
mod graph;
mod link;
mod lookup;
mod memory;
mod module;
mod pool;
mod stream;
mod tensor_map;
mod unsupported;

use crate::ffi::Entry;

fn implemented() -> impl Iterator<Item = &'static Entry> {
    let chapters = [
        context::ENTRIES,
        copy::ENTRIES,
        device::ENTRIES,
        execution::ENTRIES,
        graph::ENTRIES,
        link::ENTRIES,
        lookup::ENTRIES,
        memory::ENTRIES,
        module::ENTRIES,
        pool::ENTRIES,
        stream::ENTRIES,
        tensor_map::ENTRIES,
    ];
    chapters.into_iter().flatten()
}
