//! The `CUgraphExec` behind a [`Graph`](crate::Graph).
//!
//! It is built node by node. Capturing a stream would be simpler, but while that lasts no thread may
//! synchronize the context, which cudarc does unasked when it makes a stream.

use std::ptr;
use std::sync::Arc;

use cudarc::driver::sys::CUlimit::CU_LIMIT_STACK_SIZE;
use cudarc::driver::sys::{self, CUresult};
use cudarc::driver::{CudaStream, DriverError, result};

use super::Launch;
use super::launch::Needs;
use super::nodes::{DriverGraph, Node};
use super::queue::Queue;
use super::runtime::Runtime;
use super::slot::Slot;
use crate::Error;
use crate::driver::{self, RelaxedCapture};

#[derive(Debug)]
pub(super) struct Executable {
    runtime: &'static Runtime,
    queue: Queue,
    slot: Slot,
    nodes: Vec<Node>,
    needs: Needs,
    /// Null until it has been instantiated.
    handle: sys::CUgraphExec,
    seed_generation: u64,
    /// The context's limit when the graph was instantiated, which the driver may have built into it.
    stack: usize,
    count: u32,
}

// SAFETY: a graph may be used from any thread, one at a time, which `&mut self` ensures.
unsafe impl Send for Executable {}
// SAFETY: nothing uses the graph through `&self`.
unsafe impl Sync for Executable {}

impl Executable {
    pub(super) fn new(stream: &Arc<CudaStream>, nodes: Vec<Node>) -> Result<Self, Error> {
        let runtime = Runtime::of(stream.context());
        runtime.context.bind_to_thread()?;
        let (queue, slot) = (Queue::new(stream)?, runtime.take_free()?);
        let (needs, handle) = (Needs::default(), ptr::null_mut());
        let mut executable = Self {
            runtime,
            queue,
            slot,
            nodes: Vec::new(),
            needs,
            handle,
            seed_generation: 0,
            stack: 0,
            count: 0,
        };
        executable.update(nodes).map(|()| executable)
    }

    /// After an error it is as it was.
    pub(super) fn update(&mut self, mut nodes: Vec<Node>) -> Result<(), Error> {
        self.instantiate(&mut nodes)?;
        let needs = nodes
            .iter()
            .filter_map(|node| if let Node::Kernel(it) = node { Some(it.loaded.needs) } else { None });
        (self.needs, self.nodes) = (needs.fold(Needs::default(), Needs::and), nodes);
        Ok(())
    }

    pub(super) fn stream(&self) -> &Arc<CudaStream> {
        &self.queue.stream
    }

    pub(super) fn is_capturing(&self) -> Result<bool, Error> {
        let is_capturing =
            self.runtime.context.bind_to_thread().and_then(|()| Queue::is_capturing(self.stream()));
        is_capturing.map_err(|error| self.runtime.explain(error))
    }

    /// The seed is among the kernels' arguments, so a new seed repeats this.
    fn instantiate(&mut self, nodes: &mut [Node]) -> Result<(), Error> {
        /// Its last argument is a `CUgraphExecUpdateResultInfo`.
        type Update = unsafe extern "C" fn(sys::CUgraphExec, sys::CUgraph, &mut [usize; 3]) -> CUresult;

        self.runtime.context.bind_to_thread()?;
        let (seed_generation, _relaxed) = (self.runtime.seed_generation(), RelaxedCapture::enter());
        let stack = self.runtime.context.get_limit(CU_LIMIT_STACK_SIZE)?;
        let graph = DriverGraph::of(nodes, self.runtime, self.slot)?;
        // SAFETY: the type is that of cuda.h, and both graphs are alive.
        let is_patched = (!self.handle.is_null() && stack == self.stack)
            && unsafe {
                driver::function::<Update>("cuGraphExecUpdate_v2")?(self.handle, graph.0, &mut [0; 3])
            }
            .result()
            .is_ok();
        if !is_patched {
            let mut handle = ptr::null_mut();
            // SAFETY: the graph is alive.
            unsafe { sys::cuGraphInstantiateWithFlags(&mut handle, graph.0, 0) }.result()?;
            self.runtime.context.record_err(self.destroy());
            self.handle = handle;
        }
        (self.seed_generation, self.stack, self.count) = (seed_generation, stack, 0);
        Ok(())
    }

    fn destroy(&mut self) -> Result<(), DriverError> {
        let handle = std::mem::replace(&mut self.handle, ptr::null_mut());
        // SAFETY: nothing else has the handle. A replay that is under way ends first.
        if handle.is_null() { Ok(()) } else { unsafe { result::graph::exec_destroy(handle) } }
    }

    pub(super) fn launch(&mut self) -> Result<Launch, Error> {
        let runtime = self.runtime;
        let explain = |error| runtime.explain(error);
        runtime.context.bind_to_thread().map_err(explain)?;
        let has_other_stack = self.needs.stack_reserve != 0
            && self.stack != runtime.context.get_limit(CU_LIMIT_STACK_SIZE).map_err(explain)?;
        if has_other_stack || self.seed_generation != runtime.seed_generation() {
            let mut nodes = std::mem::take(&mut self.nodes);
            let instantiated = self.instantiate(&mut nodes);
            self.nodes = nodes;
            instantiated?;
        }
        if !self.queue.is_usable_from_this_thread() {
            // The per-thread stream is another one here, and the two must not use the slot at once.
            self.slot.end().map_or(Ok(()), |end| self.queue.stream.wait(end)).map_err(explain)?;
            self.queue = Queue::new(&self.queue.stream)?;
        }
        let mut launch = Launch::new(runtime, self.queue.clone(), drop);
        launch.own = Some(runtime.begin_replay(self.slot));
        launch.submit(self.count, self.needs, || {
            // SAFETY: the graph and the stream are alive, and the caller holds the buffers.
            unsafe { result::graph::launch(self.handle, self.queue.stream.cu_stream()) }.map_err(explain)
        })?;
        self.count = self.count.wrapping_add(1);
        Ok(launch)
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        let context = &self.runtime.context;
        context.record_err(context.bind_to_thread());
        self.runtime.release(self.slot, &self.queue, false);
        context.record_err(self.destroy());
    }
}
