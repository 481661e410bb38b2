//! Launches a module's `#[kernel]`s for Python, through the launcher that Rust programs use.
//!
//! Only the conversion of arguments is its own. Shapes, overlap, specialized entries and failures are `ptx-host`'s.

mod arguments;
mod array;
mod convert;
mod dlpack;
mod failure;
mod interface;
mod streams;
mod values;

use ptx_abi::Manifest;
use ptx_host::__private::{Entry, ErrorValue, call};
use ptx_host::{Embedded, Extent, Shape};
use ptx_python::Signature;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::failure::{KernelError, KernelPanic};
use crate::streams::{Choice, CurrentContext, Streams};

struct Kernel {
    name: &'static str,
    entry: &'static Entry,
    signature: Signature,
    is_cooperative: bool,
}

#[pyclass(frozen)]
struct Module {
    /// As in the manifest, with `None` for those that Python cannot call.
    kernels: Vec<Option<Kernel>>,
    streams: Streams,
}

/// A package is never unloaded, so what the launcher keeps of it is leaked.
fn describe(module: &'static Embedded, manifest: &Manifest, kernel: &ptx_abi::Kernel) -> Option<Kernel> {
    let (signature, typed) = (Signature::of(manifest, kernel)?.ok()?, kernel.typed.as_ref()?);
    let layouts: Vec<u64> =
        typed.layouts.iter().map(|it| u64::from_str_radix(it, 16).ok()).collect::<Option<_>>()?;
    let [params @ .., source, result] = &layouts[..] else { return None };
    let names =
        signature.params.iter().map(|param| &*param.name.clone().leak()).chain(std::iter::repeat("_"));
    let (name, params) =
        (&*typed.name.clone().leak(), Vec::from_iter(names.zip(params.iter().copied())).leak());
    let read_error = |bytes: &[u8]| Box::new(bytes.to_vec()) as Box<dyn ErrorValue>;
    // SAFETY: all of this is from the module's own manifest.
    let entry = unsafe { Entry::new(module, name, params, *result, read_error) }.of_source(*source);
    Some(Kernel { name, entry: Box::leak(Box::new(entry)), signature, is_cooperative: kernel.cooperative })
}

fn extent<T>(name: &str, sizes: Option<Bound<'_, PyAny>>) -> PyResult<Option<T>>
where
    T: From<usize> + From<[usize; 2]> + From<[usize; 3]>,
{
    let Some(sizes) = sizes else { return Ok(None) };
    let listed = sizes.extract().map(|size: usize| vec![size]).or_else(|_| sizes.extract::<Vec<usize>>());
    match listed.as_deref() {
        Ok(&[x]) => Ok(Some(x.into())),
        Ok(&[x, y]) => Ok(Some([x, y].into())),
        Ok(&[x, y, z]) => Ok(Some([x, y, z].into())),
        _ => Err(PyTypeError::new_err(format!(
            "`{name}` is {sizes}, and must be a count, or up to three with x first"
        ))),
    }
}

#[pymethods]
impl Module {
    #[new]
    fn new(image: &[u8], manifest: &str) -> PyResult<Self> {
        let module = &*Box::leak(Box::new(Embedded::new(image.to_vec().leak(), manifest.to_owned().leak())));
        let manifest = module.manifest().map_err(|error| PyValueError::new_err(error.to_string()))?;
        let kernels = manifest.kernels.iter().map(|kernel| describe(module, &manifest, kernel)).collect();
        Ok(Self { kernels, streams: Streams::default() })
    }

    #[expect(clippy::too_many_arguments, reason = "they are the options of a Python function")]
    fn launch<'py>(
        &self,
        number: usize,
        values: &Bound<'py, PyTuple>,
        stream: Option<Bound<'py, PyAny>>,
        device: Option<usize>,
        threads: Option<Bound<'py, PyAny>>,
        grid: Option<Bound<'py, PyAny>>,
        block: Option<Bound<'py, PyAny>>,
        shared_bytes: Option<usize>,
    ) -> PyResult<()> {
        let (py, kernel) = (values.py(), self.kernels.get(number).and_then(Option::as_ref));
        let kernel = kernel.filter(|kernel| kernel.signature.params.len() == values.len());
        let kernel =
            kernel.ok_or_else(|| PyValueError::new_err("the package's files are not of one build"))?;
        let raise = |error| failure::raise(py, error, &self.kernels);
        if self.streams.need_a_wait() {
            self.wait(py)?;
        }
        let mut choice = Choice::new(stream, device)?;
        let mut arguments = convert::arguments(kernel, values, &mut choice)?;
        let shape = match (
            extent("threads", threads)?,
            extent::<Extent>("grid", grid)?,
            extent::<Extent>("block", block)?,
        ) {
            (None, None, None) => arguments.shape().ok_or_else(|| {
                PyTypeError::new_err(format!(
                    "kernel `{}` takes no array to tell its shape; give `threads`",
                    kernel.name
                ))
            })?,
            (Some(threads), None, None) => threads,
            (None, Some(grid), None) => Shape::grid(grid),
            (None, Some(grid), Some(block)) => Shape::blocks(grid, block),
            _ => return Err(PyTypeError::new_err("give either `threads`, or `grid` and perhaps `block`")),
        };

        let _callers = CurrentContext::save();
        let stream = self.streams.open(&choice).map_err(raise)?;
        arguments.wait_for_producers(&stream).map_err(raise)?;
        let held = arguments.take_held();
        // SAFETY: each argument was converted by its type in the module's own manifest.
        let call = unsafe {
            call(kernel.entry, drop, |binder, submit| arguments.bind(kernel, &stream, binder, submit))
        };
        call.launch(&stream, shape.shared_bytes(shared_bytes.unwrap_or(0))).map(drop).map_err(raise)?;
        self.streams.hold(&stream, held).map_err(raise)
    }

    /// Waits for all launches so far, and raises the first failure among them.
    fn wait(&self, py: Python<'_>) -> PyResult<()> {
        let used = self.streams.take_used();
        let waited = py.detach(|| {
            let _callers = CurrentContext::save();
            Vec::from_iter(used.iter().map(|(stream, _)| ptx_host::synchronize(stream)))
        });
        self.streams.release();
        waited
            .into_iter()
            .collect::<Result<(), _>>()
            .map_err(|error| failure::raise(py, error, &self.kernels))
    }

    /// Restarts the kernels' random numbers.
    #[pyo3(signature = (seed, device = 0))]
    fn set_seed(&self, py: Python<'_>, seed: u64, device: usize) -> PyResult<()> {
        let _callers = CurrentContext::save();
        let device = self.streams.device(device).map_err(|error| failure::raise(py, error, &self.kernels))?;
        device.set_seed(seed);
        Ok(())
    }
}

#[pymodule]
#[pyo3(name = "_launcher")]
fn launcher(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("KernelError", module.py().get_type::<KernelError>())?;
    module.add("KernelPanic", module.py().get_type::<KernelPanic>())?;
    module.add_class::<Module>()
}
