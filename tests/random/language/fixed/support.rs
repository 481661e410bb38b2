use core::cell::Cell;
use core::cmp::Ordering;
use core::convert::Infallible;
use core::hint::black_box;
use core::num::NonZero;

/// Where one thread of a program gets its inputs, and leaves what it has seen.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Probe<'a> {
    input: &'a [u64; WORDS],
    seen: &'a [Cell<u64>; SITES],
}

impl Probe<'_> {
    fn see(self, site: usize, value: impl Digest) {
        self.seen[site].set(mix(self.seen[site].get(), value.digest()));
    }
}

/// One-to-one in each argument, so a single wrong word always shows.
fn mix(state: u64, word: u64) -> u64 {
    (state ^ state >> 29) * 0x9e37_79b9_7f4a_7c15 + word + 1
}

/// Sums up all that Rust defines of a value: no padding, no address, and of a NaN only that it is one.
trait Digest: Copy {
    fn digest(self) -> u64;
}

macro_rules! digest_as {
    ($($ty:ty),* => |$value:ident| $word:expr) => {
        $(impl Digest for $ty {
            fn digest(self) -> u64 {
                let $value = self;
                $word
            }
        })*
    };
}
digest_as!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize, bool, char, Ordering => |value| value as u64);
digest_as!(u128, i128 => |value| mix((value >> 64) as u64, value as u64));
digest_as!(f16, f32, f64 => |value| if value.is_nan() { u64::MAX } else { value.to_bits() as u64 });
digest_as!(NonZero<u8>, NonZero<i16>, NonZero<u32>, NonZero<i64>, NonZero<u128> => |value| value.get().digest());

macro_rules! digest_tuples {
    ($(($($index:tt $name:ident),*))*) => {
        $(impl<$($name: Digest),*> Digest for ($($name,)*) {
            fn digest(self) -> u64 {
                let mut state = 0;
                $(state = mix(state, self.$index.digest());)*
                state
            }
        })*
    };
}
digest_tuples!(() (0 A) (0 A, 1 B) (0 A, 1 B, 2 C) (0 A, 1 B, 2 C, 3 D));

impl<T: Digest> Digest for &T {
    fn digest(self) -> u64 {
        (*self).digest()
    }
}

impl<T: Digest> Digest for &[T] {
    fn digest(self) -> u64 {
        let (mut state, mut rest) = (0, self);
        while let [first, after @ ..] = rest {
            (state, rest) = (mix(state, (*first).digest()), after);
        }
        state
    }
}

impl<T: Digest, const N: usize> Digest for [T; N] {
    fn digest(self) -> u64 {
        (&self as &[T]).digest()
    }
}

impl<T: Digest> Digest for Option<T> {
    fn digest(self) -> u64 {
        if let Some(inner) = self { mix(1, inner.digest()) } else { 0 }
    }
}

impl<T: Digest, E: Digest> Digest for Result<T, E> {
    fn digest(self) -> u64 {
        match self {
            Ok(inner) => mix(1, inner.digest()),
            Err(inner) => mix(2, inner.digest()),
        }
    }
}

/// A range within `0..length` that is not empty.
fn span(length: usize, start: usize, extra: usize) -> core::ops::Range<usize> {
    let start = start % length;
    start..start + 1 + extra % (length - start)
}

fn part<T>(all: &[T], start: usize, extra: usize) -> &[T] {
    &all[span(all.len(), start, extra)]
}

fn part_mut<T>(all: &mut [T], start: usize, extra: usize) -> &mut [T] {
    let span = span(all.len(), start, extra);
    &mut all[span]
}

#[inline(never)]
fn pick<T>(first: bool, a: T, b: T) -> T {
    if first { a } else { b }
}

#[inline(never)]
extern "C" fn pick_c<T>(first: bool, a: T, b: T) -> T {
    if first { a } else { b }
}

#[inline(never)]
fn apply<A, R>(function: &dyn Fn(A) -> R, argument: A) -> R {
    function(argument)
}
