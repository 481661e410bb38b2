//! Reads an array by [DLPack](https://dmlc.github.io/dlpack/latest/python_spec.html).

use std::ffi::c_void;

use ptx_python::{Class, Number};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict};

use crate::array::{Array, Dtype};
use crate::streams::{Choice, Library};

const CUDA: i32 = 2;
const CUDA_MANAGED: i32 = 13;
const READ_ONLY: u64 = 1;

#[repr(C)]
struct Tensor {
    data: *mut c_void,
    device: [i32; 2],
    axes: i32,
    code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

#[repr(C)]
struct Versioned {
    version: [u32; 2],
    manager: [*mut c_void; 2],
    flags: u64,
    tensor: Tensor,
}

/// Also returns what keeps the memory alive, unless its library will not reuse that before the launch has run.
pub(crate) fn import<'py>(
    object: &Bound<'py, PyAny>,
    choice: &mut Choice<'py>,
) -> PyResult<(Array, Option<Py<PyAny>>)> {
    let (py, library) = (object.py(), Library::of(object)?);
    let (kind, device): (i32, usize) = object.call_method0(intern!(py, "__dlpack_device__"))?.extract()?;
    if !matches!(kind, CUDA | CUDA_MANAGED) {
        return Err(PyValueError::new_err("it is not on a CUDA device; move it there"));
    }
    choice.use_device(device)?;
    let is_ordered = choice.use_current_stream(py, library, device)?;

    // PyTorch exports no tensor that autograd tracks. A custom operator is given those.
    let is_tracked =
        library == Library::Torch && object.getattr(intern!(py, "requires_grad"))?.is_truthy()?;
    let object = if is_tracked { &object.call_method0(intern!(py, "detach"))? } else { object };
    let (export, options) = (intern!(py, "__dlpack__"), PyDict::new(py));
    options.set_item(intern!(py, "stream"), choice.stream().max(1))?;
    options.set_item(intern!(py, "max_version"), (1, 0))?;
    let capsule = object.call_method(export, (), Some(&options)).or_else(|error| {
        // This is how a producer from before version 1 answers.
        error.is_instance_of::<PyTypeError>(py).then_some(()).ok_or(error)?;
        options.del_item("max_version")?;
        object.call_method(export, (), Some(&options))
    })?;

    // The capsule keeps its name, and so frees the tensor itself.
    let capsule = capsule.cast_into::<PyCapsule>()?;
    // SAFETY: the protocol says what a capsule of each name points to, and that its arrays have an entry for each axis.
    let mut array = unsafe {
        if capsule.is_valid_checked(Some(c"dltensor")) {
            read(capsule.pointer_checked(Some(c"dltensor"))?.cast().as_ref(), 0)
        } else {
            let managed = capsule.pointer_checked(Some(c"dltensor_versioned"))?.cast::<Versioned>();
            if managed.cast::<u32>().read() != 1 {
                return Err(PyValueError::new_err("it has another version of DLPack than was asked for"));
            }
            read(&managed.as_ref().tensor, managed.as_ref().flags)
        }
    };
    // JAX does not always say so.
    array.is_read_only |= library == Library::Jax;
    Ok((array, (!is_ordered).then(|| capsule.into_any().unbind())))
}

/// # Safety
///
/// The tensor is as the protocol says.
unsafe fn read(tensor: &Tensor, flags: u64) -> Array {
    let &Tensor { code, bits, lanes, .. } = tensor;
    let class = [
        Some(Class::Signed),
        Some(Class::Unsigned),
        Some(Class::Float),
        None,
        Some(Class::Bfloat),
        Some(Class::Complex),
        Some(Class::Bool),
    ];
    let bytes = usize::from(bits / 8);
    let dtype = match class.get(usize::from(code)).copied().flatten().filter(|_| lanes == 1 && bits % 8 == 0)
    {
        Some(class) => Dtype::Number(Number { class, bytes }),
        None => Dtype::Other(format!("DLPack's type {code}, with {lanes} lanes of {bits} bits")),
    };
    let list = |first: *const i64| {
        // SAFETY: the caller answers for a shape, and for any strides, of that many axes.
        (0..tensor.axes.max(0) as usize).map(move |axis| unsafe { first.add(axis).read() })
    };
    Array {
        address: (tensor.data.addr() as u64).wrapping_add(tensor.byte_offset),
        dtype,
        shape: list(tensor.shape).map(|length| length as usize).collect(),
        strides: (!tensor.strides.is_null())
            .then(|| list(tensor.strides).map(|it| (it as isize).saturating_mul(bytes as isize)).collect()),
        is_read_only: flags & READ_ONLY != 0,
        producer: None,
    }
}
