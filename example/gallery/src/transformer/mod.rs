//! A small decoder in the manner of Llama, with 4-bit weights and an `f16` cache of keys and values.
//!
//! These are its kernels. `decoder` makes a graph of them, and `reference` is the same model on the CPU.

#[cfg(not(target_os = "cuda"))]
mod decoder;
#[cfg(not(target_os = "cuda"))]
mod reference;
#[cfg(not(target_os = "cuda"))]
mod weights;

use ptx_device::Param;
use ptx_device::half::f16;
use ptx_device::prelude::*;
use ptx_device::views::{Single, WarpElements, WarpRows, Zip};
use ptx_device::warp::Group;

#[cfg(not(target_os = "cuda"))]
pub use self::decoder::run;

pub const HEADS: usize = 2;
/// A lane has one number of a head.
pub const HEAD: usize = warp::SIZE;
pub const WIDTH: usize = HEADS * HEAD;

/// 32 weights, each `scale` times a nibble less 8. The low nibbles come first.
#[derive(Clone, Copy, DeviceCopy, Plain)]
#[repr(C)]
pub struct Quantized {
    pub scale: f16,
    pub nibbles: [u8; 16],
}

impl Quantized {
    pub const WEIGHTS: usize = 32;

    fn weight(&self, index: usize) -> f32 {
        self.scale.to_f32() * (f32::from(self.nibbles[index % 16] >> (index / 16 * 4) & 15) - 8.0)
    }
}

/// The keys and the values of the positions so far, each in a row.
#[derive(Param)]
pub struct Cache<'a> {
    pub keys: Matrix<'a, f16>,
    pub values: Matrix<'a, f16>,
}

#[kernel]
pub fn embed(table: Matrix<Quantized>, token: &u32, state: Elements<f32>) {
    for (i, state) in state {
        *state = table[[i / Quantized::WEIGHTS, *token as usize]].weight(i % Quantized::WEIGHTS);
    }
}

/// Multiplies by a matrix. With `gains`, it takes the RMS norm of the input first; without, it adds to the output.
#[kernel]
pub fn project(
    weights: Matrix<Quantized>,
    gains: Option<&[f32]>,
    input: &[f32],
    output: WarpElements<f32, 8>,
) {
    for (row, output) in output {
        let (mut sum, mut squares) = (0.0, 0.0);
        for i in Group::<8>::share(input.len()) {
            let weight = weights[[i / Quantized::WEIGHTS, row]].weight(i % Quantized::WEIGHTS);
            sum += weight * input[i] * gains.map_or(1.0, |gains| gains[i]);
            squares += input[i] * input[i];
        }
        let (sum, squares) = Group::<8>::reduce((sum, squares), |a, b| (a.0 + b.0, a.1 + b.1));
        if let Some(output) = output {
            *output = if gains.is_some() {
                sum / (squares / input.len() as f32 + 1e-5).sqrt()
            } else {
                *output + sum
            };
        }
    }
}

type Pairs<'a, T> = ArrayChunks<'a, T, 2>;

/// Splits a query, a key and a value, and rotates the first two by their position.
#[kernel]
pub fn rotate(position: usize, mixed: Matrix<f32>, parts: Zip<(Pairs<f32>, Pairs<f16>, Pairs<f16>)>) {
    for (pair, (query, key, value)) in parts {
        let (sine, cosine) =
            (position as f32 / 1e4f32.powf((2 * pair % HEAD) as f32 / HEAD as f32)).sin_cos();
        let rotated = |[x, y]: [f32; 2]| [x * cosine - y * sine, x * sine + y * cosine];
        let part = |row: usize| [mixed[[2 * pair, row]], mixed[[2 * pair + 1, row]]];
        *query = rotated(part(0));
        *key = rotated(part(1)).map(f16::from_f32);
        *value = part(2).map(f16::from_f32);
    }
}

/// Scores, softmax and the weighted sum in one pass over the cache, with a warp for each head.
#[kernel]
pub fn attend(query: &[f32], cache: Cache, heads: WarpRows<f32>) {
    for (head, mut output) in heads {
        let column = head * HEAD + warp::lane();
        let (mut top, mut total, mut mixed) = (f32::MIN, 0.0, 0.0);
        for position in 0..cache.keys.extent()[1] {
            let product = query[column] * cache.keys[[column, position]].to_f32();
            let score = warp::reduce(product, |a, b| a + b) / (HEAD as f32).sqrt();
            let next = top.max(score);
            let (kept, added) = ((top - next).exp(), (score - next).exp());
            (top, total) = (next, total * kept + added);
            mixed = mixed * kept + added * cache.values[[column, position]].to_f32();
        }
        output.own().for_each(|(_, output)| *output = mixed / total);
    }
}

/// SwiGLU, of a row of gates and a row of values.
#[kernel]
pub fn gate(input: Matrix<f32>, output: Elements<f32>) {
    for (i, output) in output {
        *output = input[[i, 0]] / (1.0 + (-input[[i, 0]]).exp()) * input[[i, 1]];
    }
}

/// The likeliest token, by one block.
#[kernel]
pub fn choose(logits: &[f32], token: Single<u32>) {
    let better = |a: (f32, u32), b: (f32, u32)| if b.0 > a.0 { b } else { a };
    let own = block::share(logits.len()).map(|i| (logits[i], i as u32)).fold((f32::MIN, 0), better);
    token.set(block::reduce(own, better).1);
}
