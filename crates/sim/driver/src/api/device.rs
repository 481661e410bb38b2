//! The simulated devices.

use ptx_sim_engine::{AddressSpace, Arch};

use crate::driver::driver;
use crate::ffi::Pointer;
use crate::launch::{MAX_BLOCK, MAX_GRID};
use crate::status::{Error, Result};

// The members of `CUdevice_attribute`.
const MAX_THREADS_PER_BLOCK: u32 = 1;
const MAX_BLOCK_DIM_X: u32 = 2;
const MAX_BLOCK_DIM_Z: u32 = 4;
const MAX_GRID_DIM_X: u32 = 5;
const MAX_GRID_DIM_Z: u32 = 7;
const MAX_SHARED_MEMORY_PER_BLOCK: u32 = 8;
const TOTAL_CONSTANT_MEMORY: u32 = 9;
const WARP_SIZE: u32 = 10;
const MAX_PITCH: u32 = 11;
const MAX_REGISTERS_PER_BLOCK: u32 = 12;
const CLOCK_RATE: u32 = 13;
const TEXTURE_ALIGNMENT: u32 = 14;
const GPU_OVERLAP: u32 = 15;
const MULTIPROCESSOR_COUNT: u32 = 16;
const CAN_MAP_HOST_MEMORY: u32 = 19;
const CONCURRENT_KERNELS: u32 = 31;
const PCI_BUS_ID: u32 = 33;
const MEMORY_CLOCK_RATE: u32 = 36;
const GLOBAL_MEMORY_BUS_WIDTH: u32 = 37;
const L2_CACHE_SIZE: u32 = 38;
const MAX_THREADS_PER_MULTIPROCESSOR: u32 = 39;
const ASYNC_ENGINE_COUNT: u32 = 40;
const UNIFIED_ADDRESSING: u32 = 41;
const COMPUTE_CAPABILITY_MAJOR: u32 = 75;
const COMPUTE_CAPABILITY_MINOR: u32 = 76;
const STREAM_PRIORITIES_SUPPORTED: u32 = 78;
const MAX_SHARED_MEMORY_PER_MULTIPROCESSOR: u32 = 81;
const MAX_REGISTERS_PER_MULTIPROCESSOR: u32 = 82;
const MANAGED_MEMORY: u32 = 83;
const CONCURRENT_MANAGED_ACCESS: u32 = 89;
const CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM: u32 = 91;
const COOPERATIVE_LAUNCH: u32 = 95;
const MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: u32 = 97;
const HOST_REGISTER_SUPPORTED: u32 = 99;
const MAX_BLOCKS_PER_MULTIPROCESSOR: u32 = 106;
const RESERVED_SHARED_MEMORY_PER_BLOCK: u32 = 111;
const MEMORY_POOLS_SUPPORTED: u32 = 115;
const CLUSTER_LAUNCH: u32 = 120;
const TENSOR_MAP_ACCESS_SUPPORTED: u32 = 127;
const MAX: u32 = 148;

