//! `cuMemcpy*` and `cuMemset*`.

use std::sync::Arc;

use ptx_sim_engine::Allocation;

use crate::driver::{Handle, driver};
use crate::ffi::Pointer;
use crate::status::{Error, Result, ensure};
use crate::stream::Stream;

const HOST: u32 = 1;
const DEVICE: u32 = 2;
const UNIFIED: u32 = 4;
/// Host pointers lie below this, and the simulator's device addresses above.
const HOST_ADDRESSES: u64 = 1 << 47;

/// The rows that a copy or a fill covers. A plain one has a single row.
#[derive(Clone, Copy)]
struct Rows {
    width: u64,
    height: u64,
}

/// A validated source or destination of a copy.
struct Region {
    address: u64,
    pitch: u64,
    /// `None` for pageable host memory, which cannot be checked.
    allocation: Option<Arc<Allocation>>,
}

/// A source or destination as the caller gives it: a `CUmemorytype`, an address and a pitch.
type Side = (u32, u64, u64);

impl Region {
    fn new((memory, address, pitch): Side, Rows { width, height }: Rows) -> Result<Self> {
        let length = pitch.checked_mul(height - 1).and_then(|rows| rows.checked_add(width));
        let length = length.filter(|_| height == 1 || pitch >= width).ok_or(Error::INVALID_VALUE)?;
        let allocation = driver()?.memory.find(address);
        let is_host = memory != DEVICE && address != 0 && address.saturating_add(length) <= HOST_ADDRESSES;
        let allocation = allocation.filter(|allocation| {
            // The program may have registered only a part of its buffer.
            allocation.bytes(address, length).is_some()
                || !is_host
                || allocation.kind() != ptx_sim_engine::MemoryKind::Registered
        });
        if allocation.as_ref().map_or(is_host, |allocation| allocation.bytes(address, length).is_some()) {
            return Ok(Self { address, pitch, allocation });
        }
        Err(Error::INVALID_VALUE
            .because(format!("the {length} bytes at {address:#x} are not within one live allocation")))
    }

    fn row(&self, row: u64) -> *mut u8 {
        let address = self.address + row * self.pitch;
        self.allocation
            .as_ref()
            .and_then(|allocation| allocation.bytes(address, 0))
            .unwrap_or(address as *mut u8)
    }

    fn row_to_write(&self, row: u64, width: u64) -> *mut u8 {
        self.allocation
            .iter()
            .for_each(|allocation| allocation.mark_written(self.address + row * self.pitch, width));
        self.row(row)
    }
}

/// Copies in stream order, or synchronously if there is no stream.
fn copy_rows(to: Side, from: Side, rows: Rows, stream: Option<Handle<Stream>>) -> Result {
    let (is_async, stream) = (stream.is_some(), stream.unwrap_or(Handle::NULL).stream()?);
    if rows.width == 0 || rows.height == 0 {
        return Ok(());
    }
    let (to, mut from, width) = (Region::new(to, rows)?, Region::new(from, rows)?, rows.width as usize);
    // The caller may reuse pageable memory as soon as the call returns, so a source is staged, and a copy to
    // such a destination is synchronous.
    let is_captured = stream.capture().is_some();
    let is_deferred = is_captured || (is_async && to.allocation.is_some());
    let mut staged: Vec<u8> = Vec::new();
    if is_deferred && !is_captured && from.allocation.is_none() {
        // SAFETY: the API has the caller pass this many readable rows.
        (0..rows.height)
            .for_each(|row| staged.extend(unsafe { std::slice::from_raw_parts(from.row(row), width) }));
        from = Region { address: staged.as_ptr() as u64, pitch: rows.width, allocation: None };
    }
    let run = move || {
        let _kept = &staged;
        for row in 0..rows.height {
            // SAFETY: each side is within an allocation that the region keeps alive, or is `staged`, or is
            // host memory that the API has the caller keep valid.
            unsafe { std::ptr::copy(from.row(row), to.row_to_write(row, rows.width), width) };
        }
        Ok(())
    };
    if is_deferred { stream.submit(Arc::new(run)) } else { stream.wait_for_prior_work().and_then(|()| run()) }
}

fn copy(to: (u32, u64), from: (u32, u64), size: u64, stream: Option<Handle<Stream>>) -> Result {
    copy_rows((to.0, to.1, size), (from.0, from.1, size), Rows { width: size, height: 1 }, stream)
}

