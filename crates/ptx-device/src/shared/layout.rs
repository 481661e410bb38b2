//! What a shared buffer can hold, and how it is divided among the threads.

use core::marker::PhantomData;
use core::ptr;

use super::raw;
use crate::Plain;
use crate::builtins::on_device;
use crate::striped::Stripe;

/// Lets the widest loads read any buffer.
#[cfg(target_os = "cuda")]
pub(super) const ALIGN: usize = 16;

pub(super) mod sealed {
    /// Keeps out types that are not made of `Plain` elements.
    pub trait Sealed {}

    pub trait Locate {
        /// The memory and the barrier that belong to `Site`.
        fn locate<Site>() -> (*mut Self, u32);
    }
}

/// A type that [`shared!`](crate::shared!) can declare. [The module](mod@crate::shared) lists them.
#[diagnostic::on_unimplemented(
    message = "shared memory cannot hold `{Self}`",
    note = "it holds an array, a slice or a `Tile` of `Plain` elements, or a tuple of those"
)]
pub trait Layout: sealed::Sealed + sealed::Locate + 'static {
    /// What [`Writing::own`](super::Writing::own) returns.
    type Own<'a>;

    /// # Safety
    ///
    /// For `'a`, nothing else touches this thread's part of `data`.
    #[doc(hidden)]
    unsafe fn own<'a>(data: *mut Self) -> Self::Own<'a>;
}

/// A [`Layout`] that is not a tuple.
pub trait Array: Layout {
    /// The type of the elements.
    type Element: Plain;
    /// `usize`, or `[x, y]`.
    type Index;

    #[doc(hidden)]
    fn count(data: *mut Self) -> usize;

    /// # Safety
    ///
    /// `data` is valid, and this thread's position in the stripe is below its count. Each position is another element.
    #[doc(hidden)]
    unsafe fn element(data: *mut Self, stripe: Stripe) -> (Self::Index, *mut Self::Element);
}

impl<L> sealed::Locate for L {
    #[inline(always)]
    fn locate<Site>() -> (*mut L, u32) {
        static_site::<Site, L>()
    }
}

/// Each monomorphization is one buffer, so rustc must not inline it.
#[inline(never)]
fn static_site<Site, L>() -> (*mut L, u32) {
    let _ = PhantomData::<Site>;
    on_device!([] {
        use crate::builtins::{__ptx_new_barrier, __ptx_new_shared};
        let data = __ptx_new_shared(const { size_of::<L>() }, const { alignment::<L>() });
        (data.cast(), __ptx_new_barrier())
    })
}

#[cfg(target_os = "cuda")]
pub(super) const fn alignment<L>() -> usize {
    if align_of::<L>() > ALIGN { align_of::<L>() } else { ALIGN }
}

impl<T> sealed::Locate for [T] {
    #[inline(always)]
    fn locate<Site>() -> (*mut [T], u32) {
        const { assert!(size_of::<T>() > 0, "the elements of dynamic shared memory must have a size") };
        let (data, barrier) = dynamic_site::<Site, T>();
        (ptr::slice_from_raw_parts_mut(data, raw::dynamic_bytes() / size_of::<T>()), barrier)
    }
}

#[inline(never)]
fn dynamic_site<Site, T>() -> (*mut T, u32) {
    let _ = PhantomData::<Site>;
    on_device!([](
        crate::builtins::__ptx_dynamic_shared(1, const { alignment::<T>() as u32 }).cast(),
        crate::builtins::__ptx_new_barrier()
    ))
}

/// Implements [`Layout`] for an [`Array`].
macro_rules! array_layout {
    ([$($generics:tt)*] $array:ty) => {
        impl<$($generics)*> $crate::shared::layout::sealed::Sealed for $array {}

        impl<$($generics)*> $crate::shared::Layout for $array {
            type Own<'a> = $crate::shared::Part<'a, Self>;

            #[inline(always)]
            unsafe fn own<'a>(data: *mut Self) -> Self::Own<'a> {
                // SAFETY: the caller answers for it.
                unsafe { $crate::shared::Part::new(data) }
            }
        }
    };
}
pub(super) use array_layout;

