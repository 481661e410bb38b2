//! Graphs, from stream capture or from nodes.

use std::sync::{Arc, Mutex};

use super::copy::{Copy3D, fill_rows};
use crate::capture::{Graph, RELAXED, THREAD_CAPTURE_MODE};
use crate::context::current;
use crate::driver::{Handle, NO_OWNER, driver, lock};
use crate::ffi::Pointer;
use crate::graph::{ExplicitGraph, KernelNode, Kind, Node, record};
use crate::launch::LaunchConfig;
use crate::module::Function;
use crate::status::{Error, Result, ensure};
use crate::stream::{NON_BLOCKING, Stream};

/// `CUgraphExec`.
struct Executable {
    graph: Mutex<Arc<Graph>>,
    /// `None` if it was captured, and cannot be updated.
    kinds: Option<Vec<Kind>>,
}

/// `CUDA_MEMSET_NODE_PARAMS`.
#[repr(C)]
struct FillParameters {
    address: u64,
    pitch: u64,
    value: u32,
    element_bytes: u32,
    size: [u64; 2],
}

/// The start of a `CUDA_KERNEL_NODE_PARAMS` of any version.
#[repr(C)]
struct KernelParameters {
    function: Handle<Function>,
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    arguments: Pointer<Pointer<u8>>,
    extra: Pointer<u8>,
}

fn work_of(graph: Handle<Graph>) -> Result<(Arc<Graph>, Option<Vec<Kind>>)> {
    Ok(match Handle::<ExplicitGraph>::from_id(graph.0).get() {
        Ok(explicit) => (Arc::new(explicit.instantiate(&current()?)?), Some(explicit.kinds()?)),
        Err(_) => (graph.get().map_err(|_| Error::INVALID_VALUE)?, None),
    })
}

fn instantiate(executable: Pointer<Handle<Executable>>, graph: Handle<Graph>) -> Result {
    let (context, (graph, kinds)) = (current()?, work_of(graph)?);
    executable.checked()?.set(driver()?.add(Executable { graph: Mutex::new(graph), kinds }, context.id))
}

fn add_node(
    (handle, graph): (Pointer<Handle<Node>>, Handle<ExplicitGraph>),
    (dependencies, count): (Pointer<Handle<Node>>, usize),
    node: Node,
) -> Result {
    ensure(Handle::<Graph>::from_id(graph.0).get().is_err(), Error::NOT_SUPPORTED)?;
    let graph = graph.get().map_err(|_| Error::INVALID_VALUE)?;
    let mut nodes = lock(&graph.0);
    for index in 0..count {
        let dependency = dependencies.at(index).get()?;
        ensure(nodes.iter().rev().any(|node| node.0 == dependency.0), Error::INVALID_VALUE)?;
    }
    handle.checked()?.set(*nodes.push_mut(driver()?.add(node, NO_OWNER)))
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
        parameters: Pointer<KernelParameters>,
    ) {
        let KernelParameters { function, grid, block, shared_bytes, arguments, extra } = parameters.get()?;
        ensure(extra.is_null(), Error::NOT_SUPPORTED)?;
        let arguments = (function.get()?.kernel().parameters.iter().enumerate())
            .map(|(index, parameter)| Ok(arguments.at(index).get()?.bytes(parameter.size)?.to_vec()))
            .collect::<Result<_>>()?;
        let config = Mutex::new(LaunchConfig { grid, block, cluster: None, shared_bytes, cooperative: false });
        add_node((node, graph), (dependencies, count), Node::Kernel(KernelNode { function, config, arguments }))
    }

    fn cuGraphAddMemsetNode(
        node: Pointer<Handle<Node>>,
        graph: Handle<ExplicitGraph>,
        dependencies: Pointer<Handle<Node>>,
        count: usize,
        parameters: Pointer<FillParameters>,
    ) {
        let FillParameters { address, pitch, value, element_bytes, size } = parameters.get()?;
        ensure(!size.contains(&0), Error::INVALID_VALUE)?;
        let work = record(&current()?, |stream| match element_bytes {
            1 => fill_rows(address, pitch, [value as u8], size, Some(stream)),
            2 => fill_rows(address, pitch, (value as u16).to_le_bytes(), size, Some(stream)),
            4 => fill_rows(address, pitch, value.to_le_bytes(), size, Some(stream)),
            _ => Err(Error::INVALID_VALUE),
        })?;
        let kind = Kind::Fill((size[1] > 1).then_some([size[0], size[1], pitch]));
        add_node((node, graph), (dependencies, count), Node::Work(kind, work.0))
    }

    fn cuGraphAddMemcpyNode(
        node: Pointer<Handle<Node>>,
        graph: Handle<ExplicitGraph>,
        dependencies: Pointer<Handle<Node>>,
        count: usize,
        parameters: Pointer<Copy3D>,
    ) {
        let work = record(&current()?, |stream| parameters.get()?.submit(stream))?;
        add_node((node, graph), (dependencies, count), Node::Work(Kind::Copy, work.0))
    }

    fn cuGraphAddChildGraphNode(
        node: Pointer<Handle<Node>>,
        graph: Handle<ExplicitGraph>,
        dependencies: Pointer<Handle<Node>>,
        count: usize,
        child: Handle<Graph>,
    ) {
        let work = work_of(child)?.0.0.clone();
        add_node((node, graph), (dependencies, count), Node::Work(Kind::Child { nodes: work.len() }, work))
    }

    /// The result starts with a `CUgraphExecUpdateResult`.
    fn cuGraphExecUpdate_v2(executable: Handle<Executable>, graph: Handle<Graph>, result: Pointer<u32>) {
        const TOPOLOGY_CHANGED: u32 = 2;
        let (executable, (graph, kinds)) = (executable.get().map_err(|_| Error::INVALID_VALUE)?, work_of(graph)?);
        ensure(kinds.is_some() && executable.kinds.is_some(), Error::NOT_SUPPORTED)?;
        result.set(if kinds == executable.kinds { 0 } else { TOPOLOGY_CHANGED })?;
        ensure(kinds == executable.kinds, Error::GRAPH_EXEC_UPDATE_FAILURE).map(|()| *lock(&executable.graph) = graph)
    }

    fn cuGraphKernelNodeSetAttribute(node: Handle<Node>, which: u32, value: Pointer<i32>) {
        const COOPERATIVE: u32 = 2;
        ensure(which == COOPERATIVE, Error::NOT_SUPPORTED)?;
        let Node::Kernel(kernel) = &*node.get()? else { return Err(Error::INVALID_VALUE) };
        lock(&kernel.config).cooperative = value.get()? != 0;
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
        let graph = lock(&executable.get().map_err(|_| Error::INVALID_VALUE)?.graph).clone();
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
