//! Numbers to bytes, and the bytes of a kernel's error to Python.

use half::{bf16, f16};
use ptx_python::{Class, Kind, Member, Number};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyOverflowError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyComplex, PyDict, PyList};

/// `bytes` has the number's size.
pub(crate) fn write(value: &Bound<'_, PyAny>, number: Number, bytes: &mut [u8]) -> PyResult<()> {
    let fits = |is_in_range: bool| {
        is_in_range
            .then_some(())
            .ok_or_else(|| PyOverflowError::new_err(format!("{value} does not fit in {number}")))
    };
    let unused = 128 - 8 * number.bytes as u32;
    let bits: u128 = match (number.class, number.bytes) {
        (Class::Bool, _) => value.extract::<bool>()?.into(),
        (Class::Unsigned, 16) => value.extract()?,
        (Class::Unsigned | Class::Signed, _) => {
            let integer = value.extract::<i64>().map(i128::from).or_else(|_| value.extract::<i128>())?;
            let kept = integer << unused;
            fits(
                if number.class == Class::Signed {
                    kept >> unused
                } else {
                    (kept.cast_unsigned() >> unused).cast_signed()
                } == integer,
            )?;
            integer.cast_unsigned()
        }
        (Class::Bfloat, _) => bf16::from_f64(value.extract()?).to_bits().into(),
        (Class::Float, 2) => f16::from_f64(value.extract()?).to_bits().into(),
        (Class::Float, 4) => value.extract::<f32>()?.to_bits().into(),
        (Class::Float, _) => value.extract::<f64>()?.to_bits().into(),
        (Class::Complex, size) => {
            let part = Number { class: Class::Float, bytes: size / 2 };
            let mut parts = ["real", "imag"].into_iter().zip(bytes.chunks_mut(size / 2));
            return parts.try_for_each(|(name, bytes)| {
                write(
                    &value.getattr(name).map_err(|_| PyTypeError::new_err("it is not a number"))?,
                    part,
                    bytes,
                )
            });
        }
    };
    bytes.copy_from_slice(&bits.to_le_bytes()[..number.bytes]);
    Ok(())
}

fn bits(bytes: &[u8]) -> u128 {
    bytes.iter().rfold(0, |bits, &byte| bits << 8 | u128::from(byte))
}

fn float(bytes: &[u8]) -> f64 {
    match bytes.len() {
        2 => f16::from_bits(bits(bytes) as u16).into(),
        4 => f32::from_bits(bits(bytes) as u32).into(),
        _ => f64::from_bits(bits(bytes) as u64),
    }
}

/// The value as a call would take it.
pub(crate) fn read<'py>(py: Python<'py>, kind: &Kind, bytes: &[u8]) -> PyResult<Bound<'py, PyAny>> {
    let part = |member: &Member| read(py, &member.kind, &bytes[member.offset..]);
    let dictionary = |fields: &[Member]| {
        let dictionary = PyDict::new(py);
        fields
            .iter()
            .try_for_each(|field| dictionary.set_item(&field.name, part(field)?))
            .map(|()| dictionary)
    };
    match kind {
        &Kind::Number(Number { class, bytes: size }) => {
            let (bytes, unused) = (&bytes[..size], 128 - 8 * size as u32);
            match class {
                Class::Bool => (bytes[0] != 0).into_bound_py_any(py),
                Class::Unsigned => bits(bytes).into_bound_py_any(py),
                Class::Signed => (bits(bytes).cast_signed() << unused >> unused).into_bound_py_any(py),
                Class::Bfloat => f64::from(bf16::from_bits(bits(bytes) as u16)).into_bound_py_any(py),
                Class::Float => float(bytes).into_bound_py_any(py),
                Class::Complex => {
                    Ok(PyComplex::from_doubles(py, float(&bytes[..size / 2]), float(&bytes[size / 2..]))
                        .into_any())
                }
            }
        }
        Kind::Char => char::from_u32(bits(&bytes[..4]) as u32).into_bound_py_any(py),
        Kind::Sequence(parts) => {
            PyList::new(py, parts.iter().map(part).collect::<PyResult<Vec<_>>>()?).map(Bound::into_any)
        }
        Kind::Struct(fields) => dictionary(fields).map(Bound::into_any),
        Kind::Enum { tag, variants } => {
            match variants.iter().find(|variant| variant.tag.to_le_bytes()[..tag.bytes] == bytes[..tag.bytes])
            {
                Some(variant) if !variant.fields.is_empty() => {
                    (&variant.name, dictionary(&variant.fields)?).into_bound_py_any(py)
                }
                variant => variant.map(|variant| &variant.name).into_bound_py_any(py),
            }
        }
        Kind::Zip(_) | Kind::Optional(_) | Kind::Buffer(..) => Ok(py.None().into_bound(py)),
    }
}
