//! Closures as the arguments of kernels.

mod captures;

use core::marker::PhantomData;

use ptx_host::__private::Binder;
use ptx_host::Error;

pub use self::captures::{Capture, Captures, Pair};
use crate::views::Elements;
use crate::{DeviceCopy, kernel};

/// What [`closure!`](crate::closure!) makes, and a launcher takes for a parameter with an `Fn` bound.
///
/// Generic host code passes one on under this bound:
///
/// ```
/// use ptx_device::{Closure, DeviceCopy, closure, for_each};
/// use ptx_host::cudarc::driver::CudaSlice;
///
/// fn map<T: DeviceCopy>(
///     values: &mut CudaSlice<T>,
///     f: impl Closure<Function: Fn(T) -> T>,
/// ) -> Result<(), ptx_host::Error> {
///     let (stream, length) = (values.stream().clone(), values.len());
///     for_each(values, closure!([f] |_, value| *value = f(*value))).run(&stream, length)
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take `{Self}` as a closure",
    label = "not made by `closure!`",
    note = "write `ptx_device::closure!(|x| ..)`, which lays the captures out for the device"
)]
pub trait Closure: Captures<Opened = Self::Function> {
    /// The ordinary closure that it is on the device.
    type Function;

    /// The closure that the function `make` gives for this one and another.
    ///
    /// A library that nests closures deeply needs this, since the name of a `closure!`'s type has each capture's three
    /// times. `make` must capture nothing.
    ///
    /// ```
    /// use ptx_device::Closure;
    ///
    /// fn then((f, g): (impl Fn(f32) -> f32, impl Fn(f32) -> f32)) -> impl Fn(f32) -> f32 {
    ///     move |x| g(f(x))
    /// }
    ///
    /// fn twice(f: impl Closure<Function: Fn(f32) -> f32>) -> impl Closure<Function: Fn(f32) -> f32> {
    ///     f.join(f, then)
    /// }
    /// ```
    fn join<C: Closure, M, F>(self, other: C, make: M) -> Captured<0, Pair<Self, C>, M, F>
    where
        M: Fn((Self::Function, C::Function)) -> F + Copy,
    {
        const { assert!(size_of::<M>() == 0, "`make` must capture nothing") };
        Captured(Pair(self, other), make, PhantomData)
    }
}

/// The captures `C` of the closure `F`, which `M` makes of them. `SOURCE` is the fingerprint of its text and its place.
#[cfg_attr(target_os = "cuda", rustc_diagnostic_item = "ptx_closure")]
pub struct Captured<const SOURCE: u64, C, M, F>(C, M, PhantomData<fn(F) -> F>);

impl<const SOURCE: u64, C: Copy, M: Copy, F> Clone for Captured<SOURCE, C, M, F> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<const SOURCE: u64, C: Copy, M: Copy, F> Copy for Captured<SOURCE, C, M, F> {}

/// Stands for a [`Captured`] whose type is being inferred. Once the launcher's bound on `F` is known, the closure's
/// parameters need no types. Both types are invariant in `F`, since inference follows no subtyping to that bound.
pub struct Blank<const SOURCE: u64, C, M, F>(C, PhantomData<*mut (M, F)>);

impl<const SOURCE: u64, C: Captures, M, F> Blank<SOURCE, C, M, F> {
    /// With the captures.
    pub fn new(captures: C) -> Self {
        Self(captures, PhantomData)
    }

    /// Gives inference the type of the result, in code that never runs.
    pub fn result(&self) -> Captured<SOURCE, C, M, F> {
        unreachable!()
    }

    /// `closure!` checks that `make` captures nothing, by making a pointer of it.
    pub fn fill(self, make: M) -> Captured<SOURCE, C, M, F>
    where
        M: Fn(C::Opened) -> F + Copy,
    {
        Captured(self.0, make, PhantomData)
    }
}

impl<const SOURCE: u64, C, M: Copy, F> Captured<SOURCE, C, M, F> {
    /// For that check.
    pub fn maker(&self) -> M {
        self.1
    }
}

// SAFETY: only the captures cross.
unsafe impl<const SOURCE: u64, C: Captures, M: Fn(C::Opened) -> F + Copy, F> Captures
    for Captured<SOURCE, C, M, F>
{
    const LAYOUT: u64 = C::LAYOUT;
    type Sent = C::Sent;
    type Received = C::Received;
    type Opened = F;

    #[inline]
    fn bind(self, binder: &Binder<'_>) -> Result<C::Sent, Error> {
        self.0.bind(binder)
    }

    #[inline(always)]
    fn open(received: C::Received) -> F {
        const { assert!(size_of::<M>() == 0) };
        // SAFETY: it has no bytes and is `Copy`, and the host has held a value of it.
        let make = unsafe { core::ptr::dangling::<M>().read() };
        make(C::open(received))
    }
}

#[diagnostic::do_not_recommend]
impl<const SOURCE: u64, C: Captures, M: Fn(C::Opened) -> F + Copy, F> Closure for Captured<SOURCE, C, M, F> {
    type Function = F;
}

/// Stands for a closure in the check that a kernel accepts any lifetime. It is never run.
pub fn any_function<C: Closure>() -> C::Function {
    unreachable!("only the host makes a kernel's arguments")
}

/// Calls a [`closure!`](crate::closure!) with the index of each element of a buffer, and the element.
///
/// ```no_run
/// use ptx_device::{closure, for_each};
///
/// # fn main() -> Result<(), ptx_host::Error> {
/// let stream = ptx_host::Device::open(0)?.stream();
/// let (a, x, mut y) = (2.0, stream.clone_htod(&[1.0f32; 1000])?, stream.alloc_zeros::<f32>(1000)?);
/// for_each(&mut y, closure!(|i, y| *y += a * x[i])).run(&stream, 1000)
/// # }
/// ```
#[kernel]
pub fn for_each<T: DeviceCopy>(values: Elements<T>, f: impl Fn(usize, &mut T)) {
    for (i, value) in values {
        f(i, value);
    }
}
