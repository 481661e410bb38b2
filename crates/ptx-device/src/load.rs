//! Loads and stores that choose their cache.
//!
//! What a kernel reads through its own `&T` and `&[T]` parameters goes through the read-only cache by itself.

#[cfg(target_os = "cuda")]
use core::mem::MaybeUninit;

use crate::Plain;
#[cfg(target_os = "cuda")]
use crate::builtins::is_global;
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
    unsafe { on_device!([] load::<T, false>(pointer), else pointer.read()) }
}

/// Reads a value that is unlikely to be needed again, so that it is the first to leave the caches.
///
/// Outside global memory it is an ordinary load, and [`store_streaming`] an ordinary store.
///
/// ```
/// use ptx_device::load::{store_streaming, streaming};
///
/// let mut double = 0.0;
/// store_streaming(&mut double, 2.0 * streaming(&1.5));
/// assert_eq!(double, 3.0);
/// ```
#[doc(alias = "__ldcs", alias = "ld.global.cs")]
#[inline(always)]
pub fn streaming<T: Plain + Copy>(value: &T) -> T {
    // SAFETY: the reference is valid, and to global memory.
    on_device!([] if is_global(value) { unsafe { load::<T, true>(value) } } else { *value }, else *value)
}

/// Writes a value that is unlikely to be read soon. See [`streaming`].
#[doc(alias = "__stcs", alias = "st.global.cs")]
#[inline(always)]
pub fn store_streaming<T: Plain + Copy>(place: &mut T, value: T) {
    // SAFETY: the reference is valid, and to global memory.
    on_device!([] if is_global(place) { unsafe { store(place, value) } } else { *place = value }, else *place = value)
}

/// Calls `$each!` for each of the widest aligned pieces of a `T`, with its type, its index, and how to spell it.
#[cfg(target_os = "cuda")]
macro_rules! in_pieces {
    ($each:ident) => {
        match const { align_of::<T>() } {
            1 => in_pieces!($each, u8, reg16, "u8", "{}", a),
            2 => in_pieces!($each, u16, reg16, "b16", "{}", a),
            4 => in_pieces!($each, u32, reg32, "b32", "{}", a),
            8 => in_pieces!($each, u64, reg64, "b64", "{}", a),
            _ => in_pieces!($each, u64, reg64, "v2.b64", "{{{}, {}}}", a b),
        }
    };
    ($each:ident, $word:ty, $class:ident, $form:literal, $registers:literal, $($name:ident)*) => {{
        type Piece = [MaybeUninit<$word>; [$(stringify!($name)),*].len()];
        for index in 0..size_of::<T>() / size_of::<Piece>() {
            crate::hint::unroll_fully();
            $each!(Piece, index, $class, $form, $registers, $($name)*);
        }
    }};
}

/// # Safety
///
/// The pointer is valid and global. Unless `STREAMING`, as for [`read_only`].
#[cfg(target_os = "cuda")]
#[inline(always)]
unsafe fn load<T, const STREAMING: bool>(pointer: *const T) -> T {
    let mut value = MaybeUninit::<T>::uninit();
    macro_rules! piece {
        ($piece:ty, $index:ident, $class:ident, $form:literal, $registers:literal, $($name:ident)*) => {{
            let ($($name,)*);
            macro_rules! load {
                ($cache:literal) => {
                    core::arch::asm!(
                        "{{ .reg .b64 source; cvta.to.global.u64 source, {source};",
                        concat!("ld.global.", $cache, ".", $form, " ", $registers, ", [source]; }}"),
                        $(lateout($class) $name,)*
                        source = in(reg64) pointer.cast::<$piece>().add($index),
                        options(pure, readonly, nostack),
                    )
                };
            }
            if STREAMING { load!("cs") } else { load!("nc") }
            value.as_mut_ptr().cast::<$piece>().add($index).write([$($name),*]);
        }};
    }
    // SAFETY: a type's size is a multiple of its alignment, so the pieces cover it and are aligned.
    unsafe {
        in_pieces!(piece);
        value.assume_init()
    }
}

/// # Safety
///
/// The pointer is valid and global.
#[cfg(target_os = "cuda")]
#[inline(always)]
unsafe fn store<T>(pointer: *mut T, value: T) {
    macro_rules! piece {
        ($piece:ty, $index:ident, $class:ident, $form:literal, $registers:literal, $($name:ident)*) => {{
            let [$($name),*] = (&raw const value).cast::<$piece>().add($index).read();
            crate::builtins::own_asm!(
                "{{ .reg .b64 place; cvta.to.global.u64 place, {place};",
                concat!("st.global.cs.", $form, " [place], ", $registers, "; }}"),
                $(in($class) $name,)*
                place = in(reg64) pointer.cast::<$piece>().add($index),
                options(nostack),
            );
        }};
    }
    // SAFETY: as in `load`.
    unsafe { in_pieces!(piece) }
}
