//! Which device and stream a launch takes, and what must stay alive until it has run.
//!
//! Python's objects are dropped outside the lock, since that may run any code.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use ptx_host::cudarc::driver::{CudaEvent, CudaStream, result, sys};
use ptx_host::{Device, Error};
use pyo3::exceptions::{PyRuntimeError, PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;

/// The libraries of which more is known than their protocols say.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Library {
    Torch,
    Cupy,
    Jax,
    Other,
}

impl Library {
    /// A subclass belongs to the library of its base.
    pub(crate) fn of(array: &Bound<'_, PyAny>) -> PyResult<Self> {
        for class in array.get_type().mro() {
            match class.getattr(intern!(array.py(), "__module__"))?.extract::<&str>()?.split('.').next() {
                Some("torch") => return Ok(Self::Torch),
                Some("cupy") => return Ok(Self::Cupy),
                Some("jax" | "jaxlib") => return Ok(Self::Jax),
                _ => {}
            }
        }
        Ok(Self::Other)
    }
}

/// The device and the stream of a call. Its options decide, or else its first array.
pub(crate) struct Choice<'py> {
    device: Option<usize>,
    stream: Option<usize>,
    /// What keeps the stream alive.
    owner: Option<Bound<'py, PyAny>>,
    /// The library whose current stream it is.
    library: Option<Library>,
}

impl<'py> Choice<'py> {
    pub(crate) fn new(stream: Option<Bound<'py, PyAny>>, device: Option<usize>) -> PyResult<Self> {
        Ok(Self { device, stream: stream.as_ref().map(handle_of).transpose()?, owner: stream, library: None })
    }

    pub(crate) fn use_device(&mut self, device: usize) -> PyResult<()> {
        match *self.device.get_or_insert(device) {
            chosen if chosen == device => Ok(()),
            chosen => Err(PyValueError::new_err(format!(
                "it is on device {device}, and the launch on device {chosen}"
            ))),
        }
    }

    pub(crate) fn use_stream(&mut self, stream: usize, owner: &Bound<'py, PyAny>) {
        if self.stream.is_none() {
            (self.stream, self.owner) = (Some(stream), Some(owner.clone()));
        }
    }

    /// Returns whether the launch is on the library's current stream.
    pub(crate) fn use_current_stream(
        &mut self,
        py: Python<'py>,
        library: Library,
        device: usize,
    ) -> PyResult<bool> {
        let getter = match library {
            _ if self.stream.is_some() => None,
            Library::Torch => Some((intern!(py, "torch.cuda"), intern!(py, "current_stream"))),
            Library::Cupy => Some((intern!(py, "cupy.cuda"), intern!(py, "get_current_stream"))),
            Library::Jax | Library::Other => None,
        };
        if let Some((module, function)) = getter {
            let stream = py.import(module)?.call_method1(function, (device,))?;
            self.use_stream(handle_of(&stream)?, &stream);
            self.library = Some(library);
        }
        Ok(self.library == Some(library))
    }

    /// Settles for the default stream if there is none yet.
    pub(crate) fn stream(&mut self) -> usize {
        *self.stream.get_or_insert(0)
    }
}

/// Of an integer, or of a stream of PyTorch, CuPy, Numba or any library with NVIDIA's protocol.
fn handle_of(stream: &Bound<'_, PyAny>) -> PyResult<usize> {
    let py = stream.py();
    if let Some(method) = stream.getattr_opt(intern!(py, "__cuda_stream__"))? {
        return method.call0()?.get_item(1)?.extract();
    }
    // Numba's has a `handle`, which is a pointer of `ctypes`, whose null is `None`.
    let mut handle = stream.clone();
    for name in ["cuda_stream", "ptr", "handle", "value"] {
        handle = handle.getattr_opt(name)?.unwrap_or(handle);
    }
    let handle = handle.extract::<Option<usize>>().map(Option::unwrap_or_default);
    handle.map_err(|_| PyTypeError::new_err(format!("`stream` is {stream:?}, which is no CUDA stream")))
}

