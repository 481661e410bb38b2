//! Elements that any thread may read and write, for a scatter or an update in place.
//!
//! ```
//! use ptx_device::{PlainCell, thread};
//!
//! /// The host passes `&mut` a buffer of `[f32; 3]` for `output`.
//! fn permute(points: &[[f32; 3]], places: &[u32], output: &[PlainCell<[f32; 3]>]) {
//!     if let Some(&point) = points.get(thread::index()) {
//!         output[places[thread::index()] as usize].set(point);
//!     }
//! }
//! ```
//!
//! It is up to the kernel that no thread uses a cell while another sets it. A barrier, such as
//! [`block::sync`](crate::block::sync), must come between the two. Otherwise the value is arbitrary, and the
//! simulator reports a race under `PTX_SIM_CHECK=race`.
//!
//! # Why this is sound
//!
//! Any bytes are a [`Plain`] value, and no reference to one is given out. A compiler may repeat an ordinary load,
//! and so check one value and use another. So `get` is `ld.relaxed.cta`, which is made once, and is cached as an
//! ordinary one is. It moves at most 8 bytes at a time. `set` is an ordinary store, which is why races are seen.

use core::cell::UnsafeCell;
use core::fmt;
use core::sync::atomic::Ordering::Relaxed;

use crate::atomic::Atomic;
use crate::builtins::on_device;
use crate::param::pointer_layout;
#[cfg(any(not(target_os = "cuda"), ptx_with_host))]
use crate::views::Buffer;
use crate::{__bind, DeviceCopy, Param, Plain};

/// A `Cell` that the threads of a launch can share, in a buffer or in shared memory. See [the module](self).
///
/// ```
/// let cell = ptx_device::PlainCell::new((1u8, 2.5f64));
/// cell.update(|(count, sum)| (count + 1, sum * 2.0));
/// assert_eq!(cell.get(), (2, 5.0));
/// ```
#[derive(Default)]
#[repr(transparent)]
pub struct PlainCell<T: Plain + Copy>(UnsafeCell<T>);

impl<T: Plain + Copy> PlainCell<T> {
    /// A cell that holds `value`.
    #[inline(always)]
    pub const fn new(value: T) -> Self {
        Self(UnsafeCell::new(value))
    }

    /// Reads the value.
    #[inline(always)]
    pub fn get(&self) -> T {
        // SAFETY: see the module's header. On the host no other thread has the cell, which is not `Sync`.
        unsafe { on_device!([] load_once(self.0.get()), else self.0.get().read()) }
    }

    /// Writes the value.
    #[inline(always)]
    pub fn set(&self, value: T) {
        // SAFETY: as for `get`.
        unsafe { self.0.get().write(value) }
    }

    /// Sets the value to what `change` makes of it. That is not atomic.
    #[inline(always)]
    pub fn update(&self, change: impl FnOnce(T) -> T) {
        self.set(change(self.get()));
    }
}

/// # Safety
///
/// The pointer is valid.
#[cfg(target_os = "cuda")]
#[inline(always)]
unsafe fn load_once<T: Plain>(pointer: *mut T) -> T {
    use core::mem::MaybeUninit;

    use ptx_abi::builtins::{Operation, Ordering, Scope};

    let mut value = MaybeUninit::<T>::uninit();
    macro_rules! pieces {
        ($word:ty) => {{
            unsafe extern "C" {
                #[link_name = concat!("__ptx_atomic_cell_", stringify!($word))]
                fn atomic(
                    operation: u32,
                    order: u32,
                    scope: u32,
                    at: *mut $word,
                    a: $word,
                    b: $word,
                ) -> MaybeUninit<$word>;
            }
            for index in 0..size_of::<T>() / size_of::<$word>() {
                crate::hint::unroll_fully();
                let at = pointer.cast::<$word>().add(index);
                let word = atomic(
                    const { Operation::Load as u32 },
                    const { Ordering::Unordered as u32 },
                    const { Scope::Block as u32 },
                    at,
                    0,
                    0,
                );
                value.as_mut_ptr().cast::<MaybeUninit<$word>>().add(index).write(word);
            }
        }};
    }
    // SAFETY: a type's size is a multiple of its alignment, so the pieces cover it and are aligned.
    unsafe {
        match const { align_of::<T>() } {
            1 => pieces!(u8),
            2 => pieces!(u16),
            4 => pieces!(u32),
            _ => pieces!(u64),
        }
        value.assume_init()
    }
}

