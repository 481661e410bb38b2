//! Where the launches of a job go, and where its scratch memory comes from.

use core::marker::PhantomData;
use core::ops::Range;
use std::sync::Arc;

use ptx_host::cudarc::driver::{
    CudaSlice, CudaStream, CudaViewMut, DevicePtr, DevicePtrMut, DeviceSlice, SyncOnDrop, result,
};
use ptx_host::{Arguments, Capture, Error, KernelCall, Shape};

/// A stream, with scratch memory that all the jobs on it use in turn. That grows to what the largest has needed.
#[derive(Debug)]
pub struct Scratch {
    stream: Arc<CudaStream>,
    memory: Option<CudaSlice<u8>>,
}

impl Scratch {
    /// It has no memory yet.
    pub fn new(stream: &Arc<CudaStream>) -> Self {
        Self { stream: Arc::clone(stream), memory: None }
    }

    /// How many bytes it holds.
    pub fn bytes(&self) -> usize {
        self.memory.as_ref().map_or(0, CudaSlice::len)
    }
}

/// Where a job goes.
///
/// | From | Its scratch memory |
/// | --- | --- |
/// | `&stream` | Comes from the driver's pool, and goes back after the job |
/// | `&mut` a [`Scratch`] | Stays for the next job |
/// | `&mut` a graph's [`Capture`] | Belongs to the graph |
pub struct Queue<'a, 'graph>(Target<'a, 'graph>);

enum Target<'a, 'graph> {
    Stream(&'a Arc<CudaStream>),
    Scratch(&'a mut Scratch),
    Graph(&'a mut Capture<'graph>),
}

impl<'a> From<&'a Arc<CudaStream>> for Queue<'a, '_> {
    fn from(stream: &'a Arc<CudaStream>) -> Self {
        Self(Target::Stream(stream))
    }
}

impl<'a> From<&'a mut Scratch> for Queue<'a, '_> {
    fn from(scratch: &'a mut Scratch) -> Self {
        Self(Target::Scratch(scratch))
    }
}

impl<'a, 'graph> From<&'a mut Capture<'graph>> for Queue<'a, 'graph> {
    fn from(graph: &'a mut Capture<'graph>) -> Self {
        Self(Target::Graph(graph))
    }
}

impl Queue<'_, '_> {
    /// The stream to wait for, which a graph has not.
    pub(crate) fn stream(&self) -> Option<Arc<CudaStream>> {
        match &self.0 {
            Target::Stream(stream) => Some(Arc::clone(stream)),
            Target::Scratch(scratch) => Some(Arc::clone(&scratch.stream)),
            Target::Graph(_) => None,
        }
    }

    /// Lets `work` queue its steps, with memory for the slots of `plan`.
    pub(crate) fn with(self, plan: Plan, work: impl FnOnce(Steps) -> Result<(), Error>) -> Result<(), Error> {
        let bytes = plan.bytes;
        let mut lent = None;
        let Scratch { stream, memory } = match self.0 {
            Target::Stream(stream) => lent.insert(Scratch::new(stream)),
            Target::Scratch(scratch) => scratch,
            Target::Graph(graph) => {
                return graph.with_scratch(bytes, |graph, mut memory: CudaViewMut<u8>| {
                    let stream = Arc::clone(memory.stream());
                    let (start, _in_use) = memory.device_ptr_mut(&stream);
                    work(Steps { stream: &stream, graph: Some(graph), start })
                });
            }
        };
        if memory.as_ref().map_or(0, CudaSlice::len) < bytes {
            *memory = None;
            // After a panic, the later steps read what was never written. The simulator would report that instead.
            *memory = Some(if cfg!(debug_assertions) {
                stream.alloc_zeros(bytes)
            } else {
                // SAFETY: any bytes are valid.
                unsafe { stream.alloc(bytes) }
            }?);
        }
        let in_use = memory.as_mut().map(|memory| memory.device_ptr_mut(stream));
        work(Steps { stream, graph: None, start: in_use.as_ref().map_or(0, |&(start, _)| start) })
    }
}

/// Lays out a job's scratch memory.
#[derive(Default)]
pub(crate) struct Plan {
    bytes: usize,
}

/// The place of some elements in a [`Plan`].
pub(crate) struct Slot<T> {
    offset: usize,
    length: usize,
    element: PhantomData<T>,
}

impl Plan {
    /// That of the driver's allocations.
    const ALIGNMENT: usize = 256;

    /// A size that overflows is one that no device has.
    pub(crate) fn add<T>(&mut self, length: usize) -> Slot<T> {
        let (offset, bytes) = (self.bytes, length.saturating_mul(size_of::<T>()));
        let end = offset.saturating_add(bytes).min(isize::MAX as usize / 2);
        self.bytes = end.next_multiple_of(Self::ALIGNMENT);
        Slot { offset, length, element: PhantomData }
    }
}

/// Queues a job's steps in order, on a stream or in a graph.
pub(crate) struct Steps<'a, 'graph> {
    stream: &'a Arc<CudaStream>,
    graph: Option<&'a mut Capture<'graph>>,
    start: u64,
}

impl<'a> Steps<'a, '_> {
    /// The slot must be of this job's plan. Its elements are arbitrary.
    pub(crate) fn open<T>(&self, Slot { offset, length, element }: Slot<T>) -> Region<'a, T> {
        Region { stream: self.stream, address: self.start + offset as u64, length, element }
    }

    /// A failure of the kernel is left for the next wait on the stream.
    pub(crate) fn launch(
        &mut self,
        call: KernelCall<impl Arguments, ()>,
        shape: impl Into<Shape>,
    ) -> Result<(), Error> {
        match &mut self.graph {
            Some(graph) => graph.launch(call, shape),
            None => call.launch(self.stream, shape).map(drop),
        }
    }

    pub(crate) fn clear<T: Copy + Default>(&mut self, region: &mut Region<'_, T>) -> Result<(), Error> {
        if let Some(graph) = &mut self.graph {
            return graph.fill(region, T::default());
        }
        self.stream.context().bind_to_thread()?;
        let bytes = region.length * size_of::<T>();
        // SAFETY: the region is within the scratch memory, which only this stream uses.
        Ok(unsafe { result::memset_d8_async(region.address, 0, bytes, self.stream.cu_stream()) }?)
    }
}

/// Some of the scratch memory. Only its own stream uses it, so it needs no events.
pub(crate) struct Region<'a, T> {
    stream: &'a Arc<CudaStream>,
    address: u64,
    length: usize,
    element: PhantomData<T>,
}

impl<T> Region<'_, T> {
    /// A launch refuses parts that overlap.
    pub(crate) fn part(&self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.length);
        Self { address: self.address + (range.start * size_of::<T>()) as u64, length: range.len(), ..*self }
    }
}

impl<T> DeviceSlice<T> for Region<'_, T> {
    fn len(&self) -> usize {
        self.length
    }

    fn stream(&self) -> &Arc<CudaStream> {
        self.stream
    }
}

impl<T> DevicePtr<T> for Region<'_, T> {
    fn device_ptr<'a>(&'a self, _: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
        (self.address, SyncOnDrop::Record(None))
    }
}

impl<T> DevicePtrMut<T> for Region<'_, T> {
    fn device_ptr_mut<'a>(&'a mut self, _: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
        (self.address, SyncOnDrop::Record(None))
    }
}
