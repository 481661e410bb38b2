//! The sets of kernels, and the arguments and dimensions that each kernel is launched with.

use crate::job::Job;
use crate::job::Output::*;

pub struct Set {
    pub name: &'static str,
    /// From the root of the checkout.
    pub source: &'static str,
    /// Whether it has `#[kernel]`s, which need `ptx-device`.
    pub is_typed: bool,
    pub kernels: &'static [&'static str],
}

/// Includes the twins of all sets.
pub const ALL_CUDA: &str = "bench/kernels/all.cu";

pub const SETS: [Set; 4] = [
    Set {
        name: "scalar",
        source: "bench/kernels/scalar.rs",
        is_typed: false,
        kernels: &[
            "chacha8",
            "gather",
            "histogram",
            "horner",
            "mandelbrot",
            "matmul4",
            "mul256",
            "philox",
            "saxpy",
            "scale4",
            "spmv",
            "stencil5",
        ],
    },
    Set {
        name: "patterns",
        source: "bench/kernels/patterns.rs",
        is_typed: false,
        kernels: &[
            "add256",
            "advance",
            "blur3x3",
            "fir",
            "fnv1a",
            "gray",
            "lower_bound",
            "matmul",
            "nearest",
            "reverse",
            "sha1",
            "sort8",
        ],
    },
    Set {
        name: "typed",
        source: "bench/kernels/typed.rs",
        is_typed: true,
        kernels: &["blur3x3", "fir", "gather", "matmul", "saxpy", "spmv"],
    },
    Set {
        name: "cooperative",
        source: "bench/kernels/cooperative/src/lib.rs",
        is_typed: true,
        kernels: &["black_scholes", "dot", "hgemm", "nbody", "scan", "sgemm", "softmax", "transpose"],
    },
];

impl Set {
    /// The work grows in proportion to `scale`.
    pub fn job(&self, kernel: &str, scale: usize) -> Job {
        // Not a multiple of the block size, so the last block is partly idle.
        let n = 1000 * scale;
        let (job, times) = (Job::new(n, self.is_typed), scale as u32);
        let fractions = |count: u32| (1..=count).map(|k| (1.0 / k as f32).to_bits());
        match kernel {
            "saxpy" => job.float(1.5).floats(n, 1).length(n).out(Floats, 1),
            "scale4" => job.float(1.5).floats(n, 4).length(n).out(Floats, 4),
            "gather" => job.floats(77, 1).length(77).indices(n, 77).length(n).out(Floats, 1),
            "stencil5" => job
                .floats(n, 1)
                .value(&[50])
                .value(&[20 * times])
                .out(Floats, 1)
                .shape([4, (20 * times).div_ceil(16)], [16, 16]),
            "horner" => {
                job.value(&Vec::from_iter(fractions(16).chain([21]))).floats(n, 1).length(n).out(Floats, 1)
            }
            "matmul4" => job.floats(n, 16).floats(n, 16).length(n).out(Floats, 16),
            "philox" => job.value(&[11]).value(&[22]).count().out(Integers, 4),
            "chacha8" => job.words(n, 16).length(n).out(Integers, 16),
            "mul256" => job.words(n, 8).words(n, 8).length(n).out(Integers, 16),
            "spmv" => {
                // Rows of 0 to 22 entries.
                let ends =
                    (0..=n as u32).scan(0, |end, row| Some(std::mem::replace(end, *end + row * 7 % 23)));
                let starts = Vec::from_iter(ends);
                let entries = starts[n] as usize;
                job.buffer(starts, &[n + 1])
                    .indices(entries, 300)
                    .floats(entries, 1)
                    .floats(300, 1)
                    .length(n)
                    .out(Floats, 1)
            }
            "mandelbrot" => job.value(&[n.isqrt() as u32 + 1]).value(&[100]).count().out(Rounded, 1),
            "histogram" => job.buffer(scattered(n / 4), &[n]).length(n).view(Integers, 256, &[]),

            "matmul" => job
                .floats(25 * scale * 256, 1)
                .floats(256 * 40, 1)
                .value(&[25 * times])
                .value(&[256])
                .value(&[40])
                .out(Floats, 1),
            "fir" => job.floats(n + 62, 1).floats(63, 1).length(63).count().out(Floats, 1),
            "nearest" => job.floats(n, 4).length(n).floats(50, 4).length(50).out(Rounded, 1),
            "lower_bound" => {
                let sorted = (0..5000).map(|k| 3 * k).collect();
                job.buffer(sorted, &[5000]).length(5000).indices(n, 16_000).length(n).out(Integers, 1)
            }
            "fnv1a" => job.buffer(scattered(25 * n), &[100 * n]).size(100).count().out(Integers, 1),
            "sort8" => job.words(n, 8).length(n).out(Integers, 8),
            "sha1" => job.words(n, 16).length(n).out(Integers, 5),
            "reverse" => job.words(n, 64).length(n).out(Integers, 64),
            "add256" => job.words(n, 8).words(n, 8).length(n).out(Integers, 8),
            "gray" => job.words(n, 1).length(n).out(Integers, 1),
            "advance" => {
                let particles =
                    job.floats(n, 1).length(n).floats(n, 1).floats(n, 1).floats(n, 1).in_a_struct(4);
                particles.float(0.1).out(Floats, 1)
            }
            "blur3x3" => {
                job.floats(n + 82, 1).size(40).value(&Vec::from_iter(fractions(9))).count().out(Floats, 1)
            }
            _ => cooperative(kernel, job, scale),
        }
    }
}

