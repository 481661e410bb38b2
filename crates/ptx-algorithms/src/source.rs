//! A chain on the device is one closure, which is asked for an item by its index.
//!
//! Each link is made by a function that is generic over the device's closures alone. A `closure!` around the last link
//! would name that link's type three times, and so triple the name of the kernel's instance.

use ptx_device::{Closure, DeviceCopy, closure};
use ptx_host::cudarc::driver::DevicePtr;

use crate::device::wide;

/// The code and the buffers of a chain with items of type `T`. A function that takes or returns
/// [`Items`](crate::Items) writes `impl Source<T>`.
pub trait Source<T>: Closure<Function: Fn(Ask) -> Answer<T>> {}

impl<T, S: Closure<Function: Fn(Ask) -> Answer<T>>> Source<T> for S {}

/// Only this module makes one, and so answers for the index.
#[derive(Clone, Copy)]
pub struct Ask(Request);

#[derive(Clone, Copy)]
enum Request {
    Item(usize),
    Addresses,
}

pub enum Answer<T> {
    Item(T),
    /// The bits that are set in the address of any buffer.
    Addresses(usize),
}

/// How a kernel reads a chain.
pub(crate) trait Read<T>: Fn(Ask) -> Answer<T> {
    /// Whether all its buffers allow the widest loads.
    #[inline(always)]
    fn is_aligned(&self) -> bool {
        matches!(self(Ask(Request::Addresses)), Answer::Addresses(bits) if wide::is_aligned(bits))
    }

    /// # Safety
    ///
    /// The index is below the chain's length.
    #[inline(always)]
    unsafe fn item(&self, index: usize) -> T {
        match self(Ask(Request::Item(index))) {
            Answer::Item(item) => item,
            // SAFETY: each link below answers in kind.
            Answer::Addresses(_) => unsafe { core::hint::unreachable_unchecked() },
        }
    }
}

impl<T, F: Fn(Ask) -> Answer<T>> Read<T> for F {}

pub(crate) fn elements<T: DeviceCopy>(buffer: &dyn DevicePtr<T>) -> impl Source<T> {
    closure!(|ask: Ask| element(buffer, ask))
}

#[inline(always)]
fn element<T: Copy>(buffer: &[T], Ask(request): Ask) -> Answer<T> {
    match request {
        // `get_unchecked` would state a bound, which keeps LLVM from joining this load with its neighbours.
        // SAFETY: the caller of `Read::item` answers for it, and no buffer is shorter than its chain.
        Request::Item(index) => Answer::Item(unsafe { *buffer.as_ptr().add(index) }),
        Request::Addresses => Answer::Addresses(buffer.as_ptr().addr()),
    }
}

pub(crate) fn indices(start: usize) -> impl Source<usize> {
    closure!(|ask: Ask| index(start, ask))
}

#[inline(always)]
fn index(start: usize, Ask(request): Ask) -> Answer<usize> {
    match request {
        Request::Item(index) => Answer::Item(start.wrapping_add(index)),
        Request::Addresses => Answer::Addresses(0),
    }
}

pub(crate) fn mapped<T, U>(
    (source, f): (impl Fn(Ask) -> Answer<T>, impl Fn(T) -> U),
) -> impl Fn(Ask) -> Answer<U> {
    #[inline(always)]
    move |ask| match source(ask) {
        Answer::Item(item) => Answer::Item(f(item)),
        Answer::Addresses(bits) => Answer::Addresses(bits),
    }
}

pub(crate) fn zipped<T, U>(
    (left, right): (impl Fn(Ask) -> Answer<T>, impl Fn(Ask) -> Answer<U>),
) -> impl Fn(Ask) -> Answer<(T, U)> {
    #[inline(always)]
    move |ask| match (left(ask), right(ask)) {
        (Answer::Item(left), Answer::Item(right)) => Answer::Item((left, right)),
        (Answer::Addresses(left), Answer::Addresses(right)) => Answer::Addresses(left | right),
        // SAFETY: both answer in kind.
        _ => unsafe { core::hint::unreachable_unchecked() },
    }
}
