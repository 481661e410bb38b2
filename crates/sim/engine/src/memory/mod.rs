//! Global memory: the allocations of the host, of modules and of kernels.

mod allocation;
pub(crate) mod layout;

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use rustc_hash::FxHashMap;

pub use self::allocation::{Allocation, MemoryKind};
use self::allocation::{Backing, Extent};

const REMEMBERED_FREES: usize = 1 << 16;

/// One address space for all contexts, as with CUDA's unified addressing.
pub struct AddressSpace {
    state: RwLock<State>,
    tracks_writes: bool,
    pub(crate) running_launches: AtomicUsize,
}

struct State {
    live: BTreeMap<u64, Arc<Allocation>>,
    freed: VecDeque<Extent>,
    unused_device: Range<u64>,
    unused_constants: Range<u64>,
    unused_code: Range<u64>,
    used: u64,
    heap_used: FxHashMap<u64, u64>,
}

/// What to allocate.
pub(crate) struct Request<'a> {
    pub kind: MemoryKind,
    pub size: u64,
    pub align: u64,
    /// The context that owns it.
    pub owner: u64,
    pub name: Option<&'a str>,
}

/// The heap bytes that `malloc(size)` consumes.
pub(crate) fn heap_cost(size: u64) -> u64 {
    size.max(1).next_multiple_of(16)
}

impl AddressSpace {
    pub const CAPACITY: u64 = 16 << 30;

    /// With `tracks_writes`, allocations remember which of their bytes have been written.
    pub fn new(tracks_writes: bool) -> Self {
        let state = State {
            live: BTreeMap::new(),
            freed: VecDeque::new(),
            unused_device: layout::DEVICE,
            // The start of the window is left for the poisoned address.
            unused_constants: layout::CONSTANTS.start + (1 << 32)..layout::CONSTANTS.end,
            unused_code: layout::CODE,
            used: 0,
            heap_used: FxHashMap::default(),
        };
        Self { state: RwLock::new(state), tracks_writes, running_launches: AtomicUsize::new(0) }
    }

    fn read(&self) -> RwLockReadGuard<'_, State> {
        self.state.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self) -> RwLockWriteGuard<'_, State> {
        self.state.write().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn used(&self) -> u64 {
        self.read().used
    }

    /// Allocates for the host, aligned as the driver aligns.
    pub fn allocate(&self, kind: MemoryKind, size: u64, owner: u64) -> Option<Arc<Allocation>> {
        let align = if kind == MemoryKind::Device { 256 } else { 4096 };
        self.place(Request { kind, size, align, owner, name: None })
    }

    pub(crate) fn place(&self, request: Request<'_>) -> Option<Arc<Allocation>> {
        self.write().place(request, self.tracks_writes)
    }

    pub(crate) fn allocate_on_heap(&self, size: u64, owner: u64, heap_bytes: u64) -> Option<Arc<Allocation>> {
        let mut state = self.write();
        let used = state.heap_used.get(&owner).copied().unwrap_or(0);
        if size > heap_bytes || used.saturating_add(heap_cost(size)) > heap_bytes {
            return None;
        }
        let request = Request { kind: MemoryKind::Heap, size, align: 16, owner, name: None };
        let allocation = state.place(request, self.tracks_writes)?;
        state.heap_used.insert(owner, used + heap_cost(size));
        Some(allocation)
    }

    /// Frees an allocation of `malloc`, and returns its size.
    pub(crate) fn free_on_heap(&self, address: u64) -> Option<u64> {
        let mut state = self.write();
        let size = state.live.get(&address).filter(|found| found.kind() == MemoryKind::Heap)?.size();
        state.remove(address);
        Some(size)
    }

    pub(crate) fn heap_used(&self, owner: u64) -> u64 {
        self.read().heap_used.get(&owner).copied().unwrap_or(0)
    }

    /// Registers the program's own memory, as `cuMemHostRegister` does. Fails if it overlaps an allocation.
    ///
    /// # Safety
    ///
    /// The bytes must stay valid until they are freed here and no launch runs.
    pub unsafe fn register(&self, host: *mut u8, size: u64, owner: u64) -> Option<Arc<Allocation>> {
        let (start, mut state) = (host as u64, self.write());
        let below_end = state.live.range(..start.checked_add(size)?).next_back();
        if below_end.is_some_and(|(_, other)| other.start() + other.size() > start) {
            return None;
        }
        let extent = Extent { start, size, kind: MemoryKind::Registered, name: None };
        Some(state.insert(Allocation {
            extent,
            host,
            owner,
            _backing: None,
            freed: false.into(),
            written: None,
        }))
    }

    /// Frees the allocation that starts at `address`, if it is of one of these kinds.
    pub fn free(&self, address: u64, kinds: &[MemoryKind]) -> bool {
        let mut state = self.write();
        let fits = state.live.get(&address).is_some_and(|allocation| kinds.contains(&allocation.kind()));
        if fits {
            state.remove(address);
        }
        fits
    }

    pub fn free_all_of(&self, owner: u64) {
        let mut state = self.write();
        let owned: Vec<_> = state.live.values().filter(|a| a.owner == owner).map(|a| a.start()).collect();
        owned.into_iter().for_each(|address| state.remove(address));
    }

    /// Frees an allocation, unless it has been freed already.
    pub(crate) fn release(&self, allocation: &Allocation) {
        let mut state = self.write();
        if !allocation.freed.load(Relaxed) {
            state.remove(allocation.start());
        }
    }

    /// The allocation that holds the byte at `address`.
    pub fn find(&self, address: u64) -> Option<Arc<Allocation>> {
        let state = self.read();
        let (_, allocation) = state.live.range(..=address).next_back()?;
        allocation.bytes(address, 1).map(|_| allocation.clone())
    }

    /// Reserves fresh addresses for `count` functions.
    pub(crate) fn reserve_code(&self, count: usize) -> Option<u64> {
        take(&mut self.write().unused_code, (count as u64 + 1) * layout::FUNCTION_STRIDE)
    }

    /// Describes an address by the nearest allocation, live or freed, for a report.
    pub(crate) fn describe(&self, address: u64) -> String {
        let state = self.read();
        let neighbours =
            state.live.range(..=address).next_back().into_iter().chain(state.live.range(address..).next());
        let live = neighbours.map(|(_, allocation)| (&allocation.extent, ""));
        let all = live.chain(state.freed.iter().rev().map(|extent| (extent, ", which has been freed")));
        let distance = |extent: &Extent| {
            extent
                .start
                .saturating_sub(address)
                .max((address.saturating_add(1)).saturating_sub(extent.start + extent.size))
        };
        let nearest = all.min_by_key(|(extent, _)| distance(extent));
        match nearest.filter(|(extent, _)| distance(extent) < 1 << layout::GAP_BITS) {
            Some((extent, fate)) => {
                format!("{} {extent}{fate}", relative_to(address, extent.start, extent.size))
            }
            None if address < 4096 => "a null pointer".into(),
            None if layout::CODE.contains(&address) => "the address of a function".into(),
            None if address < layout::SHARED.start => "in no allocation; it may be a host pointer".into(),
            None => "in no allocation".into(),
        }
    }
}

