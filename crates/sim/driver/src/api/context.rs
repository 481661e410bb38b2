//! Context management, and primary contexts.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use crate::context::{Context, check_sticky_error, current, current_ignoring_sticky_error, with_stack};
use crate::driver::{Handle, NO_OWNER, driver, lock};
use crate::ffi::Pointer;
use crate::status::{Error, Result, ensure};

const VALID_FLAGS: u32 = 0xff;

fn set_flags(context: &Context, flags: u32) -> Result {
    ensure(flags & !VALID_FLAGS == 0, Error::INVALID_VALUE).map(|()| lock(&context.settings).flags = flags)
}

fn create(handle: Pointer<Handle<Context>>, flags: u32, device: i32) -> Result {
    driver()?.device(device).and(check_sticky_error())?;
    let context = Arc::new(Context::new(device, true));
    set_flags(&context, flags)?;
    handle.checked()?.set(driver()?.register(context.id, context.clone(), NO_OWNER))?;
    with_stack(|stack| stack.push(context))
}

api! {
    fn cuDevicePrimaryCtxRetain(handle: Pointer<Handle<Context>>, device: i32) {
        let primary = driver()?.device(device)?;
        check_sticky_error()?;
        let mut retained = lock(&primary.retained);
        handle.set(primary.context.handle())?;
        *retained += 1;
        primary.context.is_active.store(true, SeqCst);
        Ok(())
    }

    fn cuDevicePrimaryCtxRelease | cuDevicePrimaryCtxRelease_v2(device: i32) {
        let primary = driver()?.device(device)?;
        let mut retained = lock(&primary.retained);
        *retained = retained.checked_sub(1).ok_or(Error::INVALID_CONTEXT)?;
        if *retained == 0 { primary.context.reset() } else { Ok(()) }
    }

    fn cuDevicePrimaryCtxReset | cuDevicePrimaryCtxReset_v2(device: i32) {
        driver()?.device(device)?.context.reset()
    }

    fn cuDevicePrimaryCtxSetFlags | cuDevicePrimaryCtxSetFlags_v2(device: i32, flags: u32) {
        set_flags(&driver()?.device(device)?.context, flags)
    }

    fn cuDevicePrimaryCtxGetState(device: i32, flags: Pointer<u32>, is_active: Pointer<i32>) {
        let context = &driver()?.device(device)?.context;
        flags.set(lock(&context.settings).flags).and(is_active.set(context.is_active.load(SeqCst).into()))
    }

    fn cuCtxCreate_v2(handle: Pointer<Handle<Context>>, flags: u32, device: i32) {
        create(handle, flags, device)
    }

    fn cuCtxCreate_v3(handle: Pointer<Handle<Context>>, _: u64, affinities: i32, flags: u32, device: i32) {
        ensure(affinities == 0, Error::UNSUPPORTED_EXEC_AFFINITY).and_then(|()| create(handle, flags, device))
    }

    /// `parameters` is a `CUctxCreateParams`: a pointer to execution affinities, their number, and a pointer
    /// for graphics.
    fn cuCtxCreate_v4(
        handle: Pointer<Handle<Context>>,
        parameters: Pointer<[u64; 3]>,
        flags: u32,
        device: i32,
    ) {
        let [_, affinities, graphics] = parameters.get().unwrap_or_default();
        ensure(affinities as u32 == 0 && graphics == 0, Error::NOT_SUPPORTED)
            .and_then(|()| create(handle, flags, device))
    }

    fn cuCtxDestroy | cuCtxDestroy_v2(handle: Handle<Context>) {
        let context = handle.context()?;
        ensure(driver()?.device(context.device)?.context.id != context.id, Error::INVALID_CONTEXT)?;
        handle.remove()?.reset()?;
        with_stack(|stack| drop(stack.pop_if(|top| top.id == context.id)))
    }

    fn cuCtxPushCurrent | cuCtxPushCurrent_v2(handle: Handle<Context>) {
        let context = handle.context()?;
        with_stack(|stack| stack.push(context))
    }

    fn cuCtxPopCurrent | cuCtxPopCurrent_v2(handle: Pointer<Handle<Context>>) {
        handle.set_unless_null(with_stack(Vec::pop)?.ok_or(Error::INVALID_CONTEXT)?.handle());
        Ok(())
    }

    fn cuCtxSetCurrent(handle: Handle<Context>) {
        let context = (handle.0 != 0).then(|| handle.context()).transpose()?;
        with_stack(|stack| {
            stack.pop();
            stack.extend(context);
        })
    }

    fn cuCtxGetCurrent(handle: Pointer<Handle<Context>>) {
        handle.set(with_stack(|stack| stack.last().map_or(Handle::NULL, |context| context.handle()))?)
    }

    fn cuCtxGetDevice(device: Pointer<i32>) {
        device.set(current_ignoring_sticky_error()?.device)
    }

    fn cuCtxGetDevice_v2(device: Pointer<i32>, context: Handle<Context>) {
        device.set(context.or_current()?.device)
    }

    fn cuCtxGetId(context: Handle<Context>, id: Pointer<u64>) {
        id.set(context.or_current()?.id)
    }

    fn cuCtxGetApiVersion(context: Handle<Context>, version: Pointer<u32>) {
        context.or_current().and_then(|_| version.set(3020))
    }

    fn cuCtxGetFlags(flags: Pointer<u32>) {
        flags.set(lock(&current()?.settings).flags)
    }

    fn cuCtxSetFlags(flags: u32) {
        set_flags(&*current()?, flags)
    }

    fn cuCtxSynchronize() {
        current()?.synchronize()
    }

    fn cuCtxSynchronize_v2(context: Handle<Context>) {
        context.or_current()?.synchronize()
    }

    fn cuCtxGetLimit(value: Pointer<u64>, which: u32) {
        value.set(current()?.limit(which)?)
    }

    fn cuCtxSetLimit(which: u32, value: u64) {
        current()?.set_limit(which, value)
    }

    fn cuCtxGetCacheConfig(config: Pointer<u32>) {
        config.set(lock(&current()?.settings).cache_config)
    }

    fn cuCtxSetCacheConfig(config: u32) {
        ensure(config <= 3, Error::INVALID_VALUE)?;
        lock(&current()?.settings).cache_config = config;
        Ok(())
    }

    fn cuCtxGetStreamPriorityRange(least: Pointer<i32>, greatest: Pointer<i32>) {
        current()?;
        least.set_unless_null(*super::stream::PRIORITIES.end());
        greatest.set_unless_null(*super::stream::PRIORITIES.start());
        Ok(())
    }
}
