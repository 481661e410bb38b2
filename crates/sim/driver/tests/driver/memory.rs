use std::ptr::null_mut;

use crate::support::*;

#[test]
fn copies_and_fills_stay_within_their_allocations() {
    isolated(&[], &["are not within one live allocation"], || unsafe {
        start();
        let (a, b) = (upload(&[1, 2, 3, 4]), upload(&[0; 4]));
        ok(cuMemcpyDtoD_v2(b, a + 8, 8));
        ok(cuMemsetD16_v2(b + 8, 0xabcd, 3));
        ok(cuMemsetD8Async(b + 15, 7, 1, DEFAULT));
        assert_eq!(download(b), [3, 4, 0xabcd_abcd, 0x0700_abcd]);
        let mut host = [0u8; 32];
        ok(cuMemFree_v2(a));
        let refused = [
            cuMemcpyDtoH_v2(host.as_mut_ptr().cast(), b + 1, 16),
            cuMemcpyDtoH_v2(host.as_mut_ptr().cast(), a, 4),
            cuMemcpyHtoD_v2(host.as_ptr() as u64, host.as_ptr().cast(), 4),
            cuMemcpyHtoD_v2(b, null_mut(), 4),
            cuMemsetD32_v2(b, 0, usize::MAX / 2),
            cuMemsetD32_v2(b + 2, 0, 1),
            cuMemFree_v2(a),
            cuMemFree_v2(b + 4),
            cuMemAlloc_v2(&mut 0, 0),
        ];
        assert_eq!(refused, [CUDA_ERROR_INVALID_VALUE; 9]);
        assert_eq!(cuMemAlloc_v2(&mut 0, usize::MAX), CUDA_ERROR_OUT_OF_MEMORY);
    });
}

#[test]
fn rows_with_a_pitch() {
    isolated(&[], &[], || unsafe {
        start();
        let (mut pitch, host) = (0, [1u32, 2, 3, 4]);
        let rows = get(|address| cuMemAllocPitch_v2(address, &mut pitch, 12, 2, 4));
        ok(cuMemsetD2D32_v2(rows, pitch, 9, 3, 2));
        ok(cuMemcpy2D_v2(&CUDA_MEMCPY2D {
            srcXInBytes: 0,
            srcY: 0,
            srcMemoryType: CUmemorytype::CU_MEMORYTYPE_HOST,
            srcHost: host.as_ptr().cast(),
            srcDevice: 0,
            srcArray: null_mut(),
            srcPitch: 8,
            dstXInBytes: 4,
            dstY: 0,
            dstMemoryType: CUmemorytype::CU_MEMORYTYPE_DEVICE,
            dstHost: null_mut(),
            dstDevice: rows,
            dstArray: null_mut(),
            dstPitch: pitch,
            WidthInBytes: 8,
            Height: 2,
        }));
        assert_eq!([rows, rows + pitch as u64].map(download), [[9, 1, 2], [9, 3, 4]]);
    });
}

#[test]
fn pinned_registered_and_managed_memory_is_shared_with_the_host() {
    isolated(&[], &[], || unsafe {
        let (add, mut own) = (function(start(), c"add"), 0u32);
        ok(cuMemHostRegister_v2((&raw mut own).cast(), 4, 0));
        assert_eq!(
            cuMemHostRegister_v2((&raw mut own).cast(), 2, 0),
            CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED
        );
        let pinned = get(|host| cuMemAllocHost_v2(host, 4));
        let managed =
            get(|address| cuMemAllocManaged(address, 4, CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL as u32));
        for (word, is_managed) in [(&raw mut own, 0), (pinned.cast(), 0), (managed as *mut u32, 1)] {
            word.write(41);
            ok(launch(add, ONE_THREAD, DEFAULT, word as u64));
            ok(cuCtxSynchronize());
            let flag = get(|flag: *mut u32| {
                cuPointerGetAttribute(
                    flag.cast(),
                    CUpointer_attribute::CU_POINTER_ATTRIBUTE_IS_MANAGED,
                    word as u64,
                )
            });
            assert_eq!((word.read(), flag), (42, is_managed));
        }
        assert_eq!(
            [cuMemFreeHost(pinned), cuMemFree_v2(managed), cuMemHostUnregister((&raw mut own).cast())],
            [CUDA_SUCCESS; 3]
        );
        ok(launch(add, ONE_THREAD, DEFAULT, &raw mut own as u64));
        assert_eq!((cuCtxSynchronize(), own), (CUDA_ERROR_ILLEGAL_ADDRESS, 42));
    });
}

#[test]
fn memory_is_freed_in_stream_order() {
    isolated(&[], &["has been freed"], || unsafe {
        let (module, (flag, flag_address)) = (start(), mapped_word());
        let free = || get(|free| cuMemGetInfo_v2(free, &mut 0));
        let pool = get(|pool| cuDeviceGetDefaultMemPool(pool, 0));
        let (before, buffer) = (free(), get(|address| cuMemAllocFromPoolAsync(address, 4096, pool, DEFAULT)));
        ok(launch(function(module, c"wait_for"), ONE_THREAD, DEFAULT, flag_address));
        ok(launch(function(module, c"add"), ONE_THREAD, DEFAULT, buffer));
        ok(cuMemFreeAsync(buffer, DEFAULT));
        assert_eq!(free(), before - 4096);
        flag.store(1, std::sync::atomic::Ordering::SeqCst);
        assert_eq!((cuCtxSynchronize(), free()), (CUDA_SUCCESS, before));
        ok(launch(function(module, c"add"), ONE_THREAD, DEFAULT, buffer));
        assert_eq!(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
    });
}
