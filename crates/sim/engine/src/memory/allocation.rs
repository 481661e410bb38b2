//! One allocation of global memory.

use std::alloc::{self, Layout};
use std::fmt;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryKind {
    Device,
    /// Page-locked host memory, which the device reaches at the same address.
    Pinned,
    /// Host memory that the program owns and has registered.
    Registered,
    Managed,
    /// A module's `.global` variable.
    Variable,
    /// A module's `.const` variable.
    Constant,
    /// From `malloc` on the device.
    Heap,
}

impl MemoryKind {
    pub fn is_on_host(self) -> bool {
        matches!(self, Self::Pinned | Self::Registered | Self::Managed)
    }
}

/// An allocation's address range and name, which are kept after it is freed to report a use after free.
#[derive(Clone)]
pub(crate) struct Extent {
    pub start: u64,
    pub size: u64,
    pub kind: MemoryKind,
    pub name: Option<Box<str>>,
}

impl fmt::Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.kind {
            MemoryKind::Device => "device allocation",
            MemoryKind::Pinned => "pinned host allocation",
            MemoryKind::Registered => "registered host memory",
            MemoryKind::Managed => "managed allocation",
            MemoryKind::Variable => "global variable",
            MemoryKind::Constant => "constant variable",
            MemoryKind::Heap => "heap allocation",
        };
        write!(f, "the {}-byte {kind} ", self.size)?;
        if let Some(name) = &self.name {
            write!(f, "`{:#}` ", rustc_demangle::demangle(name))?;
        }
        write!(f, "at {:#x}", self.start)
    }
}

/// Zeroed host memory.
pub(crate) struct Backing {
    pub start: NonNull<u8>,
    layout: Layout,
}

impl Backing {
    pub(crate) fn new(size: u64, align: usize) -> Option<Self> {
        let layout = Layout::from_size_align(usize::try_from(size.max(1)).ok()?, align).ok()?;
        // SAFETY: the size is not zero.
        NonNull::new(unsafe { alloc::alloc_zeroed(layout) }).map(|start| Self { start, layout })
    }
}

impl Drop for Backing {
    fn drop(&mut self) {
        // SAFETY: this is the pointer and the layout that `new` allocated.
        unsafe { alloc::dealloc(self.start.as_ptr(), self.layout) }
    }
}

/// A range of simulated addresses, and the host memory behind it. Both have the same alignment modulo 16.
/// Except in registered memory, the first and last word are allocated whole, for emulated byte atomics.
pub struct Allocation {
    pub(crate) extent: Extent,
    pub(crate) host: *mut u8,
    pub(super) owner: u64,
    pub(super) _backing: Option<Backing>,
    pub(crate) freed: AtomicBool,
    /// Shadow memory for the `uninit` check: a bit for each byte that has been written.
    pub(super) written: Option<Box<[AtomicU8]>>,
}

// SAFETY: `host` points to plain bytes that live as long as this value. Kernels reach them only by atomic
// operations; a host copy that races with a kernel is the simulated program's race, as it is on a GPU.
unsafe impl Send for Allocation {}
// SAFETY: as above.
unsafe impl Sync for Allocation {}

impl Allocation {
    pub fn start(&self) -> u64 {
        self.extent.start
    }

    pub fn size(&self) -> u64 {
        self.extent.size
    }

    pub fn kind(&self) -> MemoryKind {
        self.extent.kind
    }

    pub fn owner(&self) -> u64 {
        self.owner
    }

    /// The host pointer to the `length` bytes at `address`, if all are in this allocation.
    #[inline(always)]
    pub fn bytes(&self, address: u64, length: u64) -> Option<*mut u8> {
        let offset = address.wrapping_sub(self.extent.start);
        (offset <= self.extent.size && length <= self.extent.size - offset)
            .then(|| self.host.wrapping_add(offset as usize))
    }

    /// Copies `bytes` to `address`. Returns false if they do not fit.
    pub fn write(&self, address: u64, bytes: &[u8]) -> bool {
        let Some(host) = self.bytes(address, bytes.len() as u64) else { return false };
        // SAFETY: `bytes` checked the range.
        unsafe { std::ptr::copy(bytes.as_ptr(), host, bytes.len()) };
        self.mark_written(address, bytes.len() as u64);
        true
    }

    /// The shadow bytes that cover a range, each with the mask of the range's bits in it.
    fn written_bits(&self, address: u64, length: u64) -> impl Iterator<Item = (&AtomicU8, u8)> {
        let offset = |address: u64| address.saturating_sub(self.extent.start).min(self.extent.size);
        let (start, end) = (offset(address), offset(address + length));
        self.written.iter().flat_map(move |map| {
            (start / 8..end.div_ceil(8)).map(move |index| {
                let below = |limit: u64| ((1u16 << limit.saturating_sub(index * 8).min(8)) - 1) as u8;
                (&map[index as usize], below(end) & !below(start))
            })
        })
    }

    pub fn mark_written(&self, address: u64, length: u64) {
        for (byte, bits) in self.written_bits(address, length) {
            byte.fetch_or(bits, Relaxed);
        }
    }

    pub(crate) fn mark_unwritten(&self, address: u64) {
        for (byte, bits) in self.written_bits(address, 1) {
            byte.fetch_and(!bits, Relaxed);
        }
    }

    /// The mask of the uninitialized bytes among at most 32 at `address`. It is zero if writes are not
    /// tracked.
    pub(crate) fn unwritten_bytes(&self, address: u64, length: u64) -> u32 {
        let unwritten = |(byte, bits): (&AtomicU8, u8)| bits & !byte.load(Relaxed);
        if self.written_bits(address, length).all(|entry| unwritten(entry) == 0) {
            return 0;
        }
        let is_unwritten =
            |&byte: &u64| self.written_bits(address + byte, 1).any(|entry| unwritten(entry) != 0);
        (0..length).filter(is_unwritten).fold(0, |bytes, byte| bytes | 1 << byte)
    }

    /// Whether writes to it are tracked.
    pub fn tracks_writes(&self) -> bool {
        self.written.is_some()
    }
}
