//! The kernels that `swiglu.py` makes an operator of.

use ptx_device::prelude::*;
use ptx_device::views::Zip;

ptx_device::embed!();

/// Adds `a * x` to `y`.
#[kernel]
pub fn saxpy(a: f32, x: &[f32], y: Elements<f32>) {
    for (i, y) in y {
        *y += a * x[i];
    }
}

fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + (-x).exp())
}

/// `silu(gate) * up`.
#[kernel]
pub fn swiglu(gate: &[f32], up: &[f32], output: Elements<f32>) {
    for (i, output) in output {
        *output = gate[i] * sigmoid(gate[i]) * up[i];
    }
}

/// The gradients of `gate` and of `up`, from that of the output.
#[kernel]
pub fn swiglu_backward(
    gradient: &[f32],
    gate: &[f32],
    up: &[f32],
    results: Zip<(Elements<f32>, Elements<f32>)>,
) {
    for (i, (of_gate, of_up)) in results {
        let s = sigmoid(gate[i]);
        *of_gate = gradient[i] * up[i] * s * (1.0 + gate[i] * (1.0 - s));
        *of_up = gradient[i] * gate[i] * s;
    }
}
