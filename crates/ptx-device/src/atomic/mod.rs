//! Atomics with a scope, on integers and floats.
//!
//! `core`'s atomics work too, with the scope of the whole system. A narrower scope makes orderings
//! stronger than `Relaxed` cheaper.
//!
//! ```
//! use core::sync::atomic::Ordering::Relaxed;
//! use ptx_device::atomic::{Atomic, Block};
//! use ptx_device::shared;
//!
//! /// Counts in shared memory first, so that few updates reach global memory.
//! fn histogram(byte: u8, totals: &[Atomic<u32>]) {
//!     shared!(let mut counts: [Atomic<u32, Block>; 256]);
//!     counts.own().fill(|_| Atomic::new(0));
//!     let counts = counts.sync();
//!     counts[usize::from(byte)].fetch_add(1, Relaxed);
//!     for (i, count) in counts.sync().own() {
//!         totals[i].fetch_add(*count.get_mut(), Relaxed);
//!     }
//! }
//! ```
//!
//! A kernel takes `&Atomic<T>` or `&[Atomic<T>]`, for which the host passes `&mut` a buffer of `T`.
//!
//! # Why this is sound
//!
//! Two operations are atomic with each other only if each one's scope holds the other's thread. An
//! `Atomic<T, Block>` is not `Sync` and no kernel can take one, so safe code can share it only through
//! shared memory. An `Atomic<T, Device>` is in a static or a buffer, and each belongs to one device.
//! PTX's [memory consistency model](https://docs.nvidia.com/cuda/parallel-thread-execution/#memory-consistency-model)
//! defines the scopes.

mod operations;
mod param;

use core::cell::UnsafeCell;
use core::fmt;
use core::marker::PhantomData;
use core::sync::atomic::Ordering;

use self::operations::{self as op, Operate};
use crate::Plain;
use crate::builtins::on_device;

/// The threads among which an operation is atomic: [`Block`], [`Device`] or [`System`].
pub trait Scope: op::ScopeNumber + 'static {}

/// The threads of one block.
pub enum Block {}
/// All threads on one GPU.
pub enum Device {}
/// The threads of every GPU and of the host, where the hardware supports that.
pub enum System {}

impl Scope for Block {}
impl Scope for Device {}
impl Scope for System {}

/// What an [`Atomic`] can hold: `f32`, `f64` or an [`Integer`].
pub trait Number: Operate + Plain {}
/// `u32`, `i32`, `u64` or `i64`.
pub trait Integer: Number {}

impl Number for f32 {}
impl Number for f64 {}
impl Number for u32 {}
impl Number for i32 {}
impl Number for u64 {}
impl Number for i64 {}
impl Integer for u32 {}
impl Integer for i32 {}
impl Integer for u64 {}
impl Integer for i64 {}

/// A number that the threads of the scope `S` can update together. The methods mean what those of
/// `core`'s atomics do, and work on the host too.
///
/// ```
/// use core::sync::atomic::Ordering::Relaxed;
/// use ptx_device::atomic::Atomic;
///
/// static TOTAL: Atomic<f32> = Atomic::new(1.0);
/// assert_eq!(TOTAL.fetch_add(0.5, Relaxed), 1.0);
/// assert_eq!(TOTAL.fetch_sub(2.0, Relaxed), 1.5);
/// assert_eq!(TOTAL.fetch_max(f32::NAN, Relaxed), -0.5);
/// assert_eq!(TOTAL.fetch_min(-3.0, Relaxed), -0.5);
/// assert_eq!(TOTAL.update(Relaxed, Relaxed, |x| x * x), -3.0);
/// assert_eq!(TOTAL.compare_exchange(0.0, 2.0, Relaxed, Relaxed), Err(9.0));
/// assert_eq!(TOTAL.swap(4.0, Relaxed), 9.0);
/// TOTAL.store(5.0, Relaxed);
/// assert_eq!(TOTAL.load(Relaxed), 5.0);
/// ```
#[repr(transparent)]
pub struct Atomic<T: Number, S: Scope = Device>(UnsafeCell<T>, PhantomData<S>);

// SAFETY: see the module's header.
unsafe impl<T: Number> Sync for Atomic<T, Device> {}
// SAFETY: its scope holds every thread.
unsafe impl<T: Number> Sync for Atomic<T, System> {}
// SAFETY: it is a number, and every scope holds the block.
unsafe impl<T: Number, S: Scope> Plain for Atomic<T, S> {}

