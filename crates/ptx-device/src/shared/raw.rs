//! Shared memory as CUDA C++ has it: pointers, whose races are the user's to avoid.
//!
//! ```
//! use ptx_device::{block, shared, thread};
//!
//! /// Adds up one value of each thread. The block has a power of two of threads, and 256 at most.
//! unsafe fn tree_sum(value: f32) -> f32 {
//!     let sums = shared::raw::uninit!([f32; 256]).cast::<f32>();
//!     let (rank, mut half) = (thread::index_in_block(), thread::count_in_block() / 2);
//!     // SAFETY: between two barriers, no element is written by one thread and used by another.
//!     unsafe {
//!         sums.add(rank).write(value);
//!         while half > 0 {
//!             block::sync();
//!             if rank < half {
//!                 *sums.add(rank) += *sums.add(rank + half);
//!             }
//!             half /= 2;
//!         }
//!         block::sync();
//!         *sums
//!     }
//! }
//! ```

use core::marker::PhantomData;
use core::ptr;

use crate::builtins::{needs_sm, on_device};

#[doc(hidden)]
#[macro_export]
macro_rules! __shared_uninit {
    ($ty:ty) => {
        $crate::shared::raw::variable::<$ty, _>(|| ())
    };
}

/// Declares a variable of the given type in shared memory, and returns a `*mut` to it.
///
/// It starts with arbitrary bytes. [The module](self) has an example.
#[doc(inline)]
pub use __shared_uninit as uninit;

#[doc(hidden)]
#[inline(always)]
pub fn variable<T, Site>(_: Site) -> *mut T {
    site::<Site, T>()
}

/// Each monomorphization is one variable, so rustc must not inline it.
#[inline(never)]
pub(crate) fn site<Site, T>() -> *mut T {
    let _ = PhantomData::<Site>;
    on_device!([] {
        crate::builtins::__ptx_new_shared(const { size_of::<T>() }, const { super::layout::alignment::<T>() }).cast()
    })
}

/// The launch's dynamic shared memory, which is aligned to 16 bytes.
///
/// Every call returns the same bytes, and a `shared!` slice holds them too.
///
/// ```
/// fn room_for_floats() -> usize {
///     ptx_device::shared::raw::dynamic().len() / size_of::<f32>()
/// }
/// ```
#[inline(always)]
pub fn dynamic() -> *mut [u8] {
    ptr::slice_from_raw_parts_mut(
        on_device!([] crate::builtins::__ptx_dynamic_shared(0, 16)),
        dynamic_bytes(),
    )
}

#[inline(always)]
pub(super) fn dynamic_bytes() -> usize {
    let bytes: u32 = on_device!([] crate::builtins::pure!("mov.u32 {0}, %dynamic_smem_size;", reg32));
    bytes as usize
}

/// The 32-bit address in the shared state space, as `cvta.to.shared` gives it.
#[cfg(target_os = "cuda")]
#[inline(always)]
pub(crate) fn address<T>(pointer: *const T) -> u32 {
    crate::builtins::__ptx_shared_address(pointer.cast())
}

/// Starts to copy one value from global to shared memory. It needs sm_80.
///
/// The size of `T` must be 4, 8 or 16 bytes, and its alignment the same.
///
/// ```
/// use ptx_device::shared::raw;
///
/// /// Keeps two copies under way, and reads the older.
/// unsafe fn first_of_two(from: *const [u64; 2], to: *mut [u64; 2]) -> u64 {
///     let (from, to) = (from.cast::<u64>(), to.cast::<u64>());
///     for i in 0..2 {
///         // SAFETY: the caller passes global and shared memory that is this thread's own.
///         unsafe { raw::copy_async(from.add(i), to.add(i)) };
///         raw::commit();
///     }
///     raw::wait::<1>();
///     // SAFETY: the first group is complete.
///     let first = unsafe { *to };
///     raw::wait::<0>();
///     first
/// }
/// ```
///
/// # Safety
///
/// `source` is valid and in global memory, and `destination` in shared memory. Until a [`wait`] covers
/// the copy, nothing writes the first or touches the second.
#[doc(alias = "cp.async")]
#[inline(always)]
pub unsafe fn copy_async<T: Copy>(source: *const T, destination: *mut T) {
    const {
        let is_one_access = matches!(size_of::<T>(), 4 | 8 | 16) && align_of::<T>() == size_of::<T>();
        assert!(is_one_access, "an asynchronous copy moves 4, 8 or 16 bytes that are aligned to their size");
    }
    needs_sm!(80, "an asynchronous copy");
    on_device!([source, destination] {
        macro_rules! copy {
            ($cache:literal) => {
                crate::builtins::own_asm!(
                    "{{ .reg .b64 source; cvta.to.global.u64 source, {1};",
                    concat!("cp.async.", $cache, ".shared.global [{0}], [source], {2}; }}"),
                    in(reg32) address(destination), in(reg64) source, const size_of::<T>(), options(nostack),
                )
            };
        }
        // SAFETY: the caller answers for it. Only 16 bytes can bypass L1 with `.cg`.
        unsafe { if const { size_of::<T>() == 16 } { copy!("cg") } else { copy!("ca") } }
    })
}

/// Makes one group of this thread's [copies](copy_async) that are in none yet.
#[doc(alias = "cp.async.commit_group")]
#[inline(always)]
pub fn commit() {
    needs_sm!(80, "an asynchronous copy");
    // SAFETY: it touches no memory.
    on_device!([] unsafe { crate::builtins::own_asm!("cp.async.commit_group;", options(nostack)) })
}

/// Waits for all of this thread's [groups](commit) of copies but the `NEWEST` last ones.
#[doc(alias = "cp.async.wait_group")]
#[inline(always)]
pub fn wait<const NEWEST: usize>() {
    needs_sm!(80, "an asynchronous copy");
    // SAFETY: it only waits.
    on_device!([] unsafe { crate::builtins::own_asm!("cp.async.wait_group {};", const NEWEST, options(nostack)) })
}
