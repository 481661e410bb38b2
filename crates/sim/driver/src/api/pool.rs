//! Each device's default memory pool. It caches no freed memory, so its settings have no effect.

use crate::driver::{Handle, driver};
use crate::ffi::Pointer;
use crate::status::{Error, Result, ensure};
use crate::stream::Stream;

const RELEASE_THRESHOLD: u32 = 4;

/// A pool's handle is one more than its device's ordinal.
fn check(pool: u64) -> Result {
    ensure((1..=driver()?.config.devices as u64).contains(&pool), Error::INVALID_VALUE)
}

api! {
    fn cuDeviceGetDefaultMemPool | cuDeviceGetMemPool(pool: Pointer<u64>, device: i32) {
        driver()?.device(device).and_then(|_| pool.set(device as u64 + 1))
    }

    fn cuMemAllocFromPoolAsync(address: Pointer<u64>, size: u64, pool: u64, stream: Handle<Stream>) {
        check(pool).and_then(|()| super::memory::allocate_for(stream, address, size))
    }

    fn cuMemPoolTrimTo(pool: u64, _: u64) {
        check(pool)
    }

    fn cuMemPoolSetAttribute(pool: u64, which: u32, _: u64) {
        check(pool).and(ensure(which == RELEASE_THRESHOLD, Error::NOT_SUPPORTED))
    }

    fn cuMemPoolGetAttribute(pool: u64, which: u32, value: Pointer<u64>) {
        check(pool).and(ensure(which == RELEASE_THRESHOLD, Error::NOT_SUPPORTED)).and_then(|()| value.set(0))
    }
}