impl<T: Number, S: Scope> Atomic<T, S> {
    /// An atomic that holds `value`.
    #[inline(always)]
    pub const fn new(value: T) -> Self {
        Self(UnsafeCell::new(value), PhantomData)
    }

    /// The atomic at an address.
    ///
    /// ```
    /// use core::sync::atomic::Ordering::Relaxed;
    /// use ptx_device::atomic::{Atomic, Block};
    ///
    /// let mut count = 1u32;
    /// // SAFETY: nothing else uses `count` meanwhile.
    /// unsafe { Atomic::<u32, Block>::from_ptr(&raw mut count) }.fetch_add(1, Relaxed);
    /// assert_eq!(count, 2);
    /// ```
    ///
    /// # Safety
    ///
    /// The pointer is valid and aligned for `'a`. Any access that may race with this one's is atomic,
    /// of the same size, and from a thread within the scope.
    #[inline(always)]
    pub const unsafe fn from_ptr<'a>(pointer: *mut T) -> &'a Self {
        // SAFETY: the type is transparent, and the caller answers for the rest.
        unsafe { &*pointer.cast() }
    }

    /// The value, through an exclusive borrow.
    #[inline(always)]
    pub const fn get_mut(&mut self) -> &mut T {
        self.0.get_mut()
    }

    #[inline(always)]
    fn apply<const OPERATION: u32>(&self, order: Ordering, first: T, second: T) -> T {
        // SAFETY: every access through a shared reference is atomic, and within the scope.
        unsafe { T::operate::<OPERATION, S>(self.0.get(), order, first, second) }
    }

    /// Reads the value.
    ///
    /// # Panics
    ///
    /// If `order` is `Release` or `AcqRel`.
    #[inline(always)]
    #[track_caller]
    pub fn load(&self, order: Ordering) -> T {
        assert!(!matches!(order, Ordering::Release | Ordering::AcqRel), "a load cannot release");
        self.apply::<{ op::LOAD }>(order, T::default(), T::default())
    }

    /// Writes the value.
    ///
    /// # Panics
    ///
    /// If `order` is `Acquire` or `AcqRel`.
    #[inline(always)]
    #[track_caller]
    pub fn store(&self, value: T, order: Ordering) {
        assert!(!matches!(order, Ordering::Acquire | Ordering::AcqRel), "a store cannot acquire");
        self.apply::<{ op::STORE }>(order, value, value);
    }

    /// Writes the value, and returns the old one.
    #[doc(alias = "atomicExch")]
    #[inline(always)]
    pub fn swap(&self, value: T, order: Ordering) -> T {
        self.apply::<{ op::SWAP }>(order, value, value)
    }

    /// Writes `new` if the value has the bits of `current`. Either way it returns the old value.
    ///
    /// # Panics
    ///
    /// If `failure` is `Release` or `AcqRel`.
    #[doc(alias = "atomicCAS")]
    #[inline(always)]
    #[track_caller]
    pub fn compare_exchange(&self, current: T, new: T, success: Ordering, failure: Ordering) -> Result<T, T> {
        use Ordering::*;
        // PTX has one ordering for both outcomes.
        let order = match (success, failure) {
            (_, Release | AcqRel) => panic!("a failed exchange cannot release"),
            (_, SeqCst) | (Relaxed, _) => failure,
            (Release, Acquire) => AcqRel,
            _ => success,
        };
        let old = self.apply::<{ op::COMPARE_EXCHANGE }>(order, current, new);
        if old.has_bits_of(current) { Ok(old) } else { Err(old) }
    }

    /// Replaces the value by what `change` makes of it, and returns the old one. `change` runs again
    /// if another thread has changed the value meanwhile.
    #[inline(always)]
    #[track_caller]
    pub fn update(&self, set_order: Ordering, fetch_order: Ordering, mut change: impl FnMut(T) -> T) -> T {
        let mut seen = self.load(fetch_order);
        loop {
            match self.compare_exchange(seen, change(seen), set_order, fetch_order) {
                Ok(old) => return old,
                Err(other) => seen = other,
            }
        }
    }

    /// Adds to the value, and returns the old one. Integers wrap.
    ///
    /// For an `f32` in global memory, the hardware takes subnormal operands and results as zero. Use
    /// [`update`](Self::update) to keep them.
    #[doc(alias = "atomicAdd")]
    #[inline(always)]
    pub fn fetch_add(&self, value: T, order: Ordering) -> T {
        self.apply::<{ op::ADD }>(order, value, value)
    }

