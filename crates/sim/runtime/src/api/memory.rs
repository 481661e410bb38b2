//! Memory management and pointer attributes.

use crate::context::current;
use crate::ffi::{Opaque, Out, get, set};
use crate::registry::variable;
use crate::status::Result;

/// `cudaPointerAttributes`.
#[repr(C)]
#[derive(Default)]
struct PointerAttributes {
    kind: u32,
    device: i32,
    device_pointer: Opaque,
    host_pointer: Opaque,
    reserved: [u64; 8],
}

/// `cudaMemLocation`.
#[repr(C)]
struct Location {
    kind: u32,
    id: i32,
}

/// The runtime returns null for a size of zero, which the driver refuses.
fn allocate(address: Out<Opaque>, size: usize, call: impl FnOnce(*mut Opaque) -> Result) -> Result {
    current()?;
    set(address, if size == 0 { 0 } else { get(call)? })
}

fn pointer_attributes(pointer: Opaque) -> Result<PointerAttributes> {
    const MANAGED: u32 = 3;
    const NO_DEVICE: i32 = -2;
    let (mut found, mut is_managed) = (PointerAttributes::default(), 0u32);
    // MEMORY_TYPE, DEVICE_ORDINAL, DEVICE_POINTER, HOST_POINTER and IS_MANAGED.
    let which = [2u32, 9, 3, 4, 8];
    let values: [*mut u8; 5] = [
        (&raw mut found.kind).cast(),
        (&raw mut found.device).cast(),
        (&raw mut found.device_pointer).cast(),
        (&raw mut found.host_pointer).cast(),
        (&raw mut is_managed).cast(),
    ];
    driver!(cuPointerGetAttributes(which.len() as u32, which.as_ptr(), values.as_ptr(), pointer))?;
    Ok(match found.kind {
        0 => PointerAttributes { device: NO_DEVICE, host_pointer: pointer, ..found },
        _ if is_managed != 0 => PointerAttributes { kind: MANAGED, ..found },
        _ => found,
    })
}

api! {
    fn cudaMalloc(address: Out<Opaque>, size: usize) {
        allocate(address, size, |address| driver!(cuMemAlloc_v2(address, size)))
    }

    fn cudaMallocManaged(address: Out<Opaque>, size: usize, flags: u32) {
        allocate(address, size, |address| driver!(cuMemAllocManaged(address, size, flags)))
    }

    fn cudaMallocPitch(address: Out<Opaque>, pitch: Opaque, width: usize, height: usize) {
        let pitched = |address| driver!(cuMemAllocPitch_v2(address, pitch, width, height, 4u32));
        allocate(address, width.min(height), pitched)
    }

    fn cudaPointerGetAttributes(attributes: Out<PointerAttributes>, pointer: Opaque) {
        current()?;
        set(attributes, pointer_attributes(pointer)?)
    }

    fn cudaGetSymbolAddress(address: Out<Opaque>, symbol: Opaque) {
        set(address, variable(symbol)?.0)
    }

    fn cudaGetSymbolSize(size: Out<usize>, symbol: Opaque) {
        set(size, variable(symbol)?.1)
    }
}

forward! {
    cudaFree => cuMemFree_v2(address: Opaque);
    cudaMallocHost => cuMemAllocHost_v2(address: Opaque, size: usize);
    cudaHostAlloc => cuMemHostAlloc(address: Opaque, size: usize, flags: u32);
    cudaFreeHost => cuMemFreeHost(address: Opaque);
    cudaHostRegister => cuMemHostRegister_v2(address: Opaque, size: usize, flags: u32);
    cudaHostUnregister => cuMemHostUnregister(address: Opaque);
    cudaHostGetDevicePointer => cuMemHostGetDevicePointer_v2(address: Opaque, host: Opaque, flags: u32);
    cudaMemGetInfo => cuMemGetInfo_v2(free: Opaque, total: Opaque);
    cudaMallocAsync | cudaMallocAsync_ptsz => cuMemAllocAsync(address: Opaque, size: usize, stream: Opaque);
    cudaFreeAsync | cudaFreeAsync_ptsz => cuMemFreeAsync(address: Opaque, stream: Opaque);
    cudaDeviceGetDefaultMemPool => cuDeviceGetDefaultMemPool(pool: Opaque, device: i32);
    cudaMemPoolGetAttribute => cuMemPoolGetAttribute(pool: Opaque, which: u32, value: Opaque);
    cudaMemPoolSetAttribute => cuMemPoolSetAttribute(pool: Opaque, which: u32, value: Opaque);
    cudaMemPoolTrimTo => cuMemPoolTrimTo(pool: Opaque, size: usize);
    cudaMemAdvise => cuMemAdvise_v2(address: Opaque, size: usize, advice: u32, location: Location);
    cudaMemPrefetchAsync | cudaMemPrefetchAsync_ptsz =>
        cuMemPrefetchAsync_v2(address: Opaque, size: usize, location: Location, flags: u32, stream: Opaque);
}
