use ptx_device::prelude::*;

ptx_device::embed!();

#[kernel]
pub fn saxpy(a: f32, x: &[f32], y: Elements<f32>) {
    for (i, y) in y {
        *y = multiply_add(a, x[i], *y);
    }
}

pub fn multiply_add(a: f32, x: f32, y: f32) -> f32 {
    a * x + y
}

#[ptx_device::test]
fn multiplies_before_it_adds() {
    assert_eq!(multiply_add(2.0, 3.0, 1.0), 7.0);
}
