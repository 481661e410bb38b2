//! The platform layer of the device's `std`, as `std::sys::cuda`. `src/std_source.rs` connects it.
#![allow(unreachable_pub, missing_docs, unsafe_op_in_unsafe_fn)]

mod printf;
pub use printf::print;

unsafe extern "Rust" {
    /// Nothing defines this, so the link refuses each kernel that reaches it.
    #[link_name = "__ptx_operating_system"]
    pub safe fn operating_system() -> !;
}

unsafe extern "llvm-intrinsic" {
    #[link_name = "llvm.nvvm.nanosleep"]
    fn nanosleep(nanoseconds: u32);
    #[link_name = "llvm.nvvm.read.ptx.sreg.globaltimer"]
    fn global_timer() -> u64;
}

/// The clock of `Instant`.
pub fn now() -> crate::time::Duration {
    // SAFETY: it only reads a register.
    crate::time::Duration::from_nanos(unsafe { global_timer() })
}

/// The text of a panic's payload. A call through `dyn Any` would make the link assume that the kernel may wait.
pub fn message<M: 'static>(payload: &M) -> &str {
    use crate::any::TypeId;
    let address = crate::ptr::from_ref(payload);
    // SAFETY: each cast is to the payload's own type.
    unsafe {
        match TypeId::of::<M>() {
            id if id == TypeId::of::<&str>() => *address.cast::<&str>(),
            id if id == TypeId::of::<String>() => &*address.cast::<String>(),
            _ => "Box<dyn Any>",
        }
    }
}

/// `System`, which is the heap of the default allocator too.
pub mod alloc {
    use crate::alloc::Layout;

    unsafe extern "C" {
        fn malloc(size: usize) -> *mut u8;
        fn free(block: *mut u8);
    }

    /// What CUDA's `malloc` aligns to. For more, the address to free is kept in the word below the block.
    const ALIGN: usize = 16;

    pub unsafe fn alloc(layout: Layout) -> *mut u8 {
        if layout.align() <= ALIGN {
            return malloc(layout.size());
        }
        let start = malloc(layout.size() + layout.align());
        if start.is_null() {
            return start;
        }
        let block = start.add(layout.align() - start.addr() % layout.align());
        block.cast::<*mut u8>().sub(1).write(start);
        block
    }

    pub unsafe fn dealloc(block: *mut u8, layout: Layout) {
        free(if layout.align() <= ALIGN { block } else { block.cast::<*mut u8>().sub(1).read() })
    }

    pub unsafe fn alloc_zeroed(layout: Layout) -> *mut u8 {
        let block = alloc(layout);
        if !block.is_null() {
            block.write_bytes(0, layout.size());
        }
        block
    }

    pub unsafe fn realloc(old: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let new = alloc(Layout::from_size_align_unchecked(size, layout.align()));
        if !new.is_null() {
            new.copy_from_nonoverlapping(old, size.min(layout.size()));
            dealloc(old, layout);
        }
        new
    }
}

/// `std`'s locks on a futex that polls. From sm_70 on every resident thread makes progress, so a holder does.
pub mod futex {
    use crate::sync::atomic::{AtomicU32, Ordering};
    use crate::time::Duration;

    pub type Futex = AtomicU32;
    pub type Primitive = u32;
    pub type SmallFutex = Futex;
    pub type SmallPrimitive = Primitive;

    /// False if the time ran out.
    pub fn futex_wait(futex: &Futex, expected: u32, timeout: Option<Duration>) -> bool {
        let deadline = timeout.and_then(|timeout| super::now().checked_add(timeout));
        let mut pause = 32;
        while futex.load(Ordering::Relaxed) == expected {
            if deadline.is_some_and(|deadline| super::now() >= deadline) {
                return false;
            }
            // SAFETY: it only suspends the thread.
            unsafe { super::nanosleep(pause) };
            pause = (pause * 2).min(4096);
        }
        true
    }

    /// False means that no waiter is known to have woken.
    pub fn futex_wake(_: &Futex) -> bool {
        false
    }

    pub fn futex_wake_all(_: &Futex) {}
}
