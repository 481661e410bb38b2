//! The panic handler, which reports the launch's first panic to the host.
//!
//! A panic then ends its thread. If others may wait for that one, it has them stop too, or traps. It does neither
//! before the record is written, since that could end the thread that writes it.

use core::arch::nvptx::trap;
use core::fmt::{self, Write};
use core::panic::{Location, PanicInfo};
use core::sync::atomic::{AtomicU32, AtomicU64, Ordering, fence};

use ptx_abi::launch::{Control, PanicDetail, PanicRecord};

use crate::builtins::*;
use crate::record::{append, control_at, global, publish, record_of, set_text, write_origin};
use crate::thread;

#[panic_handler]
fn panic(info: &PanicInfo<'_>) -> ! {
    let location = info.location().unwrap_or(Location::caller());
    match __ptx_panic_detail() {
        // SAFETY: it only stops the launch.
        PanicDetail::Trap => unsafe { trap() },
        PanicDetail::Brief => {
            let text = info.message().as_str().unwrap_or("(a debug build would show the message)");
            report_brief(text.as_bytes(), &[], 0, 0, 0, location)
        }
        PanicDetail::Full => report_full(info, location),
    }
}

/// The backend also calls this itself, in place of a `panic!` that has arguments.
#[cold]
#[inline(never)]
#[unsafe(export_name = "__ptx_runtime_panic")]
fn report_brief(text: &[u8], detail: &[u8], a: u64, b: u64, c: u64, location: &Location<'_>) -> ! {
    // Nothing here can panic again, so the claim need not say whose it is.
    report(None, |record| {
        // SAFETY: `report` lends the record.
        unsafe {
            (*record).operands[0] = a;
            (*record).operands[1] = b;
            (*record).operands[2] = c;
            set_text(&raw mut (*record).message, text);
            set_text(&raw mut (*record).detail, detail);
            set_location(record, location);
        }
    })
}

#[cold]
#[inline(never)]
#[unsafe(export_name = "__ptx_runtime_panic_formatted")]
fn report_full(info: &PanicInfo<'_>, location: &Location<'_>) -> ! {
    struct Message(*mut PanicRecord);

    impl Write for Message {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            // SAFETY: `report` lends the record.
            unsafe { append(&raw mut (*self.0).message, text.as_bytes()) };
            Ok(())
        }
    }

    report(Some(thread::index() as u64 + 1), |record| {
        // SAFETY: `report` lends the record.
        unsafe {
            set_location(record, location);
            (*record).message.length = 0;
        }
        // A message whose formatting fails stands as far as it got.
        let _ = write!(Message(record), "{}", info.message());
    })
}

/// The link moves the entry's call of this into each function that may recurse.
#[inline(never)]
#[unsafe(export_name = "__ptx_runtime_check_stack")]
pub fn check_stack(file: &str, line: u32) {
    let stack = __ptx_get_stack();
    let (top, budget) = (stack as u32, (stack >> 32) as u32);
    if budget != 0 && top.abs_diff(__ptx_stack_pointer()) > budget {
        report_overflow(file, line)
    }
}

#[cold]
#[inline(never)]
#[unsafe(export_name = "__ptx_runtime_overflow")]
fn report_overflow(file: &str, line: u32) -> ! {
    const MESSAGE: &str = "recursion has used up the stack; give it more with `Device::set_stack_size`";
    if __ptx_panic_detail() == PanicDetail::Trap {
        // SAFETY: it only stops the launch.
        unsafe { trap() }
    }
    // This thread may be formatting a panic.
    report(Some(thread::index() as u64 + 1), |record| {
        // SAFETY: `report` lends the record.
        unsafe {
            ((*record).line, (*record).column) = (line, 0);
            set_text(&raw mut (*record).file, file.as_bytes());
            set_text(&raw mut (*record).message, MESSAGE.as_bytes());
        }
    })
}

/// `me` is a nonzero id of the thread if `write` may itself panic, so that a nested panic can be recognized.
///
/// Every register that is live here counts against the kernel's occupancy, so values are stored early.
#[inline(always)]
fn report(me: Option<u64>, write: impl FnOnce(*mut PanicRecord)) -> ! {
    let response = __ptx_get_on_panic();
    // SAFETY: the launcher passed a control block or null, and only the claim's holder writes the record.
    unsafe {
        let Some(control) = control_at(__ptx_get_control()) else { trap() };
        let claim = AtomicU64::from_ptr(&raw mut (*control).panic_claim);
        let (Ok(holder) | Err(holder)) =
            claim.compare_exchange(0, me.unwrap_or(1), Ordering::Relaxed, Ordering::Relaxed);
        // The holder is this thread if formatting its message has panicked. The first panic then stands.
        if holder == 0 || Some(holder) == me {
            let record = &raw mut (*record_of(control)).panic;
            if holder == 0 {
                write_origin(&raw mut (*record).origin, __ptx_get_tag());
                (*record).trapped = 0;
                write(record);
            }
            publish(&raw mut (*record).origin);
            claim.store(Control::WRITTEN, Ordering::Release);
        }
        if response != OnPanic::Exit as u32 {
            while claim.load(Ordering::Acquire) != Control::WRITTEN {}
        }
        if response == OnPanic::Stop as u32 {
            AtomicU32::from_ptr(&raw mut (*control).stopping).store(1, Ordering::Relaxed);
            fence(Ordering::SeqCst);
        } else if response == OnPanic::Trap as u32 {
            // Also if the record is of an earlier launch, so that the host looks at it after the trap.
            AtomicU32::from_ptr(&raw mut (*record_of(control)).panic.trapped).store(1, Ordering::Relaxed);
            fence(Ordering::SeqCst);
            trap()
        }
    }
    __ptx_exit()
}

/// # Safety
///
/// The thread may write `record`.
#[inline(always)]
unsafe fn set_location(record: *mut PanicRecord, location: &Location<'_>) {
    // SAFETY: the caller answers for the record, and a location is one of rustc's constants.
    unsafe {
        let location = &*global(location);
        ((*record).line, (*record).column) = (location.line(), location.column());
        set_text(&raw mut (*record).file, location.file().as_bytes());
    }
}
