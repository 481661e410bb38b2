//@ normalize-stderr-test "crates/[^ ]*/([a-z_]+\.rs):[0-9:]+" -> "$1"
//@ compile-flags: -Ctarget-cpu=sm_90a
//@ error-pattern: the right factor must be transposed
//@ normalize-stderr-test "long-type-[0-9]+" -> "long-type"
#![no_std]
use ptx_device::pipeline::{Consumer, Pipeline, Sums, Swizzled};
use ptx_device::prelude::*;

type Stage = (Swizzled<i8, 32, 64>, Swizzled<i8, 32, 32>);

#[kernel(block = 256)]
fn not_transposed(pipeline: Pipeline<Stage, 2>) {
    unsafe { pipeline.run(|_| {}, consume) }
}

fn consume(consumer: &mut Consumer<Stage>) { consumer.add_products(&mut Sums::default(), 1, |(a, b)| (a, b)) }

ptx_device::embed!();
