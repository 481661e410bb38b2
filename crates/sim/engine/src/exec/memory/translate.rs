//! Address translation: turns a simulated address into a host pointer, or into a fault.
//!
//! Every access of a kernel passes through here. A [generic address] is resolved to a state space by its
//! window, and the access is checked for bounds, alignment, permission and use after free. The fast path hits
//! the worker's cache of allocations. The slow path fills that cache, and excuses two overruns that compilers
//! make on purpose: the dead bytes of a widened load, and the rest of the word around an emulated byte
//! atomic.
//!
//! A thread's stack is checked as one object, so an overrun from one local variable into another is missed.
//!
//! [generic address]: https://docs.nvidia.com/cuda/parallel-thread-execution/#generic-addressing

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use crate::check::dataflow::used_bytes;
use crate::exec::executor::Executor;
use crate::fault::{FaultKind, Report, Result};
use crate::ir::{Access, Op, Operand};
use crate::lanes::Registers;
use crate::memory::layout::{self, NEAR_POISON, SHARED_WINDOW_BITS, STACK_START};
use crate::memory::{MemoryKind, relative_to};
use crate::syntax::Space;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum AccessKind {
    Read,
    Write,
    ReadModifyWrite,
}

impl AccessKind {
    pub(crate) fn verb(self) -> &'static str {
        match self {
            Self::Read => "reads",
            Self::Write => "writes",
            Self::ReadModifyWrite => "atomically updates",
        }
    }
}

/// A translated access. `host` is aligned, and valid for the access until the next one is translated.
#[derive(Clone, Copy)]
pub(crate) struct Location {
    pub host: *mut u8,
    /// The state space, which is never `Generic`.
    pub space: Space,
    /// The address within that space.
    pub address: u64,
    /// For an emulated byte atomic, the mask of the word's bytes that are out of bounds.
    pub outside: u8,
}

/// Returns a function from a lane to its effective address, which is operand 1 plus operand 2.
#[inline(always)]
pub(crate) fn addresses(
    access: Access,
    registers: &Registers,
    operands: &[Operand; 4],
) -> impl Fn(usize) -> u64 + use<> {
    let (base, offset) = (registers.row(operands[1]), registers.get(operands[2], 0));
    let bits = access.address_mask();
    move |lane| base.get(lane).wrapping_add(offset) & bits
}

/// A bit for each byte of the word at `offset` that lies outside an object of `size` bytes.
fn bytes_outside(offset: u64, size: u64) -> u8 {
    (0..4).fold(0, |bits, byte| bits | u8::from(offset.wrapping_add(byte) >= size) << byte)
}

