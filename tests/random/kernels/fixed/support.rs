use core::hint::black_box;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

/// One-to-one in each argument, so a single wrong word always shows.
#[inline(always)]
fn mix(digest: u64, word: u64) -> u64 {
    digest.rotate_left(7).wrapping_add(word)
}

/// Writes each slot once at most. No such write may be missing after a panic.
macro_rules! note {
    ($log:ident, $word:expr) => {
        let word = $word as u64;
        if let Some(slot) = $log.next() {
            *slot = word;
        }
    };
}

/// Takes the reference through a call, where it is a generic address.
#[inline(never)]
fn peek<T: Copy>(reference: Option<&T>, otherwise: T) -> T {
    if let Some(&value) = reference { value } else { otherwise }
}

macro_rules! groups {
    ($($name:ident $array:ty, $align:literal;)*) => {$(
        #[derive(Clone, Copy)]
        #[cfg_attr(target_os = "cuda", derive(DeviceCopy))]
        #[repr(C, align($align))]
        pub struct $name($array);
    )*};
}
groups! {
    Bytes [u8; 16], 16;
    SignedBytes [i8; 12], 4;
    Halves [i16; 12], 8;
    Words [u32; 12], 16;
    Longs [u64; 4], 16;
}

#[repr(align(16))]
struct Aligned<T>(T);

macro_rules! tables {
    ($($name:ident $ty:ty),*) => {$(
        static $name: [$ty; 256] = {
            let (mut table, mut at) = ([0; 256], 0);
            while at < 256 {
                table[at] = (at as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15) as $ty;
                at += 1;
            }
            table
        };
    )*};
}
tables!(TABLE_U8 u8, TABLE_I16 i16, TABLE_U32 u32, TABLE_U64 u64);
