//! Unmodified clients of the driver API: cudarc, and NVIDIA's bindings for Python.

use std::path::Path;
use std::process::Command;

use cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg};
use cudarc::nvrtc::Ptx;

use crate::support::*;

#[test]
fn cudarc_launches_a_kernel() {
    isolated(&[], &[], || {
        let context = CudaContext::new(0).unwrap();
        assert!(context.name().unwrap().contains("ptx-sim"));
        for (stream, file) in
            [(context.default_stream(), "kernels.ptx"), (context.new_stream().unwrap(), "kernels.fatbin")]
        {
            let add =
                context.load_module(Ptx::from_file(FOLDER.join(file))).unwrap().load_function("add").unwrap();
            let mut buffer = stream.clone_htod(&Vec::from_iter(5..4101u32)).unwrap();
            unsafe {
                stream
                    .launch_builder(&add)
                    .arg(&mut buffer)
                    .arg(&-5i16)
                    .launch(LaunchConfig::for_num_elems(4096))
            }
            .unwrap();
            assert_eq!(stream.clone_dtoh(&buffer).unwrap(), Vec::from_iter(0..4096));
        }
    });
}

#[test]
fn the_python_bindings_launch_a_kernel() {
    let (environment, requirements) =
        (Path::new(env!("CARGO_TARGET_TMPDIR")).join("cuda-bindings"), source("requirements.txt"));
    let (python, installed) = (environment.join("bin/python"), environment.join("requirements.txt"));
    if std::fs::read(&installed).ok() != std::fs::read(&requirements).ok() {
        succeed(Command::new("python3").args(["-m", "venv", "--clear"]).arg(&environment));
        succeed(Command::new(&python).args(["-m", "pip", "install", "--requirement"]).arg(&requirements));
        std::fs::copy(&requirements, &installed).unwrap();
    }
    let printed = succeed(
        on_simulator(&mut Command::new(python)).arg(source("launch.py")).arg(FOLDER.join("kernels.fatbin")),
    );
    assert_eq!(printed, "ptx-sim (simulated sm_90) [10, 11, 12, 13, 14, 15]\n");
}

#[test]
fn entry_points_go_by_version_and_the_rest_is_not_supported() {
    isolated(&[], &[], || unsafe {
        let find = |name: &std::ffi::CStr, version| {
            get(|address| cuGetProcAddress_v2(name.as_ptr(), address, version, 0, std::ptr::null_mut()))
        };
        let exported = |name: &str| *culib().get::<*mut std::ffi::c_void>(name).unwrap();
        assert_eq!(find(c"cuMemAlloc", 12000), exported("cuMemAlloc_v2"));
        assert_eq!(
            [11000, 12000, 13000].map(|version| find(c"cuCtxCreate", version)),
            ["cuCtxCreate_v2", "cuCtxCreate_v3", "cuCtxCreate_v4"].map(exported)
        );
        assert!(find(c"cuNothing", 13000).is_null());
        assert_eq!(cuDeviceGetCount(&mut 0), CUDA_ERROR_NOT_INITIALIZED);
        start();
        assert_eq!(cuTexObjectDestroy(1), CUDA_ERROR_NOT_SUPPORTED);
        assert_eq!(
            std::ffi::CStr::from_ptr(get(|name| cuGetErrorName(CUDA_ERROR_INVALID_PTX, name))),
            c"CUDA_ERROR_INVALID_PTX"
        );
    });
}
