//! The arguments of each kernel, as in its set's `cases.py`, but at sizes that fill an H100 and overflow its L2 cache.

use std::mem::replace;
use std::path::{Path, PathBuf};

use everyday::{Adam, Four};
use ptx_bench::Result;

use crate::bench::Bench;
use crate::twin::Times;
use crate::values::Agreement;

type Case = fn(&Bench<'_>) -> Result<Times>;

pub struct Set {
    pub name: &'static str,
    /// From the root of the checkout.
    pub twins: &'static str,
    pub cases: &'static [(&'static str, Case)],
}

impl Set {
    pub fn cubin(&self, folder: &Path, fmad: bool) -> PathBuf {
        folder.join(format!("{}{}.cubin", self.name, if fmad { "-fmad" } else { "" }))
    }
}

macro_rules! cases {
    ($($kernel:ident),*) => { &[$((stringify!($kernel), $kernel)),*] };
}

pub const SETS: [Set; 2] = [
    Set {
        name: "everyday",
        twins: "bench/everyday/twins.cu",
        cases: cases![
            triad, dot, gesummv, conv2d, hotspot, bfs, lavamd, layernorm, gelu, adamw, encoder, lbm
        ],
    },
    Set { name: "stream", twins: "bench/everyday/stream/twins.cu", cases: cases![saxpy, copy, mul, add] },
];

/// BabelStream's default: 256 MiB for each array of doubles.
const DOUBLES: usize = 1 << 25;
const FLOATS: usize = 2 * DOUBLES;
const FEW: usize = 1000;

fn saxpy(bench: &Bench<'_>) -> Result<Times> {
    let n = bench.size(FLOATS, FEW);
    let (x, mut y) = (bench.fractions(n)?, bench.fractions(n)?);
    let twin = bench.twin(n).value(1.5f32).reads(&x).updates(&y).int(n).streaming();
    twin.against(|queue| stream::saxpy(1.5, &x, &mut y).launch(queue, n))
}

fn copy(bench: &Bench<'_>) -> Result<Times> {
    let n = bench.size(DOUBLES, FEW);
    let (a, mut c) = (bench.doubles(n)?, bench.zeros::<f64>(n)?);
    let twin = bench.twin(n).reads(&a).writes(&c).int(n).streaming();
    twin.against(|queue| stream::copy(&a, &mut c).launch(queue, n))
}

fn mul(bench: &Bench<'_>) -> Result<Times> {
    let n = bench.size(DOUBLES, FEW);
    let (c, mut b) = (bench.doubles(n)?, bench.zeros::<f64>(n)?);
    let twin = bench.twin(n).reads(&c).value(0.4f64).writes(&b).int(n).streaming();
    twin.against(|queue| stream::mul(&c, 0.4, &mut b).launch(queue, n))
}

fn add(bench: &Bench<'_>) -> Result<Times> {
    let n = bench.size(DOUBLES, FEW);
    let (a, b, mut c) = (bench.doubles(n)?, bench.doubles(n)?, bench.zeros::<f64>(n)?);
    let twin = bench.twin(n).reads(&a).reads(&b).writes(&c).int(n).streaming();
    twin.against(|queue| stream::add(&a, &b, &mut c).launch(queue, n))
}

fn triad(bench: &Bench<'_>) -> Result<Times> {
    let n = bench.size(DOUBLES, FEW);
    let (b, c, mut a) = (bench.doubles(n)?, bench.doubles(n)?, bench.zeros::<f64>(n)?);
    let twin = bench.twin(n).reads(&b).reads(&c).value(0.4f64).writes(&a).int(n).streaming();
    twin.against(|queue| everyday::triad(&b, &c, 0.4, &mut a).launch(queue, n))
}

fn dot(bench: &Bench<'_>) -> Result<Times> {
    let n = bench.size(DOUBLES, 16 * FEW);
    let (a, b, mut total) = (bench.doubles(n)?, bench.doubles(n)?, bench.zeros::<f64>(1)?);
    let twin = bench.twin(n / 32).reads(&a).reads(&b).updates(&total).int(n).streaming();
    twin.within(Agreement::Doubles(1e-12))
        .against(|queue| everyday::dot(&a, &b, &mut total).launch(queue, n / 32))
}

/// With a thread for each row, no matrix that fits has enough of them to fill the device.
fn gesummv(bench: &Bench<'_>) -> Result<Times> {
    let n = bench.size(1 << 14, 40);
    let (a, b) = (bench.fractions(n * n)?, bench.fractions(n * n)?);
    let (x, mut y) = (bench.fractions(n)?, bench.zeros::<f32>(n)?);
    let twin = bench.twin(n).value(1.5f32).value(1.2f32).reads(&a).reads(&b).reads(&x).writes(&y).int(n);
    twin.against(|queue| everyday::gesummv(1.5, 1.2, &a, &b, &x, &mut y).launch(queue, n))
}

fn conv2d(bench: &Bench<'_>) -> Result<Times> {
    let ([w, h], k) = (bench.size([8192, 4096], [40, 12]), 7);
    let (image, filter, mut out) =
        (bench.fractions(w * h)?, bench.fractions(k * k)?, bench.zeros::<f32>(w * h)?);
    let twin = bench.twin_2d([w, h]).reads(&image).reads(&filter).int(k).writes(&out).int(w).int(h);
    twin.against(|queue| {
        everyday::conv2d(&image, &filter, k as i32, (&mut out, [w, h])).launch(queue, [w, h])
    })
}

