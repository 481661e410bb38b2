//! Memory management and pointer attributes.

use std::sync::Arc;

use ptx_sim_engine::{AddressSpace, Allocation, MemoryKind};

use crate::context::{Context, check_sticky_error, current};
use crate::driver::{Handle, driver};
use crate::ffi::Pointer;
use crate::limits::free_bytes;
use crate::status::{Error, Result, ensure};
use crate::stream::Stream;

const FREED_BY_MEM_FREE: &[MemoryKind] = &[MemoryKind::Device, MemoryKind::Managed];

fn allocate_in(context: &Context, kind: MemoryKind, address: Pointer<u64>, size: u64) -> Result {
    address.checked()?;
    if size == 0 {
        return address.set(0);
    }
    ensure(kind.is_on_host() || size <= free_bytes()?, Error::OUT_OF_MEMORY)?;
    address.set(driver()?.memory.allocate(kind, size, context.id).ok_or(Error::OUT_OF_MEMORY)?.start())
}

fn allocate(kind: MemoryKind, address: Pointer<u64>, size: u64) -> Result {
    let context = current()?;
    context.refuse_during_capture()?;
    ensure(size > 0 || kind == MemoryKind::Pinned, Error::INVALID_VALUE)?;
    allocate_in(&context, kind, address, size)
}

pub(super) fn allocate_for(stream: Handle<Stream>, address: Pointer<u64>, size: u64) -> Result {
    allocate_in(&stream.stream()?.context, MemoryKind::Device, address, size)
}

/// Frees once the device is idle, as the driver does.
fn free(address: u64, kinds: &[MemoryKind], error: Error) -> Result {
    let context = current()?;
    if address == 0 {
        return Ok(());
    }
    context.refuse_during_capture()?;
    context.wait_until_idle();
    check_sticky_error()?;
    ensure(driver()?.memory.free(address, kinds), error)
}

fn find(address: u64) -> Result<Arc<Allocation>> {
    driver()?.memory.find(address).ok_or(Error::INVALID_VALUE)
}

/// Validates advice or a prefetch for managed memory. It has one copy here, so nothing migrates.
fn hint(address: u64, size: u64) -> Result {
    let allocation = find(address)?;
    ensure(
        allocation.kind() == MemoryKind::Managed && allocation.bytes(address, size).is_some(),
        Error::INVALID_VALUE,
    )
}

/// Frees an allocation when it is dropped.
struct PendingFree(u64);

impl Drop for PendingFree {
    fn drop(&mut self) {
        _ = driver().map(|driver| driver.memory.free(self.0, FREED_BY_MEM_FREE));
    }
}

/// Writes a `CUpointer_attribute`; zero for memory that the driver does not know.
fn pointer_attribute(
    which: u32,
    value: Pointer<u8>,
    address: u64,
    allocation: Option<&Allocation>,
) -> Result {
    let of = |f: &dyn Fn(&Allocation) -> u64| allocation.map_or(0, f);
    let (wide, narrow) =
        (|number: u64| value.cast().set(number), |number: u64| value.cast().set(number as u32));
    let device = |allocation: &Allocation| {
        Handle::<Context>::from_id(allocation.owner()).get().map_or(0, |c| c.device as u64)
    };
    match which {
        1 => wide(of(&Allocation::owner)), // CONTEXT
        2 => narrow(of(&|a| {
            if matches!(a.kind(), MemoryKind::Pinned | MemoryKind::Registered) { 1 } else { 2 }
        })), // MEMORY_TYPE
        3 => wide(of(&|_| address)),       // DEVICE_POINTER
        4 => wide(of(&|a| if a.kind().is_on_host() { address } else { 0 })), // HOST_POINTER
        7 | 11 => wide(of(&Allocation::start)), // BUFFER_ID, RANGE_START_ADDR
        8 => narrow(of(&|a| (a.kind() == MemoryKind::Managed).into())), // IS_MANAGED
        9 => narrow(of(&device)),          // DEVICE_ORDINAL
        12 => wide(of(&Allocation::size)), // RANGE_SIZE
        _ => Err(Error::NOT_SUPPORTED),
    }
}

