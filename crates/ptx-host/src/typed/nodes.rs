//! The steps of a graph, and how each becomes a node of the driver's.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr;

use cudarc::driver::sys::{self, CUDA_MEMCPY3D, CUDA_MEMSET_NODE_PARAMS, CUgraph, CUgraphNode, CUresult};
use cudarc::driver::{LaunchConfig, result};
use ptx_abi::launch::Hidden;
use ptx_abi::specialized::{Derived, Trailer};

use super::entry::Loaded;
use super::runtime::Runtime;
use super::slot::Slot;
use super::specialized::Target;
use crate::{Error, driver, limits};

#[derive(Debug)]
pub(super) enum Node {
    Kernel(KernelNode),
    Fill(CUDA_MEMSET_NODE_PARAMS),
    Copy { from: u64, to: u64, bytes: usize },
    Child(DriverGraph),
}

/// A `CUgraph`, which is destroyed with this.
#[derive(Debug)]
pub(super) struct DriverGraph(pub(super) CUgraph);

impl Drop for DriverGraph {
    fn drop(&mut self) {
        // SAFETY: nothing else has the handle. An executable graph or a parent has its own copy.
        _ = unsafe { result::graph::destroy(self.0) };
    }
}

impl DriverGraph {
    /// The nodes in a chain, which report to `slot`. The runtime's context must be current.
    pub(super) fn of(nodes: &mut [Node], runtime: &Runtime, slot: Slot) -> Result<Self, Error> {
        let mut handle = ptr::null_mut();
        // SAFETY: the pointer is to a live variable.
        unsafe { sys::cuGraphCreate(&mut handle, 0) }.result()?;
        let (graph, mut last) = (Self(handle), None);
        for node in nodes {
            // SAFETY: `last` is of this graph.
            last = Some(unsafe { node.add_to(graph.0, last.as_slice(), runtime, slot) }?);
        }
        Ok(graph)
    }
}

fn pointer_or_null(nodes: &[CUgraphNode]) -> *const CUgraphNode {
    nodes.first().map_or(ptr::null(), |_| nodes.as_ptr())
}

impl Node {
    /// # Safety
    ///
    /// The context is current, and the nodes in `after` are of `graph`, which is alive.
    unsafe fn add_to(
        &mut self,
        graph: CUgraph,
        after: &[CUgraphNode],
        runtime: &Runtime,
        slot: Slot,
    ) -> Result<CUgraphNode, Error> {
        let (mut node, first, count, context) =
            (ptr::null_mut(), pointer_or_null(after), after.len(), runtime.context.cu_ctx());
        // SAFETY: the caller answers for the handles, and no replay runs without the buffers.
        let status = unsafe {
            match self {
                Self::Kernel(kernel) => {
                    return kernel.add_to(graph, after, runtime.hidden(slot, kernel.loaded.number));
                }
                Self::Fill(fill) => sys::cuGraphAddMemsetNode(&mut node, graph, first, count, fill, context),
                &mut Self::Copy { from, to, bytes } => sys::cuGraphAddMemcpyNode(
                    &mut node,
                    graph,
                    first,
                    count,
                    &one_row(from, to, bytes),
                    context,
                ),
                Self::Child(child) => sys::cuGraphAddChildGraphNode(&mut node, graph, first, count, child.0),
            }
        };
        Ok(status.result().map(|()| node)?)
    }
}

fn one_row(from: u64, to: u64, bytes: usize) -> CUDA_MEMCPY3D {
    let mut copy = MaybeUninit::<CUDA_MEMCPY3D>::zeroed();
    // SAFETY: zero is valid for every field but the two that are written first.
    let copy = unsafe {
        (&raw mut (*copy.as_mut_ptr()).srcMemoryType).write(sys::CUmemorytype::CU_MEMORYTYPE_DEVICE);
        (&raw mut (*copy.as_mut_ptr()).dstMemoryType).write(sys::CUmemorytype::CU_MEMORYTYPE_DEVICE);
        copy.assume_init()
    };
    CUDA_MEMCPY3D { srcDevice: from, dstDevice: to, WidthInBytes: bytes, Height: 1, Depth: 1, ..copy }
}

#[derive(Debug)]
pub(super) struct KernelNode {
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

impl KernelNode {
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
        let mut node = ptr::null_mut();
        // SAFETY: the types are those of cuda.h. These are the arguments of a `KernelCall`, which the driver
        // copies, and no replay runs without their buffers.
        unsafe {
            let add = driver::function::<Add>("cuGraphAddKernelNode_v2")?;
            check(add(&mut node, graph, pointer_or_null(after), after.len(), &params))?;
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
