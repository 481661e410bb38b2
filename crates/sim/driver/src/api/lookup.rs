//! Initialization, versions, error names and `cuGetProcAddress`.

use std::ffi::{c_char, c_void};

use crate::ffi::{PER_THREAD_SUFFIXES, Pointer};
use crate::status::{Error, Result, ensure, texts};

/// The oldest driver that reads the newest PTX that the simulator does.
const VERSION: i32 = 13050;
/// A flag of `cuGetProcAddress`.
const PER_THREAD_DEFAULT_STREAM: u64 = 2;

/// The functions whose parameters changed, by the CUDA version that changed them. For any other, all
/// the versions that are implemented take the same parameters.
const REVISIONS: [(&str, &[(i32, &str)]); 11] = [
    ("cuCtxCreate", &[(0, "_v2"), (11040, "_v3"), (12050, "_v4")]),
    ("cuCtxGetDevice", &[(0, ""), (13000, "_v2")]),
    ("cuCtxSynchronize", &[(0, ""), (13000, "_v2")]),
    ("cuGetProcAddress", &[(0, ""), (12000, "_v2")]),
    ("cuGraphExecUpdate", &[(0, ""), (12000, "_v2")]),
    ("cuGraphInstantiate", &[(0, "_v2"), (12000, "WithFlags")]),
    ("cuMemAdvise", &[(0, ""), (12020, "_v2")]),
    ("cuMemPrefetchAsync", &[(0, ""), (12020, "_v2")]),
    ("cuStreamBeginCapture", &[(0, ""), (10010, "_v2")]),
    ("cuStreamGetCaptureInfo", &[(0, ""), (11030, "_v2"), (12030, "_v3")]),
    ("cuStreamGetCtx", &[(0, ""), (12050, "_v2")]),
];

fn entry_point(name: &str, version: i32, flags: u64) -> Option<*const c_void> {
    let suffixes = match REVISIONS.iter().find(|revisions| revisions.0 == name) {
        Some((_, revisions)) => vec![revisions.iter().rfind(|revision| revision.0 <= version)?.1],
        None => vec!["_v3", "_v2", ""],
    };
    let matches = |entry: &&crate::ffi::Entry| {
        entry.0.strip_prefix(name).is_some_and(|suffix| suffixes.contains(&suffix))
    };
    let legacy = super::implemented().chain(super::unsupported::ENTRIES).find(matches)?;
    let is_per_thread = |entry: &&crate::ffi::Entry| {
        flags & PER_THREAD_DEFAULT_STREAM != 0
            && entry.0.strip_prefix(legacy.0).is_some_and(|suffix| PER_THREAD_SUFFIXES.contains(&suffix))
    };
    Some(super::implemented().find(is_per_thread).unwrap_or(legacy).1)
}

/// Returns whether the function exists.
fn look_up(name: Pointer<u8>, function: Pointer<*const c_void>, version: i32, flags: u64) -> Result<bool> {
    let found = entry_point(&String::from_utf8_lossy(name.text()?), version, flags);
    function.set(found.unwrap_or_default()).map(|()| found.is_some())
}

fn error_text(code: u32, which: usize, text: Pointer<*const c_char>) -> Result {
    text.set(texts(code).map_or(std::ptr::null(), |texts| texts[which].as_ptr()))?;
    ensure(texts(code).is_some(), Error::INVALID_VALUE)
}

api! {
    fn cuInit(flags: u32) {
        ensure(flags == 0, Error::INVALID_VALUE).and_then(|()| crate::driver::initialize())
    }

    fn cuDriverGetVersion(version: Pointer<i32>) {
        version.set(VERSION)
    }

    fn cuGetErrorName(code: u32, name: Pointer<*const c_char>) {
        error_text(code, 0, name)
    }

    fn cuGetErrorString(code: u32, text: Pointer<*const c_char>) {
        error_text(code, 1, text)
    }

    fn cuGetProcAddress(name: Pointer<u8>, function: Pointer<*const c_void>, version: i32, flags: u64) {
        ensure(look_up(name, function, version, flags)?, Error::NOT_FOUND)
    }

    fn cuGetProcAddress_v2(
        name: Pointer<u8>,
        function: Pointer<*const c_void>,
        version: i32,
        flags: u64,
        status: Pointer<u32>,
    ) {
        status.set_unless_null((!look_up(name, function, version, flags)?).into());
        Ok(())
    }

    fn cuGetExportTable(_: u64, _: u64) {
        Err(Error::NOT_SUPPORTED.because(
            "a library asked for the driver's private tables: NVIDIA's libcudart, and what is built on it, \
             cannot run on the simulator",
        ))
    }

    fn cuProfilerStart | cuProfilerStop() {
        crate::context::current().map(drop)
    }
}