/// Gives a thread its context back when dropped. Other libraries take that for their current device.
pub(crate) struct CurrentContext(Option<sys::CUcontext>);

impl CurrentContext {
    pub(crate) fn save() -> Self {
        Self(Streams::start_driver().ok().and_then(|()| result::ctx::get_current().ok()?))
    }
}

impl Drop for CurrentContext {
    fn drop(&mut self) {
        // SAFETY: it was current a moment ago.
        self.0.inspect(|&context| _ = unsafe { result::ctx::set_current(context) });
    }
}

type Used = (Arc<CudaStream>, Option<Py<PyAny>>);

#[derive(Default)]
pub(crate) struct Streams(Mutex<State>);

#[derive(Default)]
struct State {
    devices: Vec<Device>,
    /// Those with a launch since the last wait, each with its owner.
    used: Vec<Used>,
    /// Arrays, each until an event after their launch.
    held: VecDeque<(CudaEvent, Vec<Py<PyAny>>)>,
}

impl Streams {
    /// More are waited for, so that a program which makes a stream for each call gets rid of them.
    const MOST_USED: usize = 64;

    pub(crate) fn start_driver() -> PyResult<()> {
        static STARTED: OnceLock<Result<(), String>> = OnceLock::new();
        // No machine has this device, so this opens no context.
        let started = STARTED.get_or_init(|| match Device::open(usize::MAX) {
            Ok(_) | Err(Error::NoDevice { .. }) => Ok(()),
            Err(error) => Err(error.to_string()),
        });
        started.clone().map_err(PyRuntimeError::new_err)
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn device(&self, ordinal: usize) -> Result<Device, Error> {
        let devices = &mut self.lock().devices;
        if !devices.iter().any(|device| device.context().ordinal() == ordinal) {
            devices.push(Device::open(ordinal)?);
        }
        Ok(devices.iter().find(|device| device.context().ordinal() == ordinal).expect("it is open").clone())
    }

    pub(crate) fn open(&self, choice: &Choice<'_>) -> Result<Arc<CudaStream>, Error> {
        // Both 0 and 1 name the default stream.
        let (ordinal, handle) =
            (choice.device.unwrap_or(0), choice.stream.filter(|&it| it != 1).unwrap_or(0));
        let is_it = |stream: &CudaStream| {
            (stream.context().ordinal(), stream.cu_stream().addr()) == (ordinal, handle)
        };
        if let Some((stream, _)) = self.lock().used.iter().find(|(stream, _)| is_it(stream)) {
            return Ok(Arc::clone(stream));
        }
        let device = self.device(ordinal)?;
        // SAFETY: its owner is kept for as long as it is used. The caller answers for a bare handle.
        let stream = unsafe { device.context().wrap_borrowed_stream(handle as sys::CUstream) };
        let owner = choice.owner.clone().filter(|_| handle != 0).map(Bound::unbind);
        self.lock().used.push((Arc::clone(&stream), owner));
        Ok(stream)
    }

    /// Whether a launch is known to have failed, or there are too many streams.
    pub(crate) fn need_a_wait(&self) -> bool {
        let state = self.lock();
        state.used.len() > Self::MOST_USED
            || !state.used.is_empty()
                && state.devices.iter().any(|it| ptx_host::__private::has_failure(it.context()))
    }

    pub(crate) fn take_used(&self) -> Vec<Used> {
        std::mem::take(&mut self.lock().used)
    }

    pub(crate) fn hold(&self, stream: &CudaStream, arrays: Vec<Py<PyAny>>) -> Result<(), Error> {
        self.release();
        if !arrays.is_empty() {
            let end = stream.record_event(None)?;
            self.lock().held.push_back((end, arrays));
        }
        Ok(())
    }

    /// Lets go of the arrays whose launches have ended.
    pub(crate) fn release(&self) {
        let next = || self.lock().held.pop_front_if(|(end, _)| end.is_complete());
        std::iter::from_fn(next).for_each(drop);
    }
}
