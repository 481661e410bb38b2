//! Runs one launch on the host, and on the device.

use std::path::Path;
use std::ptr;

use libloading::Library;
use ptx_abi::launch::Hidden;
use ptx_host::cudarc::driver::DevicePtr;
use ptx_host::{Error, LaunchConfig, Panic};
use ptx_tests::{stream, upload};

use super::inputs::{Buffer, Launch};
use crate::entries::{Ended, Entries, Mailbox, Route, bytes_of};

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

pub struct Seen {
    /// The bytes of each buffer, unless the launch was stopped.
    pub buffers: Result<Vec<Vec<u8>>, Error>,
    pub panic: Option<Panic>,
    pub is_specialized: bool,
}

pub fn run_on_device(mailbox: &Mailbox, entries: &Entries, launch: &Launch) -> Seen {
    let (buffers, stream) = (launch.buffers(), stream());
    // An allocation is aligned to 256 bytes. The buffer ends with it, so the simulator sees any overrun.
    let skew = |buffer: &Buffer| if launch.is_usual { 256 } else { buffer.align };
    let place = |buffer: &Buffer| upload(&[&vec![0; skew(buffer)][..], &buffer.bytes].concat());
    let memory = Vec::from_iter(buffers.iter().map(place));
    let mut arguments = vec![bytes_of(&launch.uniform)];
    for (buffer, memory) in buffers.iter().zip(&memory) {
        let address = memory.device_ptr(stream).0 + skew(buffer) as u64;
        arguments.push(bytes_of(&[&[address][..], &buffer.sizes].concat()));
    }
    let [blocks, threads, shared_mem_bytes] = launch.shape.map(|size| size as u32);
    let config = LaunchConfig { grid_dim: (blocks, 1, 1), block_dim: (threads, 1, 1), shared_mem_bytes };
    let Ended { result, panic, route } = mailbox.run(entries, config, &arguments);
    let read = |(buffer, memory): (&Buffer, _)| {
        let mut bytes: Vec<u8> = stream.clone_dtoh(memory)?;
        stream.synchronize()?;
        Ok(bytes.split_off(skew(buffer)))
    };
    let buffers = result.and_then(|()| buffers.iter().zip(&memory).map(read).collect());
    Seen { buffers, panic, is_specialized: route != Route::General }
}
