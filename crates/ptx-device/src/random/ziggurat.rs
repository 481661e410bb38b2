//! Normal and exponential variates by the ziggurat method of Marsaglia and Tsang.
//!
//! The area under the density is covered by 256 layers of equal area. A draw picks a layer and a point
//! along it, and 98 times in 100 that point is surely under the curve. The layer and the point come from
//! different bits. The tables are worked out at compile time.

use core::f64::consts::LN_2;

use rand_core::Rng;

use super::{Random, Variate};
use crate::math::Float;

const LAYERS: usize = 256;

/// Layer `i` is `widths[i]` wide, and reaches from `heights[i]` up to `heights[i + 1]`. Layer 0 also
/// stands for the tail, which starts at `widths[1]`.
struct Table<F> {
    widths: [F; LAYERS + 1],
    heights: [F; LAYERS + 1],
}

/// The density is `exp(-x * x / 2)` or `exp(-x)`. `area` is that of a layer.
const fn table(is_normal: bool, tail_start: f64, height_at_tail: f64, area: f64) -> Table<f64> {
    let (mut widths, mut heights) = ([0.0; LAYERS + 1], [1.0; LAYERS + 1]);
    (widths[0], widths[1]) = (area / height_at_tail, tail_start);
    (heights[0], heights[1]) = (0.0, height_at_tail);
    let mut layer = 2;
    while layer < LAYERS {
        heights[layer] = heights[layer - 1] + area / widths[layer - 1];
        let exponent = -ln(heights[layer]);
        widths[layer] = if is_normal { sqrt(2.0 * exponent) } else { exponent };
        layer += 1;
    }
    Table { widths, heights }
}

const NORMAL: Table<f64> =
    table(true, 3.654_152_885_361_009, 1.260_285_930_498_598e-3, 4.928_673_233_974_658e-3);
const EXPONENTIAL: Table<f64> =
    table(false, 7.697_117_470_131_05, 4.541_343_538_414_966e-4, 3.949_659_822_581_556e-3);

/// For `x` between 0 and 1.
const fn ln(mut x: f64) -> f64 {
    let mut sum = 0.0;
    while x < 0.7 {
        (x, sum) = (2.0 * x, sum - LN_2);
    }
    let ratio = (x - 1.0) / (x + 1.0);
    let (mut power, mut odd) = (2.0 * ratio, 1.0);
    while odd < 24.0 {
        (sum, power, odd) = (sum + power / odd, power * ratio * ratio, odd + 2.0);
    }
    sum
}

/// For `x` between 0.01 and 16.
const fn sqrt(x: f64) -> f64 {
    let (mut root, mut steps) = (1.0, 0);
    while steps < 10 {
        (root, steps) = (0.5 * (root + x / root), steps + 1);
    }
    root
}

macro_rules! variates {
    ($($float:ident $next:ident),*) => {$(
        const _: () = {
            const fn rounded(exact: Table<f64>) -> Table<$float> {
                let mut table = Table { widths: [0.0; LAYERS + 1], heights: [0.0; LAYERS + 1] };
                let mut layer = 0;
                while layer <= LAYERS {
                    table.widths[layer] = exact.widths[layer] as $float;
                    table.heights[layer] = exact.heights[layer] as $float;
                    layer += 1;
                }
                table
            }

            /// A layer, a distance along it, and a spare bit.
            #[inline(always)]
            fn point(table: &Table<$float>, rng: &mut impl Rng) -> (usize, $float, bool) {
                const FRACTION_BITS: u32 = $float::MANTISSA_DIGITS - 1;
                let bits = rng.$next();
                let layer = bits as usize % LAYERS;
                let fraction = (bits >> (8 * size_of::<$float>() as u32 - FRACTION_BITS)) as $float * $float::EPSILON;
                (layer, fraction * table.widths[layer], bits >> LAYERS.ilog2() & 1 == 1)
            }

            #[inline(always)]
            fn height_in(table: &Table<$float>, layer: usize, fraction: $float) -> $float {
                table.heights[layer] + fraction * (table.heights[layer + 1] - table.heights[layer])
            }

            impl Variate for $float {
                #[inline]
                fn normal(rng: &mut impl Rng) -> Self {
                    static TABLE: Table<$float> = rounded(NORMAL);
                    loop {
                        let (layer, x, is_negative) = point(&TABLE, rng);
                        let signed = |x: Self| if is_negative { -x } else { x };
                        if x < TABLE.widths[layer + 1] {
                            return signed(x);
                        }
                        if layer == 0 {
                            return signed(normal_tail(TABLE.widths[1], rng));
                        }
                        if height_in(&TABLE, layer, Self::draw(rng)) < Float::exp(-0.5 * x * x) {
                            return signed(x);
                        }
                    }
                }

                #[inline]
                fn exponential(rng: &mut impl Rng) -> Self {
                    static TABLE: Table<$float> = rounded(EXPONENTIAL);
                    // The distribution is memoryless, so the tail is a shifted copy of the whole.
                    let mut start = 0.0;
                    loop {
                        let (layer, x, _) = point(&TABLE, rng);
                        if x < TABLE.widths[layer + 1] {
                            return start + x;
                        }
                        if layer == 0 {
                            start += TABLE.widths[1];
                        } else if height_in(&TABLE, layer, Self::draw(rng)) < Float::exp(-x) {
                            return start + x;
                        }
                    }
                }
            }

            #[inline(always)]
            fn normal_tail(start: $float, rng: &mut impl Rng) -> $float {
                loop {
                    let beyond = -Float::ln(1.0 - $float::draw(rng)) / start;
                    if $float::draw(rng) < Float::exp(-0.5 * beyond * beyond) {
                        return start + beyond;
                    }
                }
            }
        };
    )*};
}

variates!(f32 next_u32, f64 next_u64);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_layer_has_the_same_area_and_meets_the_density() {
        let (normal, exponential): (fn(f64) -> f64, _) = (|x| (-0.5 * x * x).exp(), |x: f64| (-x).exp());
        for (Table { widths, heights }, density) in [(NORMAL, normal), (EXPONENTIAL, exponential)] {
            let area = |layer: usize| widths[layer] * (heights[layer + 1] - heights[layer]);
            for layer in 1..LAYERS {
                assert!((area(layer) / area(0) - 1.0).abs() < 1e-9, "layer {layer}");
                assert!((heights[layer] / density(widths[layer]) - 1.0).abs() < 1e-12, "layer {layer}");
            }
        }
    }
}
