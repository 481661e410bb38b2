//! On the simulator, each test runs as an sm_90 and as an sm_89, with all checks and a random schedule.

mod clusters;
mod fp8;
mod kernels;
mod manual;
mod pipelines;

use std::process::Command;
use std::sync::Arc;
use std::{env, thread};

use ptx_host::Device;
use ptx_host::cudarc::driver::CudaStream;

ptx_device::embed!();

/// Runs `test` in a process of its own for each architecture, since the simulator's is fixed once it has started.
fn on_each_gpu(test: impl FnOnce(&Arc<CudaStream>)) {
    const INSIDE: &str = "PTX_TESTS_ISOLATED";
    let device = Device::open(0).unwrap();
    if env::var_os(INSIDE).is_some() {
        return test(&device.stream());
    }
    let architectures: &[&str] =
        if device.is_simulator() { &["sm_90", "sm_89"] } else { &[device.architecture()] };
    for architecture in architectures {
        let mut process = Command::new(env::current_exe().unwrap());
        process
            .args(["--exact", thread::current().name().unwrap()])
            .env(INSIDE, "1")
            .env("PTX_SIM_ARCH", architecture);
        process
            .env("PTX_SIM_CHECK", "all")
            .env("PTX_SIM_SEED", env::var("PTX_SIM_SEED").unwrap_or("1".to_owned()));
        let output = process.output().unwrap();
        let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(log.contains("1 passed"), "on {architecture}:\n{log}");
    }
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: Result<T, ptx_host::Error>, texts: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(texts.iter().all(|text| message.contains(text)), "{message}");
}
