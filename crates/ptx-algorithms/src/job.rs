//! Work that is ready to be queued. There is a type for each kind of result.
//!
//! `launch` queues it and returns at once, and the next wait on the stream reports a panic. `run` makes the buffers for
//! the result, and waits.

use std::sync::Arc;

use ptx_device::Transfer;
use ptx_host::cudarc::driver::{CudaSlice, CudaStream, DevicePtrMut};
use ptx_host::{Error, synchronize};

use crate::{Element, Queue};

pub(crate) type Output<'a, T> = &'a mut dyn DevicePtrMut<T>;

/// How many items a chain has, unless the argument of this name had another number than those before it.
#[derive(Clone, Copy)]
pub(crate) struct Length(Result<usize, (&'static str, usize, usize)>);

impl Length {
    pub(crate) fn of(length: usize) -> Self {
        Self(Ok(length))
    }

    pub(crate) fn and(self, name: &'static str, other: Self) -> Self {
        Self(
            self.0.and_then(|own| {
                other.0.and_then(|its| if its == own { Ok(own) } else { Err((name, its, own)) })
            }),
        )
    }
}

/// What every job has: the name of its algorithm for errors, its input's length, and what queues its steps.
pub(crate) struct Job<Work: ?Sized> {
    algorithm: &'static str,
    length: Length,
    work: Box<Work>,
}

impl<Work: ?Sized> Job<Work> {
    fn length(&self) -> Result<usize, Error> {
        self.length.0.map_err(|(name, its, own)| {
            refuse(self.algorithm, name, format!("it has {its} items, and is zipped with {own}"))
        })
    }

    fn expect(&self, name: &str, given: usize, wanted: usize) -> Result<(), Error> {
        let why = || format!("it has {given} elements, and the result has {wanted}");
        if given == wanted { Ok(()) } else { Err(refuse(self.algorithm, name, why())) }
    }

    fn queue(self, call: impl FnOnce(Box<Work>, usize) -> Result<(), Error>) -> Result<(), Error> {
        let length = self.length()?;
        call(self.work, length).map_err(|error| no_room(self.algorithm, "scratch memory", length, error))
    }

    fn stream(&self, on: &Queue) -> Result<Arc<CudaStream>, Error> {
        let why = "a graph cannot wait for a result; give `launch` a buffer for it";
        on.stream().ok_or_else(|| refuse(self.algorithm, "on", why.to_owned()))
    }

    fn buffer<T: Element>(&self, stream: &Arc<CudaStream>, length: usize) -> Result<CudaSlice<T>, Error> {
        let input = self.length()?;
        stream.zeros(length).map_err(|error| no_room(self.algorithm, "result", input, error))
    }
}

pub(crate) fn refuse(algorithm: &str, argument: &str, why: String) -> Error {
    Error::Argument { kernel: algorithm.to_owned(), param: argument.to_owned(), why }
}

fn no_room(algorithm: &str, what: &str, length: usize, error: Error) -> Error {
    let why = format!("the device has no room for the {what} of its {length} items; free some buffers");
    if matches!(error, Error::OutOfMemory) { refuse(algorithm, "self", why) } else { error }
}

type Work<'a> = dyn FnOnce(Queue, usize) -> Result<(), Error> + 'a;
type WorkWith<'a, T> = dyn FnOnce(Queue, usize, Output<T>) -> Result<(), Error> + 'a;
type CountedWork<'a, T> =
    dyn FnOnce(Queue, usize, Output<T>, Option<Output<T>>, Output<usize>) -> Result<(), Error> + 'a;

/// A job that changes its buffers.
#[must_use = "nothing runs until `run` or `launch` is called"]
pub struct InPlace<'a>(Job<Work<'a>>);

impl<'a> InPlace<'a> {
    pub(crate) fn new(
        algorithm: &'static str,
        length: Length,
        work: impl FnOnce(Queue, usize) -> Result<(), Error> + 'a,
    ) -> Self {
        Self(Job { algorithm, length, work: Box::new(work) })
    }

    /// Queues it.
    pub fn launch<'q, 'g: 'q>(self, on: impl Into<Queue<'q, 'g>>) -> Result<(), Error> {
        self.0.queue(|work, length| work(on.into(), length))
    }

    /// Queues it and waits.
    pub fn run<'q, 'g: 'q>(self, on: impl Into<Queue<'q, 'g>>) -> Result<(), Error> {
        let on = on.into();
        let stream = self.0.stream(&on)?;
        self.launch(on).and_then(|()| synchronize(&stream))
    }
}

/// A job whose result is a buffer of a length that the host knows.
#[must_use = "nothing runs until `run` or `launch` is called"]
pub struct Sequence<'a, T> {
    job: Job<WorkWith<'a, T>>,
    /// `None` if there is an element for each item.
    length: Option<usize>,
}

impl<'a, T: Element> Sequence<'a, T> {
    pub(crate) fn new(
        algorithm: &'static str,
        input: Length,
        length: Option<usize>,
        work: impl FnOnce(Queue, usize, Output<T>) -> Result<(), Error> + 'a,
    ) -> Self {
        Self { job: Job { algorithm, length: input, work: Box::new(work) }, length }
    }

