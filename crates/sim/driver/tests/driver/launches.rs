use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::SeqCst;

use CUdevice_attribute::*;
use CUfunction_attribute::*;

use crate::support::*;

#[test]
fn a_packed_buffer_must_end_with_its_last_parameter() {
    isolated(
        &[],
        &["cannot launch `add`: the argument buffer has 16 bytes, and the parameters end at 10"],
        || unsafe {
            let (add, buffer) = (function(start(), c"add"), upload(&[1]));
            let (mut offset, mut size) = (0, 0);
            ok(cuFuncGetParamInfo(add, 1, &mut offset, &mut size));
            assert_eq!(
                (offset, size, cuFuncGetParamInfo(add, 2, &mut 0, &mut 0)),
                (8, 2, CUDA_ERROR_INVALID_VALUE)
            );
            let launch_packed = |mut size: usize| {
                let mut bytes = [buffer, 41];
                let mut extra: [*mut c_void; 5] =
                    [1 as _, bytes.as_mut_ptr().cast(), 2 as _, (&raw mut size).cast(), null_mut()];
                cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, DEFAULT, null_mut(), extra.as_mut_ptr())
            };
            assert_eq!(
                [16, 8, 10].map(launch_packed),
                [CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, CUDA_ERROR_INVALID_VALUE, CUDA_SUCCESS]
            );
            assert_eq!(
                cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, DEFAULT, null_mut(), null_mut()),
                CUDA_ERROR_INVALID_VALUE
            );
            assert_eq!(download(buffer), [42]);
        },
    );
}

#[test]
fn limits_refuse_a_launch_and_leave_the_context_usable() {
    isolated(&[], &["MAX_DYNAMIC_SHARED_SIZE_BYTES", "from 1 to 64 threads"], || unsafe {
        let (module, buffer) = (start(), upload(&[0]));
        let (add, tile) = (function(module, c"add"), function(module, c"tile"));
        for shape in [[0, 1, 0], [1 << 31, 1, 0], [1, 0, 0], [1, 1025, 0]] {
            assert_eq!(launch(add, shape, DEFAULT, buffer), CUDA_ERROR_INVALID_VALUE);
        }
        let attribute = |which| get(|value| cuFuncGetAttribute(value, which, tile));
        let attributes = [
            CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
            CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
            CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
        ];
        assert_eq!(attributes.map(attribute), [64, 1024, 47 << 10]);
        assert_eq!(launch(tile, [1, 65, 4], DEFAULT, buffer), CUDA_ERROR_INVALID_VALUE);
        assert_eq!(launch(tile, [1, 1, 48 << 10], DEFAULT, buffer), CUDA_ERROR_INVALID_VALUE);
        let most = get(|value| {
            cuDeviceGetAttribute(value, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 0)
        });
        assert_eq!(
            cuFuncSetAttribute(tile, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, most),
            CUDA_ERROR_INVALID_VALUE
        );
        ok(cuFuncSetAttribute(tile, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, most - 1024));
        ok(launch(tile, [1, 1, most as u32 - 1024], DEFAULT, buffer));
        assert_eq!(download(buffer), [2]);
        assert_eq!(launch(0x1234 as _, ONE_THREAD, DEFAULT, buffer), CUDA_ERROR_INVALID_HANDLE);
    });
}

/// The figures are those of the programming guide for sm_90: 2048 threads, 32 blocks and 228 KiB.
#[test]
fn occupancy() {
    isolated(&[], &[], || unsafe {
        let add = function(start(), c"add");
        let blocks = |(threads, shared)| {
            get(|blocks| cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, add, threads, shared))
        };
        assert_eq!([(32, 0), (256, 0), (700, 0), (32, 37 << 10)].map(blocks), [32, 8, 2, 6]);
        let mut grid = 0;
        assert_eq!(get(|block| cuOccupancyMaxPotentialBlockSize(&mut grid, block, add, None, 0, 0)), 1024);
        assert_eq!(
            grid,
            2 * get(|count| cuDeviceGetAttribute(count, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 0))
        );
        assert_eq!(get(|bytes| cuOccupancyAvailableDynamicSMemPerBlock(bytes, add, 6, 32)), 37 << 10);
    });
}