impl<T: Plain + Copy + fmt::Debug> fmt::Debug for PlainCell<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(formatter)
    }
}

// SAFETY: see the module's header.
unsafe impl<T: Plain + Copy> Plain for PlainCell<T> {}

// SAFETY: the buffer is borrowed for writing, and see the module's header.
#[diagnostic::do_not_recommend]
unsafe impl<T: Plain + DeviceCopy> Param for &[PlainCell<T>] {
    const LAYOUT: u64 = pointer_layout::<T>("&[cell]");
    type Scoped<'a> = &'a [PlainCell<T>];
    __bind!(<'a> |buffer: Buffer<'a, T>, binder| -> [u64; 2] { binder.write(buffer) });
}

/// An output to which any thread can add values, in no fixed order.
///
/// The host passes `(&mut buffer, &mut count)`, where `count` has one `u32`. That is where the next value goes, so
/// it must be zero to start anew. The buffer has fewer than 2^32 elements.
///
/// ```
/// use ptx_device::{Append, thread};
///
/// fn keep_positive(values: &[f32], kept: Append<(usize, f32)>) {
///     if let Some(&value) = values.get(thread::index()).filter(|&&value| value > 0.0) {
///         kept.push((thread::index(), value));
///     }
/// }
/// ```
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Append<'a, T: Plain + Copy> {
    cells: &'a [PlainCell<T>],
    count: &'a Atomic<u32>,
}

impl<T: Plain + Copy> Append<'_, T> {
    /// Adds a value, and returns its index.
    ///
    /// # Panics
    ///
    /// If the buffer is full.
    #[inline(always)]
    #[track_caller]
    pub fn push(self, value: T) -> usize {
        let index = self.count.fetch_add(1, Relaxed) as usize;
        let Some(cell) = self.cells.get(index) else {
            panic!("the buffer is full, with {} elements", { self.cells.len() })
        };
        cell.set(value);
        index
    }

    /// Adds a value and returns its index, unless the buffer is full. The count goes on, and so says how much room
    /// all values would have needed.
    ///
    /// # Panics
    ///
    /// If the count would reach 2^32.
    #[inline(always)]
    #[track_caller]
    #[must_use = "the value is lost if the buffer is full"]
    pub fn try_push(self, value: T) -> Option<usize> {
        let index = self.count.fetch_add(1, Relaxed) as usize;
        let Some(cell) = self.cells.get(index) else {
            assert!(index != u32::MAX as usize, "the count of appended values has overflowed");
            return None;
        };
        cell.set(value);
        Some(index)
    }
}

// SAFETY: both of its fields are parameters.
unsafe impl<T: Plain + DeviceCopy> Param for Append<'_, T> {
    const LAYOUT: u64 = pointer_layout::<T>("Append");
    type Scoped<'a> = Append<'a, T>;
    __bind!(<'a> |(buffer, count): (Buffer<'a, T>, Buffer<'a, u32>), binder| -> [u64; 3] {
        let [start, length] = binder.write(buffer)?;
        if length > u32::MAX.into() {
            return Err(binder.refuse(std::format!("the buffer has {length} elements, more than a `u32` counts")));
        }
        Ok([start, length, <&Atomic<u32>>::bind(count, binder).map_err(|error| binder.in_part(".1", error))?])
    });
}
