//! Reads an array by its [`__cuda_array_interface__`](https://nvidia.github.io/numba-cuda/user/cuda_array_interface.html).

use ptx_host::cudarc::driver::sys::{self, CUpointer_attribute};
use ptx_python::{Class, Number};
use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use crate::array::{Array, Dtype};
use crate::streams::{Choice, Library, Streams};

pub(crate) fn import<'py>(
    object: &Bound<'py, PyAny>,
    interface: &Bound<'py, PyAny>,
    choice: &mut Choice<'py>,
) -> PyResult<Array> {
    let (py, interface) = (object.py(), interface.cast::<PyDict>()?);
    let optional = |key: &Bound<'py, PyString>| {
        Ok::<_, PyErr>(interface.get_item(key)?.filter(|value| !value.is_none()))
    };
    let required = |key: &Bound<'py, PyString>| {
        optional(key)?.ok_or_else(|| PyValueError::new_err(format!("its interface has no `{key}`")))
    };
    if optional(intern!(py, "mask"))?.is_some() {
        return Err(PyValueError::new_err("it is masked"));
    }
    let (address, is_read_only): (u64, bool) = required(intern!(py, "data"))?.extract()?;
    let shape: Vec<usize> = required(intern!(py, "shape"))?.extract()?;
    let strides: Option<Vec<isize>> = optional(intern!(py, "strides"))?.map(|it| it.extract()).transpose()?;
    if strides.as_ref().is_some_and(|strides| strides.len() != shape.len()) {
        return Err(PyValueError::new_err("its interface has not a stride for each axis"));
    }
    let name = required(intern!(py, "typestr"))?;
    let dtype = match (number(name.extract()?), optional(intern!(py, "descr"))?) {
        (Some(number), _) => Dtype::Number(number),
        (None, Some(fields)) if name.extract::<&str>()?.starts_with("|V") => {
            let mut numbers = Vec::new();
            Dtype::Structured(flatten(&fields, 0, &mut numbers)?, numbers)
        }
        _ => Dtype::Other(format!("the type {name}")),
    };
    if !shape.contains(&0) {
        let device = device_of(address)?;
        choice.use_device(device)?;
        choice.use_current_stream(py, Library::of(object)?, device)?;
    }
    let producer = optional(intern!(py, "stream"))?.map(|stream| stream.extract()).transpose()?;
    producer.inspect(|&stream| choice.use_stream(stream, object));
    Ok(Array { address, dtype, shape, strides, is_read_only, producer })
}

fn device_of(address: u64) -> PyResult<usize> {
    Streams::start_driver()?;
    let (mut device, which) = (0i32, CUpointer_attribute::CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
    // SAFETY: that attribute is an `int`.
    let found = unsafe { sys::cuPointerGetAttribute((&raw mut device).cast(), which, address) }.result();
    found.map(|()| device as usize).map_err(|_| PyValueError::new_err("its memory is not on a CUDA device"))
}

/// For a `typestr`, such as `<f4`.
fn number(name: &str) -> Option<Number> {
    let (class, bytes) = name.strip_prefix(['<', '|', '='])?.split_at_checked(1)?;
    let class = match class {
        "i" => Class::Signed,
        "u" => Class::Unsigned,
        "f" => Class::Float,
        "c" => Class::Complex,
        "b" => Class::Bool,
        _ => return None,
    };
    Some(Number { class, bytes: bytes.parse().ok()? })
}

/// Adds the numbers of a `descr` that starts at `offset`, and returns where it ends.
fn flatten(
    fields: &Bound<'_, PyAny>,
    mut offset: usize,
    numbers: &mut Vec<(usize, Number)>,
) -> PyResult<usize> {
    for field in fields.try_iter()? {
        let (field, unknown) =
            (field?, || PyValueError::new_err(format!("its dtype {fields} has a field that is no number")));
        let (ty, shape) =
            (field.get_item(1)?, field.get_item(2).map_or(Ok(Vec::new()), |it| it.extract::<Vec<usize>>())?);
        for _ in 0..shape.iter().product() {
            offset = match ty.extract::<&str>().map(|name| (number(name), name.strip_prefix("|V"))) {
                Ok((Some(number), _)) => {
                    numbers.push((offset, number));
                    offset + number.bytes
                }
                Ok((None, padding)) => {
                    offset + padding.and_then(|it| it.parse::<usize>().ok()).ok_or_else(unknown)?
                }
                Err(_) => flatten(&ty, offset, numbers)?,
            };
        }
    }
    Ok(offset)
}
