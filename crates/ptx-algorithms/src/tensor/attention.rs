//! The forward pass of attention, as in FlashAttention: the scores never leave the registers.
//!
//! A block takes 128 queries of one head, and the keys and values come through its pipeline. Each row keeps its greatest
//! score so far, and scales down what it has summed whenever that grows. While one consumer takes exponentials, the
//! other has the tensor cores.

use core::f32::consts::LOG2_E;

use ptx_device::PlainCell;
use ptx_device::half::{bf16, bf16x2};
use ptx_device::math::fast;
use ptx_device::matrix::{A, Accumulator};
use ptx_device::pipeline::{Consumer, Held, Pipeline, Sums, Swizzled, TensorMap};
use ptx_device::prelude::*;
use ptx_host::Shape;
use ptx_host::cudarc::driver::DevicePtr;

use super::padding::is_aligned;
use super::store::store;
use super::{expect, product};
use crate::Sequence;
use crate::job::{Length, refuse};
use crate::queue::Plan;

/// The queries of a block, and the keys of a step.
const TILE: usize = 128;

type Keys<const HEAD: usize> = Swizzled<bf16, TILE, HEAD, true>;
type Values<const HEAD: usize> = Swizzled<bf16, HEAD, TILE>;
type Step<const HEAD: usize> = (Keys<HEAD>, Values<HEAD>);

/// The sizes of an [`attention`].
#[derive(Clone, Copy, Debug)]
pub struct Attention {
    /// The heads of all sequences in the batch.
    pub heads: usize,
    /// The rows of `q` for each head.
    pub queries: usize,
    /// The rows of `k` and of `v` for each head.
    pub keys: usize,
    /// Whether a query sees only the keys up to its own. The last query's is the last key, as after a cached prefix.
    pub causal: bool,
}

#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
struct Problem {
    queries: u32,
    keys: u32,
    /// How many keys the first query sees, which may be negative. Each later one sees one more.
    reach: i64,
    /// Turns a score into an exponent of two.
    scale: f32,
}

impl Problem {
    #[inline(always)]
    fn visible(self, query: usize) -> u32 {
        (self.reach + query as i64).clamp(0, self.keys.into()) as u32
    }
}

/// # Safety
///
/// `q` and `output` have `HEAD` elements for each query of each head, and `q` is aligned to 4 bytes. There is a block for
/// each tile of each head.
#[kernel(block = 384, dimensions = 1, min_blocks = 1)]
unsafe fn attend<const HEAD: usize>(
    pipeline: Pipeline<Step<HEAD>, 3>,
    q: &[bf16],
    k: TensorMap<Keys<HEAD>>,
    v: TensorMap<Values<HEAD>>,
    output: &[PlainCell<bf16>],
    problem: Problem,
) {
    let (queries, block) = (problem.queries as usize, thread::block_index() as u32);
    let tiles = problem.queries.div_ceil(TILE as u32).max(1);
    // A head's last tiles, which see the most keys, start first.
    let (head, top) = ((block / tiles) as usize, (tiles - 1 - block % tiles) as usize * TILE);
    let steps = problem.visible(top + TILE - 1).div_ceil(TILE as u32);
    let own = head * queries * HEAD..(head + 1) * queries * HEAD;
    // SAFETY: the steps depend on the block alone, and the caller answers for the buffers.
    unsafe {
        pipeline.run(
            |producer| {
                for key in (0..steps as usize).map(|step| step * TILE) {
                    producer.fill((k.at([key, 0, head]), v.at([0, key, head])));
                }
            },
            |consumer| {
                let (rows, words) = (top + consumer.first_row(), q.as_ptr().add(own.start).cast::<bf16x2>());
                let word = |[x, y]: [usize; 2]| *words.add((rows + y).min(queries - 1) * HEAD / 2 + x);
                let q = Held::from_fn(|column| A::from_fn(|[x, y]| word([column / 2 + x, y])));
                let sums = weigh_values(consumer, &q, problem, (rows, steps));
                store(sums, (output.get_unchecked(own), [HEAD, queries]), [0, rows], |_, sum| {
                    bf16::from_f32(sum)
                });
            },
        );
    }
}

#[inline(always)]
fn combine(a: Accumulator<f32>, b: Accumulator<f32>, op: impl Fn(f32, f32) -> f32) -> Accumulator<f32> {
    a.zip(b).map(|_, (a, b)| op(a, b))
}

