//! The launcher's errors as exceptions.

use ptx_host::Error;
use pyo3::create_exception;
use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

use crate::{Kernel, values};

create_exception!(kernels, KernelError, PyRuntimeError, "A kernel has returned `Err`, or panicked.");
create_exception!(kernels, KernelPanic, KernelError, "A kernel has panicked.");

pub(crate) fn raise(py: Python<'_>, error: Error, kernels: &[Option<Kernel>]) -> PyErr {
    describe(py, error, kernels).unwrap_or_else(|other| other)
}

fn describe(py: Python<'_>, error: Error, kernels: &[Option<Kernel>]) -> PyResult<PyErr> {
    let (exception, kernel, block, thread, value) = match &error {
        Error::Panic(panic) => {
            let exception = KernelPanic::new_err(error.to_string());
            exception.value(py).setattr("file", &panic.file)?;
            exception.value(py).setattr("line", panic.line)?;
            (exception, &panic.kernel, panic.block, panic.thread, py.None().into_bound(py))
        }
        Error::Returned(returned) => {
            let kernel = kernels.iter().flatten().find(|kernel| kernel.name == returned.kernel);
            let value = match kernel
                .and_then(|kernel| kernel.signature.error.as_ref())
                .zip(returned.value::<Vec<u8>>())
            {
                Some((kind, bytes)) => values::read(py, kind, bytes)?,
                None => py.None().into_bound(py),
            };
            let (name, block, thread) = (&returned.kernel, returned.block, returned.thread);
            let message =
                format!("kernel `{name}` returned Err({value:?}) in block {block:?}, thread {thread:?}");
            (KernelError::new_err(message), name, block, thread, value)
        }
        Error::Argument { .. } | Error::Shape { .. } | Error::NoDevice { .. } => {
            return Ok(PyValueError::new_err(error.to_string()));
        }
        Error::Capturing { kernel } => {
            return Ok(PyRuntimeError::new_err(format!(
                "kernel `{kernel}` cannot be captured into a CUDA graph from Python"
            )));
        }
        Error::OutOfMemory => return Ok(PyMemoryError::new_err(error.to_string())),
        _ => return Ok(PyRuntimeError::new_err(error.to_string())),
    };
    let object = exception.value(py);
    object.setattr("kernel", kernel)?;
    object.setattr("block", block)?;
    object.setattr("thread", thread)?;
    object.setattr("value", value)?;
    Ok(exception)
}
