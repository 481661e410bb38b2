//! Lets the backend join the accesses to neighbouring elements, which it does under a test of their buffer's address.

#[inline(always)]
pub(crate) fn is_aligned(address: usize) -> bool {
    address.is_multiple_of(16)
}

/// Follows wide accesses, so that LLVM does not share the last of them with a path that has narrow ones.
#[inline(always)]
pub(crate) fn end() {
    core::sync::atomic::compiler_fence(core::sync::atomic::Ordering::SeqCst);
}
