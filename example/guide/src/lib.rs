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

use std::sync::atomic::{AtomicU32, Ordering};

#[kernel]
pub fn histogram(values: &[u8], bins: &[AtomicU32]) {
    if let Some(&value) = values.get(thread::index()) {
        bins[usize::from(value)].fetch_add(1, Ordering::Relaxed);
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
