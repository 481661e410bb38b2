//! The library that `-Zcodegen-backend` names. It checks the compiler, then loads the backend.
//!
//! A backend links one build of `librustc_driver`. In any other rustc it dies inside `dlopen`,
//! before its own code can explain why. This library links nothing of rustc, so it loads in all of
//! them, and forwards to `backend/librustc_codegen_ptx.so` beside itself only in the right one.

use std::any::Any;
use std::ffi::{CStr, CString, OsStr, c_void};
use std::mem::{self, MaybeUninit};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{self, Command};

/// Stands for `Box<dyn CodegenBackend>`: the same fat pointer, which is never dereferenced here.
type Backend = *mut dyn Any;

/// The function that rustc looks up in a backend.
#[unsafe(no_mangle)]
pub fn __rustc_codegen_backend() -> Backend {
    match load() {
        Ok(entry) => entry(),
        Err(message) => {
            eprintln!("error: {message}");
            process::exit(1)
        }
    }
}

fn load() -> Result<fn() -> Backend, String> {
    if open(Path::new(env!("NEEDED_DRIVER")), libc::RTLD_LAZY | libc::RTLD_NOLOAD).is_null() {
        return Err(wrong_toolchain());
    }
    let this = own_path().ok_or("rustc_codegen_ptx cannot find its own file")?;
    let backend = open(&this.with_file_name("backend/librustc_codegen_ptx.so"), libc::RTLD_NOW);
    if backend.is_null() {
        return Err(unloadable());
    }
    // SAFETY: `backend` is an open library, and the name is a C string.
    let entry = unsafe { libc::dlsym(backend, c"__rustc_codegen_backend".as_ptr()) };
    if entry.is_null() {
        return Err(unloadable());
    }
    // SAFETY: the same compiler built the backend and this library, and it returns a box of any
    // trait object as it does a raw pointer to one. The backend is never unloaded.
    Ok(unsafe { mem::transmute::<*mut c_void, fn() -> Backend>(entry) })
}

fn open(library: &Path, flags: libc::c_int) -> *mut c_void {
    let name = CString::new(library.as_os_str().as_bytes()).expect("a file's name has no NUL");
    // SAFETY: the name is a C string. It names our backend, or a library that is already loaded.
    unsafe { libc::dlopen(name.as_ptr(), flags) }
}

/// This library's path with symlinks resolved, so that a link to this library works from anywhere.
fn own_path() -> Option<PathBuf> {
    let mut info = MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: on success `dladdr` has filled `info`, with a name that lives as long as this library.
    let name = unsafe {
        if libc::dladdr(own_path as *const c_void, info.as_mut_ptr()) == 0 {
            return None;
        }
        CStr::from_ptr(info.assume_init().dli_fname)
    };
    Path::new(OsStr::from_bytes(name.to_bytes())).canonicalize().ok()
}

fn wrong_toolchain() -> String {
    let program = std::env::current_exe().unwrap_or_default();
    let output = Command::new(&program).arg("--version").output();
    let version = output.map(|output| String::from_utf8_lossy(&output.stdout).trim().to_owned());
    let found = version.as_deref().unwrap_or("an unknown version");
    let needed = env!("NEEDED_VERSION");
    format!(
        "rustc_codegen_ptx was built for another Rust toolchain\n  \
         = note: it needs {needed}, at {}/bin/rustc\n  \
         = note: found {}{found}, at {}\n  \
         = help: use `rustc-ptx`, or put the needed toolchain on PATH with `eval \"$(./y.sh env)\"`",
        env!("NEEDED_SYSROOT"),
        if found == needed { "another build of " } else { "" },
        program.display(),
    )
}

fn unloadable() -> String {
    // SAFETY: `dlerror` gives null or a C string, which is copied before any other `dl` call.
    let reason = unsafe {
        let text = libc::dlerror();
        if text.is_null() { CString::default() } else { CStr::from_ptr(text).to_owned() }
    };
    format!(
        "cannot load rustc_codegen_ptx: {}\n  = help: keep the files of dist/ together, or run `./y.sh build` again",
        reason.to_string_lossy()
    )
}
