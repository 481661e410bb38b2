use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::SeqCst;

use CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL as GLOBAL;

use crate::support::*;

fn stream(flags: CUstream_flags) -> CUstream {
    get(|stream| unsafe { cuStreamCreate(stream, flags as u32) })
}

fn independent_stream() -> CUstream {
    stream(CUstream_flags::CU_STREAM_NON_BLOCKING)
}

fn recorded(stream: CUstream) -> CUevent {
    let event = get(|event| unsafe { cuEventCreate(event, 0) });
    ok(unsafe { cuEventRecord(event, stream) });
    event
}

#[test]
fn streams_run_in_the_background_and_wait_only_where_they_must() {
    isolated(&[], &[], || unsafe {
        let (module, (flag, flag_address), (count, count_address)) = (start(), mapped_word(), mapped_word());
        let (held, follower, free) =
            (stream(CUstream_flags::CU_STREAM_DEFAULT), independent_stream(), independent_stream());
        let start = recorded(held);
        ok(launch(function(module, c"wait_for"), ONE_THREAD, held, flag_address));
        let end = recorded(held);
        ok(cuStreamWaitEvent(follower, end, 0));
        ok(cuStreamWaitEvent(follower, recorded(DEFAULT), 0));
        ok(launch(function(module, c"add"), ONE_THREAD, follower, count_address));
        ok(launch(function(module, c"add"), ONE_THREAD, free, count_address));
        ok(cuStreamSynchronize(free));
        let queries = [
            cuStreamQuery(held),
            cuStreamQuery(follower),
            cuStreamQuery(DEFAULT),
            cuEventQuery(end),
            cuEventElapsedTime(&mut 0.0, start, end),
        ];
        assert_eq!((queries, count.load(SeqCst)), ([CUDA_ERROR_NOT_READY; 5], 1));
        ok(cuStreamDestroy_v2(follower));
        flag.store(1, SeqCst);
        ok(cuCtxSynchronize());
        assert_eq!((flag.load(SeqCst), count.load(SeqCst), cuEventQuery(end)), (2, 2, CUDA_SUCCESS));
        assert!(get(|time| cuEventElapsedTime(time, start, end)) > 0.0);
    });
}

#[test]
fn pageable_memory_can_be_reused_when_an_asynchronous_copy_returns() {
    isolated(&[], &[], || unsafe {
        let (module, (flag, flag_address), stream, buffer) =
            (start(), mapped_word(), independent_stream(), upload(&[0]));
        ok(launch(function(module, c"wait_for"), ONE_THREAD, stream, flag_address));
        let mut word = 5u32;
        ok(cuMemcpyHtoDAsync_v2(buffer, (&raw const word).cast(), 4, stream));
        (&raw mut word).write_volatile(6);
        flag.store(1, SeqCst);
        ok(cuMemcpyDtoHAsync_v2((&raw mut word).cast(), buffer, 4, stream));
        assert_eq!(word, 5);
    });
}

#[test]
fn a_captured_graph_runs_each_time_that_it_is_launched() {
    unsafe extern "C" fn triple(word: *mut c_void) {
        unsafe { *word.cast::<u32>() *= 3 }
    }
    isolated(&[], &[], || unsafe {
        let (add, (word, address), main, side) =
            (function(start(), c"add"), mapped_word(), independent_stream(), independent_stream());
        ok(cuStreamBeginCapture_v2(main, GLOBAL));
        let scratch = get(|scratch| cuMemAllocAsync(scratch, 4, main));
        ok(cuMemcpyAsync(scratch, address, 4, main));
        ok(cuStreamWaitEvent(side, recorded(main), 0));
        ok(launch(add, ONE_THREAD, side, scratch));
        ok(cuStreamWaitEvent(main, recorded(side), 0));
        ok(cuMemcpyAsync(address, scratch, 4, main));
        ok(cuMemFreeAsync(scratch, main));
        ok(cuLaunchHostFunc(main, Some(triple), address as _));
        assert_eq!(
            get(|status| cuStreamIsCapturing(side, status)),
            CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_ACTIVE
        );
        let graph = get(|graph| cuStreamEndCapture(main, graph));
        let executable = get(|executable| cuGraphInstantiateWithFlags(executable, graph, 0));
        ok(cuGraphDestroy(graph));
        for expected in [0, 3, 12] {
            assert_eq!((cuCtxSynchronize(), word.load(SeqCst)), (CUDA_SUCCESS, expected));
            ok(cuGraphLaunch(executable, side));
        }
        assert_eq!([cuGraphExecDestroy(executable), cuCtxSynchronize()], [CUDA_SUCCESS; 2]);
    });
}

