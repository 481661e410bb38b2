//! The entry point around a kernel's body.

use core::intrinsics::assume;
use core::marker::PhantomData;

pub use ptx_abi::builtins::{
    __ptx_set_barrier_flags, __ptx_set_control, __ptx_set_generator, __ptx_set_stack, __ptx_set_tag,
    __ptx_uses_generator, __ptx_uses_stack,
};
use ptx_abi::launch::{Control, Hidden};

pub use crate::barrier::Flags;
use crate::layout::Signature;
#[cfg(feature = "panic-handler")]
pub use crate::panic::check_stack;
use crate::random::Philox;
use crate::thread;

/// An entry's hidden parameter. The backend reads the kernel's [`Signature`] and its result's type from it.
#[rustc_diagnostic_item = "ptx_trailer"]
#[repr(transparent)]
pub struct Trailer<K, R>(pub Hidden, PhantomData<(K, R)>);

impl<K: Signature, R> Trailer<K, R> {
    /// Tells the optimizer what the launcher enforces.
    #[inline(always)]
    pub fn assume_shape(&self) {
        #[inline(always)]
        fn assume_axis(index: u32, size: u32, stated: u32) {
            // SAFETY: a launch of another shape is refused.
            unsafe {
                assume(size == stated);
                assume(if stated == 1 { index == 0 } else { index < stated });
            }
        }
        // Each test is a constant, so that a debug build has no branch for it either.
        if const { K::SHAPE[0] != 0 } {
            assume_axis(thread::in_block().x, thread::block_size().x, const { K::SHAPE[0] });
        }
        if const { K::SHAPE[0] != 0 || K::SHAPE[3] < 2 } {
            assume_axis(thread::in_block().y, thread::block_size().y, const { size_or_one(K::SHAPE[1]) });
        }
        if const { K::SHAPE[0] != 0 || K::SHAPE[3] < 3 } {
            assume_axis(thread::in_block().z, thread::block_size().z, const { size_or_one(K::SHAPE[2]) });
        }
        if const { K::SHAPE[3] < 2 } {
            assume_axis(thread::block_registers().y, thread::grid_size().y, 1);
        }
        if const { K::SHAPE[3] < 3 } {
            assume_axis(thread::block_registers().z, thread::grid_size().z, 1);
        }
    }
}

const fn size_or_one(stated: u32) -> u32 {
    if stated == 0 { 1 } else { stated }
}

/// The generator of a thread whose launch has this hidden parameter.
///
/// # Safety
///
/// The control block is valid, or null.
#[inline(always)]
pub unsafe fn generator_for(hidden: &Hidden) -> Philox {
    let control = hidden.control as *const Control;
    let replay = if control.is_null() {
        0
    } else {
        // SAFETY: the caller answers for the address, and the count changes only between launches.
        unsafe { crate::load::read_only(&raw const (*control).replays) }
    };
    Philox::of_thread(hidden.seed, hidden.stream, replay, thread::index())
}

/// Only this crate's panic handler reports an overflow.
#[cfg(not(feature = "panic-handler"))]
#[inline(always)]
pub fn check_stack(_: &str, _: u32) {}

/// What `__ptx_set_stack` takes.
///
/// # Safety
///
/// The control block is valid, or null.
#[inline(always)]
pub unsafe fn stack_for(hidden: &Hidden) -> u64 {
    // SAFETY: the caller answers for the address, and the budget changes only between launches.
    let budget =
        unsafe { crate::record::control_at(hidden.control).map_or(0, |control| (*control).stack_budget) };
    u64::from(budget) << 32 | u64::from(ptx_abi::builtins::__ptx_stack_pointer())
}

/// Declares an entry point. It is a macro of this crate so that the user's needs no unstable feature.
#[doc(hidden)]
#[macro_export]
#[allow_internal_unstable(abi_ptx)]
macro_rules! __entry {
    (
        $(#[$attribute:meta])*
        fn $name:ident[$($generics:tt)*]($([$($param:tt)*]: $ty:ty),*) -> $result:ty [$($bounds:tt)*] = $call:expr;
        signature = $signature:ty $(, symbol = $symbol:expr)?
    ) => {
        $(#[$attribute])*
        $(#[unsafe(export_name = $symbol)])?
        #[allow(improper_ctypes_definitions, improper_gpu_kernel_arg, deprecated, unused_mut, unused_unsafe)]
        pub unsafe extern "ptx-kernel" fn $name<$($generics)*>(
            $($($param)*: $ty,)*
            hidden: $crate::__private::Trailer<$signature, $result>,
        ) where $($bounds)* {
            let flags = $crate::__private::Flags::new(0);
            let mut generator;
            // SAFETY: the launcher has passed a valid control block, or zero.
            unsafe {
                $crate::__private::__ptx_set_control(hidden.0.control);
                $crate::__private::__ptx_set_tag(hidden.0.tag);
                $crate::__private::__ptx_set_barrier_flags((&raw const flags).cast());
                if $crate::__private::__ptx_uses_stack() {
                    $crate::__private::__ptx_set_stack($crate::__private::stack_for(&hidden.0));
                }
                if $crate::__private::__ptx_uses_generator() {
                    generator = $crate::__private::generator_for(&hidden.0);
                    $crate::__private::__ptx_set_generator((&raw mut generator).cast());
                }
            }
            $crate::__private::check_stack("", 0);
            hidden.assume_shape();
            // SAFETY: the launcher of an unsafe kernel is unsafe.
            let result = unsafe { $call };
            <$result as $crate::KernelResult>::deliver(result, &hidden.0);
        }
    };
}
