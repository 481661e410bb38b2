//! Launches a job through the driver API, which treats nvcc's modules and ours alike.

use std::cell::Cell;
use std::ffi::{CString, c_void};
use std::fs;
use std::path::Path;
use std::sync::Arc;

use ptx_host::cudarc::driver::{CudaSlice, CudaStream, DevicePtr, DriverError, result, sys};

use crate::Result;
use crate::compilers::Variant;
use crate::job::{Field, Job};
use crate::sets::Set;

pub struct Gpu {
    pub device: ptx_host::Device,
    pub stream: Arc<CudaStream>,
    /// Whether some PTX has been loaded in place of its cubin.
    pub uses_ptx: Cell<bool>,
}

/// A kernel with fresh buffers. Its module stays loaded until the program ends.
pub struct Launch<'a> {
    stream: &'a Arc<CudaStream>,
    job: &'a Job,
    function: sys::CUfunction,
    buffers: Vec<CudaSlice<u32>>,
    parameters: Vec<Vec<u8>>,
}

impl Gpu {
    pub fn open() -> Result<Self> {
        let device = ptx_host::Device::open(0)?;
        Ok(Self { stream: device.context().default_stream(), device, uses_ptx: Cell::new(false) })
    }

    /// Loads a cubin, or the PTX beside it if the device cannot run that.
    fn load(&self, cubin: &Path) -> Result<sys::CUmodule> {
        let load = |path: &Path| -> Result<_> {
            let mut image = fs::read(path).map_err(|error| format!("{}: {error}", path.display()))?;
            image.push(0);
            // SAFETY: the image is a whole module that ends in a zero.
            Ok(unsafe { result::module::load_data(image.as_ptr().cast()) })
        };
        if !self.device.is_simulator() {
            match load(cubin)? {
                Err(DriverError(sys::CUresult::CUDA_ERROR_NO_BINARY_FOR_GPU)) => {}
                module => return Ok(module?),
            }
        }
        self.uses_ptx.set(true);
        Ok(load(&cubin.with_extension("ptx"))??)
    }

    pub fn prepare<'a>(
        &'a self,
        folder: &Path,
        set: &Set,
        variant: Variant,
        kernel: &str,
        job: &'a Job,
    ) -> Result<Launch<'a>> {
        let module = self.load(&variant.cubin(set, folder))?;
        // SAFETY: the module is never unloaded.
        let function = unsafe { result::module::get_function(module, CString::new(kernel)?) }?;
        let buffers =
            job.buffers.iter().map(|words| Ok(self.stream.clone_htod(words)?)).collect::<Result<Vec<_>>>()?;
        let bytes = |field: &Field| match field {
            Field::Bytes(bytes) => bytes.clone(),
            Field::Address(buffer) => buffers[*buffer].device_ptr(&self.stream).0.to_le_bytes().to_vec(),
        };
        let is_cuda = matches!(variant, Variant::Nvcc { .. });
        let declared = if is_cuda { &job.cuda } else { &job.rust };
        let mut parameters: Vec<Vec<u8>> =
            declared.iter().map(|fields| fields.iter().flat_map(bytes).collect()).collect();
        // A `#[kernel]`'s hidden parameter is read only in a panic, so zeros will do.
        parameters.extend((set.is_typed && !is_cuda).then(|| vec![0; size_of::<ptx_abi::launch::Hidden>()]));
        Ok(Launch { stream: &self.stream, job, function, buffers, parameters })
    }
}

impl Launch<'_> {
    pub fn start(&mut self) -> Result {
        let mut pointers: Vec<*mut c_void> =
            self.parameters.iter_mut().map(|bytes| bytes.as_mut_ptr().cast()).collect();
        let [grid, block] = [self.job.grid, self.job.block].map(|[x, y]| (x, y, 1));
        // SAFETY: each job has the parameters of its kernels, and buffers that are large enough.
        Ok(unsafe {
            result::launch_kernel(self.function, grid, block, 0, self.stream.cu_stream(), &mut pointers)
        }?)
    }

    /// Launches once, and returns the output.
    pub fn output(&mut self) -> Result<Vec<u32>> {
        self.start()?;
        let words = self.stream.clone_dtoh(self.buffers.last().ok_or("a job has no output")?)?;
        self.stream.synchronize()?;
        Ok(words)
    }
}

/// Refuses an output that is not the twin's, and a twin that has written nothing.
pub fn check(kernel: &str, variant: Variant, job: &Job, ours: &[u32], theirs: &[u32]) -> Result {
    if job.buffers.last().is_some_and(|before| before == theirs) {
        return Err(format!("nvcc's {kernel} has left its output as it was").into());
    }
    if !job.output.agree(ours, theirs, variant.is_fused()) {
        return Err(format!("{kernel} ({variant:?}) does not compute what nvcc's does").into());
    }
    Ok(())
}
