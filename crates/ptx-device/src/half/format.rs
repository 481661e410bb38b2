//! Sixteen-bit floats in software, for the host, for constants, and where a GPU lacks an instruction.

/// A 16-bit IEEE 754 format, by the width of its fraction.
#[derive(Clone, Copy)]
pub(super) struct Format {
    fraction: u32,
}

pub(super) const SIGN: u16 = 0x8000;
/// The canonical NaN, which the hardware returns for any NaN.
const NAN: u16 = 0x7fff;

const fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

impl Format {
    pub(super) const HALF: Self = Self { fraction: 10 };
    pub(super) const BFLOAT: Self = Self { fraction: 7 };

    pub(super) const fn infinity(self) -> u16 {
        !SIGN >> self.fraction << self.fraction
    }

    const fn bias(self) -> i32 {
        (self.infinity() >> self.fraction >> 1) as i32
    }

    #[inline]
    pub(super) const fn widen(self, bits: u16) -> f64 {
        let magnitude = bits & !SIGN;
        let exponent = if magnitude >> self.fraction == 0 { 1 } else { magnitude >> self.fraction };
        let units = magnitude - ((exponent - 1) << self.fraction);
        let value = match magnitude.checked_sub(self.infinity()) {
            None => units as f64 * power_of_two(exponent as i32 - self.bias() - self.fraction as i32),
            Some(0) => f64::INFINITY,
            Some(_) => f64::NAN,
        };
        if bits & SIGN == 0 { value } else { -value }
    }

    /// Rounds to the nearest value, and a tie to the even one.
    #[inline]
    pub(super) const fn narrow(self, value: f64) -> u16 {
        if value.is_nan() {
            return NAN;
        }
        let sign = if value.is_sign_negative() { SIGN } else { 0 };
        let exponent = (value.abs().to_bits() >> 52) as i32 - 1023;
        if exponent > self.bias() {
            return sign | self.infinity();
        }
        let exponent = if exponent < 1 - self.bias() { 1 - self.bias() } else { exponent };
        // One ulp of the sum is one of this format's, so the addition rounds, and its low bits count those ulps.
        let shifter = power_of_two(exponent - self.fraction as i32 + 52);
        let units = ((value.abs() + shifter).to_bits() - shifter.to_bits()) as u16;
        sign | ((((exponent + self.bias() - 1) as u16) << self.fraction) + units)
    }

    /// `a * b + c`, rounded once.
    #[inline]
    pub(super) fn mul_add(self, a: u16, b: u16, c: u16) -> u16 {
        let (product, addend) = (self.widen(a) * self.widen(b), self.widen(c));
        let sum = product + addend;
        let from_addend = sum - product;
        let error = (product - (sum - from_addend)) + (addend - from_addend);
        // `error` is exact, by Knuth's 2Sum. Rounding the sum to odd avoids double rounding.
        let bits = match sum.to_bits() {
            bits if !sum.is_finite() || error == 0.0 || bits % 2 == 1 => bits,
            bits if (error > 0.0) == (sum > 0.0) => bits + 1,
            bits => bits - 1,
        };
        self.narrow(f64::from_bits(bits))
    }
}
