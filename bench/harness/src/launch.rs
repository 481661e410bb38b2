//! Launches a job through the driver API, which treats nvcc's modules and ours alike.

use std::ffi::c_void;
use std::path::Path;
use std::sync::Arc;

use ptx_host::cudarc::driver::{CudaSlice, CudaStream, DevicePtr, result, sys};

use crate::Result;
use crate::compilers::Variant;
use crate::gpu::Gpu;
use crate::job::{Field, Job};
use crate::sets::Set;

/// A kernel with fresh buffers.
pub struct Launch<'a> {
    stream: &'a Arc<CudaStream>,
    job: &'a Job,
    function: sys::CUfunction,
    buffers: Vec<CudaSlice<u32>>,
    parameters: Vec<Vec<u8>>,
}

impl Gpu {
    pub(crate) fn prepare<'a>(
        &'a self,
        folder: &Path,
        set: &Set,
        variant: Variant,
        kernel: &str,
        job: &'a Job,
    ) -> Result<Launch<'a>> {
        let function = self.function(&variant.cubin(set, folder), kernel)?;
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
