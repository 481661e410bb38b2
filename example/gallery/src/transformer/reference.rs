//! The model on the CPU, in `f64`, straight from the bytes.

use ptx_device::half::f16;

use super::weights::{HIDDEN, LAYERS, Model, Tensor};
use super::{HEAD, WIDTH};

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn row(blob: &[u8], tensor: &Tensor, y: usize) -> Vec<f64> {
    let blocks = blob[tensor.blocks.clone()].chunks(18).skip(y * tensor.extent[0]).take(tensor.extent[0]);
    let weights = |block: &[u8]| {
        let scale = f64::from(f16::from_bits(u16::from_le_bytes([block[0], block[1]])).to_f32());
        let nibbles = block[2..].iter().map(|byte| byte & 15).chain(block[2..].iter().map(|byte| byte >> 4));
        Vec::from_iter(nibbles.map(|nibble| scale * (f64::from(nibble) - 8.0)))
    };
    blocks.flat_map(weights).collect()
}

fn project(blob: &[u8], tensor: &Tensor, input: &[f64]) -> Vec<f64> {
    let mut input = input.to_vec();
    if let Some(gains) = tensor.gains.clone() {
        let norm = (dot(&input, &input) / input.len() as f64 + 1e-5).sqrt();
        let gains = blob[gains].as_chunks().0.iter().map(|&bytes| f64::from(f32::from_le_bytes(bytes)));
        input.iter_mut().zip(gains).for_each(|(input, gain)| *input *= gain / norm);
    }
    (0..tensor.extent[1]).map(|y| dot(&row(blob, tensor, y), &input)).collect()
}

/// Each layer's keys and values so far.
#[derive(Default)]
pub struct Reference([Vec<[Vec<f64>; 2]>; LAYERS]);

impl Reference {
    /// The logits of the token that follows this one.
    pub fn step(&mut self, Model { blob, embedding, layers, logits }: &Model, token: u32) -> Vec<f32> {
        let mut state = row(blob, embedding, token as usize);
        for (layer, cache) in layers.iter().zip(&mut self.0) {
            let mut mixed = project(blob, &layer.query_key_value, &state);
            for (pair, [x, y]) in mixed[..2 * WIDTH].as_chunks_mut().0.iter_mut().enumerate() {
                let (sine, cosine) =
                    (cache.len() as f64 * 1e4f64.powf(-((2 * pair % HEAD) as f64) / HEAD as f64)).sin_cos();
                (*x, *y) = (*x * cosine - *y * sine, *x * sine + *y * cosine);
            }
            let narrow = |part: &[f64]| part.iter().map(|&x| f64::from(f16::from_f64(x).to_f32())).collect();
            cache.push([narrow(&mixed[WIDTH..2 * WIDTH]), narrow(&mixed[2 * WIDTH..])]);

            let attend = |column: usize| {
                let head = column / HEAD * HEAD..(column / HEAD + 1) * HEAD;
                let power = |[key, _]: &[Vec<f64>; 2]| {
                    (dot(&mixed[head.clone()], &key[head.clone()]) / (HEAD as f64).sqrt()).exp()
                };
                cache.iter().map(|entry| power(entry) * entry[1][column]).sum::<f64>()
                    / cache.iter().map(power).sum::<f64>()
            };
            let merged = project(blob, &layer.merge, &Vec::from_iter((0..WIDTH).map(attend)));
            state.iter_mut().zip(merged).for_each(|(state, change)| *state += change);

            let up = project(blob, &layer.up, &state);
            let gated = Vec::from_iter((0..HIDDEN).map(|i| up[i] / (1.0 + (-up[i]).exp()) * up[HIDDEN + i]));
            state
                .iter_mut()
                .zip(project(blob, &layer.down, &gated))
                .for_each(|(state, change)| *state += change);
        }
        project(blob, logits, &state).into_iter().map(|logit| logit as f32).collect()
    }
}
