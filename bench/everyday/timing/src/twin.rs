//! Runs a twin and our kernel on the same buffers, so that neither gains from where its memory lies.

use std::ffi::c_void;
use std::sync::Arc;

use ptx_bench::Result;
use ptx_bench::gpu::Gpu;
use ptx_bench::stopwatch::medians;
use ptx_host::cudarc::driver::{CudaSlice, CudaStream, DevicePtr, DeviceRepr, result, sys};
use ptx_host::{Error, Launch};

use crate::values::Agreement;

/// A launch of nvcc's kernel. Its arguments are added in the order of its parameters.
pub struct Twin<'a> {
    gpu: &'a Gpu,
    functions: [sys::CUfunction; 2],
    grid: [u32; 2],
    block: [u32; 2],
    parameters: Vec<Box<dyn DeviceRepr>>,
    written: Vec<Written>,
    buffer_bytes: usize,
    moved_bytes: usize,
    is_streaming: bool,
    agreement: Agreement,
}

struct Written {
    address: sys::CUdeviceptr,
    bytes: usize,
}

/// Microseconds for a launch.
#[derive(Clone, Copy)]
pub struct Times {
    pub nvcc: f64,
    pub nvcc_fusing: f64,
    pub ours: f64,
    pub buffer_bytes: usize,
    /// What a launch of a streaming kernel reads and writes.
    pub streamed_bytes: Option<usize>,
}

impl<'a> Twin<'a> {
    pub fn new(gpu: &'a Gpu, functions: [sys::CUfunction; 2], threads: [usize; 2], block: [u32; 2]) -> Self {
        Self {
            gpu,
            functions,
            grid: [0, 1].map(|axis| (threads[axis] as u32).div_ceil(block[axis])),
            block,
            parameters: Vec::new(),
            written: Vec::new(),
            buffer_bytes: 0,
            moved_bytes: 0,
            is_streaming: false,
            agreement: Agreement::Exact,
        }
    }

    pub fn value(mut self, value: impl DeviceRepr + 'static) -> Self {
        self.parameters.push(Box::new(value));
        self
    }

    pub fn int(self, size: usize) -> Self {
        self.value(i32::try_from(size).expect("the twins' sizes are `int`s"))
    }

    pub fn reads<T>(mut self, buffer: &CudaSlice<T>) -> Self {
        self.buffer_bytes += buffer.num_bytes();
        self.moved_bytes += buffer.num_bytes();
        let address = buffer.device_ptr(&self.gpu.stream).0;
        self.value(address)
    }

    pub fn writes<T>(mut self, buffer: &CudaSlice<T>) -> Self {
        self.written
            .push(Written { address: buffer.device_ptr(&self.gpu.stream).0, bytes: buffer.num_bytes() });
        self.reads(buffer)
    }

    /// Reads and writes.
    pub fn updates<T>(mut self, buffer: &CudaSlice<T>) -> Self {
        self.moved_bytes += buffer.num_bytes();
        self.writes(buffer)
    }

    /// Says that the kernel goes once through each buffer, and that this is most of its work.
    pub fn streaming(self) -> Self {
        Self { is_streaming: true, ..self }
    }

    pub fn within(self, agreement: Agreement) -> Self {
        Self { agreement, ..self }
    }

    /// Checks that `launch` writes what the twin does, and times both.
    ///
    /// The buffers must still be there, and the arguments must be those of the twin in its `twins.cu`.
    pub fn against(
        self,
        mut launch: impl FnMut(&Arc<CudaStream>) -> std::result::Result<Launch, Error>,
    ) -> Result<Times> {
        let stream = &self.gpu.stream;
        let initial = self.download()?;
        let copies = initial.iter().map(|bytes| Ok(stream.clone_htod(bytes)?)).collect::<Result<Vec<_>>>()?;
        // A kernel may use up its input, as `bfs` does its frontier.
        let restore = || self.restore(&copies);
        let mut ours = || Ok(launch(stream).map(drop)?);
        let [mut nvcc, mut nvcc_fusing] = self.functions.map(|function| {
            let twin = &self;
            move || twin.start(function)
        });

        nvcc()?;
        let expected = self.download()?;
        if expected.iter().zip(&initial).any(|(after, before)| after == before) {
            return Err("nvcc's kernel has left an output as it was".into());
        }
        restore()?;
        ours()?;
        if !self.download()?.iter().zip(&expected).all(|(ours, theirs)| self.agreement.holds(ours, theirs)) {
            return Err("our kernel does not compute what nvcc's does".into());
        }

        let [nvcc, nvcc_fusing, ours] =
            medians(self.gpu, [&mut nvcc, &mut nvcc_fusing, &mut ours], &restore)?;
        ptx_host::synchronize(stream)?;
        let streamed_bytes = self.is_streaming.then_some(self.moved_bytes);
        Ok(Times { nvcc, nvcc_fusing, ours, buffer_bytes: self.buffer_bytes, streamed_bytes })
    }

    fn start(&self, function: sys::CUfunction) -> Result {
        let mut pointers: Vec<*mut c_void> =
            self.parameters.iter().map(|value| (&raw const **value).cast_mut().cast()).collect();
        let [grid, block] = [self.grid, self.block].map(|[x, y]| (x, y, 1));
        // SAFETY: each case has the parameters of its twin, and buffers that are large enough.
        Ok(unsafe {
            result::launch_kernel(function, grid, block, 0, self.gpu.stream.cu_stream(), &mut pointers)
        }?)
    }

    /// The contents of the buffers that the kernel writes, or the panic that it has ended in.
    fn download(&self) -> Result<Vec<Vec<u8>>> {
        ptx_host::synchronize(&self.gpu.stream)?;
        let read = |buffer: &Written| {
            let mut bytes = vec![0; buffer.bytes];
            // SAFETY: the buffer is this long.
            unsafe { result::memcpy_dtoh_sync(&mut bytes, buffer.address) }?;
            Ok(bytes)
        };
        self.written.iter().map(read).collect()
    }

    fn restore(&self, copies: &[CudaSlice<u8>]) -> Result {
        let stream = &self.gpu.stream;
        for (buffer, copy) in self.written.iter().zip(copies) {
            let from = copy.device_ptr(stream).0;
            // SAFETY: both are this long, and only this stream uses them.
            unsafe { result::memcpy_dtod_async(buffer.address, from, buffer.bytes, stream.cu_stream()) }?;
        }
        Ok(())
    }
}
