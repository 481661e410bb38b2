//! Launches that are recorded once and replayed as one.

use std::marker::PhantomData;
use std::ops::Range;
use std::pin::Pin;
use std::slice;
use std::sync::Arc;
use std::task::{Context, Poll};

use cudarc::driver::CudaStream;

use super::buffers::{Buffers, acquire};
use super::executable::{Executable, Node};
use super::{Arguments, KernelCall, Launch, Waiting};
use crate::{Error, Shape};

/// Launches that run in order, with one call of the driver. It owns the buffers that they use.
///
/// A failure of any of them is the failure of the replay, and the later ones still run.
#[derive(Debug)]
pub struct Graph<B> {
    // Dropped before the buffers are.
    executable: Executable,
    buffers: B,
    memory: Vec<Range<u64>>,
}

/// A replay of a [`Graph`] that has been queued. It is waited for, awaited or dropped as a [`Launch`] is.
#[derive(Debug)]
pub struct Replay<'a, W = Launch>(W, Borrow<'a>);

/// Keeps the graph borrowed until the handle has been dropped, which is when it gives the graph's slot back.
#[derive(Debug)]
struct Borrow<'a>(PhantomData<&'a mut ()>);

impl Drop for Borrow<'_> {
    fn drop(&mut self) {}
}

impl Replay<'_> {
    /// Blocks until the stream has run all that is queued on it.
    pub fn wait(self) -> Result<(), Error> {
        self.0.wait()
    }
}

impl<'a> IntoFuture for Replay<'a> {
    type Output = Result<(), Error>;
    type IntoFuture = Replay<'a, Waiting<()>>;

    fn into_future(self) -> Self::IntoFuture {
        Replay(self.0.into_future(), self.1)
    }
}

impl Future for Replay<'_, Waiting<()>> {
    type Output = Result<(), Error>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        Pin::new(&mut self.0).poll(context)
    }
}

/// Records the launches of a [`Graph`].
pub struct Capture<'a> {
    stream: &'a Arc<CudaStream>,
    owned: &'a [Range<u64>],
    nodes: Vec<Node>,
}

impl Capture<'_> {
    /// Adds a launch after those so far. Its buffers must be the graph's, or parts of them.
    pub fn launch<R>(
        &mut self,
        call: KernelCall<impl Arguments, R>,
        shape: impl Into<Shape>,
    ) -> Result<(), Error> {
        let loaded = call.entry().loaded_in(self.stream.context())?;
        call.bind(loaded, self.stream, shape.into(), Some(self.owned), |binder, pointers| {
            let Some(config) = binder.config else { return Ok(()) };
            let given = pointers[..pointers.len() - 1].iter().zip(&loaded.kernel.slots);
            // SAFETY: each pointer is to a value of its parameter's size, and any byte is a `MaybeUninit<u8>`.
            let arguments = given
                .map(|(value, slot)| unsafe { slice::from_raw_parts(value.cast(), slot.len()) }.to_vec());
            self.nodes.push(Node {
                loaded,
                config,
                cooperative: binder.cooperative.get(),
                arguments: arguments.collect(),
            });
            Ok(())
        })
    }
}

impl<B: Buffers> Graph<B> {
    /// Takes `buffers`, and records the launches that `record` makes with them. Nothing runs yet.
    pub fn capture(
        stream: &Arc<CudaStream>,
        mut buffers: B,
        record: impl FnOnce(&mut Capture<'_>, &mut B) -> Result<(), Error>,
    ) -> Result<Self, Error> {
        let (memory, _) = acquire(&mut buffers, stream);
        let mut capture = Capture { stream, owned: &memory, nodes: Vec::new() };
        record(&mut capture, &mut buffers)?;
        let executable = Executable::new(stream, capture.nodes)?;
        Ok(Self { executable, buffers, memory })
    }

    /// Replays the launches and waits for them.
    pub fn run(&mut self) -> Result<(), Error> {
        self.launch()?.wait()
    }

    /// Queues a replay on the stream that the graph was captured for.
    pub fn launch(&mut self) -> Result<Replay<'_>, Error> {
        let stream = Arc::clone(self.executable.stream());
        if self.executable.is_capturing()? {
            return Err(Error::Capturing { kernel: "(a graph)".to_owned() });
        }
        let (memory, _in_use) = acquire(&mut self.buffers, &stream);
        if memory != self.memory {
            return Err(Error::BufferReplaced);
        }
        Ok(Replay(self.executable.launch()?, Borrow(PhantomData)))
    }

    /// The buffers, to read between replays.
    pub fn buffers(&self) -> &B {
        &self.buffers
    }

    /// The buffers, to write between replays. Once one has been replaced, the graph no longer launches.
    pub fn buffers_mut(&mut self) -> &mut B {
        &mut self.buffers
    }

    /// Gives the buffers back.
    pub fn into_buffers(self) -> B {
        self.buffers
    }
}
