//! What a closure can capture, and how that crosses to the device.
//!
//! Two compilers may order a closure's own captures differently, so none of those cross. `closure!` lists the variables
//! in nested [`Pair`]s, and writes a function without captures that makes the closure from them on the device.

use std::sync::Arc;

use ptx_host::__private::Binder;
use ptx_host::Error;
use ptx_host::cudarc::driver::{CudaSlice, CudaView, CudaViewMut, DevicePtr};

use crate::layout::Fingerprint;
use crate::{Closure, DeviceCopy, Param};

/// Captured variables, as the host holds them until the launch.
///
/// # Safety
///
/// `bind` returns a `Sent` whose bytes are a valid `Received` on the device, which all threads may share.
pub unsafe trait Captures: Copy {
    /// The fingerprint of `Received`.
    const LAYOUT: u64;
    /// What the host passes.
    type Sent;
    /// The entry's parameter.
    type Received;
    /// What the kernel's code sees.
    type Opened;

    /// Checks the buffers, and orders their other uses.
    fn bind(self, binder: &Binder<'_>) -> Result<Self::Sent, Error>;

    /// Runs on the device.
    fn open(received: Self::Received) -> Self::Opened;
}

/// The type of a variable that `closure!` can capture. `How` keeps the implementations apart, and is inferred.
#[diagnostic::on_unimplemented(
    message = "a closure for the device cannot capture `{Self}`",
    label = "this would be captured",
    note = "it can capture a `DeviceCopy` value, a buffer on the device, or another `closure!`",
    note = "if this is a function, write its path, as in `self::name`"
)]
pub trait Capture<How> {
    /// Its form until the launch.
    type Held<'a>: Captures
    where
        Self: 'a;

    /// Copies or borrows it.
    fn hold(&self) -> Self::Held<'_>;
}

/// A captured value.
#[derive(Clone, Copy)]
pub struct Value<T>(T);

#[diagnostic::do_not_recommend]
impl<T: DeviceCopy> Capture<Value<()>> for T {
    type Held<'a> = Value<T>;

    fn hold(&self) -> Value<T> {
        Value(*self)
    }
}

// SAFETY: the bytes of a `DeviceCopy` value mean the same on both sides.
unsafe impl<T: DeviceCopy> Captures for Value<T> {
    const LAYOUT: u64 = T::FINGERPRINT;
    type Sent = T;
    type Received = T;
    type Opened = T;

    #[inline]
    fn bind(self, _: &Binder<'_>) -> Result<T, Error> {
        Ok(self.0)
    }

    #[inline(always)]
    fn open(received: T) -> T {
        received
    }
}

/// A captured buffer.
#[derive(Clone, Copy)]
pub struct Buffer<'a, T>(&'a dyn DevicePtr<T>);

/// `$held` is how long the buffer is borrowed: for `'a`, as the variable is, or as the reference in it says.
macro_rules! buffers {
    ($([$($lifetime:lifetime),*] $ty:ty, $held:lifetime, |$variable:ident| $buffer:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($lifetime,)* T: DeviceCopy> Capture<Buffer<'static, ()>> for $ty {
            type Held<'a> = Buffer<$held, T> where Self: 'a;

            fn hold(&self) -> Self::Held<'_> {
                let $variable = self;
                Buffer($buffer)
            }
        }
    )*};
}

buffers! {
    [] CudaSlice<T>, 'a, |buffer| buffer;
    [] Arc<CudaSlice<T>>, 'a, |buffer| &**buffer;
    ['v] CudaView<'v, T>, 'a, |buffer| buffer;
    ['v] CudaViewMut<'v, T>, 'a, |buffer| buffer;
    ['r] &'r CudaSlice<T>, 'r, |buffer| *buffer;
    ['r] &'r mut CudaSlice<T>, 'a, |buffer| &**buffer;
    ['r] &'r (dyn DevicePtr<T> + 'r), 'r, |buffer| *buffer;
    ['r, 'v] &'r CudaView<'v, T>, 'r, |buffer| *buffer;
}

// SAFETY: as for a parameter of type `&[T]`. The slice lives no longer than the host's borrow.
unsafe impl<'a, T: DeviceCopy> Captures for Buffer<'a, T> {
    const LAYOUT: u64 = <&[T]>::LAYOUT;
    type Sent = [u64; 2];
    type Received = &'a [T];
    type Opened = &'a [T];

    #[inline]
    fn bind(self, binder: &Binder<'_>) -> Result<[u64; 2], Error> {
        binder.read(self.0)
    }

    #[inline(always)]
    fn open(received: &'a [T]) -> &'a [T] {
        received
    }
}

#[diagnostic::do_not_recommend]
impl<C: Closure> Capture<fn()> for C {
    type Held<'a>
        = C
    where
        C: 'a;

    fn hold(&self) -> C {
        *self
    }
}

/// A variable and those after it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Pair<A, B>(pub A, pub B);

// SAFETY: `repr(C)` puts both parts at the same offsets on each side.
unsafe impl<A: Captures, B: Captures> Captures for Pair<A, B> {
    const LAYOUT: u64 = Fingerprint::of::<Self::Sent>("pair").number(A::LAYOUT).number(B::LAYOUT).0;
    type Sent = Pair<A::Sent, B::Sent>;
    type Received = Pair<A::Received, B::Received>;
    type Opened = (A::Opened, B::Opened);

    #[inline]
    fn bind(self, binder: &Binder<'_>) -> Result<Self::Sent, Error> {
        Ok(Pair(self.0.bind(binder)?, self.1.bind(binder)?))
    }

    #[inline(always)]
    fn open(Pair(first, second): Self::Received) -> Self::Opened {
        (A::open(first), B::open(second))
    }
}
