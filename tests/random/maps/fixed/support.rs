// What both sides' programs share.

#[derive(Clone, Copy)]
#[cfg_attr(target_os = "cuda", derive(DeviceCopy))]
#[repr(C)]
pub struct Settings {
    k: usize,
    u: u32,
    flag: bool,
    c: u8,
    short: i16,
}

#[inline(always)]
fn mix(h: u32, value: u64) -> u32 {
    (h.rotate_left(5) ^ value as u32 ^ (value >> 32) as u32).wrapping_mul(0x9e37_79b1)
}
