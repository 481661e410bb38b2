//! The driver's checks of tensor maps and of clusters, as `cuda.h` gives them.

use std::ptr::null_mut;

use crate::support::*;

#[test]
fn a_tensor_map_must_meet_each_requirement() {
    let printed =
        ["not a multiple of 16", "must be from 1 to 256", "and the swizzle 64", "cannot be filled with NaN"];
    isolated(&[], &printed, || unsafe {
        start();
        let buffer = upload(&[0; 64]);
        let encode = |offset: u64, extent: u64, stride: u64, box_width: u32, fill: u32| {
            cuTensorMapEncodeTiled(
                &mut CUtensorMap { opaque: [0; 16] },
                CUtensorMapDataType::CU_TENSOR_MAP_DATA_TYPE_UINT32,
                2,
                (buffer + offset) as _,
                [extent, 2].as_ptr(),
                [stride].as_ptr(),
                [box_width, 2].as_ptr(),
                [1, 1].as_ptr(),
                CUtensorMapInterleave::CU_TENSOR_MAP_INTERLEAVE_NONE,
                CUtensorMapSwizzle::CU_TENSOR_MAP_SWIZZLE_64B,
                CUtensorMapL2promotion::CU_TENSOR_MAP_L2_PROMOTION_NONE,
                std::mem::transmute::<u32, CUtensorMapFloatOOBfill>(fill),
            )
        };
        ok(encode(16, 1 << 32, (1 << 40) - 16, 16, 0));
        let wrong = [
            encode(8, 30, 128, 16, 0),
            encode(0, 0, 128, 16, 0),
            encode(0, (1 << 32) + 1, 128, 16, 0),
            encode(0, 30, 120, 16, 0),
            encode(0, 30, 1 << 40, 16, 0),
            encode(0, 30, 128, 260, 0),
            encode(0, 30, 128, 15, 0),
            encode(0, 30, 128, 20, 0),
            encode(0, 30, 128, 16, 1),
        ];
        assert_eq!(wrong, [CUDA_ERROR_INVALID_VALUE; 9]);
    });
}

#[test]
fn a_cluster_must_divide_its_grid_and_be_portable() {
    isolated(&[], &["not a multiple of the cluster", "from 1 to 8 blocks"], || unsafe {
        let (add, mut buffer, mut step) = (function(start(), c"add"), upload(&[0]), 0u16);
        let mut launch = |grid: u32, cluster: u32| {
            let mut attribute: CUlaunchAttribute = std::mem::zeroed();
            attribute.id = CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
            (&raw mut attribute.value).cast::<[u32; 3]>().write([1, cluster, 1]);
            let config = CUlaunchConfig {
                gridDimX: 1,
                gridDimY: grid,
                gridDimZ: 1,
                blockDimX: 1,
                blockDimY: 1,
                blockDimZ: 1,
                sharedMemBytes: 0,
                hStream: DEFAULT,
                attrs: &mut attribute,
                numAttrs: 1,
            };
            cuLaunchKernelEx(
                &config,
                add,
                [(&raw mut buffer).cast(), (&raw mut step).cast()].as_mut_ptr(),
                null_mut(),
            )
        };
        let refused = CUDA_ERROR_INVALID_CLUSTER_SIZE;
        assert_eq!([launch(16, 8), launch(3, 2), launch(16, 16)], [CUDA_SUCCESS, refused, refused]);
        ok(cuFuncSetAttribute(
            add,
            CUfunction_attribute::CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
            1,
        ));
        ok(launch(16, 16));
        ok(cuCtxSynchronize());
    });
}
