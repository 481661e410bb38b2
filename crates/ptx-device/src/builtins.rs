//! What the backend's link defines for this crate, in `src/passes/builtins`, and the macros that
//! let code for the device compile on the host too.

#[cfg(target_os = "cuda")]
pub(crate) use ptx_abi::builtins::*;

/// The first expression on the device. On the host it is the second, or else a panic; the names in
/// brackets are those that only the device uses.
macro_rules! on_device {
    ([$($used:ident),*] $device:expr $(,)?) => {
        $crate::builtins::on_device!([$($used),*] $device, else $crate::builtins::unavailable())
    };
    ([$($used:ident),*] $device:expr, else $host:expr $(,)?) => {{
        #[cfg(target_os = "cuda")]
        let result = $device;
        #[cfg(not(target_os = "cuda"))]
        let result = {
            $(let _ = &$used;)*
            $host
        };
        result
    }};
}
pub(crate) use on_device;

/// Panics like `device_only`, but does not return `!`, which would make the caller's code unreachable.
#[cfg(not(target_os = "cuda"))]
#[track_caller]
pub(crate) fn unavailable<T>() -> T {
    crate::device_only()
}

/// One instruction whose result depends on its operands alone. They are `{1}`, `{2}` and so on.
#[cfg(target_os = "cuda")]
macro_rules! pure {
    ($text:expr, $out:ident $(, $class:ident $operand:expr)*) => {{
        let result;
        // SAFETY: the instruction only computes a number.
        unsafe {
            core::arch::asm!($text, lateout($out) result, $(in($class) $operand,)* options(pure, nomem, nostack));
        }
        result
    }};
}
#[cfg(target_os = "cuda")]
pub(crate) use pure;

/// `asm!` that the link knows as ours, by `LIBRARY_ASM`. Any other makes a kernel's panics trap.
#[cfg(target_os = "cuda")]
macro_rules! own_asm {
    ($($tokens:tt)*) => { core::arch::asm!("// ptx-device", $($tokens)*) };
}
#[cfg(target_os = "cuda")]
pub(crate) use own_asm;

/// Whether the architecture is at least `sm_{number}`. The link needs the number as a literal.
macro_rules! has_sm {
    ($number:literal) => {
        $crate::builtins::on_device!([] $crate::builtins::__ptx_has_sm($number))
    };
}
pub(crate) use has_sm;

/// Makes it an error for a kernel to get here on an architecture before `sm_{number}`.
macro_rules! needs_sm {
    ($number:literal, $operation:literal) => {
        #[cfg(target_os = "cuda")]
        {
            unsafe extern "C" {
                #[link_name = concat!("__ptx_needs_sm_", $number, "$", $operation)]
                safe fn needs();
            }
            needs();
        }
    };
}
pub(crate) use needs_sm;

/// Whether the link proves that every thread of the block gets here: none has exited or diverged.
#[inline(always)]
pub(crate) fn all_threads_arrive() -> bool {
    on_device!([] __ptx_all_threads_come())
}

/// Whether the pointer is into global memory.
#[inline(always)]
pub(crate) fn is_global<T>(pointer: *const T) -> bool {
    #[cfg(target_os = "cuda")]
    unsafe extern "llvm-intrinsic" {
        #[link_name = "llvm.nvvm.isspacep.global"]
        fn is_in_global_space(pointer: *const ()) -> bool;
    }
    // SAFETY: it only looks at the address.
    on_device!([pointer] unsafe { is_in_global_space(pointer.cast()) })
}

/// `__builtin_constant_p`: whether the optimizer knows the value. Both answers must lead to the same result.
#[inline(always)]
pub(crate) fn is_constant(value: usize) -> bool {
    on_device!([value] core::intrinsics::is_val_statically_known(value), else false)
}