/// One half of a `CUDA_MEMCPY2D`.
#[repr(C)]
#[derive(Clone, Copy)]
struct Side2D {
    x: u64,
    y: u64,
    memory: u32,
    host: u64,
    device: u64,
    array: u64,
    pitch: u64,
}

#[repr(C)]
struct Copy2D {
    from: Side2D,
    to: Side2D,
    width: u64,
    height: u64,
}

fn copy_2d(copy: Copy2D, stream: Option<Handle<Stream>>) -> Result {
    let side = |side: Side2D| {
        let start = match side.memory {
            HOST => side.host,
            DEVICE | UNIFIED => side.device,
            _ => return Err(Error::NOT_SUPPORTED),
        };
        Ok((
            side.memory,
            start.saturating_add(side.y.saturating_mul(side.pitch)).saturating_add(side.x),
            side.pitch,
        ))
    };
    let Copy2D { from, to, width, height } = copy;
    copy_rows(side(to)?, side(from)?, Rows { width, height }, stream)
}

/// One half of a `CUDA_MEMCPY3D`.
#[repr(C)]
struct Side3D {
    /// `x`, `y`, `z` and the level of detail.
    at: [u64; 4],
    memory: u32,
    host: u64,
    device: u64,
    /// The array, a reserved word, the pitch and the height.
    rest: [u64; 4],
}

#[repr(C)]
pub(super) struct Copy3D {
    from: Side3D,
    to: Side3D,
    size: [u64; 3],
}

impl Copy3D {
    /// Only a single layer can be copied.
    pub(super) fn submit(self, stream: Handle<Stream>) -> Result {
        let flat = |Side3D { at: [x, y, z, _], memory, host, device, rest: [array, _, pitch, _] }| {
            ensure(z == 0, Error::NOT_SUPPORTED).map(|()| Side2D { x, y, memory, host, device, array, pitch })
        };
        let [width, height, depth] = self.size;
        ensure(depth == 1, Error::NOT_SUPPORTED)?;
        copy_2d(Copy2D { from: flat(self.from)?, to: flat(self.to)?, width, height }, Some(stream))
    }
}

pub(super) fn fill_rows<const N: usize>(
    address: u64,
    pitch: u64,
    value: [u8; N],
    [count, height]: [u64; 2],
    stream: Option<Handle<Stream>>,
) -> Result {
    let (is_async, stream) = (stream.is_some(), stream.unwrap_or(Handle::NULL).stream()?);
    if count == 0 || height == 0 {
        return Ok(());
    }
    ensure((address | pitch).is_multiple_of(N as u64), Error::INVALID_VALUE)?;
    let width = count.saturating_mul(N as u64);
    let region = Region::new((DEVICE, address, pitch), Rows { width, height })?;
    let is_on_host = region.allocation.as_ref().is_some_and(|allocation| allocation.kind().is_on_host());
    stream.submit(Arc::new(move || {
        for row in 0..height {
            let start = region.row_to_write(row, width).cast::<[u8; N]>();
            // SAFETY: the row is within an allocation that the region keeps alive.
            (0..count as usize).for_each(|index| unsafe { start.add(index).write(value) });
        }
        Ok(())
    }))?;
    // As in the driver, a memset is synchronous only for memory that the host can read.
    if !is_async && is_on_host { stream.synchronize() } else { Ok(()) }
}

fn fill<const N: usize>(address: u64, value: [u8; N], count: u64, stream: Option<Handle<Stream>>) -> Result {
    fill_rows(address, 0, value, [count, 1], stream)
}

