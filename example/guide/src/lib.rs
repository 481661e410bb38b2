//! The kernels of docs/guide.md.

use ptx_device::prelude::*;

ptx_device::embed!();

#[kernel]
pub fn saxpy(a: f32, x: &[f32], y: Elements<f32>) {
    for (i, y) in y {
        *y += a * x[i];
    }
}

#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct Circle {
    pub centre: [f32; 2],
    pub radius: f32,
}

#[kernel(block = [16, 16], dimensions = 2)]
pub fn draw(circle: Circle, image: Elements<u8, 2>) {
    for ([x, y], pixel) in image {
        let [dx, dy] = [x as f32 - circle.centre[0], y as f32 - circle.centre[1]];
        *pixel = u8::from(dx * dx + dy * dy <= circle.radius * circle.radius);
    }
}

use ptx_device::views::Zip;
use ptx_device::{Append, Param, PlainCell};

#[derive(Clone, Copy, Param)]
pub struct Field<'a> {
    pub strength: f32,
    pub forces: &'a [f32],
}

#[kernel]
pub fn step(field: Field, masses: Option<&[f32]>, bodies: Zip<(Elements<f32>, Elements<f32>)>) {
    for (i, (position, velocity)) in bodies {
        *velocity += field.strength * field.forces[i] / masses.map_or(1.0, |masses| masses[i]);
        *position += *velocity;
    }
}

use std::sync::atomic::{AtomicU32, Ordering};

#[kernel]
pub fn sort_out(values: &[u8], bins: &[AtomicU32], reversed: &[PlainCell<u8>], marked: Append<usize>) {
    let Some(&value) = values.get(thread::index()) else { return };
    bins[usize::from(value)].fetch_add(1, Ordering::Relaxed);
    reversed[values.len() - 1 - thread::index()].set(value);
    if value != 0 {
        marked.push(thread::index());
    }
}

#[kernel]
pub fn tabulate<T: DeviceCopy>(output: Elements<T>, f: impl Fn(usize) -> T) {
    for (i, element) in output {
        *element = f(i);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
pub struct ZeroAt(pub usize);

#[kernel]
pub fn invert(values: Elements<f32>) -> Result<(), ZeroAt> {
    for (i, value) in values {
        if *value == 0.0 {
            return Err(ZeroAt(i));
        }
        *value = 1.0 / *value;
    }
    Ok(())
}

#[kernel]
pub fn show(values: &[f32]) {
    if thread::index() == 0 {
        println!("the device sees {values:?}");
    }
}
