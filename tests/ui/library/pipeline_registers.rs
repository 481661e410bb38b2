//@ normalize-stderr-test "(?s)= note: ptxas.*the PTX there is [^\n]*" -> "= note: what ptxas says"
//@ compile-flags: -Ctarget-cpu=sm_90a
//@ error-pattern: Insufficient registers
#![no_std]
use ptx_device::half::f16;
use ptx_device::pipeline::{Pipeline, Sums, Swizzled};
use ptx_device::{PlainCell, prelude::*};

#[kernel(block = 512, min_blocks = 1)]
fn crowded(pipeline: Pipeline<(Swizzled<f16, 64, 192>, Swizzled<f16, 256, 64>), 2>, out: &[PlainCell<f32>]) {
    unsafe {
        pipeline.run(
            |_| {},
            |consumer| {
                let mut sums = Sums::default();
                consumer.add_products(&mut sums, 1, |(a, b)| (a, b));
                out[0].set(sums[0].elements()[0].1);
            },
        )
    }
}

ptx_device::embed!();