fn cooperative(kernel: &str, job: Job, scale: usize) -> Job {
    let (n, root) = (1000 * scale, scale.isqrt());
    match kernel {
        "dot" => job.floats(20 * n, 1).floats(20 * n, 1).length(20 * n).view(Approximate, 1, &[]),
        "softmax" => {
            let vectors = n.next_multiple_of(256);
            job.floats(vectors, 4).view(Approximate, 4 * vectors, &[vectors])
        }
        "scan" => job.words(n, 1).length(n).out(Integers, 1),
        // Square, since the twin's blocks go over the input and ours over the output.
        "transpose" => {
            let size = 70 * root;
            let job = job
                .floats(size * size, 1)
                .extent([size; 2])
                .cuda_only(&[size as u32])
                .cuda_only(&[size as u32]);
            job.view(Floats, size * size, &[size; 2]).shape([size.div_ceil(32) as u32; 2], [32, 8])
        }
        "sgemm" => {
            let size = 128 * root.isqrt();
            let job = job.floats(size * size, 1).extent([size; 2]).floats(size * size, 1).extent([size; 2]);
            job.cuda_only(&[size as u32])
                .view(Floats, size * size, &[size; 2])
                .shape([size as u32 / 64; 2], [16; 2])
        }
        "nbody" => {
            let bodies = 512 * root;
            let job = job.floats(bodies, 4).cuda_only(&[bodies as u32]).float(0.1);
            job.view(Approximate, 4 * bodies, &[bodies]).shape([bodies as u32 / 256, 1], [256, 1])
        }
        "black_scholes" => {
            let positive = |job: Job| job.random(n, 1, |rng| (1.0 + 9.0 * rng.f32()).to_bits());
            positive(positive(positive(job))).length(n).float(0.02).float(0.3).out(Approximate, 1)
        }
        "hgemm" => {
            let (rows, columns, pairs) = (32 * root, 128 * root, 128);
            // Two halves from 0.5 to 1, of either sign.
            let halves = |job: Job, height| {
                job.random(pairs * height, 1, |rng| rng.u32(..) & 0x83ff_83ff | 0x3800_3800)
                    .extent([pairs, height])
            };
            let job = halves(halves(job, rows), columns)
                .cuda_only(&[columns as u32])
                .cuda_only(&[2 * pairs as u32]);
            let grid = [columns as u32 / 64, rows as u32 / 16];
            job.view(Floats, rows * columns, &[columns, rows]).shape(grid, [256, 1])
        }
        _ => unreachable!("`{kernel}` is in no set"),
    }
}

/// Words whose bytes take all values, for a slice of bytes.
fn scattered(count: usize) -> Vec<u32> {
    (0..count as u32).map(|k| k.wrapping_mul(0x9e37_79b9)).collect()
}
