//! The environment variables.

use crate::support::*;

fn finish(name: &std::ffi::CStr, threads: u32) -> CUresult {
    let (kernel, buffer) = (function(start(), name), get(|address| unsafe { cuMemAlloc_v2(address, 256) }));
    ok(launch(kernel, [1, threads, 0], DEFAULT, buffer));
    unsafe { cuCtxSynchronize() }
}

#[test]
fn races_pass_unless_checked() {
    isolated(&[], &[], || ok(finish(c"racy", 2)));
}

#[test]
fn the_race_check() {
    let variables = [("PTX_SIM_CHECK", "nc, race"), ("PTX_SIM_SEED", "12")];
    isolated(&variables, &["data race in kernel `racy`"], || {
        assert_eq!(finish(c"racy", 2), CUDA_ERROR_LAUNCH_FAILED)
    });
}

#[test]
fn the_check_for_uninitialized_memory() {
    isolated(&[("PTX_SIM_CHECK", "uninit")], &["uninitialized memory in kernel `add`"], || {
        ok(launch(function(start(), c"add"), ONE_THREAD, DEFAULT, upload(&[1])));
        ok(unsafe { cuCtxSynchronize() });
        assert_eq!(finish(c"add", 1), CUDA_ERROR_LAUNCH_FAILED);
    });
}

#[test]
fn a_launch_can_go_on_after_a_finding() {
    let variables = [("PTX_SIM_CHECK", "race"), ("PTX_SIM_ON_FINDING", "continue")];
    isolated(&variables, &["data race in kernel `racy`"], || ok(finish(c"racy", 2)));
}

#[test]
fn the_step_limit() {
    isolated(&[("PTX_SIM_STEP_LIMIT", "10_000")], &["10000 instructions"], || {
        assert_eq!(finish(c"wait_for", 1), CUDA_ERROR_LAUNCH_TIMEOUT)
    });
}

#[test]
fn a_misspelt_setting_stops_the_program() {
    isolated(&[("PTX_SIM_CHECK", "races")], &["PTX_SIM_CHECK is `races`, but must be"], || {
        assert_eq!(unsafe { cuInit(0) }, CUDA_ERROR_INVALID_VALUE);
    });
}

#[test]
fn counters_go_to_a_file_as_lines_of_json() {
    isolated(&[("PTX_SIM_COUNTERS", "counters.jsonl")], &[], || {
        (0..2).for_each(|_| ok(finish(c"add", 64)));
        let text = std::fs::read_to_string("counters.jsonl").unwrap();
        let lines = Vec::from_iter(text.lines().map(|line| line.parse::<serde_json::Value>().unwrap()));
        assert_eq!((lines.len(), &lines[1]["version"], &lines[1]["kernel"]), (2, &1.into(), &"add".into()));
        assert_eq!([&lines[1]["counts"]["global_requests"], &lines[1]["counts"]["global_sectors"]], [4, 16]);
        assert_eq!(lines[1].get("lines"), None);
        let manual = std::fs::read_to_string(source("../../../../../docs/simulator.md")).unwrap();
        assert!(
            lines[1]["counts"].as_object().unwrap().keys().all(|name| manual.contains(&format!("`{name}`")))
        );
    });
}

#[test]
fn line_counters_are_added_on_request() {
    let ptx = cr#".version 8.0 .target sm_80 .address_size 64
        .entry k(.param .u64 unused) {
            .reg .b32 r;
            mov.u32 r, 0;
            .loc 1 7 1
            add.u32 r, r, 1;
            ret;
        }
        .file 1 "a b/caf\303\251.rs""#;
    let printed = output_in_isolation(&[("PTX_SIM_LINE_COUNTERS", "1")], || {
        start();
        let module = get(|module| unsafe { cuModuleLoadData(module, ptx.as_ptr().cast()) });
        ok(launch(function(module, c"k"), [1, 40, 0], DEFAULT, 0));
        ok(unsafe { cuCtxSynchronize() });
    });
    let Some(printed) = printed else { return };
    let record = printed.lines().find_map(|line| line.split_once("ptx-sim: ")).expect(&printed).1;
    let record: serde_json::Value = record.parse().unwrap();
    let expected = serde_json::json!([
        { "file": null, "line": null, "counts": { "warp_instructions": 2, "thread_instructions": 40 } },
        { "file": "a b/café.rs", "line": 7, "counts": { "warp_instructions": 4, "thread_instructions": 80 } },
    ]);
    assert_eq!((&record["version"], &record["lines"]), (&1.into(), &expected));
}

#[test]
fn the_architecture_and_the_number_of_devices() {
    isolated(
        &[("PTX_SIM_ARCH", "sm_75"), ("PTX_SIM_DEVICES", "2")],
        &["is for sm_80, which is newer than the device's sm_75"],
        || unsafe {
            ok(cuInit(0));
            assert_eq!(
                (get(|count| cuDeviceGetCount(count)), cuDeviceGet(&mut 0, 2)),
                (2, CUDA_ERROR_INVALID_DEVICE)
            );
            let context = cudarc::driver::CudaContext::new(1).unwrap();
            assert_eq!(
                (context.compute_capability().unwrap(), get(|device| cuCtxGetDevice(device))),
                ((7, 5), 1)
            );
            assert_eq!(
                cuModuleLoadData(&mut std::ptr::null_mut(), image("ptx").as_ptr().cast()),
                CUDA_ERROR_INVALID_PTX
            );
        },
    );
}
