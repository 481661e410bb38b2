//! Devices, versions and errors.

use std::ffi::c_char;

use crate::context::{self, current_device, start_driver};
use crate::ffi::{Opaque, Out, set};
use crate::registry;
use crate::status::{LAST_ERROR, texts};

const VERSION: i32 = 13000;

api! {
    fn cudaRuntimeGetVersion(version: Out<i32>) {
        set(version, VERSION)
    }

    fn cudaDriverGetVersion(version: Opaque) {
        driver!(cuDriverGetVersion(version))
    }

    fn cudaGetDriverEntryPointByVersion(name: Opaque, function: Opaque, version: i32, flags: u64, status: Opaque) {
        start_driver().and_then(|()| driver!(cuGetProcAddress_v2(name, function, version, flags, status)))
    }

    fn cudaGetDriverEntryPoint(name: Opaque, function: Opaque, flags: u64, status: Opaque) {
        start_driver().and_then(|()| driver!(cuGetProcAddress_v2(name, function, VERSION, flags, status)))
    }

    fn cudaGetDeviceCount(count: Opaque) {
        start_driver().and_then(|()| driver!(cuDeviceGetCount(count)))
    }

    fn cudaGetDevice(device: Out<i32>) {
        set(device, current_device()?)
    }

    fn cudaSetDevice(device: i32) {
        context::select(device).map(drop)
    }

    fn cudaDeviceReset() {
        context::reset().map(registry::forget_context)
    }
}

forward! {
    cudaDeviceSynchronize => cuCtxSynchronize();
    cudaDeviceGetAttribute => cuDeviceGetAttribute(value: Opaque, which: u32, device: i32);
    cudaDeviceGetPCIBusId => cuDeviceGetPCIBusId(text: Opaque, capacity: i32, device: i32);
    cudaDeviceCanAccessPeer => cuDeviceCanAccessPeer(can: Opaque, device: i32, peer: i32);
    cudaDeviceGetLimit => cuCtxGetLimit(value: Opaque, which: u32);
    cudaDeviceSetLimit => cuCtxSetLimit(which: u32, value: usize);
    cudaDeviceGetCacheConfig => cuCtxGetCacheConfig(config: Opaque);
    cudaDeviceSetCacheConfig => cuCtxSetCacheConfig(config: u32);
    cudaDeviceGetStreamPriorityRange => cuCtxGetStreamPriorityRange(least: Opaque, greatest: Opaque);
    cudaGetDeviceFlags => cuCtxGetFlags(flags: Opaque);
    cudaSetDeviceFlags => cuCtxSetFlags(flags: u32);
    cudaProfilerStart => cuProfilerStart();
    cudaProfilerStop => cuProfilerStop();
}

#[unsafe(no_mangle)]
extern "C" fn cudaGetLastError() -> u32 {
    LAST_ERROR.take()
}

#[unsafe(no_mangle)]
extern "C" fn cudaPeekAtLastError() -> u32 {
    LAST_ERROR.get()
}

#[unsafe(no_mangle)]
extern "C" fn cudaGetErrorName(code: u32) -> *const c_char {
    texts(code)[0].as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn cudaGetErrorString(code: u32) -> *const c_char {
    texts(code)[1].as_ptr()
}
