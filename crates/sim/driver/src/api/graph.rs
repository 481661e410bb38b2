//! Graphs, from stream capture or from kernel nodes.

use std::sync::{Arc, Mutex};

use crate::capture::{Graph, RELAXED, THREAD_CAPTURE_MODE};
use crate::context::current;
use crate::driver::{Handle, NO_OWNER, driver, lock};
use crate::ffi::Pointer;
use crate::graph::{ExplicitGraph, Node};
use crate::launch::LaunchConfig;
use crate::module::Function;
use crate::status::{Error, Result, ensure};
use crate::stream::{NON_BLOCKING, Stream};

/// `CUgraphExec`.
struct Executable(Arc<Graph>);

/// The start of a `CUDA_KERNEL_NODE_PARAMS` of any version.
#[repr(C)]
struct KernelNode {
    function: Handle<Function>,
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    arguments: Pointer<Pointer<u8>>,
    extra: Pointer<u8>,
}

fn instantiate(executable: Pointer<Handle<Executable>>, graph: Handle<Graph>) -> Result {
    let context = current()?;
    let graph = match Handle::<ExplicitGraph>::from_id(graph.0).get() {
        Ok(explicit) => Arc::new(explicit.instantiate(&context)?),
        Err(_) => graph.get().map_err(|_| Error::INVALID_VALUE)?,
    };
    executable.checked()?.set(driver()?.add(Executable(graph), context.id))
}

fn capture_info(stream: Handle<Stream>, status: Pointer<u32>, id: Option<Pointer<u64>>) -> Result {
    let stream = stream.stream()?;
    let is_captured = |other: &Arc<Stream>| other.flags & NON_BLOCKING == 0 && other.capture().is_some();
    let is_unusable = stream.is_legacy && stream.context.live_streams().iter().any(is_captured);
    ensure(!is_unusable, Error::STREAM_CAPTURE_IMPLICIT)?;
    let Some(capture) = stream.capture() else { return status.set(0) };
    id.into_iter().for_each(|id| id.set_unless_null(capture.id));
    status.set(if capture.is_valid() { 1 } else { 2 })
}

api! {
    fn cuStreamBeginCapture_v2 | cuStreamBeginCapture_v2_ptsz(stream: Handle<Stream>, mode: u32) {
        stream.stream()?.begin_capture(mode)
    }

    fn cuStreamEndCapture | cuStreamEndCapture_ptsz(stream: Handle<Stream>, graph: Pointer<Handle<Graph>>) {
        graph.set(Handle::NULL)?;
        graph.set(driver()?.add(stream.stream()?.end_capture()?, NO_OWNER))
    }

    fn cuStreamIsCapturing | cuStreamIsCapturing_ptsz(stream: Handle<Stream>, status: Pointer<u32>) {
        capture_info(stream, status, None)
    }

    fn cuStreamGetCaptureInfo(stream: Handle<Stream>, status: Pointer<u32>, id: Pointer<u64>) {
        capture_info(stream, status, Some(id))
    }

    /// The graph of a capture cannot be seen before it ends.
    fn cuStreamGetCaptureInfo_v2 | cuStreamGetCaptureInfo_v3(
        stream: Handle<Stream>,
        status: Pointer<u32>,
        id: Pointer<u64>,
        graph: Pointer<u64>,
        dependencies: Pointer<u64>,
    ) {
        graph.set_unless_null(0);
        dependencies.set_unless_null(0);
        capture_info(stream, status, Some(id))
    }

    fn cuThreadExchangeStreamCaptureMode(mode: Pointer<u32>) {
        ensure(mode.get()? <= RELAXED, Error::INVALID_VALUE)?;
        mode.set(THREAD_CAPTURE_MODE.replace(mode.get()?))
    }

    fn cuGraphCreate(graph: Pointer<Handle<ExplicitGraph>>, flags: u32) {
        ensure(flags == 0, Error::INVALID_VALUE)?;
        graph.checked()?.set(driver()?.add(ExplicitGraph::default(), NO_OWNER))
    }

    fn cuGraphAddKernelNode | cuGraphAddKernelNode_v2(
        node: Pointer<Handle<Node>>,
        graph: Handle<ExplicitGraph>,
        dependencies: Pointer<Handle<Node>>,
        count: usize,
        parameters: Pointer<KernelNode>,
    ) {
        let is_captured = Handle::<Graph>::from_id(graph.0).get().is_ok();
        let KernelNode { function, grid, block, shared_bytes, arguments, extra } = parameters.get()?;
        ensure(!is_captured && extra.is_null(), Error::NOT_SUPPORTED)?;
        let graph = graph.get().map_err(|_| Error::INVALID_VALUE)?;
        let mut nodes = lock(&graph.0);
        for index in 0..count {
            let dependency = dependencies.at(index).get()?;
            ensure(nodes.iter().rev().any(|node| node.0 == dependency.0), Error::INVALID_VALUE)?;
        }
        let arguments = (function.get()?.kernel().parameters.iter().enumerate())
            .map(|(index, parameter)| Ok(arguments.at(index).get()?.bytes(parameter.size)?.to_vec()))
            .collect::<Result<_>>()?;
        let config = Mutex::new(LaunchConfig { grid, block, shared_bytes, cooperative: false });
        node.checked()?.set(*nodes.push_mut(driver()?.add(Node { function, config, arguments }, NO_OWNER)))
    }

    fn cuGraphKernelNodeSetAttribute(node: Handle<Node>, which: u32, value: Pointer<i32>) {
        const COOPERATIVE: u32 = 2;
        ensure(which == COOPERATIVE, Error::NOT_SUPPORTED)?;
        lock(&node.get()?.config).cooperative = value.get()? != 0;
        Ok(())
    }

    /// These versions differ only in later arguments, none of which matters here.
    fn cuGraphInstantiate | cuGraphInstantiate_v2 | cuGraphInstantiateWithFlags(
        executable: Pointer<Handle<Executable>>,
        graph: Handle<Graph>,
    ) {
        instantiate(executable, graph)
    }

    fn cuGraphUpload | cuGraphUpload_ptsz(executable: Handle<Executable>, stream: Handle<Stream>) {
        executable.get().and(stream.stream()).map(drop)
    }

    fn cuGraphLaunch | cuGraphLaunch_ptsz(executable: Handle<Executable>, stream: Handle<Stream>) {
        let graph = executable.get().map_err(|_| Error::INVALID_VALUE)?.0.clone();
        stream.stream()?.submit(Arc::new(move || graph.0.iter().try_for_each(|work| work())))
    }

    fn cuGraphDestroy(graph: Handle<Graph>) {
        let explicit = Handle::<ExplicitGraph>::from_id(graph.0);
        graph.remove().map(drop).or_else(|_| explicit.remove().map(drop)).map_err(|_| Error::INVALID_VALUE)
    }

    fn cuGraphExecDestroy(executable: Handle<Executable>) {
        executable.remove().map(drop).map_err(|_| Error::INVALID_VALUE)
    }
}
