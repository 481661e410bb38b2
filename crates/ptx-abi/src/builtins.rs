//! The functions that `ptx-device` calls and only the link defines. They belong to one release.
//!
//! Each has a constant with its symbol for the backend, and on the device a declaration. Any other symbol that
//! starts with [`PREFIX`] is undefined.

pub const PREFIX: &str = "__ptx_";
/// Starts the names of the device library's own functions, for whose atomics no other thread waits.
pub const RUNTIME_PREFIX: &str = "__ptx_runtime_";
/// Reports a panic from its text, a string, three integers and its location.
pub const RUNTIME_PANIC: &str = "__ptx_runtime_panic";
/// Panics, at a file and a line, if the stack is nearly full. The link puts a call into each recursive function.
pub const RUNTIME_CHECK_STACK: &str = "__ptx_runtime_check_stack";
/// Starts the device library's own assembly, which waits only at the warp operations that it shows.
pub const LIBRARY_ASM: &str = "// ptx-device";
/// What the device's `std` calls in place of the operating system. Nothing defines it.
pub const OPERATING_SYSTEM: &str = "__ptx_operating_system";
/// Goes on as `80$cp.async`. The function does nothing, and exists from that architecture on.
pub const NEEDS_SM_PREFIX: &str = "__ptx_needs_sm_";
/// Goes on with a type. The arguments are an [`Operation`], an [`Ordering`] and a [`Scope`] as constants, then
/// the address and two operands. The result is the old value.
pub const ATOMIC_PREFIX: &str = "__ptx_atomic_";

