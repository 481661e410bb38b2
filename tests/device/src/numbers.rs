use ptx_device::half::{bf16, bf16x2, f16, f16x2};
use ptx_device::math::{self, fast};
use ptx_device::prelude::*;

/// Those that must give the host's bits.
pub fn exact<T: Float>(x: T, y: T) -> [T; 11] {
    let rounded = [x.floor(), x.ceil(), x.round(), x.round_ties_even(), x.trunc(), x.fract()];
    let [a, b, c, d, e, f] = rounded;
    [a, b, c, d, e, f, y.sqrt(), x.mul_add(y, x), x.div_euclid(y), x.rem_euclid(y), x.powi(-3)]
}

/// For `x` between 0 and 1, and `y` above 1.
#[rustfmt::skip]
pub fn approximate<T: Float>(x: T, y: T) -> [T; 32] {
    [
        y.powf(x), y.cbrt(), x.hypot(y), y.exp(), y.exp2(), x.exp_m1(), y.ln(), y.log2(), y.log10(), x.ln_1p(),
        y.sin(), y.cos(), x.tan(), x.asin(), x.acos(), y.atan(), x.atan2(y), y.sinh(), y.cosh(), x.tanh(),
        y.asinh(), y.acosh(), x.atanh(), x.log(y), y.sin_cos().0, y.sin_cos().1,
        math::erf(x), math::erfc(y), math::gamma(y), math::ln_gamma(x), math::rsqrt(x), math::rsqrt(y),
    ]
}

#[rustfmt::skip]
pub fn hardware(x: f32, y: f32) -> [f32; 12] {
    use fast::*;
    [exp(y), exp2(y), ln(y), log2(y), powf(y, x), sin(x), cos(x), tanh(x), div(x, y), recip(y), sqrt(y), rsqrt(y)]
}

#[kernel(instances(<f32>, <f64>))]
pub fn evaluate<T: Float + DeviceCopy>(operands: &[[T; 3]], output: Elements<([T; 11], [T; 32])>) {
    for (i, element) in output {
        let [any, fraction, large] = operands[i];
        *element = (exact(any, large), approximate(fraction, large));
    }
}

#[kernel]
pub fn evaluate_fast(operands: &[[f32; 3]], output: Elements<[f32; 12]>) {
    for (i, element) in output {
        *element = hardware(operands[i][1], operands[i][2]);
    }
}

macro_rules! halves {
    ($($operations:ident $kernel:ident $one:ident $pair:ident;)*) => {$(
        /// The operations on numbers, then the same on pairs, whose two halves go side by side.
        pub fn $operations([a, b, c]: [$one; 3], wide: f32) -> ([$one; 10], [$pair; 9]) {
            let [x, y, z] = [[a, b], [b, c], [c, a]].map($pair::new);
            let converted = $one::from_f32(wide);
            (
                [a + b, a - b, a * b, a / b, a.mul_add(b, c), a.min(b), a.max(b), -a, a.abs(), converted],
                [x + y, x - y, x * y, x / y, x.mul_add(y, z), x.min(y), x.max(y), -x, x.abs()],
            )
        }

        #[kernel]
        pub fn $kernel(operands: &[([$one; 3], f32)], output: Elements<(([$one; 10], [$pair; 9]), f32)>) {
            for (i, element) in output {
                let (halves, wide) = operands[i];
                *element = ($operations(halves, wide), halves[0].to_f32());
            }
        }
    )*};
}

halves! {
    f16_operations evaluate_f16 f16 f16x2;
    bf16_operations evaluate_bf16 bf16 bf16x2;
}

pub fn byte_sums(a: [u8; 4], b: [u8; 4], sum: i32) -> [i32; 4] {
    use ptx_device::math::dp4a;
    let (signed_a, signed_b) = (a.map(u8::cast_signed), b.map(u8::cast_signed));
    [dp4a(a, b, sum), dp4a(signed_a, b, sum), dp4a(a, signed_b, sum), dp4a(signed_a, signed_b, sum)]
}

#[kernel]
pub fn byte_sums_of(inputs: &[([u8; 4], [u8; 4], i32)], output: Elements<[i32; 4]>) {
    for (i, output) in output {
        *output = byte_sums(inputs[i].0, inputs[i].1, inputs[i].2);
    }
}