    /// Queues it. `output` must have the result's length.
    pub fn launch<'q, 'g: 'q>(
        self,
        on: impl Into<Queue<'q, 'g>>,
        output: &mut dyn DevicePtrMut<T>,
    ) -> Result<(), Error> {
        self.job.expect("output", output.len(), self.length.unwrap_or(self.job.length()?))?;
        self.job.queue(|work, length| work(on.into(), length, output))
    }

    /// Waits for the result, in a new buffer.
    pub fn run<'q, 'g: 'q>(self, on: impl Into<Queue<'q, 'g>>) -> Result<CudaSlice<T>, Error> {
        let on = on.into();
        let stream = self.job.stream(&on)?;
        let mut output = self.job.buffer(&stream, self.length.unwrap_or(self.job.length()?))?;
        self.launch(on, &mut output)?;
        synchronize(&stream).map(|()| output)
    }
}

/// A job whose result is one `T` on the device, and a `V` on the host.
#[must_use = "nothing runs until `run` or `launch` is called"]
pub struct Scalar<'a, T, V = T> {
    pub(crate) sequence: Sequence<'a, T>,
    pub(crate) value: fn(T) -> V,
}

impl<T: Element, V> Scalar<'_, T, V> {
    /// Queues it. `output` must have one element, which a later kernel can take as `&T`.
    pub fn launch<'q, 'g: 'q>(
        self,
        on: impl Into<Queue<'q, 'g>>,
        output: &mut dyn DevicePtrMut<T>,
    ) -> Result<(), Error> {
        self.sequence.launch(on, output)
    }

    /// Waits for the result.
    pub fn run<'q, 'g: 'q>(self, on: impl Into<Queue<'q, 'g>>) -> Result<V, Error> {
        only(&self.sequence.run(on)?).map(self.value)
    }
}

fn only<T: Element>(buffer: &CudaSlice<T>) -> Result<T, Error> {
    Ok(buffer.stream().download(buffer)?[0])
}

/// A job whose result has a length that only the device knows.
#[must_use = "nothing runs until `run` or `launch` is called"]
pub struct Selection<'a, T>(Job<CountedWork<'a, T>>);

impl<'a, T: Element> Selection<'a, T> {
    /// `work` gets a second buffer if this becomes a [`Partition`].
    pub(crate) fn new(
        algorithm: &'static str,
        length: Length,
        work: impl FnOnce(Queue, usize, Output<T>, Option<Output<T>>, Output<usize>) -> Result<(), Error> + 'a,
    ) -> Self {
        Self(Job { algorithm, length, work: Box::new(work) })
    }

    /// Queues it. The result goes to the start of `output`, and its length to the one element of `count`.
    ///
    /// If `output` has no room for it, that is a panic on the device.
    pub fn launch<'q, 'g: 'q>(
        self,
        on: impl Into<Queue<'q, 'g>>,
        output: &mut dyn DevicePtrMut<T>,
        count: &mut dyn DevicePtrMut<usize>,
    ) -> Result<(), Error> {
        self.0.expect("count", count.len(), 1)?;
        self.0.queue(|work, length| work(on.into(), length, output, None, count))
    }

    /// Waits for the result, in a new buffer. That keeps the memory for all items.
    pub fn run<'q, 'g: 'q>(self, on: impl Into<Queue<'q, 'g>>) -> Result<CudaSlice<T>, Error> {
        let on = on.into();
        let stream = self.0.stream(&on)?;
        let (mut output, mut count) = (self.0.buffer(&stream, self.0.length()?)?, self.0.buffer(&stream, 1)?);
        self.launch(on, &mut output, &mut count)?;
        synchronize(&stream)?;
        Ok(truncate(output, only(&count)?))
    }
}

/// A job that deals the items out to two buffers.
#[must_use = "nothing runs until `run` or `launch` is called"]
pub struct Partition<'a, T>(pub(crate) Selection<'a, T>);

impl<T: Element> Partition<'_, T> {
    /// Queues it. Each result goes to the start of its buffer, and the length of the first to the one element of `count`.
    ///
    /// If a buffer has no room for its result, that is a panic on the device.
    pub fn launch<'q, 'g: 'q>(
        self,
        on: impl Into<Queue<'q, 'g>>,
        kept: &mut dyn DevicePtrMut<T>,
        rest: &mut dyn DevicePtrMut<T>,
        count: &mut dyn DevicePtrMut<usize>,
    ) -> Result<(), Error> {
        let Selection(job) = self.0;
        job.expect("count", count.len(), 1)?;
        job.queue(|work, length| work(on.into(), length, kept, Some(rest), count))
    }

    /// Waits for both results, in new buffers. Each keeps the memory for all items.
    pub fn run<'q, 'g: 'q>(
        self,
        on: impl Into<Queue<'q, 'g>>,
    ) -> Result<(CudaSlice<T>, CudaSlice<T>), Error> {
        let (on, Selection(job)) = (on.into(), &self.0);
        let (stream, length) = (job.stream(&on)?, job.length()?);
        let (mut kept, mut rest) = (job.buffer(&stream, length)?, job.buffer(&stream, length)?);
        let mut count = job.buffer(&stream, 1)?;
        self.launch(on, &mut kept, &mut rest, &mut count)?;
        let count = synchronize(&stream).and_then(|()| only(&count))?;
        Ok((truncate(kept, count), truncate(rest, length - count)))
    }
}

fn truncate<T>(buffer: CudaSlice<T>, length: usize) -> CudaSlice<T> {
    let (stream, length) = (Arc::clone(buffer.stream()), length.min(buffer.len()));
    // SAFETY: the allocation has that many elements, and no other owner.
    unsafe { stream.upgrade_device_ptr(buffer.leak(), length) }
}
