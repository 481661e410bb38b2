//! Runs one launch on the host, and on the device.

use std::path::Path;
use std::ptr;

use libloading::Library;
use ptx_abi::launch::{Control, Hidden, Record};
use ptx_host::cudarc::driver::{DevicePtr, result, sys};
use ptx_host::{Error, Kernel, LaunchConfig, Panic};
use ptx_tests::{stream, upload};

use super::inputs::{Buffer, Launch};

/// The sizes of every program's parameters, with the hidden one.
pub const PARAMETERS: [usize; 10] = [24, 16, 16, 16, 8, 16, 16, 32, 16, size_of::<Hidden>()];

/// The programs as `fixed/host.rs` runs them.
pub struct Host(Library);

pub struct Expected {
    pub buffers: Vec<Buffer>,
    /// For each thread, `line:column: message`.
    pub panics: Vec<Option<String>>,
}

impl Host {
    pub fn load(path: &Path) -> Self {
        // SAFETY: the library has no initializer but that of `std`.
        Self(unsafe { Library::new(path) }.unwrap())
    }

    pub fn run(&self, program: usize, launch: &Launch) -> Expected {
        type Run = unsafe extern "C" fn(usize, &[usize; 3], *const u64, *mut [u8; 200]);
        let (mut buffers, mut words) = (launch.buffers(), launch.uniform.to_vec());
        let mut memory =
            Vec::from_iter(buffers.iter().map(|buffer| vec![0u128; buffer.bytes.len().div_ceil(16)]));
        let mut panics = vec![[0; 200]; launch.threads()];
        // SAFETY: the type is that of `run`, the words are the program's arguments, and each copy has its room.
        unsafe {
            for (buffer, copy) in buffers.iter().zip(&mut memory) {
                ptr::copy(buffer.bytes.as_ptr(), copy.as_mut_ptr().cast(), buffer.bytes.len());
                words.extend([copy.as_mut_ptr() as u64].iter().chain(&buffer.sizes));
            }
            self.0.get::<Run>("run").unwrap()(program, &launch.shape, words.as_ptr(), panics.as_mut_ptr());
            for (buffer, copy) in buffers.iter_mut().zip(&memory) {
                ptr::copy(copy.as_ptr().cast(), buffer.bytes.as_mut_ptr(), buffer.bytes.len());
            }
        }
        let text = |bytes: &[u8; 200]| {
            (bytes[0] != 0).then(|| String::from_utf8_lossy(bytes).trim_end_matches('\0').to_owned())
        };
        Expected { buffers, panics: panics.iter().map(text).collect() }
    }
}

/// The record of a panic, in mapped memory so that it outlives a trap. It is never freed.
pub struct Mailbox {
    record: *mut Record,
    on_device: u64,
}

pub struct Seen {
    /// The bytes of each buffer, unless the launch was stopped.
    pub buffers: Result<Vec<Vec<u8>>, Error>,
    pub panic: Option<Panic>,
}

impl Mailbox {
    pub fn allocate() -> Self {
        let mut on_device = 0;
        stream().context().bind_to_thread().unwrap();
        // SAFETY: the second call is given the memory that the first returned.
        unsafe {
            let record = result::malloc_host(size_of::<Record>(), sys::CU_MEMHOSTALLOC_DEVICEMAP).unwrap();
            sys::cuMemHostGetDevicePointer_v2(&mut on_device, record, 0).result().unwrap();
            Self { record: record.cast(), on_device }
        }
    }

    pub fn run(&self, kernel: &Kernel, launch: &Launch) -> Seen {
        // SAFETY: no kernel is running, and any bytes are a valid record.
        unsafe { self.record.write_bytes(0, 1) };
        let buffers = self.launch(kernel, launch);
        // SAFETY: as above.
        let record = unsafe { &(*self.record).panic };
        Seen { buffers, panic: (record.origin.done != 0).then(|| record.read("")) }
    }

    fn launch(&self, kernel: &Kernel, launch: &Launch) -> Result<Vec<Vec<u8>>, Error> {
        let (buffers, stream) = (launch.buffers(), stream());
        // An allocation is aligned to 256 bytes. The buffer ends with it, so the simulator sees any overrun.
        let place = |buffer: &Buffer| upload(&[&vec![0; buffer.align][..], &buffer.bytes].concat());
        let memory = Vec::from_iter(buffers.iter().map(place));
        let mut control = [0; size_of::<Control>() / 8];
        control[std::mem::offset_of!(Control, record) / 8] = self.on_device;
        let control = upload(&control);

        let mut call = kernel.call(stream).value(launch.uniform);
        for (buffer, memory) in buffers.iter().zip(&memory) {
            let address = memory.device_ptr(stream).0 + buffer.align as u64;
            call = call.bytes(&Vec::from_iter(
                [address].iter().chain(&buffer.sizes).flat_map(|word| word.to_le_bytes()),
            ));
        }
        let call = call.value(Hidden { control: control.device_ptr(stream).0, ..Hidden::default() });
        let [blocks, threads, shared_mem_bytes] = launch.shape.map(|size| size as u32);
        // SAFETY: the kernel is safe code, and these are its arguments as docs/abi.md lays them out.
        unsafe {
            call.launch(LaunchConfig {
                grid_dim: (blocks, 1, 1),
                block_dim: (threads, 1, 1),
                shared_mem_bytes,
            })
        }?;
        stream.synchronize()?;
        let read = |(buffer, memory): (&Buffer, _)| {
            let mut bytes: Vec<u8> = stream.clone_dtoh(memory)?;
            stream.synchronize()?;
            Ok(bytes.split_off(buffer.align))
        };
        buffers.iter().zip(&memory).map(read).collect()
    }
}