#[test]
fn a_cooperative_grid_may_fill_the_device_and_no_more() {
    isolated(&[], &[], || unsafe {
        let (count, mut buffer) = (function(start(), c"count_blocks"), upload(&[0]));
        let multiprocessors =
            get(|count| cuDeviceGetAttribute(count, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 0));
        let most = (multiprocessors
            * get(|blocks| cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, count, 1, 0)))
            as u32;
        let mut arguments = [(&raw mut buffer).cast()];
        let results = [most + 1, most].map(|blocks| {
            cuLaunchCooperativeKernel(count, blocks, 1, 1, 1, 1, 1, 0, DEFAULT, arguments.as_mut_ptr())
        });
        assert_eq!(
            (results, download(buffer)),
            ([CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE, CUDA_SUCCESS], [most])
        );
    });
}

#[test]
fn a_grid_that_waits_for_blocks_which_cannot_start_is_a_deadlock() {
    isolated(&[], &["deadlock in kernel `count_blocks`", "more blocks cannot start"], || unsafe {
        ok(launch(function(start(), c"count_blocks"), [1000, 1, 0], DEFAULT, upload(&[0])));
        assert_eq!(cuCtxSynchronize(), CUDA_ERROR_LAUNCH_FAILED);
    });
}

#[test]
fn a_fault_spoils_the_process_and_no_reset_cures_it() {
    isolated(&[], &["ptx-sim: illegal address in kernel `add`"], || unsafe {
        let (add, primary) = (function(start(), c"add"), get(|context| cuCtxGetCurrent(context)));
        let other = get(|context| cuCtxCreate_v3(context, null_mut(), 0, 0, 0));
        ok(cuCtxSetCurrent(primary));
        ok(launch(add, [1, 2, 0], DEFAULT, upload(&[0])));
        let later = [
            cuCtxSynchronize(),
            cuCtxSynchronize(),
            cuMemAlloc_v2(&mut 0, 4),
            launch(add, ONE_THREAD, DEFAULT, 0),
        ];
        assert_eq!(later, [CUDA_ERROR_ILLEGAL_ADDRESS; 4]);
        ok(cuDevicePrimaryCtxReset_v2(0));
        ok(cuCtxSetCurrent(other));
        let afresh = [
            cuDevicePrimaryCtxRetain(&mut null_mut(), 0),
            cuCtxCreate_v3(&mut null_mut(), null_mut(), 0, 0, 0),
            cuMemAlloc_v2(&mut 0, 4),
        ];
        assert_eq!(afresh, [CUDA_ERROR_ILLEGAL_ADDRESS; 3]);
    });
}

#[test]
fn what_a_kernel_wrote_to_the_host_outlives_its_trap() {
    isolated(&[], &["ptx-sim: trap in kernel `write_and_trap`"], || unsafe {
        let (module, (word, address)) = (start(), mapped_word());
        ok(launch(function(module, c"write_and_trap"), ONE_THREAD, DEFAULT, address));
        assert_eq!((cuStreamSynchronize(DEFAULT), word.load(SeqCst)), (CUDA_ERROR_LAUNCH_FAILED, 7));
    });
}

#[test]
fn printf_reaches_standard_output() {
    isolated(&[], &["hello from block 0\n", "hello from block 1\n"], || {
        ok(launch(function(start(), c"greet"), [2, 1, 0], DEFAULT, 0));
        ok(unsafe { cuCtxSynchronize() });
    });
}