impl Executor<'_> {
    #[inline(always)]
    fn resolve_generic(&self, space: Space, lane: usize, address: u64) -> (Space, u64) {
        match space {
            Space::Generic if layout::LOCAL.contains(&address) => {
                (Space::Local, address.wrapping_sub(layout::local_window(self.warp.thread(lane))))
            }
            Space::Generic if layout::SHARED.contains(&address) => {
                (Space::Shared, address - layout::SHARED.start)
            }
            Space::Generic if layout::PARAMETERS.contains(&address) => {
                (Space::Param, address - layout::PARAMETERS.start)
            }
            Space::Generic if layout::CONSTANTS.contains(&address) => (Space::Const, address),
            Space::Generic => (Space::Global, address),
            _ => (space, address),
        }
    }

    /// The offset of a shared address within its variable, and that variable's offset and size.
    #[inline(always)]
    pub(crate) fn shared_window(&self, address: u64) -> Option<(u64, usize, u64)> {
        let address = layout::split_shared(address).1;
        let &(start, size, skew) = self.grid.shared_windows.get((address >> SHARED_WINDOW_BITS) as usize)?;
        Some(((address % (1 << SHARED_WINDOW_BITS)).wrapping_sub(skew.into()), start as usize, size.into()))
    }

    /// The start of the shared memory that has `address`, unless its block has exited or does not exist.
    #[inline(always)]
    fn shared_memory(&mut self, address: u64) -> Option<*mut u128> {
        let Some(rank) = layout::split_shared(address).0 else { return Some(self.block.shared.as_mut_ptr()) };
        self.peers.get(rank).filter(|peer| !peer.has_exited()).map(|peer| peer.state.shared.as_mut_ptr())
    }

    /// The host pointer to `size` bytes, if they are in bounds and their allocation is cached.
    #[inline(always)]
    fn host_pointer(
        &mut self,
        space: Space,
        lane: usize,
        address: u64,
        size: u64,
        kind: AccessKind,
    ) -> Option<*mut u8> {
        let within = |start: *mut u128, offset: u64, length: u64| {
            (offset < length && size <= length - offset)
                .then(|| start.cast::<u8>().wrapping_add(offset as usize))
        };
        match space {
            Space::Local if kind != AccessKind::ReadModifyWrite => {
                let stack = &mut self.warp.stacks[lane];
                within(stack.bytes.as_mut_ptr(), address.wrapping_sub(STACK_START), stack.height)
            }
            Space::Shared => {
                let (offset, start, length) = self.shared_window(address)?;
                within(self.shared_memory(address)?.wrapping_byte_add(start), offset, length)
            }
            Space::Global | Space::Const => {
                let allocation = self.worker.allocations.entry(address).as_deref()?;
                let is_constant = allocation.kind() == MemoryKind::Constant;
                let is_allowed =
                    is_constant == (space == Space::Const) && !(is_constant && kind != AccessKind::Read);
                let host =
                    allocation.bytes(address, size).filter(|_| is_allowed && !allocation.freed.load(Relaxed));
                if kind == AccessKind::Write || allocation.kind().is_on_host() {
                    self.worker.cycle_detector.note_progress();
                }
                host
            }
            Space::Param if kind == AccessKind::Read => {
                let kernel = self.grid.launch.kernel;
                let start = self
                    .grid
                    .parameters
                    .as_ptr()
                    .cast_mut()
                    .wrapping_byte_add(kernel.parameter_start as usize);
                within(start, address.wrapping_sub(kernel.parameter_start), kernel.parameter_bytes() as u64)
            }
            _ => None,
        }
    }

    #[inline(always)]
    pub(crate) fn translate(
        &mut self,
        access: Access,
        lane: usize,
        address: u64,
        kind: AccessKind,
    ) -> Result<Location> {
        let ((space, address), size) = (self.resolve_generic(access.space, lane, address), access.size());
        match self.host_pointer(space, lane, address, size, kind) {
            Some(host) if address & (size - 1) == 0 => Ok(Location { host, space, address, outside: 0 }),
            _ => self.translate_slow(Access { space, ..access }, lane, address, kind),
        }
    }

    #[inline(never)]
    fn translate_slow(
        &mut self,
        access: Access,
        lane: usize,
        address: u64,
        kind: AccessKind,
    ) -> Result<Location> {
        let (space, size) = (access.space, access.size());
        // The PTX ISA puts the window of kernel parameters inside the global one.
        if space == Space::Global && layout::PARAMETERS.contains(&address) {
            return self.translate(Access { space: Space::Generic, ..access }, lane, address, kind);
        }
        if matches!(space, Space::Global | Space::Const) {
            let mut bytes = address..address.saturating_add(if access.partial_word { size } else { 1 });
            *self.worker.allocations.entry(address) = bytes.find_map(|byte| self.module.memory.find(byte));
        }
        let found = match self.host_pointer(space, lane, address, size, kind) {
            Some(host) => Some((host, 0)),
            None if access.partial_word => self.find_partial_word(space, address),
            None => self.find_used_bytes(access, lane, address).map(|host| (host, 0)),
        };
        match found {
            Some((host, outside)) if address.is_multiple_of(size) => {
                Ok(Location { host, space, address, outside })
            }
            Some(_) => Err(self.access_fault(FaultKind::MisalignedAddress, access, lane, address, kind)),
            None => {
                let is_refused = match space {
                    Space::Local => kind == AccessKind::ReadModifyWrite,
                    Space::Const | Space::Param => kind != AccessKind::Read,
                    _ => false,
                };
                let fault =
                    if is_refused { FaultKind::InvalidAddressSpace } else { FaultKind::IllegalAddress };
                Err(self.access_fault(fault, access, lane, address, kind))
            }
        }
    }

    /// The mask of the bytes that the running instruction's access really uses.
    pub(crate) fn used_bytes(&mut self, access: Access) -> u32 {
        let (site, function) = (self.site(), self.function(self.group.frame));
        let Op::Load(load) = function.code[site.pc as usize].op else { return access.bytes() };
        *self.worker.used_bytes.entry(site).or_insert_with(|| used_bytes(function, site.pc as usize, load))
    }

    /// For a widened load whose dead bytes alone are out of bounds, a copy of its live bytes.
    fn find_used_bytes(&mut self, access: Access, lane: usize, address: u64) -> Option<*mut u8> {
        let used = self.used_bytes(access);
        if used == access.bytes() || !address.is_multiple_of(access.size()) {
            return None;
        }
        let (first, end) = (used.trailing_zeros() as usize, used.ilog2() as usize + 1);
        let start = address + first as u64;
        if first > 0 && matches!(access.space, Space::Global | Space::Const) {
            *self.worker.allocations.entry(start) = self.module.memory.find(start);
        }
        let host = self.host_pointer(access.space, lane, start, (end - first) as u64, AccessKind::Read)?;
        let copy = self.worker.padded_value.as_mut_ptr().cast::<u8>();
        for offset in 0..end - first {
            // SAFETY: `host_pointer` checked the bytes at `host`, and an access has at most the 32 bytes of
            // the copy.
            unsafe { *copy.add(first + offset) = AtomicU8::from_ptr(host.add(offset)).load(Relaxed) };
        }
        Some(copy)
    }

    /// The word that holds an object's first or last bytes, with the mask of those outside it. A GPU
    /// allocates whole words, and so does the simulator.
    fn find_partial_word(&mut self, space: Space, address: u64) -> Option<(*mut u8, u8)> {
        let (start, offset, size) = match space {
            Space::Shared => {
                let (offset, start, size) = self.shared_window(address)?;
                (self.shared_memory(address)?.cast::<u8>().wrapping_add(start), offset, size)
            }
            Space::Global => {
                let allocation = self.worker.allocations.entry(address).as_deref()?;
                if matches!(allocation.kind(), MemoryKind::Constant | MemoryKind::Registered) {
                    return None;
                }
                (allocation.host, address.wrapping_sub(allocation.start()), allocation.size())
            }
            _ => return None,
        };
        let outside = bytes_outside(offset, size);
        (outside != 0xf).then(|| (start.wrapping_add(offset as usize), outside))
    }

    #[cold]
    pub(crate) fn access_fault(
        &self,
        fault: FaultKind,
        access: Access,
        lane: usize,
        address: u64,
        kind: AccessKind,
    ) -> Box<Report> {
        let mut message = self.describe_access(access, lane, address, kind);
        match (fault, access.space) {
            (FaultKind::MisalignedAddress, _) => {
                message += &format!("\nthe address is not a multiple of {}", access.size())
            }
            (FaultKind::InvalidAddressSpace, Space::Local) => {
                message += "\natomics work only on global and shared memory"
            }
            (FaultKind::InvalidAddressSpace, _) => message += "\nthat memory is read-only",
            _ => {}
        }
        self.fault(fault, lane, &message)
    }

    pub(crate) fn describe_access(
        &self,
        access: Access,
        lane: usize,
        address: u64,
        kind: AccessKind,
    ) -> String {
        let (verb, size, space) = (kind.verb(), access.size(), access.space);
        format!(
            "{verb} {size} bytes at {space} address {address:#x}, which is {}",
            self.describe_address(space, lane, address)
        )
    }

    fn describe_address(&self, space: Space, lane: usize, address: u64) -> String {
        let window = if space == Space::Const { layout::CONSTANTS.start } else { 0 };
        match space {
            _ if space != Space::Global && NEAR_POISON.contains(&address.wrapping_sub(window)) => format!(
                "the undefined result of a `cvta` of an address outside the {space} window, such as a null pointer"
            ),
            Space::Local => {
                let generic = address.wrapping_add(layout::local_window(self.warp.thread(lane)));
                let height = self.warp.stacks[lane].height;
                match address >> 32 {
                    0 => format!(
                        "{} the {height} bytes of stack in use",
                        relative_to(address, STACK_START, height)
                    ),
                    _ if layout::LOCAL.contains(&generic) => "on another thread's stack".into(),
                    _ => "not a local address".into(),
                }
            }
            Space::Shared
                if let (Some(rank), local) = layout::split_shared(address)
                    && self.grid.blocks_per_cluster > 1 =>
            {
                let state = if self.peers.has_exited(rank) { ", which has exited" } else { "" };
                format!("{} of the cluster's block {rank}{state}", self.describe_address(space, lane, local))
            }
            Space::Shared => {
                // An address just below a variable belongs to that variable, as a 32-bit offset does.
                let address = if address >> 32 == 0 && address as i32 > -(1 << 12) {
                    address as i32 as u64
                } else {
                    address
                };
                let own = address >> SHARED_WINDOW_BITS;
                let is_skewed =
                    self.module.shared.get(own as usize).is_some_and(|variable| variable.skew != 0);
                let index = if is_skewed { own } else { address.wrapping_add(1 << 12) >> SHARED_WINDOW_BITS };
                let Some(variable) = self.module.shared.get(index as usize) else {
                    return "in no shared variable".into();
                };
                let size = self.grid.shared_windows[index as usize].1;
                if (index, size) == (0, 0) {
                    return "in no shared variable; it may be a null pointer".into();
                }
                let what = if variable.size.is_some() { "shared variable" } else { "dynamic shared memory" };
                let position = relative_to(address, self.module.shared_address(index as usize), size.into());
                format!("{position} the {size}-byte {what} `{:#}`", rustc_demangle::demangle(&variable.name))
            }
            Space::Param => {
                let (start, size) =
                    (self.grid.launch.kernel.parameter_start, self.grid.launch.kernel.parameter_bytes());
                format!(
                    "{} the kernel's {size} bytes of parameters",
                    relative_to(address, start, size as u64)
                )
            }
            _ => match self.resolve_generic(Space::Generic, lane, address).0 {
                Space::Global | Space::Const => self.module.memory.describe(address),
                other => format!("a generic address of {other} memory"),
            },
        }
    }
}
