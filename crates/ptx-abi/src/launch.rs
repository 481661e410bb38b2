//! What a `#[kernel]` gets beside its arguments, and the record in which it reports a failure.
//!
//! A module and its launcher are built together, so these layouts belong to one release.

/// The last parameter of a `#[kernel]`. It may be all zeros: a panic then traps, and an `Err` is lost.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Hidden {
    /// The device address of a [`Control`].
    pub control: u64,
    /// The launcher's name for this launch, which a failure carries back.
    pub tag: u64,
    /// The seed of the random numbers.
    pub seed: u64,
    /// Which of the seed's streams this launch draws from.
    pub stream: u64,
}

/// State in device memory, where atomics work whatever the bus. Launches that may overlap need one each.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Control {
    /// The device address of a [`Record`] in mapped host memory, which outlives a trap.
    pub record: u64,
    /// Zero, then the number of the thread that writes the record's panic, then [`Control::WRITTEN`].
    pub panic_claim: u64,
    /// Zero until a thread has claimed the record's error.
    pub error_claim: u32,
    /// Not zero once a thread that others may wait for has panicked. Those then exit too.
    #[doc(hidden)]
    pub stopping: u32,
    /// The counter of grid-wide barriers, which a panic may leave at any value.
    pub grid_barrier: u32,
    /// How often the graph that holds the launch has run before.
    pub replays: u32,
    /// The bytes of stack that recursion may take before it is a panic, or zero for no check.
    #[doc(hidden)]
    pub stack_budget: u32,
}

impl Control {
    pub const WRITTEN: u64 = u64::MAX;

    /// The offset and the length of the bytes to clear once a failure has been read.
    pub const CLAIMS: (usize, usize) = (core::mem::offset_of!(Self, panic_claim), 20);
}

/// The first panic and the first `Err`. They are apart so that an `Err` cannot hide a panic.
#[repr(C)]
pub struct Record {
    pub panic: PanicRecord,
    pub error: ErrorRecord,
    #[doc(hidden)]
    pub warning: WarningRecord,
}

/// Who wrote a part of a [`Record`].
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Origin {
    /// Not zero once the whole part is written.
    pub done: u32,
    pub block: [u32; 3],
    pub thread: [u32; 3],
    /// [`Hidden::tag`].
    pub tag: u64,
}

#[repr(C)]
pub struct PanicRecord {
    pub origin: Origin,
    pub line: u32,
    pub column: u32,
    /// Not zero if this or a later panic went on to trap.
    pub trapped: u32,
    pub operands: [u64; marker::OPERANDS],
    pub file: Text<512>,
    /// UTF-8, with [markers](marker) for what the device has not formatted.
    pub message: Text<2048>,
    pub detail: Text<512>,
}

/// In a debug build, a call of a view's `own` that leaves parts to no thread. A launcher may ignore it.
#[doc(hidden)]
#[repr(C)]
pub struct WarningRecord {
    pub origin: Origin,
    pub line: u32,
    pub column: u32,
    pub file: Text<512>,
}

/// Text that may have been cut short.
#[repr(C)]
pub struct Text<const CAPACITY: usize> {
    /// The length before it was cut.
    pub length: u64,
    pub bytes: [u8; CAPACITY],
}

#[repr(C)]
pub struct ErrorRecord {
    pub origin: Origin,
    /// The kernel's `E`, which need not be aligned.
    pub value: [u8; ErrorRecord::CAPACITY],
}

impl ErrorRecord {
    pub const CAPACITY: usize = 256;
}

/// Bytes that UTF-8 never uses, which stand for the parts of a message that the host fills in.
pub mod marker {
    pub const OPERANDS: usize = 3;
    /// Plus its index, an operand as a `u64`.
    pub const UNSIGNED: u8 = 0xf8;
    /// Plus its index, an operand as an `i64`.
    pub const SIGNED: u8 = 0xfb;
    /// The record's `detail`.
    pub const DETAIL: u8 = 0xfe;
    /// A value that only a debug build would format.
    pub const OMITTED: u8 = 0xff;
}

/// How much of a panic reaches the host: the backend's option `--panics`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum PanicDetail {
    Trap,
    Brief,
    Full,
}

/// Each word of a parameter that is `None`. As an address it is aligned and not null, and as a length it passes the
/// facts of a specialized entry.
#[doc(hidden)]
pub const ABSENT: u64 = 0x7fff_ff00;
