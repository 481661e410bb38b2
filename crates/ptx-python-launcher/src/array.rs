//! Another library's array, and whether it is one of a kernel's elements.

use ptx_python::{Element, Number};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

pub(crate) enum Dtype {
    Number(Number),
    /// Its size, and each of its numbers with the offset.
    Structured(usize, Vec<(usize, Number)>),
    Other(String),
}

pub(crate) struct Array {
    pub(crate) address: u64,
    pub(crate) dtype: Dtype,
    pub(crate) shape: Vec<usize>,
    /// In bytes. `None` if it is contiguous.
    pub(crate) strides: Option<Vec<isize>>,
    pub(crate) is_read_only: bool,
    /// The stream whose work the launch must wait for.
    pub(crate) producer: Option<usize>,
}

/// An array's elements.
pub(crate) struct Elements {
    /// The outermost axis comes first.
    pub(crate) shape: Vec<usize>,
    pub(crate) count: usize,
    /// How many lie from one row to the next.
    pub(crate) pitch: usize,
}

impl Array {
    /// Unless `is_pitched`, the elements must be contiguous.
    pub(crate) fn elements(&self, element: &Element, is_pitched: bool) -> PyResult<Elements> {
        let wrong =
            |has: String| PyTypeError::new_err(format!("it has {has}, and the kernel takes {element}"));
        let (item_size, mut axes) = match &self.dtype {
            Dtype::Number(number) if element.uniform() == Some(*number) => (number.bytes, self.shape.len()),
            Dtype::Structured(size, numbers) if (*size, numbers) == (element.size, &element.numbers) => {
                (*size, self.shape.len())
            }
            Dtype::Number(number) => return Err(wrong(number.to_string())),
            Dtype::Structured(..) => return Err(wrong("another structured dtype".to_owned())),
            Dtype::Other(name) => return Err(wrong(name.clone())),
        };
        let mut size = item_size;
        while size < element.size && axes > 0 {
            axes -= 1;
            size = size.saturating_mul(self.shape[axes]);
        }
        if size != element.size {
            return Err(wrong(format!("the shape {:?}", self.shape)));
        }
        let shape = self.shape[..axes].to_vec();
        let bytes = shape
            .iter()
            .try_fold(size, |bytes, &length| bytes.checked_mul(length))
            .filter(|&bytes| bytes <= isize::MAX as usize);
        let count = bytes
            .ok_or_else(|| PyValueError::new_err(format!("no buffer has the shape {:?}", self.shape)))?
            / size;
        let mut pitch = shape.last().copied().unwrap_or(1);
        if let Some(strides) = self.strides.as_ref().filter(|_| count != 0) {
            let mut expected = item_size;
            for (axis, (&length, &stride)) in
                self.shape.iter().zip(strides).enumerate().rev().filter(|(_, it)| *it.0 > 1)
            {
                let apart = usize::try_from(stride)
                    .ok()
                    .filter(|&it| it >= expected && it % size == 0 && it.checked_mul(length).is_some());
                match apart {
                    Some(apart) if is_pitched && axis == 0 => pitch = apart / size,
                    _ if stride.cast_unsigned() == expected => expected *= length,
                    _ => {
                        return Err(PyValueError::new_err(format!(
                            "it is not contiguous: its shape is {:?}, and its strides are {strides:?} bytes; pass a contiguous copy",
                            self.shape
                        )));
                    }
                }
            }
        }
        if count != 0 && !self.address.is_multiple_of(element.align as u64) {
            return Err(PyValueError::new_err(format!("it is not aligned to {} bytes", element.align)));
        }
        Ok(Elements { shape, count, pitch })
    }
}
