//! `CUresult`.

use std::ffi::{CStr, CString};
use std::fmt::Display;
use std::io::Write;
use std::sync::LazyLock;

use ptx_sim_engine::{FaultKind, LoadErrorKind};

/// A result other than `CUDA_SUCCESS`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Error(pub u32);

pub(crate) type Result<T = ()> = std::result::Result<T, Error>;

/// Writes a line to standard error, ignoring a failure.
pub(crate) fn log(message: impl Display) {
    _ = std::io::stderr().write_all(format!("ptx-sim: {message}\n").as_bytes());
}

/// `Ok` if `condition` holds.
pub(crate) fn ensure(condition: bool, error: Error) -> Result {
    if condition { Ok(()) } else { Err(error) }
}

impl Error {
    /// Prints the reason for this error, which its code alone does not tell.
    pub(crate) fn because(self, reason: impl Display) -> Self {
        log(reason);
        self
    }
}

/// The texts of `cuGetErrorName` and `cuGetErrorString`.
pub(crate) fn texts(code: u32) -> Option<[&'static CStr; 2]> {
    static TEXTS: LazyLock<Vec<(u32, [CString; 2])>> = LazyLock::new(|| {
        let errors = NAMES.iter().map(|(code, name)| {
            (*code, [format!("CUDA_ERROR_{name}"), name.replace('_', " ").to_lowercase()])
        });
        let all = errors.chain([(0, ["CUDA_SUCCESS".into(), "no error".into()])]);
        all.map(|(code, texts)| (code, texts.map(|text| CString::new(text).unwrap_or_default()))).collect()
    });
    TEXTS.iter().find(|entry| entry.0 == code).map(|(_, texts)| texts.each_ref().map(CString::as_c_str))
}

impl From<LoadErrorKind> for Error {
    fn from(kind: LoadErrorKind) -> Self {
        match kind {
            LoadErrorKind::InvalidPtx => Self::INVALID_PTX,
            LoadErrorKind::UnsupportedVersion => Self::UNSUPPORTED_PTX_VERSION,
            LoadErrorKind::InvalidImage => Self::INVALID_IMAGE,
            LoadErrorKind::NoPtx => Self::NO_BINARY_FOR_GPU,
            LoadErrorKind::OutOfMemory => Self::OUT_OF_MEMORY,
        }
    }
}

impl From<FaultKind> for Error {
    fn from(kind: FaultKind) -> Self {
        match kind {
            FaultKind::IllegalAddress | FaultKind::InvalidFree => Self::ILLEGAL_ADDRESS,
            FaultKind::MisalignedAddress => Self::MISALIGNED_ADDRESS,
            FaultKind::InvalidAddressSpace => Self::INVALID_ADDRESS_SPACE,
            FaultKind::InvalidTarget => Self::INVALID_PC,
            FaultKind::IllegalInstruction | FaultKind::WarpMask => Self::ILLEGAL_INSTRUCTION,
            FaultKind::StackOverflow => Self::HARDWARE_STACK_ERROR,
            FaultKind::Assertion => Self::ASSERT,
            FaultKind::StepLimit => Self::LAUNCH_TIMEOUT,
            FaultKind::SimulatorLimit => Self::LAUNCH_OUT_OF_RESOURCES,
            FaultKind::SimulatorBug => Self::UNKNOWN,
            FaultKind::Trap
            | FaultKind::BarrierDivergence
            | FaultKind::Deadlock
            | FaultKind::Race
            | FaultKind::Unawaited
            | FaultKind::NonCoherentRead
            | FaultKind::UninitializedRead => Self::LAUNCH_FAILED,
        }
    }
}

macro_rules! errors {
    ($($name:ident = $code:literal,)*) => {
        #[expect(dead_code, reason = "`cuGetErrorName` knows more results than the simulator gives")]
        impl Error {
            $(pub(crate) const $name: Self = Self($code);)*
        }

        const NAMES: &[(u32, &str)] = &[$(($code, stringify!($name))),*];
    };
}

