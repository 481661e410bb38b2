//! Turns the values of a call into a kernel's parameters.

use ptx_host::__private::Parts;
use ptx_python::{Access, Buffer, Cut, Element, Kind, Member, View};
use pyo3::exceptions::{PyException, PyOverflowError, PyRuntimeError, PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::arguments::{Arguments, Span};
use crate::array::{Array, Elements};
use crate::streams::Choice;
use crate::{Kernel, dlpack, interface, values};

/// An exception, and the part of the parameter that it is about.
struct Refusal(PyErr, String);

impl<E: Into<PyErr>> From<E> for Refusal {
    fn from(error: E) -> Self {
        Self(error.into(), String::new())
    }
}

impl Refusal {
    fn within(self, part: impl std::fmt::Display) -> Self {
        Self(self.0, format!("{part}{}", self.1))
    }
}

struct Converter<'a, 'py> {
    arguments: Arguments,
    choice: &'a mut Choice<'py>,
    param: usize,
}

pub(crate) fn arguments<'py>(
    kernel: &Kernel,
    values: &Bound<'py, PyTuple>,
    choice: &mut Choice<'py>,
) -> PyResult<Arguments> {
    let (py, mut converter) = (values.py(), Converter { arguments: Arguments::default(), choice, param: 0 });
    for (param, value) in kernel.signature.params.iter().zip(values) {
        let start = converter.arguments.bytes.len();
        converter.arguments.bytes.resize(start + param.size, 0);
        converter.write(param, start, &value).map_err(|Refusal(error, part)| {
            let (name, why) = (&param.name, error.value(py));
            let message = format!("cannot pass argument `{name}{part}` to kernel `{}`: {why}", kernel.name);
            // Not every exception can be made of a message alone.
            let kinds = [
                py.get_type::<PyTypeError>(),
                py.get_type::<PyOverflowError>(),
                py.get_type::<PyRuntimeError>(),
            ];
            let kind = kinds.into_iter().find(|kind| error.is_instance(py, kind));
            if error.is_instance_of::<PyException>(py) {
                PyErr::from_type(kind.unwrap_or_else(|| py.get_type::<PyValueError>()), message)
            } else {
                error
            }
        })?;
        converter.param += 1;
    }
    Ok(converter.arguments)
}

fn refuse<T>(why: String) -> Result<T, Refusal> {
    Err(PyValueError::new_err(why).into())
}

