//! `cudaMemcpy*` and `cudaMemset*`.

use crate::context::current;
use crate::ffi::Opaque;
use crate::registry::variable;
use crate::status::{Error, Result, ensure};

// The members of `CUmemorytype`.
const HOST: u32 = 1;
const DEVICE: u32 = 2;
const UNIFIED: u32 = 4;

/// One half of a `CUDA_MEMCPY2D`.
#[repr(C)]
struct Side {
    corner: [usize; 2],
    memory: u32,
    host: Opaque,
    device: Opaque,
    array: Opaque,
    pitch: usize,
}

/// `CUDA_MEMCPY2D`.
#[repr(C)]
struct Memcpy2D {
    from: Side,
    to: Side,
    size: [usize; 2],
}

/// The memory that a `cudaMemcpyKind` copies from, and to.
fn direction(kind: u32) -> Result<(u32, u32)> {
    let kinds = [(HOST, HOST), (HOST, DEVICE), (DEVICE, HOST), (DEVICE, DEVICE), (UNIFIED, UNIFIED)];
    kinds.get(kind as usize).copied().ok_or(Error::InvalidMemcpyDirection)
}

/// Each side is an address and a pitch. Without a stream it copies before it returns.
fn copy_rows(
    to: (Opaque, usize),
    from: (Opaque, usize),
    size: [usize; 2],
    kind: u32,
    stream: Option<Opaque>,
) -> Result {
    current()?;
    let (source, target) = direction(kind)?;
    ensure(to.1.min(from.1) >= size[0], Error::InvalidPitchValue)?;
    let side = |memory, (address, pitch)| Side {
        corner: [0; 2],
        memory,
        host: address,
        device: address,
        array: 0,
        pitch,
    };
    let descriptor = Memcpy2D { from: side(source, from), to: side(target, to), size };
    match stream {
        None => driver!(cuMemcpy2DUnaligned_v2(&raw const descriptor)),
        Some(stream) => driver!(cuMemcpy2DAsync_v2(&raw const descriptor, stream)),
    }
}

fn copy(to: Opaque, from: Opaque, size: usize, kind: u32, stream: Option<Opaque>) -> Result {
    copy_rows((to, size), (from, size), [size, 1], kind, stream)
}

/// The address of `size` bytes at `offset` in a device variable. `memory` is the type that the copy's
/// direction gives that side.
fn symbol_address(symbol: Opaque, offset: usize, size: usize, memory: u32) -> Result<Opaque> {
    let (address, length) = variable(symbol)?;
    ensure(memory != HOST, Error::InvalidMemcpyDirection)?;
    ensure(offset.saturating_add(size) <= length, Error::InvalidValue).map(|()| address + offset)
}

api! {
    fn cudaMemcpy | cudaMemcpy_ptds(to: Opaque, from: Opaque, size: usize, kind: u32) {
        copy(to, from, size, kind, None)
    }

    fn cudaMemcpyAsync | cudaMemcpyAsync_ptsz(to: Opaque, from: Opaque, size: usize, kind: u32, stream: Opaque) {
        copy(to, from, size, kind, Some(stream))
    }

    fn cudaMemcpyPeer(to: Opaque, _: i32, from: Opaque, _: i32, size: usize) {
        current().and_then(|_| driver!(cuMemcpyDtoD_v2(to, from, size)))
    }

    fn cudaMemcpyPeerAsync(to: Opaque, _: i32, from: Opaque, _: i32, size: usize, stream: Opaque) {
        current().and_then(|_| driver!(cuMemcpyDtoDAsync_v2(to, from, size, stream)))
    }

    fn cudaMemcpy2D | cudaMemcpy2D_ptds(
        to: Opaque, to_pitch: usize, from: Opaque, from_pitch: usize, width: usize, height: usize, kind: u32,
    ) {
        copy_rows((to, to_pitch), (from, from_pitch), [width, height], kind, None)
    }

    fn cudaMemcpy2DAsync | cudaMemcpy2DAsync_ptsz(
        to: Opaque, to_pitch: usize, from: Opaque, from_pitch: usize, width: usize, height: usize, kind: u32,
        stream: Opaque,
    ) {
        copy_rows((to, to_pitch), (from, from_pitch), [width, height], kind, Some(stream))
    }

    fn cudaMemcpyToSymbol | cudaMemcpyToSymbol_ptds(
        symbol: Opaque, from: Opaque, size: usize, offset: usize, kind: u32,
    ) {
        copy(symbol_address(symbol, offset, size, direction(kind)?.1)?, from, size, kind, None)
    }

    fn cudaMemcpyToSymbolAsync | cudaMemcpyToSymbolAsync_ptsz(
        symbol: Opaque, from: Opaque, size: usize, offset: usize, kind: u32, stream: Opaque,
    ) {
        copy(symbol_address(symbol, offset, size, direction(kind)?.1)?, from, size, kind, Some(stream))
    }

    fn cudaMemcpyFromSymbol | cudaMemcpyFromSymbol_ptds(
        to: Opaque, symbol: Opaque, size: usize, offset: usize, kind: u32,
    ) {
        copy(to, symbol_address(symbol, offset, size, direction(kind)?.0)?, size, kind, None)
    }

    fn cudaMemcpyFromSymbolAsync | cudaMemcpyFromSymbolAsync_ptsz(
        to: Opaque, symbol: Opaque, size: usize, offset: usize, kind: u32, stream: Opaque,
    ) {
        copy(to, symbol_address(symbol, offset, size, direction(kind)?.0)?, size, kind, Some(stream))
    }

    fn cudaMemset | cudaMemset_ptds(address: Opaque, value: i32, size: usize) {
        current().and_then(|_| driver!(cuMemsetD8_v2(address, value as u8, size)))
    }

    fn cudaMemsetAsync | cudaMemsetAsync_ptsz(address: Opaque, value: i32, size: usize, stream: Opaque) {
        current().and_then(|_| driver!(cuMemsetD8Async(address, value as u8, size, stream)))
    }

    fn cudaMemset2D | cudaMemset2D_ptds(address: Opaque, pitch: usize, value: i32, width: usize, height: usize) {
        current().and_then(|_| driver!(cuMemsetD2D8_v2(address, pitch, value as u8, width, height)))
    }
}
