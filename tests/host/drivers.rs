//! Drivers that are missing, incomplete or old.

use std::process::Command;

use ptx_host::{Device, Error};
use ptx_tests::{assert_mentions, device, download, in_own_process_with, skip, stream, succeed, upload};

use crate::arguments::{assert_mixed_arguments_arrive, launch};
use crate::mock::{SPY, with_driver};
use crate::{PTX, compiled, kernel, manifest};

/// A library that depends on no other.
const ALONE: &str = "-Wl,-soname,libcuda.so.1";

#[test]
fn the_size_sent_has_no_tail_padding() {
    let stderr = with_driver(SPY, &[], || {
        let mut out = upload(&[0i64]);
        launch(kernel("short_tail").call(stream()).pointer_mut(&mut out).value(-2i16)).unwrap();
        assert_eq!(download(&out), [-2]);
    });
    assert_mentions(&stderr, &["spy: a buffer of 10 bytes"]);
}

#[test]
fn a_driver_before_12_4_places_the_arguments_itself() {
    assert_mentions(
        &with_driver(SPY, &["-DVERSION=12020"], assert_mixed_arguments_arrive),
        &["spy: a pointer to each argument"],
    );
}

#[test]
fn a_driver_that_lacks_a_function_is_an_error() {
    with_driver("int cuInit(unsigned flags) { return 0; }", &[ALONE], || {
        assert!(matches!(Device::open(0), Err(Error::IncompleteDriver(_))));
    });
}

#[test]
fn a_driver_that_sees_no_device_is_an_error() {
    with_driver(SPY, &["-DINIT=100"], || {
        assert!(matches!(Device::open(0), Err(Error::NoDevice { ordinal: 0, count: 0 })));
    });
}

#[test]
fn the_toolkits_stub_does_not_hide_the_driver() {
    with_driver("int cuInit(unsigned flags) { return 34; }", &[ALONE], assert_mixed_arguments_arrive);
}

#[test]
fn no_parameter_is_asked_for_past_the_last() {
    let stderr = with_driver(SPY, &[], || {
        assert_mixed_arguments_arrive();
        for image in [&*PTX, &compiled("-fatbin")] {
            let module = device().load_foreign(image).unwrap();
            let count = |name| module.manifest().kernel(name).unwrap().params.len();
            assert_eq!(["nothing", "short_tail", "mixed"].map(count), [0, 2, 4]);
            module.kernel("mixed").unwrap();
        }
    });
    assert!(stderr.contains("cuFuncGetParamInfo succeeds") && !stderr.contains("fails"), "{stderr}");
}

#[test]
fn only_a_debug_module_lowers_the_drivers_optimization() {
    let stderr = with_driver(SPY, &[], || {
        for debug in [false, true] {
            let mut manifest = manifest();
            manifest.debug = debug;
            eprintln!("debug is {debug}");
            device().load(&PTX, manifest).unwrap();
        }
    });
    let (release, debug) = stderr.split_once("debug is true").unwrap();
    assert!(!release.contains("optimization level") && debug.contains("optimization level 0"), "{stderr}");
}

#[test]
fn an_older_driver_gets_the_ptx_of_a_fatbin_and_a_cubin_names_both_versions() {
    let banner = succeed(Command::new("nvcc").arg("--version"));
    let toolkit = banner.split_once("release ").unwrap().1.split_once(',').unwrap().0;
    let older = toolkit.split_once('.').unwrap().0.parse::<u32>().unwrap() - 1;
    with_driver(SPY, &[&format!("-DVERSION={older}080"), "-DNAME=\"A GPU\""], || {
        let (module, mut out) = (device().load(&compiled("-fatbin"), manifest()).unwrap(), upload(&[0i64]));
        launch(module.kernel("short_tail").unwrap().call(stream()).pointer_mut(&mut out).value(3i16))
            .unwrap();
        assert_eq!(download(&out), [3]);

        let refusal = device().load(&compiled("-cubin"), manifest()).unwrap_err().to_string();
        assert_mentions(&refusal, &[&format!("built with CUDA {toolkit}"), &format!("for CUDA {older}.8")]);
    });
}

#[test]
fn no_driver_is_an_error() {
    in_own_process_with(
        |command| _ = command.env_remove("LD_LIBRARY_PATH"),
        || {
            // SAFETY: this loads libcuda, which is made to be loaded at run time.
            if unsafe { ptx_host::cudarc::driver::sys::is_culib_present() } {
                skip("this machine has a driver");
            }
            assert_mentions(
                &Device::open(0).unwrap_err().to_string(),
                &["no CUDA driver", "LD_LIBRARY_PATH"],
            );
        },
    );
}
