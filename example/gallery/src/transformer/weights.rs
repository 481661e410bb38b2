//! One blob of made-up weights, and where each tensor is in it.

use std::ops::Range;

use ptx_device::half::f16;
use ptx_device::random::{Philox, Random};

use super::{Quantized, WIDTH};

pub const TOKENS: usize = 96;
pub const HIDDEN: usize = 96;
pub const LAYERS: usize = 2;

/// A matrix of [`Quantized`] blocks, and the `f32` gains of the norm before it, as ranges of bytes.
pub struct Tensor {
    pub blocks: Range<usize>,
    pub extent: [usize; 2],
    pub gains: Option<Range<usize>>,
}

pub struct Layer {
    pub query_key_value: Tensor,
    pub merge: Tensor,
    pub up: Tensor,
    pub down: Tensor,
}

pub struct Model {
    pub blob: Vec<u8>,
    pub embedding: Tensor,
    pub layers: [Layer; LAYERS],
    pub logits: Tensor,
}

pub fn make_up() -> Model {
    let (mut blob, mut rng) = (Vec::new(), Philox::new(1, 0));
    let mut tensor = |inputs: usize, outputs: usize, is_normed: bool| {
        let (start, extent) = (blob.len(), [inputs / Quantized::WEIGHTS, outputs]);
        for _ in 0..extent[0] * outputs {
            blob.extend(f16::from_f32((0.5 + f32::draw(&mut rng)) / 32.0).to_bits().to_le_bytes());
            blob.extend([(); 16].map(|()| u32::draw(&mut rng) as u8));
        }
        let blocks = start..blob.len();
        if is_normed {
            blob.extend((0..inputs).flat_map(|_| (0.5 + f32::draw(&mut rng)).to_le_bytes()));
        }
        Tensor { gains: is_normed.then_some(blocks.end..blob.len()), blocks, extent }
    };
    let layers = [(); LAYERS].map(|()| Layer {
        query_key_value: tensor(WIDTH, 3 * WIDTH, true),
        merge: tensor(WIDTH, WIDTH, false),
        up: tensor(WIDTH, 2 * HIDDEN, true),
        down: tensor(HIDDEN, WIDTH, false),
    });
    let (embedding, logits) = (tensor(WIDTH, TOKENS, false), tensor(WIDTH, TOKENS, true));
    Model { blob, embedding, layers, logits }
}
