//! Asks the CUDA driver for its first device.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::{fmt, fs};

const OLDEST_ARCHITECTURE: u32 = 75;
const STUB_LIBRARY: c_int = 34;
const NO_DEVICE: c_int = 100;

/// The first device: a GPU that can run our kernels, or the simulator.
pub struct Found {
    pub name: String,
    /// 90 for `sm_90`.
    pub architecture: u32,
    /// The newest CUDA release that the driver supports, major and minor.
    pub cuda: (u32, u32),
}

/// Why there is none.
pub enum Missing {
    NoGpu(String),
    /// The machine has a GPU all the same.
    Unusable(String),
}

impl fmt::Display for Missing {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::NoGpu(reason) | Self::Unusable(reason)) = self;
        formatter.write_str(reason)
    }
}

impl Found {
    pub fn is_simulator(&self) -> bool {
        self.name.contains("ptx-sim")
    }
}

unsafe extern "C" {
    fn dlopen(name: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    fn dlclose(library: *mut c_void) -> c_int;
}

/// A shared library that stays loaded until the process ends.
pub struct Library(*mut c_void);

pub enum OpenError {
    NotFound,
    /// It is the toolkit's stub, which is only for linking. It has been unloaded again.
    Stub,
}

/// The status of a function of the driver, or `None` if it lacks that one.
macro_rules! call {
    ($library:expr, $name:expr, $($argument:expr => $type:ty),*) => {{
        let (library, name) = ($library.0, $name);
        // SAFETY: each use gives the signature from cuda.h, and pointers to live variables.
        unsafe {
            let function: Option<unsafe extern "C" fn($($type),*) -> c_int> =
                std::mem::transmute(dlsym(library, name.as_ptr()));
            function.map(|function| function($($argument),*))
        }
    }};
}

impl Library {
    /// Loads a CUDA driver with `dlopen`, and initializes it.
    ///
    /// # Safety
    ///
    /// `name` must be that of a CUDA driver or its stub, or of a library that has no code and depends on one.
    pub unsafe fn open(name: &CStr) -> Result<Self, OpenError> {
        const RTLD_LAZY: c_int = 1;
        // SAFETY: the name is a C string, and the driver is made to be loaded at run time.
        let library = Self(unsafe { dlopen(name.as_ptr(), RTLD_LAZY) });
        if library.0.is_null() {
            return Err(OpenError::NotFound);
        }
        if call!(library, c"cuInit", 0 => c_uint) != Some(STUB_LIBRARY) {
            return Ok(library);
        }
        // The stub's `SONAME` is `libcuda.so.1`, so while it is loaded it would answer to that name too.
        // SAFETY: no pointer into it is kept.
        unsafe { dlclose(library.0) };
        Err(OpenError::Stub)
    }

    fn describe(&self, status: c_int) -> String {
        let mut name = std::ptr::null();
        match call!(self, c"cuGetErrorName", status => c_int, &mut name => *mut *const c_char) {
            // SAFETY: the driver has given one of its own C strings.
            Some(0) if !name.is_null() => unsafe { CStr::from_ptr(name) }.to_string_lossy().into_owned(),
            _ => format!("error {status}"),
        }
    }
}

/// Whether the PCI bus has a display controller from NVIDIA, with a driver or without.
fn has_card() -> bool {
    fs::read_dir("/sys/bus/pci/devices").into_iter().flatten().flatten().any(|device| {
        let starts =
            |file, text| fs::read_to_string(device.path().join(file)).is_ok_and(|own| own.starts_with(text));
        starts("vendor", "0x10de") && starts("class", "0x03")
    })
}

pub fn first_device() -> Result<Found, Missing> {
    const COMPUTE_CAPABILITY_MAJOR: c_int = 75;
    const COMPUTE_CAPABILITY_MINOR: c_int = 76;

    let unseen = |reason: &str| {
        if has_card() { Missing::Unusable(reason.into()) } else { Missing::NoGpu(reason.into()) }
    };
    // This is cudarc's order, so it finds the driver that a program with `ptx-host` would use.
    let library = ([c"libcuda.so", c"libcuda.so.1"].into_iter())
        // SAFETY: both are the driver's names.
        .find_map(|name| unsafe { Library::open(name) }.ok())
        .ok_or_else(|| unseen("there is no NVIDIA driver"))?;
    macro_rules! check {
        ($name:literal, $($arguments:tt)*) => {
            let failure = match call!(library, $name, $($arguments)*) {
                Some(0) => None,
                Some(NO_DEVICE) => return Err(unseen("the NVIDIA driver sees no GPU")),
                Some(status) => Some(format!("fails with {}", library.describe(status))),
                None => Some("is missing".to_owned()),
            };
            if let Some(failure) = failure {
                return Err(Missing::Unusable(format!("the NVIDIA driver's {} {failure}", $name.to_string_lossy())));
            }
        };
    }
    let (mut version, mut device, mut major, mut minor, mut name) = (0, 0, 0, 0, [0u8; 256]);
    check!(c"cuInit", 0 => c_uint);
    check!(c"cuDriverGetVersion", &mut version => *mut c_uint);
    check!(c"cuDeviceGet", &mut device => *mut c_int, 0 => c_int);
    check!(c"cuDeviceGetName", name.as_mut_ptr() => *mut u8, 255 => c_int, device => c_int);
    check!(c"cuDeviceGetAttribute", &mut major => *mut c_uint, COMPUTE_CAPABILITY_MAJOR => c_int, device => c_int);
    check!(c"cuDeviceGetAttribute", &mut minor => *mut c_uint, COMPUTE_CAPABILITY_MINOR => c_int, device => c_int);

    let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned();
    let architecture = major * 10 + minor;
    if architecture < OLDEST_ARCHITECTURE {
        let reason = format!("{name} is sm_{architecture}, and sm_{OLDEST_ARCHITECTURE} or later is needed");
        return Err(Missing::Unusable(reason));
    }
    Ok(Found { name, architecture, cuda: (version / 1000, version % 1000 / 10) })
}
