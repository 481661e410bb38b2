//! `cudaDeviceProp`, which is the device's attributes in one structure.

use crate::context::start_driver;
use crate::ffi::{Out, get, set};
use crate::status::Result;

/// A field, from one attribute or from several in a row.
trait Field: Sized {
    fn read(attribute: u32, device: i32) -> Result<Self>;
}

impl Field for u32 {
    fn read(attribute: u32, device: i32) -> Result<Self> {
        get(|value| driver!(cuDeviceGetAttribute(value, attribute, device)))
    }
}

impl Field for u64 {
    fn read(attribute: u32, device: i32) -> Result<Self> {
        u32::read(attribute, device).map(Self::from)
    }
}

impl<const N: usize> Field for [u32; N] {
    fn read(first: u32, device: i32) -> Result<Self> {
        let mut values = [0; N];
        for (value, attribute) in values.iter_mut().zip(first..) {
            *value = u32::read(attribute, device)?;
        }
        Ok(values)
    }
}

/// Each field has the number of its attribute, or else is zero.
macro_rules! attributes {
    ($($field:ident: $ty:ty $(= $attribute:literal)?,)*) => {
        #[repr(C)]
        struct Attributes {
            $($field: $ty,)*
        }

        impl Attributes {
            fn read(device: i32) -> Result<Self> {
                Ok(Self { $($field: attributes!(@value device $($attribute)?),)* })
            }
        }
    };
    (@value $device:ident $attribute:literal) => { Field::read($attribute, $device)? };
    (@value $device:ident) => { [0; _] };
}

attributes! {
    shared_per_block: u64 = 8,
    registers_per_block: u32 = 12,
    warp_size: u32 = 10,
    pitch: u64 = 11,
    threads_block_and_grid: [u32; 7] = 1,
    constant_memory: u64 = 9,
    compute_capability: [u32; 2] = 75,
    texture_alignment: u64 = 14,
    texture_pitch_alignment: u64 = 51,
    multiprocessors: u32 = 16,
    integrated_and_maps_host_memory: [u32; 2] = 18,
    texture_and_surface_sizes: [u32; 39],
    surface_alignment: u64 = 30,
    concurrent_kernels_to_pci_device: [u32; 4] = 31,
    pci_domain: u32 = 50,
    tcc_driver: u32 = 35,
    engines_and_unified_addressing: [u32; 2] = 40,
    bus_width_and_l2_size: [u32; 2] = 37,
    persisting_l2_size: u32 = 108,
    threads_per_multiprocessor: u32 = 39,
    priorities_and_l1_caches: [u32; 3] = 78,
    shared_per_multiprocessor: u64 = 81,
    registers_to_host_atomics: [u32; 5] = 82,
    pageable_access_to_host_pointers: [u32; 4] = 88,
    cooperative_launch: u32 = 95,
    shared_per_block_on_request: u64 = 97,
    host_page_tables_and_direct_access: [u32; 2] = 100,
    blocks_per_multiprocessor: u32 = 106,
    access_policy_window: u32 = 109,
    reserved_shared_per_block: u64 = 111,
    host_register: u32 = 99,
    sparse_arrays_to_pool_handles: [u32; 8] = 112,
    unsupported_and_reserved: [u32; 67],
}

#[repr(C)]
struct Properties {
    name: [u8; 256],
    uuid: [u8; 16],
    windows_only: [u32; 3],
    memory: u64,
    attributes: Attributes,
}

api! {
    fn cudaGetDeviceProperties(properties: Out<Properties>, device: i32) {
        start_driver()?;
        let mut name = [0; 256];
        driver!(cuDeviceGetName(name.as_mut_ptr(), name.len() as i32, device))?;
        let uuid = get(|uuid| driver!(cuDeviceGetUuid_v2(uuid, device)))?;
        let memory = get(|bytes| driver!(cuDeviceTotalMem_v2(bytes, device)))?;
        set(properties, Properties { name, uuid, windows_only: [0; _], memory, attributes: Attributes::read(device)? })
    }
}