#[test]
fn contexts_stack_and_keep_their_own_limits() {
    isolated(&[], &[], || unsafe {
        let (add, primary) = (function(start(), c"add"), get(|context| cuCtxGetCurrent(context)));
        let stack = || get(|bytes| cuCtxGetLimit(bytes, CUlimit::CU_LIMIT_STACK_SIZE));
        let other = get(|context| cuCtxCreate_v3(context, null_mut(), 0, 0, 0));
        ok(cuCtxSetLimit(CUlimit::CU_LIMIT_STACK_SIZE, 8192));
        assert_eq!(
            (stack(), cuCtxSetLimit(CUlimit::CU_LIMIT_STACK_SIZE, 1 << 20)),
            (8192, CUDA_ERROR_INVALID_VALUE)
        );
        let buffer = upload(&[0]);
        assert_eq!(launch(add, ONE_THREAD, DEFAULT, buffer), CUDA_ERROR_INVALID_HANDLE);
        ok(cuCtxDestroy_v2(other));
        assert_eq!((get(|context| cuCtxGetCurrent(context)), stack()), (primary, 1024));
        assert_eq!(
            (cuMemFree_v2(buffer), cuCtxSetCurrent(other)),
            (CUDA_ERROR_INVALID_VALUE, CUDA_ERROR_INVALID_CONTEXT)
        );
        assert_eq!(std::thread::spawn(|| cuCtxSynchronize()).join().unwrap(), CUDA_ERROR_INVALID_CONTEXT);
    });
}

/// Loads the kernels with their cubin, which is for sm_80.
fn crowded() -> CUfunction {
    start();
    function(get(|module| unsafe { cuModuleLoadData(module, image("fatbin").as_ptr().cast()) }), c"crowded")
}

#[test]
fn a_block_is_refused_for_the_registers_of_its_cubin() {
    isolated(&[], &["cannot launch `crowded`: the block has 1024 threads", "registers"], || unsafe {
        let (crowded, buffer) = (crowded(), upload(&[0]));
        let [registers, most] = [CU_FUNC_ATTRIBUTE_NUM_REGS, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK]
            .map(|which| get(|value| cuFuncGetAttribute(value, which, crowded)) as u32);
        assert!((81..=96).contains(&registers) && most == 640, "{registers} registers, {most} threads");
        assert_eq!(
            [1024, most + 1, most].map(|threads| launch(crowded, [1, threads, 0], DEFAULT, buffer)),
            [CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, CUDA_SUCCESS]
        );
        // Registers hold 20 warps, and 64 barriers serve four blocks of 16.
        let blocks =
            |threads| get(|blocks| cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, crowded, threads, 0));
        assert_eq!([1024, 256, 32].map(blocks), [0, 2, 4]);
        ok(cuCtxSynchronize());
    });
}

#[test]
fn a_chosen_architecture_ignores_a_cubin_that_it_cannot_run() {
    isolated(&[("PTX_SIM_ARCH", "sm_90")], &[], || {
        ok(launch(crowded(), [1, 1024, 0], DEFAULT, upload(&[0])));
        ok(unsafe { cuCtxSynchronize() });
    });
}

/// Has each of 65,536 threads hold 256 bytes for a moment, in two launches, and counts the warnings.
fn heap_warnings(set_up: impl FnOnce()) -> Option<usize> {
    let text = output_in_isolation(&[], || {
        let scratch = function(start(), c"scratch");
        set_up();
        (0..2).for_each(|_| ok(launch(scratch, [256, 256, 0], DEFAULT, upload(&[256]))));
        ok(unsafe { cuCtxSynchronize() });
    })?;
    Some(text.matches("kernel `scratch` may exhaust the heap").count())
}

fn set_heap(bytes: usize) {
    ok(unsafe { cuCtxSetLimit(CUlimit::CU_LIMIT_MALLOC_HEAP_SIZE, bytes) });
}

#[test]
fn a_heap_that_a_full_gpu_would_exhaust_gets_one_warning() {
    assert!(heap_warnings(|| set_heap((16 << 20) - 1024)).is_none_or(|count| count == 1));
}

#[test]
fn a_heap_that_holds_all_resident_threads_gets_no_warning() {
    assert!(heap_warnings(|| set_heap(16 << 20)).is_none_or(|count| count == 0));
}

/// Every launcher reads these attributes, so reading them is no sign that the heap was sized by them.
#[test]
fn a_heap_that_fits_only_the_simulated_device_gets_the_warning() {
    let attribute = |which| get(|value| unsafe { cuDeviceGetAttribute(value, which, 0) }) as usize;
    let threads = || {
        attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)
            * attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)
    };
    assert!(heap_warnings(|| set_heap(threads() * 300)).is_none_or(|count| count == 1));
}
