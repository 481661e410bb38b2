//! Writes a failure to the record that the host reads.
//!
//! Threads compete for a claim in device memory. The winner fills its part of the record, and sets
//! `done` with a release at system scope.
//!
//! A function named `__ptx_runtime_*` stays out of line until the backend has seen that its atomics are
//! not the user's.

use core::sync::atomic::{AtomicU32, Ordering};

use ptx_abi::builtins::__ptx_as_global;
use ptx_abi::launch::{Control, Hidden, Origin, Record, Text, marker};

use crate::builtins::is_global;
use crate::thread;

/// Casts a generic pointer to the global state space, so that its accesses are `ld.global` and `st.global`.
///
/// # Safety
///
/// It points to global memory, as all that come from the host do.
#[inline(always)]
pub(crate) unsafe fn global<T>(pointer: *const T) -> *mut T {
    // SAFETY: the caller answers for it.
    unsafe { __ptx_as_global(pointer.cast_mut().cast()).cast() }
}

/// # Safety
///
/// The launcher passed the address.
#[inline(always)]
pub(crate) unsafe fn control_at(address: u64) -> Option<*mut Control> {
    // SAFETY: the caller answers for it.
    if address == 0 { None } else { Some(unsafe { global(address as *const Control) }) }
}

/// # Safety
///
/// The launcher passed the control block.
#[inline(always)]
pub(crate) unsafe fn record_of(control: *mut Control) -> *mut Record {
    // SAFETY: the host wrote the address before the launch.
    unsafe { global((*control).record as *const Record) }
}

/// # Safety
///
/// The thread has claimed the part of the record that `origin` is in.
#[inline(always)]
pub(crate) unsafe fn write_origin(origin: *mut Origin, tag: u64) {
    // SAFETY: no other thread touches the part, and the host waits for `done`.
    unsafe {
        (*origin).tag = tag;
        (*origin).block = thread::block_registers().into();
        (*origin).thread = thread::in_block().into();
    }
}

/// # Safety
///
/// As for [`write_origin`], and the whole part is written.
#[inline(always)]
pub(crate) unsafe fn publish(origin: *mut Origin) {
    // SAFETY: both sides use this word only atomically.
    unsafe { AtomicU32::from_ptr(&raw mut (*origin).done) }.store(1, Ordering::Release);
}

#[inline(always)]
pub(crate) fn report_error<E>(launch: &Hidden, error: E) {
    // SAFETY: the launcher passed a control block or null. `E` fits, which its fingerprint checks.
    unsafe {
        if let Some(control) = control_at(launch.control)
            && claim_error(control)
        {
            let part = &raw mut (*record_of(control)).error;
            (&raw mut (*part).value).cast::<E>().write_unaligned(error);
            write_origin(&raw mut (*part).origin, launch.tag);
            publish(&raw mut (*part).origin);
        }
    }
}

#[inline(never)]
#[unsafe(export_name = "__ptx_runtime_claim_error")]
unsafe fn claim_error(control: *mut Control) -> bool {
    // SAFETY: the caller passes a control block, whose claims are only used atomically.
    unsafe { AtomicU32::from_ptr(&raw mut (*control).error_claim) }.swap(1, Ordering::Relaxed) == 0
}

/// Reports a call of a view's `own`, unless the host has yet to read an earlier one.
///
/// # Safety
///
/// Only one thread of a launch calls it.
#[cfg(debug_assertions)]
#[cold]
#[inline(never)]
#[unsafe(export_name = "__ptx_runtime_warn")]
pub(crate) unsafe fn report_unwritten_parts(location: &core::panic::Location<'_>) {
    use crate::builtins::{__ptx_get_control, __ptx_get_tag};
    // SAFETY: the launcher passed a control block or null. The host reads the part only while it is done.
    unsafe {
        let Some(control) = control_at(__ptx_get_control()) else { return };
        let part = &raw mut (*record_of(control)).warning;
        if AtomicU32::from_ptr(&raw mut (*part).origin.done).load(Ordering::Acquire) == 0 {
            ((*part).line, (*part).column) = (location.line(), location.column());
            set_text(&raw mut (*part).file, location.file().as_bytes());
            write_origin(&raw mut (*part).origin, __ptx_get_tag());
            publish(&raw mut (*part).origin);
        }
    }
}

/// Omits text that is not in global memory, where literals are, so that the handler adds no generic load to a kernel.
///
/// # Safety
///
/// The thread may write `text`.
#[inline(always)]
pub(crate) unsafe fn set_text<const CAPACITY: usize>(text: *mut Text<CAPACITY>, bytes: &[u8]) {
    // SAFETY: the caller answers for `text`, and the state space is checked.
    unsafe {
        if is_global(bytes.as_ptr()) {
            (*text).length = 0;
            append(text, core::slice::from_raw_parts(global(bytes.as_ptr()), bytes.len()));
        } else {
            ((*text).length, (*text).bytes[0]) = (bytes.len().min(1) as u64, marker::OMITTED);
        }
    }
}

/// # Safety
///
/// The thread may write `text`.
#[inline(always)]
pub(crate) unsafe fn append<const CAPACITY: usize>(text: *mut Text<CAPACITY>, bytes: &[u8]) {
    // SAFETY: the caller answers for `text`, and the count keeps the copy within it.
    unsafe {
        let used = (*text).length as usize;
        let count = bytes.len().min(CAPACITY.saturating_sub(used));
        (*text).length = used.saturating_add(bytes.len()) as u64;
        (&raw mut (*text).bytes)
            .cast::<u8>()
            .wrapping_add(used)
            .copy_from_nonoverlapping(bytes.as_ptr(), count);
    }
}