impl<'py> Converter<'_, 'py> {
    /// `outer` is where what holds the member starts.
    fn write(&mut self, member: &Member, outer: usize, value: &Bound<'py, PyAny>) -> Result<(), Refusal> {
        let at = outer + member.offset;
        let bytes = &mut self.arguments.bytes[at..at + member.size];
        match &member.kind {
            Kind::Number(number) => values::write(value, *number, bytes)?,
            Kind::Char => bytes.copy_from_slice(&u32::from(value.extract::<char>()?).to_le_bytes()),
            Kind::Sequence(parts) => self.write_sequence(parts, at, value)?,
            Kind::Zip(views) => {
                let first = self.arguments.spans.len();
                self.write_sequence(views, at, value)?;
                compare(&self.arguments.spans[first..])?;
            }
            Kind::Struct(fields) => self.write_fields(fields, at, value)?,
            Kind::Enum { tag, variants } => {
                let (name, fields): (String, _) = value
                    .extract()
                    .or_else(|_| value.extract().map(|name| (name, PyDict::new(value.py()).into_any())))?;
                let Some(variant) = variants.iter().find(|variant| variant.name == name) else {
                    return refuse(format!(
                        "{name:?} is not among {:?}",
                        Vec::from_iter(variants.iter().map(|it| &it.name))
                    ));
                };
                bytes[..tag.bytes].copy_from_slice(&variant.tag.to_le_bytes()[..tag.bytes]);
                self.write_fields(&variant.fields, at, &fields)?;
            }
            Kind::Optional(inner) if value.is_none() => {
                let words = bytes[inner.offset..].as_chunks_mut().0;
                words.fill(ptx_abi::launch::ABSENT.to_le_bytes());
            }
            Kind::Optional(inner) => {
                bytes[0] = 1;
                self.write(inner, at, value)?;
            }
            Kind::Buffer(buffer, access, element) => {
                let words = self.import(*buffer, *access, element, value)?;
                let places = self.arguments.bytes[at..at + member.size].as_chunks_mut().0;
                assert_eq!(places.len(), words.len(), "the view has other sizes than this launcher knows");
                places.iter_mut().zip(words).for_each(|(place, word)| *place = word.to_le_bytes());
            }
        }
        Ok(())
    }

    fn write_sequence(
        &mut self,
        parts: &[Member],
        at: usize,
        value: &Bound<'py, PyAny>,
    ) -> Result<(), Refusal> {
        let values: Vec<Bound<'py, PyAny>> = value.extract()?;
        if values.len() != parts.len() {
            return refuse(format!("it has {} values, and the kernel takes {}", values.len(), parts.len()));
        }
        let mut pairs = parts.iter().zip(&values).enumerate();
        pairs.try_for_each(|(index, (part, value))| {
            self.write(part, at, value).map_err(|it| it.within(format_args!("[{index}]")))
        })
    }

    fn write_fields(
        &mut self,
        fields: &[Member],
        at: usize,
        value: &Bound<'py, PyAny>,
    ) -> Result<(), Refusal> {
        let given = Vec::from_iter(fields.iter().map_while(|field| value.get_item(&field.name).ok()));
        if given.len() != fields.len() || value.len()? != fields.len() {
            let names = Vec::from_iter(fields.iter().map(|field| &field.name));
            return Err(PyTypeError::new_err(format!(
                "it must be a dictionary with just the keys {names:?}"
            ))
            .into());
        }
        let mut pairs = fields.iter().zip(&given);
        pairs.try_for_each(|(field, value)| {
            self.write(field, at, value).map_err(|it| it.within(format_args!(".{}", field.name)))
        })
    }

    /// DLPack has no structured types, and only it has `bfloat16`.
    fn array(&mut self, object: &Bound<'py, PyAny>, element: &Element) -> PyResult<Array> {
        let py = object.py();
        let has_dlpack = object.get_type().hasattr(intern!(py, "__dlpack__"))?;
        if (!has_dlpack || element.uniform().is_none())
            && let Some(interface) = object.getattr_opt(intern!(py, "__cuda_array_interface__"))?
        {
            return interface::import(object, &interface, self.choice);
        }
        if !has_dlpack {
            let kind = object.get_type().name()?;
            return Err(PyTypeError::new_err(format!(
                "it is a `{kind}`, with neither `__dlpack__` nor `__cuda_array_interface__`"
            )));
        }
        let (array, owner) = dlpack::import(object, self.choice)?;
        self.arguments.held.extend(owner);
        Ok(array)
    }

    /// The address and the sizes that the kernel receives.
    fn import(
        &mut self,
        buffer: Buffer,
        access: Access,
        element: &Element,
        value: &Bound<'py, PyAny>,
    ) -> Result<Vec<u64>, Refusal> {
        let view = if let Buffer::View(view) = buffer { Some(view) } else { None };
        let (object, chunk): (Bound<'py, PyAny>, usize) = match view {
            Some(View { cut: Cut::Chunks, .. }) => value
                .extract()
                .map_err(|_: PyErr| PyTypeError::new_err("it must be an array and the length of a chunk"))?,
            _ => (value.clone(), 1),
        };
        let array = self.array(&object, element)?;
        let Elements { mut shape, count, pitch } =
            array.elements(element, view.is_some_and(|view| view.is_pitched))?;
        if access.writes() && array.is_read_only {
            return refuse("it is read-only, and the kernel may write it".to_owned());
        }
        if let Some(axes) = view.and_then(View::axes).filter(|&axes| axes != shape.len()) {
            return refuse(format!(
                "its shape is {:?}, and the kernel takes {axes} axes of `{}`",
                array.shape, element.name
            ));
        }
        shape.reverse();
        let is_pitched = view.is_some_and(|view| view.is_pitched);
        let spanned = if is_pitched && count != 0 { pitch * (shape[1] - 1) + shape[0] } else { count };
        let along = |sizes: &[usize]| [0, 1, 2].map(|axis| sizes.get(axis).copied().unwrap_or(1));
        let (sizes, cut): (Vec<usize>, Option<_>) = match (buffer, view.map(|view| view.cut)) {
            (Buffer::Reference, _) | (_, Some(Cut::Single)) if count != 1 => {
                return refuse(format!("it must have 1 element, but has {count}"));
            }
            (Buffer::Slice(most), _) if count > most => {
                return refuse(format!("it has {count} elements, and the most is {most}"));
            }
            (Buffer::Slice(_), _) => (vec![count], None),
            (_, None | Some(Cut::Single)) => (Vec::new(), None),
            (_, Some(Cut::Flat(run))) if count % run != 0 => {
                return refuse(format!("it has {count} elements, which is not a multiple of {run}"));
            }
            (_, Some(Cut::Flat(run))) => (vec![count / run], Some((1, along(&[count / run]), [1; 3]))),
            (_, Some(Cut::Chunks)) if chunk == 0 => {
                return refuse("a chunk needs at least one element".to_owned());
            }
            (_, Some(Cut::Chunks)) => (
                vec![count, chunk, count.div_ceil(chunk)],
                Some((1, along(&[count.div_ceil(chunk)]), [1; 3])),
            ),
            (_, Some(Cut::Rows)) => (shape.clone(), Some((1, along(&shape[1..]), [1; 3]))),
            (_, Some(Cut::Tiles(axes, tile))) => (shape.clone(), Some((axes, along(&shape), tile))),
            (_, Some(Cut::Matrix)) => (vec![spanned, shape[0], shape[1]], None),
        };
        let parts = view.zip(cut).map(|(view, (axes, whole, tile))| {
            (
                Parts {
                    counts: [0, 1, 2].map(|axis| whole[axis].div_ceil(tile[axis])),
                    axes,
                    lanes: view.lanes,
                },
                view,
                whole,
            )
        });
        // Not even an empty slice may be null.
        let address = if count == 0 { element.align as u64 } else { array.address };
        let (param, bytes, producer) = (self.param, spanned * element.size, array.producer);
        self.arguments.spans.push(Span { param, address, bytes, count, access, producer, parts });
        Ok([address]
            .into_iter()
            .chain(sizes.into_iter().chain(is_pitched.then_some(pitch)).map(|size| size as u64))
            .collect())
    }
}

/// The views of a `Zip` have one extent, or as many parts if those differ in size.
fn compare(views: &[Span]) -> Result<(), Refusal> {
    let tile = |view: View| if let Cut::Tiles(_, tile) = view.cut { tile } else { [1; 3] };
    let mut cuts = views.iter().filter_map(|span| span.parts.as_ref()).enumerate();
    let Some((_, (first, first_view, first_whole))) = cuts.next() else { return Ok(()) };
    match cuts.find(|(_, (parts, view, whole))| {
        parts.counts != first.counts || tile(*view) == tile(*first_view) && whole != first_whole
    }) {
        Some((index, (_, _, whole))) => {
            let (its, own) = (&whole[..first.axes], &first_whole[..first.axes]);
            refuse(format!("its extent is {its:?}, but that of the first view {own:?}"))
                .map_err(|it| it.within(format_args!("[{index}]")))
        }
        None => Ok(()),
    }
}
