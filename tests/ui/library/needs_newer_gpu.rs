//@ normalize-stderr-test "crates/[^ ]*/([a-z_]+\.rs):[0-9:]+" -> "$1"
#![no_std]
use ptx_device::half::bf16;
use ptx_device::matrix::{A, Accumulator, B};
use ptx_device::prelude::*;

#[kernel]
fn copy(source: &[f32]) {
    shared!(let mut tile: [f32; 64]);
    tile.own().copy_async(|i| source.get(i), || ()); //~ ERROR an asynchronous copy needs sm_80 or later
}

#[kernel]
fn multiply(output: WarpTiles<f32, 8, 16>) {
    let (a, b) = (A::<bf16>::from_fn(|_| Default::default()), B::from_fn(|_| Default::default()));
    let mut sums = Accumulator::default();
    sums.multiply_add(a, b); //~ ERROR a matrix product of `bf16` needs sm_80 or later
    output.own().unwrap().1.store([0, 0], sums);
}

#[kernel]
unsafe fn stage(pipeline: ptx_device::pipeline::Pipeline<ptx_device::pipeline::Swizzled<u8, 32, 8>, 2>) {
    unsafe { pipeline.run(|_| (), |_| ()) } //~ ERROR a pipeline needs sm_80 or later
}

ptx_device::embed!();