    /// Subtracts from the value, as [`fetch_add`](Self::fetch_add) adds.
    #[doc(alias = "atomicSub")]
    #[inline(always)]
    pub fn fetch_sub(&self, value: T, order: Ordering) -> T {
        self.fetch_add(value.negated(), order)
    }

    /// Keeps the lesser value, and returns the old one. On floats it is a CAS loop, and ignores a NaN.
    #[doc(alias = "atomicMin")]
    #[inline(always)]
    pub fn fetch_min(&self, value: T, order: Ordering) -> T {
        if T::IS_FLOAT {
            return self.update(order, Ordering::Relaxed, |old| old.after(op::MIN, value));
        }
        self.apply::<{ op::MIN }>(order, value, value)
    }

    /// Keeps the greater value, and returns the old one. On floats it is a CAS loop, and ignores a NaN.
    #[doc(alias = "atomicMax")]
    #[inline(always)]
    pub fn fetch_max(&self, value: T, order: Ordering) -> T {
        if T::IS_FLOAT {
            return self.update(order, Ordering::Relaxed, |old| old.after(op::MAX, value));
        }
        self.apply::<{ op::MAX }>(order, value, value)
    }
}

/// ```
/// use core::sync::atomic::Ordering::Relaxed;
///
/// let bits = ptx_device::atomic::Atomic::<u32>::new(0b0110);
/// assert_eq!(bits.fetch_and(0b0011, Relaxed), 0b0110);
/// assert_eq!(bits.fetch_or(0b1000, Relaxed), 0b0010);
/// assert_eq!(bits.fetch_xor(0b1111, Relaxed), 0b1010);
/// ```
impl<T: Integer, S: Scope> Atomic<T, S> {
    /// Keeps the bits that `value` has too, and returns the old value.
    #[doc(alias = "atomicAnd")]
    #[inline(always)]
    pub fn fetch_and(&self, value: T, order: Ordering) -> T {
        self.apply::<{ op::AND }>(order, value, value)
    }

    /// Sets the bits that `value` has, and returns the old value.
    #[doc(alias = "atomicOr")]
    #[inline(always)]
    pub fn fetch_or(&self, value: T, order: Ordering) -> T {
        self.apply::<{ op::OR }>(order, value, value)
    }

    /// Flips the bits that `value` has, and returns the old value.
    #[doc(alias = "atomicXor")]
    #[inline(always)]
    pub fn fetch_xor(&self, value: T, order: Ordering) -> T {
        self.apply::<{ op::XOR }>(order, value, value)
    }
}

impl<T: Number, S: Scope> Default for Atomic<T, S> {
    #[inline(always)]
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T: Number + fmt::Debug, S: Scope> fmt::Debug for Atomic<T, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.load(Ordering::Relaxed).fmt(f)
    }
}

/// A fence as [`core::sync::atomic::fence`] is, for the threads of the scope `S`.
///
/// ```
/// use core::sync::atomic::Ordering::{Relaxed, Release};
/// use ptx_device::atomic::{Atomic, Device, fence};
///
/// fn publish(data: &Atomic<f32>, ready: &Atomic<u32>) {
///     data.store(1.5, Relaxed);
///     fence::<Device>(Release);
///     ready.store(1, Relaxed);
/// }
/// publish(&Atomic::new(0.0), &Atomic::new(0));
/// ```
///
/// # Panics
///
/// If `order` is `Relaxed`.
#[doc(alias = "__threadfence", alias = "membar")]
#[inline(always)]
#[track_caller]
pub fn fence<S: Scope>(order: Ordering) {
    assert!(order != Ordering::Relaxed, "a fence cannot be relaxed");
    on_device!([] {
        macro_rules! fence {
            ($scope:literal) => {
                match order {
                    Ordering::SeqCst => crate::builtins::own_asm!(concat!("fence.sc.", $scope, ";"), options(nostack)),
                    _ => crate::builtins::own_asm!(concat!("fence.acq_rel.", $scope, ";"), options(nostack)),
                }
            };
        }
        // SAFETY: a fence only orders.
        unsafe {
            match S::NUMBER {
                0 => fence!("cta"),
                1 => fence!("gpu"),
                _ => fence!("sys"),
            }
        }
    }, else core::sync::atomic::fence(order))
}
