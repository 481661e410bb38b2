//! Runs a test in a process of its own, with the simulator as its `libcuda`.

use std::ffi::{CStr, c_void};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::ptr::null_mut;
use std::sync::LazyLock;

pub use cudarc::driver::sys::CUresult::*;
pub use cudarc::driver::sys::*;

const CHILD: &str = "PTX_SIM_TEST_FOLDER";

/// Holds the library under the driver's names, and the kernels as `kernels.ptx`, `.fatbin` and `.cubin`.
pub static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    if let Some(folder) = std::env::var_os(CHILD) {
        return folder.into();
    }
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("ptx-sim é");
    _ = std::fs::remove_dir_all(&folder);
    std::fs::create_dir_all(&folder).unwrap();
    for name in ["libcuda.so", "libcuda.so.1"] {
        std::os::unix::fs::symlink(built_library(), folder.join(name)).unwrap();
    }
    for kind in ["ptx", "fatbin", "cubin"] {
        let output = folder.join(format!("kernels.{kind}"));
        succeed(
            Command::new("nvcc")
                .args(["-arch=sm_80", &format!("-{kind}")])
                .arg(source("kernels.cu"))
                .arg("-o")
                .arg(output),
        );
    }
    folder
});

/// The library in `dist/`, which `./y.sh test` builds first. Cargo does not tell a test where a `cdylib` is.
fn built_library() -> PathBuf {
    let dist = std::env::var_os("RUSTC_CODEGEN_PTX_DIST").expect("run this through `./y.sh test`");
    Path::new(&dist).join("lib/sim/libcuda.so.1")
}

pub fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/driver").join(name)
}

/// Returns what the command printed, to standard output and then to standard error.
#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{command:?}: {}\n{text}", output.status);
    text
}

pub fn on_simulator(command: &mut Command) -> &mut Command {
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("PTX_SIM_")) {
        command.env_remove(name);
    }
    command.env("LD_LIBRARY_PATH", &*FOLDER)
}

/// Runs `test` with these variables set, and checks that it prints each of `printed`.
#[track_caller]
pub fn isolated(variables: &[(&str, &str)], printed: &[&str], test: impl FnOnce()) {
    let Some(text) = output_in_isolation(variables, test) else { return };
    for words in printed {
        assert!(text.contains(words), "`{words}` is not in:\n{text}");
    }
}

/// Returns what `test` prints with these variables set, or nothing within the process that runs it.
#[track_caller]
pub fn output_in_isolation(variables: &[(&str, &str)], test: impl FnOnce()) -> Option<String> {
    if std::env::var_os(CHILD).is_some() {
        test();
        return None;
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    on_simulator(&mut command).env(CHILD, &*FOLDER).current_dir(&*FOLDER).envs(variables.iter().copied());
    let text = succeed(command.args(["--exact", "--nocapture", std::thread::current().name().unwrap()]));
    assert!(text.contains("1 passed"), "{text}");
    Some(text)
}

#[track_caller]
pub fn ok(result: CUresult) {
    assert_eq!(result, CUDA_SUCCESS);
}

/// The value that a call writes through its pointer.
#[track_caller]
pub fn get<T>(call: impl FnOnce(*mut T) -> CUresult) -> T {
    let mut value = std::mem::MaybeUninit::uninit();
    ok(call(value.as_mut_ptr()));
    unsafe { value.assume_init() }
}

pub fn image(kind: &str) -> Vec<u8> {
    [std::fs::read(FOLDER.join(format!("kernels.{kind}"))).unwrap(), vec![0]].concat()
}

/// Makes the primary context current, and loads the kernels.
pub fn start() -> CUmodule {
    unsafe {
        ok(cuInit(0));
        ok(cuCtxSetCurrent(get(|context| cuDevicePrimaryCtxRetain(context, 0))));
        get(|module| cuModuleLoadData(module, image("ptx").as_ptr().cast()))
    }
}

pub fn function(module: CUmodule, name: &CStr) -> CUfunction {
    get(|function| unsafe { cuModuleGetFunction(function, module, name.as_ptr()) })
}

pub fn upload(words: &[u32]) -> u64 {
    let address = get(|address| unsafe { cuMemAlloc_v2(address, size_of_val(words)) });
    ok(unsafe { cuMemcpyHtoD_v2(address, words.as_ptr().cast(), size_of_val(words)) });
    address
}

pub fn download<const N: usize>(address: u64) -> [u32; N] {
    get(|words: *mut [u32; N]| unsafe { cuMemcpyDtoH_v2(words.cast(), address, 4 * N) })
}

/// A word that both the host and the device can reach.
pub fn mapped_word() -> (&'static std::sync::atomic::AtomicU32, u64) {
    unsafe {
        let host = get(|host| cuMemHostAlloc(host, 4, CU_MEMHOSTALLOC_DEVICEMAP));
        host.cast::<u32>().write(0);
        (&*host.cast(), get(|address| cuMemHostGetDevicePointer_v2(address, host, 0)))
    }
}

/// Launches a kernel that takes a buffer, and perhaps an amount, which is 1.
pub fn launch(
    function: CUfunction,
    [blocks, threads, shared]: [u32; 3],
    stream: CUstream,
    mut buffer: u64,
) -> CUresult {
    let mut amount = 1i16;
    let mut arguments: [*mut c_void; 2] = [(&raw mut buffer).cast(), (&raw mut amount).cast()];
    unsafe {
        cuLaunchKernel(
            function,
            blocks,
            1,
            1,
            threads,
            1,
            1,
            shared,
            stream,
            arguments.as_mut_ptr(),
            null_mut(),
        )
    }
}

pub const DEFAULT: CUstream = null_mut();
pub const ONE_THREAD: [u32; 3] = [1, 1, 0];
