//! Keeps the toolkit's stub from hiding the driver.
//!
//! cudarc opens `libcuda.so` before `libcuda.so.1`. The toolkit has a stub of the first name, for
//! linking only, and its folder is often on `LD_LIBRARY_PATH`. The dynamic loader looks among the
//! loaded libraries before it searches any folder. So we load an empty one whose `SONAME` is
//! `libcuda.so` and which depends on `libcuda.so.1`, where its symbols are then found.

use std::ffi::{CString, c_char, c_int, c_uint};
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::FromRawFd;

use ptx_system::driver::{Library, OpenError};

const MFD_CLOEXEC: c_uint = 1;

unsafe extern "C" {
    fn memfd_create(name: *const c_char, flags: c_uint) -> c_int;
}

/// If this fails, cudarc finds the stub, and the user hears that there is no driver.
pub(crate) fn bypass() {
    // SAFETY: this is the driver's name.
    if let Err(OpenError::Stub) = unsafe { Library::open(c"libcuda.so") } {
        _ = load_alias();
    }
}

fn load_alias() -> io::Result<()> {
    let mut own_header = [0; 64];
    File::open("/proc/self/exe")?.read_exact(&mut own_header)?;
    // SAFETY: the name is a C string.
    let descriptor = unsafe { memfd_create(c"libcuda.so".as_ptr(), MFD_CLOEXEC) };
    if descriptor < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the descriptor is new. It stays open, since the loader knows the library by its number.
    let mut file = std::mem::ManuallyDrop::new(unsafe { File::from_raw_fd(descriptor) });
    file.write_all(&alias(&own_header))?;
    let path = CString::new(format!("/proc/self/fd/{descriptor}"))?;
    // SAFETY: the library has no code, and depends on the driver.
    _ = unsafe { Library::open(&path) };
    Ok(())
}

/// A shared object with only a dynamic section, for the machine that this ELF header names.
fn alias(own_header: &[u8; 64]) -> Vec<u8> {
    const NAMES: &[u8] = b"\0libcuda.so\0libcuda.so.1\0";
    const DYNAMIC: u64 = 64 + 3 * 56;
    const SYMBOLS: u64 = DYNAMIC + 8 * 16;
    const HASH: u64 = SYMBOLS + 24;
    const STRINGS: u64 = HASH + 16;
    const END: u64 = STRINGS + NAMES.len() as u64;
    const READ_WRITE: u64 = 6 << 32;

    let machine = u64::from(u16::from_le_bytes([own_header[18], own_header[19]]));
    let segment = |kind: u64, start, end, align| {
        [kind | READ_WRITE, start, start, start, end - start, end - start, align]
    };
    let words: [&[u64]; 7] = [
        // After `e_ident`: ET_DYN, the machine and the version; three program headers; no sections.
        &[3 | machine << 16 | 1 << 32, 0, 64, 0, 64 << 32 | 56 << 48, 3],
        // PT_LOAD, PT_DYNAMIC, and PT_GNU_STACK, without which every stack would become executable.
        &segment(1, 0, END, 1 << 16),
        &segment(2, DYNAMIC, SYMBOLS, 8),
        &segment(0x6474_e551, 0, 0, 16),
        // DT_SONAME, DT_NEEDED, DT_HASH, DT_STRTAB, DT_SYMTAB, DT_STRSZ, DT_SYMENT and DT_NULL.
        &[14, 1, 1, 12, 4, HASH, 5, STRINGS, 6, SYMBOLS, 10, NAMES.len() as u64, 11, 24, 0, 0],
        // The null symbol, and a hash table with one empty bucket.
        &[0; 3],
        &[1 | 1 << 32, 0],
    ];
    let body = words.into_iter().flatten().flat_map(|word| word.to_le_bytes());
    own_header[..16].iter().copied().chain(body).chain(NAMES.iter().copied()).collect()
}
