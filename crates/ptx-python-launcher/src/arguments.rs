//! A call's parameters and arrays, as the launcher takes them.

use std::ffi::c_void;
use std::sync::Arc;

use ptx_host::__private::{self as host, Binder, Parts, Submit};
use ptx_host::cudarc::driver::{CudaStream, DevicePtr, DeviceSlice, SyncOnDrop, result, sys};
use ptx_host::{Error, Shape};
use ptx_python::{Access, View};
use pyo3::prelude::*;

use crate::Kernel;

/// The memory of an array, as the launcher must know it.
pub(crate) struct Span {
    pub(crate) param: usize,
    pub(crate) address: u64,
    pub(crate) bytes: usize,
    pub(crate) count: usize,
    pub(crate) access: Access,
    pub(crate) producer: Option<usize>,
    /// For a view: how it is cut, and what it cuts.
    pub(crate) parts: Option<(Parts, View, [usize; 3])>,
}

#[derive(Default)]
pub(crate) struct Arguments {
    /// All parameters, one after another.
    pub(crate) bytes: Vec<u8>,
    pub(crate) spans: Vec<Span>,
    pub(crate) held: Vec<Py<PyAny>>,
}

impl Arguments {
    /// That of its views, or else a thread for each element of its first array.
    pub(crate) fn shape(&self) -> Option<Shape> {
        let has_views = self.spans.iter().any(|span| span.parts.is_some());
        if has_views { Some(Shape::from(..)) } else { self.spans.first().map(|span| span.count.into()) }
    }

    pub(crate) fn take_held(&mut self) -> Vec<Py<PyAny>> {
        std::mem::take(&mut self.held)
    }

    pub(crate) fn wait_for_producers(&self, stream: &CudaStream) -> Result<(), Error> {
        let is_other = |&producer: &usize| producer.max(1) != stream.cu_stream().addr().max(1);
        for producer in self.spans.iter().filter_map(|span| span.producer).filter(is_other) {
            let event = stream.context().new_event(None)?;
            // SAFETY: an array keeps its stream alive.
            unsafe { result::event::record(event.cu_event(), producer as sys::CUstream) }?;
            stream.wait(&event)?;
        }
        Ok(())
    }

    pub(crate) fn bind(
        mut self,
        kernel: &Kernel,
        stream: &Arc<CudaStream>,
        binder: &Binder<'_>,
        submit: Submit<'_>,
    ) -> Result<(), Error> {
        let (mut pointers, mut next) = (Vec::<*mut c_void>::new(), self.bytes.as_mut_ptr());
        for (index, param) in kernel.signature.params.iter().enumerate() {
            for span in self.spans.iter_mut().filter(|span| span.param == index) {
                let access = match span.access {
                    Access::Read => host::Access::Shared,
                    Access::Write => host::Access::Unique,
                    Access::Atomic => host::Access::Atomic,
                    Access::Raw { .. } => host::Access::Raw,
                };
                binder.read_as(access, &Foreign { span, stream })?;
                span.parts.take().into_iter().for_each(|(parts, ..)| binder.cover(|| parts));
            }
            binder.advance();
            pointers.push(next.cast());
            next = next.wrapping_add(param.size);
        }
        if kernel.is_cooperative {
            binder.require_cooperative();
        }
        pointers.push(std::ptr::null_mut());
        submit(&mut pointers)
    }
}

/// Memory whose uses another library orders.
struct Foreign<'a> {
    span: &'a Span,
    stream: &'a Arc<CudaStream>,
}

impl DeviceSlice<u8> for Foreign<'_> {
    fn len(&self) -> usize {
        self.span.bytes
    }

    fn stream(&self) -> &Arc<CudaStream> {
        self.stream
    }
}

impl DevicePtr<u8> for Foreign<'_> {
    fn device_ptr<'a>(&'a self, _: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
        (self.span.address, SyncOnDrop::Record(None))
    }
}
