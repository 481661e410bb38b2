//! `cudaError_t`, and each thread's last one.

use std::cell::Cell;
use std::ffi::{CStr, CString};
use std::sync::LazyLock;

/// A result other than `cudaSuccess`. The driver's results have the same numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Error(u32);

pub(crate) type Result<T = ()> = std::result::Result<T, Error>;

thread_local! {
    pub(crate) static LAST_ERROR: Cell<u32> = const { Cell::new(0) };
}

impl Error {
    pub(crate) fn check(code: u32) -> Result {
        if code == 0 { Ok(()) } else { Err(Self(code)) }
    }
}

/// `Ok` if `condition` holds.
pub(crate) fn ensure(condition: bool, error: Error) -> Result {
    if condition { Ok(()) } else { Err(error) }
}

/// Runs `call`, and returns its code, which is also kept for `cudaGetLastError`.
pub(crate) fn report(call: impl FnOnce() -> Result) -> u32 {
    let Err(error) = call() else { return 0 };
    // `cudaErrorNotReady` answers a query, and is not recorded as a failure.
    if error != Error::NotReady {
        LAST_ERROR.set(error.0);
    }
    error.0
}

/// The texts of `cudaGetErrorName` and `cudaGetErrorString`.
pub(crate) fn texts(code: u32) -> [&'static CStr; 2] {
    static TEXTS: LazyLock<Vec<(u32, [CString; 2])>> = LazyLock::new(|| {
        let texts = |name: &str| {
            let spaced = |c: char| c.is_uppercase().then_some(' ').into_iter().chain(c.to_lowercase());
            let words: String = name.chars().flat_map(spaced).skip(1).collect();
            [format!("cudaError{name}"), words].map(|text| CString::new(text).unwrap_or_default())
        };
        let success = (0, [c"cudaSuccess".into(), c"no error".into()]);
        NAMES.iter().map(|&(code, name)| (code, texts(name))).chain([success]).collect()
    });
    match TEXTS.iter().find(|entry| entry.0 == code) {
        Some((_, texts)) => texts.each_ref().map(CString::as_c_str),
        None => [c"unrecognized error code"; 2],
    }
}

macro_rules! errors {
    ($($name:ident = $code:literal,)*) => {
        #[expect(dead_code, non_upper_case_globals, reason = "NVIDIA's names, and most come from the driver")]
        impl Error {
            $(pub(crate) const $name: Self = Self($code);)*
        }

        const NAMES: &[(u32, &str)] = &[$(($code, stringify!($name))),*];
    };
}

errors! {
    InvalidValue = 1,
    MemoryAllocation = 2,
    InitializationError = 3,
    CudartUnloading = 4,
    InvalidConfiguration = 9,
    InvalidPitchValue = 12,
    InvalidSymbol = 13,
    InvalidMemcpyDirection = 21,
    StubLibrary = 34,
    InsufficientDriver = 35,
    MissingConfiguration = 52,
    InvalidDeviceFunction = 98,
    NoDevice = 100,
    InvalidDevice = 101,
    InvalidKernelImage = 200,
    DeviceUninitialized = 201,
    NoKernelImageForDevice = 209,
    UnsupportedLimit = 215,
    PeerAccessUnsupported = 217,
    InvalidPtx = 218,
    UnsupportedPtxVersion = 222,
    UnsupportedExecAffinity = 224,
    FileNotFound = 301,
    InvalidResourceHandle = 400,
    IllegalState = 401,
    SymbolNotFound = 500,
    NotReady = 600,
    IllegalAddress = 700,
    LaunchOutOfResources = 701,
    LaunchTimeout = 702,
    ContextIsDestroyed = 709,
    Assert = 710,
    HostMemoryAlreadyRegistered = 712,
    HostMemoryNotRegistered = 713,
    HardwareStackError = 714,
    IllegalInstruction = 715,
    MisalignedAddress = 716,
    InvalidAddressSpace = 717,
    InvalidPc = 718,
    LaunchFailure = 719,
    CooperativeLaunchTooLarge = 720,
    NotPermitted = 800,
    NotSupported = 801,
    StreamCaptureUnsupported = 900,
    StreamCaptureInvalidated = 901,
    StreamCaptureMerge = 902,
    StreamCaptureUnmatched = 903,
    StreamCaptureUnjoined = 904,
    StreamCaptureIsolation = 905,
    StreamCaptureImplicit = 906,
    CapturedEvent = 907,
    StreamCaptureWrongThread = 908,
    Unknown = 999,
}