errors! {
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    NOT_INITIALIZED = 3,
    DEINITIALIZED = 4,
    PROFILER_DISABLED = 5,
    PROFILER_NOT_INITIALIZED = 6,
    PROFILER_ALREADY_STARTED = 7,
    PROFILER_ALREADY_STOPPED = 8,
    STUB_LIBRARY = 34,
    CALL_REQUIRES_NEWER_DRIVER = 36,
    DEVICE_UNAVAILABLE = 46,
    NO_DEVICE = 100,
    INVALID_DEVICE = 101,
    DEVICE_NOT_LICENSED = 102,
    INVALID_IMAGE = 200,
    INVALID_CONTEXT = 201,
    CONTEXT_ALREADY_CURRENT = 202,
    MAP_FAILED = 205,
    UNMAP_FAILED = 206,
    ARRAY_IS_MAPPED = 207,
    ALREADY_MAPPED = 208,
    NO_BINARY_FOR_GPU = 209,
    ALREADY_ACQUIRED = 210,
    NOT_MAPPED = 211,
    NOT_MAPPED_AS_ARRAY = 212,
    NOT_MAPPED_AS_POINTER = 213,
    ECC_UNCORRECTABLE = 214,
    UNSUPPORTED_LIMIT = 215,
    CONTEXT_ALREADY_IN_USE = 216,
    PEER_ACCESS_UNSUPPORTED = 217,
    INVALID_PTX = 218,
    INVALID_GRAPHICS_CONTEXT = 219,
    NVLINK_UNCORRECTABLE = 220,
    JIT_COMPILER_NOT_FOUND = 221,
    UNSUPPORTED_PTX_VERSION = 222,
    JIT_COMPILATION_DISABLED = 223,
    UNSUPPORTED_EXEC_AFFINITY = 224,
    UNSUPPORTED_DEVSIDE_SYNC = 225,
    CONTAINED = 226,
    INVALID_SOURCE = 300,
    FILE_NOT_FOUND = 301,
    SHARED_OBJECT_SYMBOL_NOT_FOUND = 302,
    SHARED_OBJECT_INIT_FAILED = 303,
    OPERATING_SYSTEM = 304,
    INVALID_HANDLE = 400,
    ILLEGAL_STATE = 401,
    LOSSY_QUERY = 402,
    NOT_FOUND = 500,
    NOT_READY = 600,
    ILLEGAL_ADDRESS = 700,
    LAUNCH_OUT_OF_RESOURCES = 701,
    LAUNCH_TIMEOUT = 702,
    LAUNCH_INCOMPATIBLE_TEXTURING = 703,
    PEER_ACCESS_ALREADY_ENABLED = 704,
    PEER_ACCESS_NOT_ENABLED = 705,
    PRIMARY_CONTEXT_ACTIVE = 708,
    CONTEXT_IS_DESTROYED = 709,
    ASSERT = 710,
    TOO_MANY_PEERS = 711,
    HOST_MEMORY_ALREADY_REGISTERED = 712,
    HOST_MEMORY_NOT_REGISTERED = 713,
    HARDWARE_STACK_ERROR = 714,
    ILLEGAL_INSTRUCTION = 715,
    MISALIGNED_ADDRESS = 716,
    INVALID_ADDRESS_SPACE = 717,
    INVALID_PC = 718,
    LAUNCH_FAILED = 719,
    COOPERATIVE_LAUNCH_TOO_LARGE = 720,
    TENSOR_MEMORY_LEAK = 721,
    NOT_PERMITTED = 800,
    NOT_SUPPORTED = 801,
    SYSTEM_NOT_READY = 802,
    SYSTEM_DRIVER_MISMATCH = 803,
    COMPAT_NOT_SUPPORTED_ON_DEVICE = 804,
    MPS_CONNECTION_FAILED = 805,
    MPS_RPC_FAILURE = 806,
    MPS_SERVER_NOT_READY = 807,
    MPS_MAX_CLIENTS_REACHED = 808,
    MPS_MAX_CONNECTIONS_REACHED = 809,
    MPS_CLIENT_TERMINATED = 810,
    CDP_NOT_SUPPORTED = 811,
    CDP_VERSION_MISMATCH = 812,
    STREAM_CAPTURE_UNSUPPORTED = 900,
    STREAM_CAPTURE_INVALIDATED = 901,
    STREAM_CAPTURE_MERGE = 902,
    STREAM_CAPTURE_UNMATCHED = 903,
    STREAM_CAPTURE_UNJOINED = 904,
    STREAM_CAPTURE_ISOLATION = 905,
    STREAM_CAPTURE_IMPLICIT = 906,
    CAPTURED_EVENT = 907,
    STREAM_CAPTURE_WRONG_THREAD = 908,
    TIMEOUT = 909,
    GRAPH_EXEC_UPDATE_FAILURE = 910,
    EXTERNAL_DEVICE = 911,
    INVALID_CLUSTER_SIZE = 912,
    FUNCTION_NOT_LOADED = 913,
    INVALID_RESOURCE_TYPE = 914,
    INVALID_RESOURCE_CONFIGURATION = 915,
    KEY_ROTATION = 916,
    UNKNOWN = 999,
}