macro_rules! builtins {
    ($($(#[$doc:meta])* $symbol:ident = $safety:ident fn $name:ident $parameters:tt $(-> $result:ty)?;)*) => {
        $($(#[$doc])* pub const $symbol: &str = stringify!($name);)*

        /// Every symbol but those that are made from a prefix.
        pub const SYMBOLS: &[&str] = &[$($symbol),*];

        #[cfg(target_os = "cuda")]
        unsafe extern "C" {
            $($(#[$doc])* pub $safety fn $name $parameters $(-> $result)?;)*
        }
    };
}

builtins! {
    /// Whether the architecture is at least `sm_{number}`.
    HAS_SM = safe fn __ptx_has_sm(number: u32) -> bool;
    /// Whether it is `sm_90a`.
    HAS_WGMMA = safe fn __ptx_has_wgmma() -> bool;
    /// Starts to add a product of 64 rows to `sums`. The first three are constants: a [`Factor`], and [`wgmma_flags`]
    /// last. The left factor is the four words at `held`, or else the descriptor `a`.
    WGMMA = unsafe fn __ptx_wgmma(factor: u32, columns: u32, flags: u32, sums: *mut u32, held: *const u32, a: u64, b: u64);
    /// Has a constant number of words in registers here, and hides their values.
    PIN = unsafe fn __ptx_pin(count: u32, words: *mut u32);
    /// Each call stands for its own variable in shared memory.
    NEW_SHARED = safe fn __ptx_new_shared(size: usize, align: usize) -> *mut u8;
    /// The memory whose size the launch gives. A kernel may reach only one call that is `exclusive`.
    DYNAMIC_SHARED = safe fn __ptx_dynamic_shared(exclusive: u32, align: u32) -> *mut u8;
    /// The offset in shared memory of a pointer to there.
    SHARED_ADDRESS = safe fn __ptx_shared_address(pointer: *const u8) -> u32;
    /// Each call stands for its own barrier, from 1 to 15.
    NEW_BARRIER = safe fn __ptx_new_barrier() -> u32;
    /// The barrier that all its callers share, which is 0.
    GENERAL_BARRIER = safe fn __ptx_general_barrier() -> u32;
    /// Waits at a barrier that one of those two has returned.
    BARRIER_SYNC = unsafe fn __ptx_barrier_sync(barrier: u32);
    /// Also counts the threads whose `vote` is not zero.
    BARRIER_COUNT = unsafe fn __ptx_barrier_count(barrier: u32, vote: u32) -> u32;
    /// False only if the lanes of a warp always wait at the same barrier. All barriers of a kernel get one answer.
    BARRIERS_MAY_DIFFER = safe fn __ptx_barriers_may_differ() -> bool;
    /// True only if every thread of the block makes this call, once.
    ALL_THREADS_COME = safe fn __ptx_all_threads_come() -> bool;
    /// Returns `value`, which is that [`Coordinate`] along this axis.
    COORDINATE = safe fn __ptx_coordinate(coordinate: u32, axis: u32, value: usize) -> usize;
    /// True only if `parts <= stride`, so that a grid-stride loop along this axis has one iteration at most.
    COVERS = safe fn __ptx_covers(axis: u32, parts: usize, stride: usize) -> bool;
    /// Asks for this many copies of the loop's body, or with 0 for all.
    UNROLL = safe fn __ptx_unroll(copies: u32);
    /// The option `--panics`.
    PANIC_DETAIL = safe fn __ptx_panic_detail() -> crate::launch::PanicDetail;
    /// Ends the calling thread.
    EXIT = safe fn __ptx_exit() -> !;
    /// Where the calling function's frame ends, in local memory.
    STACK_POINTER = safe fn __ptx_stack_pointer() -> u32;
    /// Returns its argument, which must point to global memory.
    AS_GLOBAL = unsafe fn __ptx_as_global(pointer: *mut u8) -> *mut u8;

    // Hidden state. A getter returns what the kernel's entry itself last gave to the setter, or zero.

    /// Where a failure is reported.
    SET_CONTROL = unsafe fn __ptx_set_control(control: u64);
    GET_CONTROL = safe fn __ptx_get_control() -> u64;
    /// Which launch it is reported for.
    SET_TAG = unsafe fn __ptx_set_tag(tag: u64);
    GET_TAG = safe fn __ptx_get_tag() -> u64;
    /// What the thread knows of its barriers.
    SET_BARRIER_FLAGS = unsafe fn __ptx_set_barrier_flags(flags: *const u8);
    GET_BARRIER_FLAGS = safe fn __ptx_get_barrier_flags() -> *const u8;
    /// The thread's random number generator.
    SET_GENERATOR = unsafe fn __ptx_set_generator(generator: *mut u8);
    GET_GENERATOR = safe fn __ptx_get_generator() -> *mut u8;
    /// In an entry, whether the kernel reaches that getter.
    USES_GENERATOR = unsafe fn __ptx_uses_generator() -> bool;
    /// An [`OnPanic`], which the link sets.
    SET_ON_PANIC = unsafe fn __ptx_set_on_panic(response: u32);
    GET_ON_PANIC = safe fn __ptx_get_on_panic() -> u32;
    /// The entry's stack pointer, and above it the bytes that calls may take. Zero of those means no limit.
    SET_STACK = unsafe fn __ptx_set_stack(stack: u64);
    GET_STACK = safe fn __ptx_get_stack() -> u64;
    USES_STACK = unsafe fn __ptx_uses_stack() -> bool;
}

/// A factor is transposed if its neighbours in memory are not along the inner dimension.
pub mod wgmma_flags {
    pub const A_IS_TRANSPOSED: u32 = 1;
    pub const B_IS_TRANSPOSED: u32 = 2;
    pub const A_IS_HELD: u32 = 4;
}

macro_rules! numbered {
    ($($(#[$doc:meta])* $name:ident { $($variant:ident),* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u32)]
        pub enum $name { $($variant),* }

        impl $name {
            pub fn from_number(number: u64) -> Option<Self> {
                [$(Self::$variant),*].into_iter().find(|&variant| variant as u64 == number)
            }
        }
    )*};
}

numbered! {
    /// `CompareExchange` takes the expected value, then the new one.
    Operation { Load, Store, CompareExchange, Swap, Add, And, Or, Xor, Min, Max, UnsignedMin, UnsignedMax, FloatAdd }
    /// `Unordered` is for a load that is made once, and synchronizes with nothing.
    Ordering { Relaxed, Acquire, Release, AcqRel, SeqCst, Unordered }
    Scope { Block, Device, System }
    Factor { F16, BF16, TF32, E4M3, E5M2, I8, U8 }
    /// What a panic does beside ending its thread: nothing, end those that wait for it, or end the launch.
    OnPanic { Exit, Stop, Trap }
    /// The results of the functions of `ptx_device::thread` with these names.
    Coordinate { Index, Count, Position, Extent, Block }
}