/// Words such as "4 bytes past the end of".
pub(crate) fn relative_to(address: u64, start: u64, size: u64) -> String {
    match address.wrapping_sub(start) {
        offset if (offset as i64) < 0 => format!("{} bytes before", offset.wrapping_neg()),
        offset if offset >= size => format!("{} bytes past the end of", offset - size),
        offset => format!("{offset} bytes into"),
    }
}

fn take(unused: &mut Range<u64>, length: u64) -> Option<u64> {
    let start = unused.start;
    unused.start = start.checked_add(length).filter(|&end| end <= unused.end)?;
    Some(start)
}

impl State {
    fn place(&mut self, request: Request<'_>, tracks_writes: bool) -> Option<Arc<Allocation>> {
        let Request { kind, size, align, owner, name } = request;
        if size > AddressSpace::CAPACITY - self.used {
            return None;
        }
        let (start, host, backing) = if kind.is_on_host() {
            let backing = Backing::new(size.next_multiple_of(16), usize::try_from(align.max(16)).ok()?)?;
            (backing.start.as_ptr() as u64, backing.start.as_ptr(), backing)
        } else {
            let gap = 1 << layout::GAP_BITS;
            let unused = if kind == MemoryKind::Constant {
                &mut self.unused_constants
            } else {
                &mut self.unused_device
            };
            let backing = Backing::new(size + 32, 16)?;
            let room = take(unused, (2 * size + 3 * align).next_multiple_of(gap) + gap)?;
            // It gets the alignment that was asked for and no more, so that code which needs more is caught.
            let start = room.next_multiple_of(2 * align) + align;
            (start, backing.start.as_ptr().wrapping_add(start as usize % 16), backing)
        };
        let is_tracked = tracks_writes && matches!(kind, MemoryKind::Device | MemoryKind::Heap);
        let written = is_tracked.then(|| (0..size.div_ceil(8)).map(|_| AtomicU8::new(0)).collect());
        let extent = Extent { start, size, kind, name: name.map(Box::from) };
        self.used += size;
        Some(self.insert(Allocation {
            extent,
            host,
            owner,
            _backing: Some(backing),
            freed: false.into(),
            written,
        }))
    }

    fn insert(&mut self, allocation: Allocation) -> Arc<Allocation> {
        let allocation = Arc::new(allocation);
        self.live.insert(allocation.start(), allocation.clone());
        allocation
    }

    fn remove(&mut self, address: u64) {
        let Some(allocation) = self.live.remove(&address) else { return };
        allocation.freed.store(true, Relaxed);
        if allocation.kind() != MemoryKind::Registered {
            self.used -= allocation.size();
        }
        if allocation.kind() == MemoryKind::Heap {
            self.heap_used.entry(allocation.owner).and_modify(|used| *used -= heap_cost(allocation.size()));
        }
        if self.freed.len() == REMEMBERED_FREES {
            self.freed.pop_front();
        }
        self.freed.push_back(allocation.extent.clone());
    }
}
