//! Records the steps of a graph.

use std::marker::PhantomData;
use std::slice;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUDA_MEMSET_NODE_PARAMS};
use cudarc::driver::{
    CudaSlice, CudaStream, CudaViewMut, DevicePtr, DevicePtrMut, DeviceSlice, SyncOnDrop, result,
};

use super::buffers::{Buffers, Owned, Visitor};
use super::nodes::{DriverGraph, KernelNode, Node};
use super::{Arguments, KernelCall};
use crate::reads::{Order, Use};
use crate::{Error, Shape};

/// Records the steps of a [`Graph`](crate::Graph). Each comes after those so far, and its buffers must be the
/// graph's, or parts of them.
pub struct Capture<'a> {
    stream: &'a Arc<CudaStream>,
    owned: Owned,
    scratch: &'a mut Vec<CudaSlice<u8>>,
    /// How many of those an update is about to free.
    outgrown: usize,
    nodes: Vec<Node>,
}

impl Capture<'_> {
    pub(super) fn run<B: Buffers>(
        stream: &Arc<CudaStream>,
        buffers: &mut B,
        (scratch, outgrown): (&mut Vec<CudaSlice<u8>>, usize),
        record: impl FnOnce(&mut Capture<'_>, &mut B) -> Result<(), Error>,
    ) -> Result<(Owned, Vec<Node>), Error> {
        let owned = std::mem::take(&mut Visitor::of(buffers, stream).owned);
        let mut capture = Capture { stream, owned: owned.clone(), scratch, outgrown, nodes: Vec::new() };
        let nodes = record(&mut capture, buffers).map(|()| capture.nodes)?;
        Ok((owned, nodes))
    }

    /// Adds a launch.
    pub fn launch<R>(
        &mut self,
        call: KernelCall<impl Arguments, R>,
        shape: impl Into<Shape>,
    ) -> Result<(), Error> {
        let loaded = call.entry().loaded_in(self.stream.context())?;
        call.bind(loaded, self.stream, shape.into(), Some(&self.owned), |&config, cooperative, pointers| {
            let given = pointers[..pointers.len() - 1].iter().zip(&loaded.kernel.slots);
            // SAFETY: each pointer is to a value of its parameter's size, and any byte is a `MaybeUninit<u8>`.
            let arguments = given
                .map(|(value, slot)| unsafe { slice::from_raw_parts(value.cast(), slot.len()) }.to_vec());
            self.nodes.push(Node::Kernel(KernelNode {
                loaded,
                config,
                cooperative,
                arguments: arguments.collect(),
            }));
            Ok(())
        })
    }

    /// Sets every element of a buffer to `value`. It is quickest if the value's bytes repeat every four.
    pub fn fill<T: Copy>(&mut self, buffer: &mut dyn DevicePtrMut<T>, value: T) -> Result<(), Error> {
        let length = buffer.len();
        let Some(start) =
            self.address::<T>("fill a buffer", length, buffer.device_ptr_mut(self.stream), Order::Write)?
        else {
            return Ok(());
        };
        // SAFETY: the byte is within the value. A volatile read gives some number for padding too.
        let byte = |offset: usize| unsafe { (&raw const value).cast::<u8>().add(offset).read_volatile() };
        let unit = 1 << (size_of::<T>() as u64 | start | 4).trailing_zeros();
        let word = |offset: usize| (0..unit).rfold(0, |word, at| word << 8 | u32::from(byte(offset + at)));
        let words: Vec<u32> = (0..size_of::<T>()).step_by(unit).map(word).collect();
        let fill = |index: usize, width: usize, height: usize| {
            let (dst, pitch) = (start + (index * unit) as u64, if height == 1 { 0 } else { size_of::<T>() });
            Node::Fill(CUDA_MEMSET_NODE_PARAMS {
                dst,
                pitch,
                value: words[index],
                elementSize: unit as u32,
                width,
                height,
            })
        };
        if words.iter().all(|&word| word == words[0]) {
            self.nodes.push(fill(0, length * words.len(), 1));
        } else {
            // With an element for each row, each word is a column.
            self.nodes.extend((0..words.len()).map(|index| fill(index, 1, length)));
        }
        Ok(())
    }

    /// Copies one buffer to another of the same length.
    pub fn copy<T: Copy>(
        &mut self,
        from: &dyn DevicePtr<T>,
        to: &mut dyn DevicePtrMut<T>,
    ) -> Result<(), Error> {
        let (action, length) = ("copy a buffer", from.len());
        if length != to.len() {
            return Err(Error::Buffer {
                action,
                why: format!("it has {length} elements, and the other {}", to.len()),
            });
        }
        let from = self.address::<T>(action, length, from.device_ptr(self.stream), Order::Read)?;
        let to = self.address::<T>(action, length, to.device_ptr_mut(self.stream), Order::Write)?;
        self.nodes.extend(from.zip(to).map(|(from, to)| Node::Copy {
            from,
            to,
            bytes: length * size_of::<T>(),
        }));
        Ok(())
    }

    /// Lends memory of the graph's own to the steps that `record` adds. Its bytes are arbitrary, since other steps use
    /// it too.
    pub fn with_scratch<R>(
        &mut self,
        bytes: usize,
        record: impl FnOnce(&mut Self, CudaViewMut<'_, u8>) -> Result<R, Error>,
    ) -> Result<R, Error> {
        /// Keeps the memory for the steps that are recorded by then, also if `record` unwinds.
        struct Lent<'c, 'a>(&'c mut Capture<'a>, Option<CudaSlice<u8>>);

        impl Drop for Lent<'_, '_> {
            fn drop(&mut self) {
                self.0.scratch.extend(self.1.take());
            }
        }

        let has_spare = self.scratch.len() > self.outgrown;
        let spare = self.scratch.pop_if(|memory| has_spare && memory.len() >= bytes);
        // SAFETY: any bytes are valid.
        let mut lent = spare.map_or_else(|| unsafe { self.stream.alloc(bytes.max(1)) }, Ok)?;
        self.owned.extend(&Visitor::of(&mut lent, self.stream).owned);
        let Lent(capture, memory) = &mut Lent(self, None);
        record(capture, memory.insert(lent).slice_mut(..bytes))
    }

    /// Adds the work that `calls` queues on `stream`, such as that of a cuBLAS handle which was made for it.
    ///
    /// The stream is captured meanwhile, so it cannot be the default one, and no thread may synchronize the context.
    /// cudarc's buffers wait for events, which a capture forbids: pass what [`Self::untracked`] makes of them.
    ///
    /// # Safety
    ///
    /// The work is sound in every replay. It uses only memory that outlives the graph, and of the graph's buffers
    /// writes only those that are not shared.
    pub unsafe fn record<R>(&mut self, stream: &CudaStream, calls: impl FnOnce() -> R) -> Result<R, Error> {
        /// Ends the capture if `calls` unwinds.
        struct Capturing<'a>(&'a CudaStream);

        impl Capturing<'_> {
            fn end(&self) -> Result<DriverGraph, Error> {
                // SAFETY: the stream is alive.
                Ok(DriverGraph(unsafe { result::stream::end_capture(self.0.cu_stream()) }?))
            }
        }

        impl Drop for Capturing<'_> {
            fn drop(&mut self) {
                _ = self.end();
            }
        }

        if stream.cu_stream().is_null() {
            let why = "the default stream cannot be captured; make one with `new_stream`".to_owned();
            return Err(Error::Buffer { action: "record a library's calls", why });
        }
        stream.begin_capture(sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED)?;
        let capturing = Capturing(stream);
        let result = calls();
        self.nodes.push(Node::Child(std::mem::ManuallyDrop::new(capturing).end()?));
        Ok(result)
    }

    /// One of the graph's buffers, without the events by which cudarc orders its uses.
    ///
    /// # Safety
    ///
    /// The result is used only in the calls of [`Self::record`].
    pub unsafe fn untracked<T>(&self, buffer: &dyn DevicePtr<T>) -> Result<Untracked<T>, Error> {
        let (length, stream) = (buffer.len(), Arc::clone(self.stream));
        let address =
            self.address::<T>("lend a buffer", length, buffer.device_ptr(self.stream), Order::Read)?;
        Ok(Untracked { address: address.unwrap_or(0), length, stream, element: PhantomData })
    }

    /// Where a buffer starts, unless it has no bytes.
    fn address<T>(
        &self,
        action: &'static str,
        length: usize,
        (start, guard): (u64, SyncOnDrop<'_>),
        order: Order,
    ) -> Result<Option<u64>, Error> {
        let (_use, bytes) = (Use { guard, order }, length.saturating_mul(size_of::<T>()) as u64);
        if bytes == 0 {
            return Ok(None);
        }
        let allowed = self.owned.allows(start..start.saturating_add(bytes), order);
        allowed.map(|()| Some(start)).map_err(|why| Error::Buffer { action, why: why.to_owned() })
    }
}

/// What [`Capture::untracked`] returns. cudarc's libraries take it as they do a `CudaSlice`.
#[derive(Debug)]
pub struct Untracked<T> {
    address: u64,
    length: usize,
    stream: Arc<CudaStream>,
    element: PhantomData<T>,
}

impl<T> DeviceSlice<T> for Untracked<T> {
    fn len(&self) -> usize {
        self.length
    }

    fn stream(&self) -> &Arc<CudaStream> {
        &self.stream
    }
}

impl<T> DevicePtr<T> for Untracked<T> {
    fn device_ptr<'a>(&'a self, _: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
        (self.address, SyncOnDrop::Record(None))
    }
}

impl<T> DevicePtrMut<T> for Untracked<T> {
    fn device_ptr_mut<'a>(&'a mut self, _: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
        (self.address, SyncOnDrop::Record(None))
    }
}
