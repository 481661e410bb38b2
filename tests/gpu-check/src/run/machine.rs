//! Finds the GPU or the simulator, and sets up processes so that they use no other.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs, thread};

use ptx_gpu_check::Load;
use ptx_host::cudarc::driver::sys::{self, CUdevice_attribute};
use ptx_host::cudarc::driver::{DriverError, result};
use ptx_system::device::SIMULATOR_FOLDER;
use ptx_system::{Result, process};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::job::Job;

/// The device memory to allow for a context with its heap, and a test's buffers.
const CONTEXT_BYTES: u64 = 1 << 30;

#[derive(Serialize, Deserialize)]
pub(crate) struct GpuInfo {
    pub(crate) name: String,
    /// The compute capability, as in 90.
    pub(crate) architecture: u32,
    pub(crate) is_simulator: bool,
    /// The driver's release, as in `580.65.06`, if the name of its library tells.
    pub(crate) driver: Option<String>,
    /// The newest CUDA that the driver supports.
    pub(crate) cuda: String,
    pub(crate) free_bytes: u64,
    pub(crate) resident_threads: u64,
    /// Whether its compute mode lets several processes use it at once.
    pub(crate) is_shared: bool,
}

impl GpuInfo {
    pub(crate) fn open() -> std::result::Result<Self, ptx_host::Error> {
        let device = ptx_host::Device::open(0)?;
        let attribute =
            |name| Ok::<_, DriverError>(u64::from(device.context().attribute(name)?.unsigned_abs()));
        let (major, minor) = device.context().compute_capability()?;
        let mut cuda = 0;
        // SAFETY: the pointer is to a live variable.
        unsafe { sys::cuDriverGetVersion(&mut cuda) }.result()?;
        let mapped = fs::read_to_string("/proc/self/maps").unwrap_or_default();
        let release = mapped.lines().find_map(|line| Some(line.split_once("/libcuda.so.")?.1));
        Ok(Self {
            name: device.context().name()?,
            architecture: (10 * major + minor).unsigned_abs(),
            is_simulator: device.is_simulator(),
            driver: release.filter(|release| release.contains('.')).map(String::from),
            cuda: format!("{}.{}", cuda / 1000, cuda % 1000 / 10),
            free_bytes: result::mem_get_info()?.0 as u64,
            resident_threads: attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?
                * attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?,
            is_shared: attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_MODE)? == 0,
        })
    }

    /// Whether these cases can run at once. One always may try.
    pub(crate) fn can_run_together(&self, loads: &[Load]) -> bool {
        let bytes = |load: &Load| match load {
            Load::Stack(kibibytes) => Some(CONTEXT_BYTES + (kibibytes << 10) * self.resident_threads),
            Load::Alone => None,
        };
        let total: Option<u64> = loads.iter().map(bytes).sum();
        loads.len() == 1 || self.is_shared && total.is_some_and(|total| total <= self.free_bytes / 10 * 9)
    }
}

pub(crate) struct Machine {
    pub(crate) archive: PathBuf,
    /// If a chosen case needs them.
    pub(crate) recordings: Option<TempDir>,
    library_path: OsString,
}

impl Machine {
    pub(crate) fn new(archive: PathBuf, simulate: bool) -> Result<Self> {
        let inherited = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        let others =
            env::split_paths(&inherited).filter(|folder| folder.is_dir() && !holds_simulator(folder));
        let folders = simulate.then(|| archive.join(SIMULATOR_FOLDER)).into_iter().chain(others);
        let library_path = env::join_paths(folders.filter_map(|folder| std::path::absolute(folder).ok()));
        match library_path {
            Ok(library_path) if !archive.as_os_str().as_encoded_bytes().contains(&b':') => {
                Ok(Self { archive, recordings: None, library_path })
            }
            _ => Err(format!(
                "{} has a colon in its name, which LD_LIBRARY_PATH cannot hold",
                archive.display()
            )),
        }
    }

    /// A command that finds the right driver, and none of the settings of a checkout's tests.
    pub(crate) fn command(&self, program: OsString) -> Command {
        let mut command = Command::new(program);
        let is_foreign = |name: &str| {
            name.starts_with("RUST_TEST_") || name.starts_with("PTX_") && !name.starts_with("PTX_SIM_")
        };
        for (name, _) in env::vars_os().filter(|(name, _)| is_foreign(&name.to_string_lossy())) {
            command.env_remove(name);
        }
        command.env("LD_LIBRARY_PATH", &self.library_path).env("RUSTC_CODEGEN_PTX_DIST", &self.archive);
        command.env("CARGO_MANIFEST_DIR", self.archive.join("tests"));
        command
    }

    pub(crate) fn gpu(&self, simulate: bool) -> Result<GpuInfo> {
        let mut command = self.command(env::current_exe().map_err(|error| error.to_string())?.into());
        command.arg("--describe-device");
        let mut job = Job::start(command, Duration::from_secs(60))?;
        let termination = loop {
            match job.poll() {
                Some(termination) => break termination,
                None => thread::sleep(Duration::from_millis(10)),
            }
        };
        let output = job.finish();
        let gpu = output.lines().find_map(|line| serde_json::from_str::<GpuInfo>(line).ok());
        match (gpu, simulate) {
            (Some(gpu), _) if gpu.is_simulator == simulate => Ok(gpu),
            (Some(_), false) => {
                Err("there is no GPU: the driver is the simulator, which only --sim allows".to_owned())
            }
            (Some(gpu), true) => {
                Err(format!("the archive's simulator does not load, and {} answers", gpu.name))
            }
            (None, _) => {
                let why = output
                    .trim()
                    .strip_prefix("error: ")
                    .map_or(format!("{termination}: {output}"), String::from);
                Err(if simulate {
                    format!("the simulator does not start: {why}")
                } else {
                    format!("there is no GPU to run on; --sim uses the simulator instead\n  {why}")
                })
            }
        }
    }
}

fn holds_simulator(folder: &Path) -> bool {
    let is_simulator = |bytes: Vec<u8>| bytes.windows(8).any(|word| word == b"PTX_SIM_");
    ["libcuda.so", "libcuda.so.1"].iter().any(|name| fs::read(folder.join(name)).is_ok_and(is_simulator))
}

pub(crate) fn compute_sanitizer() -> Option<PathBuf> {
    let toolkits =
        ["CUDA_PATH", "CUDA_HOME"].into_iter().filter_map(env::var_os).chain(["/usr/local/cuda".into()]);
    let mut programs = toolkits.map(|toolkit| Path::new(&toolkit).join("bin/compute-sanitizer"));
    process::which("compute-sanitizer").or_else(|| programs.find(|program| process::is_program(program)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_h100_holds_as_many_cases_as_their_stacks_allow() {
        let mut gpu = GpuInfo {
            name: String::new(),
            architecture: 90,
            is_simulator: false,
            driver: None,
            cuda: String::new(),
            free_bytes: 78 << 30,
            resident_threads: 132 * 2048,
            is_shared: true,
        };
        // Each takes 8.25 GiB of stack, and 1 GiB besides.
        assert!(gpu.can_run_together(&[Load::Stack(32); 7]) && !gpu.can_run_together(&[Load::Stack(32); 8]));
        assert!(
            gpu.can_run_together(&[Load::Alone]) && !gpu.can_run_together(&[Load::Stack(1), Load::Alone])
        );
        gpu.is_shared = false;
        assert!(gpu.can_run_together(&[Load::Stack(512)]) && !gpu.can_run_together(&[Load::Stack(1); 2]));
    }
}