/// The value of an attribute. What the simulator lacks, such as textures, is 0.
fn attribute(attribute: u32, arch: Arch, device: i32) -> Result<u32> {
    Ok(match attribute {
        MAX_THREADS_PER_BLOCK => 1024,
        MAX_BLOCK_DIM_X..=MAX_BLOCK_DIM_Z => MAX_BLOCK[(attribute - MAX_BLOCK_DIM_X) as usize],
        MAX_GRID_DIM_X..=MAX_GRID_DIM_Z => MAX_GRID[(attribute - MAX_GRID_DIM_X) as usize],
        MAX_SHARED_MEMORY_PER_BLOCK => Arch::STATIC_SHARED_BYTES,
        MAX_SHARED_MEMORY_PER_BLOCK_OPTIN => arch.shared_bytes_per_block(),
        MAX_SHARED_MEMORY_PER_MULTIPROCESSOR => arch.shared_bytes_per_multiprocessor(),
        RESERVED_SHARED_MEMORY_PER_BLOCK => arch.reserved_shared_bytes(),
        MAX_THREADS_PER_MULTIPROCESSOR => arch.threads_per_multiprocessor(),
        MAX_BLOCKS_PER_MULTIPROCESSOR => arch.blocks_per_multiprocessor(),
        MULTIPROCESSOR_COUNT => Arch::MULTIPROCESSORS,
        COMPUTE_CAPABILITY_MAJOR => arch.number() / 10,
        COMPUTE_CAPABILITY_MINOR => arch.number() % 10,
        TOTAL_CONSTANT_MEMORY | MAX_REGISTERS_PER_BLOCK | MAX_REGISTERS_PER_MULTIPROCESSOR => 64 << 10,
        CLUSTER_LAUNCH | TENSOR_MAP_ACCESS_SUPPORTED => (arch.number() >= 90).into(),
        WARP_SIZE => 32,
        MAX_PITCH => i32::MAX as u32,
        TEXTURE_ALIGNMENT => 512,
        PCI_BUS_ID => device as u32 + 1,
        // These mean nothing here, but callers divide by them.
        CLOCK_RATE | MEMORY_CLOCK_RATE => 1_000_000,
        GLOBAL_MEMORY_BUS_WIDTH => 256,
        L2_CACHE_SIZE => 4 << 20,
        GPU_OVERLAP
        | CAN_MAP_HOST_MEMORY
        | CONCURRENT_KERNELS
        | ASYNC_ENGINE_COUNT
        | UNIFIED_ADDRESSING
        | STREAM_PRIORITIES_SUPPORTED
        | MANAGED_MEMORY
        | CONCURRENT_MANAGED_ACCESS
        | CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM
        | COOPERATIVE_LAUNCH
        | HOST_REGISTER_SUPPORTED
        | MEMORY_POOLS_SUPPORTED => 1,
        0 | MAX.. => return Err(Error::INVALID_VALUE),
        _ => 0,
    })
}

fn arch_of(device: i32) -> Result<Arch> {
    driver()?.device(device)?;
    Ok(driver()?.config.arch())
}

api! {
    fn cuDeviceGetCount(count: Pointer<i32>) {
        count.set(driver()?.config.devices as i32)
    }

    fn cuDeviceGet(device: Pointer<i32>, ordinal: i32) {
        arch_of(ordinal).and_then(|_| device.set(ordinal))
    }

    fn cuDeviceGetName(name: Pointer<u8>, capacity: i32, device: i32) {
        name.set_text(&format!("ptx-sim (simulated {})", arch_of(device)?), capacity.max(0) as usize)
            .map(drop)
    }

    fn cuDeviceGetUuid | cuDeviceGetUuid_v2(uuid: Pointer<[u8; 16]>, device: i32) {
        arch_of(device)?;
        let mut bytes = *b"ptx-sim device \0";
        bytes[15] = device as u8;
        uuid.set(bytes)
    }

    fn cuDeviceGetPCIBusId(text: Pointer<u8>, capacity: i32, device: i32) {
        arch_of(device)?;
        text.set_text(&format!("0000:{:02x}:00.0", device + 1), capacity.max(0) as usize).map(drop)
    }

    fn cuDeviceTotalMem_v2(bytes: Pointer<u64>, device: i32) {
        arch_of(device).and_then(|_| bytes.set(AddressSpace::CAPACITY))
    }

    fn cuDeviceGetAttribute(value: Pointer<u32>, which: u32, device: i32) {
        value.set(attribute(which, arch_of(device)?, device)?)
    }

    fn cuDeviceComputeCapability(major: Pointer<u32>, minor: Pointer<u32>, device: i32) {
        let number = arch_of(device)?.number();
        major.set(number / 10).and(minor.set(number % 10))
    }

    fn cuDeviceCanAccessPeer(can: Pointer<i32>, device: i32, peer: i32) {
        arch_of(device).and(arch_of(peer)).and_then(|_| can.set(0))
    }
}
