//! The `CUgraphExec` behind a [`Graph`](crate::Graph).
//!
//! It is built node by node. Capturing a stream would be simpler, but while that lasts no thread may
//! synchronize the context, which cudarc does unasked when it makes a stream.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUgraph, CUgraphNode, CUresult};
use cudarc::driver::{CudaStream, DriverError, LaunchConfig, result};
use ptx_abi::launch::Hidden;
use ptx_abi::specialized::{Derived, Trailer};

use super::Launch;
use super::entry::Loaded;
use super::queue::Queue;
use super::runtime::Runtime;
use super::slot::Slot;
use super::specialized::Target;
use crate::driver::{self, RelaxedCapture};
use crate::{Error, limits};

#[derive(Debug)]
pub(super) struct Node {
    pub(super) loaded: &'static Loaded,
    pub(super) config: LaunchConfig,
    pub(super) cooperative: bool,
    /// The bytes of each argument but the hidden one.
    pub(super) arguments: Vec<Vec<MaybeUninit<u8>>>,
}

/// `CUDA_KERNEL_NODE_PARAMS_v2`.
#[repr(C)]
struct NodeParams {
    function: sys::CUfunction,
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    arguments: *mut *mut c_void,
    /// `extra`, `kern` and `ctx`.
    unused: [usize; 3],
}

/// `CUlaunchAttributeValue`.
#[repr(C, align(8))]
struct AttributeValue([i32; 16]);

impl Node {
    /// # Safety
    ///
    /// The context is current, and the nodes in `after` are of `graph`, which is alive.
    unsafe fn add_to(
        &mut self,
        graph: CUgraph,
        after: &[CUgraphNode],
        hidden: Hidden,
    ) -> Result<CUgraphNode, Error> {
        type Add = unsafe extern "C" fn(
            *mut CUgraphNode,
            CUgraph,
            *const CUgraphNode,
            usize,
            &NodeParams,
        ) -> CUresult;
        type SetAttribute = unsafe extern "C" fn(CUgraphNode, u32, &AttributeValue) -> CUresult;
        const COOPERATIVE: u32 = 2;

        let (loaded, mut trailer) = (self.loaded, Trailer { hidden, derived: Derived::default() });
        let mut pointers: Vec<*mut c_void> =
            self.arguments.iter_mut().map(|bytes| bytes.as_mut_ptr().cast()).collect();
        // SAFETY: these are the arguments of a `KernelCall`.
        let Target { function, config } =
            unsafe { loaded.target(&self.config, self.cooperative, &pointers, &mut trailer.derived) };
        pointers.push((&raw mut trailer).cast());
        let check = |status: CUresult| status.result().map_err(|error| loaded.launch_error(error, &config));
        let params = NodeParams {
            function,
            grid: config.grid_dim.into(),
            block: config.block_dim.into(),
            shared_bytes: config.shared_mem_bytes,
            arguments: pointers.as_mut_ptr(),
            unused: [0; _],
        };
        let (mut node, dependencies) =
            (ptr::null_mut(), after.first().map_or(ptr::null(), |_| after.as_ptr()));
        // SAFETY: the types are those of cuda.h. These are the arguments of a `KernelCall`, which the driver
        // copies, and no replay runs without their buffers.
        unsafe {
            let add = driver::function::<Add>("cuGraphAddKernelNode_v2")?;
            check(add(&mut node, graph, dependencies, after.len(), &params))?;
            if self.cooperative {
                // The driver would report a grid that is too large only for the whole graph, with no kernel's name.
                let blocks: usize = params.grid.iter().map(|&size| size as usize).product();
                if blocks > limits::resident_blocks(&loaded.kernel, &config)? {
                    check(CUresult::CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE)?;
                }
                let set = driver::function::<SetAttribute>("cuGraphKernelNodeSetAttribute")?;
                check(set(
                    node,
                    COOPERATIVE,
                    &AttributeValue(std::array::from_fn(|index| (index == 0).into())),
                ))?;
            }
        }
        Ok(node)
    }
}

#[derive(Debug)]
pub(super) struct Executable {
    runtime: &'static Runtime,
    queue: Queue,
    slot: Slot,
    nodes: Vec<Node>,
    reads_constants: bool,
    /// Null until it has been instantiated.
    handle: sys::CUgraphExec,
    seed_generation: u64,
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
        let (reads_constants, handle) = (nodes.iter().any(|node| node.loaded.has_statics), ptr::null_mut());
        let mut executable =
            Self { runtime, queue, slot, nodes, reads_constants, handle, seed_generation: 0, count: 0 };
        executable.instantiate().map(|()| executable)
    }

    pub(super) fn stream(&self) -> &Arc<CudaStream> {
        &self.queue.stream
    }

    pub(super) fn is_capturing(&self) -> Result<bool, Error> {
        let is_capturing =
            self.runtime.context.bind_to_thread().and_then(|()| Queue::is_capturing(self.stream()));
        is_capturing.map_err(|error| self.runtime.explain(error))
    }

    /// Builds and instantiates the graph. The seed is among the kernels' arguments, so a new seed repeats this.
    fn instantiate(&mut self) -> Result<(), Error> {
        let (seed_generation, mut graph, _relaxed) =
            (self.runtime.seed_generation(), ptr::null_mut(), RelaxedCapture::enter());
        self.destroy()?;
        // SAFETY: each handle is used only once a call has returned it, and the graph is destroyed last.
        unsafe {
            sys::cuGraphCreate(&mut graph, 0).result()?;
            let added = self.nodes.iter_mut().try_fold(None, |last: Option<CUgraphNode>, node| {
                let hidden = self.runtime.hidden(self.slot, node.loaded.number);
                node.add_to(graph, last.as_slice(), hidden).map(Some)
            });
            let instantiated = added
                .and_then(|_| Ok(sys::cuGraphInstantiateWithFlags(&mut self.handle, graph, 0).result()?));
            result::graph::destroy(graph)?;
            instantiated.map(|()| (self.seed_generation, self.count) = (seed_generation, 0))
        }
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
        if self.seed_generation != runtime.seed_generation() {
            self.instantiate()?;
        }
        if !self.queue.is_usable_from_this_thread() {
            // The per-thread stream is another one here, and the two must not use the slot at once.
            self.slot.end().map_or(Ok(()), |end| self.queue.stream.wait(end)).map_err(explain)?;
            self.queue = Queue::new(&self.queue.stream)?;
        }
        let mut launch = Launch::new(runtime, self.queue.clone(), drop);
        launch.own = Some(runtime.begin_replay(self.slot));
        launch.submit(self.count, self.reads_constants, || {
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
