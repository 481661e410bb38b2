//! Orders that a radix sort can follow.

use core::cmp::Reverse;

use ptx_device::half::{bf16, f16};

/// A value whose order is that of an unsigned integer.
///
/// Floats are in the order of `total_cmp`, and pairs in that of `Ord`. `Reverse` turns an order round.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no key for a radix sort",
    note = "give a number or a pair of them by a `_by_key` method, or a comparison by a `_by` method"
)]
pub trait Key: Copy {
    /// How many of the integer's low bits are used: at most 128.
    const BITS: u32;

    /// The integer.
    fn rank(self) -> u128;
}

macro_rules! keys {
    ($($ty:ty: $bits:expr, |$value:ident| $rank:expr;)*) => {$(
        impl Key for $ty {
            const BITS: u32 = $bits;

            #[inline(always)]
            fn rank(self) -> u128 {
                let $value = self;
                ($rank) as u128
            }
        }
    )*};
}

macro_rules! integers {
    ($($unsigned:ty, $signed:ty;)*) => {keys! {$(
        $unsigned: Self::BITS, |value| value;
        $signed: Self::BITS, |value| (value ^ Self::MIN).cast_unsigned();
    )*}};
}

macro_rules! floats {
    ($($float:ty: $signed:ty;)*) => {keys! {$(
        // A negative number has all its bits flipped, and any other its sign.
        $float: <$signed>::BITS, |value| {
            let bits = value.to_bits().cast_signed();
            (bits ^ (bits >> (<$signed>::BITS - 1) | <$signed>::MIN)).cast_unsigned()
        };
    )*}};
}

integers!(u8, i8; u16, i16; u32, i32; u64, i64; u128, i128; usize, isize;);
floats!(f16: i16; bf16: i16; f32: i32; f64: i64;);
keys!(bool: 1, |value| value; char: 21, |value| value;);

impl<K: Key> Key for Reverse<K> {
    const BITS: u32 = K::BITS;

    #[inline(always)]
    fn rank(self) -> u128 {
        self.0.rank() ^ const { u128::MAX.unbounded_shr(128 - K::BITS) }
    }
}

impl<A: Key, B: Key> Key for (A, B) {
    const BITS: u32 = A::BITS + B::BITS;

    #[inline(always)]
    fn rank(self) -> u128 {
        self.0.rank().unbounded_shl(B::BITS) | self.1.rank()
    }
}

/// How many values a digit can have.
pub(crate) const RADIX: usize = 256;

/// How many digits a key has.
pub(crate) const fn digits<K: Key>() -> usize {
    const { assert!(0 < K::BITS && K::BITS <= 128, "a key has from 1 to 128 bits") };
    K::BITS.div_ceil(u8::BITS) as usize
}

/// A digit, counted from the least significant. The shift is as narrow as the key.
#[inline(always)]
pub(crate) fn digit<K: Key>(key: K, place: u32) -> usize {
    let (rank, shift) = (key.rank(), place * u8::BITS);
    usize::from(match K::BITS {
        ..=32 => (rank as u32).wrapping_shr(shift) as u8,
        33..=64 => (rank as u64).wrapping_shr(shift) as u8,
        _ => rank.wrapping_shr(shift) as u8,
    })
}
