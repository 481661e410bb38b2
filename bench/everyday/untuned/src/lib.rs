//! Kernels written after the backend was tuned. Each has a twin of the same name in `twins.cu`.
#![no_std]
#![forbid(unsafe_code)]
#![allow(clippy::needless_range_loop)]

use ptx_device::prelude::*;

ptx_device::embed!();

/// Finance: the present value of each bond's cash flows.
#[kernel]
pub fn bonds(coupons: &[f32], spreads: &[f32], curve: &[f32], value: Elements<f32>) {
    for (i, value) in value {
        let (mut discount, mut sum) = (1.0, 0.0);
        for &rate in curve {
            discount /= 1.0 + rate + spreads[i];
            sum += coupons[i] * discount;
        }
        *value = sum + 100.0 * discount;
    }
}

/// Genomics: the smaller code of each k-mer and its reverse complement.
#[kernel]
pub fn kmers(bases: &[u8], k: usize, codes: Elements<u32>) {
    for (i, code) in codes {
        let (mut forward, mut reverse) = (0, 0);
        for j in 0..k {
            forward = forward << 2 | u32::from(bases[i + j]);
            reverse = reverse << 2 | (3 - u32::from(bases[i + k - 1 - j]));
        }
        *code = u32::min(forward, reverse);
    }
}

/// Imaging: bilinear resampling.
#[kernel]
pub fn resize(image: &[f32], width: usize, height: usize, scale: f32, out: Elements<f32, 2>) {
    for ([x, y], out) in out {
        let (u, v) = (x as f32 * scale, y as f32 * scale);
        let (left, top) = ((u as usize).min(width - 1), (v as usize).min(height - 1));
        let (right, bottom) = ((left + 1).min(width - 1), (top + 1).min(height - 1));
        let (s, t) = (u - left as f32, v - top as f32);
        let row = |y: usize| image[y * width + left] * (1.0 - s) + image[y * width + right] * s;
        *out = row(top) * (1.0 - t) + row(bottom) * t;
    }
}

/// Databases: probes a hash table with open addressing, in which 0 is no key.
#[kernel]
pub fn probe(wanted: &[u32], keys: &[u32], values: &[u32], found: Elements<u32>) {
    for (i, found) in found {
        let key = wanted[i];
        let mut slot = key.wrapping_mul(0x9e37_79b1) as usize % keys.len();
        while keys[slot] != key && keys[slot] != 0 {
            slot = (slot + 1) % keys.len();
        }
        *found = if keys[slot] == key { values[slot] } else { 0 };
    }
}

#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct Sphere {
    pub centre: [f32; 3],
    pub radius: f32,
}

/// Graphics: the depth of the nearest sphere, along parallel rays.
#[kernel]
pub fn depth(spheres: &[Sphere], pitch: f32, out: Elements<f32, 2>) {
    for ([x, y], out) in out {
        let mut nearest = f32::MAX;
        for sphere in spheres {
            let (dx, dy) = (x as f32 * pitch - sphere.centre[0], y as f32 * pitch - sphere.centre[1]);
            let inside = sphere.radius * sphere.radius - dx * dx - dy * dy;
            if inside > 0.0 {
                nearest = nearest.min(sphere.centre[2] - inside.sqrt());
            }
        }
        *out = nearest;
    }
}

#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct Complex {
    pub re: f32,
    pub im: f32,
}

/// Radio astronomy: the power of each beam in each sample.
#[kernel]
pub fn beams(samples: &[Complex], weights: &[Complex], antennas: usize, power: Elements<f32, 2>) {
    let [times, _] = power.extent();
    for ([time, beam], power) in power {
        let (mut re, mut im) = (0.0, 0.0);
        for antenna in 0..antennas {
            let (s, w) = (samples[antenna * times + time], weights[beam * antennas + antenna]);
            re += s.re * w.re - s.im * w.im;
            im += s.re * w.im + s.im * w.re;
        }
        *power = re * re + im * im;
    }
}

/// Cellular automata: one generation of Life on a torus.
#[kernel]
pub fn life(cells: &[u8], next: Elements<u8, 2>) {
    let [w, h] = next.extent();
    for ([x, y], next) in next {
        let mut count = 0;
        for dy in [h - 1, 0, 1] {
            for dx in [w - 1, 0, 1] {
                count += cells[(y + dy) % h * w + (x + dx) % w];
            }
        }
        *next = u8::from(count == 3 || count == 4 && cells[y * w + x] == 1);
    }
}

/// Statistics: the largest drop between neighbours in each series.
#[kernel]
pub fn drops(series: &[f32], length: usize, largest: BlockElements<f32>) {
    for (row, largest) in largest {
        let values = &series[row * length..(row + 1) * length];
        let mut own = 0.0f32;
        for t in (thread::index_in_block() + 1..length).step_by(thread::count_in_block()) {
            own = own.max(values[t - 1] - values[t]);
        }
        let all = block::reduce(own, f32::max);
        if let Some(largest) = largest {
            *largest = all;
        }
    }
}