fn hotspot(bench: &Bench<'_>) -> Result<Times> {
    let [w, h] = bench.size([8192, 8192], [40, 20]);
    let (temp, power) = (bench.floats(w * h, 300.0, 350.0)?, bench.fractions(w * h)?);
    let ([step, rx, ry, rz], mut out) = ([0.01f32, 0.1, 0.2, 0.3], bench.zeros::<f32>(w * h)?);
    let twin = bench.twin_2d([w, h]).reads(&temp).reads(&power).value(step).value(rx).value(ry).value(rz);
    twin.writes(&out).int(w).int(h).against(|queue| {
        everyday::hotspot(&temp, &power, step, rx, ry, rz, (&mut out, [w, h])).launch(queue, [w, h])
    })
}

fn bfs(bench: &Bench<'_>) -> Result<Times> {
    let (n, level, mut end) = (bench.size(1 << 23, FEW), 3u32, 0);
    let starts = bench.random(n + 1, |rng| {
        let next = end + rng.u32(4..=8);
        replace(&mut end, next)
    })?;
    let (edges, visited) = (bench.indices(end as usize, n)?, bench.random(n, |rng| rng.u8(..2))?);
    let (mut cost, mut next) = (bench.zeros::<u32>(n)?, bench.zeros::<u8>(n)?);
    let mut frontier = bench.random(n, |rng| u8::from(rng.f32() < 0.95))?;
    let twin = bench.twin(n).reads(&starts).reads(&edges).reads(&visited).value(level);
    twin.writes(&cost).writes(&next).updates(&frontier).int(n).against(|queue| {
        everyday::bfs(&starts, &edges, &visited, level, &mut cost, &mut next, &mut frontier).launch(queue, n)
    })
}

fn lavamd(bench: &Bench<'_>) -> Result<Times> {
    let [boxes, per_box, near] = bench.size([1 << 14, 100, 4], [8, 10, 2]);
    let n = boxes * per_box;
    let r = bench.random(n, |rng| Four { v: rng.f32(), x: rng.f32(), y: rng.f32(), z: rng.f32() })?;
    let (q, neighbours) = (bench.fractions(n)?, bench.indices(boxes * near, boxes)?);
    let mut force = bench.random(n, |_| Four { v: 0.0, x: 0.0, y: 0.0, z: 0.0 })?;
    let twin = bench.twin(n).reads(&r).reads(&q).reads(&neighbours).int(per_box).int(near).value(0.5f32);
    twin.writes(&force).int(n).against(|queue| {
        everyday::lavamd(&r, &q, &neighbours, per_box, near, 0.5, &mut force).launch(queue, n)
    })
}

fn layernorm(bench: &Bench<'_>) -> Result<Times> {
    let (c, rows) = (768, bench.size(1 << 16, 2));
    let (input, mut out) = (bench.fractions(c * rows)?, bench.zeros::<f32>(c * rows)?);
    let (weight, bias) = (bench.fractions(c)?, bench.fractions(c)?);
    let twin = bench.twin(256 * rows).reads(&input).reads(&weight).reads(&bias).writes(&out).int(c);
    twin.within(Agreement::Floats(1e-5)).against(|queue| {
        everyday::layernorm(&input, &weight, &bias, (&mut out, [c, rows])).launch(queue, 256 * rows)
    })
}

fn gelu(bench: &Bench<'_>) -> Result<Times> {
    let n = bench.size(FLOATS, FEW);
    let (input, mut out) = (bench.floats(n, -3.0, 3.0)?, bench.zeros::<f32>(n)?);
    let twin = bench.twin(n).reads(&input).writes(&out).int(n).streaming();
    twin.against(|queue| everyday::gelu(&input, &mut out).launch(queue, n))
}

fn adamw(bench: &Bench<'_>) -> Result<Times> {
    // This leaves a tail for any block and any vector.
    let n = bench.size(FLOATS / 2, FEW) + 3;
    let o = Adam {
        rate: 1e-3,
        beta1: 0.9,
        beta2: 0.999,
        correction1: 0.5,
        correction2: 0.1,
        eps: 1e-8,
        decay: 0.01,
    };
    let signed = || bench.floats(n, -1.0, 1.0);
    let (grads, mut p, mut m, mut v) = (signed()?, signed()?, signed()?, bench.fractions(n)?);
    let twin = bench.twin(n).reads(&grads).value(o).updates(&p).updates(&m).updates(&v).int(n).streaming();
    twin.against(|queue| everyday::adamw(&grads, o, &mut p, &mut m, &mut v).launch(queue, n))
}

fn encoder(bench: &Bench<'_>) -> Result<Times> {
    // GPT-2's sizes.
    let [batch, t, c, vocabulary] = bench.size([64, 1024, 768, 50_257], [2, 8, 48, 100]);
    let (n, tokens) = (batch * t * c, bench.indices(batch * t, vocabulary)?);
    let (wte, wpe, mut out) =
        (bench.fractions(vocabulary * c)?, bench.fractions(t * c)?, bench.zeros::<f32>(n)?);
    let twin = bench.twin(n).reads(&tokens).reads(&wte).reads(&wpe).int(t).int(c).writes(&out).int(n);
    twin.against(|queue| everyday::encoder(&tokens, &wte, &wpe, t, c, &mut out).launch(queue, n))
}

fn lbm(bench: &Bench<'_>) -> Result<Times> {
    let [w, h] = bench.size([4096, 2048], [40, 12]);
    let (src, mut dst) = (bench.floats(9 * w * h, 0.05, 0.2)?, bench.zeros::<f32>(9 * w * h)?);
    let twin = bench.twin_2d([w, h]).reads(&src).value(1.7f32).writes(&dst).int(w).int(h);
    twin.against(|queue| everyday::lbm(&src, 1.7, (&mut dst, [w, h, 9])).launch(queue, [w, h]))
}