api! {
    fn cuMemcpy | cuMemcpy_ptds(to: u64, from: u64, size: u64) {
        copy((UNIFIED, to), (UNIFIED, from), size, None)
    }

    fn cuMemcpyAsync | cuMemcpyAsync_ptsz(to: u64, from: u64, size: u64, stream: Handle<Stream>) {
        copy((UNIFIED, to), (UNIFIED, from), size, Some(stream))
    }

    fn cuMemcpyHtoD_v2 | cuMemcpyHtoD_v2_ptds(to: u64, from: u64, size: u64) {
        copy((DEVICE, to), (HOST, from), size, None)
    }

    fn cuMemcpyHtoDAsync_v2 | cuMemcpyHtoDAsync_v2_ptsz(
        to: u64,
        from: u64,
        size: u64,
        stream: Handle<Stream>,
    ) {
        copy((DEVICE, to), (HOST, from), size, Some(stream))
    }

    fn cuMemcpyDtoH_v2 | cuMemcpyDtoH_v2_ptds(to: u64, from: u64, size: u64) {
        copy((HOST, to), (DEVICE, from), size, None)
    }

    fn cuMemcpyDtoHAsync_v2 | cuMemcpyDtoHAsync_v2_ptsz(
        to: u64,
        from: u64,
        size: u64,
        stream: Handle<Stream>,
    ) {
        copy((HOST, to), (DEVICE, from), size, Some(stream))
    }

    fn cuMemcpyDtoD_v2 | cuMemcpyDtoD_v2_ptds(to: u64, from: u64, size: u64) {
        copy((DEVICE, to), (DEVICE, from), size, None)
    }

    fn cuMemcpyDtoDAsync_v2 | cuMemcpyDtoDAsync_v2_ptsz(
        to: u64,
        from: u64,
        size: u64,
        stream: Handle<Stream>,
    ) {
        copy((DEVICE, to), (DEVICE, from), size, Some(stream))
    }

    fn cuMemcpyPeer | cuMemcpyPeer_ptds(to: u64, _: u64, from: u64, _: u64, size: u64) {
        copy((DEVICE, to), (DEVICE, from), size, None)
    }

    fn cuMemcpyPeerAsync | cuMemcpyPeerAsync_ptsz(
        to: u64, _: u64, from: u64, _: u64, size: u64, stream: Handle<Stream>,
    ) {
        copy((DEVICE, to), (DEVICE, from), size, Some(stream))
    }

    fn cuMemcpy2D_v2 | cuMemcpy2D_v2_ptds | cuMemcpy2DUnaligned_v2 | cuMemcpy2DUnaligned_v2_ptds(
        copy: Pointer<Copy2D>,
    ) {
        copy_2d(copy.get()?, None)
    }

    fn cuMemcpy2DAsync_v2 | cuMemcpy2DAsync_v2_ptsz(copy: Pointer<Copy2D>, stream: Handle<Stream>) {
        copy_2d(copy.get()?, Some(stream))
    }

    fn cuMemsetD8_v2 | cuMemsetD8_v2_ptds(address: u64, value: u8, count: u64) {
        fill(address, [value], count, None)
    }

    fn cuMemsetD16_v2 | cuMemsetD16_v2_ptds(address: u64, value: u16, count: u64) {
        fill(address, value.to_le_bytes(), count, None)
    }

    fn cuMemsetD32_v2 | cuMemsetD32_v2_ptds(address: u64, value: u32, count: u64) {
        fill(address, value.to_le_bytes(), count, None)
    }

    fn cuMemsetD8Async | cuMemsetD8Async_ptsz(address: u64, value: u8, count: u64, stream: Handle<Stream>) {
        fill(address, [value], count, Some(stream))
    }

    fn cuMemsetD16Async | cuMemsetD16Async_ptsz(
        address: u64,
        value: u16,
        count: u64,
        stream: Handle<Stream>,
    ) {
        fill(address, value.to_le_bytes(), count, Some(stream))
    }

    fn cuMemsetD32Async | cuMemsetD32Async_ptsz(
        address: u64,
        value: u32,
        count: u64,
        stream: Handle<Stream>,
    ) {
        fill(address, value.to_le_bytes(), count, Some(stream))
    }

    fn cuMemsetD2D8_v2 | cuMemsetD2D8_v2_ptds(address: u64, pitch: u64, value: u8, width: u64, height: u64) {
        fill_rows(address, pitch, [value], [width, height], None)
    }

    fn cuMemsetD2D16_v2 | cuMemsetD2D16_v2_ptds(address: u64, pitch: u64, value: u16, width: u64, height: u64) {
        fill_rows(address, pitch, value.to_le_bytes(), [width, height], None)
    }

    fn cuMemsetD2D32_v2 | cuMemsetD2D32_v2_ptds(address: u64, pitch: u64, value: u32, width: u64, height: u64) {
        fill_rows(address, pitch, value.to_le_bytes(), [width, height], None)
    }
}
