//! Streams, events and host callbacks.

use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex};

use crate::context::{Context, check_sticky_error, current};
use crate::driver::{Handle, driver, lock};
use crate::ffi::{Pointer, call_back};
use crate::queue::Marker;
use crate::status::{Error, Result, ensure};
use crate::stream::{Event, NON_BLOCKING, Record, Stream};

pub(super) const PRIORITIES: RangeInclusive<i32> = -5..=0;
const DISABLE_TIMING: u32 = 2;

fn create(handle: Pointer<Handle<Stream>>, flags: u32, priority: i32) -> Result {
    let context = current()?;
    ensure(flags & !NON_BLOCKING == 0, Error::INVALID_VALUE)?;
    handle.checked()?.set(Stream::create(
        &context,
        flags,
        priority.clamp(*PRIORITIES.start(), *PRIORITIES.end()),
    )?)
}

fn record(event: Handle<Event>, stream: Handle<Stream>) -> Result {
    let (event, stream) = (event.get()?, stream.stream()?);
    ensure(event.context.id == stream.context.id, Error::INVALID_HANDLE).and_then(|()| stream.record(&event))
}

/// The point that an event waits for, if it has been recorded.
fn marker(event: &Event) -> Result<Option<Marker>> {
    match &*lock(&event.record) {
        Record::Never => Ok(None),
        Record::At(marker, _) => event.context.refuse_during_capture().map(|()| Some(marker.clone())),
        Record::Captured(_) => Err(Error::CAPTURED_EVENT),
    }
}

fn query(markers: &[Marker]) -> Result {
    let is_done = markers.iter().all(Marker::is_reached);
    check_sticky_error().and(ensure(is_done, Error::NOT_READY))
}

fn time_of(event: Handle<Event>) -> Result<std::time::Instant> {
    let event = event.get()?;
    check_sticky_error()?;
    match &*lock(&event.record) {
        Record::At(_, time) if event.is_timed => time.get().copied().ok_or(Error::NOT_READY),
        _ => Err(Error::INVALID_HANDLE),
    }
}

api! {
    fn cuStreamCreate(handle: Pointer<Handle<Stream>>, flags: u32) {
        create(handle, flags, 0)
    }

    fn cuStreamCreateWithPriority(handle: Pointer<Handle<Stream>>, flags: u32, priority: i32) {
        create(handle, flags, priority)
    }

    fn cuStreamDestroy | cuStreamDestroy_v2(stream: Handle<Stream>) {
        stream.remove().map(drop)
    }

    fn cuStreamSynchronize | cuStreamSynchronize_ptsz(stream: Handle<Stream>) {
        let stream = stream.stream()?;
        stream.context.refuse_during_capture().and_then(|()| stream.synchronize())
    }

    fn cuStreamQuery | cuStreamQuery_ptsz(stream: Handle<Stream>) {
        let stream = stream.stream()?;
        stream.context.refuse_during_capture()?;
        query(&stream.ends()?)
    }

    fn cuStreamWaitEvent | cuStreamWaitEvent_ptsz(stream: Handle<Stream>, event: Handle<Event>, flags: u32) {
        ensure(flags == 0, Error::NOT_SUPPORTED)?;
        stream.stream()?.wait_for(&*event.get()?)
    }

    fn cuStreamGetFlags | cuStreamGetFlags_ptsz(stream: Handle<Stream>, flags: Pointer<u32>) {
        flags.set(stream.stream()?.flags)
    }

    fn cuStreamGetPriority | cuStreamGetPriority_ptsz(stream: Handle<Stream>, priority: Pointer<i32>) {
        priority.set(stream.stream()?.priority)
    }

    fn cuStreamGetId | cuStreamGetId_ptsz(stream: Handle<Stream>, id: Pointer<u64>) {
        id.set(stream.stream()?.id)
    }

    fn cuStreamGetDevice | cuStreamGetDevice_ptsz(stream: Handle<Stream>, device: Pointer<i32>) {
        device.set(stream.stream()?.context.device)
    }

    fn cuStreamGetCtx | cuStreamGetCtx_ptsz(stream: Handle<Stream>, context: Pointer<Handle<Context>>) {
        context.set(stream.stream()?.context.handle())
    }

    fn cuStreamGetCtx_v2(stream: Handle<Stream>, context: Pointer<Handle<Context>>, green: Pointer<u64>) {
        green.set_unless_null(0);
        context.set(stream.stream()?.context.handle())
    }

    fn cuLaunchHostFunc | cuLaunchHostFunc_ptsz(
        stream: Handle<Stream>,
        function: Option<extern "C" fn(usize)>,
        data: usize,
    ) {
        let function = function.ok_or(Error::INVALID_VALUE)?;
        stream.stream()?.submit(Arc::new(move || {
            call_back(|| function(data));
            Ok(())
        }))
    }

    fn cuStreamAddCallback | cuStreamAddCallback_ptsz(
        handle: Handle<Stream>,
        function: Option<extern "C" fn(u64, u32, usize)>,
        data: usize,
        flags: u32,
    ) {
        let (stream, function) =
            (handle.stream()?, function.filter(|_| flags == 0).ok_or(Error::INVALID_VALUE)?);
        stream.refuse_if_capturing(Error::STREAM_CAPTURE_UNSUPPORTED)?;
        let status = || check_sticky_error().map_or_else(|error| error.0, |()| 0);
        stream.enqueue(move || call_back(|| function(handle.0, status(), data)))
    }

    fn cuEventCreate(handle: Pointer<Handle<Event>>, flags: u32) {
        let context = current()?;
        ensure(flags < 8, Error::INVALID_VALUE)?;
        let (owner, is_timed) = (context.id, flags & DISABLE_TIMING == 0);
        handle
            .checked()?
            .set(driver()?.add(Event { context, is_timed, record: Mutex::new(Record::Never) }, owner))
    }

    fn cuEventDestroy | cuEventDestroy_v2(event: Handle<Event>) {
        event.remove().map(drop)
    }

    fn cuEventRecord | cuEventRecord_ptsz(event: Handle<Event>, stream: Handle<Stream>) {
        record(event, stream)
    }

    fn cuEventRecordWithFlags | cuEventRecordWithFlags_ptsz(event: Handle<Event>, stream: Handle<Stream>, flags: u32) {
        ensure(flags == 0, Error::NOT_SUPPORTED).and_then(|()| record(event, stream))
    }

    fn cuEventQuery(event: Handle<Event>) {
        let event = event.get()?;
        query(marker(&event)?.as_slice())
    }

    fn cuEventSynchronize(event: Handle<Event>) {
        let event = event.get()?;
        marker(&event)?.iter().for_each(Marker::block_host);
        check_sticky_error()
    }

    /// This is how long the simulation took. It says nothing of a GPU.
    fn cuEventElapsedTime | cuEventElapsedTime_v2(
        milliseconds: Pointer<f32>,
        start: Handle<Event>,
        end: Handle<Event>,
    ) {
        let (start, end) = (time_of(start)?, time_of(end)?);
        milliseconds.set(((end - start).as_secs_f32() - (start - end).as_secs_f32()) * 1000.0)
    }
}