#[test]
fn what_a_capture_forbids_spoils_it() {
    isolated(&[], &[], || unsafe {
        let (add, main, side) =
            (function(start(), c"add"), stream(CUstream_flags::CU_STREAM_DEFAULT), independent_stream());
        let earlier = recorded(side);
        let mistakes: [(&dyn Fn() -> CUresult, _); 4] = [
            (&|| cuStreamSynchronize(main), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED),
            (&|| cuMemAlloc_v2(&mut 0, 4), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED),
            (&|| launch(add, ONE_THREAD, DEFAULT, 0), CUDA_ERROR_STREAM_CAPTURE_IMPLICIT),
            (&|| cuStreamWaitEvent(main, earlier, 0), CUDA_ERROR_STREAM_CAPTURE_ISOLATION),
        ];
        for (mistake, error) in mistakes {
            ok(cuStreamBeginCapture_v2(main, GLOBAL));
            assert_eq!(
                [mistake(), cuStreamEndCapture(main, &mut null_mut())],
                [error, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED]
            );
        }
        ok(cuStreamBeginCapture_v2(main, GLOBAL));
        ok(cuStreamWaitEvent(side, recorded(main), 0));
        ok(launch(add, ONE_THREAD, side, 0));
        assert_eq!(cuStreamEndCapture(main, &mut null_mut()), CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
        assert_eq!(
            [cuStreamBeginCapture_v2(DEFAULT, GLOBAL), cuCtxSynchronize()],
            [CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, CUDA_SUCCESS]
        );
    });
}

#[test]
fn a_capture_forbids_waiting_for_the_context_or_for_other_streams() {
    isolated(&[], &[], || unsafe {
        start();
        let (main, side) = (independent_stream(), independent_stream());
        let event = recorded(side);
        let mistakes: [(_, &dyn Fn() -> CUresult); 4] = [
            (CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED, &|| cuCtxSynchronize()),
            (GLOBAL, &|| cuStreamQuery(side)),
            (GLOBAL, &|| cuEventQuery(event)),
            (GLOBAL, &|| cuCtxSetLimit(CUlimit::CU_LIMIT_STACK_SIZE, 2048)),
        ];
        for (mode, mistake) in mistakes {
            ok(cuStreamBeginCapture_v2(main, mode));
            assert_eq!(
                [mistake(), cuStreamEndCapture(main, &mut null_mut())],
                [CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED]
            );
        }
    });
}

#[test]
fn a_callback_may_not_call_the_driver() {
    unsafe extern "C" fn host_function(status: *mut c_void) {
        unsafe { *status.cast() = cuStreamQuery(DEFAULT) }
    }
    unsafe extern "C" fn callback(_: CUstream, _: CUresult, status: *mut c_void) {
        unsafe { *status.cast() = cuDeviceGetCount(&mut 0) }
    }
    isolated(&[], &["cuStreamQuery is called in a stream callback"], || unsafe {
        start();
        let [mut first, mut second] = [CUDA_SUCCESS; 2];
        ok(cuLaunchHostFunc(DEFAULT, Some(host_function), (&raw mut first).cast()));
        ok(cuStreamAddCallback(DEFAULT, Some(callback), (&raw mut second).cast(), 0));
        ok(cuCtxSynchronize());
        assert_eq!([first, second], [CUDA_ERROR_NOT_PERMITTED; 2]);
    });
}

#[test]
fn the_null_stream_of_a_per_thread_entry_point_is_the_threads_own() {
    isolated(&[], &[], || unsafe {
        let (module, (flag, flag_address)) = (start(), mapped_word());
        let held = stream(CUstream_flags::CU_STREAM_DEFAULT);
        ok(launch(function(module, c"wait_for"), ONE_THREAD, held, flag_address));
        let query = |flags| {
            let address = get(|address| {
                cuGetProcAddress_v2(c"cuStreamQuery".as_ptr(), address, 12000, flags, null_mut())
            });
            std::mem::transmute::<*mut c_void, extern "C" fn(CUstream) -> CUresult>(address)(DEFAULT)
        };
        assert_eq!([query(1), query(2)], [CUDA_ERROR_NOT_READY, CUDA_SUCCESS]);
        flag.store(1, SeqCst);
    });
}
