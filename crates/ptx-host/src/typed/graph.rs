//! Launches that are recorded once and replayed as one.

use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use cudarc::driver::{CudaSlice, CudaStream};

use super::buffers::{Buffers, Owned, Visitor};
use super::executable::Executable;
use super::{Capture, Launch, Waiting};
use crate::Error;

/// Launches that run in order, with one call of the driver. It holds the [`Buffers`] that they use.
///
/// A failure of any of them is the failure of the replay, and the later ones still start.
#[derive(Debug)]
pub struct Graph<B> {
    // Dropped before the buffers are.
    executable: Executable,
    buffers: B,
    memory: Owned,
    /// What [`Capture::with_scratch`] has lent.
    scratch: Vec<CudaSlice<u8>>,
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

impl<B: Buffers> Graph<B> {
    /// Takes `buffers`, and records the launches that `record` makes with them. Nothing runs yet.
    pub fn capture(
        stream: &Arc<CudaStream>,
        mut buffers: B,
        record: impl FnOnce(&mut Capture<'_>, &mut B) -> Result<(), Error>,
    ) -> Result<Self, Error> {
        let mut scratch = Vec::new();
        let (memory, nodes) = Capture::run(stream, &mut buffers, (&mut scratch, 0), record)?;
        Ok(Self { executable: Executable::new(stream, nodes)?, buffers, memory, scratch })
    }

    /// Records the graph anew, as to change a scalar or a shape. Replays that are queued already stay as they were.
    ///
    /// If the steps are of the same kinds as before, the driver only patches them, which is far quicker than a
    /// capture. An error of `record` leaves the graph as it was.
    pub fn update(
        &mut self,
        record: impl FnOnce(&mut Capture<'_>, &mut B) -> Result<(), Error>,
    ) -> Result<(), Error> {
        // Only the last, which is mostly the largest, is lent again.
        let outgrown = self.scratch.len().saturating_sub(1);
        let (memory, nodes) =
            Capture::run(self.executable.stream(), &mut self.buffers, (&mut self.scratch, outgrown), record)?;
        self.executable.update(nodes)?;
        self.memory = memory;
        self.scratch.drain(..outgrown);
        Ok(())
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
        let in_use = Visitor::of(&mut self.buffers, &stream);
        if in_use.owned != self.memory {
            return Err(Error::BufferReplaced);
        }
        let _scratch = Visitor::of(&mut self.scratch, &stream);
        Ok(Replay(self.executable.launch()?, Borrow(PhantomData)))
    }

    /// The buffers, to read between replays.
    pub fn buffers(&self) -> &B {
        &self.buffers
    }

    /// The buffers, to write between replays. Once one has been replaced, the graph needs an [update](Self::update).
    pub fn buffers_mut(&mut self) -> &mut B {
        &mut self.buffers
    }

    /// Gives the buffers back.
    pub fn into_buffers(self) -> B {
        self.buffers
    }
}
