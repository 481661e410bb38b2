//! Graphs that are built node by node, from `cuGraphCreate` on.

use std::sync::{Arc, Mutex};

use crate::capture::{Graph, RELAXED};
use crate::context::Context;
use crate::driver::{Handle, driver, lock};
use crate::ffi::Pointer;
use crate::launch::{LaunchConfig, launch};
use crate::module::Function;
use crate::status::Result;
use crate::stream::{NON_BLOCKING, Stream, Work};

/// The nodes in the order of their creation, which is a topological order.
#[derive(Default)]
pub(crate) struct ExplicitGraph(pub Mutex<Vec<Handle<Node>>>);

pub(crate) enum Node {
    Kernel(KernelNode),
    /// A fill, a copy or a child graph.
    Work(Kind, Vec<Work>),
}

/// What an update of an executable graph cannot change about a node.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Kernel {
        cooperative: bool,
    },
    /// With the width, the height and the pitch of one that has several rows.
    Fill(Option<[u64; 3]>),
    Copy,
    Child {
        nodes: usize,
    },
}

pub(crate) struct KernelNode {
    pub function: Handle<Function>,
    pub config: Mutex<LaunchConfig>,
    pub arguments: Vec<Vec<u8>>,
}

/// Validates the work that `queue` submits, and returns it in place of running it.
pub(crate) fn record(context: &Arc<Context>, queue: impl FnOnce(Handle<Stream>) -> Result) -> Result<Graph> {
    let stream = Stream::detached(context, NON_BLOCKING, 0);
    stream.begin_capture(RELAXED)?;
    let handle = driver()?.register(stream.id, stream.clone(), context.id);
    let queued = queue(handle);
    handle.remove().and(queued).and_then(|()| stream.end_capture())
}

impl ExplicitGraph {
    pub(crate) fn instantiate(&self, context: &Arc<Context>) -> Result<Graph> {
        let submit = |node: &Handle<Node>, stream: Handle<Stream>| match &*node.get()? {
            Node::Kernel(kernel) => kernel.launch(stream),
            Node::Work(_, work) => work.iter().try_for_each(|work| stream.stream()?.submit(work.clone())),
        };
        record(context, |stream| lock(&self.0).iter().try_for_each(|node| submit(node, stream)))
    }

    pub(crate) fn kinds(&self) -> Result<Vec<Kind>> {
        let kind = |node: &Handle<Node>| match &*node.get()? {
            Node::Kernel(kernel) => Ok(Kind::Kernel { cooperative: lock(&kernel.config).cooperative }),
            Node::Work(kind, _) => Ok(*kind),
        };
        lock(&self.0).iter().map(kind).collect()
    }
}

impl KernelNode {
    fn launch(&self, stream: Handle<Stream>) -> Result {
        // SAFETY: each argument has its parameter's size, and a launch only copies them.
        let each: Vec<_> =
            self.arguments.iter().map(|bytes| unsafe { Pointer::new(bytes.as_ptr()) }).collect();
        // SAFETY: the list has one for each parameter, and outlives the call.
        let list = unsafe { Pointer::new(each.as_ptr()) };
        launch(self.function, *lock(&self.config), stream, (list, None))
    }
}

impl Drop for ExplicitGraph {
    fn drop(&mut self) {
        lock(&self.0).iter().for_each(|node| _ = node.remove());
    }
}
