//! Kernels that write where their data says.

use ptx_device::half::f16;
use ptx_device::prelude::*;
use ptx_device::{Append, PlainCell};

/// It has padding.
#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy, Plain)]
#[repr(C)]
pub struct Hit {
    pub kind: u8,
    pub depth: f64,
}

pub type Wide = Vector<[u32; 4]>;

/// Swaps the first elements with those at their places.
#[kernel(instances(<u8>, <f16>, <Hit>, <Wide>, <(u16, f32)>))]
pub fn exchange<T: DeviceCopy + Plain>(places: &[u32], cells: &[PlainCell<T>]) {
    if let Some(&place) = places.get(thread::index()) {
        let (own, other) = (&cells[thread::index()], &cells[place as usize]);
        let value = own.get();
        own.set(other.get());
        other.set(value);
    }
}

#[kernel]
pub fn keep_odd(values: &[u32], may_drop: bool, kept: Append<(u32, u8)>) {
    match values.get(thread::index()) {
        Some(&value) if value % 2 == 1 && may_drop => _ = kept.try_push((value, 1)),
        Some(&value) if value % 2 == 1 => _ = kept.push((value, 2)),
        _ => {}
    }
}

#[kernel]
pub fn swap_pairs(distance: usize, cells: &[PlainCell<u32>]) {
    block::for_each_pair(cells, distance, |index, [low, high]| {
        low.set(index as u32 + distance as u32);
        high.set(index as u32);
    });
}