array_layout!([T: Plain, const N: usize] [T; N]);
array_layout!([T: Plain][T]);

impl<T: Plain, const N: usize> Array for [T; N] {
    type Element = T;
    type Index = usize;

    #[inline(always)]
    fn count(_: *mut Self) -> usize {
        N
    }

    #[inline(always)]
    unsafe fn element(data: *mut Self, stripe: Stripe) -> (usize, *mut T) {
        // SAFETY: the position is within the array.
        (stripe.position(), unsafe { data.cast::<T>().add(stripe.position()) })
    }
}

impl<T: Plain> Array for [T] {
    type Element = T;
    type Index = usize;

    #[inline(always)]
    fn count(data: *mut Self) -> usize {
        data.len()
    }

    #[inline(always)]
    unsafe fn element(data: *mut Self, stripe: Stripe) -> (usize, *mut T) {
        // SAFETY: the position is within the slice.
        (stripe.position(), unsafe { data.cast::<T>().add(stripe.position()) })
    }
}

macro_rules! tuple_layout {
    ($($member:ident $field:tt),*) => {
        impl<$($member: Layout),*> sealed::Sealed for ($($member,)*) {}

        impl<$($member: Layout),*> Layout for ($($member,)*) {
            type Own<'a> = ($($member::Own<'a>,)*);

            #[inline(always)]
            unsafe fn own<'a>(data: *mut Self) -> Self::Own<'a> {
                // SAFETY: the members do not overlap, and the caller answers for each.
                unsafe { ($($member::own(&raw mut (*data).$field),)*) }
            }
        }
    };
}

tuple_layout!(A 0, B 1);
tuple_layout!(A 0, B 1, C 2);

/// The elements of a shared buffer that belong to this thread, each with its index.
///
/// ```
/// use ptx_device::shared;
///
/// fn squares() -> u32 {
///     shared!(let mut table: [u32; 1000]);
///     for (i, square) in table.own() {
///         *square = (i * i) as u32;
///     }
///     table.sync()[999]
/// }
/// ```
#[must_use]
pub struct Part<'a, A: Array + ?Sized> {
    data: *mut A,
    stripe: Stripe,
    borrow: PhantomData<&'a mut A>,
}

impl<A: Array + ?Sized> Part<'_, A> {
    /// # Safety
    ///
    /// As for [`Layout::own`].
    #[inline(always)]
    pub(super) unsafe fn new(data: *mut A) -> Self {
        Self { data, stripe: Stripe::FIRST, borrow: PhantomData }
    }

    /// Sets each of the elements to what `value` returns for its index.
    #[inline(always)]
    pub fn fill(self, mut value: impl FnMut(A::Index) -> A::Element) {
        self.visit(|index, element| {
            // SAFETY: the element is this thread's. What it held need not be dropped.
            unsafe { element.write(value(index)) }
        });
    }

    #[inline(always)]
    pub(super) fn visit(mut self, mut visit: impl FnMut(A::Index, *mut A::Element)) {
        while self.stripe.starts_below(A::count(self.data)) {
            if let Some((index, element)) = self.step() {
                visit(index, element);
            }
        }
    }

    #[inline(always)]
    fn step(&mut self) -> Option<(A::Index, *mut A::Element)> {
        let stripe = self.stripe;
        self.stripe = stripe.next();
        // SAFETY: the position is checked first.
        (stripe.position() < A::count(self.data)).then(|| unsafe { A::element(self.data, stripe) })
    }
}

impl<'a, A: Array + ?Sized> Iterator for Part<'a, A> {
    type Item = (A::Index, &'a mut A::Element);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if !self.stripe.starts_below(A::count(self.data)) {
            return None;
        }
        // SAFETY: no other thread or stripe has this position, and any bytes are a valid element.
        self.step().map(|(index, element)| (index, unsafe { &mut *element }))
    }
}
