//! Looks at the driver before cudarc does, since cudarc panics at a missing library or function.

use std::ffi::c_int;

use cudarc::driver::{CudaStream, DriverError, result, sys};

use crate::Error;

/// The driver functions that opening a device, loading a module and launching a kernel call.
const REQUIRED_FUNCTIONS: &[&str] = &[
    "cuInit",
    "cuGetErrorString",
    "cuDriverGetVersion",
    "cuDeviceGet",
    "cuDeviceGetCount",
    "cuDeviceGetName",
    "cuDeviceGetAttribute",
    "cuDevicePrimaryCtxRetain",
    "cuDevicePrimaryCtxRelease_v2",
    "cuCtxGetCurrent",
    "cuCtxSetCurrent",
    "cuModuleLoadDataEx",
    "cuModuleUnload",
    "cuModuleGetFunction",
    "cuLaunchKernel",
    "cuStreamSynchronize",
    "cuEventRecord",
    "cuStreamWaitEvent",
    "cuStreamQuery",
    "cuStreamIsCapturing",
    "cuStreamAddCallback",
    "cuCtxGetLimit",
    "cuCtxSetLimit",
    "cuFuncGetAttribute",
    "cuFuncSetAttribute",
    "cuMemAlloc_v2",
    "cuMemHostAlloc",
    "cuMemHostGetDevicePointer_v2",
    "cuLaunchCooperativeKernel",
    "cuThreadExchangeStreamCaptureMode",
];

/// `cuFuncGetParamInfo`: a function, a parameter's index, and places for its offset and size.
pub(crate) type ParamInfo =
    unsafe extern "C" fn(sys::CUfunction, usize, *mut usize, *mut usize) -> sys::CUresult;

/// A loaded driver.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Driver {
    /// The newest CUDA release that it supports, major and minor.
    pub(crate) cuda: (u32, u32),
    pub(crate) param_info: Option<ParamInfo>,
}

impl Driver {
    pub(crate) fn load() -> Result<Self, Error> {
        #[cfg(all(target_os = "linux", target_pointer_width = "64", target_endian = "little"))]
        {
            static BYPASSED: std::sync::Once = std::sync::Once::new();
            BYPASSED.call_once(crate::stub::bypass);
        }
        // SAFETY: this loads libcuda, which is made to be loaded at run time.
        let library = unsafe { sys::is_culib_present().then(|| sys::culib()) }.ok_or(Error::NoDriver)?;
        // SAFETY: the symbol is only looked up, never used.
        let is_missing = |name: &&str| unsafe { library.get::<*const ()>(name.as_bytes()) }.is_err();
        if let Some(name) = REQUIRED_FUNCTIONS.iter().copied().find(is_missing) {
            return Err(Error::IncompleteDriver(name));
        }
        let cuda = version().map_err(|error| match error.0 {
            sys::CUresult::CUDA_ERROR_STUB_LIBRARY => Error::NoDriver,
            _ => error.into(),
        })?;
        // SAFETY: `ParamInfo` is the signature in cuda.h, and cudarc never unloads the library.
        let param_info = unsafe { library.get::<ParamInfo>(b"cuFuncGetParamInfo".as_slice()) };
        Ok(Self { cuda, param_info: param_info.ok().filter(|_| cuda >= (12, 4)).map(|symbol| *symbol) })
    }

    /// The newest PTX that the driver compiles, by the release history in the PTX ISA manual:
    /// <https://docs.nvidia.com/cuda/parallel-thread-execution/#release-notes>
    pub(crate) fn newest_ptx(self) -> (u32, u32) {
        match self.cuda {
            (12, minor @ 6..) => (8, minor - 1),
            (major, minor) => (major.saturating_sub(4), minor),
        }
    }
}

/// A function that cudarc has, or has in this form, only for some versions of its bindings.
///
/// # Safety
///
/// `F` is its type in cuda.h, and a driver has been loaded.
pub(crate) unsafe fn function<F: Copy>(name: &'static str) -> Result<F, Error> {
    // SAFETY: cudarc never unloads the library.
    let symbol = unsafe { sys::culib().get::<F>(name.as_bytes()) };
    symbol.map(|symbol| *symbol).map_err(|_| Error::IncompleteDriver(name))
}

/// Puts this thread into `CU_STREAM_CAPTURE_MODE_RELAXED` while it lives, so that its allocations, queries and
/// waits do not invalidate the capture of another stream.
pub(crate) struct RelaxedCapture(sys::CUstreamCaptureMode);

impl RelaxedCapture {
    pub(crate) fn enter() -> Self {
        let mut guard = Self(sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED);
        guard.exchange();
        guard
    }

    fn exchange(&mut self) {
        // SAFETY: the pointer is to a live variable. If the call fails, so does the one that it guards.
        _ = unsafe { sys::cuThreadExchangeStreamCaptureMode(&mut self.0) };
    }
}

impl Drop for RelaxedCapture {
    fn drop(&mut self) {
        self.exchange();
    }
}

/// Whether work on the stream is recorded for a graph instead of run.
#[inline]
pub(crate) fn is_capturing(stream: &CudaStream) -> Result<bool, DriverError> {
    // SAFETY: the stream is alive.
    let status = unsafe { result::stream::is_capturing(stream.cu_stream()) }?;
    Ok(status != sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE)
}

/// Whether the handle is `CU_STREAM_PER_THREAD`, which names another stream on each thread.
#[inline]
pub(crate) fn is_per_thread(stream: &CudaStream) -> bool {
    stream.cu_stream().addr() == 2
}

fn version() -> Result<(u32, u32), DriverError> {
    let mut version: c_int = 0;
    // SAFETY: the pointer is to a live variable.
    unsafe { sys::cuDriverGetVersion(&mut version) }.result()?;
    Ok((version.unsigned_abs() / 1000, version.unsigned_abs() % 1000 / 10))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ptx_versions_follow_the_manual() {
        let history = [
            ((11, 8), (7, 8)),
            ((12, 0), (8, 0)),
            ((12, 5), (8, 5)),
            ((12, 6), (8, 5)),
            ((12, 8), (8, 7)),
            ((13, 0), (9, 0)),
        ];
        for (cuda, ptx) in history {
            assert_eq!(Driver { cuda, param_info: None }.newest_ptx(), ptx);
        }
    }
}
