//! The runtime's implicit context: the thread's current one, or else the primary context of device 0.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::ffi::{Opaque, get};
use crate::status::Result;

/// The primary contexts that we hold, by device.
static PRIMARY: Mutex<BTreeMap<i32, Opaque>> = Mutex::new(BTreeMap::new());

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn start_driver() -> Result {
    driver!(cuInit(0u32))
}

pub(crate) fn current() -> Result<Opaque> {
    start_driver()?;
    match get(|context| driver!(cuCtxGetCurrent(context)))? {
        0 => select(0),
        context => Ok(context),
    }
}

pub(crate) fn current_device() -> Result<i32> {
    current().and_then(|_| get(|device| driver!(cuCtxGetDevice(device))))
}

/// Makes a device's primary context the thread's current one.
pub(crate) fn select(device: i32) -> Result<Opaque> {
    start_driver()?;
    let mut primary = lock(&PRIMARY);
    let context = match primary.get(&device) {
        Some(&context) => context,
        None => get(|context| driver!(cuDevicePrimaryCtxRetain(context, device)))?,
    };
    primary.insert(device, context);
    driver!(cuCtxSetCurrent(context)).map(|()| context)
}

/// Destroys all that the current device's primary context holds, and returns that context.
pub(crate) fn reset() -> Result<Opaque> {
    let device = current_device()?;
    let context = select(device)?;
    driver!(cuDevicePrimaryCtxReset_v2(device))?;
    // It is inactive until it is retained again, and other threads may still have it as their current one.
    get::<Opaque>(|context| driver!(cuDevicePrimaryCtxRetain(context, device)))?;
    driver!(cuDevicePrimaryCtxRelease_v2(device)).map(|()| context)
}
