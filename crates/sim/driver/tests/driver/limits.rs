//! `cuCtxSetLimit`.

use CUdevice_attribute::*;
use CUlimit::*;

use crate::support::*;

fn free() -> usize {
    get(|free| unsafe { cuMemGetInfo_v2(free, &mut 0) })
}

#[test]
fn the_stack_takes_memory_for_every_resident_thread() {
    isolated(&[], &[], || unsafe {
        start();
        let attribute = |which| get(|value| cuDeviceGetAttribute(value, which, 0)) as usize;
        let threads = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)
            * attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
        let before = free();
        ok(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 65 << 10));
        assert_eq!(before - free(), threads * (64 << 10));
        assert_eq!(cuMemAlloc_v2(&mut 0, free() + 4096), CUDA_ERROR_OUT_OF_MEMORY);

        ok(cuCtxSetLimit(CU_LIMIT_MALLOC_HEAP_SIZE, free()));
        let refused = [(CU_LIMIT_STACK_SIZE, 128 << 10), (CU_LIMIT_MALLOC_HEAP_SIZE, usize::MAX)];
        assert_eq!(refused.map(|(which, size)| cuCtxSetLimit(which, size)), [CUDA_ERROR_OUT_OF_MEMORY; 2]);
        assert_eq!(get(|size| cuCtxGetLimit(size, CU_LIMIT_STACK_SIZE)), 65 << 10);

        ok(cuDevicePrimaryCtxReset_v2(0));
        start();
        assert_eq!(free(), before);
    });
}

#[test]
fn the_heap_and_printf_are_fixed_by_the_first_kernel_that_uses_them() {
    isolated(&[], &["CU_LIMIT_MALLOC_HEAP_SIZE cannot be set after"], || unsafe {
        let (module, buffer) = (start(), upload(&[0]));
        let after = |kernel| {
            ok(launch(function(module, kernel), ONE_THREAD, DEFAULT, buffer));
            [CU_LIMIT_PRINTF_FIFO_SIZE, CU_LIMIT_MALLOC_HEAP_SIZE].map(|which| cuCtxSetLimit(which, 16 << 20))
        };
        assert_eq!(after(c"add"), [CUDA_SUCCESS; 2]);
        assert_eq!(after(c"greet"), [CUDA_ERROR_INVALID_VALUE, CUDA_SUCCESS]);
        assert_eq!(after(c"allocate"), [CUDA_ERROR_INVALID_VALUE; 2]);
    });
}

#[test]
fn a_launch_raises_the_stack_to_what_its_kernel_needs() {
    isolated(&[], &[], || unsafe {
        ok(launch(function(start(), c"large_frame"), ONE_THREAD, DEFAULT, upload(&[5])));
        ok(cuCtxSynchronize());
        assert!(get(|size| cuCtxGetLimit(size, CU_LIMIT_STACK_SIZE)) >= 8192);
    });
}
