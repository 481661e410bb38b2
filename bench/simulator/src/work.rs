//! What one thread computes. The kernels and the host both compile this file.

#[repr(C, align(16))]
#[derive(Clone, Copy, PartialEq)]
pub struct Words(pub [u32; 16]);

#[inline(always)]
fn mix(state: &mut [u32; 16], sum: usize, addend: usize, mixed: usize, turn: u32) {
    state[sum] = state[sum].wrapping_add(state[addend]);
    state[mixed] = (state[mixed] ^ state[sum]).rotate_left(turn);
}

/// Written out, so that both compilers keep the state in registers.
#[inline(always)]
fn quarter_round(state: &mut [u32; 16], [a, b, c, d]: [usize; 4]) {
    mix(state, a, b, d, 16);
    mix(state, c, d, b, 12);
    mix(state, a, b, d, 8);
    mix(state, c, d, b, 7);
}

/// The ChaCha block function, with eight rounds.
#[inline]
pub fn chacha8(Words(start): Words) -> Words {
    let mut state = start;
    for _ in 0..4 {
        for k in 0..4 {
            quarter_round(&mut state, [k, 4 + k, 8 + k, 12 + k]);
        }
        for k in 0..4 {
            quarter_round(&mut state, [k, 4 + (k + 1) % 4, 8 + (k + 2) % 4, 12 + (k + 3) % 4]);
        }
    }
    Words(core::array::from_fn(|i| state[i].wrapping_add(start[i])))
}

/// The steps that a pixel of a square picture takes to escape.
#[inline]
pub fn mandelbrot(pixel: u32, width: u32, limit: u32) -> u32 {
    let cx = (pixel % width) as f32 / width as f32 * 3.0 - 2.0;
    let cy = (pixel / width) as f32 / width as f32 * 3.0 - 1.5;
    let (mut x, mut y, mut steps) = (0.0f32, 0.0f32, 0);
    while steps < limit && x * x + y * y <= 4.0 {
        (x, y) = (x * x - y * y + cx, 2.0 * x * y + cy);
        steps += 1;
    }
    steps
}
