use std::ffi::{CStr, c_void};
use std::ptr::null_mut;

use CUjit_option::*;

use crate::support::*;

const HEADER: &str = ".version 8.0\n.target sm_75\n.address_size 64\n";

/// Calls `f` with options that ask for an error log, and returns its result with the log.
fn with_log(
    capacity: usize,
    f: impl FnOnce(*mut CUjit_option, *mut *mut c_void) -> CUresult,
) -> (CUresult, String) {
    let mut log = [0xffu8; 256];
    let (mut keys, mut values) = (
        [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES],
        [log.as_mut_ptr().cast(), capacity as _],
    );
    let result = f(keys.as_mut_ptr(), values.as_mut_ptr());
    assert!(log[capacity..].iter().all(|&byte| byte == 0xff));
    (result, CStr::from_bytes_until_nul(&log).unwrap().to_str().unwrap().into())
}

#[test]
fn bad_images_get_the_driver_s_codes_and_a_reason() {
    isolated(&[], &["cannot load the module: this is a cubin", "load the fatbin"], || unsafe {
        start();
        let load = |text: &str, capacity| {
            with_log(capacity, |keys, values| {
                cuModuleLoadDataEx(&mut null_mut(), format!("{text}\0").as_ptr().cast(), 2, keys, values)
            })
        };
        let unknown = format!("{HEADER}.entry k() {{\nfrobnicate;\n}}");
        assert_eq!(
            load(&unknown, 200),
            (
                CUDA_ERROR_INVALID_PTX,
                "line 5: `frobnicate` is not an instruction that the simulator supports".into()
            )
        );
        assert_eq!(load(&unknown, 7), (CUDA_ERROR_INVALID_PTX, "line 5".into()));
        assert_eq!(load(HEADER, 200), (CUDA_SUCCESS, String::new()));
        assert_eq!(
            [load("", 200).0, load(".version 99.0", 200).0],
            [CUDA_ERROR_INVALID_PTX, CUDA_ERROR_UNSUPPORTED_PTX_VERSION]
        );
        assert_eq!(
            cuModuleLoadData(&mut null_mut(), image("cubin").as_ptr().cast()),
            CUDA_ERROR_NO_BINARY_FOR_GPU
        );
        assert_eq!(cuModuleLoadData(&mut null_mut(), null_mut()), CUDA_ERROR_INVALID_VALUE);
        assert_eq!(cuModuleLoad(&mut null_mut(), c"absent.ptx".as_ptr()), CUDA_ERROR_FILE_NOT_FOUND);
    });
}

#[test]
fn variables_live_until_their_module_is_unloaded() {
    isolated(&[], &[], || unsafe {
        let (module, buffer, mut size) = (start(), upload(&[1]), 0);
        let [offset, total] = [c"offset", c"total"]
            .map(|name| get(|address| cuModuleGetGlobal_v2(address, &mut size, module, name.as_ptr())));
        assert_eq!((download(offset), size), ([100], 4));
        ok(cuMemsetD32_v2(offset, 20, 1));
        let kernel = function(module, c"add_offset");
        ok(launch(kernel, ONE_THREAD, DEFAULT, buffer));
        assert_eq!((download(buffer), *(total as *const u32)), ([21], 21));
        assert_eq!(cuModuleGetFunction(&mut null_mut(), module, c"absent".as_ptr()), CUDA_ERROR_NOT_FOUND);
        ok(cuModuleUnload(module));
        assert_eq!(
            [launch(kernel, ONE_THREAD, DEFAULT, buffer), cuModuleUnload(module)],
            [CUDA_ERROR_INVALID_HANDLE; 2]
        );
        assert_eq!(cuMemsetD32_v2(offset, 0, 1), CUDA_ERROR_INVALID_VALUE);
    });
}

#[test]
fn a_library_loads_from_nvcc_s_wrapper_with_no_context() {
    isolated(&[], &[], || unsafe {
        ok(cuInit(0));
        let fatbin = image("fatbin");
        let wrapper = [1 << 32 | 0x4662_43b1, fatbin.as_ptr() as u64, 0];
        let library = get(|library| {
            cuLibraryLoadData(
                library,
                wrapper.as_ptr().cast(),
                null_mut(),
                null_mut(),
                0,
                null_mut(),
                null_mut(),
                0,
            )
        });
        let kernel = get(|kernel| cuLibraryGetKernel(kernel, library, c"add".as_ptr()));
        start();
        let buffer = upload(&[0]);
        ok(launch(get(|function| cuKernelGetFunction(function, kernel)), ONE_THREAD, DEFAULT, buffer));
        ok(launch(kernel.cast(), ONE_THREAD, DEFAULT, buffer));
        ok(cuLibraryUnload(library));
        assert_eq!(download(buffer), [2]);
    });
}

#[test]
fn linking() {
    isolated(&[], &[], || unsafe {
        start();
        let caller = format!(
            "{HEADER}.extern .func put(.reg .b64 at); .visible .entry k(.param .u64 p) {{ .reg .b64 at; ld.param.u64 at, [p]; call put, (at); }}"
        );
        let callee = format!("{HEADER}.visible .func put(.reg .b64 at) {{ st.u32 [at], 5; }}");
        let link = |texts: &[&str], keys, values| {
            let (link, mut image) = (get(|link| cuLinkCreate_v2(2, keys, values, link)), null_mut());
            for text in texts {
                ok(cuLinkAddData_v2(
                    link,
                    CUjitInputType::CU_JIT_INPUT_PTX,
                    text.as_ptr() as _,
                    text.len(),
                    null_mut(),
                    0,
                    null_mut(),
                    null_mut(),
                ));
            }
            let result = cuLinkComplete(link, &mut image, &mut 0);
            if result == CUDA_SUCCESS {
                let (module, buffer) = (get(|module| cuModuleLoadData(module, image)), upload(&[0]));
                ok(launch(function(module, c"k"), ONE_THREAD, DEFAULT, buffer));
                assert_eq!(download(buffer), [5]);
            }
            ok(cuLinkDestroy(link));
            result
        };
        assert_eq!(with_log(200, |keys, values| link(&[&caller, &callee], keys, values)).0, CUDA_SUCCESS);
        assert_eq!(
            with_log(200, |keys, values| link(&[&caller], keys, values)),
            (CUDA_ERROR_INVALID_PTX, "line 4: `put` is declared but never defined".into())
        );
    });
}