/// The results of the warp's 16 queries, from `rows` on.
#[inline(always)]
fn weigh_values<const HEAD: usize>(
    consumer: &mut Consumer<Step<HEAD>>,
    q: &Held<bf16, HEAD>,
    problem: Problem,
    (rows, steps): (usize, u32),
) -> Sums<f32, HEAD> {
    let (mut sums, mut total) = (Sums::default(), Accumulator::<f32>::default());
    // It is finite, so that a row which has seen no key takes no difference of infinities.
    let mut top = total.map(|_, _| f32::MIN);
    let visible = total.map(|[x, y], _| problem.visible(rows + y) as i32 - x as i32);
    for first_key in (0..steps).map(|step| step * TILE as u32) {
        consumer.read(|(keys, values)| {
            let mut scores = Sums::<f32, TILE>::default();
            scores.add_product(q, keys);
            if first_key + TILE as u32 > problem.visible(rows) {
                scores.update(|column, group| {
                    let key = (first_key as usize + column) as i32;
                    group
                        .zip(visible)
                        .map(|_, (score, end)| if key < end { score } else { f32::NEG_INFINITY })
                });
            }
            let mut greatest = scores[0];
            scores.update(|_, group| {
                greatest = combine(greatest, group, f32::max);
                group
            });
            let greatest =
                combine(greatest.reduce_rows(f32::max), top, |new, old| (new * problem.scale).max(old));
            let shrink =
                combine(core::mem::replace(&mut top, greatest), greatest, |old, new| fast::exp2(old - new));
            total = combine(total, shrink, |total, shrink| total * shrink);
            // `top` is a rounded product, and the fused one below is not. The weights have their difference in common,
            // but for a huge score it would take them out of range.
            let mut scale = problem.scale;
            if warp::any(top.elements().iter().any(|(_, top)| top.abs() > (1 << 24) as f32)) {
                scores.update(|_, group| group.map(|_, score| score * scale));
                scale = 1.0;
            }
            scores.update(|_, group| {
                let weights = combine(group, top, |score, top| fast::exp2(score.mul_add(scale, -top)));
                total = combine(total, weights, |total, weight| total + weight);
                weights
            });
            sums.update(|_, group| combine(group, shrink, |sum, shrink| sum * shrink));
            let weights = Held::from_fn(|column| {
                A::from_accumulators([0, 1].map(|half| scores[column / 8 + half].to_bf16()))
            });
            sums.add_product(&weights, values);
        });
    }
    let share = total
        .reduce_rows(|a, b| a + b)
        .map(|_, total| if total == 0.0 { 0.0 } else { fast::div(1.0, total) });
    sums.update(|_, group| combine(group, share, |sum, share| sum * share));
    sums
}

/// `softmax(q kᵀ / √HEAD) v` for each head. `HEAD` is 64 or 128. It needs sm_80, and is fastest on sm_90a.
///
/// The buffers hold one head after another, in rows of `HEAD` elements, and are aligned to 16 bytes. The result is laid
/// out as `q` is. A query that sees no key gives zeros. A value that is not finite also spoils queries that the mask
/// hides it from, and the sum of a column of `v` must fit `f32`.
#[doc(alias = "scaled_dot_product_attention", alias = "flash_attention")]
pub fn attention<'a, const HEAD: usize>(
    q: &'a dyn DevicePtr<bf16>,
    k: &'a dyn DevicePtr<bf16>,
    v: &'a dyn DevicePtr<bf16>,
    Attention { heads, queries, keys, causal }: Attention,
) -> Sequence<'a, bf16> {
    const { assert!(matches!(HEAD, 64 | 128), "attention takes heads of 64 or 128") };
    Sequence::new("attention", Length::of(q.len()), None, move |on, _, output| {
        for (name, buffer, rows) in [("q", q, queries), ("k", k, keys), ("v", v, keys)] {
            expect("attention", name, buffer.len(), &[heads, rows, HEAD])?;
            if rows > 1 << 30 || !(buffer.is_empty() || is_aligned(buffer)) {
                let why = "it must be aligned to 16 bytes, and have at most 2^30 rows for each head";
                return Err(refuse("attention", name, why.to_owned()));
            }
        }
        if keys == 0 && !q.is_empty() {
            return Err(refuse("attention", "k", "there must be at least one key".to_owned()));
        }
        let reach = keys as i64 - if causal { queries as i64 - 1 } else { 0 };
        let problem = Problem {
            queries: queries as u32,
            keys: keys as u32,
            reach,
            scale: LOG2_E / (HEAD as f32).sqrt(),
        };
        let [k, v] = [k, v].map(|buffer| (buffer, [HEAD, keys, heads], 0..HEAD));
        on.with(Plan::default(), |mut steps| match product(&[heads, queries.div_ceil(TILE)]) {
            0 => Ok(()),
            blocks => {
                // SAFETY: the lengths and the alignment were checked above, and the job has compared the output's.
                steps.launch(unsafe { attend::<HEAD>((), q, k, v, output, problem) }, Shape::grid(blocks))
            }
        })
    })
}
