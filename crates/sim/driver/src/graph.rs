//! Graphs that are built by `cuGraphCreate` and `cuGraphAddKernelNode`. They hold only kernels.

use std::sync::{Arc, Mutex};

use crate::capture::{Graph, RELAXED};
use crate::context::Context;
use crate::driver::{Handle, driver, lock};
use crate::ffi::Pointer;
use crate::launch::{LaunchConfig, launch};
use crate::module::Function;
use crate::status::Result;
use crate::stream::{NON_BLOCKING, Stream};

/// The nodes in the order of their creation, which is a topological order.
#[derive(Default)]
pub(crate) struct ExplicitGraph(pub Mutex<Vec<Handle<Node>>>);

pub(crate) struct Node {
    pub function: Handle<Function>,
    pub config: Mutex<LaunchConfig>,
    pub arguments: Vec<Vec<u8>>,
}

impl ExplicitGraph {
    /// Validates each node as a launch, by capturing it on a private stream.
    pub(crate) fn instantiate(&self, context: &Arc<Context>) -> Result<Graph> {
        let stream = Stream::detached(context, NON_BLOCKING, 0);
        stream.begin_capture(RELAXED)?;
        let handle = driver()?.register(stream.id, stream.clone(), context.id);
        let added = lock(&self.0).iter().try_for_each(|node| node.get()?.launch(handle));
        handle.remove().and(added).and_then(|()| stream.end_capture())
    }
}

impl Node {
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
