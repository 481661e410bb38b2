//! The buffers that a graph keeps alive.

use std::ops::Range;
use std::sync::Arc;

use cudarc::driver::{CudaSlice, CudaStream, DevicePtr, DevicePtrMut, SyncOnDrop};

use crate::reads::{Order, Use};

/// What a [`Graph`](crate::Graph) can hold.
///
/// That is a `CudaSlice`, a struct with `#[derive(ptx_device::Buffers)]`, or a tuple, an array, a `Vec`, an `Option`
/// or a `Box` of such. Behind a `&` or an `Arc` they are only read, and several graphs can share them.
#[diagnostic::on_unimplemented(
    message = "a graph cannot hold `{Self}`",
    note = "a struct of buffers needs `#[derive(ptx_device::Buffers)]`, and its other fields `#[buffers(skip)]`"
)]
pub trait Buffers {
    #[doc(hidden)]
    fn visit<'a>(&'a self, visitor: &mut Visitor<'a>);

    #[doc(hidden)]
    fn visit_mut<'a>(&'a mut self, visitor: &mut Visitor<'a>) {
        self.visit(visitor);
    }
}

/// The memory of each buffer, and how it may be used.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Owned {
    buffers: Vec<(Range<u64>, Order)>,
    /// The length of each container, which tells the buffers' places and so their types.
    lengths: Vec<usize>,
}

impl Owned {
    pub(super) fn extend(&mut self, more: &Self) {
        self.buffers.extend_from_slice(&more.buffers);
    }

    pub(super) fn allows(&self, wanted: Range<u64>, order: Order) -> Result<(), &'static str> {
        match self.buffers.iter().find(|(own, _)| own.start <= wanted.start && wanted.end <= own.end) {
            None => Err("the graph does not own the buffer; hand it to `Graph::capture`"),
            Some((_, Order::Read)) if order == Order::Write => {
                Err("the graph shares the buffer, and may only read it")
            }
            Some(_) => Ok(()),
        }
    }
}

/// Makes a stream wait for the buffers that it is shown, and when it is dropped, makes other streams wait for that one.
pub struct Visitor<'a> {
    stream: &'a CudaStream,
    pub(super) owned: Owned,
    uses: Vec<Use<'a>>,
}

impl<'a> Visitor<'a> {
    pub(super) fn of(buffers: &'a mut impl Buffers, stream: &'a CudaStream) -> Self {
        let mut visitor = Self { stream, owned: Owned::default(), uses: Vec::new() };
        buffers.visit_mut(&mut visitor);
        visitor
    }

    fn add<T>(&mut self, length: usize, (start, guard): (u64, SyncOnDrop<'a>), order: Order) {
        let bytes = length.saturating_mul(size_of::<T>()) as u64;
        self.owned.buffers.push((start..start.saturating_add(bytes), order));
        self.uses.push(Use { guard, order });
    }
}

impl<T> Buffers for CudaSlice<T> {
    fn visit<'a>(&'a self, visitor: &mut Visitor<'a>) {
        visitor.add::<T>(self.len(), self.device_ptr(visitor.stream), Order::Read);
    }

    fn visit_mut<'a>(&'a mut self, visitor: &mut Visitor<'a>) {
        visitor.add::<T>(self.len(), self.device_ptr_mut(visitor.stream), Order::Write);
    }
}

/// For a type that dereferences or iterates to buffers. Without `$unique`, they are only read.
macro_rules! containers {
    ($([$($generics:tt)*] $ty:ty, |$this:ident| $shared:expr $(, $unique:expr)?;)*) => {$(
        impl<B: Buffers, $($generics)*> Buffers for $ty {
            fn visit<'a>(&'a self, visitor: &mut Visitor<'a>) {
                let $this = self;
                visitor.owned.lengths.push($shared.into_iter().count());
                $shared.into_iter().for_each(|buffers: &'a B| buffers.visit(visitor));
            }

            $(fn visit_mut<'a>(&'a mut self, visitor: &mut Visitor<'a>) {
                let $this = self;
                let all: Vec<&'a mut B> = $unique.into_iter().collect();
                visitor.owned.lengths.push(all.len());
                all.into_iter().for_each(|buffers| buffers.visit_mut(visitor));
            })?
        }
    )*};
}

containers! {
    [] Vec<B>, |all| all, all;
    [const N: usize] [B; N], |all| all, all;
    [] Option<B>, |all| all, all;
    [] Box<B>, |one| [&**one], [&mut **one];
    [] &mut B, |one| [&**one], [&mut **one];
    [] &B, |one| [*one];
    [] Arc<B>, |one| [&**one];
}

macro_rules! tuples {
    () => {
        impl Buffers for () {
            fn visit<'a>(&'a self, _: &mut Visitor<'a>) {}
        }
    };
    ($first:ident $($rest:ident)*) => {
        #[allow(non_snake_case)]
        impl<$first: Buffers, $($rest: Buffers),*> Buffers for ($first, $($rest,)*) {
            fn visit<'a>(&'a self, visitor: &mut Visitor<'a>) {
                let ($first, $($rest,)*) = self;
                $first.visit(visitor);
                $($rest.visit(visitor);)*
            }

            fn visit_mut<'a>(&'a mut self, visitor: &mut Visitor<'a>) {
                let ($first, $($rest,)*) = self;
                $first.visit_mut(visitor);
                $($rest.visit_mut(visitor);)*
            }
        }
        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H);
