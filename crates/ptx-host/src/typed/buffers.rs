//! The buffers that a graph owns.

use std::ops::Range;

use cudarc::driver::{CudaSlice, CudaStream, DevicePtrMut, SyncOnDrop};

/// The memory of each buffer, and what makes other streams wait until it is free again.
type Uses<'a> = (Vec<Range<u64>>, Vec<SyncOnDrop<'a>>);

/// What a [`Graph`](crate::Graph) can own: a `CudaSlice`, or a tuple, an array or a `Vec` of such.
pub trait Buffers: sealed::Sealed {}

mod sealed {
    pub trait Sealed {
        fn acquire<'a>(&'a mut self, stream: &'a super::CudaStream, uses: &mut super::Uses<'a>);
    }
}

impl<B: sealed::Sealed> Buffers for B {}

impl<T> sealed::Sealed for CudaSlice<T> {
    fn acquire<'a>(&'a mut self, stream: &'a CudaStream, uses: &mut Uses<'a>) {
        let bytes = self.len().saturating_mul(size_of::<T>()) as u64;
        let (start, usage) = self.device_ptr_mut(stream);
        uses.0.push(start..start.saturating_add(bytes));
        uses.1.push(usage);
    }
}

impl<B: Buffers> sealed::Sealed for Vec<B> {
    fn acquire<'a>(&'a mut self, stream: &'a CudaStream, uses: &mut Uses<'a>) {
        self.iter_mut().for_each(|buffers| buffers.acquire(stream, uses));
    }
}

impl<B: Buffers, const N: usize> sealed::Sealed for [B; N] {
    fn acquire<'a>(&'a mut self, stream: &'a CudaStream, uses: &mut Uses<'a>) {
        self.iter_mut().for_each(|buffers| buffers.acquire(stream, uses));
    }
}

macro_rules! tuples_of_buffers {
    () => {
        impl sealed::Sealed for () {
            fn acquire<'a>(&'a mut self, _: &'a CudaStream, _: &mut Uses<'a>) {}
        }
    };
    ($first:ident $($rest:ident)*) => {
        impl<$first: Buffers, $($rest: Buffers),*> sealed::Sealed for ($first, $($rest,)*) {
            #[allow(non_snake_case)]
            fn acquire<'a>(&'a mut self, stream: &'a CudaStream, uses: &mut Uses<'a>) {
                let ($first, $($rest,)*) = self;
                $first.acquire(stream, uses);
                $($rest.acquire(stream, uses);)*
            }
        }
        tuples_of_buffers!($($rest)*);
    };
}

tuples_of_buffers!(A B C D E F G H);

pub(super) fn acquire<'a>(buffers: &'a mut impl Buffers, stream: &'a CudaStream) -> Uses<'a> {
    let mut uses = Uses::default();
    buffers.acquire(stream, &mut uses);
    uses
}