api! {
    fn cuMemGetInfo_v2(free: Pointer<u64>, total: Pointer<u64>) {
        current()?;
        free.set_unless_null(free_bytes()?);
        total.set_unless_null(AddressSpace::CAPACITY);
        Ok(())
    }

    fn cuMemAlloc_v2(address: Pointer<u64>, size: u64) {
        allocate(MemoryKind::Device, address, size)
    }

    fn cuMemAllocPitch_v2(address: Pointer<u64>, pitch: Pointer<u64>, width: u64, height: u64, element: u32) {
        ensure(matches!(element, 4 | 8 | 16), Error::INVALID_VALUE)?;
        let row = width.checked_next_multiple_of(512).ok_or(Error::OUT_OF_MEMORY)?;
        pitch.set(row)?;
        allocate(MemoryKind::Device, address, row.saturating_mul(height))
    }

    fn cuMemAllocManaged(address: Pointer<u64>, size: u64, flags: u32) {
        ensure(matches!(flags, 1 | 2), Error::INVALID_VALUE)
            .and_then(|()| allocate(MemoryKind::Managed, address, size))
    }

    fn cuMemAllocHost_v2(address: Pointer<u64>, size: u64) {
        allocate(MemoryKind::Pinned, address, size)
    }

    fn cuMemHostAlloc(address: Pointer<u64>, size: u64, flags: u32) {
        ensure(flags < 8, Error::INVALID_VALUE).and_then(|()| allocate(MemoryKind::Pinned, address, size))
    }

    fn cuMemAllocAsync | cuMemAllocAsync_ptsz(address: Pointer<u64>, size: u64, stream: Handle<Stream>) {
        allocate_for(stream, address, size)
    }

    fn cuMemFree_v2(address: u64) {
        free(address, FREED_BY_MEM_FREE, Error::INVALID_VALUE)
    }

    fn cuMemFreeHost(address: u64) {
        free(address, &[MemoryKind::Pinned], Error::INVALID_VALUE)
    }

    fn cuMemFreeAsync | cuMemFreeAsync_ptsz(address: u64, stream: Handle<Stream>) {
        let stream = stream.stream()?;
        if address == 0 {
            return Ok(());
        }
        let allocation = find(address)?;
        ensure(
            allocation.start() == address && FREED_BY_MEM_FREE.contains(&allocation.kind()),
            Error::INVALID_VALUE,
        )?;
        // The work is dropped as soon as a stream has run it, but a graph keeps it for its next launch.
        let allocation = PendingFree(address);
        stream.submit(Arc::new(move || {
            let _kept = &allocation;
            Ok(())
        }))
    }

    fn cuMemHostRegister | cuMemHostRegister_v2(host: *mut u8, size: u64, _: u32) {
        let context = current()?;
        ensure(!host.is_null() && size > 0, Error::INVALID_VALUE)?;
        // SAFETY: the API has the caller keep the memory until it unregisters it, which waits for all
        // launches.
        let registered = unsafe { driver()?.memory.register(host, size, context.id) };
        registered.map(drop).ok_or(Error::HOST_MEMORY_ALREADY_REGISTERED)
    }

    fn cuMemHostUnregister(address: u64) {
        driver()?.contexts().iter().for_each(|context| context.wait_until_idle());
        free(address, &[MemoryKind::Registered], Error::HOST_MEMORY_NOT_REGISTERED)
    }

    fn cuMemHostGetDevicePointer_v2(address: Pointer<u64>, host: u64, flags: u32) {
        current()?;
        ensure(flags == 0 && find(host)?.kind().is_on_host(), Error::INVALID_VALUE)
            .and_then(|()| address.set(host))
    }

    fn cuMemGetAddressRange_v2(start: Pointer<u64>, size: Pointer<u64>, address: u64) {
        current()?;
        let allocation = find(address).map_err(|_| Error::NOT_FOUND)?;
        start.set_unless_null(allocation.start());
        size.set_unless_null(allocation.size());
        Ok(())
    }

    fn cuPointerGetAttribute(value: Pointer<u8>, which: u32, address: u64) {
        pointer_attribute(which, value, address, Some(&*find(address)?))
    }

    fn cuPointerGetAttributes(count: u32, which: Pointer<u32>, values: Pointer<Pointer<u8>>, address: u64) {
        let allocation = driver()?.memory.find(address);
        (0..count as usize).try_for_each(|index| {
            pointer_attribute(which.at(index).get()?, values.at(index).get()?, address, allocation.as_deref())
        })
    }

    /// The versions differ only in the arguments after these.
    fn cuMemAdvise | cuMemAdvise_v2 | cuMemPrefetchAsync | cuMemPrefetchAsync_v2(address: u64, size: u64) {
        current().and_then(|_| hint(address, size))
    }

    fn cuStreamAttachMemAsync(stream: Handle<Stream>, address: u64, size: u64, _: u32) {
        stream.stream().and_then(|_| hint(address, size))
    }
}
