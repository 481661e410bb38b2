//! Loads through the read-only cache.
//!
//! What a kernel reads through its own `&T` and `&[T]` parameters goes there by itself. This module
//! is for raw pointers.

use crate::builtins::on_device;

/// Reads a value that no thread changes during the launch, in pieces as wide as its alignment allows.
///
/// ```
/// /// # Safety
/// /// `table` is a buffer that the launch only reads, with an element at `index`.
/// unsafe fn look_up(table: *const [f32; 3], index: u32) -> [f32; 3] {
///     // SAFETY: the caller answers for it.
///     unsafe { ptx_device::load::read_only(table.add(index as usize)) }
/// }
/// // SAFETY: nothing writes to the table.
/// assert_eq!(unsafe { look_up([[0.0; 3], [1.0; 3]].as_ptr(), 1) }, [1.0; 3]);
/// ```
///
/// # Safety
///
/// As for [`core::ptr::read`]. The value is in global memory, and is not written from the start of the
/// launch to its end.
#[doc(alias = "__ldg", alias = "ld.global.nc")]
#[inline(always)]
pub unsafe fn read_only<T: Copy>(pointer: *const T) -> T {
    // SAFETY: the caller answers for it.
    unsafe { on_device!([] load_nc(pointer), else pointer.read()) }
}

/// # Safety
///
/// As for [`read_only`].
#[cfg(target_os = "cuda")]
#[inline(always)]
unsafe fn load_nc<T>(pointer: *const T) -> T {
    use core::mem::MaybeUninit;

    let mut value = MaybeUninit::<T>::uninit();
    macro_rules! pieces {
        ($word:ty, $class:ident, $text:literal, $($name:ident)*) => {{
            type Piece = [MaybeUninit<$word>; [$(stringify!($name)),*].len()];
            for index in 0..size_of::<T>() / size_of::<Piece>() {
                crate::hint::unroll_fully();
                let ($($name,)*);
                core::arch::asm!(
                    "{{ .reg .b64 source; cvta.to.global.u64 source, {source};",
                    concat!("ld.global.nc.", $text, ", [source]; }}"),
                    $(lateout($class) $name,)*
                    source = in(reg64) pointer.cast::<Piece>().add(index),
                    options(pure, readonly, nostack),
                );
                value.as_mut_ptr().cast::<Piece>().add(index).write([$($name),*]);
            }
        }};
    }
    // SAFETY: a type's size is a multiple of its alignment, so the pieces cover it and are aligned.
    unsafe {
        match align_of::<T>() {
            1 => pieces!(u8, reg16, "u8 {}", a),
            2 => pieces!(u16, reg16, "b16 {}", a),
            4 => pieces!(u32, reg32, "b32 {}", a),
            8 => pieces!(u64, reg64, "b64 {}", a),
            _ => pieces!(u64, reg64, "v2.b64 {{{}, {}}}", a b),
        }
        value.assume_init()
    }
}
