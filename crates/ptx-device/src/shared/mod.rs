//! Memory that the threads of a block share.
//!
//! [`shared!`](crate::shared!) declares a buffer, which alternates between two phases. With a [`Writing`]
//! handle a thread reaches only its own part. With a [`Reading`] handle it reads the whole. `sync`
//! waits for the other threads, and turns one handle into the other.
//!
//! ```
//! use ptx_device::shared;
//!
//! /// The sum of `weights[i] * value` over the values of all 256 threads.
//! fn weigh(value: f32, weights: &[f32; 256]) -> f32 {
//!     shared!(let mut values: [f32; 256]);
//!     values.own().fill(|_| value);
//!     let values = values.sync();
//!     values.iter().zip(weights).map(|(value, weight)| value * weight).sum()
//! }
//! ```
//!
//! | Layout | Is | An element's index |
//! | --- | --- | --- |
//! | `[T; N]` | An array | `usize` |
//! | `[T]` | The launch's dynamic shared memory. A kernel can have one | `usize` |
//! | [`Tile`], [`Transposed`] | Rows, with optional padding | `[x, y]` |
//! | A tuple of two or three of the others but `[T]` | Buffers that change phase together | |
//!
//! Elements are striped across the threads: the one at position `i` belongs to the thread whose
//! [index in the block](crate::thread::index_in_block) is `i` modulo the size of the block. To write
//! anywhere, make the elements [cells](crate::cell) or [atomics](crate::atomic), which can change in the reading phase.
//!
//! # Why this is sound
//!
//! - Each declaration has a barrier that nothing else in the kernel uses, and only a change of phase
//!   passes it. A barrier waits for every thread that has not exited, so all live threads are in the same
//!   phase, whichever way they took there. Threads that disagree on the calls they make can panic or
//!   wait for ever, but cannot race.
//! - Parts depend only on the declared layout and the size of the block, so they never overlap.
//! - A thread has one handle at most: to reach a declaration again while its handle is in scope is a
//!   panic. The thread remembers the phase, so a later handle first waits for those who may still read.
//! - Elements are [`Plain`], so a part that was never written is safe to read. Its value is arbitrary.
//! - A handle borrows a local variable that cannot be named. Neither it nor a reference from it is
//!   `'static`, so none can reach another block.

mod async_copy;
mod layout;
pub mod raw;
mod tile;

use core::marker::PhantomData;
use core::ops::Deref;

pub use self::layout::{Array, Layout, Part};
pub use self::tile::{Tile, Transposed};
#[cfg(doc)]
use crate::Plain;
use crate::barrier::Barrier;

/// Declares a buffer in [shared memory](mod@crate::shared), and binds a [`Writing`] handle to it.
///
/// Each use of the macro is one buffer for each block, however often it is reached. In a generic
/// function it is one for each instance.
///
/// ```
/// use ptx_device::{Plain, shared, thread};
///
/// /// The value of the thread at the other end of the block.
/// fn mirror<T: Plain + Copy>(value: T) -> T {
///     shared!(let mut values: [T]);
///     values.own().fill(|_| value);
///     values.sync()[thread::count_in_block() - 1 - thread::index_in_block()]
/// }
/// ```
///
/// # Panics
///
/// If this thread's earlier handle is still in scope, as in a function that calls itself.
#[macro_export]
macro_rules! shared {
    (let $($binding:ident)+ : $layout:ty $(;)?) => {
        let mut claim = $crate::shared::Claim::<$layout>::new(|| ());
        // SAFETY: the claim is a local variable that no other code can name.
        let $($binding)+ = unsafe { claim.open() };
    };
}

/// Holds a thread's right to one declaration's buffer.
#[doc(hidden)]
pub struct Claim<L: Layout + ?Sized> {
    data: *mut L,
    barrier: Barrier,
}

impl<L: Layout + ?Sized> Claim<L> {
    /// The type of `Site` names the buffer.
    #[inline(always)]
    #[track_caller]
    pub fn new<Site>(_: Site) -> Self {
        let (data, barrier) = L::locate::<Site>();
        let barrier = Barrier::numbered(barrier);
        assert!(!barrier.set_claimed(true), "this thread already has a handle to this shared buffer");
        Self { data, barrier }
    }

    /// # Safety
    ///
    /// The borrow is not `'static`.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn open(&mut self) -> Writing<'_, L> {
        if self.barrier.set_reading(false) {
            self.barrier.sync();
        }
        Writing(Handle { data: self.data, barrier: self.barrier, claim: PhantomData })
    }
}

impl<L: Layout + ?Sized> Drop for Claim<L> {
    #[inline(always)]
    fn drop(&mut self) {
        self.barrier.set_claimed(false);
    }
}

struct Handle<'s, L: ?Sized> {
    data: *mut L,
    barrier: Barrier,
    claim: PhantomData<&'s mut L>,
}

/// A shared buffer while each thread writes its own part.
///
/// ```
/// use ptx_device::shared::{Reading, Writing};
///
/// fn load<'s>(mut tile: Writing<'s, [f32; 512]>, from: &[f32]) -> Reading<'s, [f32; 512]> {
///     tile.own().fill(|i| from.get(i).copied().unwrap_or(0.0));
///     tile.sync()
/// }
/// ```
pub struct Writing<'s, L: Layout + ?Sized>(Handle<'s, L>);

impl<'s, L: Layout + ?Sized> Writing<'s, L> {
    /// This thread's [`Part`], or for a tuple one of each member. It keeps its values between phases.
    #[inline(always)]
    pub fn own(&mut self) -> L::Own<'_> {
        // SAFETY: no thread reads in this phase, and `self` is this thread's only way to its part.
        unsafe { L::own(self.0.data) }
    }

    /// Waits until every thread of the block has finished writing, or has exited.
    #[doc(alias = "__syncthreads", alias = "barrier.sync")]
    #[inline(always)]
    #[track_caller]
    pub fn sync(self) -> Reading<'s, L> {
        self.0.barrier.set_reading(true);
        self.0.barrier.sync();
        Reading(self.0)
    }
}

crate::misuse::refuse_indexing!(['s, L: Layout + ?Sized] Writing<'s, L>: IndexesShared);

/// A shared buffer while each thread may read all of it. It dereferences to its layout.
///
/// ```
/// use ptx_device::shared;
///
/// fn sum_in_pieces(data: &[f32]) -> f32 {
///     shared!(let mut piece: [f32; 256]);
///     let mut sum = 0.0;
///     for chunk in data.as_chunks::<256>().0 {
///         piece.own().fill(|i| chunk[i]);
///         let all = piece.sync();
///         sum += all.iter().sum::<f32>();
///         piece = all.sync();
///     }
///     sum
/// }
/// ```
pub struct Reading<'s, L: Layout + ?Sized>(Handle<'s, L>);

impl<'s, L: Layout + ?Sized> Reading<'s, L> {
    /// Waits until every thread of the block has finished reading, or has exited.
    #[doc(alias = "__syncthreads", alias = "barrier.sync")]
    #[inline(always)]
    #[track_caller]
    pub fn sync(self) -> Writing<'s, L> {
        self.0.barrier.set_reading(false);
        self.0.barrier.sync();
        Writing(self.0)
    }
}

impl<L: Layout + ?Sized> Deref for Reading<'_, L> {
    type Target = L;

    #[inline(always)]
    fn deref(&self) -> &L {
        // SAFETY: no thread can leave this phase before this one does, which ends the borrow.
        unsafe { &*self.0.data }
    }
}
